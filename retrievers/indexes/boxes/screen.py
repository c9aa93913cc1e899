"""The screen: a group's losses in float32, all lanes at once.

Its rounding error is bounded, so it only ever discards what is certainly worse. Whatever passes is scored by
`terms.cost` in float64.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from casebase.arrays import aligned
from retrievers.indexes.boxes.tree import Tree
from retrievers.kernels import lanes
from retrievers.kernels.compiled import helper, inlined
from retrievers.kernels.lanes import WIDTH
from retrievers.terms import (
    BAND,
    EQUAL,
    EUCLIDEAN,
    LINEAR,
    MAXIMUM,
    MEAN,
    MINIMUM,
    MISSING,
    OTHER,
    PARTS,
    PRESENT,
    TERM,
    WITHIN,
    Formula,
    bit_of,
    greater,
    lesser,
    loss,
)

_EPSILON = 1.2e-7  # twice the relative rounding error of float32
_HUGE = 1e37
_EXACT_CODES = 1e7  # float32 holds smaller ones exactly
_STRETCH = 8  # terms between looks at whether a block is still worth finishing
WAITING = 10 * WIDTH
_LEVELS = 24
_MOST_COUNTED = 512  # attributes. With more, one difference is too near the screen's error
_SCREEN = np.dtype(
    [("offset", "i8"), ("value", "f4"), ("reach", "f4"), ("factor", "f4"), ("weight", "f4"), ("bit", "i4")]
)


class Scratch(NamedTuple):
    """One thread's working memory."""

    terms: np.ndarray  # those that the query gives, with their weights normalised
    screens: np.ndarray  # the linear and equality terms and one-code filters, for the vector loops
    others: np.ndarray  # positions of the remaining terms
    scores: np.ndarray  # [level, lane] screened losses of the lanes not yet visited; one spare row
    path: np.ndarray  # [level] the open group
    candidates: np.ndarray  # cases that await their exact score, or 0 once they have it
    screened: np.ndarray  # their screened losses in order, and then infinities


def new_scratch(terms: int) -> Scratch:
    """Working memory for queries of up to this many terms."""
    return Scratch(
        np.zeros(terms, TERM),
        np.zeros(terms, _SCREEN),
        np.zeros(terms, np.int64),
        aligned((_LEVELS, WIDTH), np.dtype(np.float32)),
        np.zeros(_LEVELS, np.int64),
        aligned((WAITING,), np.dtype(np.int32)),
        aligned((WAITING,), np.dtype(np.float32)),
    )


@helper
def prepare(
    formula: Formula, origin: np.ndarray, coded: np.ndarray, query: np.ndarray, work: Scratch
) -> tuple[int, int, int, float]:
    """Fill ``work`` for a query. Returns the counts of terms, screens and others, and the screen's error."""
    count, total = 0, 0.0
    for position in range(len(formula.terms)):
        work.terms[count] = formula.terms[position]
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
            total = total + term.weight if formula.aggregation <= EUCLIDEAN else greater(total, term.weight)
        count += 1
    screens, others, error = 0, 0, 0.0
    for position in range(count):
        term = work.terms[position]
        if term.kind < WITHIN:
            term.weight /= total if formula.normalise else 1.0
        else:
            term.weight = 0.0 if formula.aggregation == MAXIMUM else 1.0
        code = _only_code(term, formula.tables) if coded[term.column] else math.nan
        if abs(code) < _EXACT_CODES and formula.aggregation != MAXIMUM:
            screen = work.screens[screens]  # as an equality whose failure costs more than any match may
            screen.offset, screen.value, screen.bit = term.column * WIDTH, code, bit_of(code)
            screen.weight, screen.reach, screen.factor = 1.0, 1.0, 2 * _HUGE
            screens += 1
            continue
        value = term.value - origin[term.column]
        slip = _EPSILON * 2 * abs(value) * term.scale
        if term.kind == EQUAL:
            slip = 0.0 if coded[term.column] and abs(value) < _EXACT_CODES else 1.0
        if term.kind <= EQUAL and term.missing >= 1 and slip < 1e-5 and 1e-12 < term.scale < 1e12:
            screen = work.screens[screens]
            screen.offset, screen.value, screen.bit = term.column * WIDTH, value, term.bit
            screen.weight = term.weight
            screen.reach = lesser(term.cap / term.scale, _HUGE)
            screen.factor = (
                term.weight * term.scale * (term.scale if formula.aggregation == EUCLIDEAN else 1.0)
            )
            error = greater(error, slip)
            screens += 1
        else:
            work.others[others] = position
            others += 1
    return (
        count if total > 0 else 0,
        screens,
        others,
        error * (1.0 if formula.normalise else count) + 2 / PARTS,
    )


@inlined
def _only_code(term: Any, tables: np.ndarray) -> float:
    """The one value that passes a filter, or NaN if the term is no such filter."""
    low, high = term.value, term.high
    if term.kind == WITHIN and term.size == 1:
        high, low = tables[term.start], tables[term.start + 1]
    elif term.kind != BAND:
        return math.nan
    return low if low == high and term.missing == math.inf else math.nan


