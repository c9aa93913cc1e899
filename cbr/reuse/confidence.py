"""How sure an answer is, and whether its problem is novel, judged by how cases fare when they are left out."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from casebase.arrays import spread
from casebase.columns.matrix import Problems
from cbr.reuse.blender import Blender, Estimate
from cbr.reuse.blending import TWINS, VALUE
from cbr.reuse.calibration import ClassCalibration, NumberCalibration, novelty_threshold
from cbr.tolerance import Tolerance
from retrievers.queries import Hits, Queries

_SAMPLE, _PARTIAL_SAMPLE, _KEPT = 1000, 300, 256
_NEARLY_WHOLE = 0.75  # a query that gives this share of the attributes is judged as a whole one
_MAX_K = 100
_COMPARISONS = 300_000  # calls of a costly measure that the sample may need

Absent = tuple[int, ...]  # the columns that a query leaves out


class Judgement(NamedTuple):
    """A row for each query."""

    confidence: np.ndarray
    far: np.ndarray  # whether its best match is unusually far
    intervals: np.ndarray  # [query, solution, low | high]; NaN for a class


class _Lesson(NamedTuple):
    """What the left-out cases showed, for one kind of query."""

    threshold: float  # the least similarity that a best match usually has
    calibrations: list[ClassCalibration | NumberCalibration]  # for each solution attribute


class Judge:
    """Judges the answers of one ``blender``. It learns each kind of query when it first meets it."""

    def __init__(self, blender: Blender) -> None:
        self.blender = blender
        self._space, self._columns = blender.space, blender.columns
        self._tolerance = Tolerance(blender.columns, blender.settings.tolerance)
        self._lessons: dict[Any, _Lesson] = {}

    def judge(self, queries: Queries, hits: Hits, estimates: list[Estimate]) -> Judgement:
        """Judge the ``estimates`` that were made from ``hits``. With no estimates, it only finds what is far."""
        if hits.abstained is not None:
            # A strategy's matches all share a class, so their agreement says nothing. The plain neighbours' does.
            hits = self._space.search(queries._replace(local=False))
            own, estimates = estimates, estimates and self.blender.estimate(queries, hits, given=estimates)
            for theirs, plain in zip(own, estimates, strict=True):
                # A person's word on this very problem needs no support.
                is_confirmed = theirs.blends[:, TWINS] < 0
                plain.blends[is_confirmed] = theirs.blends[is_confirmed]
        best, blends = hits.similarities[:, 0].copy(), [estimate.blends for estimate in estimates]
        absent = np.isnan(queries.problems.values.take(self.blender.compared, axis=1))
        if np.count_nonzero(absent):
            absent[absent.mean(axis=1) <= 1 - _NEARLY_WHOLE] = False
        if not np.count_nonzero(absent):
            return self._judge_alike(queries, (), best, blends)
        groups = _equal_rows(absent)
        parts = []
        for rows in groups:
            left_out = tuple(self.blender.compared[absent[rows[0]]].tolist())
            parts.append(self._judge_alike(queries, left_out, best[rows], [each[rows] for each in blends]))
        places = np.argsort(np.concatenate(groups))
        return Judgement(*(np.concatenate(arrays)[places] for arrays in zip(*parts, strict=True)))

    def _judge_alike(
        self, queries: Queries, absent: Absent, best: np.ndarray, blends: list[np.ndarray]
    ) -> Judgement:
        """For queries that leave out the same attributes. An answer is as sure as its least sure part."""
        lesson = self._lesson(queries, absent, with_answers=bool(blends))
        confidence, intervals = best, np.empty((len(best), len(blends), 2))
        for place, (own, calibration) in enumerate(zip(blends, lesson.calibrations, strict=True)):
            chance, reach = calibration.judge(own, best)
            confidence = np.minimum(confidence, chance) if place else chance
            if reach is None:
                intervals[:, place] = np.nan
            else:
                ends = own[:, VALUE, None] + reach[:, None] * [-1, 1]
                intervals[:, place] = self.blender.limits.held(self.blender.solutions[place], ends)
        return Judgement(np.fmax(confidence, 0.0), ~(best >= lesson.threshold), intervals)

    def _lesson(self, queries: Queries, absent: Absent, with_answers: bool) -> _Lesson:
        k = min(queries.k, _MAX_K)
        key = absent, queries.weights, k, with_answers
        lesson = self._lessons.get(key)
        if lesson is None:
            if len(self._lessons) >= _KEPT:
                self._lessons.clear()
            ids = spread(self._sample, _PARTIAL_SAMPLE) if absent else self._sample
            values = self._columns.values[ids]
            values[:, list(absent)] = np.nan
            usable = self.blender.limits.usable(self._space)
            trial = Queries(Problems(values), k, queries.weights, usable, skipped=ids)
            hits = self._space.search(trial)
            calibrations = self._calibrations(trial, hits) if with_answers else []
            lesson = self._lessons[key] = _Lesson(novelty_threshold(hits.similarities[:, 0]), calibrations)
        return lesson

    def _calibrations(self, trial: Queries, hits: Hits) -> list[ClassCalibration | NumberCalibration]:
        calibrations: list[ClassCalibration | NumberCalibration] = []
        for column, estimate in zip(self.blender.solutions, self.blender.estimate(trial, hits), strict=True):
            truth = trial.problems.values[:, column]
            known = ~np.isnan(truth + estimate.values)
            outcomes = estimate.blends[known], hits.similarities[known, 0], truth[known]
            if self._columns.coded[column]:
                calibrations.append(ClassCalibration(*outcomes, trial.k))
            else:
                level = self.blender.settings.level
                calibrations.append(NumberCalibration(*outcomes, self._tolerance.of(column), level))
        return calibrations

    @cached_property
    def _sample(self) -> np.ndarray:
        return spread(self._columns.ids(), self._space.affordable(_SAMPLE, _COMPARISONS))


def _equal_rows(flags: np.ndarray) -> list[np.ndarray]:
    """The positions of each set of equal rows."""
    keys = flags.view(
        f"S{flags.shape[1]}"
    ).ravel()  # not np.unique by rows, which turns a Ctrl-C into a TypeError
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(sizes)[:-1])
