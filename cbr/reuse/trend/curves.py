"""A curve for each number and a table for each category, as rows of one array, and the kernel that reads them."""

from typing import NamedTuple

import numpy as np

from retrievers.kernels.compiled import inlined, kernel

BLANK, OTHER, FIRST_MARK = range(3)  # the rows of one feature: no value, a rare category, and then its marks


class Grid(NamedTuple):
    """Where each feature's rows are. A feature is a column that the trend reads."""

    columns: np.ndarray  # [feature]
    coded: np.ndarray  # [feature]
    starts: np.ndarray  # [feature + 1] its first row
    marks: np.ndarray  # [row] the cell that it stands for, rising within a feature: a knot or a code


@inlined
def _locate(grid: Grid, feature: int, cell: float) -> tuple[int, float]:
    """A cell's row, and how far it lies toward the next. Curves are level beyond their last knots."""
    start, end = grid.starts[feature], grid.starts[feature + 1]
    if cell != cell:
        return start + BLANK, 0.0
    row, rest = start + FIRST_MARK, end - start - FIRST_MARK
    while rest > 1:
        half = rest >> 1
        row += half * (grid.marks[row + half] <= cell)
        rest -= half
    if grid.coded[feature]:
        return (row if grid.marks[row] == cell else start + OTHER), 0.0
    if row + 1 == end or cell <= grid.marks[row]:
        return row, 0.0
    return row, (cell - grid.marks[row]) / (grid.marks[row + 1] - grid.marks[row])


@kernel
def _read(
    grid: Grid,
    features: np.ndarray,
    table: np.ndarray,
    points: np.ndarray,
    ids: np.ndarray,
    shares: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add share × height to ``out``, [query, case, feature, output]. An axis of length 1 is summed over."""
    for query in range(len(ids)):
        for place in range(ids.shape[1]):
            case, share = ids[query, place], shares[query, place]
            for feature in features if share else features[:0]:
                row, along = _locate(grid, feature, points[case, grid.columns[feature]])
                low, high = table[row], table[row + (along > 0)]
                sums = out[query, place if out.shape[1] > 1 else 0, feature if out.shape[2] > 1 else 0]
                for output in range(len(sums)):
                    sums[output] += share * (low[output] + along * (high[output] - low[output]))


class Curves(NamedTuple):
    """The heights of some ``features`` of a ``grid``, as a ``table`` of [row, output]."""

    grid: Grid
    features: np.ndarray
    table: np.ndarray

    def totals(self, points: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """[query, case, output]: the sum of the heights at the ``points`` whose rows ``ids`` names."""
        return self._filled(points, ids, np.ones(ids.shape), ids.shape[1], 1)[:, :, 0]

    def heights(self, points: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """[query, case, feature, output]: each height at the ``points`` whose rows ``ids`` names."""
        return self._filled(points, ids, np.ones(ids.shape), ids.shape[1], len(self.grid.columns))

    def mean_heights(self, points: np.ndarray, ids: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """[query, feature, output]: `heights` for ``points`` and ``ids``, averaged by the cases' ``shares``."""
        return self._filled(points, ids, shares, 1, len(self.grid.columns))[:, 0]

    def _filled(
        self, points: np.ndarray, ids: np.ndarray, shares: np.ndarray, cases: int, features: int
    ) -> np.ndarray:
        out = np.zeros((len(ids), cases, features, self.table.shape[1]))
        arrays = map(np.ascontiguousarray, (self.table, points, ids, shares))  # so that one kernel serves
        _read(self.grid, self.features, *arrays, out)
        return out


def each_row(points: np.ndarray) -> np.ndarray:
    """The ids under which `Curves` reads each of ``points`` as the one case of its own query."""
    return np.arange(len(points))[:, None]
