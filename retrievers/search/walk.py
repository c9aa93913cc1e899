"""The search: best child first, skipping whatever cannot beat the k-th match.

Each group is *screened* in float32, all lanes at once. The screen's rounding error is bounded, so it only
ever discards what is certainly worse. Whatever passes is scored by `terms.cost` in float64.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from retrievers.compiled import helper, inlined, kernel
from retrievers.search import lanes
from retrievers.search.lanes import WIDTH
from retrievers.search.terms import (
    BAND,
    EQUAL,
    EUCLIDEAN,
    MAXIMUM,
    MEAN,
    MINIMUM,
    MISSING,
    PARTS,
    PRESENT,
    TERM,
    WITHIN,
    Plan,
    bit_of,
    cost,
    greater,
    lesser,
    loss,
)
from retrievers.search.tree import BLOCKS, HEIGHT, NO_ID, ROOT, Tree

_EPSILON = 1.2e-7  # twice the relative rounding error of float32
_HUGE = 1e37
_STRETCH = 8  # terms between looks at whether a block is still worth finishing
_LEVELS = 24
TERMS, SCREENED = _LEVELS, _LEVELS + 1  # how many terms the last query had; all groups screened so far
_SCREEN = np.dtype([("offset", "i8"), ("value", "f4"), ("reach", "f4"), ("factor", "f4"), ("bit", "i4")])


class Scratch(NamedTuple):
    """One thread's working memory."""

    terms: np.ndarray  # those that the query gives, with their weights normalised
    screens: np.ndarray  # the linear and equality terms, as the vector loops want them
    others: np.ndarray  # positions of the remaining terms
    scores: np.ndarray  # [level, lane] screened losses of the lanes not yet visited; one spare row
    path: np.ndarray  # [level] the open group; then the cells TERMS and SCREENED


class Results(NamedTuple):
    ids: np.ndarray  # [query, k], 0 where there is no match
    losses: np.ndarray  # [query, k] in PARTS
    local: np.ndarray  # [query, k, attribute], or empty


def scratch(terms: int) -> Scratch:
    return Scratch(
        np.zeros(terms, TERM),
        np.zeros(terms, _SCREEN),
        np.zeros(terms, np.int64),
        np.zeros((_LEVELS, WIDTH), np.float32),
        np.zeros(_LEVELS + 2, np.int64),
    )


@helper
def _prepare(
    plan: Plan, origin: np.ndarray, coded: np.ndarray, query: np.ndarray, work: Scratch
) -> tuple[int, int, int, float]:
    """Fill ``work`` for a query. Returns the counts of terms, screens and others, and the screen's error."""
    count, total = 0, 0.0
    for position in range(len(plan.terms)):
        work.terms[count] = plan.terms[position]
        term = work.terms[count]
        term.value, term.high, term.bit = query[term.source], query[term.upper], PRESENT
        if term.kind == BAND:
            if term.value != term.value:
                term.missing = 0.0
            elif term.value == -math.inf and term.high == math.inf:
                continue
        elif term.kind != WITHIN and term.value != term.value:
            continue
        if coded[term.column] and (term.kind == EQUAL or (term.kind == BAND and term.value == term.high)):
            term.bit = bit_of(term.value)
        if term.kind < WITHIN:
            total = total + term.weight if plan.aggregation <= EUCLIDEAN else greater(total, term.weight)
        count += 1
    screens, others, error = 0, 0, 0.0
    for position in range(count):
        term = work.terms[position]
        if term.kind < WITHIN:
            term.weight /= total if plan.normalise else 1.0
            if plan.aggregation == MAXIMUM:  # a partial maximum bounds nothing, so only filters screen
                continue
        value = term.value - origin[term.column]
        slip = _EPSILON * 2 * abs(value) * term.scale
        if term.kind == EQUAL:
            slip = 0.0 if coded[term.column] and abs(value) < 1e7 else 1.0
        if term.kind <= EQUAL and term.missing >= 1 and slip < 1e-5 and 1e-12 < term.scale < 1e12:
            screen = work.screens[screens]
            screen.offset, screen.value, screen.bit = term.column * WIDTH, value, term.bit
            screen.reach = lesser(term.cap / term.scale, _HUGE)
            screen.factor = term.weight * term.scale * (term.scale if plan.aggregation == EUCLIDEAN else 1.0)
            error = greater(error, slip)
            screens += 1
        else:
            work.others[others] = position
            others += 1
    return count if total > 0 else 0, screens, others, error * (1.0 if plan.normalise else count) + 2 / PARTS


@inlined
def _fold(total: Any, local: Any, factor: float, aggregation: int) -> Any:
    """`terms.combine`, across lanes."""
    if aggregation == MEAN:
        return lanes.times_plus(local, lanes.repeat(factor), total)
    if aggregation == MINIMUM:
        return lanes.larger(lanes.times(local, lanes.repeat(factor)), total)
    return lanes.times_plus(lanes.times(local, lanes.repeat(factor)), local, total)


