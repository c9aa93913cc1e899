"""Factors: partitions of the cases by value, how to join two, and which of their values decide a class."""

from typing import NamedTuple

import numpy as np

from retrievers.kernels.compiled import kernel

_MIXED, _EMPTY = -2, -1


class Factor(NamedTuple):
    """Each case's value, from 0 to ``size``. Within each stretch of ``run`` values, neighbours are in order."""

    values: np.ndarray
    size: int
    run: int = 1


def join(a: Factor, b: Factor) -> Factor:
    """The finer factor whose value is the pair of values."""
    return Factor(a.values * b.size + b.values, a.size * b.size, b.run)


def decisive(factor: Factor, labels: np.ndarray, support: int) -> np.ndarray:
    """Rows of (first value, last value, class, cases) for each value or run of values with a single class.

    Runs of fewer than ``support`` cases are left out.
    The last column's sum over the number of cases is the factor's decision degree.
    """
    found = np.empty((min(factor.size, len(labels)), 4), np.int64)
    tally = np.zeros((factor.size, 2), np.int32)
    return found[: _decisive(factor.values, labels, factor.run, support, tally, found)]


@kernel
def _decisive(
    values: np.ndarray, labels: np.ndarray, run: int, support: int, tally: np.ndarray, found: np.ndarray
) -> int:
    for row in range(len(values)):
        value = values[row]
        tally[value, 0] = labels[row] if tally[value, 1] == 0 or tally[value, 0] == labels[row] else _MIXED
        tally[value, 1] += 1
    count = 0
    for stretch in range(0, len(tally), run):
        # In an ordered stretch the first value is "missing", which has no neighbours.
        for start, end in ((stretch, stretch + 1), (stretch + 1, stretch + run)):
            label, cases, first, last = _EMPTY, 0, start, start
            for value in range(start, end + 1):
                if value < end and not tally[value, 1]:
                    continue
                if value == end or tally[value, 0] != label:
                    # A run reaches halfway to the next value that some remaining case has.
                    if value == end:
                        border = end
                    elif label == _EMPTY:
                        border = start
                    else:
                        border = (last + value + 1) // 2
                    if label >= 0 and cases >= support:
                        found[count, 0], found[count, 1] = first, border - 1
                        found[count, 2], found[count, 3] = label, cases
                        count += 1
                    if value == end:
                        break
                    label, cases, first = tally[value, 0], 0, border
                cases += tally[value, 1]
                last = value
    return count
