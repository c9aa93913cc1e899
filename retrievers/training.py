"""Cases as a classifier takes them, and the user's words for what it knows by number."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from casebase.arrays import deal_folds, spread


@frozen(eq=False)
class Training:
    """Cases as arrays.

    ``values`` is float64, a row for each case. A category is a code from 0, and NaN is a missing value.
    ``labels`` are classes from 0, not all of which need occur. For a numeric solution the classes are its
    quantile bins and ``targets`` holds the numbers. ``ordered`` says that the classes' order has a meaning.
    """

    ids: np.ndarray
    values: np.ndarray
    categorical: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    ordered: bool = False
    targets: np.ndarray | None = None

    @classmethod
    def of(cls, values: Any, labels: Any, categorical: Any = False, **rest: Any) -> "Training":
        """From plain arrays, with ids from 1 and equal weights."""
        matrix = np.ascontiguousarray(values, float)
        rows, columns = matrix.shape
        kinds = np.broadcast_to(categorical, columns).copy()
        return cls(
            np.arange(1, rows + 1), matrix, kinds, np.asarray(labels, np.int64), np.ones(columns), **rest
        )

    def folds(self, limit: int = 3000) -> list[tuple["Training", "Training"]]:
        """Splits of a sample into cases to fit and cases to test, for choosing a parameter."""
        rows = spread(np.arange(len(self.ids)), limit)
        if len(rows) < 12:
            return []
        folds = deal_folds(self.labels[rows], 4)
        if len(rows) >= 1500:  # one split of this many says enough
            folds = folds[:1]
        return [(self.take(np.delete(rows, fold)), self.take(rows[fold])) for fold in folds]

    def take(self, rows: np.ndarray) -> "Training":
        targets = None if self.targets is None else self.targets[rows]
        return evolve(
            self, ids=self.ids[rows], values=self.values[rows], labels=self.labels[rows], targets=targets
        )


@frozen
class Names:
    """The user's words for what a classifier knows by number."""

    attributes: Sequence[str]
    solution: str
    value: Callable[[int, float], str]  # (attribute, number or code) in the user's units
    label: Callable[[int], str]
