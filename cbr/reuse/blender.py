"""The default reuse on arrays: adapt each match's solution, blend them, and constrain the result."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cbr.reuse import blending
from cbr.reuse.adaptation import Adapter
from cbr.reuse.blending import VALUE, Neighbours
from cbr.reuse.constraints import Limits, solution_column
from cbr.reuse.settings import ReuseSettings
from retrievers.queries import Hits, Queries
from retrievers.space import Space

_NOT_GIVEN = np.zeros(0)
_METHODS = {"best": blending.BEST, "median": blending.MEDIAN}


class Estimate(NamedTuple):
    """For one solution attribute, a row for each query."""

    blends: np.ndarray  # see `blending`
    adapted: np.ndarray  # each match's value after adaptation
    values: np.ndarray  # after the constraints; NaN for no answer


class Blender:
    """Makes answers from the cases of one ``space``, under these ``settings``.

    Attributes:
        solutions: The columns of the solution attributes.
        compared: Those of the problem attributes.
        limits: The constraints.
    """

    def __init__(self, space: Space, settings: ReuseSettings) -> None:
        self.space, self.columns, self.settings = space, space.columns, settings
        schema = space.columns.schema
        self.solutions = schema.solution_positions
        self.compared = np.array(schema.problem_positions, np.int64)
        self._adaptation = {
            solution_column(schema, "adaptation", name, numeric=True): method
            for name, method in settings.adaptation.items()
        }
        self.limits = Limits(space.columns, settings.constraints)

    @cached_property
    def adapters(self) -> dict[int, Adapter]:
        """What adapts each numeric solution that has an adaptation, by column. Some must first be learned."""
        return {
            column: method.fit(self.space, column)
            for column, method in self._adaptation.items()
            if not self.columns.coded[column]
        }

    def estimate(self, queries: Queries, hits: Hits, given: list[Estimate] | None = None) -> list[Estimate]:
        """An estimate of each solution attribute. With ``given``, how well these hits agree with those answers."""
        estimates = []
        for place, column in enumerate(self.solutions):
            adapter = self.adapters.get(column)
            adapted = (
                adapter.adapt(queries, hits.ids) if adapter else self.columns.values[:, column][hits.ids]
            )
            for condition in self.limits.allowed(column):
                adapted[~condition.holds(adapted)] = np.nan
            answers = given[place].blends[:, VALUE].copy() if given else _NOT_GIVEN
            blends = self.blended(column, self.settings, queries, hits, adapted, answers)
            estimates.append(Estimate(blends, adapted, self.limits.held(column, blends[:, VALUE])))
        return estimates

    def blended(
        self,
        column: int,
        settings: ReuseSettings,
        queries: Queries,
        hits: Hits,
        solutions: np.ndarray,
        given: np.ndarray = _NOT_GIVEN,
    ) -> np.ndarray:
        """Blend the matches' ``solutions`` for one ``column``. Tuning tries other ``settings`` through this."""
        coded, blends = bool(self.columns.coded[column]), np.empty((len(solutions), 5))
        method = _METHODS.get(settings.method, blending.VOTE if coded else blending.MEAN)
        near = Neighbours(queries.problems.values, hits.ids, hits.similarities, solutions)
        points, sharpness, weights = (
            self.columns.values,
            float(settings.sharpness),
            np.empty(solutions.shape[1]),
        )
        blending.blend(near, points, self.compared, method, coded, sharpness, given, weights, blends)
        return blends
