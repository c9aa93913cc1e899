"""Rows of text, as a CSV file or a worksheet has them: find the header and make columns."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from casebase.errors import InputError, shown
from casebase.files.cells import PackedTexts, factorize
from casebase.files.escaping import unescape
from casebase.files.raw import Raw
from casebase.progress import notices
from casebase.schema.attributes import MAX_ATTRIBUTES

Line = tuple[int, list[str]]  # a line number and the cells that start there
SAMPLE = 50
_CHUNK_CELLS = 100_000
_NUMBER = re.compile(r"\s*[-+]?\d+([.,]\d+)?\s*")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    counts = Counter(len(row) for row in rows if len(row) > 1)
    width, count = max(counts.items(), key=lambda item: item[::-1], default=(1, 0))
    return (width, count) if 2 * count >= len(rows) or count > 1 else (1, 0)


def to_raw(
    lines: Iterator[Line], header_line: int | None, usual_decimal: str | None, batch: int | None
) -> Iterator[Raw]:
    """Yield the table whole, or in batches.

    Args:
        lines: The rows, with any titles above the header.
        header_line: The line that has the column names, if the user gave it.
        usual_decimal: See `Raw`.
        batch: The number of rows to yield at a time, or None for all.
    """
    lines = (line for line in lines if line[1] and (line[1][0].strip() or "".join(line[1]).strip()))
    sample = list(islice((line for line in lines if line[0] >= (header_line or 0)), SAMPLE))
    if not sample:
        raise InputError("the file has no header and no rows")
    start = 0 if header_line else _find_header(sample)
    header = [unescape(cell.strip()) for cell in sample[start][1]]
    while not header[-1]:
        header.pop()
    if len(header) > MAX_ATTRIBUTES:
        raise InputError(
            f"line {sample[start][0]} has {len(header):,} columns; the limit is {MAX_ATTRIBUTES:,}"
        )
    body = (
        _fitted(line, header) if len(line[1]) != len(header) else line
        for line in chain(sample[start + 1 :], lines)
    )
    raw = _columns(header, islice(body, batch), usual_decimal)
    yield raw
    while raw.rows == batch and (raw := _columns(header, islice(body, batch), usual_decimal)).rows:
        yield raw


def _find_header(sample: list[Line]) -> int:
    """Pass over titles and notes: rows that fill few of the table's columns."""
    filled = [[i for i, cell in enumerate(cells) if cell.strip()] for _, cells in sample]
    width = min(usual_width([cells for _, cells in sample])[0], len(set(chain(*filled))))
    start = next(
        (i for i, used in enumerate(filled) if 2 * len(used) > width or used == list(range(1, width))), 0
    )
    line, cells = sample[start]
    if sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) * 2 >= len(filled[start]):
        raise InputError(
            f"line {line} looks like data, not column names. Add a header, "
            f"or pass --header-line {line} if these are the names"
        )
    if start:
        notices.warning(f"Took line {line} as the header and passed over the text above it.")
    return start


def _fitted(line: Line, header: list[str]) -> Line:
    number, cells = line
    if len(cells) < len(header) or "".join(cells[len(header) :]).strip():
        raise InputError(
            f"line {number} has {len(cells)} cells but the header has {len(header)}: "
            f"{shown(','.join(cells))}. Mend that line, or pass --separator or --header-line"
        )
    return number, cells[: len(header)]


def _columns(header: list[str], body: Iterator[Line], usual_decimal: str | None) -> Raw:
    columns = [PackedTexts() for _ in header]
    numbers: list[int] = []
    last: list[str] = []
    while chunk := list(islice(body, _CHUNK_CELLS // len(header))):
        numbers += [number for number, _ in chunk]
        last = chunk[-1][1]
        for column, cells in zip(columns, zip(*[cells for _, cells in chunk], strict=True), strict=True):
            column.extend(cells)
    if last and _TOTAL.fullmatch(last[0].strip()) and _last_is_unique(columns[0]):
        raise InputError(f"line {numbers[-1]} looks like a row of totals, not a case; delete it")
    named = [
        (name or f"column_{position}", column)
        for position, (name, column) in enumerate(zip(header, columns, strict=True), 1)
        if name or any(factorize(column).levels)
    ]
    lines = np.array(numbers)
    names, kept = [name for name, _ in named], [column for _, column in named]
    return Raw(names, kept, len(lines), lambda row: f"line {lines[row]}", usual_decimal)


def _last_is_unique(column: PackedTexts) -> bool:
    codes = factorize(column).codes
    return codes[-1] not in codes[:-1]
