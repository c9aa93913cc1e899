"""What a first table says about its columns beyond their types: row ids, and class codes."""

import re
from collections.abc import Collection

import numpy as np
from attrs import evolve

from casebase.files.table import Column, SourceTable
from casebase.progress import notices
from casebase.schema.attributes import Schema

_MAX_CLASS_CODES = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^(pid|index|row|rowid|unnamed: 0)$)|[a-z](Id|ID)$")
_COUNTER_ROWS = 30  # fewer consecutive numbers may well be a measurement
_MEASURE_NAME = re.compile(r"(?i)year|age|day|month|week|hour|time")


def with_roles(table: SourceTable, schema: Schema, stated: Collection[str]) -> SourceTable:
    """Settle the columns that ``schema`` leaves open. ``stated`` names those whose type the user gave."""
    columns: list[Column] = []
    for column in table.columns:
        attribute = column.attribute
        open_type = attribute.name not in schema or schema[attribute.name].is_open
        if attribute.role == "solution" and open_type and attribute.name not in stated and _is_class(column):
            positions, codes = column.factors()
            attribute = evolve(attribute, type="code")
            notices.warning(
                f"{attribute.name} holds a few whole numbers, so it is taken for a class. "
                'If it is an amount, set its type to "number" in model.toml.'
            )
            column = Column(attribute, positions, [attribute.parse(code) for code in codes])
        elif attribute.name not in schema and _is_row_id(column, first=not columns):
            notices.warning(
                f"{attribute.name} looks like a row id: it is stored, but left out of the similarity. "
                'To use it, set its role to "problem" in model.toml.'
            )
            column = evolve(column, attribute=evolve(attribute, role="ignored"))
        columns.append(column)
    return SourceTable(tuple(columns), table.rows)


def _whole_numbers(column: Column) -> np.ndarray | None:
    if not column.attribute.is_number or column.levels is not None:
        return None
    values = column.values[~np.isnan(column.values)]
    return values if (values == np.rint(values)).all() else None


def _is_class(column: Column) -> bool:
    """A few whole numbers that are small, or that repeat often."""
    values = _whole_numbers(column)
    if values is None:
        return False
    distinct = np.unique(values)
    small = np.abs(distinct).max() <= 10
    return len(distinct) <= _MAX_CLASS_CODES and bool(small or 4 * len(distinct) <= len(values))


def _is_row_id(column: Column, first: bool) -> bool:
    """Named like an id and nearly unique, or a counter, or a label of its own for every row."""
    attribute, rows = column.attribute, len(column.values)
    whole = _whole_numbers(column)
    if whole is None and (attribute.type not in ("category", "number") or column.levels is None):
        return False
    distinct = len(np.unique(column.values))
    if _ID_NAME.search(attribute.name):
        return distinct >= 0.9 * rows
    if distinct < rows or rows < _COUNTER_ROWS or _MEASURE_NAME.search(attribute.name):
        return False
    if whole is not None:
        named = attribute.name.lower().endswith(("code", "number", "_no", "order"))
        counts_up = bool((np.diff(whole) == 1).all()) and whole[0] in (0, 1)
        return len(whole) == rows and (named or (first and counts_up))
    return all(re.fullmatch(r"[A-Za-z]{0,4}[-_#]?\d+", str(level)) for level in column.levels or () if level)
