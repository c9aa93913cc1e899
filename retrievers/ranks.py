"""Number categories by their text. Their codes count in order of first appearance, and so depend on row order."""

import numpy as np

from casebase.columns.matrix import Columns


class Ranks:
    """For each column, its first few codes renumbered in alphabetical order. Later codes stand for themselves.

    Args:
        columns: Whose vocabularies have the texts.
        sizes: [column] how many codes to renumber; 0 for a column that is to stay as it is.
    """

    def __init__(self, columns: Columns, sizes: np.ndarray) -> None:
        self.sizes, self._starts = sizes, np.cumsum(sizes) - sizes
        self._codes, self._ranks = np.zeros((2, sizes.sum()), np.int64)
        for column in np.flatnonzero(sizes).tolist():
            keys, own = columns.vocabularies[column].keys, self._starts[column] + np.arange(sizes[column])
            self._codes[own] = sorted(range(len(own)), key=keys.__getitem__)
            self._ranks[own] = np.argsort(self._codes[own])

    def of(self, cells: np.ndarray, columns: int | list[int]) -> np.ndarray:
        """``cells`` with ranks for codes. They are of one column, or have these ``columns`` on their last axis."""
        return self._looked_up(self._ranks, cells, columns)

    def codes(self, ranks: np.ndarray, columns: int | list[int]) -> np.ndarray:
        """The inverse of `of`."""
        return self._looked_up(self._codes, ranks, columns)

    def _looked_up(self, table: np.ndarray, cells: np.ndarray, columns: int | list[int]) -> np.ndarray:
        if not len(table):
            return cells
        is_ranked = (cells >= 0) & (cells < self.sizes[columns])
        result = cells.copy()
        result[is_ranked] = table[(cells + self._starts[columns])[is_ranked].astype(np.int64)]
        return result
