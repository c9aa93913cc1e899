"""Ask the case base about some of its own cases, each left out, to see how it fares."""

from collections.abc import Iterator

import numpy as np

from casebase.columns.conditions import Condition
from casebase.columns.matrix import Problems
from cbr.reuse.ballots import Teller
from cbr.reuse.constraints import Limits
from cbr.reuse.question import Question
from cbr.reuse.survey import FOLDS, HALF, WHOLE, Sample, Survey, fold_of
from cbr.reuse.voters import Canvass
from retrievers.queries import Hits, Queries
from retrievers.space import Space

_SHAPES = 12  # sets of attributes that the partial problems of a trial give
_MOST_TIES, _KEPT_TIES, _PANEL = 200, 12, 4096
_LEAST_VOTERS = 8  # so that novelty is learned alike for every k
_PARTIAL_SIZE, _CELLS = 900, 3_000_000
_COMPARISONS = 300_000  # calls of a costly measure that a trial may need


class Trial:
    """Trials on the cases of a ``space`` that its ``survey`` of a ``sample`` names.

    The ``teller`` makes the ballots, and the ``limits`` say which classes may be answers.
    """

    def __init__(self, space: Space, sample: Sample, survey: Survey, teller: Teller, limits: Limits) -> None:
        self._space, self._sample, self._survey, self._teller = space, sample, survey, teller
        self._limits, self._clock = limits, teller.standing.clock
        self._cutoff = float(survey.cutoff[0])

    def run(self, kind: int, k: int) -> tuple[Question, Hits]:
        """Problems of this ``kind``, with ``k`` voters each, and the hits. Their cells include the true solutions."""
        survey, space = self._survey, self._space
        rows = np.flatnonzero(space.columns.feed.holds(survey.tried))
        cells = (k + _KEPT_TIES) * len(space.columns.coded)
        wanted = min(len(rows) if kind == WHOLE else _PARTIAL_SIZE, _CELLS // cells)
        rows = rows[: space.affordable(wanted, _COMPARISONS)]
        problems, unknown = self._problems(survey.tried[rows], kind)
        queries = Queries(Problems(problems), k, conditions=self._conditions(), local=True)
        size = space.within_effort(queries._replace(k=k + _MOST_TIES))
        rows, unknown, queries = rows[:size], unknown[:size], queries.take(np.s_[:size])
        hits = self._voters(queries, survey.tried[rows])
        queries, problems = queries._replace(skipped=survey.tried[rows]), self._dated(queries.problems.values)
        unknown &= np.isnan(problems)
        ballots = self._teller.ballots(queries, hits, problems, kind != WHOLE)
        if ballots.losses is not None:
            ballots = ballots._replace(
                losses=ballots.losses._replace(local=ballots.losses.local.astype(np.float32))
            )
        is_whole, fits = kind == WHOLE, survey.fits[rows]
        return Question(queries, problems, unknown, is_whole, fits, ballots, self._limits), hits

    def _problems(self, ids: np.ndarray, kind: int) -> tuple[np.ndarray, np.ndarray]:
        problems = self._space.columns.values[ids]
        if kind == WHOLE:
            return problems, np.isnan(problems) & ~self._survey.often_blank
        unknown = np.zeros(problems.shape, bool)
        for place, left_out in enumerate(self._shapes(kind)):
            unknown[place::_SHAPES, left_out] = True
        problems[unknown] = np.nan
        return problems, unknown

    def _shapes(self, kind: int) -> Iterator[np.ndarray]:
        """The columns that each shape leaves out. Their sizes span the ``kind``, and each column has its turns."""
        compared, random = self._teller.compared, np.random.default_rng(kind)
        most, least = np.ceil([*self._survey.least_given, 1][kind - 1 : kind + 1])
        # Cases have blanks of their own, so a shape needs more columns for a problem to give that many.
        usually_given = max(1 - self._survey.often_blank[compared].mean() / 2, 0.5)
        turns = np.zeros(len(compared))
        for size in np.geomspace(max(least, 1), max(most - 1, least, 1), _SHAPES):
            order = np.argsort(turns + random.random(len(compared)))
            count = round(size / usually_given) if kind == HALF else round(size)
            turns[order[:count]] += 1
            yield compared[order[count:]]

    def _conditions(self) -> tuple[Condition, ...]:
        if self._clock is None or np.isnan(self._cutoff):
            return self._sample.usable
        return *self._sample.usable, Condition(self._clock, ((-np.inf, self._cutoff),), missing=True)

    def _dated(self, problems: np.ndarray) -> np.ndarray:
        """As a new problem is dated: by the newest case that it is answered from, unless it gives its time."""
        if self._clock is None:
            return problems
        dated, times = problems.copy(), problems[:, self._clock]
        if np.isnan(self._cutoff):
            dated[:, self._clock] = np.nan_to_num(times, nan=self._space.extent(self._clock)[1])
        else:
            is_given = ~np.isnan(times) & (self._clock in self._teller.compared)
            dated[:, self._clock] = np.where(
                is_given, times, max(self._cutoff, self._space.extent(self._clock)[0])
            )
        return dated

    def _voters(self, queries: Queries, own: np.ndarray) -> Hits:
        """Hits of one width. Each case is dropped from its own after the search, so that equal problems share one."""
        space, sample, k = self._space, self._sample, max(queries.k, _LEAST_VOTERS)
        asked = k + 1 if sample.without is None else k * FOLDS // (FOLDS - 1) + 3
        ids = np.zeros((queries.size, k + _KEPT_TIES), np.int64)
        problems = np.full(queries.problems.values.shape, np.nan)
        problems[:, self._teller.compared] = queries.problems.values[:, self._teller.compared]
        search = queries._replace(problems=Problems(problems), k=asked, local=False)
        for poll in Canvass(space, space.search, _MOST_TIES, sample.ids[:_PANEL]).polls(search):
            found = self._in_order(poll.hits, asked)[poll.sources, : ids.shape[1] + 1]
            is_own = found == own[poll.rows, None]
            own_last = np.argsort(is_own, axis=1, kind="stable")[:, : ids.shape[1]]
            found = np.take_along_axis(found * ~is_own, own_last, axis=1)
            ids[poll.rows, : found.shape[1]] = found
        return space.score(queries, ids)

    def _in_order(self, hits: Hits, k: int) -> np.ndarray:
        """The ids of the ``k`` nearest and their ties, with the ties in the sample's order, and then zeros."""
        similarities, sample = np.fmax(hits.similarities, 0), self._sample
        votes = (similarities >= similarities[:, k - 1, None]) & (similarities > 0)
        if sample.without is not None:
            votes &= fold_of(hits.ids) != sample.without
        order = np.lexsort((sample.keys[hits.ids], -similarities * votes), axis=1)
        return np.take_along_axis(hits.ids * votes, order, axis=1)
