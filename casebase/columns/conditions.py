"""Filters on cases: equal, one of, and ranges, from Python values or from text."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from math import inf, nextafter
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, frozen

from casebase.columns.facts import CONFIRMED, FACTS, fact_named, name_of
from casebase.columns.long_numbers import LongNumbers
from casebase.columns.matrix import Columns
from casebase.errors import InputError, shown, unknown
from casebase.keywords import checks_keywords
from casebase.progress import notices
from casebase.schema.dates import DAY
from casebase.schema.schema import Schema

Where = Mapping[str, Any] | str | Iterable[str] | None
Interval = tuple[float, float]  # both ends are included
_TEXT = re.compile(r"(.+?)(<=|>=|!=|==|=|<|>)(.*)", re.DOTALL)
_ANOTHER_CONDITION = re.compile(r"(?:[,;&|]|\s)\s*+([^\s,;&|<>=!]{1,200})\s*+(?:[<>=]|!=)")
_QUOTED = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|“([^”]*)”)\s*""")
_MOST_SUGGESTIONS = 5000  # values; a longer search would cost more than the query
OPERATORS = {"min": ">=", "max": "<=", "above": ">", "below": "<", "not": "!=", "in": "="}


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
    intervals: tuple[Interval, ...]  # in order, and apart
    missing: bool = False

    def holds(self, values: np.ndarray) -> np.ndarray:
        """For each of these cells of the column, whether it passes."""
        lows, highs = np.array([*self.intervals, (np.inf, np.inf)]).T
        nearest = np.minimum(np.searchsorted(highs, values), len(self.intervals))
        return np.where(np.isnan(values), self.missing, lows[nearest] <= values)


class Clause(NamedTuple):
    """One test of a filter, before its name is looked up. If it ``is_text``, ``wanted`` may be a range or a list."""

    name: str
    operator: str
    wanted: Any
    is_text: bool = False


def clauses(where: Where) -> list[Clause]:
    """Read ``{"island": "Dream", "sex": ["male", None], "year": Between(2008)}`` or ``"year>=2008"``."""
    if not where:
        return []
    if not isinstance(where, Iterable):
        raise InputError(
            f"where: expected a mapping, or conditions such as year>=2008, got {shown(where)}", "where"
        )
    if isinstance(where, Mapping):
        return [Clause(str(name), *test) for name, wanted in where.items() for test in _tests(name, wanted)]
    return [_read(text) for text in ([where] if isinstance(where, str) else where)]


def conditions(where: Where, columns: Columns) -> tuple[Condition, ...]:
    """A filter as tests on ``columns``, for a search. Those hold the attributes, and the time of confirmation."""
    if not where:
        return ()
    found: list[Condition] = []
    for clause in clauses(where):
        fact = fact_named(clause.name, columns.schema)
        if fact is None:
            found += conditions_on(columns, columns.schema.position(clause.name), clause)
        elif fact is CONFIRMED:
            on_its_own = conditions_on(Columns(Schema([fact])), 0, clause)
            found += [evolve(condition, column=columns.confirmed) for condition in on_its_own]
        else:
            raise InputError(
                f"retrieve and solve filter by attributes and by {name_of(CONFIRMED, columns.schema)}. A filter on "
                f"{clause.name} works in list, remove and export, in cases.ids, and in GET /api/cases",
                clause.name,
            )
    return tuple(found)


def conditions_on(columns: Columns, position: int, clause: Clause) -> list[Condition]:
    """What a ``clause`` asks of the attribute at ``position`` of ``columns``."""
    if not clause.is_text:
        return [_condition(columns, position, clause.operator, clause.wanted)]
    tests = _spelled_out(columns, position, clause.operator, clause.wanted)
    return [_condition(columns, position, *test) for test in tests]


def _tests(name: str, wanted: Any) -> list[tuple[str, Any]]:
    if isinstance(wanted, Between | slice):
        ends = (wanted.low, wanted.high) if isinstance(wanted, Between) else (wanted.start, wanted.stop)
        wanted = {key: end for key, end in zip(("min", "max"), ends, strict=True) if end is not None}
    if not isinstance(wanted, Mapping):
        return [("=", wanted)]
    for key in wanted:
        if key not in OPERATORS:
            raise InputError(f"where {name}: {unknown('test', key, OPERATORS)}", name)
    return [(OPERATORS[key], value) for key, value in wanted.items()]


def _read(text: Any) -> Clause:
    match = _TEXT.fullmatch(text) if isinstance(text, str) else None
    if match is None:
        raise InputError(
            f"expected a condition such as island=Dream or year>=2008, got {shown(text)}", "where"
        )
    return Clause(match[1].strip(), match[2].replace("==", "="), match[3].strip(), is_text=True)


