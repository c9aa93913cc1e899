"""The facts about a case that are not its values: its id, and the fields of its `History`.

Filters and sorts name a fact as they name an attribute. Each is described by an `Attribute`, and is put in
`Columns` of its own when it is asked for, so the same code compares and sorts both.
"""

from types import NoneType
from typing import Any, get_args, get_type_hints

import numpy as np
import orjson
from attrs import fields_dict

from casebase.case import History
from casebase.columns.matrix import Columns
from casebase.errors import InputError, unknown
from casebase.files.table import Column, SourceTable
from casebase.schema.attributes import HISTORY_KEY, Attribute
from casebase.schema.schema import Schema
from casebase.schema.values import caseless
from casebase.store.contents import Contents

PREFIX = "cbr."  # reaches a fact whose plain name an attribute has
_TYPES = {bool: "boolean", int: "number", float: "number", str: "category"}
_HISTORY_MARK = orjson.dumps(HISTORY_KEY)


def facts_of(history: type[History]) -> Schema:
    """The id, and each field of the class ``history`` that holds a single value."""
    facts, hints = [Attribute("id", "number")], get_type_hints(history)
    for name in fields_dict(history):
        for python_type, type_name in _TYPES.items():
            if hints[name] is python_type or set(get_args(hints[name])) == {python_type, NoneType}:
                is_time = python_type is str and not _takes_any_text(history, name)
                facts.append(Attribute(name, "date" if is_time else type_name))
    return Schema(facts)


def _takes_any_text(history: type[History], name: str) -> bool:
    """Times are annotated as text too. Only the class's own check tells them apart."""
    try:
        history.from_json({name: "any text"}).checked()
    except InputError as error:
        return error.field != name
    return True


FACTS = facts_of(History)
ID, CONFIRMED = FACTS["id"], FACTS["confirmed"]


def fact_named(name: str, schema: Schema) -> Attribute | None:
    """The fact that ``name`` means, or None if it means an attribute of ``schema``. Any other name is an error.

    >>> schema = Schema([Attribute("id", "category")])
    >>> fact_named("id", schema), fact_named("cbr.id", schema).name, fact_named("added", schema).type
    (None, 'id', 'date')
    """
    if name in schema:
        return None
    plain = caseless(name).removeprefix(PREFIX)
    if plain in FACTS:
        return FACTS[plain]
    if plain in fields_dict(History):
        raise InputError(f"{name} holds several values, so cases cannot be filtered or sorted by it", name)
    if plain != caseless(name):
        raise InputError(unknown("field", name, [PREFIX + fact for fact in FACTS.names]), name)
    known = [*schema.names, *(name_of(fact, schema) for fact in FACTS)]
    raise InputError(unknown("attribute", name, known), name)


def name_of(fact: Attribute, schema: Schema) -> str:
    """The shortest name that means this ``fact`` beside the attributes of ``schema``."""
    return PREFIX + fact.name if fact.name in schema else fact.name


def read_fact(
    fact: Attribute, ids: np.ndarray, contents: Contents, columns: Columns
) -> tuple[Columns, np.ndarray]:
    """Columns whose only attribute is ``fact``, and its cell for each of ``ids``.

    ``contents`` and ``columns`` both hold the cases with those ids.
    """
    own = Columns(Schema([fact]))
    if fact is ID:
        return own, ids.astype(float)
    if fact is CONFIRMED:
        return own, columns.values[ids, columns.confirmed]
    own.put(np.arange(len(ids)), SourceTable((_from_documents(fact, ids, contents),), len(ids)))
    return own, own.values[: len(ids), 0]


def _from_documents(fact: Attribute, ids: np.ndarray, contents: Contents) -> Column:
    """An imported case has no history. Its bytes show that, so it is not parsed, and gets the first level."""
    levels = [fact.parse(getattr(History(), fact.name))]
    positions = np.zeros(len(ids), np.int64)
    for row, data in enumerate(map(contents.data_of, ids.tolist())):
        if _HISTORY_MARK in data:
            positions[row] = len(levels)
            levels.append(_value(fact, orjson.loads(data).get(HISTORY_KEY, {})))
    return Column(fact, positions, levels)


def _value(fact: Attribute, stored: Any) -> Any:
    try:
        return fact.parse(getattr(History.from_json(stored), fact.name))
    except InputError, AttributeError, TypeError:  # spoilt by an editor: missing, as in `Columns.confirmed`
        return None
