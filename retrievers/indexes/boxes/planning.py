"""Turn a similarity and a batch of queries into the terms and tables that the search kernel reads."""

from typing import Any

import numpy as np

from casebase.columns.matrix import Columns, Problems
from retrievers import terms
from retrievers.indexes.boxes.value_tables import TableSource
from retrievers.measures.base import ValueMeasure
from retrievers.measures.curves import Curve
from retrievers.queries import Queries
from retrievers.similarity import AGGREGATIONS, Local, Similarity
from retrievers.terms import TERM, Formula, term

Deferred = tuple[int, ...]  # columns whose measure is computed for candidates only, and not as a table

_TABLE_CELLS = 1 << 19  # for one batch, so that its tables stay in the processor's cache
_KEPT_FORMULAS = 64
_LEAST_CANDIDATES = 64  # looking at fewer than this saves no time


class Planner:
    """Plans queries under one ``similarity`` on these ``columns``.

    A planned query is its row of the columns, then a cell for each measure over values, then the ends of its band.

    Attributes:
        tables: By column, those of each measure over values.
    """

    def __init__(self, similarity: Similarity, columns: Columns) -> None:
        self._similarity, self._columns = similarity, columns
        self.tables = {
            part.column: TableSource(part, columns)
            for part in similarity.parts
            if isinstance(part.measure, ValueMeasure)
        }
        self._width, self._table_columns = len(columns.coded), np.array([*self.tables], np.int64)
        self._cells = {column: self._width + place for place, column in enumerate(self.tables)}
        self._places = {part.column: place for place, part in enumerate(similarity.parts)}
        self._formulas: dict[Any, Formula] = {}
        self._ranges = np.zeros(0)
        curves = [part.column for part in similarity.parts if isinstance(part.measure, Curve)]
        self._has_curve = np.isin(np.arange(self._width), curves) & ~columns.coded

    def set_ranges(self, ranges: np.ndarray) -> None:
        """Give the ``ranges`` of the columns among the current cases."""
        ranges = (
            ranges * self._has_curve
        )  # the others may change, as a time of confirmation does at every retain
        if not np.array_equal(ranges, self._ranges):
            self._formulas = {}  # first, or an interrupt could leave old formulas under the new ranges
            self._ranges = ranges

    def deferred(self, problems: Problems, count: int, are_known: bool = False) -> Deferred:
        """The columns whose tables for ``problems`` would cost more than ``count`` candidates for each.

        Either those candidates ``are_known``, or a search has yet to find them.
        """
        if not self.tables:
            return ()
        budget = len(problems.values) * max(count, _LEAST_CANDIDATES)
        return tuple(
            column
            for column, source in self.tables.items()
            if source.current().is_better_deferred(problems.values[:, column], budget, are_known)
        )

    def queries_within(self, comparisons: float) -> float:
        """How many queries are sure to cost no more than these ``comparisons``: any, if all tables together do."""
        sources = [source.current() for source in self.tables.values()]
        each = sum(tables.table_cost for tables in sources if tables.table_cost * tables.size > comparisons)
        return comparisons / each if each else np.inf

    def batch_size(self, problems: Problems, deferred: Deferred) -> int:
        """How many of ``problems`` to plan at once. The ``deferred`` columns need no tables."""
        cells = 0
        for column, source in self.tables.items():
            if len(problems.values) and np.isnan(problems.values[:, column]).all():
                continue
            tables = source.current()
            possible = tables.size + len(problems.unseen.get(column, ()))
            # A small vocabulary has few tables however many queries there are. Numbers are all different.
            if column not in deferred and (tables.size * possible > _TABLE_CELLS or len(tables.grid)):
                cells += tables.size
        return max(1, _TABLE_CELLS // cells) if cells else 1 << 16

    def plan(self, queries: Queries, deferred: Deferred) -> tuple[Formula, np.ndarray]:
        """The formula for ``queries``, and their planned rows. A ``deferred`` column loses nothing yet."""
        bands = queries.bands
        key = queries.weights, queries.conditions, bands and bands.column, deferred
        formula = self._formulas.get(key)
        if formula is None:
            if len(self._formulas) >= _KEPT_FORMULAS:
                self._formulas.clear()
            formula = self._formulas[key] = self._formula(queries, deferred)
        values = queries.problems.values
        if self.tables:
            formula, values = self._with_tables(formula, queries.problems, deferred)
        if bands is not None:
            values = np.hstack([values, bands.limits])
        return formula, values

    def pairs(
        self, problems: Problems, planned: np.ndarray, ids: np.ndarray, deferred: Deferred
    ) -> np.ndarray:
        """A ``planned`` row for each of ``problems`` with each of its ``ids``, with the ``deferred`` losses in it."""
        pairs = np.repeat(planned, ids.shape[1], axis=0)
        for column in deferred:
            tables, unseen = self.tables[column].current(), problems.unseen.get(column, ())
            held = np.where(ids > 0, self._columns.values[ids, column], np.nan)
            losses = tables.losses(problems.values[:, column], unseen, held)
            pairs[:, self._cells[column]] += losses.ravel()  # NaN, for a value not given, stays NaN
        return pairs

    def _formula(self, queries: Queries, deferred: Deferred) -> Formula:
        """Its first terms are the problem attributes, in order."""
        weights = dict(queries.weights)
        rows = [
            self._term(part, weights.get(part.column, part.weight), part.column in deferred)
            for part in self._similarity.parts
        ]
        intervals: list[float] = []
        for condition in queries.conditions:
            missing, size = 0.0 if condition.missing else np.inf, len(condition.intervals)
            rows.append(
                term(terms.WITHIN, condition.column, start=len(intervals), size=size, missing=missing)
            )
            intervals += [high for _, high in condition.intervals] + [low for low, _ in condition.intervals]
        if queries.bands is not None:
            low_cell = self._width + len(self.tables)
            rows.append(term(terms.BAND, queries.bands.column, source=low_cell, upper=low_cell + 1))
        aggregation = AGGREGATIONS.find(self._similarity.aggregation, "aggregation")
        return Formula(np.array(rows, TERM), np.array(intervals, float), aggregation)

    def _term(self, part: Local, weight: float, is_deferred: bool) -> tuple[Any, ...]:
        column = part.column
        fields: dict[str, Any] = {"kind": terms.EQUAL}
        if column in self.tables:
            fields = {"kind": terms.GIVEN if is_deferred else terms.TABLE, "source": self._cells[column]}
        elif isinstance(part.measure, Curve) and part.attribute.numeric:
            fields = part.measure.fields(self._ranges[column], part.attribute.kind.unit)
        return term(
            column=column, place=self._places[column], weight=weight, missing=1 - part.missing, **fields
        )

    def _with_tables(
        self, formula: Formula, problems: Problems, deferred: Deferred
    ) -> tuple[Formula, np.ndarray]:
        """Append a table for each distinct value that is asked. A query's cell says where its own starts."""
        cells = problems.values.take(self._table_columns, axis=1) * 0  # NaN stays NaN
        tabled = [column for column in self.tables if column not in deferred]
        values = np.ascontiguousarray(np.concatenate([problems.values, cells], axis=1))
        if not tabled:
            return formula, values
        rows, parts, end = formula.terms.copy(), [formula.tables], len(formula.tables)
        for column in tabled:
            asked = values[:, column]
            tables, row = self.tables[column].current(), rows[self._places[column]]
            row["size"] = tables.size
            if len(tables.grid):
                row["start"], end = end, end + tables.size
                parts.append(tables.grid)
            distinct, positions = (asked, 0) if len(asked) == 1 else np.unique(asked, return_inverse=True)
            numbers = [number for number in distinct.tolist() if number == number]
            parts += tables.trees(numbers, problems.unseen.get(column, ()))
            values[:, self._cells[column]] += end + positions * 2 * tables.size
            end += 2 * tables.size * len(numbers)
        return formula._replace(terms=rows, tables=np.concatenate(parts)), values
