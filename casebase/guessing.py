"""Guess again the types that too few values have shown, as a file of all the values so far would be read."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
from attrs import evolve

from casebase.columns.mirror import Mirror
from casebase.errors import InputError
from casebase.files.table import Column, SourceTable
from casebase.schema.attributes import Attribute
from casebase.schema.schema import Schema
from casebase.schema.values import MISSING_WORDS, caseless, is_missing
from casebase.store.documents import RETIRED

if TYPE_CHECKING:
    from casebase.files.options import ReadOptions
    from casebase.files.raw import Raw

_ONE_WORD = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
ENOUGH_VALUES = 50  # from here on, a type stays
_TEXTS = ("category", "text")
Held = Mapping[str, list[Any]]  # by attribute, the stored values as a person would type them


def as_typed(value: Any) -> Any:
    """A stored ``value`` of a guessed type, as it was given. Only yes and no leave a boolean in doubt."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value


def converter(attribute: Attribute) -> Callable[[Any], Any]:
    """What turns a stored value of the earlier guess into one of the ``attribute`` as it is now."""
    return lambda value: attribute.parse(as_typed(value))


def held_values(mirror: Mirror, names: Iterable[str]) -> Held:
    """The values that the cases of a ``mirror``, retired or not, have for the attributes with these ``names``."""
    columns, contents = mirror.columns, mirror.contents
    names, ids = list(names), columns.ids()
    cells = columns.values[np.ix_(ids, list(map(columns.schema.position, names)))]
    having = [*ids[~np.isnan(cells).all(axis=1)].tolist(), *contents.ids(RETIRED).tolist()]
    documents = [orjson.loads(contents.data_of(case_id)) for case_id in having]
    return {
        name: [as_typed(each[name]) for each in documents if each.get(name) is not None] for name in names
    }


def may_tell(attribute: Attribute, value: Any, cases: int) -> bool:
    """Whether one more ``value`` may change or settle the guessed type of an ``attribute``, among so many ``cases``."""
    if is_missing(value):
        return False
    if attribute.type == "category":
        is_usual = isinstance(value, str) and bool(_ONE_WORD.fullmatch(value))
    else:
        is_usual = attribute.type == "boolean" and isinstance(value, bool)
    return not is_usual or cases >= ENOUGH_VALUES - 1


def read_guessing_again(
    raw: Raw, options: ReadOptions, schema: Schema, held: Held
) -> tuple[SourceTable, list[Column]]:
    """The ``raw`` cells, typed, and for each guessed attribute among them a column of all its values so far.

    An attribute of ``schema`` that is in ``held`` gets the type that the ``options`` state, or that those show.
    """
    from casebase.files.read import typed

    whole = {}
    for name, cells in zip(raw.names, raw.columns, strict=True):
        if name in schema and schema[name].name in held:
            attribute = schema[name]
            whole[attribute.name] = _all_values(attribute, held[attribute.name], cells, raw, options)
    now = Schema(whole[a.name].attribute if a.name in whole else a for a in schema)
    return typed(raw, options, now), list(whole.values())


def _all_values(attribute: Attribute, held: list[Any], cells: Any, raw: Raw, options: ReadOptions) -> Column:
    from casebase.files.cells import factorize
    from casebase.files.read import typed
    from casebase.files.roles import with_roles

    codes, levels = factorize(cells)
    if attribute.type == "boolean":  # a retain has parsed its values by now
        levels = list(map(as_typed, levels))
    values = [*held, *(levels[code] for code in codes.tolist())]
    reopened = Schema([evolve(attribute, type="auto")])
    stated = {name: kind for name, kind in options.types.items() if name in reopened}
    joined = evolve(raw, names=[attribute.name], columns=[values], rows=len(values), locate=str)
    try:
        table = typed(joined, evolve(options, types=stated), reopened)
        (column,) = with_roles(table, reopened, stated).columns
        for value in held:
            column.attribute.parse(value)
    except InputError:
        if stated:
            raise
        column = None
    if column is None or not (stated or _is_harmless(attribute, column.attribute, held)):
        # The type stays, and so judges the new values by itself.
        return Column(attribute, np.zeros(len(values), np.int64), [None], is_guess=True)
    return column


def _is_harmless(old: Attribute, new: Attribute, held: list[Any]) -> bool:
    """Whether the ``held`` values would lose nothing. Text that became a number or a boolean could not come back."""
    if new.is_open or new.role != old.role or len(held) >= ENOUGH_VALUES:
        return False
    if old.type not in _TEXTS or new.type in _TEXTS:
        return True
    if new.type == "set":
        return not any(", " in value for value in held)
    return all(caseless(value) in MISSING_WORDS - {"none"} for value in held)
