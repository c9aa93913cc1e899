"""Arrays that grow at a constant amortised cost."""

import math
from typing import Any

import numpy as np


def with_room(array: np.ndarray, rows: int, fill: Any = 0) -> np.ndarray:
    """``array`` if it has that many rows, else a copy with an eighth to spare."""
    if len(array) >= rows:
        return array
    shape = (rows + rows // 8 + 8, *array.shape[1:])
    # Starting on a cache line keeps the kernels' vector loads from straddling two.
    memory = np.empty(math.prod(shape) * array.itemsize + 64, np.uint8)
    grown = np.ndarray(shape, array.dtype, memory, -memory.ctypes.data % 64)
    grown[: len(array)] = array
    grown[len(array) :] = fill
    return grown


def spread(items: np.ndarray, limit: int) -> np.ndarray:
    """At most ``limit`` of the items, in order. The choice is random, and the same on every run."""
    if len(items) <= limit:
        return items
    return items[np.sort(np.random.default_rng(0).choice(len(items), limit, replace=False))]
