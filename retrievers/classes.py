"""Solutions as classes, for the strategies that classify."""

from typing import Any

import numpy as np

from casebase.columns.matrix import Columns
from casebase.schema.values import caseless

BINS = 5


def describe(value: Any) -> str:
    """A value in few characters, for evidence and tables."""
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return str(value)


class Classes:
    """The classes of the first solution attribute. A number falls into one of a few quantile bins."""

    def __init__(self, columns: Columns, edges: np.ndarray | None = None) -> None:
        self._columns = columns
        self.attribute = columns.schema.main_solution
        self.column = columns.schema.position(self.attribute.name)
        self.edges = np.zeros(0) if edges is None else edges
        if edges is None and self.attribute.numeric:
            values = columns.values[columns.ids(), self.column]
            values = values[~np.isnan(values)]
            if len(values):
                cuts = np.unique(np.quantile(values, np.arange(1, BINS) / BINS, method="higher"))
                self.edges = (
                    cuts[cuts > values.min()] if cuts.max() > values.min() else np.nextafter(cuts, np.inf)
                )
        # A solution with a stated order is numbered in that order, with other values after it.
        self._order = [caseless(str(value)) for value in self.attribute.settings.get("order", ())]

    @property
    def ordered(self) -> bool:
        """Whether the order of the classes has a meaning."""
        return self.attribute.numeric or bool(self._order)

    def of(self, ids: np.ndarray) -> np.ndarray:
        """Each case's class, or -1 where it has no solution."""
        values = self._columns.values[ids, self.column]
        known = ~np.isnan(values)
        if self.attribute.numeric:
            return np.where(known, np.searchsorted(self.edges, values, "right"), -1)
        codes = np.where(known, values, -1).astype(np.int64)
        return np.append(self._ranks(), -1)[codes] if self._order else codes

    def bands(self, labels: np.ndarray) -> np.ndarray:
        """The least and greatest solution value of each class; for -1, no limits."""
        if self.attribute.numeric:
            lows = np.append(-1e308, self.edges)[labels]
            highs = np.nextafter(np.append(self.edges, np.inf), -np.inf)[labels]
        else:
            lows = highs = self._codes(labels)
        return np.where(labels[:, None] < 0, [-np.inf, np.inf], np.column_stack([lows, highs]))

    def name(self, label: int) -> str:
        """A class in the user's words."""
        if not self.attribute.numeric:
            code = self._codes(np.array([label]))[0] if self._order else label
            return self._order[label] if code < 0 else str(self._columns.value(self.column, code))
        edges = [describe(self._columns.value(self.column, edge)) for edge in self.edges]
        if not edges:
            return "any"
        if label == 0:
            return f"below {edges[0]}"
        return f"{edges[-1]} or more" if label == len(edges) else f"{edges[label - 1]} to {edges[label]}"

    def _ranks(self) -> np.ndarray:
        order, keys = self._order, self._columns.vocabularies[self.column].keys
        return np.array(
            [order.index(key) if key in order else len(order) + code for code, key in enumerate(keys)], int
        )

    def _codes(self, labels: np.ndarray) -> np.ndarray:
        if not self._order:
            return labels
        codes = {rank: code for code, rank in enumerate(self._ranks().tolist())}
        return np.array([codes.get(label, -1) for label in labels.tolist()], int)
