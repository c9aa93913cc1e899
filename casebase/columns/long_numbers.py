"""Whole numbers too long for a float, such as 19-digit ids, as cells of a float column.

A column of such numbers that lie close together is `Shifted`, and is then exact in every way. Any other has
`LongNumbers`, which keeps them apart.
"""

import operator
import struct
from functools import cached_property
from typing import Any

import numpy as np

from casebase.columns.vocabulary import Ledger
from casebase.schema.values import LONG

_END = 2.0**65  # no stored whole number, and no cell that was moved, lies beyond
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_FLOAT, _INTEGER = struct.Struct("d"), struct.Struct("q")


def _place(number: float) -> int:
    """The nearest float's bits. Adding 1 to them gives the next float away from zero."""
    return _INTEGER.unpack(_FLOAT.pack(number))[0]


def _cell(place: int) -> float:
    return _FLOAT.unpack(_INTEGER.pack(place))[0]


class Shifted(Ledger):
    """A column whose cells are its numbers less one ``origin``. The one pair is that origin, and 0."""

    @classmethod
    def around(cls, origin: float) -> Shifted:
        """A column that counts from this number."""
        shifted = cls()
        shifted._append(int(origin), 0)
        return shifted

    @property
    def origin(self) -> int:
        """The number whose cell is 0."""
        return self._pairs[0][0]

    def holds(self, number: float) -> bool:
        """Whether the number is near enough for its cell to be exact."""
        return abs(self.cell(number)) < LONG / 2

    def cell(self, number: float) -> float:
        """The cell of any number. One that `holds` refuses is rounded, and equals no stored cell."""
        return float(int(number) - self.origin)

    def number(self, cell: float) -> int:
        """The inverse of `cell`."""
        return self.origin + round(cell)


class LongNumbers(Ledger):
    """Gives each long number of one column a float of its own: the nearest, or else the next that is free.

    Whatever tests cells for equality is then exact. Order is not quite kept, so ranges go through `intervals`,
    and sorting through `number`. The pairs are a number and its float's place.

    >>> ids = LongNumbers()
    >>> first, second = ids.add(10**18 + 1), ids.add(10**18 + 2)
    >>> first != second, ids.number(second)
    (True, 1000000000000000002)
    """

    def __init__(self, saved: np.ndarray | None = None) -> None:
        super().__init__(saved)
        self._shortcuts: dict[int, int] = {}  # from a taken place to a later one, with none free between

    @staticmethod
    def takes(number: Any) -> Any:
        """Whether a number is long; for an array, which are."""
        return (abs(number) >= LONG) & (abs(number) < _END)

    @cached_property
    def _places(self) -> dict[float, int]:
        return dict(self._pairs)

    @cached_property
    def _numbers(self) -> dict[int, float]:
        return {place: number for number, place in self._pairs}

    @cached_property
    def _drift(self) -> int:
        """The most places that a number lies from its nearest float."""
        return max((place - _place(number) for number, place in self._pairs), default=0)

    def add(self, number: float) -> float:
        """The cell of a number that is being stored."""
        place = self._places.get(number)
        if place is None:
            place = self._free_place(number)
            self._drift = max(self._drift, place - _place(number))
            self._places[number], self._numbers[place] = place, number
            self._append(number, place)
        return _cell(place)

    def cell(self, number: float) -> float:
        """The cell of a number in a query. One that was never stored gets a cell that no stored one has."""
        return _cell(self._places.get(number) or self._free_place(number))

    def number(self, cell: float) -> float:
        """The inverse of `add`. Any other cell stands for itself."""
        return self._numbers.get(_place(cell), cell)

    def intervals(self, comparison: str, bound: float) -> tuple[tuple[float, float], ...]:
        """Closed intervals, in order, that hold just the cells whose number passes ``number comparison bound``."""
        passes, reach, middle = _TESTS[comparison], self._drift + 1, _place(bound)
        # Only cells this near the bound can lie on the wrong side of it.
        near = sorted(map(_cell, range(middle - reach, middle + reach + 1)))
        intervals: list[list[float]] = []
        inside = False
        for cell in [-np.inf, *near, np.inf]:
            before, inside = inside, passes(self.number(cell), bound)
            if inside and before:
                intervals[-1][1] = cell
            elif inside:
                intervals.append([cell, cell])
        return tuple((low, high) for low, high in intervals)

    def _free_place(self, number: float) -> int:
        place, passed = _place(number), []
        while place in self._numbers:
            passed.append(place)
            place = self._shortcuts.get(place, place + 1)
        self._shortcuts.update(dict.fromkeys(passed, place))
        return place
