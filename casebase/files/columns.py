"""Give raw cells a type: the one that the schema has, or the one that they show."""

from casebase.files.cells import Cells, factorize
from casebase.files.distinct import DistinctCells
from casebase.files.number_columns import NumberReader
from casebase.files.options import ReadOptions
from casebase.files.parsing import parse_column
from casebase.files.raw import Raw
from casebase.files.recognition import is_collection, type_shown
from casebase.files.table import Column
from casebase.schema.attributes import Attribute
from casebase.schema.values import caseless


class ColumnReader:
    """Types the columns of one raw table. Errors name the line, the column and the way out."""

    def __init__(self, raw: Raw, options: ReadOptions) -> None:
        self._raw = raw
        self._day_first = options.day_first
        self._missing = {caseless(word) for word in options.missing}
        self._numbers = NumberReader(raw, options.decimal)

    def read(self, attribute: Attribute, cells: Cells) -> Column:
        """The ``cells`` in the type of ``attribute``, or in the type that they show if that is still open."""
        may_be_numbers = attribute.is_number or attribute.is_open
        # The user's words for "no value" may be numbers, such as -999, which the quick way would keep.
        if may_be_numbers and not self._missing and (column := self._numbers.read_plain(attribute, cells)):
            return column
        distinct = DistinctCells(self._raw, attribute, *factorize(cells))
        if self._missing:
            distinct = distinct.without(self._missing)
        may_be_numbers = may_be_numbers and not any(map(is_collection, distinct.levels))
        if may_be_numbers and (column := self._numbers.read(distinct)):
            return column
        if attribute.is_open:
            distinct = distinct.typed(type_shown(distinct))
        return parse_column(distinct, self._day_first)
