"""Find the row of column names among the first rows of a CSV file or a worksheet."""

import re
from collections import Counter
from collections.abc import Container
from itertools import chain, pairwise

from casebase.errors import InputError, shown
from casebase.progress import notices

Line = tuple[int, list[str]]  # a line number and the cells that start there
_NUMBER = re.compile(r"\s*[-+]?\d+([.,]\d+)?\s*")
_FRACTION = re.compile(r"\s*[-+]?\d+[.,]\d+\s*")
_NOTE_ROWS = 5  # that may look like a header, and stand above the true one


def usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    counts = Counter(len(row) for row in rows if len(row) > 1)
    width, count = max(counts.items(), key=lambda item: item[::-1], default=(1, 0))
    return (width, count) if 2 * count >= len(rows) or count > 1 else (1, 0)


def is_number(cell: str) -> bool:
    """Whether a ``cell`` is plainly a number, which a column's name seldom is."""
    return bool(_NUMBER.fullmatch(cell))


def find_header(sample: list[Line], known_names: Container[str]) -> int:
    """The position of the header in a ``sample`` of the rows that are not empty.

    One that may be a case is refused, unless it has one of the ``known_names`` and few values of the cases.
    """
    start = _below_the_titles(sample)
    (line, cells), body = sample[start], [cells for _, cells in sample[start + 1 :]]
    doubt = _sign_of_data(cells, [row for row in body if row != cells])
    if doubt and not _is_known(cells, body, known_names):
        raise InputError(
            f"line {line} looks like data, not column names: {doubt}. Pass --no-header if the file has no "
            f"names, or --header-line {line} if these are the names"
        )
    if start:
        notices.warning(f"Took line {line} as the header and passed over the text above it.")
    return start


def first_case(sample: list[Line]) -> int:
    """The position of the first case in a ``sample`` of a table that has no header."""
    width = usual_width([cells for _, cells in sample])[0]
    return next((place for place, (_, cells) in enumerate(sample) if len(cells) >= width), 0)


def _below_the_titles(sample: list[Line]) -> int:
    """Titles and notes fill few of the table's columns, or another number of them than a row of names below."""
    filled = [[i for i, cell in enumerate(cells) if cell.strip()] for _, cells in sample]
    width = min(usual_width([cells for _, cells in sample])[0], len(set(chain(*filled))))
    all_but_an_index = list(range(1, width))
    start = next((i for i, used in enumerate(filled) if 2 * len(used) > width or used == all_but_an_index), 0)
    if filled[start] == all_but_an_index:
        return start
    for place in range(start + 1, min(start + 1 + _NOTE_ROWS, len(sample) - 1)):
        if len(filled[place]) > len(filled[start]) or len(filled[start]) > width == len(filled[place]):
            cells, below = sample[place][1], [cells for _, cells in sample[place + 1 :]]
            is_set_apart = any(b[0] > a[0] + 1 for a, b in pairwise(sample[start : place + 1]))
            are_names = not any(map(is_number, cells)) and (is_set_apart or _heads_numbers(cells, below))
            return place if are_names else start
    return start


def _column(rows: list[list[str]], position: int) -> list[str]:
    return [row[position].strip() for row in rows if position < len(row) and row[position].strip()]


def _heads_numbers(cells: list[str], body: list[list[str]]) -> bool:
    """Whether one of the ``cells`` is a word above a column of numbers."""
    for position, cell in enumerate(cells):
        below = _column(body, position)
        if any(map(str.isalpha, cell)) and below and all(map(is_number, below)):
            return True
    return False


def _is_known(cells: list[str], body: list[list[str]], known_names: Container[str]) -> bool:
    recurring = sum(cell.strip() in _column(body, position) for position, cell in enumerate(cells))
    return recurring <= 1 and any(cell in known_names for cell in cells)


def _sign_of_data(cells: list[str], body: list[list[str]]) -> str | None:
    names = [cell.strip() for cell in cells]
    if 2 * sum(map(is_number, names)) >= sum(map(bool, names)):
        return "it has numbers"
    if _heads_numbers(cells, body):
        return None
    for position, name in enumerate(names):
        below = set(_column(body, position))
        # A column that is ticked with its own name has no other value.
        if name in below and (len(below) > 1 or all(_column([row], position) for row in body)):
            return f"{shown(name)} is also a value below it"
        if _FRACTION.fullmatch(name):
            return f"it has the number {name}"
    return None
