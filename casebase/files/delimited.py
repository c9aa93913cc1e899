"""Read CSV and its kin: find the separator, and split the lines into cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

from casebase.errors import InputError
from casebase.files import grid
from casebase.files.header import Line, is_number, usual_width
from casebase.files.limits import MAX_ROW_CELLS
from casebase.files.lines import read_lines
from casebase.files.options import ReadOptions
from casebase.files.raw import Raw
from casebase.files.tabs import requoted
from casebase.schema.schema import MAX_ATTRIBUTES
from casebase.schema.values import MAX_TEXT

_LINED_UP_NUMBERS = re.compile(r"[\d.] {2,}[-\d]")


class _TooManyCellsError(InputError):
    """A row is too wide to be split."""


def read_delimited(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    """Yield the file whole, or ``batch`` rows at a time."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT))
    lines = read_lines(path, options.encoding)
    sample = list(islice(lines, grid.SAMPLE))
    separator = options.separator or _separator(sample)
    separator = separator.replace("\\t", "\t")
    if len(separator) != 1:
        raise InputError(f"--separator takes one character, got {separator!r}", "separator")
    rows = _rows(_prepared(chain(sample, lines), separator, sample), separator, strict=True)
    return grid.to_raw(rows, options, None if separator == ";" else ".", batch)


def _separator(sample: list[str]) -> str:
    fits = {mark: _fit(sample, mark) for mark in ",;\t|"}
    best = max(fits, key=fits.__getitem__)
    # Columns that are lined up with spaces may have a tab among them.
    is_lined_up = best == "\t" and all(_LINED_UP_NUMBERS.search(line) for line in sample[1:] if line.strip())
    return " " if _is_parted_by_spaces(sample, 0 if is_lined_up else fits[best][0]) else best


def _is_parted_by_spaces(sample: list[str], rival_rows: int) -> bool:
    """Whether spaces give more rows one width than any mark does, and not as one column of names would."""
    try:
        rows = [cells for _, cells in _rows(_prepared(sample, " ", sample), " ", strict=False) if cells]
    except InputError:
        return False
    width, count = usual_width(rows)
    table = list(dropwhile(lambda cells: len(cells) != width, rows))
    if count <= max(rival_rows, 1) or count < len(table):
        return False
    has_numbers = any(all(map(is_number, column)) for column in zip(*table[1:], strict=True))
    return has_numbers or (width > 2 and table == rows)


def _prepared(lines: Iterable[str], separator: str, sample: list[str]) -> Iterable[str]:
    """The ``lines`` as the csv module can read them."""
    if separator == " ":
        return (line.replace("\t", " ").strip() + "\n" for line in lines)
    if separator != "\t":
        return lines
    rows = [line.rstrip("\r\n").split("\t") for line in sample if "\t" in line]
    # A program that quotes even the column names quotes everything properly.
    if not rows or all(name.startswith('"') and name.endswith('"') for name in rows[0]):
        return lines
    return requoted(lines, usual_width(rows)[0] - 1)


def _fit(sample: list[str], mark: str) -> tuple[int, bool, int]:
    """Ranks a separator. The best gives the most rows the same number of cells."""
    rows = []
    try:
        for _, cells in _rows(_prepared(sample, mark, sample), mark, strict=False):
            if cells:
                rows.append(cells)
    except _TooManyCellsError:  # the mark stays in the running, so that the refusal names the true cause
        return max(usual_width(rows)[1], 1), mark != ",", MAX_ROW_CELLS
    except InputError:
        return 0, False, 0
    width, count = usual_width(rows)
    return count, bool(count) and mark != ",", width


def _rows(lines: Iterable[str], separator: str, strict: bool) -> Iterator[Line]:
    start = 1  # the line on which the current row starts

    def checked() -> Iterator[str]:
        """The csv module would build a row of any width, so count its cells beforehand."""
        separators = 0
        for number, line in enumerate(lines, 1):
            if number > start:  # a quoted cell goes on
                separators += _count_separators('"' + line, separator)
            elif len(line) >= MAX_ROW_CELLS and line.count(separator) >= MAX_ROW_CELLS:
                separators = _count_separators(line, separator)
            else:
                separators = 0
            if separators >= MAX_ROW_CELLS:
                raise _TooManyCellsError(
                    f"line {start} has more than {MAX_ROW_CELLS:,} cells; the limit is "
                    f"{MAX_ATTRIBUTES:,} columns, or {MAX_ROW_CELLS:,} with the empty ones"
                )
            yield line

    reader = csv.reader(checked(), delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {start}: {error}; check the quotes on that line") from None


def _count_separators(line: str, separator: str) -> int:
    """Those outside quotes, up to the limit."""
    mark = re.escape(separator)
    cell = re.compile(rf' *+(?:"(?:[^"]++|"")*+)?+[^{mark}]*+{mark}')
    count = position = 0
    while count < MAX_ROW_CELLS and (match := cell.match(line, position)):
        count += 1
        position = match.end()
    return count
