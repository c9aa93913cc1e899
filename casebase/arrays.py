"""Arrays that grow at a constant amortised cost."""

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
