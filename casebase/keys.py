"""The key of a case base: the attribute whose value names one case."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from casebase.case import Case
from casebase.columns.changes import Follower
from casebase.columns.matrix import Columns
from casebase.columns.mirror import Mirror
from casebase.errors import InputError, counted, shown
from casebase.factors import by_appearance
from casebase.files.table import Column, SourceTable
from casebase.schema.attributes import Attribute
from casebase.schema.values import jsonable
from casebase.store.contents import Contents

_NEARLY_ALL = 0.9


class _Index:
    """Which case has each cell of the key's column. An entry may be out of date, so it is checked when it is read."""

    def __init__(self, columns: Columns, position: int) -> None:
        self.position, self._columns = position, columns
        self._follower = Follower(columns.feed)
        self._ids: dict[float, int] = {}

    def find(self, cell: float) -> int | None:
        columns = self._columns
        if self._follower.behind:
            changed = self._follower.pending()
            ids = changed[columns.feed.holds(changed)]
            ids = ids[~np.isnan(columns.values[ids, self.position])]
            self._ids.update(zip(columns.values[ids, self.position].tolist(), ids.tolist(), strict=True))
            self._follower.caught_up(changed)
        case_id = self._ids.get(cell, 0)
        is_current = columns.feed.fingerprints[case_id] and columns.values[case_id, self.position] == cell
        return case_id if is_current else None


def holders(mirror: Mirror, values: Iterable[Any]) -> list[int | None]:
    """For each of these parsed ``values`` of the key, the id of the current case of ``mirror`` that has it."""
    columns = mirror.columns
    assert columns.schema.key is not None
    position = columns.schema.position(columns.schema.key.name)
    found: list[int | None] = []

    def look_up(index: _Index | None) -> _Index:
        if index is None or index.position != position:
            index = _Index(columns, position)
        found.extend(index.find(columns.number(position, value, {})) for value in values)
        return index

    mirror.derived_for(_Index).update(look_up)
    return found


def require_free(mirror: Mirror, values: list[Any], replaced: Collection[int] = ()) -> None:
    """Refuse ``values`` of the key that a case of ``mirror`` has, unless that case is among the ``replaced``."""
    key = mirror.columns.schema.key
    assert key is not None
    for value, case_id in zip(values, holders(mirror, values), strict=True):
        if case_id is not None and case_id not in replaced:
            raise InputError(
                f"{named(key, value)} is the key of case {case_id} already. Edit that case, or remove it first",
                key.name,
            )


def named(key: Attribute, value: Any) -> str:
    """A ``value`` of the ``key``, for a message."""
    return f"{key.name} {shown(jsonable(value))}"


def require_distinct(column: Column) -> None:
    """Refuse a ``column`` of keys in which two rows have one value."""
    if rows := _first_repeat(column):
        (value,) = column.tolist(slice(rows[0], rows[0] + 1))
        raise InputError(
            f"rows {rows[0] + 1} and {rows[1] + 1} both have {named(column.attribute, value)}; a key names one case",
            column.attribute.name,
        )


def require_unique_keys(contents: Contents) -> None:
    """Refuse ``contents`` in which two current cases have one key. Every case is read."""
    schema = contents.model.schema
    first: dict[Any, int] = {}
    if schema.key is None:
        return
    for case_id in contents.ids().tolist():
        value = Case.from_document(case_id, contents.data_of(case_id), schema)[schema.key.name]
        if value is not None and first.setdefault(schema.key.compared(value), case_id) != case_id:
            raise shared_key(schema.key, value, first[schema.key.compared(value)], case_id)


def shared_key(key: Attribute, value: Any, one: int, other: int) -> InputError:
    """The error for two cases, ``one`` and the ``other``, that have this ``value`` of the ``key``."""
    return InputError(
        f"cases {one} and {other} both have {named(key, value)}; a key names one case. Remove or edit one",
        key.name,
    )


def may_be_row_ids(column: Column) -> bool:
    """Whether a ``column`` is the key, or is ignored and has whole numbers or words that nearly all differ."""
    attribute = column.attribute
    if (
        attribute.is_key
        or attribute.role != "ignored"
        or attribute.type not in ("number", "category", "code")
    ):
        return attribute.is_key
    values = column.values[column.given()]
    if column.levels is None:
        is_plain = bool((values == np.rint(values)).all())
    else:
        is_plain = not any(" " in str(level) for level in column.levels[:100])
    return is_plain and len(np.unique(values)) >= _NEARLY_ALL * len(values) > 0


def require_new_rows(columns: Columns, column: Column) -> None:
    """Refuse a ``column`` for which `may_be_row_ids` holds, if it repeats ids that ``columns`` have."""
    name, position = column.attribute.name, columns.schema.position(column.attribute.name)
    stored = columns.values[columns.ids(), position]
    stored = stored[~np.isnan(stored)]
    if not column.attribute.is_key and len(np.unique(stored)) < _NEARLY_ALL * len(stored):
        return
    cells = columns.encode(SourceTable((column,), len(column.values))).values[:, position]
    rows = np.flatnonzero(np.isin(cells, stored))
    if len(rows):
        (value,) = column.take(rows[:1]).tolist()
        message = (
            f"the case base already has the {name} of {counted(len(rows), 'row')}, such as {shown(jsonable(value))}. "
            f"To update those cases and add the rest, pass --key {name} (in Python, use sync)"
        )
        way_round = ". To add all rows as further cases, pass --append (append=True)"
        raise InputError(message if column.attribute.is_key else message + way_round, name)


def _first_repeat(column: Column) -> tuple[int, int] | None:
    rows = np.flatnonzero(column.given())
    cells = column.values[rows]
    if column.levels is not None:  # two levels may be spellings of one value
        cells = by_appearance(map(column.attribute.compared, column.levels)).codes[cells]
    order = np.argsort(cells, kind="stable")
    repeats = np.flatnonzero(cells[order][1:] == cells[order][:-1])
    if not len(repeats):
        return None
    place = repeats[order[repeats + 1].argmin()]
    return int(rows[order[place]]), int(rows[order[place + 1]])
