"""The explanation of a class: who voted for it, and what moved its odds against the runner-up."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import orjson

from casebase.schema.values import jsonable
from cbr.reuse.class_decider import ClassDecider, ClassWorking
from cbr.reuse.outcome import Outcome
from cbr.reuse.reasons import NAMED, Reasons, by_size, significant
from retrievers.classes import describe
from retrievers.queries import Evidence

LISTED_RIVALS = 4
_WORTH_LISTING, _WORTH_SAYING = 0.005, 1.5  # as a logarithm, and as a factor


class _Odds(NamedTuple):
    """For each query, the factors whose product is the answer's chance over the runner-up's."""

    rivals: list[float]  # the runner-up's code; NaN where one of the two classes has no output
    slots: list[list[int]]  # the answer's and the runner-up's
    general: list[list[float]]  # the vote, the base rate, and exact matches
    features: list[list[int]]  # those worth listing, largest first
    factors: list[list[float]]  # by cause


class ClassReasons(Reasons):
    """See `Reasons`."""

    def __init__(self, outcome: Outcome, place: int, cases: str) -> None:
        super().__init__(outcome, place, cases)
        decision = outcome.decisions[place]
        working: ClassWorking = decision.working
        self._dials, self._slots, self._all_chances = working.dials, working.slots, working.chances
        self._clarity, self._guesses = working.vote.clarity, working.vote.guesses
        self._by_vote, self._all_codes = working.vote.parts["vote"], working.poll.codes
        self._rows, self._is_filtered = np.arange(len(self._ids)), outcome.question.filtered
        self._agrees = (working.poll.cells == decision.values[:, None]) & (decision.ballots.weights > 0)
        self._confidence, decider = decision.confidence, outcome.experience.deciders[place]
        assert isinstance(decider, ClassDecider)
        self._least_chance, self._prose, self._said = decider.least_chance, decider.prose, working.poll.said
        self._asked = outcome.question.queries.problems
        self.witnesses = self._witnesses(outcome, decision.values)
        self.answers = self._spelled(outcome)

    def rivals(self, row: int) -> list[tuple[Any, float]]:
        own, answer = max(self._confidence.item(row), 1e-300), self._values[row]
        # A side in a conflict is named however small it is.
        sides = dict(self._sides(row)) if self._decisive[row] else {}
        return [
            (self._value(code), chance / own)
            for code, chance in zip(*self._likeliest(row), strict=True)
            if code >= 0 and code != answer and (chance >= max(self._least_chance, 1e-9) or code in sides)
        ][:LISTED_RIVALS]

    def _witnesses(self, outcome: Outcome, values: np.ndarray) -> np.ndarray:
        # The nearest, unless one is the same problem or a person has spoken for one.
        claims = self._agrees
        if np.count_nonzero(self._observed):
            claims = claims * (1 + (self._observed > 0) + self._firm)
        best = self._rows, claims.argmax(axis=1)
        witnesses = self._ids[best] * self._agrees[best]
        if np.count_nonzero(witnesses) < len(witnesses):
            rows = np.flatnonzero((witnesses == 0) & (values == values))
            if len(rows):
                queries = outcome.question.queries.take(rows)._replace(local=False)
                nearest = outcome.workspace.space.nearest_with(queries, self._column, values[rows])
                witnesses[rows] = nearest.ids[:, 0]
        return witnesses

    def _spelled(self, outcome: Outcome) -> list[Any]:
        """Each answer, spelled as in the case that speaks for it."""
        if not self._columns.vocabularies[self._column].is_respelled:
            spellings = {cell: self._value(cell) for cell in set(self._values) if cell == cell}
            return list(map(spellings.get, self._values))
        attribute, data_of = outcome.workspace.schema[self.name], outcome.workspace.contents.data_of
        return [
            attribute.parse(orjson.loads(data_of(witness))[self.name]) if witness else self._value(cell)
            for witness, cell in zip(self.witnesses.tolist(), self._values, strict=True)
        ]

    def _likeliest(self, row: int) -> tuple[list[float], list[float]]:
        """The codes of the few likeliest classes in this ``row``, and their chances."""
        slots = self._ranked[row]
        return self._all_codes[row, slots].tolist(), self._all_chances[row, slots].tolist()

    @cached_property
    def _ranked(self) -> np.ndarray:
        return (-self._all_chances).argsort(axis=1, kind="stable")[:, : LISTED_RIVALS + 2]

    @cached_property
    def _for_it(self) -> list[int]:
        return list(self._agrees.sum(axis=1).tolist())

    def _of_the_vote(self, row: int, voters: int) -> Evidence:
        answer, votes, exact = describe(self.answers[row]), self._for_it[row], self._exact[row]
        if voters == 1 and votes:
            return {"text": f"The answer comes from case {self.witnesses[row]}."}
        if exact == voters and not self._is_filtered:
            text = f"{votes:,} of the {voters:,} cases that match exactly say {answer}."
        else:
            text = f"{votes:,} of the {voters:,} {self._cases} cases say {answer}"
            text += f", with {self._weights[row]:.0%} of the weight." if votes < voters else "."
        if 0 < exact < voters:
            for_it = np.count_nonzero(self._observed[row] * self._agrees[row])
            text += f" Among exact matches, it is {for_it:,} of {exact:,}."
        chances = self._likeliest(row)[1]
        if len(chances) > 1 and chances[0] - chances[1] < 1e-9 and chances[0] - self._confidence[row] < 1e-9:
            text += " Another class is tied with it."
        odds = self._odds_of(row)
        if odds is None:
            return {"text": text}
        named, words = list(odds["attributes"].items())[:NAMED], odds.get("words", {})
        moves = [_move(name, factor, words.get(name, ())) for name, factor in named]
        if any(moves) and exact < voters:
            text += f" Against {describe(odds['against'])}, {', '.join(filter(None, moves))}."
        return {"odds": odds, "text": text}

    @cached_property
    def _weights(self) -> list[float]:
        return list((self._shares * self._agrees).sum(axis=1).tolist())

    def _odds_of(self, row: int) -> Evidence | None:
        if self._trend is None and self._prose is None:
            return None
        odds, names = self._odds, self._causes
        rival, (vote, base_rate, exact) = odds.rivals[row], odds.general[row]
        features, factors = odds.features[row], odds.factors[row]
        if rival != rival:
            return None
        told = {
            "against": jsonable(self._value(rival)),
            "vote": vote,
            "attributes": {names[feature]: factors[feature] for feature in features},
            "base rate": base_rate,
            "exact matches and feedback": exact,
        }
        return told | {"words": words} if (words := self._telling_words(row, told["attributes"])) else told

    def _telling_words(self, row: int, factors: dict[str, float]) -> dict[str, list[str]]:
        """For each text that speaks for the answer, by its ``factors``, the words that do most."""
        if self._prose is None:
            return {}
        slots, found = self._odds.slots[row], {}
        for place, column in enumerate(self._prose.columns):
            if factors.get(self._names[column], 1) > 1:
                found[self._names[column]] = self._prose.telling_words(self._asked, row, place, *slots)[
                    :NAMED
                ]
        return {name: words for name, words in found.items() if words}

    @cached_property
    def _causes(self) -> list[str]:
        """The names of the trend's features, and then of the attributes that the prose reads."""
        read = [self._names[column] for column in self._prose.columns] if self._prose else []
        return [*(self._features if self._trend else ()), *read]

    def _moves(self) -> np.ndarray:
        """[query, cause, known slot]: what each of the `_causes` adds to the logarithm of a class's odds."""
        dials, moves = self._dials, []
        if self._trend:
            here, there = (heights[:, 0] for heights in self._heights())
            moves.append((dials.adjustment + dials.trend) * here - dials.adjustment * there)
        if self._said is not None:
            moves.append(dials.prose * self._said)
        return np.concatenate(moves, axis=1)

    @cached_property
    def _odds(self) -> _Odds:
        chances, own = self._all_chances, self._slots
        rows, known = self._rows, self._by_vote.shape[1]
        rival = self._ranked[rows, 1 * (self._ranked[:, 0] == own)]
        is_told = (np.maximum(own, rival) < known) & (chances[rows, own] * chances[rows, rival] > 0)
        is_told &= self._all_codes[rows, own] == self._values
        own, rival = own * is_told, rival * is_told
        moves = self._moves()
        effects = self._clarity * (moves[rows, :, own] - moves[rows, :, rival])
        effects *= np.abs(effects) > _WORTH_LISTING
        # Three stages of the calculation, as logarithms: the vote alone, with the trend, and with exact matches.
        later = np.log(np.array([self._guesses[:, :known], chances[:, :known]]) + 1e-300)
        stages = np.array([self._clarity * self._by_vote, *later])
        by_vote, guessed, final = stages[:, rows, own] - stages[:, rows, rival]
        logarithms = np.column_stack(
            [by_vote, guessed - by_vote - effects.sum(axis=1), final - guessed, effects]
        )
        factors = significant(np.exp(logarithms.clip(-40, 40)), 3)
        rivals = np.where(is_told, self._all_codes[rows, rival], np.nan)
        slots = np.column_stack([own, rival]).tolist()
        return _Odds(
            rivals.tolist(), slots, factors[:, :3].tolist(), by_size(effects), factors[:, 3:].tolist()
        )


def _move(name: str, factor: float, words: Sequence[str]) -> str:
    """What a ``factor`` does to the odds, with the ``words`` behind it. Nothing if it does little."""
    size = max(factor, 1 / factor)
    if size < _WORTH_SAYING:
        return ""
    times = f"{size:.1f}" if size < 10 else f"{size:,.0f}"
    quoted = f" ({', '.join(f'“{word}”' for word in words)})" if words else ""
    return f"{name}{quoted} {'raises' if factor > 1 else 'lowers'} the odds {times} times"