@inlined
def _screen(
    tree: Tree, screens: np.ndarray, count: int, aggregation: int, level: int, group: int, limit: float
) -> Any:
    """The loss of each lane on the linear and equality terms. Stops once no lane is within the limit."""
    zero = lanes.repeat(0.0)
    first = group * len(tree.origin) * WIDTH
    if level == 0:
        total = lanes.where_bits(tree.members, group * WIDTH, -1, zero, lanes.repeat(math.inf))
        position = 0
        while position < count and lanes.at_most(total, limit):
            stretch = position + _STRETCH if position + 2 * _STRETCH <= count + 2 else count
            while position < stretch:
                screen = screens[np.uint64(position)]  # unsigned, so that numba need not check for wrapping
                values = lanes.load(tree.blocks, first + screen.offset)
                gap = lanes.magnitude(lanes.minus(values, lanes.repeat(screen.value)))
                total = _fold(
                    total, lanes.smaller(gap, lanes.repeat(screen.reach)), screen.factor, aggregation
                )
                position += 1
        return total
    total = lanes.where_bits(tree.children, group * WIDTH, -1, zero, lanes.repeat(math.inf))
    for position in range(count):
        screen = screens[position]
        low, value, reach = (
            3 * (first + screen.offset),
            lanes.repeat(screen.value),
            lanes.repeat(screen.reach),
        )
        above = lanes.minus(lanes.load(tree.boxes, low), value)
        below = lanes.minus(value, lanes.load(tree.boxes, low + WIDTH))
        gap = lanes.smaller(lanes.larger(lanes.larger(above, below), zero), reach)
        if screen.bit != PRESENT:
            gap = lanes.where_bits(tree.boxes, low + 2 * WIDTH, screen.bit, gap, reach)
        total = _fold(total, gap, screen.factor, aggregation)
    return total


@inlined
def _screen_other(
    tree: Tree,
    points: np.ndarray,
    tables: np.ndarray,
    term: Any,
    level: int,
    group: int,
    alive: int,
    out: np.ndarray,
) -> None:
    """One term's loss for each lane that is still alive."""
    lanes.store(out, 0, lanes.repeat(0.0))
    column = term.column
    while alive:
        lane = lanes.first_bit(alive)
        alive &= alive - 1
        if level:
            slot = group * WIDTH + lane
            low, high, mask = (
                tree.limits[slot, column, 0],
                tree.limits[slot, column, 1],
                int(tree.limits[slot, column, 2]),
            )
        else:
            low = np.float64(tree.blocks[group, column, lane])
            if not (tree.coded[column] and low < 1e7):  # float32 holds small codes exactly
                low = points[tree.members[group, lane], column]
            high, mask = low, PRESENT if low == low else MISSING
        out[0, lane] = loss(term, tables, low, high, mask)


@helper
def _sink(ids: np.ndarray, losses: np.ndarray, size: int, case: int, value: float) -> None:
    """Put a case in place of the worst in a heap that keeps the worst on top."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += _worse(losses[child + 1], ids[child + 1], losses[child], ids[child])
        if not _worse(losses[child], ids[child], value, case):
            break
        ids[place], losses[place], place = ids[child], losses[child], child
    ids[place], losses[place] = case, value


@inlined
def _rise(ids: np.ndarray, losses: np.ndarray, place: int, case: int, value: float) -> None:
    while place and _worse(value, case, losses[(place - 1) >> 1], ids[(place - 1) >> 1]):
        ids[place], losses[place] = ids[(place - 1) >> 1], losses[(place - 1) >> 1]
        place = (place - 1) >> 1
    ids[place], losses[place] = case, value


@inlined
def _worse(loss_a: float, id_a: int, loss_b: float, id_b: int) -> bool:
    return (loss_a > loss_b) | ((loss_a == loss_b) & (id_a > id_b))


@inlined
def _doubt(worst: float, error: float, count: int, aggregation: int) -> tuple[float, float]:
    """The band of screened losses that may equal the worst match's. Above it, nothing can be as good."""
    slack = error + worst / PARTS * (4e-6 + _EPSILON * (count + 4))
    low, high = greater(worst / PARTS - slack, 0.0), worst / PARTS + slack
    if aggregation == EUCLIDEAN:
        low, high = low * low, high * high
    return 0.0 if aggregation == MAXIMUM else low, lesser(high, _HUGE)


