"""The one evaluator of similarity.

A query is a list of terms. Each gives a *loss*, 1 - local similarity, and a failed filter gives infinity.
`loss` takes an interval of values and returns the least loss in it. For a group of cases that is a bound;
for a single case, an interval of one point, it is the score.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from retrievers.kernels.compiled import helper, inlined
from retrievers.kernels.lanes import first_bit

# Kinds of term. For GIVEN the query holds the loss itself. The last three are filters.
LINEAR, EQUAL, CURVE, TABLE, GIVEN, WITHIN, BAND, OTHER = range(8)
# Shapes of one side of a curve.
FLAT, RAMP, STEP, DECAY, SIGMOID = range(5)
# Aggregations.
MEAN, EUCLIDEAN, MINIMUM, MAXIMUM = range(4)

# The set of a group's codes, hashed to 31 bits. The top bit says that a case has no value.
PRESENT, MISSING = 0x7FFFFFFF, 0x80000000
# Losses are rounded to this many parts, so that sums that differ only by rounding count as ties.
PARTS = 1e12

TERM = np.dtype(
    [
        ("kind", "i4"),
        ("column", "u4"),
        ("source", "i4"),  # where the query holds this term's value, or the start of its table
        ("upper", "i4"),  # the same for the upper end of a band
        ("place", "i8"),  # among the problem attributes
        ("weight", "f8"),
        ("missing", "f8"),  # the loss of a case with no value
        ("scale", "f8"),  # a linear loss is min(distance * scale, cap)
        ("cap", "f8"),
        ("value", "f8"),  # the next three are set for each query
        ("high", "f8"),
        ("bit", "i8"),
        ("start", "i8"),  # where a filter's intervals, or the numbers that a table is over, begin; else -1
        ("size", "i8"),
        ("period", "f8"),
        ("below", "i8"),  # shape, width and midpoint of the curve for cases below the query, and above it
        ("below_width", "f8"),
        ("below_midpoint", "f8"),
        ("above", "i8"),
        ("above_width", "f8"),
        ("above_midpoint", "f8"),
    ]
)


class Formula(NamedTuple):
    """How a batch of queries is scored. Without ``normalise`` the weights count as given."""

    terms: np.ndarray
    tables: np.ndarray
    aggregation: int
    normalise: bool = True


def term(kind: int, column: int, **fields: float) -> tuple[Any, ...]:
    """A row for an array of dtype `TERM`."""
    missing = math.inf if kind >= WITHIN else 1.0
    given = {"kind": kind, "column": column, "source": column, "upper": column, "weight": 1.0}
    given |= {"missing": missing, "scale": 1.0, "cap": 1.0, "start": -1} | fields
    return tuple(given.get(name, 0) for name in TERM.names or ())


def range_minima(losses: np.ndarray) -> np.ndarray:
    """Each row of losses as a segment tree: the row, after the minima of its pairs, their pairs, and so on."""
    end = losses.shape[1]
    trees = np.empty((len(losses), 2 * end))
    trees[:, 0], trees[:, end:] = 0, losses
    while end > 1:
        start = (end + 1) // 2
        np.minimum(
            trees[:, 2 * start : 2 * end : 2], trees[:, 2 * start + 1 : 2 * end : 2], out=trees[:, start:end]
        )
        end = start
    return trees


@inlined
def lesser(a: float, b: float) -> float:
    """The smaller of two numbers; ``b`` if either is NaN."""
    return a if a < b else b


@inlined
def greater(a: float, b: float) -> float:
    """The larger of two numbers; ``b`` if either is NaN."""
    return a if a > b else b


@inlined
def bit_of(code: float) -> int:
    """The bit that stands for a code in a mask. Codes 31 apart share one."""
    return 1 << (int(code) % 31)


@inlined
def loss(term: Any, tables: np.ndarray, low: float, high: float, mask: int) -> float:
    """The least loss of any value from ``low`` to ``high`` that is in ``mask``."""
    if not low <= high:
        least = math.inf
    elif term.kind == LINEAR:
        least = lesser(greater(greater(low - term.value, term.value - high), 0.0) * term.scale, term.cap)
    elif term.kind == EQUAL:
        least = 1.0 - ((low <= term.value) & (term.value <= high) & (mask & term.bit != 0))
    elif term.kind == OTHER:
        least = math.inf if (low == term.value) & (high == low) else 0.0
    elif term.kind == BAND:
        least = 0.0 if (low <= term.high) & (term.value <= high) & (mask & term.bit != 0) else math.inf
    elif term.kind == CURVE:
        least = _curve(term, low, high)
    elif term.kind == TABLE:
        least = _table(term, tables, low, high, mask)
    elif term.kind == GIVEN:
        least = term.value
    else:
        least = _within(term, tables, low, high, mask)
    return lesser(least, term.missing) if mask & MISSING else least


@helper
def _curve(term: Any, low: float, high: float) -> float:
    """Every curve is best at the query and never improves away from it, so the nearest point decides."""
    distance = greater(greater(low - term.value, term.value - high), 0.0)
    if term.period > 0:
        turn = (term.value - low) % term.period
        distance = greater(lesser(turn - (high - low), term.period - turn), 0.0)
    shape, width, midpoint = term.above, term.above_width, term.above_midpoint
    if high < term.value:
        shape, width, midpoint = term.below, term.below_width, term.below_midpoint
    if shape == FLAT or distance == 0:
        return 0.0
    if shape == STEP:
        return 1.0 if distance > width else 0.0
    if shape == RAMP:
        return lesser(distance / width, 1.0)
    if shape == DECAY:
        return 1.0 - math.exp(-distance / width)
    return 1.0 - (1.0 + math.exp(-midpoint / width)) / (1.0 + math.exp((distance - midpoint) / width))


@helper
def _first_at_least(tables: np.ndarray, start: int, size: int, value: float) -> int:
    first = 0
    while first < size:
        middle = (first + size) >> 1
        if tables[start + middle] < value:
            first = middle + 1
        else:
            size = middle
    return first


@helper
def _table(term: Any, tables: np.ndarray, low: float, high: float, mask: int) -> float:
    tree, size = int(term.value), term.size
    if term.start >= 0:
        first = _first_at_least(tables, term.start, size, low)
        last = _first_at_least(tables, term.start, size, high)
    else:
        first, last = int(low), int(high)
    if first < 0 or last >= size:
        return 0.0
    if first == last:
        return tables[tree + size + first]
    least = 1.0
    if term.start < 0 and last - first < 62:
        bits = mask & PRESENT
        while bits:
            code = first + (first_bit(bits) - first) % 31
            while code <= last:
                least = lesser(least, tables[tree + size + code])
                code += 31
            bits &= bits - 1
        return least
    first, last = first + size, last + size
    while first <= last:
        least = lesser(least, lesser(tables[tree + first], tables[tree + last]))
        first, last = (first + 1) >> 1, (last - 1) >> 1
    return least


@helper
def _within(term: Any, tables: np.ndarray, low: float, high: float, mask: int) -> float:
    """The table holds the intervals' upper ends, then their lower ends."""
    for interval in range(_first_at_least(tables, term.start, term.size, low), term.size):
        begin = tables[term.start + term.size + interval]
        if begin > high:
            break
        if mask & PRESENT == PRESENT or begin != tables[term.start + interval] or mask & bit_of(begin):
            return 0.0
    return math.inf


