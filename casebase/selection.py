"""Choose cases by a filter and put them in order, by their attributes, their ids or their histories."""

import numpy as np

from casebase.columns.conditions import Condition, Where, clauses, conditions_on
from casebase.columns.facts import fact_named, read_fact
from casebase.columns.mirror import Mirror
from casebase.errors import InputError, shown
from casebase.schema.attributes import Attribute
from casebase.schema.schema import Schema
from casebase.store.cache import Cache
from casebase.store.documents import CASES, RETIRED, Entry


def select(
    mirror: Mirror, where: Where, sort: str | None = None, tables: tuple[int, ...] = (CASES,)
) -> np.ndarray:
    """The ids of the cases that pass a filter.

    Args:
        mirror: The cases.
        where: The filter.
        sort: A name, with a minus before it for descending order. Ties go by id, and missing values come last.
        tables: Where to look: among the current cases, the retired ones, or both.
    """
    if tables == (CASES,):
        ids = mirror.columns.ids()
    else:
        ids = np.flatnonzero(np.isin(mirror.contents.tables(), tables))
        mirror = _with_retired(mirror)
    ids = _passing(mirror, ids, where)
    return _in_order(mirror, ids, sort) if sort else ids


def facts_used(schema: Schema, where: Where, sort: str | None) -> list[Attribute]:
    """The facts that ``where`` and ``sort`` name beside the attributes of ``schema``, each once."""
    names = [clause.name for clause in clauses(where)]
    if sort:
        names.append(_sorted_by(schema, sort))
    facts = [fact_named(name, schema) for name in names]
    return [fact for fact in dict.fromkeys(facts) if fact is not None]


def _with_retired(mirror: Mirror) -> Mirror:
    """A copy in which the retired cases have cells too."""
    contents, carried = mirror.contents, Cache()
    mirror.save(carried)
    revived = {i: Entry(CASES, contents.data_of(i)) for i in contents.ids(RETIRED).tolist()}
    return Mirror(contents.changed(revived), carried)


def _passing(mirror: Mirror, ids: np.ndarray, where: Where) -> np.ndarray:
    columns, on_facts = mirror.columns, []
    for clause in clauses(where):
        fact = fact_named(clause.name, columns.schema)
        if fact is None:
            position = columns.schema.position(clause.name)
            ids = _kept(ids, columns.values[ids, position], conditions_on(columns, position, clause))
        else:
            on_facts.append((fact, clause))
    for fact, clause in on_facts:  # last, so that fewer documents are looked at
        own, cells = read_fact(fact, ids, mirror.contents, columns)
        ids = _kept(ids, cells, conditions_on(own, 0, clause))
    return ids


def _kept(ids: np.ndarray, cells: np.ndarray, conditions: list[Condition]) -> np.ndarray:
    passes = np.ones(len(ids), bool)
    for condition in conditions:
        passes &= condition.holds(cells)
    return ids[passes]


def _sorted_by(schema: Schema, sort: str) -> str:
    """The name in ``sort``. An attribute's own name may start with a minus."""
    if not isinstance(sort, str):
        raise InputError(f"sort: expected a name such as year or -year, got {shown(sort)}", "sort")
    return sort if sort in schema else sort.removeprefix("-")


def _in_order(mirror: Mirror, ids: np.ndarray, sort: str) -> np.ndarray:
    columns = mirror.columns
    name = _sorted_by(columns.schema, sort)
    fact = fact_named(name, columns.schema)
    if fact is None:
        position = columns.schema.position(name)
        keys = columns.sort_keys(position, columns.values[ids, position])
    else:
        own, cells = read_fact(fact, ids, mirror.contents, columns)
        keys = own.sort_keys(0, cells)
    return ids[np.argsort(keys if name == sort else -keys, kind="stable")]
