"""Rows of text, as a CSV file or a worksheet has them: find the header and make columns."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from casebase.errors import InputError, shown
from casebase.files.cells import PackedTexts, factorize
from casebase.files.escaping import unescape
from casebase.files.header import Line, find_header, first_case
from casebase.files.options import ReadOptions
from casebase.files.raw import Raw
from casebase.schema.schema import MAX_ATTRIBUTES

SAMPLE = 50
_CHUNK_CELLS = 100_000
_TOTAL = re.compile(
    r"((grand )?totals?|sum|(gesamt)?summe|gesamt|totale|totaal|somme|suma|razem|jumlah|итого|合计|合計|总计):?",
    re.IGNORECASE,
)


def to_raw(
    lines: Iterator[Line], options: ReadOptions, usual_decimal: str | None, batch: int | None
) -> Iterator[Raw]:
    """Yield the table whole, or in batches.

    Args:
        lines: The rows, with any titles above the header.
        options: What the user has said of the header.
        usual_decimal: See `Raw`.
        batch: The number of rows to yield at a time, or None for all.
    """
    lines = (line for line in lines if line[1] and (line[1][0].strip() or "".join(line[1]).strip()))
    sample = list(islice((line for line in lines if line[0] >= (options.header_line or 0)), SAMPLE))
    if not sample:
        raise InputError("the file has no header and no rows")
    if options.header:
        start = 0 if options.header_line else find_header(sample, options.known_names)
        header, rows = [unescape(cell.strip()) for cell in sample[start][1]], sample[start + 1 :]
        while not header[-1]:
            header.pop()
    else:
        start = first_case(sample)
        header, rows = [""] * len(sample[start][1]), sample[start:]
    if len(header) > MAX_ATTRIBUTES:
        raise InputError(
            f"line {sample[start][0]} has {len(header):,} columns; the limit is {MAX_ATTRIBUTES:,}"
        )
    body = (_fitted(line, header) if len(line[1]) != len(header) else line for line in chain(rows, lines))
    raw = _columns(header, islice(body, batch), usual_decimal)
    yield raw
    while raw.rows == batch and (raw := _columns(header, islice(body, batch), usual_decimal)).rows:
        yield raw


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
        _refuse_a_second_header(header, chunk)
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
    return Raw(names, kept, len(lines), lambda row: f"line {lines[row]}", usual_decimal, may_join=any(header))


def _refuse_a_second_header(header: list[str], lines: list[Line]) -> None:
    for number, cells in lines if len(header) > 1 else ():
        if cells == header:
            raise InputError(f"line {number} repeats the header, as where two files were joined; delete it")


def _last_is_unique(column: PackedTexts) -> bool:
    codes = factorize(column).codes
    return codes[-1] not in codes[:-1]
