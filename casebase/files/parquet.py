"""Read and write Parquet. This needs polars' thread pool, so call it through `forking.with_polars`."""

import io
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any

from casebase.errors import InputError
from casebase.files.frames import from_frame
from casebase.files.lines import is_zipped
from casebase.files.options import ReadOptions
from casebase.files.raw import Raw
from casebase.schema.attributes import Attribute
from casebase.schema.schema import Schema
from casebase.schema.values import WHOLE_NUMBERS


def read_parquet(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    """Yield the file whole, or ``batch`` rows at a time."""
    import polars as pl

    if is_zipped(path):
        raise InputError("Parquet compresses itself; unzip this file first")
    try:
        frame = pl.scan_parquet(path.absolute(), glob=False)
        rows = frame.select(pl.len()).collect().item()
        end = max(rows, 1)  # a file with no rows still gives its columns
        for start in range(0, end, batch or end):
            yield from_frame(frame.slice(start, batch).collect())
    except pl.exceptions.PolarsError as error:
        raise InputError(f"cannot read the file: {error}") from None


def parquet_bytes(schema: Schema, records: list[Mapping[str, Any]]) -> Iterator[bytes]:
    """Yield the content of a Parquet file. ``records`` hold values in their JSON form."""
    import polars as pl

    series = [_series(attribute, [record.get(attribute.name) for record in records]) for attribute in schema]
    content = io.BytesIO()
    pl.DataFrame(series).write_parquet(content)
    yield content.getvalue()


def _series(attribute: Attribute, cells: list[Any]) -> Any:
    import polars as pl

    dtype: Any = None
    if attribute.type == "date":
        moments = [attribute.parse(cell) for cell in cells]
        kinds = {type(moment) for moment in moments if moment is not None}
        zoned = any(isinstance(moment, datetime) and moment.tzinfo for moment in moments)
        cells = moments if kinds in ({date}, {datetime}) and not zoned else cells
    elif attribute.is_number and (long := _first_long(cells)):
        dtype = _whole_type([cell for cell in cells if cell is not None])
        if dtype is None:
            raise InputError(
                f"column {attribute.name}: no Parquet number holds every digit of {long} together with the "
                "column's other values; export to CSV or JSON",
                attribute.name,
            )
    elif attribute.type == "set":
        members = [member for cell in cells for member in cell or ()]
        if _first_long(members):
            dtype = pl.List(_whole_type(members) or pl.String)
            if dtype.inner == pl.String:  # a set compares its members as text anyway
                cells = [None if cell is None else list(map(str, cell)) for cell in cells]
    return pl.Series(attribute.name, cells, dtype, strict=False)


def _first_long(values: list[Any]) -> int | None:
    """A whole number that polars would round, or drop, if it were left to choose the column's type."""
    return next((value for value in values if type(value) is int and abs(value) > 2**53), None)


def _whole_type(values: list[Any]) -> Any:
    """The integer type that holds all the values, or None."""
    import polars as pl

    if not all(type(value) is int or (type(value) is float and value.is_integer()) for value in values):
        return None
    lowest, highest = min(values), max(values)
    if lowest >= WHOLE_NUMBERS.start and highest < 2**63:
        return pl.Int64
    return pl.UInt64 if lowest >= 0 and highest < WHOLE_NUMBERS.stop else None
