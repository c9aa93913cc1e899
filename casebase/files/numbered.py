"""Read numbered columns that share their values, such as ``sign_1`` and ``sign_2``, as one set."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import islice

import numpy as np

from casebase.files.raw import Raw
from casebase.files.table import Column
from casebase.schema.attributes import Attribute
from casebase.schema.dates import looks_like_date
from casebase.schema.records import NO_MEMBER, stem_of
from casebase.schema.schema import Schema
from casebase.schema.units import split_unit
from casebase.schema.values import caseless

_SAMPLE_ROWS, _LEAST_PAIRS = 2000, 5
_MOST_REPEATING, _LEAST_SHARED = 0.02, 0.2  # of the rows, and of the values
_NAMED_AS_MEMBERS = re.compile(r"(?i)(sign|symptom|tag|keyword|ingredient|skill|gejala|症状)s?")
_NAMED_AS_PLACES = re.compile(
    r"(?i)team|player|step|stage|day|week|round|rank|choice|pos|position|move|parent"
)


def numbered_sets(raw: Raw, schema: Schema, stated: Collection[str]) -> dict[str, list[int]]:
    """The name of each set that columns of ``raw`` make together, with their positions.

    A set of ``schema`` takes all of its numbered columns. Other columns must show that their order means nothing,
    and none of them may be in ``schema``, or among the caseless names whose type is ``stated``.
    """
    groups: dict[str, list[int]] = {}
    for position, name in enumerate(raw.names):
        if stem := stem_of(name):
            groups.setdefault(caseless(stem), []).append(position)
    unnumbered = {caseless(name): position for position, name in enumerate(raw.names)}
    sets = {}
    for stem, positions in groups.items():
        first = [unnumbered[stem]] if stem in unnumbered else []
        names = [raw.names[position] for position in positions]
        if stem in schema and schema[stem].type == "set":
            if free := [position for position in positions if raw.names[position] not in schema]:
                sets[schema[stem].name] = first + free
            continue
        is_taken = stem in stated or (stem in schema and bool(first or not schema[stem].is_open))
        is_settled = is_taken or any(name in schema or caseless(name) in stated for name in names)
        may_join = raw.may_join and len(first + positions) > 1 and not _NAMED_AS_PLACES.fullmatch(stem)
        if may_join and not is_settled and _are_members(raw, first + positions, stem, schema):
            sets[raw.names[first[0]].strip() if first else str(stem_of(names[0]))] = first + positions
    return sets


def as_one_set(attribute: Attribute, parts: list[Column]) -> Column:
    """The column of a set ``attribute``, from ``parts`` that each hold a member, or a set of them."""
    combinations, codes = np.unique(
        np.column_stack([part.values for part in parts]), axis=0, return_inverse=True
    )
    members = [list(map(_members, part.levels or ())) for part in parts]
    levels = [
        frozenset().union(*(members[place][code] for place, code in enumerate(combination))) or None
        for combination in combinations.tolist()
    ]
    return Column(attribute, codes.ravel(), levels)


def _members(level: str | frozenset[str] | None) -> frozenset[str]:
    if isinstance(level, frozenset):
        return level
    return frozenset() if level is None or caseless(level) in NO_MEMBER else frozenset([level.strip()])


def _are_members(raw: Raw, positions: list[int], stem: str, schema: Schema) -> bool:
    """Words that move between the columns, and do not stand twice in a row as the answers to a survey do."""
    columns = []
    for position in positions:
        if isinstance(raw.columns[position], np.ndarray):
            if not np.isnan(raw.columns[position]).all():
                return False
            continue
        cells = islice(raw.columns[position], _SAMPLE_ROWS)
        words = [caseless(cell) if isinstance(cell, str) else "" for cell in cells]
        distinct = set(words) - NO_MEMBER
        if not all(map(_is_a_word, distinct)):
            return False
        columns.append([word if word in distinct else "" for word in words])
    rows = [list(filter(None, row)) for row in zip(*columns, strict=True)]
    values = [word for row in rows for word in row]
    if not values or sum(len(set(row)) < len(row) for row in rows) > _MOST_REPEATING * len(rows):
        return False
    if set(values) <= {"yes", "no", "y", "n", "true", "false", "x"} or _order_matters(raw, rows, schema):
        return False
    columns_with = Counter(word for column in columns for word in set(column))
    shared = sum(columns_with[word] > 1 for word in values) / len(values)
    return shared >= _LEAST_SHARED or bool(_NAMED_AS_MEMBERS.fullmatch(stem))


def _order_matters(raw: Raw, rows: list[list[str]], schema: Schema) -> bool:
    """Whether ``rows`` with the same words agree on the solution far less often in another order than in the same."""
    solutions = [
        cells
        for name, cells in zip(raw.names, raw.columns, strict=True)
        if name in schema and schema[name].role == "solution"
    ]
    latest: dict[frozenset[str], tuple[list[str], str]] = {}
    agreements: dict[bool, list[bool]] = {True: [], False: []}  # by whether the order was the same
    for row, solution in zip(rows, map(str, solutions[0] if solutions else ()), strict=False):
        if earlier := latest.get(frozenset(row)):
            agreements[earlier[0] == row].append(earlier[1] == solution)
        latest[frozenset(row)] = row, solution
    if min(map(len, agreements.values())) < _LEAST_PAIRS:
        return False
    return bool(np.mean(agreements[False]) < np.mean(agreements[True]) - 1 / 3)


def _is_a_word(text: str) -> bool:
    is_amount = not any(map(str.isalpha, text)) or split_unit(text)[1]
    return not is_amount and not looks_like_date(text) and len(text.split()) <= 6
