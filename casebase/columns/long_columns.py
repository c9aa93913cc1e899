"""Choose how each column holds its long numbers, and change that when new ones do not fit."""

from typing import Any

import numpy as np

from casebase.columns.long_numbers import LongNumbers, Shifted
from casebase.columns.vocabulary import Ledger
from casebase.schema.schema import Schema
from casebase.store.cache import Arrays


class LongColumns:
    """The columns of numbers in which a cell may differ from its number. Most case bases have none.

    A column whose first number is long starts as `Shifted`. It changes to `LongNumbers`, for good, when a number
    arrives that is too far from its origin. Any other column gets `LongNumbers` with its first long number.

    Attributes:
        shifted: The `Shifted` columns, by position.
        spaced: The columns that have `LongNumbers`, by position.
        recodings: How often cases that did not change got other cells, which voids every index.
    """

    def __init__(self, schema: Schema, saved: Arrays | None = None) -> None:
        self._schema = schema
        self.shifted: dict[int, Shifted] = {}
        self.spaced: dict[int, LongNumbers] = {}
        self.recodings = 0
        for position in schema.numbers.values():
            if saved and f"shifted{position}" in saved:
                self.shifted[position] = Shifted(saved[f"shifted{position}"])
            if saved and f"long{position}" in saved:
                self.spaced[position] = LongNumbers(saved[f"long{position}"])

    def ledgers(self) -> dict[str, Ledger]:
        """What says which number each cell stands for, under its name in the cache."""
        ledgers: dict[str, Ledger] = {f"long{position}": each for position, each in self.spaced.items()}
        return ledgers | {f"shifted{position}": each for position, each in self.shifted.items()}

    def admit(self, position: int, numbers: list[Any], stored: np.ndarray) -> None:
        """Give exact cells to the long ones among some numbers, before they are encoded to be stored.

        Args:
            position: Their column.
            numbers: Parsed values, with None for a missing one.
            stored: The cells that the column has so far. They are rewritten if it can no longer be shifted.
        """
        given = [number for number in numbers if number is not None]
        if given and position not in self.shifted and self._may_shift(position, given[0], stored):
            self.shifted[position] = Shifted.around(given[0])
        if position in self.shifted and not all(map(self.shifted[position].holds, given)):
            self._unshift(position, stored)
        if position not in self.shifted:
            self._space(position, given)

    def _may_shift(self, position: int, first: float, stored: np.ndarray) -> bool:
        """Only a column with no value yet, and not a solution, whose size matters to its adaptation."""
        if not LongNumbers.takes(first) or position in self.spaced:
            return False
        is_solution = self._schema.attributes[position].role == "solution"
        return not is_solution and bool(np.isnan(stored).all())

    def _space(self, position: int, numbers: list[Any]) -> None:
        # Taken in order of size, neighbouring numbers get neighbouring cells.
        for number in sorted(filter(LongNumbers.takes, numbers), key=abs):
            if position not in self.spaced:
                self.spaced[position] = LongNumbers()
            self.spaced[position].add(number)

    def _unshift(self, position: int, stored: np.ndarray) -> None:
        shifted, known = self.shifted.pop(position), ~np.isnan(stored)
        numbers = [shifted.number(cell) for cell in stored[known].tolist()]
        spaced = self.spaced[position] = LongNumbers()
        self._space(position, numbers)
        stored[known] = [spaced.cell(number) if spaced.takes(number) else float(number) for number in numbers]
        self.recodings += 1
