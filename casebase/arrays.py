"""Small tools for arrays: growing them, sampling them, and dealing them into folds."""

import math
from typing import Any

import numpy as np


def aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An unfilled array that starts on a cache line, so that the kernels' vector loads do not straddle two."""
    memory = np.empty(math.prod(shape) * dtype.itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)


def with_room(array: np.ndarray, rows: int, fill: Any = 0) -> np.ndarray:
    """``array`` if it has that many rows, else a copy with an eighth to spare."""
    if len(array) >= rows:
        return array
    grown = aligned((rows + rows // 8 + 8, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    grown[len(array) :] = fill
    return grown


def spread(items: np.ndarray, limit: int) -> np.ndarray:
    """At most ``limit`` of the items, in order. The choice is random, and the same on every run."""
    if len(items) <= limit:
        return items
    return items[np.sort(np.random.default_rng(0).choice(len(items), limit, replace=False))]


def equal_rows(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each set of equal rows of ``cells``, and the set of each row."""
    if len(cells) == 1:
        return np.zeros(1, np.int64), np.zeros(1, np.int64)
    cells = np.ascontiguousarray(cells)
    # Not np.unique by rows, which turns a Ctrl-C into a TypeError.
    keys = cells.view(f"S{cells.shape[1] * cells.itemsize}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def deal_folds(classes: np.ndarray, count: int, seed: int = 0) -> list[np.ndarray]:
    """The rows of each of ``count`` folds, in order. Every fold gets its share of each of the rows' ``classes``.

    ``seed`` shuffles the rows of one class. Numbers will do for classes: each fold then spans their range.

    >>> [fold.tolist() for fold in deal_folds(np.array([7, 7, 9, 9]), 2)]
    [[1, 3], [0, 2]]
    """
    order = np.lexsort((np.random.default_rng(seed).random(len(classes)), classes))
    return [np.sort(order[first::count]) for first in range(min(count, len(classes)))]