@inlined
def combine_lanes(total: Any, local: Any, factor: float, weight: float, aggregation: int) -> Any:
    """`terms.combine`, across lanes. ``factor`` is the weight times whatever scale ``local`` still lacks."""
    if aggregation == MEAN:
        return lanes.times_plus(local, lanes.repeat(factor), total)
    if aggregation == MINIMUM:
        return lanes.larger(lanes.times(local, lanes.repeat(factor)), total)
    if aggregation == EUCLIDEAN:
        return lanes.times_plus(lanes.times(local, lanes.repeat(factor)), local, total)
    own = lanes.times_plus(local, lanes.repeat(factor), lanes.repeat(1 - weight))
    barred = lanes.minus(lanes.larger(local, total), lanes.repeat(_HUGE))  # infinite, or else negative
    return lanes.larger(lanes.smaller(own, total), barred)


@helper
def is_plain(tree: Tree, aggregation: int, terms: np.ndarray, count: int) -> bool:
    """Whether this is a mean of linear losses that no case, missing or far, would need capped."""
    for position in range(count):
        term, extent = terms[position], tree.limits[0, terms[position].column]
        farthest = greater(extent[1] - term.value, term.value - extent[0]) * term.scale
        if term.kind == LINEAR and (farthest > term.cap + 1e-12 or extent[2] >= MISSING):
            return False
        if term.kind == EQUAL or (term.kind >= WITHIN and term.kind != OTHER and tree.coded[term.column]):
            return False
    return aggregation == MEAN


@helper
def only_counts(terms: np.ndarray, count: int) -> bool:
    """Whether the loss depends only on how many attributes differ. The screen then ranks cases exactly."""
    for position in range(count):
        term = terms[position]
        if term.kind < WITHIN and (term.kind != EQUAL or term.weight != terms[0].weight or term.missing != 1):
            return False
    return count < _MOST_COUNTED


@inlined
def _screen_columns(
    blocks: np.ndarray,
    first: int,
    later: int,
    screens: np.ndarray,
    aggregation: int,
    capped: bool,
    total: Any,
) -> Any:
    for position in range(len(screens)):
        screen = screens[np.uint64(position)]  # unsigned, so that numba need not check for wrapping
        lanes.prefetch(blocks, later + screen.offset)
        lanes.prefetch(blocks, later + screen.offset + 16)
        gap = lanes.minus(lanes.load(blocks, first + screen.offset), lanes.repeat(screen.value))
        gap = lanes.magnitude(gap)
        if capped:
            gap = lanes.smaller(gap, lanes.repeat(screen.reach))
        total = combine_lanes(total, gap, screen.factor, screen.weight, aggregation)
    return total


@inlined
def screen_group(
    tree: Tree,
    screens: np.ndarray,
    count: int,
    aggregation: int,
    plain: bool,
    level: int,
    group: int,
    ahead: int,
    limit: float,
) -> Any:
    """The loss of each lane on the linear and equality terms. Stops once no lane is within the limit.

    While it screens a block, it asks the memory for the same columns of the block ``ahead``.
    """
    zero, start = lanes.repeat(0.0), lanes.repeat(1.0 if aggregation == MAXIMUM else 0.0)
    first = group * len(tree.origin) * WIDTH
    if level == 0:
        total = lanes.where_bits(tree.members, group * WIDTH, -1, start, lanes.repeat(math.inf))
        position, later = 0, ahead * len(tree.origin) * WIDTH
        lanes.prefetch(tree.members, ahead * WIDTH)
        lanes.prefetch(tree.members, ahead * WIDTH + 16)
        while position < count and lanes.at_most(total, limit):
            stretch = position + _STRETCH if position + 2 * _STRETCH <= count + 2 else count
            some = screens[position:stretch]
            if plain:  # with constants, the loop has no branch and a fifth less to do
                total = _screen_columns(tree.blocks, first, later, some, MEAN, False, total)
            else:
                total = _screen_columns(tree.blocks, first, later, some, aggregation, True, total)
            position = stretch
        return total
    total = lanes.where_bits(tree.children, group * WIDTH, -1, start, lanes.repeat(math.inf))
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
        total = combine_lanes(total, gap, screen.factor, screen.weight, aggregation)
    return total


@inlined
def screen_other(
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
            if not (tree.coded[column] and low < _EXACT_CODES):
                low = points[tree.members[group, lane], column]
            high, mask = low, PRESENT if low == low else MISSING
        out[0, lane] = loss(term, tables, low, high, mask)


@inlined
def doubt(worst: float, error: float, count: int, aggregation: int) -> tuple[float, float]:
    """The band of screened losses that may equal a loss, itself exact or screened. Nothing above is as good."""
    slack = 2 * error + worst * (1e-5 + 2 * _EPSILON * count)
    low, high = greater(worst - slack, 0.0), worst + slack
    if aggregation == EUCLIDEAN:
        low, high = low * low, high * high
    return low, lesser(high, _HUGE)
