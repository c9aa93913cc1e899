"""Pair the rows of a table with the stored cases that have their keys, and find the rows that may differ."""

from typing import NamedTuple

import numpy as np
import orjson

from casebase import keys
from casebase.columns.mirror import Mirror
from casebase.errors import InputError
from casebase.files.table import Column, SourceTable
from casebase.schema.values import json_bytes
from casebase.store.documents import RETIRED


class Pairs(NamedTuple):
    """How a table's rows stand to the cases.

    Attributes:
        ids: [row] the current case with its key, or 0.
        may_differ: [row] False only where that case surely has the row's values, spelled the same.
        retired: By row, the latest retired case with its key, where no current one has that.
        absent: The current cases whose key no row has.
    """

    ids: np.ndarray
    may_differ: np.ndarray
    retired: dict[int, int]
    absent: np.ndarray


def paired(mirror: Mirror, table: SourceTable, key: Column) -> Pairs:
    """Pair a ``table`` with the cases of ``mirror``, by its column ``key``. That must name one case in each row."""
    name, columns = key.attribute.name, mirror.columns
    if not (given := key.given()).all():
        raise InputError(f"row {given.argmin() + 1} has no {name}, which is the key", name)
    keys.require_distinct(key)
    cells = columns.encode(table).values
    ids, absent = _by_key(mirror, key, cells[:, columns.schema.position(name)])
    rows = np.flatnonzero(ids)
    may_differ = np.zeros(table.rows, bool)
    for column in table.columns:
        if column is not key:
            position = columns.schema.position(column.attribute.name)
            new, old = cells[rows, position], columns.values[ids[rows], position]
            may_differ[rows] |= (new != old) & ~(np.isnan(new) & np.isnan(old))
            if position in columns.vocabularies and column.attribute.kind.has_spellings:
                may_differ[_respelled(mirror, column, cells[:, position], ids, rows[new == old])] = True
    return Pairs(ids, may_differ, _among_the_retired(mirror, key, np.flatnonzero(ids == 0)), absent)


def _by_key(mirror: Mirror, key: Column, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The case that has each ``wanted`` cell, or 0; and the cases that have another."""
    columns = mirror.columns
    position, ids = columns.schema.position(key.attribute.name), columns.ids()
    ids = ids[~np.isnan(columns.values[ids, position])]
    ids = ids[np.argsort(columns.values[ids, position], kind="stable")]
    stored = columns.values[ids, position]
    first, after = np.searchsorted(stored, wanted), np.searchsorted(stored, wanted, "right")
    for place in first[after - first > 1][:1]:
        raise keys.shared_key(
            key.attribute, columns.value(position, stored[place]), ids[place], ids[place + 1]
        )
    found = np.where(after > first, np.append(ids, 0)[first], 0)
    return found, np.sort(np.delete(ids, first[after > first]))


def _respelled(
    mirror: Mirror, column: Column, cells: np.ndarray, ids: np.ndarray, equal: np.ndarray
) -> list[int]:
    """Those of the rows with ``equal`` cells in which the spelling may differ, as 5 MW does from 5 mW."""
    assert column.levels is not None
    vocabulary = mirror.columns.vocabularies[mirror.columns.schema.position(column.attribute.name)]
    codes, first = np.unique(column.values[equal], return_index=True)
    pairs = zip(codes.tolist(), cells[equal[first]].tolist(), strict=True)
    # Each suspect value as a document holds it.
    written = {
        code: json_bytes({column.attribute.name: column.levels[code]})[1:-1]
        for code, cell in pairs
        if vocabulary.is_respelled or vocabulary.value(cell) != column.levels[code]
    }
    rows, data_of = equal[np.isin(column.values[equal], list(written))], mirror.contents.data_of
    suspects = zip(rows.tolist(), column.values[rows].tolist(), ids[rows].tolist(), strict=True)
    return [row for row, code, case_id in suspects if written[code] not in data_of(case_id)]


def _among_the_retired(mirror: Mirror, key: Column, rows: np.ndarray) -> dict[int, int]:
    attribute, contents = key.attribute, mirror.contents
    latest = {}
    for case_id in contents.ids(RETIRED).tolist() if len(rows) else ():
        value = attribute.parse(orjson.loads(contents.data_of(case_id)).get(attribute.name))
        latest[attribute.compared(value)] = case_id
    if not latest:
        return {}
    wanted = zip(rows.tolist(), map(attribute.compared, key.take(rows).tolist()), strict=True)
    return {row: latest[value] for row, value in wanted if value in latest}
