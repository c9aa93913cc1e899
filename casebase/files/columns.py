"""Give raw cells a type: the one that the schema has, or the one that they show."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np
import orjson
from attrs import evolve

from casebase.errors import InputError, shown
from casebase.files import numbers
from casebase.files.cells import Cells, Factors, PackedTexts, factorize, first_texts, is_text
from casebase.files.limits import MAX_NESTING, NUMBER_LIMIT
from casebase.files.options import ReadOptions
from casebase.files.raw import Raw
from casebase.files.table import Column
from casebase.schema import dates
from casebase.schema.attributes import Attribute
from casebase.schema.types.base import AttributeType
from casebase.schema.types.lists import Set, Vector
from casebase.schema.types.numbers import Number
from casebase.schema.values import MAX_MAGNITUDE, MISSING_WORDS, caseless

_SENTENCE_WORDS = 5  # at this many words a cell on average, a column is free text
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_LONG = 2**53  # from here on, a float cannot tell whole numbers apart
_STARTS_LIKE_NUMBER = re.compile(r"\W*+\d")
_DECIMAL_COMMA = re.compile(r",(?<=\d,)\d")
_NOT_THOUSANDS = re.compile(rb"[.,](?![0-9]{3}(?![0-9]))")
_DATE_HINT = re.compile(r"\d.*[-/. ].*[-/. ].*\d|[A-Za-z]{3,9}\.? \d.* \d")


class ColumnReader:
    """Types the columns of one raw table. Errors name the line, the column and the way out."""

    def __init__(self, raw: Raw, options: ReadOptions) -> None:
        self._raw = raw
        self._options = options
        self._missing = {caseless(word) for word in options.missing}

    def read(self, attribute: Attribute, cells: Cells) -> Column:
        """The cells in the attribute's type, or in the type that they show if that is still open."""
        if not (attribute.is_number or attribute.is_open):
            return self._parsed(attribute, *self._levels(attribute, cells))
        values = None if self._missing else self._quick_numbers(cells)
        if values is not None:
            largest = self._largest(attribute, values)
            if 0 <= largest < _LONG:
                return Column(_as_number(attribute), values)
            if isinstance(cells, np.ndarray):
                if largest < 0:
                    return Column(attribute, values)
                return self._parsed(_as_number(attribute), *factorize(cells))
        codes, levels = self._levels(attribute, cells)
        column = None if any(map(_is_collection, levels)) else self._as_numbers(attribute, codes, levels)
        return column or self._inferred(attribute, codes, levels)

    def _levels(self, attribute: Attribute, cells: Cells) -> Factors:
        codes, levels = factorize(cells)
        if self._missing:
            texts = self._texts(attribute, codes, levels)
            levels = [
                None if caseless(text) in self._missing else level
                for level, text in zip(levels, texts, strict=True)
            ]
        return codes, levels

    def _texts(self, attribute: Attribute, codes: np.ndarray, levels: list[Any]) -> list[str]:
        texts: list[str] = []
        try:
            for level in levels:
                texts.append("" if level is None else str(level))
        except RecursionError:
            message = f"nested more than {MAX_NESTING} levels deep"
            self._fail(attribute, np.argmax(codes == len(texts)), message)
        except ValueError:
            message = f"a number has thousands of digits; {NUMBER_LIMIT}"
            self._fail(attribute, np.argmax(codes == len(texts)), message)
        return texts

    def _fail(self, attribute: Attribute, row: Any, message: str) -> NoReturn:
        place = f"{self._raw.locate(int(row))}, column {attribute.name}"
        raise InputError(f"{place}: {message}", attribute.name)

    def _quick_numbers(self, cells: Cells) -> np.ndarray | None:
        """Each row's number, if the column is plain enough to be read without a look at each distinct cell."""
        if isinstance(cells, np.ndarray):
            return cells.astype(np.float64, copy=False)
        if not isinstance(cells, PackedTexts):
            return None
        parts = [part for part in cells.parts if isinstance(part, bytes)]
        if len(parts) < len(cells.parts):
            return None
        marks = [mark for mark in ".," if any(mark.encode() in part for part in parts)]
        if len(marks) == 2:
            return None
        runs = [np.empty(0)]
        for part in parts:
            run = numbers.from_packed(part.replace(b",", b"."))
            if run is None or (np.abs(run) >= _LONG).any():  # long digits may be a code
                return None
            runs.append(run)
        return None if marks and not self._is_decimal(marks[0], parts) else np.concatenate(runs)

    def _is_decimal(self, mark: str, parts: list[bytes]) -> bool:
        """Whether the only mark in a column of numbers is surely the decimal mark."""
        if self._options.decimal:
            return mark == self._options.decimal
        return any(map(_NOT_THOUSANDS.search, parts)) or (mark == "." and self._point_is_decimal)

    def _largest(self, attribute: Attribute, values: np.ndarray) -> float:
        """The largest size among the rows' numbers, or -1 if all are missing. Refuses one over the limit."""
        largest = np.fmax.reduce(np.abs(values), initial=-1)
        if largest > MAX_MAGNITUDE:
            row = np.nanargmax(np.abs(values))
            self._fail(attribute, row, f"expected {Number.expected}, got {values[row]}; {NUMBER_LIMIT}")
        return largest

    def _as_numbers(self, attribute: Attribute, codes: np.ndarray, levels: list[Any]) -> Column | None:
        """The column as numbers, or None when it is not a column of numbers."""
        known = attribute.is_number
        texts = plain = numbers.without_missing(self._texts(attribute, codes, levels))
        distinct = numbers.from_plain(texts)
        if distinct is None or not self._point_is_decimal:
            if not known and not any(map(_STARTS_LIKE_NUMBER.match, texts)):
                return None
            plain = self._respelled(attribute, codes, list(map(numbers.bare, texts)))
            distinct = numbers.to_floats(plain)
        values = distinct[codes]
        words = codes[(np.isnan(distinct) & _are_given(texts))[codes]]
        if len(words):
            if known or _strays_among_numbers([texts[code] for code in words.tolist()], values):
                row = np.argmax(codes == words[0])
                self._fail(attribute, row, _stray_message(attribute, texts[words[0]], "numbers"))
            return None
        if not known and (np.isnan(values).all() or _are_codes(texts, distinct, values)):
            return None
        if self._largest(attribute, values) < _LONG:
            return Column(_as_number(attribute), values)
        # Keep every digit. The text of a Decimal may have an exponent, which would make it a float.
        exact = [
            level if text and isinstance(level, Decimal) else text
            for level, text in zip(levels, plain, strict=True)
        ]
        return self._parsed(_as_number(attribute), codes, exact)

    def _respelled(self, attribute: Attribute, codes: np.ndarray, texts: list[str]) -> list[str]:
        """The distinct texts as programs write numbers, read with the decimal mark that fits more rows."""
        if self._options.decimal:
            return numbers.respelled(texts, self._options.decimal)
        point, comma = numbers.respelled(texts, "."), numbers.respelled(texts, ",")
        point_rows, comma_rows = _are_given(point)[codes].sum(), _are_given(comma)[codes].sum()
        if point_rows != comma_rows:
            return point if point_rows > comma_rows else comma
        as_point, as_comma = numbers.to_floats(point), numbers.to_floats(comma)
        differing = ((as_point < as_comma) | (as_point > as_comma))[codes]  # != would hold for NaN
        if not differing.any():
            return point
        row = np.argmax(differing)
        text = texts[codes[row]]
        mark = self._table_mark or ("." in text and self._raw.usual_decimal)
        if not mark:
            message = f"{text!r} could have a decimal mark or a thousands mark"
            self._fail(attribute, row, f"{message}. Pass --decimal . or --decimal ,")
        return comma if mark == "," else point

    @cached_property
    def _point_is_decimal(self) -> bool:
        """If one column has decimal commas, 12.000 in another may well be twelve thousand."""
        if self._options.decimal:
            return self._options.decimal == "."
        starts = (first_texts(cells, 2000) for cells in self._raw.columns if is_text(cells))
        return self._raw.usual_decimal == "." and not any(
            _DECIMAL_COMMA.search("\n".join(texts)) and numbers.shown_mark(texts) == "," for texts in starts
        )

    @cached_property
    def _table_mark(self) -> str | None:
        """The decimal mark that the table's unambiguous columns agree on."""
        columns = (first_texts(cells, self._raw.rows) for cells in self._raw.columns if is_text(cells))
        marks = set(map(numbers.shown_mark, columns)) - {None}
        return marks.pop() if len(marks) == 1 else None

    def _inferred(self, attribute: Attribute, codes: np.ndarray, levels: list[Any]) -> Column:
        if attribute.is_open:
            attribute = evolve(attribute, type=self._type_of(attribute, codes, levels))
        return self._parsed(attribute, codes, levels)

    def _type_of(self, attribute: Attribute, codes: np.ndarray, levels: list[Any]) -> str:
        given = [v for v in levels if v is not None and not (isinstance(v, str) and not v.strip())]
        telling = [v for v in given if not (isinstance(v, str) and caseless(v) in MISSING_WORDS)]
        if not telling:
            return "category" if given else "auto"
        if any(_is_collection(v) for v in telling) or all(
            str(v).startswith("[") and _fits(Set(), v) for v in telling
        ):
            return "vector" if _are_vectors(telling) else "set"
        texts = [str(v) for v in telling]
        if len(texts) <= 8 and {caseless(text) for text in texts} <= {"true", "false"}:
            return "boolean"
        if sum(map(_is_date, texts[:100])) * 2 > len(texts[:100]):
            strays = [text for text in texts if not _is_date(text)]
            if len(strays) > max(1, len(texts) // 10):
                return "category"
            if strays:
                row = np.argmax(codes == levels.index(strays[0]))
                self._fail(attribute, row, _stray_message(attribute, strays[0], "dates"))
            return "date"
        sentences = sum(len(text.split()) for text in texts) >= _SENTENCE_WORDS * len(texts)
        return "text" if sentences and 2 * len(texts) > len(codes) else "category"

    def _parsed(self, attribute: Attribute, codes: np.ndarray, levels: list[Any]) -> Column:
        parse: Callable[[Any], Any] = attribute.parse
        if attribute.type == "date":
            parse = partial(_parse_date, attribute, self._day_first(levels))
        parsed = []
        for level in levels:
            try:
                parsed.append(parse(level))
            except InputError as error:
                message = str(error).removeprefix(f"{attribute.name}: ")
                if "month first" in message:
                    message += ", or pass --day-first or --month-first"
                self._fail(attribute, np.argmax(codes == len(parsed)), message)
        return Column(attribute, codes, parsed)

    def _day_first(self, levels: list[Any]) -> bool | None:
        """The order given, or the one that the first telling date shows; the rest must follow it."""
        if self._options.day_first is not None:
            return self._options.day_first
        for level in levels:
            if isinstance(level, str) and not level[:4].isdigit():
                day, month = _is_date(level, True), _is_date(level, False)
                if day != month:
                    return day
        return None


def _as_number(attribute: Attribute) -> Attribute:
    return attribute if attribute.is_number else evolve(attribute, type="number")


def _are_given(texts: list[str]) -> np.ndarray:
    return np.fromiter(map(bool, texts), bool, len(texts))


def _are_vectors(collections: list[Any]) -> bool:
    """Lists of numbers, all of one length. Long whole numbers are ids, which a vector would round."""
    lengths = set()
    for items in collections:
        if isinstance(items, set | frozenset):
            return False
        try:
            vector = Vector().parse(items)
        except (ValueError, TypeError, ArithmeticError):
            return False
        if max(map(abs, vector)) >= _LONG:
            members = orjson.loads(items) if isinstance(items, str) else items
            long = [member for member, number in zip(members, vector, strict=True) if abs(number) >= _LONG]
            if not all(isinstance(member, float | np.floating) for member in long):
                return False
        lengths.add(len(vector))
    return len(lengths) == 1


def _is_collection(value: Any) -> bool:
    return isinstance(value, _COLLECTIONS)


def _parse_date(attribute: Attribute, day_first: bool | None, level: Any) -> Any:
    if day_first is not None and isinstance(level, str) and caseless(level) not in MISSING_WORDS:
        try:
            return dates.parse_date(level, day_first)
        except ValueError:
            order = "day" if day_first else "month"
            raise InputError(f"{shown(level)} is not a date that starts with the {order}") from None
    return attribute.parse(level)


def _is_date(text: str, day_first: bool | None = None) -> bool:
    try:
        return len(text) < 50 and bool(_DATE_HINT.search(text) and dates.parse_date(text, day_first))
    except ValueError as error:
        return isinstance(error, dates.AmbiguousDateError)


def _fits(kind: AttributeType, value: Any) -> bool:
    try:
        kind.parse(value)
    except (ValueError, TypeError):
        return False
    return True


def _stray_message(attribute: Attribute, word: str, what: str) -> str:
    return (
        f"{shown(word)} stands in a column of {what}. Mend it, pass --missing {shown(word)} if it means "
        f"no value, or give the column the type category (--type {attribute.name}=category)"
    )


def _strays_among_numbers(words: list[str], values: np.ndarray) -> bool:
    """Whether the words are accidents, rather than categories like the 5more of 2, 3, 4, 5more."""
    count = np.count_nonzero(~np.isnan(values))
    if 10 * len(words) <= count or (len(words) == 1 and count > 1):
        return True
    return len(set(words)) == 1 and len(np.unique(values)) > 10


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
