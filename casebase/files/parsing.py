"""Parse the distinct cells of a column whose type is settled."""

from collections.abc import Callable
from functools import partial
from typing import Any

from attrs import evolve

from casebase.errors import InputError, shown
from casebase.files.distinct import DistinctCells
from casebase.files.table import Column
from casebase.schema import dates
from casebase.schema.attributes import Attribute
from casebase.schema.values import MISSING_WORDS, caseless


def parse_column(cells: DistinctCells, day_first: bool | None = None) -> Column:
    """The ``cells`` in their attribute's type. For dates, ``day_first`` is the order that the user gave, if any."""
    attribute = cells.attribute
    parse: Callable[[Any], Any] = attribute.parse
    if attribute.type == "date":
        order = _shown_order(cells.levels) if day_first is None else day_first
        parse = partial(_parse_date, attribute, order)
        if attribute.day_first is None and order is not None:  # for later files, which may not show it
            attribute = evolve(attribute, day_first=order)
    parsed = []
    for level in cells.levels:
        try:
            parsed.append(parse(level))
        except InputError as error:
            cells.refuse(len(parsed), str(error).removeprefix(f"{attribute.name}: "))
    return Column(attribute, cells.codes, parsed)


def _shown_order(levels: list[Any]) -> bool | None:
    """Whether the first date that can be read only one way starts with the day. The rest must follow it."""
    for level in levels:
        if isinstance(level, str) and not level[:4].isdigit():
            day, month = dates.looks_like_date(level, True), dates.looks_like_date(level, False)
            if day != month:
                return day
    return None


def _parse_date(attribute: Attribute, day_first: bool | None, level: Any) -> Any:
    if day_first is not None and isinstance(level, str) and caseless(level) not in MISSING_WORDS:
        try:
            return dates.parse_date(level, day_first)
        except ValueError:
            order = "day" if day_first else "month"
            raise InputError(f"{shown(level)} is not a date that starts with the {order}") from None
    try:
        return attribute.parse(level)
    except InputError as error:
        if isinstance(level, str) and dates.is_ambiguous(level):
            raise InputError(f"{error}, or pass --day-first or --month-first") from None
        raise
