"""The classes that have enough cases to be learned about. Each is one output of the trend and of the prose."""

import numpy as np

_LEAST_OF_A_CLASS, _LEAST_COVERED = 3, 0.65


class Outputs:
    """``classes`` has the code of each output's class."""

    def __init__(self, classes: np.ndarray) -> None:
        self.classes = classes
        self._lookup = np.full(int(classes.max()) + 2, -1)
        self._lookup[classes.astype(np.int64)] = range(len(classes))

    def of(self, codes: np.ndarray) -> np.ndarray:
        """The output of each of these class ``codes``, or -1."""
        return self._lookup[np.fmin(codes, len(self._lookup) - 1).astype(np.int64)]


def common_classes(codes: np.ndarray, most: int) -> np.ndarray:
    """The ``most`` commonest ``codes`` that have enough cases, in order. None, unless most cases have one."""
    distinct, first, counts = np.unique(codes[~np.isnan(codes)], return_index=True, return_counts=True)
    common = np.lexsort((first, -counts))[: min(most, np.count_nonzero(counts >= _LEAST_OF_A_CLASS))]
    is_enough = len(common) > 1 and counts[common].sum() >= _LEAST_COVERED * counts.sum()
    return distinct[common] if is_enough else np.zeros(0)