@helper
def nearest(
    tree: Tree,
    points: np.ndarray,
    plan: Plan,
    query: np.ndarray,
    skipped: int,
    ceiling: float,
    prune: bool,
    work: Scratch,
    ids: np.ndarray,
    losses: np.ndarray,
) -> int:
    """Fill ``ids`` and ``losses`` with a heap of the best cases up to ``ceiling``, and return how many."""
    count, screens, others, error = _prepare(plan, tree.origin, tree.coded, query, work)
    aggregation, scores, path = plan.aggregation, work.scores, work.path
    found, worst, worst_id, path[TERMS] = 0, ceiling, NO_ID, count
    floor, limit = _doubt(worst, error, count, aggregation)
    level = top = tree.shape[HEIGHT] if prune else 0
    group = tree.shape[ROOT] if prune else 1
    while count:
        total = _screen(tree, work.screens, screens, aggregation, level, group, limit)
        for position in range(others):
            term = work.terms[work.others[position]]
            _screen_other(tree, points, plan.tables, term, level, group, lanes.at_most(total, limit), scores)
            total = _fold(total, lanes.load(scores, 0), greater(term.weight, 1e-30), aggregation)
        lanes.store(scores, (level + 1) * WIDTH, total)
        path[level] = group
        path[SCREENED] += 1
        while True:
            left = lanes.load(scores, (level + 1) * WIDTH)
            if not lanes.at_most(left, limit):
                if level < top:
                    level += 1
                    continue
                if prune or group + 1 == tree.shape[BLOCKS]:
                    return found
                group += 1
                break
            lane = lanes.least_lane(left)
            score, scores[level + 1, lane] = scores[level + 1, lane], math.inf
            slot = path[level] * WIDTH + lane
            entry = tree.children[path[level], lane] if level else tree.members[path[level], lane]
            first = tree.lowest[slot] if level else entry
            # A group that can at best tie is worth opening only if it holds a lower id.
            if level == 0 or (score >= floor and (first > worst_id or aggregation == MAXIMUM)):
                value = cost(
                    work.terms,
                    count,
                    plan.tables,
                    aggregation,
                    points,
                    tree.limits,
                    -slot if level else entry,
                )
                if _worse(value, first, worst, worst_id):
                    continue
                if level == 0:
                    if entry == skipped:
                        continue
                    if found < len(ids):
                        _rise(ids, losses, found, entry, value)
                        found += 1
                    else:
                        _sink(ids, losses, found, np.int64(entry), value)
                    if found == len(ids):
                        worst, worst_id = losses[0], ids[0]
                        floor, limit = _doubt(worst, error, count, aggregation)
                    continue
            level, group = level - 1, entry
            break
    return found


@kernel
def search(
    tree: Tree,
    points: np.ndarray,
    plan: Plan,
    queries: np.ndarray,
    skipped: np.ndarray,
    ceiling: float,
    prune: bool,
    work: Scratch,
    results: Results,
) -> None:
    """Each query's best cases in order. ``skipped`` is empty, or has an id for each query to pass over."""
    for row in range(len(queries)):
        ids, losses = results.ids[row], results.losses[row]
        skip = skipped[row] if len(skipped) else 0
        found = nearest(tree, points, plan, queries[row], skip, ceiling, prune, work, ids, losses)
        for place in range(found, len(ids)):
            ids[place], losses[place] = 0, math.nan
        for last in range(found - 1, 0, -1):
            case, value, ids[last], losses[last] = ids[last], losses[last], ids[0], losses[0]
            _sink(ids, losses, last, case, value)
        if len(results.local):
            _local_similarities(points, plan.tables, work.terms, work.path[TERMS], ids, results.local[row])


@helper
def _local_similarities(
    points: np.ndarray, tables: np.ndarray, terms: np.ndarray, count: int, ids: np.ndarray, local: np.ndarray
) -> None:
    for place in range(len(ids)):
        for attribute in range(local.shape[1]):
            local[place, attribute] = math.nan
        for position in range(count if ids[place] else 0):
            term = terms[position]
            if term.kind < WITHIN:
                value = points[ids[place], term.column]
                lost = loss(term, tables, value, value, PRESENT if value == value else MISSING)
                local[place, term.place] = np.rint((1.0 - lost) * PARTS) / PARTS


@kernel
def score(
    tree: Tree, points: np.ndarray, plan: Plan, queries: np.ndarray, work: Scratch, results: Results
) -> None:
    """Fill in the losses of the cases that ``results`` already names."""
    for row in range(len(queries)):
        count, ids = _prepare(plan, tree.origin, tree.coded, queries[row], work)[0], results.ids[row]
        for place in range(len(ids)):
            results.losses[row, place] = math.nan
            if count and ids[place]:
                results.losses[row, place] = cost(
                    work.terms, count, plan.tables, plan.aggregation, points, tree.limits, ids[place]
                )
        if len(results.local):
            _local_similarities(points, plan.tables, work.terms, count, ids, results.local[row])