def _spelled_out(columns: Columns, position: int, operator: str, text: str) -> list[tuple[str, Any]]:
    attribute = columns.schema.attributes[position]

    def is_stored(whole: str) -> bool:
        kind = attribute.kind
        return (
            kind.keeps_words
            and not kind.compound
            and columns.number(position, attribute.parse(whole), {}) >= 0
        )

    if is_stored(text):  # a value may itself hold a comma, quote marks or an equals sign
        return [(operator, text)]
    for found in _ANOTHER_CONDITION.finditer(text):
        if found[1] in columns.schema or found[1] in FACTS:
            raise InputError(
                f"{shown(attribute.name + operator + text)} holds a second condition, on {found[1]}. Give each its "
                "own --where, or its own place in a list",
                "where",
            )
    if _QUOTED.fullmatch(text) or operator not in ("=", "!=") or attribute.kind.compound:
        return [(operator, _unquoted(text))]
    if operator == "=" and attribute.numeric and ".." in text:
        low, _, high = text.partition("..")
        return _tests(attribute.name, Between(low or None, high or None))
    return [(operator, [_unquoted(part) for part in re.split(r"[,|]", text)])]


def _unquoted(text: str) -> str:
    quoted = _QUOTED.fullmatch(text)
    return "".join(quoted.groups("")) if quoted else text


def _suggest(columns: Columns, position: int, value: Any) -> None:
    """Tell of a ``value`` that no case has, and of the nearest that some have."""
    attribute, vocabulary = columns.schema.attributes[position], columns.vocabularies[position]
    if len(vocabulary) > _MOST_SUGGESTIONS:
        return
    from rapidfuzz import fuzz, process

    nearest = process.extractOne(
        attribute.kind.key(value)[:200], vocabulary.keys, scorer=fuzz.ratio, score_cutoff=60
    )
    hint = f" Did you mean {shown(vocabulary.value(nearest[2]))}?" if nearest else ""
    notices.warning(f"No case has {attribute.name} = {shown(value)}.{hint}")


def _condition(columns: Columns, position: int, operator: str, wanted: Any) -> Condition:
    attribute = columns.schema.attributes[position]
    if operator in ("=", "!="):
        several = isinstance(wanted, list | tuple | set | frozenset | range | np.ndarray)
        listed = wanted if several and not attribute.kind.compound else [wanted]
        values = [attribute.parse(value) for value in listed]
        for value in values[:10] if attribute.type == "category" and attribute.name not in FACTS else ():
            if value is not None and columns.number(position, value, {}) < 0:
                _suggest(columns, position, value)
        spans = _joined([_span(columns, position, value) for value in values if value is not None])
        missing = any(value is None for value in values)
        if operator == "=":
            return Condition(position, spans, missing)
        return Condition(position, _gaps(spans), not missing)
    name, value = attribute.name, attribute.parse(wanted)
    if not attribute.numeric or value is None:
        raise InputError(f"{name} {operator} {shown(wanted)}: a range needs a number or a date", name)
    if position in columns.long_columns.spaced and LongNumbers.takes(value):
        return Condition(position, columns.long_columns.spaced[position].intervals(operator, value))
    first, last = _span(columns, position, value)
    intervals = {
        "<": (-inf, nextafter(first, -inf)),
        "<=": (-inf, last),
        ">=": (first, inf),
        ">": (nextafter(last, inf), inf),
    }
    return Condition(position, (intervals[operator],))


def _span(columns: Columns, position: int, value: Any) -> Interval:
    """The cells that count as this value. For a date with no time, those are its whole day."""
    cell = float(columns.number(position, value, {}))
    if type(value) is date and columns.schema.attributes[position].type == "date":
        return cell, nextafter(cell + DAY, -inf)
    return cell, cell


def _joined(spans: list[Interval]) -> tuple[Interval, ...]:
    """The same cells, as intervals that are in order and apart."""
    joined: list[Interval] = []
    for low, high in sorted(spans):
        if joined and low <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(high, joined[-1][1]))
        else:
            joined.append((low, high))
    return tuple(joined)


def _gaps(spans: tuple[Interval, ...]) -> tuple[Interval, ...]:
    """All other cells."""
    lows = [-inf, *(nextafter(high, inf) for _, high in spans)]
    highs = [*(nextafter(low, -inf) for low, _ in spans), inf]
    return tuple((low, high) for low, high in zip(lows, highs, strict=True) if low <= high)
