"""Read the ARFF files of Weka and OpenML."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from casebase.errors import InputError
from casebase.files.limits import MAX_EMPTY_CELLS
from casebase.files.lines import read_lines
from casebase.files.options import ReadOptions
from casebase.files.raw import Raw
from casebase.schema.dates import parse_date
from casebase.schema.schema import MAX_ATTRIBUTES

# The library reads no dates, and rounds the numbers of an integer attribute. As text, both reach our own readers.
_READ_AS_TEXT = re.compile(r"""(?i)^(@attribute\s+(?:'[^']*'|"[^"]*"|\S+))\s+(?:date\b.*|integer\s*)$""")
_DATE_ORDER = re.compile(r"""\s(?i:date)\s+["']?([dM])[dM]*[-/. ]""")


def read_arff(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    """Yield the file whole. A nominal attribute stays one of labels, even if those are digits."""
    import arff

    lines = [line.strip() for line in read_lines(path, options.encoding)]
    orders = [_DATE_ORDER.search(line) for line in lines if _declares_an_attribute(line)]
    lines = [_READ_AS_TEXT.sub(r"\1 string", line) for line in lines]
    lines = [" ".join(line.split(maxsplit=1)) if line.startswith("@") else line for line in lines]
    _check_size(lines)
    try:
        content = arff.load(iter(lines))
    except (arff.ArffException, ValueError) as error:
        raise InputError(f"not valid ARFF: {_described(error)}") from None
    attributes, rows = content["attributes"], content["data"]
    columns = [[row[position] for row in rows] for position in range(len(attributes))]
    for cells, order in zip(columns, orders, strict=False):
        if order:
            cells[:] = [_as_date(cell, day_first=order[1] == "d") for cell in cells]
    labelled = frozenset(name for name, kind in attributes if isinstance(kind, list))
    yield Raw([name for name, _ in attributes], columns, len(rows), labelled=labelled)


def _declares_an_attribute(line: str) -> bool:
    return line[:10].lower() == "@attribute"


def _as_date(cell: Any, day_first: bool) -> Any:
    try:
        return parse_date(cell, day_first) if isinstance(cell, str) else cell
    except ValueError:
        return cell  # the reader of the column names its row


def _check_size(lines: list[str]) -> None:
    columns = sum(map(_declares_an_attribute, lines))
    if columns > MAX_ATTRIBUTES:
        raise InputError(f"the file has {columns:,} columns; the limit is {MAX_ATTRIBUTES:,}")
    if columns * sum(line.startswith("{") for line in lines) > MAX_EMPTY_CELLS:
        raise InputError(f"its sparse rows stand for more than the limit of {MAX_EMPTY_CELLS:,} cells")


def _described(error: Exception) -> str:
    try:
        return str(error)[:200]
    except TypeError, ValueError:  # the library formats its message with the file's text in it
        return f"line {getattr(error, 'line', '?')} does not fit the attributes"
