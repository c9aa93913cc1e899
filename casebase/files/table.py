"""A source after reading: typed columns, ready to become cases or queries."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from attrs import frozen

from casebase.factors import Factors, by_size
from casebase.schema.attributes import Attribute
from casebase.schema.values import LONG


@frozen(eq=False)
class Column:
    """One attribute's values for all rows, in one of two forms.

    With ``levels``, ``values`` holds whole-number positions in that list of parsed values, where None
    is the missing value. Without, the attribute is a number and ``values`` is float64 with NaN for missing.

    Where the type was inferred, ``is_guess`` says that more values might show another, and ``remark`` is what to
    tell the user of a close call.
    """

    attribute: Attribute
    values: np.ndarray
    levels: list[Any] | None = None
    is_guess: bool = False
    remark: str = ""

    def factors(self) -> Factors:
        """The column in the form with levels, whichever it has."""
        return by_size(self.values) if self.levels is None else Factors(self.values, self.levels)

    def given(self) -> np.ndarray:
        """For each row, whether it has a value."""
        if self.levels is None:
            return ~np.isnan(self.values)
        return np.array([level is not None for level in self.levels], bool)[self.values]

    def take(self, rows: slice | np.ndarray) -> Column:
        """Some of the ``rows``, by slice or position. Unused levels are dropped if there are more levels than rows."""
        values = self.values[rows]
        if self.levels is None or len(self.levels) <= len(values):
            return Column(self.attribute, values, self.levels)
        values, used = by_size(values)
        return Column(self.attribute, values, [self.levels[position] for position in used])

    def tolist(self, rows: slice = slice(None)) -> list[Any]:
        """Python values, with None for missing ones and int for whole numbers."""
        values = self.values[rows]
        if self.levels is not None:
            levels = self.levels
            return [levels[position] for position in values.tolist()]
        whole = (values == np.rint(values)) & (np.abs(values) <= LONG)
        if whole.all():
            return list(values.astype(np.int64).tolist())
        mixed = values.astype(object)
        mixed[whole] = values[whole].astype(np.int64).astype(object)
        mixed[np.isnan(values)] = None
        return list(mixed.tolist())


@frozen(eq=False)
class SourceTable:
    """Typed ``columns``, each with this many ``rows``. There may be rows and no columns."""

    columns: tuple[Column, ...]
    rows: int

    def take(self, rows: slice | np.ndarray) -> SourceTable:
        """Some of the rows, by slice or position."""
        count = len(range(self.rows)[rows] if isinstance(rows, slice) else rows)
        return SourceTable(tuple(column.take(rows) for column in self.columns), count)

    def without(self, names: Iterable[str]) -> SourceTable:
        """The same rows, without the columns that have these ``names``."""
        dropped = set(names)
        return SourceTable(
            tuple(column for column in self.columns if column.attribute.name not in dropped), self.rows
        )

    def records(self, rows: slice = slice(None)) -> list[dict[str, Any]]:
        """A dict for each row, without its missing values."""
        names = [column.attribute.name for column in self.columns]
        lists = [column.tolist(rows) for column in self.columns]
        if not lists:
            return [{} for _ in range(self.rows)[rows]]
        records = [dict(zip(names, row, strict=True)) for row in zip(*lists, strict=True)]
        for name, values in zip(names, lists, strict=True):
            if None in values:
                for record in records:
                    if record[name] is None:
                        del record[name]
        return records
