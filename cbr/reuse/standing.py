"""What a case counts for, whatever the problem: its support, its weight in a column, and its age."""

import numpy as np

from casebase.errors import ModelError, unknown
from casebase.schema.dates import DAY
from casebase.schema.schema import Schema
from cbr.reuse.settings import ReuseSettings
from retrievers.space import Space

_MOST_HALVINGS = 200


class Standing:
    """Weighs the cases of a ``space`` as the ``settings`` say.

    Attributes:
        clock: The column that a case's age is read from, or None if age does not count.
    """

    def __init__(self, space: Space, settings: ReuseSettings) -> None:
        self._space, self._columns = space, space.columns
        schema = space.columns.schema
        self._weights = None if settings.weight is None else _column(schema, "weight", settings.weight)
        self.clock: int | None = None
        if settings.half_life is not None:
            self.clock = (
                space.columns.confirmed if settings.age is None else _column(schema, "age", settings.age)
            )
            self._half_life = settings.half_life * (
                DAY if settings.age is None else schema[settings.age].kind.unit
            )

    def of(self, ids: np.ndarray, problems: np.ndarray) -> np.ndarray:
        """The weight of the cases in each row of ``ids``, for the row of ``problems``, which `dated` gave."""
        values, weights = self._columns.values, self._columns.support[ids]
        if self._weights is not None:
            weights *= np.maximum(np.nan_to_num(values[ids, self._weights], nan=1), 0)
        if self.clock is not None:
            oldest, newest = self._space.extent(self.clock)
            if not np.isfinite(newest):  # no case has a date
                return weights
            # A case that was retained without a date is of today.
            undated = np.where(values[ids, self._columns.confirmed] > 0, newest, oldest)
            times = np.where(np.isnan(values[ids, self.clock]), undated, values[ids, self.clock])
            halvings = np.nan_to_num(np.abs(problems[:, self.clock, None] - times) / self._half_life)
            weights *= 0.5 ** np.minimum(halvings, _MOST_HALVINGS)
        return weights

    def dated(self, problems: np.ndarray) -> np.ndarray:
        """``problems``, with the time of the newest case in those that give no time."""
        if self.clock is None:
            return problems
        problems = problems.copy()
        problems[np.isnan(problems[:, self.clock]), self.clock] = self._space.extent(self.clock)[1]
        return problems


def _column(schema: Schema, key: str, name: str) -> int:
    suits = [a for a in schema if a.is_open or (a.is_number if key == "weight" else a.numeric)]
    allowed = [attribute.name for attribute in suits if attribute.role != "solution"]
    if name not in schema or schema[name].name not in allowed:
        what = "number" if key == "weight" else "date or number"
        raise ModelError(f"reuse.{key}: {unknown(what, name, allowed)}", f"reuse.{key}")
    return schema.position(name)
