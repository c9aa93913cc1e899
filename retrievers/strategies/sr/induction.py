"""The rounds of S&R: take the most decisive factor, write its rules, subtract their cases, and repeat."""

from collections.abc import Iterator
from functools import reduce
from itertools import islice
from math import prod
from typing import NamedTuple

import numpy as np

from retrievers.strategies.sr.factors import Factor, decisive, join
from retrievers.training import Training

MAX_ORDER = 4
_FINE, _COARSE, _LAST = 1024, 4, 32  # intervals of a number: alone, leading a join, and last in one
_WORK = 4000  # how often, on average, the search may look at a case


class ExactRules(NamedTuple):
    """A row for each rule, in order. A condition is low ≤ value ≤ high; with NaN ends, "is missing"."""

    columns: np.ndarray  # [rule, MAX_ORDER], -1 where unused
    lows: np.ndarray
    highs: np.ndarray
    labels: np.ndarray
    supports: np.ndarray
    rounds: np.ndarray


class _Scale(NamedTuple):
    """One attribute at one granularity. Value 0 is "missing"."""

    column: int
    factor: Factor
    lows: np.ndarray
    highs: np.ndarray


def _scale(training: Training, column: int, intervals: int) -> _Scale:
    values = training.values[:, column]
    known = ~np.isnan(values)
    distinct = np.unique(values[known])
    if training.categorical[column]:
        lows = highs = distinct
    else:
        if len(distinct) > intervals:
            ends = np.unique(np.quantile(values[known], np.arange(1, intervals) / intervals, method="lower"))
            below = np.searchsorted(distinct, ends[ends < distinct[-1]])
        else:
            below = np.arange(len(distinct) - 1)
        cuts = distinct[below] / 2 + distinct[below + 1] / 2
        lows, highs = np.append(-np.inf, np.nextafter(cuts, np.inf)), np.append(cuts, np.inf)
    codes = np.where(known, np.searchsorted(highs, values) + 1, 0).astype(np.int32)
    size = len(highs) + 1
    factor = Factor(codes, size, 1 if training.categorical[column] else size)
    return _Scale(column, factor, np.append(np.nan, lows), np.append(np.nan, highs))


def _colex(count: int, order: int) -> Iterator[tuple[int, ...]]:
    """Combinations in an order that uses up the first items before it takes a later one."""
    if not order:
        yield ()
        return
    for last in range(order - 1, count):
        yield from ((*rest, last) for rest in _colex(last, order - 1))


class Induction:
    """The rules found so far in ``training``, and the cases that they leave.

    ``max_order`` and ``max_candidates`` are as in `SetRules`.
    """

    def __init__(self, training: Training, max_order: int, max_candidates: int) -> None:
        columns = range(len(training.categorical))
        self._scales = [
            _scale(training, column, size) for size in (_FINE, _COARSE, _LAST) for column in columns
        ]
        self._factors: dict[int, Factor] = {}
        self._left = np.arange(len(training.ids))
        self._count, self._max_order = len(columns), min(max_order, len(columns))
        self._max_candidates = max_candidates
        self._work = max(_WORK * len(training.ids), 30_000_000)
        self._rounds: list[ExactRules] = []
        self.labels = training.labels.astype(np.int32)  # of the cases that no rule has taken yet

    def run(self, support: int) -> None:
        """Add rounds until no factor, single or joined, has a decisive value with this many cases."""
        order = 1
        while len(self.labels) and order <= self._max_order and self._work > 0:
            ranked = self._ranked(order, support)
            if ranked:
                self._subtract(ranked[0], support)
                order = 1
            else:
                order += 1

    def sweep(self, support: int) -> None:
        """For large bases: rank the factors once for each order, and give every decisive one its round."""
        for order in range(1, self._max_order + 1):
            if not len(self.labels):
                return
            for candidate in self._ranked(order, support):
                self._subtract(candidate, support)

    def _factor(self, place: int) -> Factor:
        """One attribute at one granularity, over the remaining cases."""
        if place not in self._factors:
            whole = self._scales[place].factor
            self._factors[place] = whole._replace(values=whole.values.take(self._left))
        return self._factors[place]

    def _joined(self, candidate: tuple[int, ...]) -> Factor:
        return reduce(join, map(self._factor, candidate))

    def _ranked(self, order: int, support: int) -> list[tuple[int, ...]]:
        """The factors that decide anything, highest decision degree first."""
        settled = {}
        for candidate in self._candidates(order):
            factor = self._joined(candidate)
            self._work -= len(self.labels) + factor.size
            if len(found := decisive(factor, self.labels, support)):
                settled[candidate] = found[:, 3].sum()
        return sorted(settled, key=lambda candidate: -settled[candidate])

    def rules(self) -> ExactRules:
        """The rules of all rounds so far, in order."""
        shape = (0, MAX_ORDER)
        empty = ExactRules(
            np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape), *np.zeros((3, 0), np.int64)
        )
        return ExactRules(*map(np.concatenate, zip(empty, *self._rounds, strict=True)))

    def _candidates(self, order: int) -> list[tuple[int, ...]]:
        """Places in the list of factors. Joins are tried among the most telling attributes first."""
        count = self._count
        if order == 1:
            return [(column,) for column in range(count)]
        ranked = sorted(range(count), key=lambda column: -self._purity(self._factor(count + column)))
        candidates = []
        for ranks in islice(_colex(count, order), self._max_candidates):
            # The last factor keeps fine intervals, so it should be the best of the numbers.
            *leading, last = sorted(
                ranks, key=lambda rank: (self._scales[ranked[rank]].factor.run > 1, -rank)
            )
            candidate = (*(count + ranked[rank] for rank in leading), 2 * count + ranked[last])
            if prod(self._scales[place].factor.size for place in candidate) <= max(
                1 << 16, 4 * len(self.labels)
            ):
                candidates.append(candidate)
        return candidates

    def _purity(self, factor: Factor) -> float:
        """The chance that two remaining cases with the same value have the same class."""
        step = len(self.labels) // 4096 + 1
        values, classes = factor.values[::step].astype(np.int64), int(self.labels.max()) + 1
        cells, counts = np.unique(values * classes + self.labels[::step], return_counts=True)
        return float((counts * (counts - 1) / np.maximum(np.bincount(values) - 1, 1)[cells // classes]).sum())

    def _subtract(self, candidate: tuple[int, ...], support: int) -> None:
        factor = self._joined(candidate)
        found = decisive(factor, self.labels, support)
        if not len(found):
            return
        scales = [self._scales[place] for place in candidate]
        sizes = [scale.factor.size for scale in scales]
        firsts, lasts = np.unravel_index(found[:, 0], sizes), np.unravel_index(found[:, 1], sizes)
        columns, (lows, highs) = np.full((len(found), MAX_ORDER), -1), np.zeros((2, len(found), MAX_ORDER))
        for place, scale in enumerate(scales):
            columns[:, place], lows[:, place], highs[:, place] = (
                scale.column,
                scale.lows[firsts[place]],
                scale.highs[lasts[place]],
            )
        number = np.full(len(found), len(self._rounds))
        self._rounds.append(ExactRules(columns, lows, highs, found[:, 2].copy(), found[:, 3].copy(), number))
        run = np.minimum(np.searchsorted(found[:, 1], np.arange(factor.size)), len(found) - 1)
        taken = (found[run, 0] <= np.arange(factor.size)) & (np.arange(factor.size) <= found[run, 1])
        left = np.flatnonzero(~taken[factor.values])
        self.labels = self.labels[left]
        self._left, self._factors = self._left[left], {}
