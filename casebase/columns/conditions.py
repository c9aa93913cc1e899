"""Filters on cases: equal, one of, and ranges, from Python values or from text."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from attrs import frozen

from casebase.columns.long_numbers import LongNumbers
from casebase.columns.matrix import Columns
from casebase.errors import InputError, shown, unknown
from casebase.keywords import checks_keywords

Where = Mapping[str, Any] | str | Iterable[str] | None
_TEXT = re.compile(r"(.+?)(<=|>=|!=|==|=|<|>)(.*)", re.DOTALL)
_OPERATORS = {"min": ">=", "max": "<=", "above": ">", "below": "<", "not": "!=", "in": "="}


@checks_keywords
@frozen
class Between:
    """A filter for numbers or dates from ``low`` to ``high``, both included. None leaves that side open.

    >>> from casebase.base import CaseBase
    >>> cases = CaseBase.in_memory([{"year": 2007}, {"year": 2008}, {"year": 2009}])
    >>> cases.ids({"year": Between(2008)})
    [2, 3]
    """

    low: Any = None
    high: Any = None


@frozen
class Condition:
    """A test on one column: its value lies in one of some closed intervals, or it is missing."""

    column: int
    intervals: tuple[tuple[float, float], ...]  # in order, and apart
    missing: bool = False

    def holds(self, values: np.ndarray) -> np.ndarray:
        """For each of these cells of the column, whether it passes."""
        lows, highs = np.array([*self.intervals, (np.inf, np.inf)]).T
        nearest = np.minimum(np.searchsorted(highs, values), len(self.intervals))
        return np.where(np.isnan(values), self.missing, lows[nearest] <= values)


def conditions(where: Where, columns: Columns) -> tuple[Condition, ...]:
    """Read ``{"island": "Dream", "sex": ["male", None], "year": Between(2008)}`` or ``"year>=2008"``."""
    if not where:
        return ()
    tests: list[tuple[str, str, Any]] = []  # a name, an operator and what is wanted
    if not isinstance(where, Iterable):
        raise InputError(
            f"where: expected a mapping, or conditions such as year>=2008, got {shown(where)}", "where"
        )
    if isinstance(where, Mapping):
        for name, wanted in where.items():
            tests += [(name, *test) for test in _tests(name, wanted)]
    else:
        for text in [where] if isinstance(where, str) else where:
            tests += _read(text, columns)
    return tuple(_condition(columns, *test) for test in tests)


def matching(where: Where, columns: Columns) -> np.ndarray:
    """The ids of the cases that pass."""
    ids = columns.ids()
    for condition in conditions(where, columns):
        ids = ids[condition.holds(columns.values[ids, condition.column])]
    return ids


def _tests(name: str, wanted: Any) -> list[tuple[str, Any]]:
    if isinstance(wanted, Between | slice):
        ends = (wanted.low, wanted.high) if isinstance(wanted, Between) else (wanted.start, wanted.stop)
        wanted = {key: end for key, end in zip(("min", "max"), ends, strict=True) if end is not None}
    if not isinstance(wanted, Mapping):
        return [("=", wanted)]
    for key in wanted:
        if key not in _OPERATORS:
            raise InputError(f"where {name}: {unknown('test', key, _OPERATORS)}", name)
    return [(_OPERATORS[key], value) for key, value in wanted.items()]


def _read(text: Any, columns: Columns) -> list[tuple[str, str, Any]]:
    match = _TEXT.fullmatch(text) if isinstance(text, str) else None
    if match is None:
        raise InputError(
            f"expected a condition such as island=Dream or year>=2008, got {shown(text)}", "where"
        )
    name, operator, value = match[1].strip(), match[2].replace("==", "="), match[3].strip()
    position = columns.schema.position(name)
    attribute = columns.schema[name]
    if operator == "=" and attribute.numeric and ".." in value:
        low, _, high = value.partition("..")
        return [(name, *test) for test in _tests(name, Between(low or None, high or None))]
    if operator not in ("=", "!=") or attribute.kind.compound:
        return [(name, operator, value)]
    # A stored value may itself hold a comma.
    whole = attribute.kind.keeps_words and columns.number(position, attribute.parse(value), {}) >= 0
    return [(name, operator, value if whole else re.split(r"[,|]", value))]


def _condition(columns: Columns, name: str, operator: str, wanted: Any) -> Condition:
    position = columns.schema.position(name)
    attribute = columns.schema.attributes[position]
    if operator in ("=", "!="):
        several = isinstance(wanted, list | tuple | set | frozenset | range | np.ndarray)
        listed = wanted if several and not attribute.kind.compound else [wanted]
        cells = np.array([columns.number(position, attribute.parse(value), {}) for value in listed], float)
        return _among(position, cells) if operator == "=" else _not_among(position, cells)
    value = attribute.parse(wanted)
    if not attribute.numeric or value is None:
        raise InputError(f"{name} {operator} {shown(wanted)}: a range needs a number or a date", name)
    if position in columns.long_columns.spaced and LongNumbers.takes(value):
        return Condition(position, columns.long_columns.spaced[position].intervals(operator, value))
    bound = columns.number(position, value, {})
    if operator in ("<", ">"):
        bound = float(np.nextafter(bound, np.inf if operator == ">" else -np.inf))
    interval = (bound, np.inf) if operator in (">", ">=") else (-np.inf, bound)
    return Condition(position, (interval,))


def _among(position: int, cells: np.ndarray) -> Condition:
    missing = np.isnan(cells)
    points = np.unique(cells[~missing]).tolist()
    return Condition(position, tuple((point, point) for point in points), bool(missing.any()))


def _not_among(position: int, cells: np.ndarray) -> Condition:
    """The intervals are the gaps between the cells."""
    missing = np.isnan(cells)
    points = np.unique(cells[~missing])
    lows, highs = [-np.inf, *np.nextafter(points, np.inf)], [*np.nextafter(points, -np.inf), np.inf]
    return Condition(position, tuple(zip(lows, highs, strict=True)), not missing.any())
