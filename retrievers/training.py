"""Cases as a classifier takes them, and the user's words for what it knows by number."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from casebase.arrays import deal_folds, spread

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with well-spread bits: 2⁶⁴ over the golden ratio


@frozen(eq=False)
class Training:
    """Cases as arrays.

    Attributes:
        ids: [case] its id in the case base.
        values: [case, attribute] as float64. A category is a code from 0, and NaN is a missing value.
        categorical: [attribute] whether it holds codes.
        labels: [case] its class, from 0. Not all classes need occur. Those of a numeric solution are quantile bins.
        weights: [attribute] how much it counts.
        ordered: Whether the order of the classes has a meaning.
        targets: [case] the number itself, for a numeric solution.

    >>> cases = Training.of([[1.5, 0], [2.5, 1], [4.0, 1]], [0, 0, 1], categorical=[False, True])
    >>> cases.take(np.array([0, 2])).ids.tolist()
    [1, 3]
    """

    ids: np.ndarray
    values: np.ndarray
    categorical: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    ordered: bool = False
    targets: np.ndarray | None = None

    @classmethod
    def of(cls, values: Any, labels: Any, categorical: Any = False, **rest: Any) -> Training:
        """Make one from plain arrays, with ids from 1 and equal weights.

        Args:
            values: [case, attribute].
            labels: Each case's class, from 0.
            categorical: Whether each attribute holds codes, or one answer for all.
            rest: ``ordered`` and ``targets``.
        """
        matrix = np.ascontiguousarray(values, float)
        rows, columns = matrix.shape
        kinds = np.broadcast_to(categorical, columns).copy()
        return cls(
            np.arange(1, rows + 1), matrix, kinds, np.asarray(labels, np.int64), np.ones(columns), **rest
        )

    def folds(self, limit: int = 3000) -> list[tuple[Training, Training]]:
        """Split up to ``limit`` cases into pairs of cases to fit and cases to test, for choosing a parameter.

        With fewer than 12 cases there are no pairs.
        """
        rows = spread(np.arange(len(self.ids)), limit)
        if len(rows) < 12:
            return []
        folds = deal_folds(self.labels[rows], 4)
        if len(rows) >= 1500:  # one split of this many says enough
            folds = folds[:1]
        return [(self.take(np.delete(rows, fold)), self.take(rows[fold])) for fold in folds]

    def canonical(self) -> Training:
        """The same cases in an order that looks random, and depends only on their values and solutions.

        >>> values, labels = np.array([[1.5], [2.5], [4.0]]), np.array([0, 0, 1])
        >>> forward, backward = Training.of(values, labels), Training.of(values[::-1], labels[::-1])
        >>> np.array_equal(forward.canonical().values, backward.canonical().values)
        True
        """
        solutions = self.labels if self.targets is None else self.targets
        hashes = np.zeros(len(self.ids), np.uint64)
        for column in (*self.values.T, solutions):
            # Equal values must have equal bits, which -0.0 and the many NaNs do not.
            hashes ^= np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64)
            for _ in range(2):
                hashes ^= hashes >> np.uint64(32)
                hashes *= _MIXER
        return self.take(np.argsort(hashes, kind="stable"))

    def take(self, rows: np.ndarray) -> Training:
        """The cases at these ``rows``, which are positions and not ids."""
        targets = None if self.targets is None else self.targets[rows]
        return evolve(
            self, ids=self.ids[rows], values=self.values[rows], labels=self.labels[rows], targets=targets
        )


@frozen
class Names:
    """The user's words for what a classifier knows by number.

    Attributes:
        attributes: The name of each column of `Training.values`.
        solution: The name of the attribute that the classes come from.
        value: Given a column and a number or code in it, the value as the user would write it.
        label: Given a class, its name.
    """

    attributes: Sequence[str]
    solution: str
    value: Callable[[int, float], str]
    label: Callable[[int], str]
