"""Put the rows of one outcome into the user's terms, across all its solution attributes."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from operator import itemgetter
from typing import Any

import numpy as np

from casebase.schema.words import words_of
from cbr.matches import Match
from cbr.proposal import Adjustment
from cbr.reuse.class_reasons import ClassReasons
from cbr.reuse.number_reasons import NumberReasons
from cbr.reuse.outcome import Outcome
from cbr.reuse.reasons import LISTED_VOTERS, Reasons
from retrievers.classes import describe
from retrievers.queries import Evidence

_PHRASE = 3  # words
CHANCE_DECIMALS = 10  # later ones depend on which other problems are in the batch


class Speaker:
    """Words the rows of one ``outcome``, whose cases were ``handpicked`` or not.

    Attributes:
        witnesses: For each row, the case that speaks for the answer, or 0.
        confidence: For each row; 0 where there is no answer.
        may_wait: Whether it may be kept, and asked after the cases have changed. If not, make a `Spoken` of it.
    """

    def __init__(self, outcome: Outcome, handpicked: bool) -> None:
        experience, hits, coded = outcome.experience, outcome.poll.hits, outcome.workspace.columns.coded
        cases = "given" if handpicked else "most similar"
        self._reasons: list[Reasons] = [
            (ClassReasons if coded[decider.column] else NumberReasons)(outcome, place, cases)
            for place, decider in enumerate(experience.deciders)
        ]
        self.witnesses = self._reasons[0].witnesses if self._reasons else hits.ids[:, 0]
        is_answered = np.zeros(len(hits.ids), bool)
        for decision in outcome.decisions:
            is_answered |= decision.values == decision.values
        self._is_answered = is_answered.tolist()
        self.confidence = (outcome.confidence * is_answered).round(CHANCE_DECIMALS)
        self._best = hits.similarities[:, 0].copy()
        self._strangers = experience.lookout.describer(outcome.poll.queries.problems, outcome.strangers)
        # Many voters are too much to keep, and a user's adaptation reads the cases as they are when it is asked.
        self.may_wait = hits.ids.shape[1] <= 4 * LISTED_VOTERS and not experience.settings.adaptation

    def solutions(self, rows: list[int]) -> list[dict[str, Any] | None]:
        """The solution for each of these ``rows``, or None where there is no answer."""
        solutions: list[Any] = [{} if self._is_answered[row] else None for row in rows]
        for reasons in self._reasons:
            name, answers = reasons.name, reasons.answers
            for solution, row in zip(solutions, rows, strict=True):
                if solution is not None:
                    solution[name] = answers[row]
        return solutions

    def intervals(self, row: int) -> dict[str, tuple[Any, Any]]:
        """The interval of each number in this ``row``."""
        return {reasons.name: ends for reasons in self._answered(row) if (ends := reasons.interval(row))}

    def alternatives(self, row: int) -> Sequence[tuple[dict[str, Any], float]]:
        """This ``row``'s likely solutions with their chances, likeliest first."""
        (solution,), confidence = self.solutions([row]), self.confidence.item(row)
        if solution is None:
            return ()
        first = self._answered(row)[0]
        rivals = [
            (solution | {first.name: value}, round(confidence * odds, CHANCE_DECIMALS))
            for value, odds in first.rivals(row)
        ]
        return sorted([(solution, confidence), *rivals], key=itemgetter(1), reverse=True)

    def evidence(self, row: int) -> Evidence:
        """Why this ``row`` has its answer, or has none."""
        answered = self._answered(row)
        evidence = answered[0].evidence(row) if answered else self._why_none(row)
        if strange := self._strangers(row):
            evidence["strange"] = strange
            evidence["text"] = " ".join([evidence.get("text", ""), *map(_of_a_stranger, strange)]).strip()
        return evidence

    def adjustments(self, row: int, matches: Callable[[], list[Match]]) -> list[Adjustment]:
        """What was done to the solutions of this ``row``'s ``matches``, and to its answer."""
        return [each for reasons in self._answered(row) for each in reasons.adjustments(row, matches)]

    def _answered(self, row: int) -> list[Reasons]:
        return [reasons for reasons in self._reasons if reasons.answers[row] is not None]

    def _why_none(self, row: int) -> Evidence:
        best = self._best.item(row)
        if best != best or not self._reasons:  # there are no matches, or there is nothing to answer
            return {}
        if best > 0:
            return {"text": "None of the similar cases has a solution that counts."}
        return {"text": "No case is like this problem in any way."}


class Spoken:
    """All that a ``speaker`` has to say of some rows, worded now. ``matches`` has those of each such row.

    Equal problems share a row, so each gets a copy.
    """

    def __init__(self, speaker: Speaker, matches: dict[int, list[Match]]) -> None:
        self._intervals = {row: speaker.intervals(row) for row in matches}
        self._alternatives = {row: speaker.alternatives(row) for row in matches}
        self._evidence = {row: speaker.evidence(row) for row in matches}
        self._adjustments = {row: speaker.adjustments(row, found.copy) for row, found in matches.items()}

    def intervals(self, row: int) -> dict[str, tuple[Any, Any]]:
        """`Speaker.intervals` for this ``row``."""
        return dict(self._intervals[row])

    def alternatives(self, row: int) -> Sequence[tuple[dict[str, Any], float]]:
        """`Speaker.alternatives` for this ``row``."""
        return [(dict(solution), chance) for solution, chance in self._alternatives[row]] or ()

    def evidence(self, row: int) -> Evidence:
        """`Speaker.evidence` for this ``row``."""
        return deepcopy(self._evidence[row])

    def adjustments(self, row: int, matches: Callable[[], list[Match]]) -> list[Adjustment]:
        """`Speaker.adjustments` for this ``row``, whose ``matches`` it has seen already."""
        return self._adjustments[row][:]


def _of_a_stranger(strange: Evidence) -> str:
    text = f"No case comes near {strange['attribute']} = {describe(strange['value'])}"
    if strange["nearest"] is None:
        return f"{text}."
    text = f"{text}; the nearest known value is {describe(strange['nearest'])}."
    if len(words_of(str(strange["value"]))) >= _PHRASE:
        text += f" To match {strange['attribute']} by its words, give it the type text."
    return text
