"""Read a table of problems, and keep its own columns so that the answers can stand beside them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from attrs import evolve

from casebase.errors import InputError, shown
from casebase.files.cells import Cells
from casebase.files.frames import is_a_frame
from casebase.files.options import ReadOptions
from casebase.files.own_columns import OwnColumns
from casebase.files.raw import Raw
from casebase.files.read import Source, read_as, typed
from casebase.files.table import Column, SourceTable
from casebase.schema.attributes import Attribute
from casebase.schema.schema import Schema
from casebase.schema.values import caseless

_NEAR = 0.8
_NOT_A_LETTER = re.compile(r"[\W_]+")


class Stretch(NamedTuple):
    """Some rows of a source: the ``table`` of their problems, and their ``own`` columns."""

    table: SourceTable
    own: OwnColumns


def read_problems(source: Source, schema: Schema, rows: int, options: ReadOptions) -> Iterator[Stretch]:
    """Read a ``source``, about so many ``rows`` at a time if it is a file.

    Columns that ``schema`` lacks are not read as problems. One that is nearly an attribute's name is refused.
    """
    if isinstance(source, SourceTable):
        return iter([Stretch(source, OwnColumns({c.attribute.name: c for c in source.columns}, []))])
    return read_as(_with_its_index(source, schema), _stretch, schema, options, rows)


def _with_its_index(source: Source, schema: Schema) -> Source:
    """A pandas frame's named index tells its rows apart, so it counts among its own columns."""
    names = source.index.names if is_a_frame(source) and hasattr(source, "index") else [None]
    is_own = all(name is not None and name not in schema and name not in source.columns for name in names)
    return source.reset_index() if is_own else source


def _stretch(raw: Raw, options: ReadOptions, schema: Schema) -> Stretch:
    own: dict[str, Cells | Column] = dict(zip(raw.names, raw.columns, strict=True))
    if len(own) < len(raw.names):
        twice = next(name for name in own if raw.names.count(name) > 1)
        raise InputError(f"two columns are named {twice!r}", twice)
    known = {name: _attribute_for(name, schema) for name in raw.names}
    unknown = [name for name, attribute in known.items() if attribute is None and schema.problem]
    if unknown:
        _refuse_slips(unknown, schema, {attribute.name for attribute in known.values() if attribute})
    names = [name for name, attribute in known.items() if attribute and attribute.role != "solution"]
    while True:
        try:
            table = typed(evolve(raw, names=names, columns=[own[name] for name in names]), options, schema)
            break
        except InputError as error:  # what is not compared need not fit its type
            misfits = [name for name in names if name in schema and schema[name].name == error.field]
            if not misfits or schema[misfits[0]].role != "ignored":
                raise
            names.remove(misfits[0])
    by_name = {column.attribute.name: column for column in table.columns}
    for name in names:
        if name in schema and _is_clearer_when_parsed(schema[name]):
            own[name] = by_name[schema[name].name]
    return Stretch(table, OwnColumns(own, unknown))


def _attribute_for(name: str, schema: Schema) -> Attribute | None:
    if name in schema:
        return schema[name]
    return next((schema[nested] for nested in schema.nested_in(name)), None) or schema.set_for(name)


def _is_clearer_when_parsed(attribute: Attribute) -> bool:
    return attribute.type == "date" or (attribute.is_number and not attribute.unit)


def _refuse_slips(unknown: list[str], schema: Schema, given: set[str]) -> None:
    lacking = [name for name in schema.problem_names if name not in given]
    for name in unknown:
        nearness, meant = max(((_nearness(name, other), other) for other in lacking), default=(0, ""))
        if nearness >= _NEAR:
            raise InputError(
                f"unknown attribute {shown(name)}; did you mean {meant!r}? Mend the column's name, or give it a "
                "quite different one to pass it through",
                name,
            )
    if len(lacking) == len(schema.problem_names):
        schema.position(unknown[0])


def _nearness(name: str, other: str) -> float:
    """From 0 to 1. A name that only lacks or adds a short ending, such as a unit, is near."""
    from rapidfuzz import fuzz

    shorter, longer = sorted((_NOT_A_LETTER.sub("", caseless(each))[:100] for each in (name, other)), key=len)
    if len(shorter) >= 3 and longer.startswith(shorter) and len(longer) - len(shorter) <= 3:
        return 1
    if sorted(shorter) == sorted(longer):  # letters or words have changed places
        return 1
    return fuzz.ratio(shorter, longer) / 100
