"""Give raw cells a type: the one that the schema has, or the one that they show."""

import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np
import polars as pl
from attrs import evolve

from casebase import dates
from casebase.errors import InputError, shown
from casebase.files import numbers
from casebase.files.options import ReadOptions
from casebase.files.raw import Cells, Raw, factorize
from casebase.files.table import Column
from casebase.schema import Attribute
from casebase.values import MAX_MAGNITUDE, MISSING_WORDS, TYPES, fold

_SENTENCE_WORDS = 5  # at this many words a cell on average, a column is free text
_DATE_HINT = re.compile(r"\d.*[-/. ].*[-/. ].*\d|[A-Za-z]{3,9}\.? \d.* \d")


class ColumnReader:
    """Types the columns of one raw table. Errors name the line, the column and the way out."""

    def __init__(self, raw: Raw, options: ReadOptions) -> None:
        self._raw = raw
        self._options = options
        self._missing = {fold(word) for word in options.missing}

    def read(self, attribute: Attribute, cells: Cells) -> Column:
        if attribute.type not in ("number", "auto"):
            return self._parsed(attribute, *self._levels(cells))
        if isinstance(cells, np.ndarray) and not self._missing:
            return self._numbers(attribute, cells, cells.astype(np.float64, copy=False))
        original = cells
        if not (isinstance(cells, pl.Series) and cells.dtype == pl.String):
            codes, levels = self._levels(cells)
            if any(map(_is_collection, levels)):
                return self._inferred(attribute, codes, levels)
            texts = [
                None if level is None else str(level).encode(errors="replace").decode() for level in levels
            ]
            cells = pl.Series(texts, dtype=pl.String).gather(codes)
        values = self._as_numbers(attribute, cells)
        if values is None:
            return self._inferred(attribute, *self._levels(original))
        return self._numbers(attribute, cells, values)

    def _levels(self, cells: Cells) -> tuple[np.ndarray, list[Any]]:
        codes, levels = factorize(cells)
        if self._missing:
            levels = [None if fold(str(level)) in self._missing else level for level in levels]
        return codes, levels

    def _fail(self, attribute: Attribute, row: Any, message: str) -> NoReturn:
        place = f"{self._raw.locate(int(row))}, column {attribute.name}"
        raise InputError(f"{place}: {message}", attribute.name)

    def _numbers(self, attribute: Attribute, cells: Cells, values: np.ndarray) -> Column:
        number = attribute if attribute.type == "number" else evolve(attribute, type="number")
        largest = np.fmax.reduce(np.abs(values), initial=-1)
        if largest > MAX_MAGNITUDE:
            row = np.nanargmax(np.abs(values))
            self._fail(attribute, row, f"expected {number.kind.expected}, got {values[row]}")
        if largest >= 2**53:  # keep every digit of a long whole number
            cells = [
                cell if str(cell).lstrip("-").isdigit() else value
                for cell, value in zip(cells, values.tolist(), strict=True)
            ]
            return self._parsed(number, *factorize(cells))
        return Column(number if largest >= 0 else attribute, values)

    def _as_numbers(self, attribute: Attribute, cells: pl.Series) -> np.ndarray | None:
        """The column's numbers, or None when it is not a column of numbers."""
        known = attribute.type == "number"
        if self._missing:
            cells = cells.set(cells.str.to_lowercase().is_in(list(self._missing)).fill_null(False), None)
        texts, values = cells, cells.cast(pl.Float64, strict=False).fill_nan(None)
        plain = (
            self._options.decimal or (self._raw.usual_decimal if not self._has_decimal_commas else None)
        ) == "."
        if not plain or values.null_count() > cells.null_count():
            texts = numbers.without_missing(cells)
            values = texts.cast(pl.Float64, strict=False)
            if not plain or values.null_count() > texts.null_count():
                if not known and not texts.str.contains(r"^\W*\d").any():
                    return None
                values = self._spelled_numbers(attribute, numbers.bare(texts))
        words = values.is_null() & texts.is_not_null()
        if words.any():
            if known or _strays_among_numbers(texts.filter(words), values):
                row = words.arg_true()[0]
                self._fail(attribute, row, _stray_message(attribute, texts[row], "numbers"))
            return None
        if not known and (values.is_null().all() or _are_codes(texts, values)):
            return None
        return values.to_numpy()

    def _spelled_numbers(self, attribute: Attribute, texts: pl.Series) -> pl.Series:
        if self._options.decimal:
            return numbers.read(texts, self._options.decimal)

        def settle(row: int) -> str:
            mark = self._table_mark or ("." in texts[row] and self._raw.usual_decimal)
            if not mark:
                message = f"{texts[row]!r} could have a decimal mark or a thousands mark"
                self._fail(attribute, row, f"{message}. Pass --decimal . or --decimal ,")
            return mark

        return numbers.read_either(texts, settle)

    @cached_property
    def _has_decimal_commas(self) -> bool:
        """If one column has them, 12.000 in another may well be twelve thousand."""
        starts = (cells.head(2000) for cells in self._text_columns)
        return any(
            cells.str.contains(r"\d,\d").any() and numbers.shown_mark(cells) == "," for cells in starts
        )

    @property
    def _text_columns(self) -> list[pl.Series]:
        return [c for c in self._raw.columns if isinstance(c, pl.Series) and c.dtype == pl.String]

    @cached_property
    def _table_mark(self) -> str | None:
        """The decimal mark that the table's unambiguous columns agree on."""
        marks = set(map(numbers.shown_mark, self._text_columns)) - {None}
        return marks.pop() if len(marks) == 1 else None

    def _inferred(self, attribute: Attribute, codes: np.ndarray, levels: list[Any]) -> Column:
        if attribute.type == "auto":
            attribute = evolve(attribute, type=self._type_of(attribute, codes, levels))
        return self._parsed(attribute, codes, levels)

    def _type_of(self, attribute: Attribute, codes: np.ndarray, levels: list[Any]) -> str:
        given = [v for v in levels if v is not None and not (isinstance(v, str) and not v.strip())]
        telling = [v for v in given if not (isinstance(v, str) and fold(v) in MISSING_WORDS)]
        if not telling:
            return "category" if given else "auto"
        if any(_is_collection(v) for v in telling) or all(
            str(v).startswith("[") and _fits("set", v) for v in telling
        ):
            numeric = all(not isinstance(v, set | frozenset) and _fits("vector", v) for v in telling)
            return (
                "vector" if numeric and len({len(TYPES["vector"].parse(v)) for v in telling}) == 1 else "set"
            )
        texts = [str(v) for v in telling]
        if len(texts) <= 8 and {fold(text) for text in texts} <= {"true", "false"}:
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