@inlined
def combine(total: float, weight: float, local: float, aggregation: int) -> float:
    """The running total, with one more term's loss in it."""
    if aggregation == MEAN:
        return total + weight * local
    if aggregation == EUCLIDEAN:
        return total + weight * local * local
    if aggregation == MINIMUM:
        return greater(total, weight * local)
    return lesser(total, 1.0 - weight * (1.0 - local))


@helper
def cost(
    terms: np.ndarray,
    count: int,
    tables: np.ndarray,
    aggregation: int,
    points: np.ndarray,
    limits: np.ndarray,
    row: int,
) -> float:
    """The whole loss in `PARTS`: of the case ``row``, or at best of the group ``-row``."""
    total = 1.0 if aggregation == MAXIMUM else 0.0
    point, bounds = points[row if row > 0 else 0], limits[0 if row > 0 else -row]
    for position in range(count):
        term = terms[np.uint64(position)]
        if row > 0:
            low = high = point[term.column]
            if term.kind <= EQUAL and aggregation == MEAN and low == low:  # by far the commonest path
                total += term.weight * loss(term, tables, low, low, PRESENT)
                continue
            mask = PRESENT if low == low else MISSING
        else:
            low, high, mask = bounds[term.column, 0], bounds[term.column, 1], int(bounds[term.column, 2])
        local = loss(term, tables, low, high, mask)
        if local == math.inf:
            return math.inf
        if term.kind < WITHIN:
            total = combine(total, term.weight, local, aggregation)
    return np.rint((math.sqrt(total) if aggregation == EUCLIDEAN else total) * PARTS)
