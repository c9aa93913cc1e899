"""The rounds of S&R: take the most decisive factor, write its rules, subtract their cases, and repeat."""

from collections.abc import Iterator
from functools import reduce
from itertools import islice
from math import prod
from typing import NamedTuple

import numpy as np

from retrievers.strategies.sr.factors import Factor, decisive, join
from retrievers.strategies.sr.growing import Grower
from retrievers.strategies.sr.scales import Scale, scale_of
from retrievers.training import Training

MAX_ORDER = 4
_FINE, _COARSE, _LAST = 1024, 4, 32  # intervals of a number: alone, leading a join, and last in one
_WORK = 4000  # how often, on average, the search may look at a case
_LEAST_SUPPORT, _SUPPORT_SHARE = (
    32,
    8,
)  # a smaller decisive value, in cases or as a part of those left, may be chance
_MAX_JOINS = 2000  # roughly: in a large base, a grown join must hold that part of the cases


class Rules(NamedTuple):
    """A row for each rule, in order. A condition is low ≤ value ≤ high; with NaN ends, "is missing"."""

    columns: np.ndarray  # [rule, MAX_ORDER], -1 where unused
    lows: np.ndarray
    highs: np.ndarray
    labels: np.ndarray
    supports: np.ndarray  # the cases that it took
    exceptions: np.ndarray  # those of them that have another class
    rounds: np.ndarray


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
        self._training = training
        self._scales = [scale_of(training, column, _FINE) for column in columns]
        self._factors: dict[int, Factor] = {}
        self._left = np.arange(len(training.ids))
        self._count, self._max_order = len(columns), min(max_order, len(columns))
        self._max_candidates = max_candidates
        self._work = max(_WORK * len(training.ids), 30_000_000)
        self._rounds: list[Rules] = []
        self.labels = training.labels.astype(np.int32)  # of the cases that no rule has taken yet

    def run(self, support: int) -> None:
        """The paper's way: add rounds until no factor, single or joined, has a decisive value with this many cases."""
        self._scales[self._count :] = [
            scale_of(self._training, column, size)
            for size in (_COARSE, _LAST)
            for column in range(self._count)
        ]
        order = 1
        while len(self.labels) and order <= self._max_order and self._work > 0:
            ranked = self._ranked(order, support)
            if ranked:
                self._subtract(ranked[0], support)
                order = 1
            else:
                order += 1

    def run_clear_factors(self) -> None:
        """Add rounds for as long as a single factor has a decisive value too large to be chance."""
        while len(self.labels):
            support = max(_LEAST_SUPPORT, len(self.labels) // _SUPPORT_SHARE)
            ranked = self._ranked(1, support)
            if not ranked:
                return
            self._subtract(ranked[0], support)

    def with_grown_joins(self, significance: float) -> Rules:
        """The rules so far, then a grown join in each round for the cases that they leave. See `Grower`."""
        factors = [self._factor(column) for column in range(self._count)]
        support = len(self.labels) // _MAX_JOINS + 1
        grower = Grower(factors, self.labels, self._max_order, support, significance)
        rounds = list(self._rounds)
        for grown in grower.joins():
            scales = [self._scales[column] for column in grown.columns]
            counts = np.array([[grown.label, len(grown.rows), grown.exceptions]])
            rounds.append(_round(len(rounds), scales, grown.firsts[:, None], grown.lasts[:, None], counts))
        return _listed(rounds)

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

    def rules(self) -> Rules:
        """The rules of all rounds so far, in order."""
        return _listed(self._rounds)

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
        counts = np.column_stack([found[:, 2:], np.zeros(len(found), np.int64)])
        self._rounds.append(_round(len(self._rounds), scales, np.array(firsts), np.array(lasts), counts))
        run = np.minimum(np.searchsorted(found[:, 1], np.arange(factor.size)), len(found) - 1)
        taken = (found[run, 0] <= np.arange(factor.size)) & (np.arange(factor.size) <= found[run, 1])
        left = np.flatnonzero(~taken[factor.values])
        self.labels = self.labels[left]
        self._left, self._factors = self._left[left], {}


def _round(
    number: int, scales: list[Scale], firsts: np.ndarray, lasts: np.ndarray, counts: np.ndarray
) -> Rules:
    """One round's rules. ``firsts`` and ``lasts`` are [scale, rule]; ``counts`` is [rule] class, cases, exceptions."""
    shape = (len(counts), MAX_ORDER)
    columns, lows, highs = np.full(shape, -1), np.zeros(shape), np.zeros(shape)
    for place, scale in enumerate(scales):
        columns[:, place] = scale.column
        lows[:, place], highs[:, place] = scale.lows[firsts[place]], scale.highs[lasts[place]]
    labels, supports, exceptions = counts.T.copy()
    return Rules(columns, lows, highs, labels, supports, exceptions, np.full(len(counts), number))


def _listed(rounds: list[Rules]) -> Rules:
    nothing = np.zeros((0, 3), np.int64)
    empty = _round(0, [], nothing, nothing, nothing)
    return Rules(*map(np.concatenate, zip(empty, *rounds, strict=True)))
