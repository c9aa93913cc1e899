"""Turn values into cells of the matrix, and cells back into values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from casebase.columns.long_columns import LongColumns
from casebase.columns.long_numbers import LongNumbers
from casebase.columns.vocabulary import Ledger, Vocabulary
from casebase.factors import by_size
from casebase.files.table import Column, SourceTable
from casebase.schema.schema import Schema
from casebase.schema.values import LONG
from casebase.store.cache import Arrays

# The values of some queries that no case has, by column. Number i in a list has the cell -1 - i.
Unseen = dict[int, list[Any]]
_STRETCH = 4096  # rows that stay in the processor's cache while each column is written into them


class Codec:
    """Knows what each cell stands for: a number, a date in microseconds, a vocabulary's code, or NaN for missing.

    The methods that encode take ``unseen``. For a query it is a dict, which collects the values that no case has.
    For a case that is being stored it is None, and a new value joins its vocabulary.

    Attributes:
        vocabularies: Those of the attributes that are not numeric, by position.
        long_columns: The columns that have whole numbers too long for a float.
    """

    def __init__(self, schema: Schema, saved: Arrays | None = None) -> None:
        self._schema = schema
        self._width = len(schema) + 1  # a row ends with a cell for `Columns.confirmed`
        self.vocabularies = {
            position: Vocabulary(attribute, saved[f"vocabulary{position}"], int(saved["sizes"][position]))
            if saved
            else Vocabulary(attribute)
            for position, attribute in enumerate(schema)
            if not attribute.numeric
        }
        for position in saved["respelled"].tolist() if saved else ():
            self.vocabularies[position].is_respelled = True
        self.long_columns = LongColumns(schema, saved)

    def ledgers(self) -> dict[str, Ledger]:
        """All that it has learned from the cases, under the names that it has in the cache."""
        ledgers: dict[str, Ledger] = {f"vocabulary{p}": each for p, each in self.vocabularies.items()}
        return ledgers | self.long_columns.ledgers()

    def cell(self, position: int, value: Any, unseen: Unseen | None) -> float:
        """The cell for a parsed ``value`` of the attribute at ``position``."""
        if value is None:
            return np.nan
        attribute = self._schema.attributes[position]
        if attribute.numeric:
            long = self.long_columns
            if position in long.shifted:
                return long.shifted[position].cell(value)
            if position in long.spaced and LongNumbers.takes(value):
                return long.spaced[position].cell(value)
            return attribute.kind.to_number(value)
        key, vocabulary = attribute.kind.key(value), self.vocabularies[position]
        if unseen is None:
            return vocabulary.add(key, value)
        code = vocabulary.codes.get(key)
        if code is None:
            unseen.setdefault(position, []).append(value)
            return -len(unseen[position])
        return code

    def value(self, position: int, cell: float, unseen: Mapping[int, list[Any]] | None = None) -> Any:
        """The inverse of `cell`."""
        if cell != cell:
            return None
        if position in self.vocabularies:
            if unseen and cell < 0:
                return unseen[position][-1 - int(cell)]
            return self.vocabularies[position].value(cell)
        long = self.long_columns
        if position in long.shifted:
            return long.shifted[position].number(cell)
        if abs(cell) >= LONG and position in long.spaced:
            return long.spaced[position].number(float(cell))
        return self._schema.attributes[position].kind.from_number(cell)

    def rows_of_mappings(self, mappings: Sequence[Mapping[str, Any]], unseen: Unseen | None) -> np.ndarray:
        """A row of cells for each of a few ``mappings`` of parsed values."""
        rows = [[np.nan] * self._width for _ in mappings]
        plain, shifted = self._schema.numbers, self.long_columns.shifted
        if shifted:
            plain = {name: position for name, position in plain.items() if position not in shifted}
        for row, parsed in zip(rows, mappings, strict=True):
            for name, value in parsed.items():
                if name in plain and value is not None and -LONG < value < LONG:  # it is its own cell
                    row[plain[name]] = value
                else:
                    position = self._schema.position(name)
                    row[position] = self.cell(position, value, unseen)
        return np.array(rows, float)

    def rows_of_table(self, table: SourceTable, unseen: Unseen | None) -> np.ndarray:
        """A row of cells for each row of ``table``. Each distinct value is encoded once."""
        encoded = []
        for column in table.columns:
            position = self._schema.position(column.attribute.name)
            encoded.append((position, self._cells_of(position, column, unseen)))
        rows = np.full((table.rows, self._width), np.nan)
        for start in range(0, table.rows, _STRETCH):
            for position, cells in encoded:
                rows[start : start + _STRETCH, position] = cells[start : start + _STRETCH]
        return rows

    def sort_keys(self, position: int, cells: np.ndarray) -> np.ndarray:
        """Numbers that sort as the values of these ``cells`` of one column do. NaN stays NaN."""
        if position not in self.vocabularies and position not in self.long_columns.spaced:
            return cells
        known = ~np.isnan(cells)
        places, distinct = by_size(cells[known])
        if position in self.vocabularies:
            keys = [self.vocabularies[position].sort_key(code) for code in distinct]
        else:
            keys = [self.value(position, cell) for cell in distinct]
        in_order = sorted(range(len(keys)), key=keys.__getitem__)
        ranks = np.full(len(cells), np.nan)
        ranks[known] = np.argsort(in_order)[places]
        return ranks

    def _cells_of(self, position: int, column: Column, unseen: Unseen | None) -> np.ndarray:
        if column.levels is None and self._are_own_cells(position, column.values):
            return column.values
        codes, levels = column.factors()
        return np.array([self.cell(position, level, unseen) for level in levels], float)[codes]

    def _are_own_cells(self, position: int, numbers: np.ndarray) -> bool:
        if position in self.long_columns.spaced:
            return not LongNumbers.takes(numbers).any()
        return position not in self.long_columns.shifted
