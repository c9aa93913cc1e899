"""Read whole columns as numbers: settle the decimal mark, and tell amounts from codes and categories."""

import re
from decimal import Decimal
from functools import cached_property

import numpy as np
from attrs import evolve

from casebase.files import numbers
from casebase.files.cells import Cells, PackedTexts, factorize, first_texts, is_text
from casebase.files.distinct import DistinctCells
from casebase.files.limits import NUMBER_LIMIT
from casebase.files.parsing import parse_column
from casebase.files.raw import Raw
from casebase.files.table import Column
from casebase.files.unit_columns import require_one_currency, without_unit
from casebase.schema.attributes import Attribute
from casebase.schema.types.numbers import Number
from casebase.schema.units import CURRENCY_SIGNS, unit_key
from casebase.schema.values import LONG, MAX_MAGNITUDE

_WITH_POINTS, _WITHOUT_CENTS = tuple("$£¥₹"), ("rp", "idr")  # currencies
_STARTS_LIKE_NUMBER = re.compile(r"\W*+\d")
_DECIMAL_COMMA = re.compile(r",(?<=\d,)\d")
_NOT_THOUSANDS = re.compile(rb"[.,](?![0-9]{3}(?![0-9]))")
# A program writes one digit before an exponent, or a point. So 102E5 is a part's number.
_E_CODE = r"(?<![\d.,])\d{2,}+[eE]\d"
_PACKED_E_CODE = re.compile(_E_CODE.encode())
_CODE = re.compile(rf"{_E_CODE}+|(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){{3}}\d{{1,3}}")  # or an IP address
_SAMPLE_ROWS = 2000  # of each column, searched for a decimal comma


