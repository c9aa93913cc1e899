"""The explanation of a class: who voted for it, and what moved its odds against the runner-up."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from casebase.case import Case
from casebase.schema.values import jsonable
from cbr.reuse.class_decider import ClassWorking
from cbr.reuse.reasons import NAMED, Reasons, largest
from retrievers.classes import describe
from retrievers.queries import Evidence

_RIVALS, _LEAST_CHANCE = 4, 0.01
_WORTH_LISTING, _WORTH_SAYING = math.log(1.005), math.log(1.5)


class ClassReasons(Reasons):
    """See `Reasons`."""

    @property
    def _working(self) -> ClassWorking:
        return self._decision.working

    @cached_property
    def witnesses(self) -> list[int]:
        ballots, values = self._ballots, self._decision.values
        # The nearest, unless one is the same problem or a person has spoken for one.
        agrees = self._agrees * (1 + (ballots.observed > 0) + ballots.firm)
        witnesses = ballots.ids[np.arange(len(values)), agrees.argmax(axis=1)] * (values == values)
        rows = (~agrees.any(axis=1) & (values == values)).nonzero()[0]
        if len(rows):
            queries = self._outcome.question.queries.take(rows)._replace(local=False)
            space = self._outcome.experience.space
            witnesses[rows] = space.nearest_with(queries, self._column, values[rows]).ids[:, 0]
        return list(witnesses.tolist())

    def answer(self, row: int) -> Any:
        """A class is spelled as in the case that speaks for it."""
        witness, workspace = self.witnesses[row], self._outcome.workspace
        if not witness:
            return super().answer(row)
        return Case.from_document(witness, workspace.contents.data_of(witness), workspace.schema)[self.name]

    def rivals(self, row: int) -> list[tuple[Any, float]]:
        codes, chances = self._working.poll.codes[row].tolist(), self._working.chances[row].tolist()
        own = max(float(self._decision.confidence[row]), 1e-300)
        observed = (
            self._working.poll.by_class(self._ballots.observed)[row] if self._ballots.decisive[row] else None
        )
        return [
            (self._value(codes[slot]), chances[slot] / own)
            for slot in self._ranked[row]
            if codes[slot] >= 0 and codes[slot] != self._values[row]
            if chances[slot] >= _LEAST_CHANCE or (observed is not None and observed[slot])
        ][:_RIVALS]

    @cached_property
    def _agrees(self) -> np.ndarray:
        cells = self._columns.values[self._ballots.ids, self._column]
        return (cells == self._decision.values[:, None]) & (self._ballots.weights > 0)

    @cached_property
    def _ranked(self) -> list[list[int]]:
        return list((-self._working.chances).argsort(axis=1, kind="stable")[:, : _RIVALS + 2].tolist())

    def _of_the_vote(self, row: int, voters: int) -> Evidence:
        agrees, answer = self._agrees[row], describe(self._value(self._values[row]))
        votes, exact = np.count_nonzero(agrees), np.count_nonzero(self._ballots.observed[row])
        if self._outcome.experience.settings.method == "best" or voters == votes == 1:
            return {"text": f"The answer comes from case {self.witnesses[row]}."}
        if exact == voters and not self._outcome.question.filtered:
            text = f"{votes:,} of the {voters:,} cases that match exactly say {answer}."
        else:
            weight = self._decision.shares[row] @ agrees
            text = f"{votes:,} of the {voters:,} {self._cases} cases say {answer}, with {weight:.0%} of the weight."
            if self._is_tied(row):
                text += " The vote is tied."
            if exact:
                for_it = np.count_nonzero(self._ballots.observed[row] * agrees)
                text += f" Among exact matches, it is {for_it:,} of {exact:,}."
        odds = self._odds(row)
        if odds is None:
            return {"text": text}
        named = [pair for pair in odds["attributes"].items() if abs(math.log(pair[1])) > _WORTH_SAYING][
            :NAMED
        ]
        if named and exact < voters:
            moves = ", ".join(_move(name, factor) for name, factor in named)
            text += f" Against {describe(odds['against'])}, {moves}."
        return {"odds": odds, "text": text}

    def _is_tied(self, row: int) -> bool:
        chances = self._working.chances[row, self._ranked[row][:2]].tolist()
        return len(chances) == 2 and chances[0] - chances[1] < 1e-9

    def _odds(self, row: int) -> Evidence | None:
        """The factors whose product is the answer's chance over the runner-up's, if the trend knows both."""
        trend, (poll, dials, vote, chances, slots) = self._decider.trend, self._working
        own = int(slots[row])
        rival = next((slot for slot in self._ranked[row] if slot != own), own)
        if (
            trend is None
            or max(own, rival) >= len(trend.classes)
            or not chances[row, rival] * chances[row, own]
        ):
            return None
        clarity = float(vote.clarity[row, 0])
        here, there = (heights[row, :, own] - heights[row, :, rival] for heights in self._heights)
        effects = clarity * ((dials.adjustment + dials.trend) * here - dials.adjustment * there)
        by_vote = clarity * float(vote.parts["vote"][row, own] - vote.parts["vote"][row, rival])
        guessed = math.log(max(vote.guesses[row, own], 1e-300) / max(vote.guesses[row, rival], 1e-300))
        moves, sizes = largest(effects, _WORTH_LISTING), effects.tolist()
        return {
            "against": jsonable(self._value(poll.codes[row, rival])),
            "vote": _factor(by_vote),
            "attributes": {self._features[feature]: _factor(sizes[feature]) for feature in moves},
            "base rate": _factor(guessed - by_vote - sum(sizes[feature] for feature in moves)),
            "exact matches and feedback": _factor(
                math.log(chances[row, own] / chances[row, rival]) - guessed
            ),
        }


def _move(name: str, factor: float) -> str:
    if factor > 1:
        return f"{name} raises the odds {describe(float(f'{factor:.2g}'))} times"
    return f"{name} lowers the odds {describe(float(f'{1 / factor:.2g}'))} times"


def _factor(logarithm: float) -> float:
    return float(f"{math.exp(min(max(logarithm, -200), 200)):.3g}")
