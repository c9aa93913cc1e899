"""For a measure over distinct values: each query value's table of losses, cached."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from casebase.columns.changes import Follower
from casebase.columns.holders import Holders
from casebase.columns.keeper import Keeper
from casebase.columns.matrix import Columns
from casebase.errors import InputError
from casebase.interrupts import Derived
from retrievers.measures.base import CompiledScorer, ValueMeasure
from retrievers.similarity import Local
from retrievers.terms import range_minima

_CACHED_CELLS = 1 << 21
_COMPILED_COST = 0.25  # of one comparison by a `CompiledScorer`, in the units of `Scorer.cost`


class TableSource:
    """Brings an attribute's tables up to date at the first query after a change."""

    def __init__(self, local: Local, columns: Columns) -> None:
        self._local, self._columns = local, columns
        self._tables: Derived[ValueTables] = Derived()

    def current(self) -> ValueTables:
        """The tables for the columns as they are."""
        tables = self._tables.value
        return self._tables.update(self._refreshed) if tables is None or tables.behind else tables

    def _refreshed(self, tables: ValueTables | None) -> ValueTables:
        tables = tables or ValueTables(self._local, self._columns)
        if tables.behind:
            tables.refresh()
        return tables


class ValueTables:
    """A scorer over one attribute's distinct values, and the tables that it has given.

    Attributes:
        scorer: It numbers the values by their codes, or by their places in the `grid`.
        holders: The current cases of each code, if the scorer is compiled or `uses_counts`.
    """

    def __init__(self, local: Local, columns: Columns) -> None:
        assert isinstance(local.measure, ValueMeasure)
        self._local, self._measure, self._columns = local, local.measure, columns
        self.scorer = self._named(self._measure.scorer)
        self._vocabulary = columns.vocabularies.get(local.column)
        self._cached: dict[float, np.ndarray] = {}
        self._revision = -1
        self.holders, self._follower = Holders(columns, local.column), Follower(columns.feed)
        self.size = 0 if self._vocabulary is None else self.scorer.start(Keeper(columns, local.column))
        self.grid = np.zeros(0)  # for a number or date: its distinct values, in order

    @property
    def behind(self) -> bool:
        """Whether the columns have changed since the last `refresh`."""
        grown = self._vocabulary is not None and self.size != len(self._vocabulary)
        return grown or self._revision != self._columns.feed.revision

    def refresh(self) -> None:
        """Follow the columns."""
        columns, column = self._columns, self._local.column
        before, self._revision = self.size, -1
        if self._vocabulary is None:
            values = columns.values[columns.ids(), column]
            self.grid, self.scorer, self.size = (
                np.unique(values[~np.isnan(values)]),
                self._measure.scorer(),
                0,
            )
            new = self.grid.tolist()
        else:
            new = list(range(self.size, len(self._vocabulary)))
        if new:
            self._named(self.scorer.extend, self._values(new, ()))
            self.size += len(new)
        if self.scorer.uses_counts or isinstance(self.scorer, CompiledScorer):
            ids = self._follower.pending()
            changed = self.holders.update(ids, columns.feed.holds(ids))
            self._follower.caught_up(ids)
            if self.scorer.uses_counts:
                self.scorer.weigh(self.holders.counts, changed)
        if new or self.scorer.uses_counts or before != self.size:
            self._cached.clear()
        self._revision = columns.feed.revision

    @property
    def table_cost(self) -> float:
        """What one table costs, in the units of `Scorer.cost`."""
        return self.size * self.scorer.cost

    def is_better_deferred(self, asked: np.ndarray, budget: float, are_known: bool) -> bool:
        """Whether tables for the cells ``asked`` would cost more than a ``budget`` of candidates.

        A compiled scorer is too quick to be worth a looser search, so it is deferred only where they ``are_known``.
        """
        if isinstance(self.scorer, CompiledScorer):
            return are_known and self.size * len(asked) * _COMPILED_COST > budget
        return self._cost(asked) > budget

    def _cost(self, asked: np.ndarray) -> float:
        """What the tables for the cells ``asked`` would cost, apart from those at hand."""
        if not self.scorer.cost:
            return 0.0
        new = {number for number in asked.tolist() if number == number and number not in self._cached}
        return len(new) * self.table_cost

    def losses(self, asked: np.ndarray, unseen: Sequence[Any], held: np.ndarray) -> np.ndarray:
        """The loss of each query's cell in ``asked`` against the cells in its row of ``held``, with no table.

        It is 0 where either is NaN. ``unseen`` lists the values that no case has.
        """
        losses, rows = np.zeros(held.shape), np.flatnonzero(asked == asked)
        if not len(rows):
            return losses
        held = held[rows]
        known = held == held
        if not self._measure.as_typed:
            known &= held != asked[rows, None]
        places = held if self._vocabulary is not None else np.searchsorted(self.grid, held)
        numbers = np.where(known, places, -1).astype(np.int64)
        scores = self._named(self.scorer.scores_among, self._values(asked[rows].tolist(), unseen), numbers)
        losses[rows] = (1 - scores).clip(0, 1) * known
        return losses

    def encode(self, asked: np.ndarray, unseen: Sequence[Any]) -> Any:
        """The cells ``asked`` as a `CompiledScorer` reads them. ``unseen`` lists the values that no case has."""
        assert isinstance(self.scorer, CompiledScorer)
        return self._named(self.scorer.encode, self._values(asked.tolist(), unseen))

    def trees(self, numbers: list[float], unseen: Sequence[Any]) -> list[np.ndarray]:
        """A segment tree of losses for each of these distinct query values."""
        if not self.size:
            return [np.zeros(0)] * len(numbers)
        cached = self._cached  # other threads may add to it or replace it, but none takes from it
        absent = [number for number in numbers if number not in cached]
        if not absent:
            return [cached[number] for number in numbers]
        losses = 1 - self._named(self.scorer.scores, self._values(absent, unseen))
        np.clip(losses, 0, 1, out=losses)
        lasting = [row for row, number in enumerate(absent) if number >= 0 or self._vocabulary is None]
        if not self._measure.as_typed:
            losses[lasting, [int(absent[row]) for row in lasting]] = 0
        fresh = dict(zip(absent, range_minima(losses), strict=True))
        trees = [fresh[number] if number in fresh else cached[number] for number in numbers]
        if (len(cached) + len(lasting)) * self.size > _CACHED_CELLS:
            self._cached = {}
        else:
            cached.update((absent[row], fresh[absent[row]].copy()) for row in lasting)
        return trees

    def _values(self, numbers: Sequence[float], unseen: Sequence[Any]) -> list[Any]:
        return [self._value(number, unseen) for number in numbers]

    def _value(self, number: float, unseen: Sequence[Any]) -> Any:
        kind = self._local.attribute.kind
        if self._vocabulary is not None and number < 0:
            value = unseen[-1 - int(number)]
            return (
                value if self._measure.as_typed or not kind.has_spellings else kind.from_key(kind.key(value))
            )
        if self._vocabulary is None or self._measure.as_typed:
            return self._columns.value(self._local.column, number)
        return kind.from_key(self._vocabulary.keys[int(number)])

    def _named(self, method: Any, *arguments: Any) -> Any:
        """Call a method of the scorer, and name the attribute in any error."""
        try:
            return method(*arguments)
        except InputError as error:
            name = self._local.attribute.name
            raise InputError(f"{name}: {error}", name) from None
