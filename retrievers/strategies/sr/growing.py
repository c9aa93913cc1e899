"""Joins that are grown a condition at a time, so that each number is cut where the remaining cases call for it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from retrievers.kernels.compiled import helper, kernel
from retrievers.strategies.sr.factors import Factor

_FRESH = 0.9  # a class's best join is sought again when the cases have shrunk to this share


class Join(NamedTuple):
    """One value of a join: each of its ``columns`` has a value from its first to its last."""

    columns: np.ndarray
    firsts: np.ndarray
    lasts: np.ndarray
    rows: np.ndarray  # the remaining cases that have this value
    label: int  # their commonest class
    exceptions: int  # how many of them have another

    @property
    def merit(self) -> float:
        """Laplace's estimate of the chance that a further case with this value has its class."""
        return (len(self.rows) - self.exceptions + 1) / (len(self.rows) + 2)


class _Table(NamedTuple):
    """The cases and the limits, as the kernel takes them. Values are numbered across all factors."""

    values: np.ndarray  # [case, factor]
    labels: np.ndarray
    starts: np.ndarray  # [factor + 1] its first value, which is "missing"
    ordered: np.ndarray  # [factor]
    tally: np.ndarray  # [value] cases of the class in hand, and all cases
    max_order: int
    support: int
    significance: float


class Grower:
    """Takes the most decisive value of a grown join, subtracts its cases, and repeats.

    Args:
        factors: The single factors.
        labels: Each case's class.
        max_order: The most factors in a join.
        support: The fewest cases of its class that a condition may keep.
        significance: The log-likelihood that a condition must gain. At 0, a join grows until it is exact.
    """

    def __init__(
        self, factors: list[Factor], labels: np.ndarray, max_order: int, support: int, significance: float
    ) -> None:
        starts = np.cumsum([0, *(factor.size for factor in factors)])
        values = np.column_stack([factor.values for factor in factors]) + starts[:-1].astype(np.int32)
        ordered = np.array([factor.run > 1 for factor in factors])
        tally = np.zeros((starts[-1], 2), np.int32)
        self._table = _Table(values, labels, starts, ordered, tally, max_order, support, float(significance))
        self._is_left = np.ones(len(labels), bool)
        self._left = np.arange(len(labels))

    def joins(self) -> Iterator[Join]:
        """The joins in order. The last has no condition, and takes the cases that are left."""
        while len(self._left):
            before = len(self._left)
            yield from self._fresh_joins()
            if len(self._left) == before:
                nothing = np.zeros(0, np.int64)
                yield self._join(nothing, nothing, nothing, self._left)
                return

    def _fresh_joins(self) -> Iterator[Join]:
        """Grow a join for each class, and take the best in turn. Growing all anew in each round would be slow."""
        classes = np.unique(self._table.labels[self._left]).tolist()
        offers = {label: join for label in classes if (join := self._grown(label))}
        stale_at = _FRESH * len(self._left)
        while offers and len(self._left) > stale_at:
            label = max(offers, key=lambda label: offers[label].merit)
            best = offers.pop(label)
            if self._is_left[best.rows].all():
                yield best
                self._is_left[best.rows] = False
                self._left = np.flatnonzero(self._is_left)
            if len(self._left) > stale_at and (join := self._grown(label)):
                offers[label] = join

    def _grown(self, label: int) -> Join | None:
        rows, spans = self._left.copy(), np.full((len(self._table.ordered), 2), -1)
        count = _grow(self._table, label, rows, spans)
        if count == len(rows):
            return None
        columns = np.flatnonzero(spans[:, 0] >= 0)
        firsts, lasts = spans[columns].T - self._table.starts[columns]
        return self._join(columns, firsts, lasts, rows[:count].copy())

    def _join(self, columns: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, rows: np.ndarray) -> Join:
        counts = np.bincount(self._table.labels[rows])
        label = int(counts.argmax())
        return Join(columns, firsts, lasts, rows, label, len(rows) - int(counts[label]))