class NumberReader:
    """Reads the columns whose attribute is a number, or is still open.

    Args:
        raw: The whole table, since one column may show the decimal mark of another.
        decimal: The decimal mark, if the user gave it.
    """

    def __init__(self, raw: Raw, decimal: str | None) -> None:
        self._raw, self._decimal = raw, decimal

    def read_plain(self, attribute: Attribute, cells: Cells) -> Column | None:
        """The column, if it is plain enough to be read without a look at each distinct cell."""
        if isinstance(cells, np.ndarray):
            return self._of_array(attribute, cells)
        values = self._unpacked(cells) if isinstance(cells, PackedTexts) else None
        if values is not None and self._largest(attribute, values) >= 0:
            has_commas = not attribute.decimal and any(b"," in part for part in cells.parts)
            return Column(_as_number(evolve(attribute, decimal=",") if has_commas else attribute), values)
        return None

    def read(self, cells: DistinctCells, is_new: bool) -> Column | None:
        """The column, in any spelling of numbers. None if its attribute is open and it shows another type.

        An attribute that ``is_new`` takes the unit that the ``cells`` show.
        """
        attribute, codes, known = cells.attribute, cells.codes, cells.attribute.is_number
        texts = plain = numbers.without_missing(cells.texts())
        if not known and _have_codes(texts):
            return None
        distinct = numbers.from_plain(texts)
        if distinct is None or not self._point_is_decimal or self._is_point_in_doubt(cells, texts):
            unit, texts = without_unit(cells, texts, is_new)
            attribute = evolve(attribute, unit=unit)
            if not known and not any(map(_STARTS_LIKE_NUMBER.match, texts)):
                return None
            bare = list(map(numbers.bare, texts))
            mark = self._mark_of(evolve(cells, attribute=attribute), bare)
            plain = numbers.respelled(bare, mark)
            if is_new and plain != bare:  # for later files and typed values, which may not show it
                attribute = evolve(attribute, decimal=mark)
            distinct = numbers.to_floats(plain)
        values = distinct[codes]
        is_word = np.isnan(distinct) & _are_given(texts)
        words = codes[is_word[codes]]  # the code of each row that has a word
        if len(words):
            if known or _strays_among_numbers([texts[code] for code in words.tolist()], values):
                cells.refuse_stray(words[0], texts[words[0]], "numbers")
            return None
        if not known and (np.isnan(values).all() or _are_codes(texts, distinct, values)):
            return None
        require_one_currency(cells, texts)
        if self._largest(attribute, values) < LONG:
            return Column(_as_number(attribute), values)
        # Keep every digit. The text of a Decimal may have an exponent, which would make it a float.
        exact = [
            level if text and isinstance(level, Decimal) else text
            for level, text in zip(cells.levels, plain, strict=True)
        ]
        return parse_column(evolve(cells, attribute=_as_number(attribute), levels=exact))

    def _of_array(self, attribute: Attribute, cells: np.ndarray) -> Column:
        values = cells.astype(np.float64, copy=False)
        largest = self._largest(attribute, values)
        if largest < 0:  # with no value, an open type stays open
            return Column(attribute, values)
        if largest < LONG:
            return Column(_as_number(attribute), values)
        return parse_column(DistinctCells(self._raw, _as_number(attribute), *factorize(cells)))

    def _unpacked(self, cells: PackedTexts) -> np.ndarray | None:
        """Each row's number, if all are short, and spelled as in JSON but for the decimal mark."""
        parts = [part for part in cells.parts if isinstance(part, bytes)]
        if len(parts) < len(cells.parts):
            return None
        marks = [mark for mark in ".," if any(mark.encode() in part for part in parts)]
        if len(marks) == 2:
            return None
        if any((b"E" in part or b"e" in part) and _PACKED_E_CODE.search(part) for part in parts):
            return None
        runs = [np.empty(0)]
        for part in parts:
            run = numbers.from_packed(part.replace(b",", b"."))
            if run is None or (np.abs(run) >= LONG).any():  # long digits may be a code
                return None
            runs.append(run)
        if marks and not self._is_decimal(marks[0], parts):
            return None
        return np.concatenate(runs)

    def _largest(self, attribute: Attribute, values: np.ndarray) -> float:
        """The largest size among the rows' numbers, or -1 if all are missing. Refuses one over the limit."""
        largest = np.fmax.reduce(np.abs(values), initial=-1)
        if largest > MAX_MAGNITUDE:
            row = int(np.nanargmax(np.abs(values)))
            self._raw.refuse(
                row, attribute.name, f"expected {Number.expected}, got {values[row]}; {NUMBER_LIMIT}"
            )
        return largest

    # The decimal mark

    def _is_decimal(self, mark: str, parts: list[bytes]) -> bool:
        """Whether the only mark in a column of numbers is surely the decimal mark."""
        if self._decimal:
            return mark == self._decimal
        if any(map(_NOT_THOUSANDS.search, parts)):
            return True
        texts = (text.decode() for part in parts for text in part.split(b"\0"))
        return mark == "." and self._point_is_decimal and not numbers.may_be_thousands(texts)

    def _is_point_in_doubt(self, cells: DistinctCells, texts: list[str]) -> bool:
        """Whether the bare ``texts`` were typed, and may have points between thousands in any kind of file."""
        are_typed = all(isinstance(level, str | None) for level in cells.levels)
        return not self._decimal and are_typed and numbers.may_be_thousands(texts)

    def _mark_of(self, cells: DistinctCells, texts: list[str]) -> str:
        """The decimal mark of the bare, distinct ``texts``: the one that fits more rows, or else `_mark_around`."""
        if self._decimal:
            return self._decimal
        codes = cells.codes
        point, comma = numbers.respelled(texts, "."), numbers.respelled(texts, ",")
        point_rows, comma_rows = _are_given(point)[codes].sum(), _are_given(comma)[codes].sum()
        if point_rows != comma_rows:
            return "." if point_rows > comma_rows else ","
        as_point, as_comma = numbers.to_floats(point), numbers.to_floats(comma)
        differing = ((as_point < as_comma) | (as_point > as_comma))[codes]  # != would hold for NaN
        if not differing.any():
            return "."
        code = codes[np.argmax(differing)]
        mark = self._mark_around(cells, texts, texts[code]) or cells.attribute.decimal
        if not mark:
            cells.refuse(
                code,
                f"{texts[code]!r} could have a decimal mark or a thousands mark. Pass --decimal . or --decimal ,",
            )
        return mark

    def _mark_around(self, cells: DistinctCells, texts: list[str], example: str) -> str | None:
        """For ``texts`` that fit either mark, as the ``example`` does: that of their currency or table."""
        unit, usual = unit_key(cells.attribute.unit), self._raw.usual_decimal
        if "," in example:
            # Brackets around what is owed are a custom of those who write a decimal point.
            has_brackets = any(str(level).endswith(")") for level in cells.levels)
            return self._table_mark or (usual if has_brackets or unit.startswith(_WITH_POINTS) else None)
        if unit in _WITHOUT_CENTS:
            return ","
        is_in_doubt = self._is_point_in_doubt(cells, texts)
        if self._table_mark == "," and usual == "." and not numbers.may_be_thousands(texts):
            return None  # where commas part the cells, the 1,2 of another column may well be a list
        is_a_round_price = unit.startswith(tuple(CURRENCY_SIGNS)) and all(
            text.endswith("0") for text in texts if text
        )
        return self._table_mark or (None if is_in_doubt or is_a_round_price else usual)

    @cached_property
    def _point_is_decimal(self) -> bool:
        """If one column has decimal commas, 12.000 in another may well be twelve thousand."""
        if self._decimal:
            return self._decimal == "."
        starts = (first_texts(cells, _SAMPLE_ROWS) for cells in self._raw.columns if is_text(cells))
        return self._raw.usual_decimal == "." and not any(
            _DECIMAL_COMMA.search("\n".join(texts)) and numbers.shown_mark(texts) == "," for texts in starts
        )

    @cached_property
    def _table_mark(self) -> str | None:
        """The decimal mark that the table's unambiguous columns agree on."""
        columns = (first_texts(cells, self._raw.rows) for cells in self._raw.columns if is_text(cells))
        marks = set(map(numbers.shown_mark, columns)) - {None}
        return marks.pop() if len(marks) == 1 else None


def _as_number(attribute: Attribute) -> Attribute:
    return attribute if attribute.is_number else evolve(attribute, type="number")


def _are_given(texts: list[str]) -> np.ndarray:
    return np.fromiter(map(bool, texts), bool, len(texts))


def _strays_among_numbers(words: list[str], values: np.ndarray) -> bool:
    """Whether the words are accidents, rather than categories like the 5more of 2, 3, 4, 5more."""
    count = np.count_nonzero(~np.isnan(values))
    if 10 * len(words) <= count or (len(words) == 1 and count > 1):
        return True
    return len(set(words)) == 1 and len(np.unique(values)) > 10


def _have_codes(texts: list[str]) -> bool:
    """Whether the first of the ``texts`` include codes that would pass for numbers."""
    return any(map(_CODE.fullmatch, texts[:_SAMPLE_ROWS]))


def _are_codes(texts: list[str], distinct: np.ndarray, values: np.ndarray) -> bool:
    """Leading zeros mark codes, as do more digits than a number can hold.

    Many repeating values that include zero are padded amounts instead.
    ``distinct`` has the number of each text, and ``values`` that of each row.
    """
    if any(texts[position].isdigit() for position in np.flatnonzero(distinct >= 2.0**63)):
        return True
    if not any(text.isdigit() and text[0] == "0" and len(text) > 1 for text in texts):
        return False
    return not (np.nanmin(values) == 0 and 20 < len(np.unique(values)) < len(values) / 2)