def _is_collection(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset | np.ndarray)


def _parse_date(attribute: Attribute, day_first: bool | None, level: Any) -> Any:
    if day_first is not None and isinstance(level, str) and fold(level) not in MISSING_WORDS:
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


def _fits(type_name: str, value: Any) -> bool:
    try:
        TYPES[type_name].parse(value)
    except (ValueError, TypeError):
        return False
    return True


def _stray_message(attribute: Attribute, word: str, what: str) -> str:
    return (
        f"{shown(word)} stands in a column of {what}. Mend it, pass --missing {shown(word)} if it means "
        f"no value, or give the column the type category (--type {attribute.name}=category)"
    )


def _strays_among_numbers(words: pl.Series, values: pl.Series) -> bool:
    """Whether the words are accidents, rather than categories like the 5more of 2, 3, 4, 5more."""
    count = len(values) - values.null_count()
    if 10 * len(words) <= count or (len(words) == 1 and count > 1):
        return True
    return words.n_unique() == 1 and values.n_unique() > 10


def _are_codes(texts: pl.Series, values: pl.Series) -> bool:
    """Leading zeros mark codes, as do more digits than a number can hold.

    Many repeating values that include zero are padded amounts instead.
    """
    if texts.filter(values >= 2.0**63).str.contains(r"^\d+$").any():
        return True
    if not texts.filter(texts.str.starts_with("0")).str.contains(r"^0\d+$").any():
        return False
    return not (values.min() == 0 and 20 < values.n_unique() < len(values) / 2)
