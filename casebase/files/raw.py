"""A source before its types are known: named columns of cells."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl
from attrs import frozen

from casebase.errors import InputError, shown
from casebase.schema import HISTORY_KEY, MAX_ATTRIBUTES
from casebase.values import fold, is_missing

MAX_NESTING = 8
Cells = Any  # an array of numbers, a polars or pandas Series, or a list of Python values


def _row_number(row: int) -> str:
    return f"row {row + 1}"


@frozen(eq=False)
class Raw:
    names: list[str]
    columns: list[Cells]
    rows: int
    locate: Callable[[int], str] = _row_number
    # The decimal mark to assume where nothing in the table shows it; None asks the user.
    usual_decimal: str | None = "."


def from_frame(frame: Any) -> Raw:
    """A polars or pandas frame. Pandas is recognised by its methods, so that it need not be installed."""
    if isinstance(frame, pl.DataFrame):
        series = frame.get_columns()
        return Raw(frame.columns, [s.to_numpy() if _is_real(s) else s for s in series], frame.height)
    columns = [
        series.to_numpy() if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf" else series
        for _, series in frame.items()
    ]
    return Raw([str(name) for name in frame.columns], columns, len(frame))


def _is_real(series: pl.Series) -> bool:
    # Whole numbers with gaps would turn into floats, which cannot hold long ids.
    return series.dtype.is_float() or (series.dtype.is_integer() and not series.has_nulls())


def from_records(records: Iterable[Any], locate: Callable[[int], str] = _row_number) -> Raw:
    """Mappings, one for each row. A nested mapping gives dotted names."""
    columns: dict[str, list[Any]] = {}
    spellings: dict[str, str] = {}
    rows = 0

    def take(record: Mapping[Any, Any], prefix: str, depth: int) -> None:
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
                cells = columns.setdefault(spellings.setdefault(fold(name), name), [])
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
        rows += 1
    for cells in columns.values():
        cells += [None] * (rows - len(cells))
    return Raw(list(columns), list(columns.values()), rows, locate)


def factorize(cells: Cells) -> tuple[np.ndarray, list[Any]]:
    """The distinct cells in order of first appearance, and each row's position among them."""
    if isinstance(cells, np.ndarray):
        cells = pl.Series(cells)
    if isinstance(cells, pl.Series):
        if not (cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Null)) and len(cells) > 20_000:
            distinct = cells.unique(maintain_order=True)
            codes = cells.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
            return codes.to_numpy(), distinct.to_list()
        if cells.dtype == pl.String:
            texts = cells.to_list()
            places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
            return np.fromiter(map(places.__getitem__, texts), np.int64, len(texts)), list(places)
    elif not isinstance(cells, list) and cells.dtype != object:
        codes, distinct = cells.array.factorize()  # pandas gives a missing cell the position -1
        return codes, [*distinct.tolist(), None]
    seen: dict[Any, int] = {}
    levels: list[Any] = []
    positions = []
    for row, cell in enumerate(cells if isinstance(cells, list) else cells.to_list()):
        cell = None if is_missing(cell) else cell
        # The type is part of the key because True == 1. Collections are not hashable, and seldom repeat.
        key = (type(cell), cell) if cell is None or isinstance(cell, str | int | float) else row
        positions.append(seen.setdefault(key, len(seen)))
        if len(seen) > len(levels):
            levels.append(cell)
    return np.array(positions, dtype=np.int64), levels
