"""Factorise a column: find its distinct values, and each cell's position among them.

Parsing or encoding is then done once for each distinct value, and ``results[codes]`` spreads it over the rows.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count
from typing import Any, NamedTuple

import numpy as np


class Factors(NamedTuple):
    """A column whose cell in ``row`` is ``levels[codes[row]]``."""

    codes: np.ndarray
    levels: list[Any]


def by_appearance(cells: Iterable[Hashable]) -> Factors:
    """The distinct ``cells`` in the order in which they first appear. As in a dict, True equals 1.

    >>> by_appearance(["b", "a", None, "b"])
    Factors(codes=array([0, 1, 2, 0]), levels=['b', 'a', None])
    """
    positions: dict[Hashable, int] = defaultdict(count().__next__)  # a new cell gets the next position
    codes = np.fromiter(map(positions.__getitem__, cells), np.int64)
    return Factors(codes, list(positions))


def by_size(numbers: np.ndarray) -> Factors:
    """The distinct ``numbers`` from the least up. NaN comes last, as None.

    >>> by_size(np.array([2.5, np.nan, 1.0, 2.5]))
    Factors(codes=array([1, 2, 0, 1]), levels=[1.0, 2.5, None])
    """
    distinct, codes = np.unique(numbers, return_inverse=True)
    return Factors(codes, _listed(distinct))


def numbers_by_appearance(numbers: np.ndarray) -> Factors:
    """`by_appearance` for an array, with no Python object for each cell. NaN becomes None."""
    candidates, positions = _sorted_candidates(numbers)
    rows = len(numbers)
    first_rows = np.full(len(candidates), rows)
    np.minimum.at(first_rows, positions, np.arange(rows))
    order = np.argsort(first_rows)
    used = order[: np.count_nonzero(first_rows < rows)]
    return Factors(np.argsort(order)[positions], _listed(candidates[used]))


def _sorted_candidates(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values that include all the numbers, and each number's position among them."""
    if numbers.dtype.kind in "iu" and len(numbers) and numbers.min() >= 0 and numbers.max() < len(numbers):
        return np.arange(int(numbers.max()) + 1), numbers.astype(np.int64)  # small codes need no sorting
    return np.unique(numbers, return_inverse=True)


def _listed(numbers: np.ndarray) -> list[Any]:
    return [None if number != number else number for number in numbers.tolist()]
