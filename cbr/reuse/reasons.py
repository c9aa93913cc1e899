"""What the explanations of a class and of a number share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from casebase.columns.matrix import Columns
from casebase.errors import counted
from casebase.schema.values import jsonable
from cbr.matches import Match
from cbr.proposal import Adjustment
from cbr.reuse.outcome import Outcome
from cbr.reuse.trend.curves import each_row
from retrievers.classes import describe
from retrievers.queries import Evidence

NAMED = 3  # attributes in a sentence
LISTED_VOTERS, _LISTED_SIDES = 64, 5


class Reasons(ABC):
    """Words the decision at one ``place`` of an ``outcome``. ``cases`` is what to call the voters.

    All but the answers may be asked for after the cases have changed, and many proposals may be waiting
    to ask. So it keeps none of the outcome's large arrays, and has the voters' rows copied before any changes.

    Attributes:
        name: The solution attribute's.
        answers: For each row, the value, or None.
        witnesses: For each row, the case that speaks for the answer, or 0.
    """

    answers: list[Any]
    witnesses: np.ndarray

    def __init__(self, outcome: Outcome, place: int, cases: str) -> None:
        decision, decider = outcome.decisions[place], outcome.experience.deciders[place]
        ballots, self._columns = decision.ballots, outcome.workspace.columns
        self._cases, self._column, self._trend = cases, decider.column, decider.trend
        self._names = self._columns.schema.names
        self.name = self._names[self._column]
        self._values, self._decisive = decision.values.tolist(), ballots.decisive.tolist()
        self._ids, self._shares, self._observed = ballots.ids, decision.shares, ballots.observed
        self._firm, self._rejected = ballots.firm, {} if place else outcome.rejected
        self._problems, self._readings = outcome.question.problems, decision.readings
        self._copy_of_voters = self._columns.backlog.put_off(partial(_rows_of, self._columns, ballots.ids))
        self._known_values: dict[float, Any] = {}

    def interval(self, row: int) -> tuple[Any, Any] | None:
        """The interval for this ``row``, if it has one."""
        return None

    def adjustments(self, row: int, matches: Callable[[], list[Match]]) -> list[Adjustment]:
        """What was done to the solutions of this ``row``'s ``matches``, and to the answer."""
        return []

    @abstractmethod
    def rivals(self, row: int) -> list[tuple[Any, float]]:
        """The other likely values for this ``row``, each with its chance over that of the answer."""

    def evidence(self, row: int) -> Evidence:
        """The calculation for this ``row``, as JSON data with a sentence."""
        places = self._shares[row].nonzero()[0]
        listed = places[:LISTED_VOTERS]
        evidence: Evidence = {
            "votes": len(places),
            "voters": self._ids[row, listed].tolist(),
            "shares": (np.rint(self._shares[row, listed] * 1e4) / 1e4).tolist(),
        }
        evidence |= self._of_twins(row) if self._decisive[row] else self._of_the_vote(row, len(places))
        if row in self._rejected:
            answers = [
                (self._value(cell), times) for cell, times in self._rejected[row] if self._is_known(cell)
            ]
            evidence["rejected"] = [{"solution": jsonable(value), "times": times} for value, times in answers]
            evidence["text"] += self._of_rejections(answers)
        return evidence

    @abstractmethod
    def _of_the_vote(self, row: int, voters: int) -> Evidence:
        """How this many ``voters`` came to the answer, where no identical case decides."""

    def _of_rejections(self, answers: list[tuple[Any, int]]) -> str:
        if (
            len(answers) > 1 and not self._columns.coded[self._column]
        ):  # each rejection moves a number a little
            low, high, times = min(answers)[0], max(answers)[0], sum(times for _, times in answers)
            span = f"from {describe(low)} to {describe(high)}"
            return f" For this problem, answers {span} were rejected {times:,} times."
        return "".join(
            f" For this problem, {describe(value)} was rejected {counted(times, 'time')}."
            for value, times in answers[:NAMED]
        )

    def _of_twins(self, row: int) -> Evidence:
        sides, witness, count = self._sides(row), self.witnesses.item(row), self._exact[row]
        if len(sides) > 1:
            conflict = [
                {"solution": jsonable(self._value(cell)), "count": round(seen, 2)} for cell, seen in sides
            ]
            return {"identical": witness, "conflict": conflict, "text": self._of_a_conflict(row, sides)}
        twin = int(self._ids[row, self._observed[row].argmax()]) if row in self._rejected else witness
        if count > 1:
            text = f"All {count:,} cases that match this problem exactly say {describe(self._value(sides[0][0]))}."
        else:
            text = f"Case {twin} is the same problem{'' if row in self._rejected else ', and decides'}."
        return {"identical": twin, "text": text}

    def _of_a_conflict(self, row: int, sides: list[tuple[float, float]]) -> str:
        cells = np.unique(self._points[row, self._observed[row] > 0, self._column]).tolist()
        further, cases = len(cells) - len(sides), "cases that match this problem exactly"
        if further and not self._columns.coded[self._column]:
            low, high = describe(self._value(cells[0])), describe(self._value(cells[-1]))
            return f"The {self._exact[row]:,} {cases} range from {low} to {high}. This is their median."
        said = [f"{round(seen, 2):,.10g} for {describe(self._value(cell))}" for cell, seen in sides]
        if further:
            said.append(f"and {further:,} more")
        text = f"The {cases} disagree: {', '.join(said)}."
        if row not in self._rejected and self._is_outnumbered(row, sides):
            text += f" Case {self.witnesses[row]}, confirmed for this very problem, decides."
        return text

    def _is_outnumbered(self, row: int, sides: list[tuple[float, float]]) -> bool:
        """Whether a confirmation carried the answer past a solution with as many observations."""
        own, place = dict(sides).get(self._values[row]), self._ids[row].tolist().index(self.witnesses[row])
        others = max(count for cell, count in sides if cell != self._values[row])
        is_confirmed = self._points[row, place, self._columns.confirmed] > 0
        return own is not None and others >= own and bool(is_confirmed)

    def _sides(self, row: int) -> list[tuple[float, float]]:
        """The solutions of the exact matches, with their observations, commonest first."""
        places = self._observed[row].nonzero()[0]
        counts: dict[float, float] = {}
        cells, observed = (
            self._points[row, places, self._column].tolist(),
            self._observed[row, places].tolist(),
        )
        for cell, seen in zip(cells, observed, strict=True):
            counts[cell] = counts.get(cell, 0) + seen
        answer_first = sorted(counts.items(), key=lambda side: (side[0] != self._values[row], -side[1]))
        return sorted(answer_first[:_LISTED_SIDES], key=lambda side: -side[1])

    @cached_property
    def _points(self) -> np.ndarray:
        """[query, voter, column]: the voters' cells, as they were."""
        return self._copy_of_voters()

    @cached_property
    def _exact(self) -> list[int]:
        """For each row, how many voters match exactly."""
        return list((self._observed > 0).sum(axis=1).tolist())

    def _heights(self, shown: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The trend's curves at each problem, [query, 1, feature, output], and at its voters.

        The second is [query, place, feature, output]: first their mean, and then each of the first ``shown``.
        """
        assert self._trend is not None
        queries, voters, columns = self._points.shape
        points, ids = self._points.reshape(-1, columns), np.arange(queries * voters).reshape(queries, voters)
        shape = len(self._trend.columns), max(len(self._trend.classes), 1)
        own, theirs = np.empty((queries, 1, *shape)), np.empty((queries, 1 + shown, *shape))
        for rows, (curves, _) in self._readings:
            own[rows] = curves.heights(self._problems, each_row(ids)[rows])
            theirs[rows, 0] = curves.mean_heights(points, ids[rows], self._shares[rows])
            if shown:
                theirs[rows, 1:] = curves.heights(points, ids[rows, :shown])
        return own, theirs

    @cached_property
    def _features(self) -> list[str]:
        """The name of each of the trend's features."""
        assert self._trend is not None
        names = [*self._names, "the time of confirmation"]
        return [names[column] for column in self._trend.columns.tolist()]

    def _value(self, cell: float) -> Any:
        if cell not in self._known_values:
            self._known_values[cell] = self._columns.value(self._column, cell)
        return self._known_values[cell]

    def _is_known(self, cell: float) -> bool:
        return cell >= 0 if self._columns.coded[self._column] else cell == cell


def _rows_of(columns: Columns, ids: np.ndarray) -> np.ndarray:
    return columns.values.take(ids, axis=0)


def by_size(amounts: np.ndarray) -> list[list[int]]:
    """For each row of ``amounts``, the places of those that are not 0, largest first either way."""
    orders, counts = (
        (-np.abs(amounts)).argsort(axis=1, kind="stable").tolist(),
        (amounts != 0).sum(axis=1).tolist(),
    )
    return [order[:count] for order, count in zip(orders, counts, strict=True)]


def significant(numbers: np.ndarray, digits: int) -> np.ndarray:
    """``numbers``, rounded to this many significant ``digits``.

    >>> significant(np.array([1234.5, 0.012345, 0.0]), 3).tolist()
    [1230.0, 0.0123, 0.0]
    """
    places = digits - 1 - np.floor(np.log10(np.abs(numbers) + 1e-200))
    finer, coarser = (
        10 ** np.maximum(places, 0),
        10 ** np.maximum(-places, 0),
    )  # whole powers of ten are exact
    return np.rint(numbers * finer / coarser) * coarser / finer
