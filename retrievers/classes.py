"""Solutions as classes, for the strategies that classify."""

from typing import Any

import numpy as np

from casebase.columns.matrix import Columns
from casebase.schema.values import caseless
from retrievers.ranks import Ranks

BINS = 5


def describe(value: Any) -> str:
    """A value in few characters, for evidence and tables."""
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return str(value)


class Classes:
    """The classes of the first solution attribute. A number falls into one of a few quantile bins.

    ``edges`` are those of the bins, if they were chosen before. A category's class is its code, or with ``ranks``
    its rank.
    """

    def __init__(self, columns: Columns, edges: np.ndarray | None = None, ranks: Ranks | None = None) -> None:
        self._columns = columns
        self._ranks = ranks or Ranks(columns, np.zeros(0, np.int64))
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
        if self._order:
            return np.append(self._places(), -1)[codes]
        return self._ranks.of(codes, self.column)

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
            code = self._codes(np.array([label]))[0] if self._order or self._ranks.sizes.size else label
            return self._order[label] if code < 0 else str(self._columns.value(self.column, code))
        edges = [describe(self._columns.value(self.column, edge)) for edge in self.edges]
        if not edges:
            return "any"
        if label == 0:
            return f"below {edges[0]}"
        return f"{edges[-1]} or more" if label == len(edges) else f"{edges[label - 1]} to {edges[label]}"

    def _places(self) -> np.ndarray:
        """Each code's class, where the solution has a stated order."""
        order, keys = self._order, self._columns.vocabularies[self.column].keys
        places = len(order) + self._ranks.of(np.arange(len(keys)), self.column)
        for code, key in enumerate(keys):
            if key in order:
                places[code] = order.index(key)
        return places

    def _codes(self, labels: np.ndarray) -> np.ndarray:
        if not self._order:
            return self._ranks.codes(labels, self.column)
        codes = {place: code for code, place in enumerate(self._places().tolist())}
        return np.array([codes.get(label, -1) for label in labels.tolist()], int)
