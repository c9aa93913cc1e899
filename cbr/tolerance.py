"""When one solution will do for another."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from casebase.arrays import spread
from casebase.columns.matrix import Columns

_SAMPLE = 1000


class Tolerance:
    """Judges the solutions in these ``columns``. Classes must be equal, and numbers close.

    ``allowed`` is how close, in the user's units. By default it is a quarter of the standard deviation.
    """

    def __init__(self, columns: Columns, allowed: float | None) -> None:
        self._columns, self._allowed = columns, allowed
        self._solutions = columns.schema.solution_positions

    def of(self, column: int) -> float:
        """How far apart two cells of this ``column`` may be and still count as the same."""
        if self._columns.coded[column]:
            return 0.0
        if self._allowed is not None:
            return self._allowed * self._columns.schema.attributes[column].kind.unit
        return self._deviations[column] / 4

    def solves(self, cases: np.ndarray, problems: np.ndarray) -> np.ndarray:
        """Whether each of ``cases`` has the solution of the case at its place in ``problems``. Both hold ids."""
        values, same = self._columns.values, (cases > 0) & (problems > 0)
        for column in self._solutions:
            same &= self._same(column, values[cases, column], values[problems, column])
        return same

    def agree(self, proposed: Mapping[str, Any], confirmed: Mapping[str, Any]) -> bool:
        """Whether a person who gave the ``confirmed`` solution would have been served by the ``proposed`` one."""
        for attribute in self._columns.schema.solution:
            name = attribute.name
            if not attribute.numeric and not attribute.same_answer(confirmed.get(name), proposed.get(name)):
                return False
        ours = self._columns.encode_one(proposed).values[0]
        theirs = self._columns.encode_one(confirmed).values[0]
        return all(self._same(column, ours[column], theirs[column]) for column in self._solutions)

    def _same(self, column: int, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        return (np.abs(ours - theirs) <= self.of(column)) | (np.isnan(ours) & np.isnan(theirs))

    @cached_property
    def _deviations(self) -> dict[int, float]:
        sample, deviations = spread(self._columns.ids(), _SAMPLE), {}
        for column in self._solutions:
            values = self._columns.values[sample, column]
            values = values[~np.isnan(values)]
            deviations[column] = float(values.std()) if len(values) else 0.0
        return deviations
