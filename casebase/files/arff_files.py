"""Read the ARFF files of Weka and OpenML."""

import re
from collections.abc import Iterator
from pathlib import Path

from casebase.errors import InputError
from casebase.files.limits import MAX_EMPTY_CELLS
from casebase.files.lines import read_lines
from casebase.files.options import ReadOptions
from casebase.files.raw import Raw
from casebase.schema.attributes import MAX_ATTRIBUTES

# The library reads no dates, and rounds the numbers of an integer attribute. As text, both reach our own readers.
_READ_AS_TEXT = re.compile(r"""(?i)^(@attribute\s+(?:'[^']*'|"[^"]*"|\S+))\s+(?:date\b.*|integer\s*)$""")


def read_arff(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    """Yield the file whole. A nominal attribute stays one of labels, even if those are digits."""
    import arff

    lines = [_READ_AS_TEXT.sub(r"\1 string", line.strip()) for line in read_lines(path, options.encoding)]
    lines = [" ".join(line.split(maxsplit=1)) if line.startswith("@") else line for line in lines]
    _check_size(lines)
    try:
        content = arff.load(iter(lines))
    except (arff.ArffException, ValueError) as error:
        raise InputError(f"not valid ARFF: {_described(error)}") from None
    attributes, rows = content["attributes"], content["data"]
    columns = [[row[position] for row in rows] for position in range(len(attributes))]
    labelled = frozenset(name for name, kind in attributes if isinstance(kind, list))
    yield Raw([name for name, _ in attributes], columns, len(rows), labelled=labelled)


def _check_size(lines: list[str]) -> None:
    columns = sum(line[:10].lower() == "@attribute" for line in lines)
    if columns > MAX_ATTRIBUTES:
        raise InputError(f"the file has {columns:,} columns; the limit is {MAX_ATTRIBUTES:,}")
    if columns * sum(line.startswith("{") for line in lines) > MAX_EMPTY_CELLS:
        raise InputError(f"its sparse rows stand for more than the limit of {MAX_EMPTY_CELLS:,} cells")


def _described(error: Exception) -> str:
    try:
        return str(error)[:200]
    except TypeError, ValueError:  # the library formats its message with the file's text in it
        return f"line {getattr(error, 'line', '?')} does not fit the attributes"
