"""The columns of a table of problems as its source has them, to be written beside the answers."""

import json
import re
from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from casebase.files.cells import Cells, PackedTexts, factorize
from casebase.files.table import Column
from casebase.schema.types.labels import as_text
from casebase.schema.values import is_missing, python_value

# A text that is the same once it has been a number. As text, a negative one would need an apostrophe in CSV.
_SURE_NUMBER = re.compile(r"0|-?[1-9]\d{0,14}|(?=.{3,16}\Z)(?:(?:0|[1-9]\d*)\.\d*[1-9]|-(?:0|[1-9]\d*)\.\d+)")


class OwnColumns(NamedTuple):
    """A source's columns as it has them, with the names of those that the model lacks."""

    cells: dict[str, Cells | Column]
    unknown: list[str]

    def detached(self) -> OwnColumns:
        """A copy that a later change to the source's frame does not reach."""
        return self._replace(cells={name: _copied(cells) for name, cells in self.cells.items()})

    def values(self) -> dict[str, list[Any]]:
        """Each column as Python values, with None for a missing one."""
        return {name: _values(cells) for name, cells in self.cells.items()}


def _copied(cells: Cells | Column) -> Cells | Column:
    if isinstance(cells, Column):
        return evolve(cells, values=cells.values.copy())
    return cells.copy() if hasattr(cells, "copy") else cells


def _values(cells: Cells | Column) -> list[Any]:
    if isinstance(cells, Column):
        return cells.tolist()
    codes, levels = factorize(cells)
    if isinstance(cells, PackedTexts):
        convert = next(
            (kind for form, kind in _SURE_FORMS if all(map(form.fullmatch, filter(None, levels)))), str
        )
        levels = [convert(text) if text else None for text in levels]
    else:
        levels = list(map(_plain, levels))
    return [levels[code] for code in codes.tolist()]


def _number(text: str) -> int | float:
    return float(text) if "." in text else int(text)


def _day(text: str) -> date | str:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return text


# How a column of a CSV file or a worksheet is converted, if all its texts have one form. Each writes back the same.
_SURE_FORMS: list[tuple[re.Pattern[str], Callable[[str], Any]]] = [
    (_SURE_NUMBER, _number),
    (re.compile(r"\d{4}-\d\d-\d\d"), _day),
    (re.compile("True|False"), "True".__eq__),
]


def _plain(cell: Any) -> Any:
    """A cell of a frame or of a dict, in a type that every format can hold."""
    value = python_value(cell)
    if is_missing(value):
        return None
    if type(value) in (str, float, bool) or (type(value) is int and abs(value) < 2**63):
        return value
    if isinstance(value, date):
        return value.to_pydatetime(warn=False) if hasattr(value, "to_pydatetime") else value
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [
            item if type(item) in (str, int, float) else _as_json(item) for item in map(python_value, items)
        ]
    try:
        return as_text(value)
    except TypeError:
        return str(value)


def _as_json(item: Any) -> str:
    return json.dumps(item, ensure_ascii=False, default=str)
