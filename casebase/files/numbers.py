"""Read a column of text as numbers, in the spellings that spreadsheets write."""

from collections.abc import Callable

import polars as pl

from casebase.values import MISSING_WORDS

_SYMBOLS = r"^([-+]?)[$€£¥]\s?|\s?[$€£¥%]$"
_SPACED_THOUSANDS = r"^[-+]?\d{1,3}([\s'’]\d{3})+([.,]\d+)?$"


def _pattern(decimal: str) -> str:
    group = "," if decimal == "." else r"\."
    return rf"^[-+]?(([1-9]\d{{0,2}}({group}\d{{3}})+|\d+)([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$"


def without_missing(texts: pl.Series) -> pl.Series:
    """Trim, and turn the words for "no value" into nulls."""
    texts = texts.str.strip_chars()
    return texts.set(texts.str.to_lowercase().is_in(list(MISSING_WORDS)).fill_null(False), None)


def bare(texts: pl.Series) -> pl.Series:
    """Take off currency and percent signs, and spaces between thousands."""
    texts = texts.str.replace("−", "-", literal=True).str.replace(_SYMBOLS, "${1}")
    spaced = texts.str.contains(_SPACED_THOUSANDS).fill_null(False)
    return texts.str.replace_all(r"[\s'’]", "").zip_with(spaced, texts)


def read(texts: pl.Series, decimal: str) -> pl.Series:
    """Numbers with this decimal mark; anything else becomes null."""
    plain = texts.str.replace_all("," if decimal == "." else ".", "", literal=True)
    numbers = plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return numbers.set(~texts.str.contains(_pattern(decimal)).fill_null(False), None)


def shown_mark(texts: pl.Series) -> str | None:
    """The decimal mark, if this is a column of numbers that can be read with only one."""
    texts = bare(without_missing(texts))
    fits = [mark for mark in ".," if texts.str.contains(_pattern(mark)).all()]
    return fits[0] if len(fits) == 1 else None


def read_either(texts: pl.Series, settle: Callable[[int], str]) -> pl.Series:
    """Read with the mark that fits more cells. ``settle`` chooses, given a row that reads both ways."""
    point, comma = read(texts, "."), read(texts, ",")
    if point.null_count() != comma.null_count():
        return min(point, comma, key=pl.Series.null_count)
    differing = (point != comma).arg_true()
    return comma if len(differing) and settle(differing[0]) == "," else point
