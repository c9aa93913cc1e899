"""What the explanations of a class and of a number share."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from casebase.errors import counted
from casebase.schema.values import jsonable
from cbr.matches import Match
from cbr.proposal import Adjustment
from cbr.reuse.blender import Outcome
from cbr.reuse.trend.curves import each_row
from retrievers.classes import describe
from retrievers.queries import Evidence

NAMED = 3  # attributes in a sentence
_LISTED_VOTERS, _LISTED_SIDES = 64, 5


class Reasons(ABC):
    """Words the decision at one ``place`` of an ``outcome``. ``cases`` is what to call the voters.

    Attributes:
        name: The solution attribute's.
    """

    def __init__(self, outcome: Outcome, place: int, cases: str) -> None:
        self._outcome, self._decision, self._cases = outcome, outcome.decisions[place], cases
        self._decider = outcome.experience.deciders[place]
        self._columns, self._column = outcome.experience.space.columns, self._decider.column
        self._ballots, self._values = self._decision.ballots, self._decision.values.tolist()
        self.name = self._columns.schema.names[self._column]

    def has_answer(self, row: int) -> bool:
        """Whether there is one for this ``row``."""
        return bool(self._values[row] == self._values[row])

    def answer(self, row: int) -> Any:
        """The value for this ``row``."""
        return self._value(self._values[row])

    def interval(self, row: int) -> tuple[Any, Any] | None:
        """The interval for this ``row``, if it has one."""
        return None

    def adjustments(self, row: int, matches: list[Match]) -> list[Adjustment]:
        """What was done to the solutions of this ``row``'s ``matches``, and to the answer."""
        return []

    @property
    @abstractmethod
    def witnesses(self) -> list[int]:
        """For each row, the case that speaks for the answer, or 0."""

    @abstractmethod
    def rivals(self, row: int) -> list[tuple[Any, float]]:
        """The other likely values for this ``row``, each with its chance over that of the answer."""

    def evidence(self, row: int) -> Evidence:
        """The calculation for this ``row``, as JSON data with a sentence."""
        shares = self._decision.shares[row]
        places = shares.nonzero()[0]
        listed = places[:_LISTED_VOTERS]
        evidence: Evidence = {
            "votes": len(places),
            "voters": self._ballots.ids[row, listed].tolist(),
            "shares": shares[listed].round(4).tolist(),
        }
        evidence |= (
            self._of_twins(row) if self._ballots.decisive[row] else self._of_the_vote(row, len(places))
        )
        if rejected := self._outcome.rejected.get(row):
            answers = [
                (self._value(cell), times)
                for cell, times in rejected
                if cell == cell and self._is_known(cell)
            ]
            evidence["rejected"] = [{"solution": jsonable(value), "times": times} for value, times in answers]
            for value, times in answers[:NAMED]:
                evidence["text"] += (
                    f" For this problem, {describe(value)} was rejected {counted(times, 'time')}."
                )
        return evidence

    @abstractmethod
    def _of_the_vote(self, row: int, voters: int) -> Evidence:
        """How this many ``voters`` came to the answer, where no identical case decides."""

    def _of_twins(self, row: int) -> Evidence:
        sides, witness = self._sides(row), self.witnesses[row]
        if len(sides) > 1:
            conflict = [
                {"solution": jsonable(self._value(cell)), "count": round(count, 2)} for cell, count in sides
            ]
            said = ", ".join(f"{each['count']:,g} for {describe(each['solution'])}" for each in conflict)
            text = f"The cases that match this problem exactly disagree: {said}."
            if self._ballots.firm[row].any() and self._is_outnumbered(row, sides):
                text += f" Case {witness}, confirmed for this very problem, decides."
            return {"identical": witness, "conflict": conflict, "text": text}
        count = np.count_nonzero(self._ballots.observed[row])
        if count > 1:
            text = f"All {count:,} cases that match this problem exactly say {describe(self._value(sides[0][0]))}."
        else:
            text = f"Case {witness} is the same problem" + (
                "." if row in self._outcome.rejected else ", and decides."
            )
        return {"identical": witness, "text": text}

    def _is_outnumbered(self, row: int, sides: list[tuple[float, float]]) -> bool:
        """Whether another solution has as many observations as the answer, and no rejection explains that."""
        own = dict(sides).get(self._values[row])
        others = max(count for cell, count in sides if cell != self._values[row])
        return own is not None and others >= own and row not in self._outcome.rejected

    def _sides(self, row: int) -> list[tuple[float, float]]:
        """The solutions of the exact matches, with their observations, commonest first."""
        observed = self._ballots.observed[row]
        cells = self._columns.values[self._ballots.ids[row, observed > 0], self._column]
        distinct, sides = np.unique(cells, return_inverse=True)
        counts = np.bincount(sides, observed[observed > 0])
        order = np.argsort(-counts, kind="stable")[:_LISTED_SIDES]
        return list(zip(distinct[order].tolist(), counts[order].tolist(), strict=True))

    @cached_property
    def _heights(self) -> tuple[np.ndarray, np.ndarray]:
        """[query, feature, output]: the trend's curves at the problem, and on average at the voters."""
        trend, question, ids = self._decider.trend, self._outcome.question, self._ballots.ids
        assert trend is not None
        own = np.empty((len(ids), len(trend.columns), max(len(trend.classes), 1)))
        theirs, places = np.empty(own.shape), each_row(ids)
        for rows, (curves, _) in question.readings(trend):
            own[rows] = curves.heights(question.problems, places[rows])[:, 0]
            theirs[rows] = curves.mean_heights(self._columns.values, ids[rows], self._decision.shares[rows])
        return own, theirs

    @cached_property
    def _features(self) -> list[str]:
        """The name of each of the trend's features."""
        assert self._decider.trend is not None
        names = [*self._columns.schema.names, "age"]
        return [names[column] for column in self._decider.trend.columns.tolist()]

    def _value(self, cell: float) -> Any:
        return self._columns.value(self._column, cell)

    def _is_known(self, cell: float) -> bool:
        return cell >= 0 or not self._columns.coded[self._column]


def largest(sizes: np.ndarray, least: float) -> list[int]:
    """The places of those ``sizes`` that are beyond ``least`` either way, largest first."""
    magnitudes = np.abs(sizes)
    return list((-magnitudes).argsort(kind="stable")[: np.count_nonzero(magnitudes > least)].tolist())
