"""What a first table says about its columns beyond their values' type: row ids, classes, and other codes."""

import re
from collections.abc import Collection

import numpy as np
from attrs import evolve

from casebase.files.recognition import how_to_change
from casebase.files.table import Column, SourceTable
from casebase.schema.schema import Schema
from casebase.schema.values import LONG, caseless

_MAX_CLASS_CODES = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^(pid|index|row|rowid|unnamed: 0)$)|[a-z](Id|ID)$")
_NUMBERING_NAME = re.compile(
    r"(?i)(s\.?[\s_]?|sl\.?[\s_]?|sr\.?[\s_]?|lfd\.?[\s_]?)?(no|nr|num|nomor|nummer|numero|número|n°|nº|№|#|序号|编号|番号)\.?"
    r"|(ticket|case|incident|invoice|record|serial|ref|key)([\s_]?(no\.?|nr\.?|number|#))?"
)
_CODE_NAME = re.compile(
    r"(?i:(^|[\W_])(zip|zipcode|postcode|postalcode|postal|plz|kode.?pos|邮编|郵便番号|cep|pincode|fips|phone|telephone|sku|isbn|code|id)$)"
    r"|[a-z](Id|ID|Code)$"
)
_MEASURE_NAME = re.compile(r"(?i)year|age|day|month|week|hour|time|size|area|length|level|step|^[a-z]\d*$")
_SERIAL = re.compile(r"([A-Za-z]{0,4}[-_#]?)\d+")
# Fewer rows that count up, or that each have a label of their own, may well be a measurement.
_COUNTER_ROWS, _LABEL_ROWS = 10, 30


def with_roles(table: SourceTable, schema: Schema, stated: Collection[str]) -> SourceTable:
    """Settle the columns that ``schema`` leaves open. ``stated`` names those whose type the user gave."""
    stated = set(map(caseless, stated))
    compared = {column.attribute.name for column in table.columns if column.attribute.role == "problem"}
    compared |= set(schema.problem_names)
    columns: list[Column] = []
    for column in table.columns:
        name, role = column.attribute.name, column.attribute.role
        is_open = (name not in schema or schema[name].is_open) and caseless(name) not in stated
        if role == "solution" and is_open and _is_class(column):
            remark = f"{name} holds a few whole numbers, so it is taken for a class. "
            column = _as_codes(column, remark, is_guess=True)
        elif role == "problem" and name not in schema and _is_row_id(column, not columns, len(compared) > 1):
            remark = (
                f"{name} looks like a row id: it is stored, but left out of the similarity. "
                'To use it, set its role to "problem" in model.toml.'
            )
            column = Column(
                evolve(column.attribute, role="ignored"), column.values, column.levels, remark=remark
            )
            compared.remove(name)
        elif role != "ignored" and is_open and _is_code(column):
            column = _as_codes(
                column, f"{name} is named like a code, so its numbers are equal or not, never near. "
            )
        columns.append(column)
    return SourceTable(tuple(columns), table.rows)


def _as_codes(column: Column, remark: str, is_guess: bool = False) -> Column:
    attribute, (positions, codes) = evolve(column.attribute, type="code"), column.factors()
    remark += how_to_change(attribute.name, "number")
    return Column(attribute, positions, [attribute.parse(code) for code in codes], is_guess, remark)


def _whole_numbers(column: Column) -> np.ndarray | None:
    if not column.attribute.is_number or column.attribute.unit or column.levels is not None:
        return None
    values = column.values[~np.isnan(column.values)]
    return values if len(values) and (values == np.rint(values)).all() else None


def _is_class(column: Column) -> bool:
    """A few whole numbers that are small, or that repeat often."""
    values = _whole_numbers(column)
    if values is None:
        return False
    distinct = np.unique(values)
    small = np.abs(distinct).max() <= 10
    return len(distinct) <= _MAX_CLASS_CODES and bool(small or 4 * len(distinct) <= len(values))


def _is_code(column: Column) -> bool:
    values = _whole_numbers(column)
    is_named_so = _CODE_NAME.search(column.attribute.name) and "lines" not in column.attribute.name.lower()
    return bool(is_named_so and values is not None and 0 <= values.min() <= values.max() < LONG)


def _is_row_id(column: Column, is_first: bool, has_company: bool) -> bool:
    """Named like an id and nearly unique, or a counter, or a label of its own for every row.

    Only a name shows it where the column would be the only one to compare, and so ``has_company`` is False.
    """
    attribute, rows = column.attribute, len(column.values)
    whole = _whole_numbers(column)
    if whole is None and (attribute.type not in ("category", "number") or column.levels is None):
        return False
    distinct = len(np.unique(column.values))
    if _ID_NAME.search(attribute.name):
        return distinct >= 0.9 * rows
    if distinct < rows or not has_company:
        return False
    labels = [str(level) for level in column.levels or () if level]
    if _NUMBERING_NAME.fullmatch(attribute.name):
        return all(any(map(str.isdigit, label)) for label in labels)
    if attribute.name == "column_1" and whole is not None and len(whole) > 2 and _counts_up(whole):
        return True  # as pandas writes its index
    if _MEASURE_NAME.search(attribute.name) or rows < _COUNTER_ROWS:
        return False
    if whole is not None:
        is_named_so = (
            rows >= _LABEL_ROWS
            and "lines" not in attribute.name.lower()
            and attribute.name.lower().endswith(("code", "number", "_no", "order"))
        )
        return len(whole) == rows and (is_named_so or (is_first and _counts_up(whole)))
    serials = [_SERIAL.fullmatch(label) for label in labels]
    prefixes = {serial[1] if serial else None for serial in serials}
    return None not in prefixes and (rows >= _LABEL_ROWS or (is_first and len(prefixes) == 1))


def _counts_up(numbers: np.ndarray) -> bool:
    """From 0 or 1, perhaps with a few rows deleted since."""
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) > 0).all() and numbers[-1] <= 1.2 * len(numbers))
