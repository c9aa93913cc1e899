"""The one reader behind every command and method that takes a table."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Unpack

from attrs import evolve

from casebase.errors import InputError, shown, unknown
from casebase.files.cells import is_polars
from casebase.files.columns import ColumnReader
from casebase.files.formats import format_of, read_file
from casebase.files.options import ReadKeywords, ReadOptions
from casebase.files.raw import Raw, from_frame, from_records
from casebase.files.table import SourceTable
from casebase.forking import polars_may_hang, with_polars
from casebase.schema.attributes import Attribute, Schema
from casebase.schema.values import caseless

Source = Any  # a path, a pandas or polars frame, or dicts
_NO_SCHEMA = Schema()


def read_table(source: Source, schema: Schema = _NO_SCHEMA, **options: Unpack[ReadKeywords]) -> SourceTable:
    """Read a source whole. Columns that ``schema`` does not know get the type that they show.

    The keywords are those of `ReadOptions`.

    >>> table = read_table([{"mass": "3750", "island": "Dream"}, {"mass": "NA", "island": "NA"}])
    >>> table.records()
    [{'mass': 3750, 'island': 'Dream'}, {'island': 'NA'}]
    """
    (table,) = read_batches(source, schema, None, **options)
    return table


def read_batches(
    source: Source, schema: Schema, rows: int | None, **options: Unpack[ReadKeywords]
) -> Iterator[SourceTable]:
    """Read a source ``rows`` at a time. CSV, JSON Lines and Parquet files are never held whole."""
    chosen = ReadOptions(**options)
    if isinstance(source, str | os.PathLike) and format_of(Path(source)) == "parquet":
        yield from with_polars(_batches, source, schema, rows, chosen)
    else:
        yield from _batches(source, schema, rows, chosen)


def _batches(source: Source, schema: Schema, rows: int | None, options: ReadOptions) -> Iterator[SourceTable]:
    if isinstance(source, str | os.PathLike):
        try:
            for raw in read_file(Path(source), options, rows):
                yield _typed(raw, schema, options)
        except InputError as error:
            raise InputError(f"{source}: {error}", error.field) from None
        return
    table = source if isinstance(source, SourceTable) else _typed(_in_memory(source), schema, options)
    if rows is None or table.rows <= rows:
        yield table
    else:
        yield from (table.take(slice(start, start + rows)) for start in range(0, table.rows, rows))


def _in_memory(source: Source) -> Raw:
    if is_polars(source, "LazyFrame"):
        if polars_may_hang():  # even pickling one for another process may wait for the thread pool
            raise InputError(
                "a LazyFrame may never finish in a forked process; collect it first, or pass the file's path"
            )
        source = source.collect()
    if hasattr(type(source), "columns") and hasattr(type(source), "dtypes"):
        return from_frame(source)
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise InputError(
            f"expected a path, a pandas or polars frame, or a list of dicts, got {shown(source)}"
        )
    return from_records(source)


def _typed(raw: Raw, schema: Schema, options: ReadOptions) -> SourceTable:
    found = Schema(schema[name] if name in schema else Attribute(name.strip()) for name in raw.names)
    for name in options.types:
        if name not in found:
            raise InputError(f"--type: {unknown('column', name, found.names)}", name)
    types = {caseless(name): type_name for name, type_name in options.types.items()}
    reader = ColumnReader(raw, options)
    columns = []
    for attribute, cells in zip(found, raw.columns, strict=True):
        if attribute.is_open:
            attribute = evolve(attribute, type=types.get(caseless(attribute.name), "auto"))
        columns.append(reader.read(attribute, cells))
    return SourceTable(tuple(columns), raw.rows)
