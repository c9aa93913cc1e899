"""What every retriever works in: the cases as columns, their similarity, and the exact search."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from casebase.columns.matrix import Columns, Problems
from casebase.progress import chunks
from casebase.store.cache import Arrays, prefixed, within
from retrievers import terms
from retrievers.classes import Classes, describe
from retrievers.indexes.boxes.layout import Layout
from retrievers.indexes.boxes.planning import Planner
from retrievers.indexes.boxes.walk import Results
from retrievers.measures.curves import Linear
from retrievers.queries import Hits, Queries, joined
from retrievers.similarity import Similarity
from retrievers.terms import PARTS, TERM, Formula, term
from retrievers.training import Names, Training

_NO_FILTERS: tuple[Any, ...] = ()


def _hits(results: Results, queries: Queries) -> Hits:
    return Hits(results.ids, (PARTS - results.losses) / PARTS, results.local if queries.local else None)


class Space:
    def __init__(self, columns: Columns, similarity: Similarity, saved: Arrays | None = None) -> None:
        self.columns, self.similarity = columns, similarity
        self._planner = Planner(similarity, columns)
        # A retriever may set this, before the first search, to say where each case should be laid out.
        self.positions: Callable[[np.ndarray], np.ndarray] = lambda _: columns.values
        self._saved = saved
        self._planned = -1
        self._fixed_spreads: np.ndarray | None = None

    def state(self) -> Arrays:
        edges = {"edges": self.classes.edges} if self.columns.schema.solution else {}
        return prefixed("index", self.index.state()) | edges

    @cached_property
    def index(self) -> Layout:
        content = within("index", self._saved) if self._saved else self.columns.ids()
        return Layout(self.columns, lambda ids: (self.positions(ids), self._importance(ids)), content)

    def search(self, queries: Queries, labels: np.ndarray | None = None, *, prune: bool = True) -> Hits:
        """The most similar cases, exactly.

        With ``labels``, a query looks only in that class, or everywhere for -1.
        """

        def find(rows: slice | None) -> Hits:
            part, filters = queries if rows is None else queries.take(rows), _NO_FILTERS
            if labels is not None:  # negative sources count from the end of the query's row
                filters = (term(terms.BAND, self.classes.column, source=-2, upper=-1),)
            plan, values = self._planner.plan(part, filters)
            if labels is not None:
                values = np.hstack([values, self.classes.bands(labels[rows or slice(None)])])
            local, ceiling = len(self.similarity.parts) if part.local else None, 1 - part.min_similarity
            return _hits(
                self.index.search(
                    plan, values, part.k, skipped=part.skipped, ceiling=ceiling, prune=prune, local=local
                ),
                part,
            )

        return self._in_batches(queries, find)

    def score(self, queries: Queries, ids: np.ndarray) -> Hits:
        """The similarity of each query to the cases in its row of ``ids``. It is -inf where a filter fails."""

        def find(rows: slice | None) -> Hits:
            part = queries.take(rows or slice(None))
            plan, values = self._planner.plan(part, _NO_FILTERS)
            return _hits(
                self.index.score(
                    plan, values, ids[rows or slice(None)], len(self.similarity.parts) if part.local else None
                ),
                part,
            )

        return self._in_batches(queries, find)

    def _in_batches(self, queries: Queries, find: Callable[[slice | None], Hits]) -> Hits:
        index = self.index
        if self._planned != index.revision:
            self._planner.set_spreads(self.spreads())
            self._planned = index.revision
        rows, size = len(queries.problems.values), self._planner.batch_size(queries.problems)
        return (
            find(None) if rows <= size else joined([find(part) for part in chunks("Searching", rows, size)])
        )

    def twins(
        self, problems: Problems, k: int, *, solved_alike: bool = False, skipped: np.ndarray | None = None
    ) -> np.ndarray:
        """The ids of cases that equal each problem in every attribute, the latest confirmed first."""
        values = problems.values.copy()
        values[:, self.columns.confirmed] = 1e16
        return self.index.search(self._twin_plans[solved_alike], values, k, skipped=skipped).ids

    @cached_property
    def _twin_plans(self) -> list[Formula]:
        schema = self.columns.schema
        recency = term(terms.LINEAR, self.columns.confirmed, scale=1e-16)
        return [
            Formula(
                np.array([recency, *(term(terms.BAND, schema.position(a.name)) for a in compared)], TERM),
                np.zeros(0),
                terms.MEAN,
            )
            for compared in (schema.problem, schema.problem + schema.solution)
        ]

    def spreads(self) -> np.ndarray:
        """Each column's range."""
        extent = self.index.extent()
        return (
            np.maximum(extent[:, 1] - extent[:, 0], 0) if self._fixed_spreads is None else self._fixed_spreads
        )

    def subset(self, ids: np.ndarray) -> "Space":
        """A space of only these cases that keeps this one's ranges, so that its scores stay the same."""
        space = Space(self.columns.subset(ids), self.similarity)
        space._fixed_spreads = self.spreads()
        return space

    def neighbours(self, ids: np.ndarray, k: int) -> Hits:
        """The nearest other cases of each of these cases."""
        return self.search(Queries(self.columns.problems(ids), k, skipped=ids))

    def affordable(self, queries: int) -> int:
        """How many of this many trial queries are worth running. Each may cost a table over a large vocabulary."""
        return max(
            min(queries, 100), min(queries, 8 * self._planner.batch_size(Problems(self.columns.values[:0])))
        )

    def has_gaps(self, column: int) -> bool:
        """Whether some case has no value in this column."""
        return bool(int(self.index.extent()[column, 2]) & terms.MISSING)

    @cached_property
    def classes(self) -> Classes:
        return Classes(self.columns, self._saved["edges"] if self._saved else None)

    @cached_property
    def features(self) -> list[int]:
        """The columns that classifiers learn from: the weighted numbers, dates and categories."""
        return [
            p.column
            for p in self.similarity.parts
            if p.weight and (p.attribute.numeric or p.attribute.kind.categorical)
        ]

    def training(self, ids: np.ndarray) -> Training:
        """These cases as a classifier takes them, without those that have no solution."""
        labels = self.classes.of(ids)
        ids, labels = ids[labels >= 0], labels[labels >= 0]
        weights = {part.column: part.weight for part in self.similarity.parts}
        return Training(
            ids=ids,
            values=self.columns.values[ids[:, None], self.features],
            categorical=self.columns.coded[self.features],
            labels=labels,
            weights=np.array([weights[column] for column in self.features]),
            ordered=self.classes.ordered,
            targets=self.columns.values[ids, self.classes.column] if self.classes.attribute.numeric else None,
        )

    @cached_property
    def names(self) -> Names:
        def value(feature: int, number: float) -> str:
            column = self.features[feature]
            if self.columns.coded[column] and not 0 <= number < len(self.columns.vocabularies[column]):
                return "missing" if number != number else "unseen"
            return "missing" if number != number else describe(self.columns.value(column, number))

        attributes = [self.columns.schema.names[column] for column in self.features]
        return Names(attributes, self.classes.attribute.name, value, self.classes.name)

    def _importance(self, ids: np.ndarray) -> np.ndarray:
        """What a unit of difference in each column costs, which guides the cuts."""
        scales = np.zeros(len(self.columns.coded))
        values = self.columns.values
        values = values[ids] if len(ids) < len(values) // 2 else values
        low = np.fmin.reduce(values, axis=0, initial=np.inf)
        high = np.fmax.reduce(values, axis=0, initial=-np.inf)
        for part in self.similarity.parts:
            width = high[part.column] - low[part.column]
            if isinstance(part.measure, Linear) and part.attribute.is_number:
                width = part.measure.range or width
            scales[part.column] = part.weight / (width if part.attribute.numeric and width > 0 else 1)
        return scales
