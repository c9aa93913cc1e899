"""Give raw cells a type: the one that the schema has, or the one that they show."""

import re

import numpy as np
from attrs import evolve

from casebase.errors import InputError
from casebase.files.cells import Cells, factorize, is_text
from casebase.files.distinct import DistinctCells
from casebase.files.key_columns import keys_as_labels
from casebase.files.number_columns import NumberReader
from casebase.files.options import ReadOptions
from casebase.files.parsing import parse_column
from casebase.files.raw import Raw
from casebase.files.recognition import how_to_change, is_collection, type_shown
from casebase.files.table import Column
from casebase.schema.attributes import Attribute
from casebase.schema.units import SIGNS
from casebase.schema.values import caseless

_DOTTED_CODES = re.compile(r"(?i)(^|[\W_])(icd[\W_]?\d*([\W_]code)?|version)$")  # 1.10 is not 1.1 there


class ColumnReader:
    """Types the columns of one raw table. Errors name the line, the column and the way out."""

    def __init__(self, raw: Raw, options: ReadOptions) -> None:
        self._raw = raw
        self._day_first = options.day_first
        self._missing = {caseless(word) for word in options.missing}
        self._numbers = NumberReader(raw, options.decimal)

    def read(self, attribute: Attribute, cells: Cells, stated: str = "auto") -> Column:
        """The ``cells`` in the type of ``attribute``. If that is open, in the ``stated`` one, or the one they show."""
        is_new = attribute.is_open
        if is_new:
            attribute = evolve(attribute, type=stated)
        is_key = attribute.is_key and (attribute.is_open or attribute.is_number)
        if is_key and (column := keys_as_labels(self._raw, attribute, cells)):
            return column
        is_labelled = attribute.is_open and self._has_labels(attribute.name, cells)
        may_be_numbers = attribute.is_number or (attribute.is_open and not is_labelled)
        # The user's words for "no value" may be numbers, such as -999, which the quick way would keep.
        if may_be_numbers and not self._missing and (column := self._numbers.read_plain(attribute, cells)):
            return column
        distinct = DistinctCells(self._raw, attribute, *factorize(cells))
        if attribute.is_open or attribute.is_number:
            distinct = distinct.written_out()
        if self._missing:
            distinct = distinct.without(self._missing)
        may_be_numbers = may_be_numbers and not any(map(is_collection, distinct.levels))
        if may_be_numbers and (column := self._numbers.read(distinct, is_new)):
            return _with_remark_on_unit(column) if is_new else column
        return self._recognised(distinct) if attribute.is_open else parse_column(distinct, self._day_first)

    def _has_labels(self, name: str, cells: Cells) -> bool:
        return name in self._raw.labelled or bool(is_text(cells) and _DOTTED_CODES.search(name))

    def _recognised(self, cells: DistinctCells) -> Column:
        attribute = cells.attribute
        if attribute.role != "solution" and (kind := cells.unreadable()):
            return _left_out(cells, f"values of the class {kind}")
        kinds = {type(level) for level in cells.levels if level is not None}
        if kinds == {int} and attribute.name in self._raw.labelled:
            return parse_column(cells.typed("code"))
        guess = type_shown(cells)
        try:
            column = parse_column(cells.typed(guess.type), self._day_first)
        except InputError:
            if attribute.role == "ignored" and guess.type == "set":
                return _left_out(cells, "lists of lists or of objects")
            raise
        return evolve(column, is_guess=guess.is_guess, remark=guess.remark)


def _with_remark_on_unit(column: Column) -> Column:
    name, unit = column.attribute.name, column.attribute.unit
    remark = f"{name} is read as numbers in {unit}. {how_to_change(name, 'category')}"
    return evolve(column, remark=remark) if unit and unit not in SIGNS else column


def _left_out(cells: DistinctCells, what: str) -> Column:
    attribute = evolve(cells.attribute, role="ignored")
    remark = f"{attribute.name} holds {what}, which a case cannot store. They are left out."
    return Column(attribute, np.zeros(len(cells.codes), np.int64), [None], remark=remark)