@helper
def _surprise(own: int, cases: int) -> float:
    """The negative log-likelihood of which of these ``cases`` are the class's ``own``."""
    if own == 0 or own == cases:
        return 0.0
    return -own * math.log(own / cases) - (cases - own) * math.log(1 - own / cases)


@helper
def _gain(own: int, cases: int, share: float, support: int, best: float) -> float:
    """Quinlan's gain, for a condition that keeps these cases where the class had this ``share`` before.

    It is 0 where it plainly cannot beat the ``best`` so far. That saves most logarithms, by log x ≤ (x − 1) / √x.
    """
    expected = share * cases
    if own < support or own <= expected or own * (own - expected) ** 2 < best * best * expected:
        return 0.0
    return own * math.log(own / cases / share)


@helper
def _best_span(table: _Table, factor: int, own: int, cases: int, best: float) -> tuple[float, int, int]:
    """The gain, first value and last value of the best condition on a ``factor``, if that beats ``best``."""
    tally, share = table.tally, own / cases
    start, end = table.starts[factor], table.starts[factor + 1]
    first, last = start, start
    for value in range(start, start + 1 if table.ordered[factor] else end):
        gain = _gain(tally[value, 0], tally[value, 1], share, table.support, best)
        if gain > best:
            best, first, last = gain, value, value
    if not table.ordered[factor]:
        return best, first, last
    own_given, given = own - tally[start, 0], cases - tally[start, 1]
    own_below, below, previous = 0, 0, start
    for value in range(start + 1, end):
        if not tally[value, 1]:
            continue
        # A cut lies halfway between two values that remaining cases have.
        cut = (previous + value + 1) // 2 if below else start + 1
        gain = _gain(own_below, below, share, table.support, best)
        if gain > best:
            best, first, last = gain, start + 1, cut - 1
        gain = _gain(own_given - own_below, given - below, share, table.support, best)
        if gain > best:
            best, first, last = gain, cut, end - 1
        own_below, below, previous = own_below + tally[value, 0], below + tally[value, 1], value
    return best, first, last


@helper
def _count(table: _Table, label: int, rows: np.ndarray, cases: int) -> int:
    """Tally the first ``cases`` of the ``rows``, and return how many have the class."""
    tally, own = table.tally, 0
    for value in range(len(tally)):
        tally[value, 0] = tally[value, 1] = 0
    for place in range(cases):
        row = rows[place]
        is_own = table.labels[row] == label
        own += is_own
        for factor in range(len(table.ordered)):
            tally[table.values[row, factor], 0] += is_own
            tally[table.values[row, factor], 1] += 1
    return own


@kernel
def _grow(table: _Table, label: int, rows: np.ndarray, spans: np.ndarray) -> int:
    """Narrow the ``rows`` toward one class. Those kept move to the front, and their number is returned.

    ``spans`` is [factor, first | last], with -1 until the factor is joined.
    """
    cases, order = len(rows), 0
    while True:
        own = _count(table, label, rows, cases)
        if own == 0 or own == cases:
            return cases
        best, chosen, first, last = 0.0, -1, 0, 0
        for factor in range(len(spans)):
            if order < table.max_order or spans[factor, 0] >= 0:
                gain, low, high = _best_span(table, factor, own, cases, best)
                if gain > best:
                    best, chosen, first, last = gain, factor, low, high
        own_kept, kept = 0, 0
        for value in range(first, last + 1):
            own_kept, kept = own_kept + table.tally[value, 0], kept + table.tally[value, 1]
        after = _surprise(own_kept, kept) + _surprise(own - own_kept, cases - kept)
        if chosen < 0 or kept == cases or _surprise(own, cases) - after < table.significance:
            return cases
        if spans[chosen, 0] < 0:
            order += 1
        else:
            first, last = max(first, spans[chosen, 0]), min(last, spans[chosen, 1])
        spans[chosen, 0], spans[chosen, 1] = first, last
        kept = 0
        for place in range(cases):
            if first <= table.values[rows[place], chosen] <= last:
                rows[kept] = rows[place]
                kept += 1
        cases = kept
