"""The forms that a column of untyped cells takes, and its distinct values."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice
from typing import Any

import numpy as np

from casebase.files.escaping import unescape
from casebase.forking import polars_may_hang
from casebase.schema.values import is_missing

Cells = Any  # an array of numbers, `PackedTexts`, a polars or pandas Series, or a list of Python values
Factors = tuple[np.ndarray, list[Any]]  # each row's position among the distinct cells, and those cells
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

    >>> factorize(["b", "a", None, "b"])
    (array([0, 1, 2, 0]), ['b', 'a', None])
    """
    if isinstance(cells, PackedTexts):
        return _of_packed(cells)
    if isinstance(cells, np.ndarray):
        return _of_numbers(cells)
    if isinstance(cells, list):
        return _of_objects(cells)
    if is_polars(cells, "Series"):
        return _of_polars(cells)
    if cells.dtype == object:
        return _of_objects(cells.to_list())
    codes, distinct = cells.array.factorize()  # pandas gives a missing cell the position -1
    return codes, [*distinct.tolist(), None]


def _tidied(text: str) -> str:
    text = text.strip()
    return unescape(text) if text.startswith("'") else text


def _of_texts(texts: Iterable[str | None]) -> Factors:
    positions: dict[str | None, int] = defaultdict(count().__next__)  # a new text gets the next position
    return np.fromiter(map(positions.__getitem__, texts), np.int64), list(positions)


def _of_packed(cells: PackedTexts) -> Factors:
    codes, written = _of_texts(cells)
    tidied = list(map(_tidied, written))
    if tidied == written:
        return codes, written
    merged, levels = _of_texts(tidied)
    return merged[codes], levels


def _of_numbers(numbers: np.ndarray) -> Factors:
    candidates, positions = _sorted_candidates(numbers)
    rows = len(numbers)
    first_rows = np.full(len(candidates), rows)
    np.minimum.at(first_rows, positions, np.arange(rows))
    order = np.argsort(first_rows)
    levels = candidates[order[: np.count_nonzero(first_rows < rows)]].tolist()
    return np.argsort(order)[positions], [None if level != level else level for level in levels]


def _sorted_candidates(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values that include all the numbers, and each number's position among them."""
    if numbers.dtype.kind in "iu" and len(numbers) and numbers.min() >= 0 and numbers.max() < len(numbers):
        return np.arange(int(numbers.max()) + 1), numbers.astype(np.int64)  # small codes need no sorting
    return np.unique(numbers, return_inverse=True)


def _of_polars(series: Any) -> Factors:
    import polars as pl

    is_simple = not (series.dtype.is_nested() or series.dtype in (pl.Object, pl.Null, pl.Decimal))
    if is_simple and len(series) > _POOL_ROWS and not polars_may_hang():
        distinct = series.unique(maintain_order=True)
        codes = series.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
        return codes.to_numpy(), distinct.to_list()
    cells = series.to_list()  # which needs no thread pool
    return _of_texts(cells) if is_text(series) else _of_objects(cells)


def _of_objects(cells: list[Any]) -> Factors:
    seen: dict[Any, int] = {}
    levels: list[Any] = []
    positions = []
    for row, cell in enumerate(cells):
        cell = None if is_missing(cell) else cell
        # The type is part of the key because True == 1. Collections are not hashable, and seldom repeat.
        key = (type(cell), cell) if cell is None or isinstance(cell, str | int | float) else row
        positions.append(seen.setdefault(key, len(seen)))
        if len(seen) > len(levels):
            levels.append(cell)
    return np.array(positions, dtype=np.int64), levels
