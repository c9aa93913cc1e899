"""What the kernel of any index of values calls, to turn the values that it finds into the best cases.

The index offers each value whose similarity may reach the *floor*. Below that, no case could beat the k-th so far,
however well its other attributes matched.
"""

import math
from typing import NamedTuple

import numpy as np

from retrievers.indexes.boxes.best import offer, put_in_order
from retrievers.indexes.boxes.screen import Scratch, prepare
from retrievers.indexes.boxes.walk import local_similarities
from retrievers.kernels.compiled import helper, inlined
from retrievers.terms import (
    EUCLIDEAN,
    GIVEN,
    MAXIMUM,
    MEAN,
    MINIMUM,
    MISSING,
    PARTS,
    PRESENT,
    WITHIN,
    Formula,
    combine,
    cost,
    greater,
    lesser,
    loss,
)

_MARGIN = 1e-9  # for rounding, so that ties are offered too
LEAST_FLOOR = 1e-30  # values of similarity 0 are left to the boxes


class Contest(NamedTuple):
    """A batch of planned queries that all give the leading ``column``, the cases, and the arrays to fill."""

    points: np.ndarray
    limits: np.ndarray  # these three are as in `Tree`
    origin: np.ndarray
    coded: np.ndarray
    first: np.ndarray  # these two are as in `Holders`
    following: np.ndarray
    formula: Formula
    column: int
    queries: np.ndarray
    own: np.ndarray  # [query] the value that scores 1 for being equal to it, or -1
    skipped: np.ndarray  # [query] an id to pass over, or 0
    ceiling: float  # the greatest loss that a match may have, in PARTS
    ids: np.ndarray  # [query, k]
    losses: np.ndarray  # [query, k]
    local: np.ndarray  # [query, k, attribute], or empty
    floors: np.ndarray  # [query] the last floor


class Heat(NamedTuple):
    """Where one query stands."""

    row: int
    terms: int  # how many of the formula's it gives
    lead: int  # the position of the leading one among those
    least: float  # the loss that no case can avoid
    found: int  # cases in the heap
    floor: float


@helper
def begin(contest: Contest, row: int, work: Scratch) -> Heat:
    """Start on the query in this ``row``, with the cases that have its very value."""
    formula, lead = contest.formula, 0
    terms = prepare(formula, contest.origin, contest.coded, contest.queries[row], work)[0]
    for position in range(terms):
        if work.terms[position].kind == GIVEN and work.terms[position].column == contest.column:
            lead = position
    least = cost(work.terms, terms, formula.tables, formula.aggregation, contest.points, contest.limits, 0)
    heat = Heat(row, terms, lead, least, 0, 0.0)
    heat = Heat(row, terms, lead, least, 0, _floor(contest, work, heat, contest.ceiling))
    return admit(contest, work, heat, contest.own[row], 1.0) if contest.own[row] >= 0 else heat


@helper
def is_worth_scoring(contest: Contest, work: Scratch, heat: Heat, value: int, ceiling: float) -> bool:
    """Whether a ``value``, whose similarity is at most this ``ceiling``, has a case that could still be kept."""
    case = contest.first[value] if value != contest.own[heat.row] else 0
    if heat.terms == 1:
        return case != 0
    work.terms[heat.lead].value = greater(1.0 - ceiling, 0.0)
    limit = contest.losses[heat.row, 0] if heat.found == contest.ids.shape[1] else contest.ceiling
    while case and _is_beyond(contest, work, heat, case, limit / PARTS + _MARGIN):
        case = contest.following[case]
    return case != 0


@inlined
def _is_beyond(contest: Contest, work: Scratch, heat: Heat, case: int, limit: float) -> bool:
    """Whether `cost` is sure to exceed the ``limit``. It stops as soon as it can tell, and starts with the filters."""
    aggregation, lead = contest.formula.aggregation, work.terms[heat.lead]
    limit = limit * limit if aggregation == EUCLIDEAN else limit
    total = combine(1.0 if aggregation == MAXIMUM else 0.0, lead.weight, lead.value, aggregation)
    for position in range(heat.terms - 1, -1, -1):
        term = work.terms[np.uint64(position)]
        if position != heat.lead:
            cell = contest.points[np.uint64(case), term.column]
            lost = loss(term, contest.formula.tables, cell, cell, PRESENT if cell == cell else MISSING)
            total = combine(total, term.weight, lost, aggregation) if term.kind < WITHIN else total + lost
            if total > limit:
                return True
    return False


@helper
def admit(contest: Contest, work: Scratch, heat: Heat, value: int, similarity: float) -> Heat:
    """Score the cases of a ``value`` that has this ``similarity``, and keep those that are among the best."""
    if similarity < heat.floor:
        return heat
    formula, ids, losses = contest.formula, contest.ids[heat.row], contest.losses[heat.row]
    work.terms[heat.lead].value = greater(1.0 - similarity, 0.0)
    case, found = contest.first[value], heat.found
    while case:
        lost = cost(
            work.terms, heat.terms, formula.tables, formula.aggregation, contest.points, contest.limits, case
        )
        if lost <= contest.ceiling and case != contest.skipped[heat.row]:
            found = offer(ids, losses, found, case, lost)
        case = contest.following[case]
    floor = _floor(contest, work, heat, losses[0]) if found == len(ids) else heat.floor
    return Heat(heat.row, heat.terms, heat.lead, heat.least, found, floor)


@inlined
def finish(contest: Contest, heat: Heat) -> int:
    """Put the query's cases in order. Returns how many places to `itemise`."""
    put_in_order(contest.ids[heat.row], contest.losses[heat.row], heat.found)
    contest.floors[heat.row] = heat.floor
    if not len(contest.local):
        return 0
    for place in range(heat.found, contest.local.shape[1]):
        for attribute in range(contest.local.shape[2]):
            contest.local[heat.row, place, attribute] = math.nan
    return heat.found


@inlined
def value_at(contest: Contest, heat: Heat, place: int) -> int:
    """The value of the case that has finished in this ``place``."""
    return int(contest.points[contest.ids[heat.row, place], contest.column])


@helper
def itemise(contest: Contest, work: Scratch, heat: Heat, place: int, similarity: float) -> None:
    """Fill in the local similarities of the case in this ``place``, whose value has this ``similarity``."""
    is_own = value_at(contest, heat, place) == contest.own[heat.row]
    work.terms[heat.lead].value = 0.0 if is_own else greater(1.0 - similarity, 0.0)
    ids, local = contest.ids[heat.row, place : place + 1], contest.local[heat.row, place : place + 1]
    local_similarities(contest.points, contest.formula.tables, work.terms, heat.terms, ids, local)


@helper
def _floor(contest: Contest, work: Scratch, heat: Heat, limit: float) -> float:
    """The least similarity on the leading attribute that may keep a case's whole loss within the ``limit``."""
    if heat.least > limit:
        return math.inf
    aggregation, weight = contest.formula.aggregation, work.terms[heat.lead].weight
    allowed, least = limit / PARTS + _MARGIN, heat.least / PARTS
    if aggregation == MEAN:
        spare = (allowed - least) / weight
    elif aggregation == EUCLIDEAN:
        spare = math.sqrt((allowed * allowed - least * least + _MARGIN) / weight)
    else:  # under a maximum, the leading attribute is the only one
        spare = allowed / weight if aggregation == MINIMUM else allowed
    return greater(1.0 - lesser(spare, 1.0), LEAST_FLOOR)
