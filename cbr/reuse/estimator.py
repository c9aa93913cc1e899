"""The default reuse on arrays: adapt, blend, constrain, and judge how sure the answers are."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from casebase.arrays import spread
from casebase.columns.conditions import Condition, conditions
from casebase.columns.matrix import Problems
from casebase.errors import ModelError, unknown
from cbr.reuse import blending
from cbr.reuse.adaptation import Adapter
from cbr.reuse.blending import VALUE, Neighbours
from cbr.reuse.calibration import ClassCalibration, NumberCalibration, novelty_threshold
from cbr.reuse.settings import Blend, Constraint
from retrievers.queries import Hits, Queries
from retrievers.space import Space

_SAMPLE, _PARTIAL_SAMPLE, _KEPT = 1000, 300, 256
_NEARLY_WHOLE = 0.75  # a query that gives this share of the attributes is judged as a whole one
_NOT_GIVEN = np.zeros(0)
_METHODS = {"best": blending.BEST, "median": blending.MEDIAN}


class Estimate(NamedTuple):
    """For one solution attribute, a row for each query."""

    blends: np.ndarray  # see `blending`
    adapted: np.ndarray  # each match's value after adaptation
    values: np.ndarray  # after the constraints; NaN for no answer


class Judgement(NamedTuple):
    confidence: np.ndarray
    far: np.ndarray
    intervals: np.ndarray  # [query, solution, low | high]; NaN for a class


class Estimator:
    """What it learns about a space is kept until the reasoner makes a new one."""

    def __init__(self, space: Space, blend: Blend) -> None:
        self.space, self.blend = space, blend
        schema = space.columns.schema
        self.columns = [schema.position(attribute.name) for attribute in schema.solution]
        self._compared = np.array([part.column for part in space.similarity.parts], np.int64)
        self._adaptation = {
            self._solution("adaptation", name): method for name, method in blend.adaptation.items()
        }
        self._constraints = {
            self._solution("constraints", name): limit for name, limit in blend.constraints.items()
        }
        for column, constraint in self._constraints.items():
            constraint.check(schema.attributes[column])
        self._calibrations: dict[Any, Any] = {}

    def _solution(self, section: str, name: str) -> int:
        schema = self.space.columns.schema
        allowed = [a.name for a in schema.solution if a.numeric or a.is_open or section == "constraints"]
        if name not in schema or schema[name].name not in allowed:
            what = "solution" if section == "constraints" else "numeric solution"
            raise ModelError(f"{section}.{name}: {unknown(what, name, allowed)}", f"{section}.{name}")
        return schema.position(name)

    @cached_property
    def adapters(self) -> dict[int, Adapter]:
        coded = self.space.columns.coded
        return {
            column: method.fit(self.space, column)
            for column, method in self._adaptation.items()
            if not coded[column]
        }

    def usable(self) -> tuple[Condition, ...]:
        """Filters that keep out of the matches those cases which could not give an answer."""
        found = [condition for column in self._constraints for condition in self.allowed(column)]
        if len(self.columns) == 1 and self.space.has_gaps(self.columns[0]):
            found.append(Condition(self.columns[0], ((-np.inf, np.inf),)))
        return tuple(found)

    def allowed(self, column: int) -> tuple[Condition, ...]:
        columns, allowed = self.space.columns, self._constraints.get(column, Constraint()).allowed
        return () if allowed is None else conditions({columns.schema.names[column]: list(allowed)}, columns)

    def estimate(self, queries: Queries, hits: Hits, given: list[Estimate] | None = None) -> list[Estimate]:
        """With ``given``, measure how well these hits agree with those answers."""
        columns, estimates = self.space.columns, []
        for place, column in enumerate(self.columns):
            adapter = self.adapters.get(column)
            adapted = adapter.adapt(queries, hits.ids) if adapter else columns.values[:, column][hits.ids]
            for condition in self.allowed(column) if self._constraints else ():
                adapted[~condition.holds(adapted)] = np.nan
            answers = given[place].blends[:, VALUE].copy() if given else _NOT_GIVEN
            blends = self.blended(column, self.blend, queries, hits, adapted, answers)
            estimates.append(Estimate(blends, adapted, self.constrained(column, blends[:, VALUE])))
        return estimates

    def blended(
        self,
        column: int,
        blend: Blend,
        queries: Queries,
        hits: Hits,
        solutions: np.ndarray,
        given: np.ndarray = _NOT_GIVEN,
    ) -> np.ndarray:
        columns = self.space.columns
        coded, blends = bool(columns.coded[column]), np.empty((len(solutions), 5))
        method = _METHODS.get(blend.method, blending.VOTE if coded else blending.MEAN)
        near = Neighbours(queries.problems.values, hits.ids, hits.similarities, solutions)
        blending.blend(
            near,
            columns.values,
            self._compared,
            method,
            coded,
            float(blend.sharpness),
            given,
            np.empty(solutions.shape[1]),
            blends,
        )
        return blends

    def constrained(self, column: int, values: np.ndarray) -> np.ndarray:
        columns, constraint = self.space.columns, self._constraints.get(column)
        if constraint is None or columns.coded[column]:
            return values
        attribute = columns.schema.attributes[column]
        low, high = (
            columns.number(column, attribute.parse(end), {}) for end in (constraint.min, constraint.max)
        )
        if constraint.step:
            step = constraint.step * attribute.kind.unit
            low, high = np.ceil(low / step - 1e-9) * step, np.floor(high / step + 1e-9) * step
            values, low, high = (
                np.round(np.rint(values / step) * step, 10),
                np.round(low, 10),
                np.round(high, 10),
            )
        return np.where(values < low, low, np.where(values > high, high, values))

    def tolerance(self, column: int) -> float:
        """How far apart two solutions may be and still count as the same."""
        if self.space.columns.coded[column]:
            return 0.0
        if self.blend.tolerance is not None:
            return self.blend.tolerance * self.space.columns.schema.attributes[column].kind.unit
        return float(self._deviations[column]) / 4

    @cached_property
    def _deviations(self) -> np.ndarray:
        known = (column[~np.isnan(column)] for column in self.space.columns.values[self._sample].T)
        return np.array([values.std() if len(values) else 0.0 for values in known])

    def solves(self, cases: np.ndarray, problems: np.ndarray) -> np.ndarray:
        """Whether each case has the solution of its problem, another case, within the tolerance."""
        values, same = self.space.columns.values, (cases > 0) & (problems > 0)
        for column in self.columns:
            same &= self._same(column, values[cases, column], values[problems, column])
        return same

    def agree(self, proposed: Mapping[str, Any], confirmed: Mapping[str, Any]) -> bool:
        """Whether a person who confirms one solution would have been served by the other."""
        for attribute in self.space.columns.schema.solution:
            name = attribute.name
            if not attribute.numeric and not attribute.same_answer(confirmed.get(name), proposed.get(name)):
                return False
        ours, theirs = (
            self.space.columns.encode_one(solution).values[0] for solution in (proposed, confirmed)
        )
        return all(self._same(column, ours[column], theirs[column]) for column in self.columns)

    def _same(self, column: int, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        return (np.abs(ours - theirs) <= self.tolerance(column)) | (np.isnan(ours) & np.isnan(theirs))

    def judge(self, queries: Queries, hits: Hits, estimates: list[Estimate]) -> Judgement:
        """``hits`` are those of the plain search."""
        values, best = queries.problems.values, hits.similarities[:, 0].copy()
        absent = np.isnan(values.take(self._compared, axis=1))
        if np.count_nonzero(absent):  # queries are judged in groups, by the attributes that they leave out
            absent[absent.mean(axis=1) <= 1 - _NEARLY_WHOLE] = False
        if not np.count_nonzero(absent):
            return self._judge_group(queries, (), best, [estimate.blends for estimate in estimates])
        # Not np.unique by rows, which turns a Ctrl-C into a TypeError.
        keys = absent.view(f"S{absent.shape[1]}").ravel()
        _, firsts, groups, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        order = np.argsort(groups, kind="stable")
        parts = [
            self._judge_group(
                queries,
                tuple(self._compared[pattern].tolist()),
                best[rows],
                [e.blends[rows] for e in estimates],
            )
            for pattern, rows in zip(absent[firsts], np.split(order, np.cumsum(sizes)[:-1]), strict=True)
        ]
        return Judgement(*(np.concatenate(arrays)[np.argsort(order)] for arrays in zip(*parts, strict=True)))

    def _judge_group(
        self, queries: Queries, absent: tuple[int, ...], best: np.ndarray, blends: list[np.ndarray]
    ) -> Judgement:
        threshold, calibrations = self._calibration(queries, absent)
        confidence, intervals = best, np.empty((len(best), len(blends), 2))
        for place, (own, calibration) in enumerate(zip(blends, calibrations, strict=True)):
            chance, reach = calibration.judge(own, best)
            confidence = np.minimum(confidence, chance) if place else chance
            intervals[:, place] = (
                np.nan
                if reach is None
                else self.constrained(self.columns[place], own[:, VALUE, None] + reach[:, None] * [-1, 1])
            )
        return Judgement(np.fmax(confidence, 0.0), ~(best >= threshold), intervals)

    @cached_property
    def _sample(self) -> np.ndarray:
        return spread(self.space.columns.ids(), self.space.affordable(_SAMPLE))

    def _calibration(self, queries: Queries, absent: tuple[int, ...]) -> tuple[float, list[Any]]:
        k = min(queries.k, 100)
        key = absent, queries.weights, k
        found = self._calibrations.get(key)
        if found is None:
            if len(self._calibrations) >= _KEPT:
                self._calibrations.clear()
            ids = spread(self._sample, _PARTIAL_SAMPLE) if absent else self._sample
            values = self.space.columns.values[ids]
            values[:, list(absent)] = np.nan
            trial = Queries(Problems(values), k, queries.weights, self.usable(), skipped=ids)
            hits = self.space.search(trial)
            best, calibrations = hits.similarities[:, 0], []
            for column, estimate in zip(self.columns, self.estimate(trial, hits), strict=True):
                known = ~np.isnan(values[:, column] + estimate.values)
                make: Callable[..., Any] = (
                    ClassCalibration if self.space.columns.coded[column] else NumberCalibration
                )
                rest = (k,) if make is ClassCalibration else (self.tolerance(column), self.blend.level)
                calibrations.append(make(estimate.blends[known], best[known], values[known, column], *rest))
            found = self._calibrations[key] = novelty_threshold(best), calibrations
        return found
