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

_TABLE_CELLS = 1 << 19  # for one batch, so that its tables stay in the processor's cache
_KEPT_PLANS = 64


class Planner:
    def __init__(self, similarity: Similarity, columns: Columns) -> None:
        self._similarity = similarity
        self._tables = {
            part.column: TableSource(part, columns)
            for part in similarity.parts
            if isinstance(part.measure, ValueMeasure)
        }
        self._places = {part.column: place for place, part in enumerate(similarity.parts)}
        self._plans: dict[Any, Formula] = {}
        self._spreads = np.zeros(0)

    def set_spreads(self, spreads: np.ndarray) -> None:
        """Give each column's range among the current cases."""
        if not np.array_equal(spreads, self._spreads):
            self._plans = {}  # first, or an interrupt could leave old plans under the new ranges
            self._spreads = spreads

    def batch_size(self, problems: Problems) -> int:
        """How many queries to plan at once."""
        cells = 0
        for column, source in self._tables.items():
            tables = source.current()
            if tables.size * (tables.size + len(problems.unseen.get(column, ()))) > _TABLE_CELLS or len(
                tables.grid
            ):
                cells += tables.size
        return max(1, _TABLE_CELLS // cells) if cells else 1 << 16

    def plan(self, queries: Queries, filters: tuple[Any, ...]) -> tuple[Formula, np.ndarray]:
        """The plan, and the query matrix for it. Its first terms are the problem attributes, in order."""
        key = queries.weights, queries.conditions, filters
        plan = self._plans.get(key)
        if plan is None:
            if len(self._plans) >= _KEPT_PLANS:
                self._plans.clear()
            plan = self._plans[key] = self._make(queries, filters)
        if not self._tables:
            return plan, queries.problems.values
        return self._with_tables(plan, queries.problems)

    def _make(self, queries: Queries, filters: tuple[Any, ...]) -> Formula:
        weights = dict(queries.weights)
        rows = [
            self._term(place, part, weights.get(part.column, part.weight))
            for place, part in enumerate(self._similarity.parts)
        ]
        intervals: list[float] = []
        for condition in queries.conditions:
            missing, size = 0.0 if condition.missing else np.inf, len(condition.intervals)
            rows.append(
                term(terms.WITHIN, condition.column, start=len(intervals), size=size, missing=missing)
            )
            intervals += [high for _, high in condition.intervals] + [low for low, _ in condition.intervals]
        aggregation = AGGREGATIONS.find(self._similarity.aggregation, "aggregation")
        return Formula(np.array([*rows, *filters], TERM), np.array(intervals, float), aggregation)

    def _term(self, place: int, part: Local, weight: float) -> tuple[Any, ...]:
        fields: dict[str, Any] = {"kind": terms.TABLE if part.column in self._tables else terms.EQUAL}
        if isinstance(part.measure, Curve) and part.attribute.numeric:
            fields = part.measure.fields(self._spreads[part.column], part.attribute.kind.unit)
        if fields["kind"] == terms.TABLE:  # its value is where its table starts, kept in a further column
            fields["source"] = len(self._spreads) + list(self._tables).index(part.column)
        return term(column=part.column, place=place, weight=weight, missing=1 - part.missing, **fields)

    def _with_tables(self, plan: Formula, problems: Problems) -> tuple[Formula, np.ndarray]:
        rows, parts, end = plan.terms.copy(), [plan.tables], len(plan.tables)
        width = len(self._spreads)
        values = np.empty((len(problems.values), width + len(self._tables)))
        values[:, :width] = problems.values
        for place, (column, source) in enumerate(self._tables.items()):
            tables, row = source.current(), rows[self._places[column]]
            row["size"] = tables.size
            if len(tables.grid):
                row["start"], end = end, end + tables.size
                parts.append(tables.grid)
            asked = values[:, column]
            distinct, positions = (asked, 0) if len(asked) == 1 else np.unique(asked, return_inverse=True)
            numbers = [number for number in distinct.tolist() if number == number]
            parts += tables.trees(numbers, problems.unseen.get(column, ()))
            values[:, width + place] = end + positions * 2 * tables.size + 0 * asked  # NaN stays NaN
            end += 2 * tables.size * len(numbers)
        return plan._replace(terms=rows, tables=np.concatenate(parts)), values
