"""What the decision on each solution attribute starts from, and what it ends in."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from casebase.arrays import equal_rows
from casebase.store.cache import Arrays
from cbr.reuse.ballots import Ballots
from cbr.reuse.constraints import Limits
from cbr.reuse.dials import Dials
from cbr.reuse.prose.model import Prose
from cbr.reuse.trend.curves import Curves, each_row
from cbr.reuse.trend.model import FINAL, Reading, Trend
from retrievers.queries import Queries

Readings = list[tuple[Any, Reading]]  # each set of rows that reads the trend alike, with its reading
Rejected = dict[int, list[tuple[float, int]]]  # by row: each answer that was rejected, and how often


class Question(NamedTuple):
    """Problems of one kind, with their voters.

    Attributes:
        queries: As they were searched for.
        problems: [query, column], their cells as the trend reads them.
        unknown: [query, column], where a problem has no value though cases usually do, or it is partial.
        is_whole: Whether they give about as many attributes as the cases do.
        fits: For each, which fit of the trend to use.
        ballots: Their voters.
        limits: The constraints.
        is_beyond: For each, whether it has a number outside the range of the cases.
        closed: Whether the answer must be one that a voter gives.
        filtered: Whether the voters were chosen by something that the trend knows nothing of.
    """

    queries: Queries
    problems: np.ndarray
    unknown: np.ndarray
    is_whole: bool
    fits: np.ndarray
    ballots: Ballots
    limits: Limits
    is_beyond: np.ndarray = np.zeros(1, bool)
    closed: bool = False
    filtered: bool = False

    def usable(self, column: int, cells: np.ndarray) -> Ballots:
        """The ballots of the voters whose ``cells`` in this solution ``column`` could be the answer."""
        usable = cells == cells
        for condition in self.limits.allowed(column):
            usable &= condition.holds(cells)
        usable |= self.ballots.weights == 0  # they have no say to lose
        return self.ballots if np.count_nonzero(usable) == usable.size else self.ballots.only(usable)

    def readings(self, trend: Trend | None) -> Readings:
        """How the problems read the ``trend``, if there is one."""
        if trend is None:
            return []
        unknown = self.unknown[:, trend.columns]
        if self.is_whole:
            unknown &= trend.matters
        if not len(unknown):
            return [(slice(None), trend.reading(np.zeros(len(trend.columns), bool)))]
        if len(unknown) == 1 or ((unknown == unknown[0]).all() and (self.fits == self.fits[0]).all()):
            return [(slice(None), trend.reading(unknown[0], int(self.fits[0])))]
        firsts, groups = equal_rows(np.column_stack([unknown, self.fits]).astype(np.int8))
        members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
        return [
            (rows, trend.reading(unknown[first], int(self.fits[first])))
            for first, rows in zip(firsts.tolist(), members, strict=False)
        ]

    def said(self, prose: Prose | None) -> np.ndarray | None:
        """[query, attribute, output]: what the ``prose``, if there is one, makes of each problem."""
        if prose is None:
            return None
        problems, skipped = self.queries.problems, self.queries.skipped
        if skipped is None or (self.fits == FINAL).all():
            return prose.scores(problems)
        return prose.unseen_scores(problems, skipped)

    def at_problems(self, readings: Readings) -> np.ndarray:
        """[query, output]: these ``readings`` at each problem."""
        places = each_row(self.problems)
        return _joined(readings, lambda rows, curves: curves.totals(self.problems, places[rows])[:, 0])

    def at_voters(self, readings: Readings, points: np.ndarray) -> np.ndarray:
        """[query, voter, output]: these ``readings`` at each voter, whose cells are in ``points``."""
        ids, is_voter = self.ballots.ids, self.ballots.weights > 0
        return _joined(readings, lambda rows, curves: curves.totals(points, ids[rows], is_voter[rows]))

    def among_voters(self, readings: Readings, points: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """[query, output]: `at_voters` for ``readings`` and ``points``, averaged by ``shares`` that add up to 1."""
        ids = self.ballots.ids
        return _joined(readings, lambda rows, curves: curves.mean_totals(points, ids[rows], shares[rows]))


def _joined(readings: Readings, read: Callable[[Any, Curves], np.ndarray]) -> np.ndarray:
    """What ``read`` gives for each reading's rows and curves, plus its constant, in the order of the rows."""
    parts = [read(rows, curves) + constant for rows, (curves, constant) in readings]
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts)[np.argsort(np.concatenate([rows for rows, _ in readings]))]


class Taught(NamedTuple):
    """What a trial taught the decider of one solution attribute.

    Attributes:
        usual: The distance of a best match, as a rule.
        dials: As they were learned.
        arrays: All that its ``learn`` gave.
    """

    usual: float
    dials: Dials
    arrays: Arrays


class Decision(NamedTuple):
    """The answers for one solution attribute. Arrays have a row for each query.

    Attributes:
        values: As cells, within the constraints. NaN for no answer.
        confidence: The chance that each is right.
        intervals: [query, low | high], NaN for a class.
        ballots: The voters that have this solution attribute.
        shares: [query, voter], how much each counted.
        readings: Those of the trend.
        working: The steps between, for the explanation.
    """

    values: np.ndarray
    confidence: np.ndarray
    intervals: np.ndarray
    ballots: Ballots
    shares: np.ndarray
    readings: Readings
    working: Any
