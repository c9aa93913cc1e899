"""A curve for each number and a table for each category, as rows of one array, and the kernel that reads them."""

from typing import NamedTuple

import numpy as np

from retrievers.kernels.compiled import inlined, kernel
from retrievers.terms import greater, lesser

BLANK, OTHER, FIRST_MARK = range(3)  # the rows of one feature: no value, a rare category, and then its marks


class Grid(NamedTuple):
    """Where each feature's rows are. A feature is a column that the trend reads."""

    columns: np.ndarray  # [feature]
    coded: np.ndarray  # [feature]
    starts: np.ndarray  # [feature + 1] its first row
    marks: np.ndarray  # [row] the cell that it stands for, rising within a feature: a knot or a code


class _Work(NamedTuple):
    """The kernel's working memory."""

    cells: np.ndarray  # [case] of one query, in one feature
    rows: np.ndarray  # [case] the last mark that each reaches
    masses: np.ndarray  # [row] zeros, between features


@inlined
def _find_marks(marks: np.ndarray, first: int, end: int, work: _Work) -> None:
    """A binary search for all cells in step. One at a time, it would be compiled into branches, and be slow."""
    rest = end - first
    for place in range(len(work.rows)):
        work.rows[place] = first
    while rest > 1:
        half = rest >> 1
        for place in range(len(work.rows)):
            # Unsigned, so that numba need not check for wrapping.
            work.rows[place] += half * (marks[np.uint64(work.rows[place] + half)] <= work.cells[place])
        rest -= half


@inlined
def _between(
    marks: np.ndarray, start: int, end: int, is_coded: bool, cell: float, row: int
) -> tuple[int, int, float]:
    """The two rows that a ``cell`` lies between, and how far toward the second. Curves are level past their knots."""
    following, mark = row + (row + 1 < end), marks[np.uint64(row)]
    if cell != cell:
        return start + BLANK, start + BLANK, 0.0
    if is_coded:
        row = row if mark == cell else start + OTHER
        return row, row, 0.0
    return row, following, lesser(greater((cell - mark) / (marks[np.uint64(following)] - mark), 0.0), 1.0)


@kernel
def _read(
    grid: Grid,
    features: np.ndarray,
    table: np.ndarray,
    points: np.ndarray,
    ids: np.ndarray,
    shares: np.ndarray,
    work: _Work,
    out: np.ndarray,
) -> None:
    """Add share × height to ``out``, [query, case, feature, output]. An axis of length 1 is summed over.

    To sum over cases, it first shares them out among the table's rows, which they mostly have in common.
    """
    outputs, is_summed, masses = table.shape[1], out.shape[1] < ids.shape[1], work.masses
    for query in range(len(ids)):
        for position in range(len(features)):
            feature = features[position]
            start, end = grid.starts[feature], grid.starts[feature + 1]
            column = np.uint64(grid.columns[feature])
            is_coded, own = grid.coded[feature], np.uint64(feature if out.shape[2] > 1 else 0)
            for place in range(ids.shape[1]):
                work.cells[place] = points[np.uint64(ids[query, place]), column]
            _find_marks(grid.marks, start + FIRST_MARK, end, work)
            for place in range(ids.shape[1]):
                share = shares[query, place]
                if not share:
                    continue
                row, following, along = _between(
                    grid.marks, start, end, is_coded, work.cells[place], work.rows[place]
                )
                low, high = np.uint64(row), np.uint64(following)
                if is_summed:
                    masses[low] += share - share * along
                    masses[high] += share * along
                elif outputs == 1:  # a loop of one step would take three times as long
                    height = table[low, 0] + along * (table[high, 0] - table[low, 0])
                    out[query, place, own, 0] += share * height
                else:
                    for output in range(outputs):
                        height = table[low, output] + along * (table[high, output] - table[low, output])
                        out[query, place, own, output] += share * height
            for row in range(start, end if is_summed else start):
                mass, masses[np.uint64(row)] = masses[np.uint64(row)], 0
                for output in range(outputs if mass else 0):
                    out[query, 0, own, output] += mass * table[np.uint64(row), output]


class Curves(NamedTuple):
    """The heights of some ``features`` of a ``grid``, as a ``table`` of [row, output]."""

    grid: Grid
    features: np.ndarray
    table: np.ndarray

    def totals(self, points: np.ndarray, ids: np.ndarray, wanted: np.ndarray | None = None) -> np.ndarray:
        """[query, case, output]: the sum of the heights at the ``points`` whose rows ``ids`` names.

        It is 0 for those that ``wanted`` does not mark.
        """
        shares = np.ones(ids.shape) if wanted is None else wanted.astype(float)
        return self._filled(points, ids, shares, ids.shape[1], 1)[:, :, 0]

    def mean_totals(self, points: np.ndarray, ids: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """[query, output]: `totals` for ``points`` and ``ids``, averaged by the cases' ``shares``."""
        return self._filled(points, ids, shares, 1, 1)[:, 0, 0]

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
        work = _Work(np.empty(ids.shape[1]), np.empty(ids.shape[1], np.int64), np.zeros(len(self.table)))
        _read(self.grid, self.features, *arrays, work, out)
        return out


def each_row(points: np.ndarray) -> np.ndarray:
    """The ids under which `Curves` reads each of ``points`` as the one case of its own query."""
    return np.arange(len(points))[:, None]
