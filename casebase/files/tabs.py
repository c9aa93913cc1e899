"""Quote marks in a TSV file. Many programs write them as they were typed, where the csv module expects quoting."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_OPENED = re.compile(r'"(?:[^"]|"")*+')


def requoted(lines: Iterable[str], tabs: int) -> Iterator[str]:
    """The ``lines``, with each cell that only happens to start with a quote mark quoted as CSV would have it.

    A whole row has this many ``tabs``. A quoted cell may hold tabs and line breaks, but no whole row.
    """
    is_inside = False  # a cell that is properly quoted
    for line, following in pairwise(chain(lines, [""])):
        if '"' not in line:
            yield line
        elif not is_inside and _is_whole_row(line, following, tabs):
            text = line.rstrip("\r\n")
            yield "\t".join(map(_as_typed, text.split("\t"))) + line[len(text) :]
        else:
            is_inside = _ends_inside_quotes('"' + line if is_inside else line)
            yield line


def _is_whole_row(line: str, following: str, tabs: int) -> bool:
    if line.count("\t") != tabs:
        return False
    return not following or following.count("\t") == tabs or not _ends_inside_quotes(line)


def _ends_inside_quotes(line: str) -> bool:
    position = 0
    while True:
        if opened := _OPENED.match(line, position):
            if opened.end() == len(line):
                return True
            position = opened.end()
        position = line.find("\t", position) + 1
        if not position:
            return False


def _as_typed(cell: str) -> str:
    text = cell.strip(" ")
    if _QUOTED.fullmatch(text):
        return text
    return '"{}"'.format(text.replace('"', '""')) if text.startswith('"') else cell
