"""The forms that a column of untyped cells takes, and its distinct values."""

import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from casebase.factors import Factors, by_appearance, numbers_by_appearance
from casebase.files.escaping import unescape
from casebase.forking import polars_may_hang
from casebase.schema.values import is_missing

Cells = Any  # an array of numbers, `PackedTexts`, a polars or pandas Series, or a list of Python values
_POOL_ROWS = 20_000  # from here on, polars finds distinct cells faster than Python


class PackedTexts:
    """A column of a CSV file or a worksheet, held without an object for each cell.

    Each of ``parts`` is a run of cells in UTF-8 with NUL between them, or the cells themselves if one holds a NUL.
    """

    def __init__(self) -> None:
        self.parts: list[bytes | Sequence[str]] = []

    def extend(self, texts: Sequence[str]) -> None:
        """Add a run of one or more cells."""
        packed = "\0".join(texts).encode()
        self.parts.append(packed if packed.count(0) == len(texts) - 1 else texts)

    def __iter__(self) -> Iterator[str]:
        runs = (part.decode().split("\0") if isinstance(part, bytes) else part for part in self.parts)
        return chain.from_iterable(runs)


def is_polars(value: Any, class_name: str) -> bool:
    """Whether the value is of this polars class. Asking does not load polars."""
    return isinstance(value, getattr(sys.modules.get("polars"), class_name, ()))


def is_text(cells: Cells) -> bool:
    """Whether the column's form allows nothing but text."""
    return isinstance(cells, PackedTexts) or (is_polars(cells, "Series") and is_polars(cells.dtype, "String"))


def first_texts(cells: Cells, rows: int) -> set[str]:
    """The distinct texts in the first rows of a column for which `is_text` holds."""
    if isinstance(cells, PackedTexts):
        return set(map(_tidied, set(islice(cells, rows))))
    return set(cells.slice(0, rows).to_list()) - {None}


def factorize(cells: Cells) -> Factors:
    """Each row's position among the distinct cells, and those cells in order of first appearance.

    >>> factorize([1, True, float("nan"), 1])
    Factors(codes=array([0, 1, 2, 0]), levels=[1, True, None])
    """
    if isinstance(cells, PackedTexts):
        return _of_packed(cells)
    if isinstance(cells, np.ndarray):
        return numbers_by_appearance(cells)
    if isinstance(cells, list):
        return _of_objects(cells)
    if is_polars(cells, "Series"):
        return _of_polars(cells)
    if cells.dtype == object:
        return _of_objects(cells.to_list())
    codes, distinct = cells.array.factorize()  # pandas gives a missing cell the position -1
    return Factors(codes, [*distinct.tolist(), None])


def _tidied(text: str) -> str:
    text = text.strip()
    return unescape(text) if text.startswith("'") else text


def _of_packed(cells: PackedTexts) -> Factors:
    codes, written = by_appearance(cells)
    tidied = list(map(_tidied, written))
    if tidied == written:
        return Factors(codes, written)
    merged, levels = by_appearance(tidied)
    return Factors(merged[codes], levels)


def _of_polars(series: Any) -> Factors:
    import polars as pl

    is_simple = not (series.dtype.is_nested() or series.dtype in (pl.Object, pl.Null, pl.Decimal))
    if is_simple and len(series) > _POOL_ROWS and not polars_may_hang():
        distinct = series.unique(maintain_order=True)
        codes = series.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
        return Factors(codes.to_numpy(), distinct.to_list())
    cells = series.to_list()  # which needs no thread pool
    return by_appearance(cells) if is_text(series) else _of_objects(cells)


def _of_objects(cells: list[Any]) -> Factors:
    def key_of(row: int, cell: Any) -> Any:
        """A plain cell with its type, because True == 1. Any other may not be hashable, so its row stands for it."""
        if is_missing(cell):
            return None, None
        return (type(cell), cell) if isinstance(cell, str | int | float) else row

    codes, keys = by_appearance(map(key_of, range(len(cells)), cells, strict=True))
    return Factors(codes, [cells[key] if isinstance(key, int) else key[1] for key in keys])
