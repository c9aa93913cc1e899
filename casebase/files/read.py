"""The one reader behind every command and method that takes a table."""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from attrs import evolve

from casebase.errors import InputError, shown, unknown
from casebase.files.cells import is_polars
from casebase.files.columns import ColumnReader
from casebase.files.formats import format_of, read_file
from casebase.files.frames import from_frame, is_a_frame
from casebase.files.numbered import as_one_set, numbered_sets
from casebase.files.options import ReadKeywords, ReadOptions
from casebase.files.raw import Raw, from_records
from casebase.files.table import Column, SourceTable
from casebase.forking import polars_may_hang, with_polars
from casebase.schema.attributes import Attribute
from casebase.schema.records import as_mapping
from casebase.schema.schema import Schema
from casebase.schema.values import caseless, is_missing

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
    if is_a_path(source):
        yield from read_as(source, typed, schema, chosen, rows)
        return
    table = source if isinstance(source, SourceTable) else typed(_in_memory(source), chosen, schema)
    if rows is None or table.rows <= rows:
        yield table
    else:
        yield from (table.take(slice(start, start + rows)) for start in range(0, table.rows, rows))


def read_as[T](
    source: Source, make: Callable[..., T], schema: Schema, options: ReadOptions, rows: int | None = None
) -> Iterator[T]:
    """``make(raw, options, schema)`` for a source's cells: a file's ``rows`` at a time, and any other source whole.

    ``make`` and its result must pickle.
    """
    make, options = partial(make, schema=schema), evolve(options, known_names=schema)
    if not is_a_path(source):
        yield make(_in_memory(source), options)
    elif format_of(Path(source)) == "parquet":
        yield from with_polars(_from_file, source, make, options, rows)
    else:
        yield from _from_file(source, make, options, rows)


def is_a_path(source: Source) -> bool:
    """Whether a ``source`` names a file."""
    return isinstance(source, str | os.PathLike)


def _from_file[T](
    path: Source, make: Callable[[Raw, ReadOptions], T], options: ReadOptions, rows: int | None
) -> Iterator[T]:
    try:
        for raw in read_file(Path(path), options, rows):
            yield make(raw, options)
    except InputError as error:
        raise InputError(f"{path}: {error}", error.field) from None


def _in_memory(source: Source) -> Raw:
    if isinstance(source, Raw):
        return source
    if is_polars(source, "LazyFrame"):
        if polars_may_hang():  # even pickling one for another process may wait for the thread pool
            raise InputError(
                "a LazyFrame may never finish in a forked process; collect it first, or pass the file's path"
            )
        source = source.collect()
    if is_a_frame(source):
        return from_frame(source)
    if as_mapping(source) is not None or not isinstance(source, Iterable):
        raise InputError(
            f"expected a path, a pandas or polars frame, or a list of dicts, got {shown(source)}"
        )
    return from_records(source)


def typed(raw: Raw, options: ReadOptions, schema: Schema) -> SourceTable:
    """The ``raw`` cells in the types of ``schema``, or else in those that ``options`` state or that they show."""
    raw = _without_null_objects(raw, schema)
    types = {caseless(name): type_name for name, type_name in options.types.items()}
    stated_sets = [Attribute(name, "set") for name, kind in options.types.items() if kind == "set"]
    known = Schema([*schema, *(attribute for attribute in stated_sets if attribute.name not in schema)])
    sets = numbered_sets(raw, known, types)
    found = Schema(_attribute_for(name, schema) for name in raw.names)
    for name in options.types:
        if name not in found and caseless(name) not in map(caseless, sets):
            raise InputError(f"--type: {unknown('column', name, found.names)}", name)
    reader, in_sets = ColumnReader(raw, options), {position for each in sets.values() for position in each}
    columns = {
        position: reader.read(attribute, raw.columns[position], types.get(caseless(attribute.name), "auto"))
        for position, attribute in enumerate(found)
        if position not in in_sets
    }
    for name, positions in sets.items():
        columns[positions[0]] = _set_column(reader, raw, name, positions, known)
    return SourceTable(tuple(columns[position] for position in sorted(columns)), raw.rows)


def _without_null_objects(raw: Raw, schema: Schema) -> Raw:
    """``raw`` with an empty column for each attribute that is nested in an object which is null in every row."""
    names, columns = [], []
    for name, cells in zip(raw.names, raw.columns, strict=True):
        nested = [] if name in schema else schema.nested_in(name)
        if not (nested and all(map(is_missing, cells))):
            nested = [name]
        names += nested
        columns += [cells] * len(nested)
    return evolve(raw, names=names, columns=columns)


def _attribute_for(name: str, schema: Schema) -> Attribute:
    if name in schema:
        return schema[name]
    groups = [name[:end] for end, mark in enumerate(name) if mark == "."]
    is_ignored = any(group in schema and schema[group].role == "ignored" for group in groups)
    return Attribute(name.strip(), role="ignored" if is_ignored else "problem")


def _set_column(reader: ColumnReader, raw: Raw, name: str, positions: list[int], schema: Schema) -> Column:
    """The set with this ``name``, from the numbered columns at ``positions``."""
    names = [raw.names[position].strip() for position in positions]
    parts = [
        reader.read(Attribute(own, "set" if own in schema else "category"), raw.columns[position])
        for own, position in zip(names, positions, strict=True)
    ]
    attribute = schema[name] if name in schema else Attribute(name)
    if not attribute.is_open:
        return as_one_set(attribute, parts)
    remark = (
        f"{names[0]} to {names[-1]} look like the members of one list, so they are stored as the set {name}. "
        f"If their order matters, pass --type {shlex.quote(names[0])}=category."
    )
    return evolve(as_one_set(evolve(attribute, type="set"), parts), remark=remark)
