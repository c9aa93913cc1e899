"""A source before its types are known: named columns of cells."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

import numpy as np
from attrs import frozen

from casebase.errors import InputError, shown
from casebase.files.cells import Cells, is_polars
from casebase.files.limits import MAX_EMPTY_CELLS, MAX_NESTING
from casebase.schema.attributes import HISTORY_KEY, MAX_ATTRIBUTES
from casebase.schema.values import caseless

_SPARSEST = 500  # cells for each value given; only a sparser table is held to the limit on empty cells


def _row_number(row: int) -> str:
    return f"row {row + 1}"


@frozen(eq=False)
class Raw:
    """Columns of equal length. ``locate`` words the place of a row for a message."""

    names: list[str]
    columns: list[Cells]
    rows: int
    locate: Callable[[int], str] = _row_number
    # The decimal mark to assume where nothing in the table shows it; None asks the user.
    usual_decimal: str | None = "."

    def refuse(self, row: int, name: str, message: str) -> NoReturn:
        """Raise an error about the cell in this ``row`` of the column ``name``."""
        raise InputError(f"{self.locate(row)}, column {name}: {message}", name)


def from_frame(frame: Any) -> Raw:
    """A polars or pandas frame. Neither library is imported for it, and no thread pool is used."""
    if is_polars(frame, "DataFrame"):
        series = frame.get_columns()
        return Raw(frame.columns, [s.to_numpy() if _is_real(s) else s for s in series], frame.height)
    columns = [
        series.to_numpy() if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf" else series
        for _, series in frame.items()
    ]
    return Raw([str(name) for name in frame.columns], columns, len(frame))


def _is_real(series: Any) -> bool:
    # Whole numbers with gaps would turn into floats, which cannot hold long ids.
    return series.dtype.is_float() or (series.dtype.is_integer() and not series.has_nulls())


def from_records(records: Iterable[Any], locate: Callable[[int], str] = _row_number) -> Raw:
    """Mappings, one for each row. A nested mapping gives dotted names."""
    columns: dict[str, list[Any]] = {}
    spellings: dict[str, str] = {}
    rows = given = 0

    def take(record: Mapping[Any, Any], prefix: str, depth: int) -> None:
        nonlocal given
        given += len(record)
        for key, value in record.items():
            name = f"{prefix}{key}"
            if name == HISTORY_KEY:
                continue
            if isinstance(value, dict):
                if depth == MAX_NESTING:
                    raise InputError(f"{locate(rows)}: nested more than {MAX_NESTING} levels deep", name)
                take(value, name + ".", depth + 1)
                continue
            cells = columns.get(name)
            if cells is None:
                cells = columns.setdefault(spellings.setdefault(caseless(name), name), [])
                if len(columns) > MAX_ATTRIBUTES:
                    raise InputError(f"{locate(rows)}: more than {MAX_ATTRIBUTES:,} columns")
            if len(cells) > rows:
                raise InputError(f"{locate(rows)}: {name} is given twice", name)
            if len(cells) < rows:
                cells += [None] * (rows - len(cells))
            cells.append(value)

    for record in records:
        if not isinstance(record, Mapping):
            raise InputError(f"{locate(rows)}: expected names with values, got {shown(record)}")
        take(record, "", 1)
        size = (rows + 1) * len(columns)
        if size - given > MAX_EMPTY_CELLS and size > _SPARSEST * given:
            raise InputError(
                f"{locate(rows)}: the rows so far leave out nearly all of their {len(columns):,} columns; "
                f"the limit is {MAX_EMPTY_CELLS:,} empty cells"
            )
        rows += 1
    for cells in columns.values():
        cells += [None] * (rows - len(cells))
    return Raw(list(columns), list(columns.values()), rows, locate)
