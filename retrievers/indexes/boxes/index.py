"""The tree of boxes as an index of the cases under one similarity."""

from functools import cached_property

import numpy as np

from casebase.columns.matrix import Columns, Problems
from casebase.progress import chunks
from casebase.store.cache import Arrays
from retrievers import terms
from retrievers.indexes.boxes.jobs import Job
from retrievers.indexes.boxes.layout import Layout
from retrievers.indexes.boxes.planning import Deferred, Planner
from retrievers.indexes.boxes.routing import PROBES, Router
from retrievers.indexes.boxes.shapes import cut_for
from retrievers.indexes.boxes.value_tables import ValueTables
from retrievers.indexes.boxes.walk import Results
from retrievers.indexes.protocol import Candidates
from retrievers.measures.curves import Linear
from retrievers.queries import Hits, Queries, joined
from retrievers.similarity import Similarity
from retrievers.terms import PARTS, TERM, Formula, term

_SCORED_PAIRS = 1 << 15  # at once, where each pair needs a row of its own
_END_OF_TIME = 1e16  # in microseconds


class BoxIndex:
    """Bounds and scores every attribute itself, so its candidates are exact unless it defers a costly measure.

    Args:
        columns: The cases.
        similarity: How they are compared.
        saved: A `state` to start from. If it does not fit the columns, that is a ValueError.
        groups: By id, a number above 0 that cases share if they should share a block.
        ranges: Each column's range, to use in place of the one that these cases have.
    """

    def __init__(
        self,
        columns: Columns,
        similarity: Similarity,
        saved: Arrays | None = None,
        groups: np.ndarray | None = None,
        ranges: np.ndarray | None = None,
    ) -> None:
        self._columns, self._parts, self._fixed_ranges = columns, similarity.parts, ranges
        self.layout = Layout(columns, self._importance, saved or columns.ids(), groups)
        weights = {part.column: part.weight for part in self._parts}
        self.router = Router(self.layout, cut_for(weights), self._current_units)
        self._planner, self._planned_revision = Planner(similarity, columns), -1

    def candidates(self, queries: Queries, count: int) -> Candidates:
        """See `Index`. A deferred attribute counts as a perfect match wherever a case has a value."""
        deferred = self._current_planner().deferred(queries.problems, count)
        if deferred:
            hits = self._search(queries._replace(k=count, local=False, enough=0), deferred, prune=True)
            return Candidates(hits.ids, hits.similarities)
        ids, similarities, local, _ = self._search(queries, deferred, prune=True)
        return Candidates(ids, similarities, True, local)

    def scan(self, queries: Queries) -> Hits:
        """The best matches for ``queries``, found by scoring every block."""
        self._current_planner()
        return self._search(queries, (), prune=False)

    def score(self, queries: Queries, ids: np.ndarray) -> Hits:
        """The similarity of each of ``queries`` to the cases in its row of ``ids``."""
        planner, ids = self._current_planner(), np.ascontiguousarray(ids, np.int64)
        if ids.min(initial=0) < 0 or ids.max(initial=0) >= len(self._columns.values):
            raise ValueError("not the id of a case")
        deferred = planner.deferred(queries.problems, ids.shape[1], are_known=True)
        size = planner.batch_size(queries.problems, deferred)
        if deferred:
            size = min(size, max(1, _SCORED_PAIRS // max(ids.shape[1], 1)))
        if queries.size <= size:
            return self._score_at_once(queries, ids, deferred)
        parts = chunks("Scoring", queries.size, size)
        return joined([self._score_at_once(queries.take(rows), ids[rows], deferred) for rows in parts])

    def twins(self, problems: Problems, k: int, solved_alike: bool, skipped: np.ndarray | None) -> np.ndarray:
        """See `Space.twins`."""
        values = problems.values.copy()
        values[:, self._columns.confirmed] = _END_OF_TIME
        formula = self._same_case if solved_alike else self._same_problem
        return self.layout.search(Job(formula, values, k, skipped))[0].ids

    def ranges(self) -> np.ndarray:
        """Each column's greatest value less its least."""
        if self._fixed_ranges is not None:
            return self._fixed_ranges
        extent = self.layout.extent()
        return np.maximum(extent[:, 1] - extent[:, 0], 0)

    def has_gaps(self, column: int) -> bool:
        """Whether some case has no value in this ``column``."""
        return bool(int(self.layout.extent()[column, 2]) & terms.MISSING)

    def affordable(self, comparisons: float, led: Deferred) -> float:
        """How many trial queries fit in a few batches of tables, and in these ``comparisons``. ``led`` need none."""
        batch = self._planner.batch_size(Problems(self._columns.values[:0]), led)
        return min(8 * batch, self._planner.queries_within(comparisons))

    def effort(self, queries: Queries, led: Deferred) -> float:
        """The groups that one of ``queries`` opens, judging by the first few. Earlier queries do not sway it.

        The ``led`` columns count as perfect matches.
        """
        probes = queries.take(np.s_[:PROBES])._replace(local=False)
        deferred = self._current_planner().deferred(probes.problems, probes.k)
        return self.router.effort(self.job(probes, (*deferred, *led)), queries.size)

    def job(self, queries: Queries, deferred: Deferred, prune: bool = True) -> Job:
        """The search for ``queries``, in which the ``deferred`` columns lose nothing. ``prune`` is as in `Job`."""
        formula, values = self._current_planner().plan(queries, deferred)
        ceiling, local = 1 - queries.min_similarity, len(self._parts) if queries.local else None
        return Job(formula, values, queries.k, queries.skipped, ceiling, queries.enough, local, prune)

    def batch_size(self, queries: Queries, deferred: Deferred) -> int:
        """How many of ``queries`` one `job` should take. The ``deferred`` columns need no tables."""
        return self._planner.batch_size(queries.problems, deferred)

    def tables_of(self, column: int) -> ValueTables:
        """The scorer and tables of a ``column`` that has a measure over values, up to date."""
        return self._planner.tables[column].current()

    def _current_planner(self) -> Planner:
        if self._planned_revision != self.layout.revision:
            self._planner.set_ranges(self.ranges())
            self._planned_revision = self.layout.revision
        return self._planner

    def _search(self, queries: Queries, deferred: Deferred, prune: bool) -> Hits:
        size = self.batch_size(queries, deferred)
        if queries.size <= size:
            return self._search_at_once(queries, deferred, prune)
        parts = chunks("Searching", queries.size, size)
        return joined([self._search_at_once(queries.take(rows), deferred, prune) for rows in parts])

    def _search_at_once(self, queries: Queries, deferred: Deferred, prune: bool) -> Hits:
        return _hits(self.router.search(self.job(queries, deferred, prune)), queries)

    def _score_at_once(self, queries: Queries, ids: np.ndarray, deferred: Deferred) -> Hits:
        formula, values = self._planner.plan(queries, deferred)
        local = len(self._parts) if queries.local else None
        if not deferred:
            return _hits(self.layout.score(formula, values, ids, local), queries)
        pairs = self._planner.pairs(queries.problems, values, ids, deferred)
        return _regrouped(
            _hits(self.layout.score(formula, pairs, ids.reshape(-1, 1), local), queries), ids.shape
        )

    @cached_property
    def _same_problem(self) -> Formula:
        return self._equal_in(self._columns.schema.problem_positions)

    @cached_property
    def _same_case(self) -> Formula:
        schema = self._columns.schema
        return self._equal_in(schema.problem_positions + schema.solution_positions)

    def _equal_in(self, columns: list[int]) -> Formula:
        """Only cases that equal the query in these columns pass, and the latest confirmed loses least."""
        recency = term(terms.LINEAR, self._columns.confirmed, scale=1 / _END_OF_TIME)
        equal = [term(terms.BAND, column) for column in columns]
        return Formula(np.array([recency, *equal], TERM), np.zeros(0), terms.MEAN)

    def _importance(self, ids: np.ndarray) -> np.ndarray:
        """What a unit of difference in each column costs among these cases, which guides the cuts."""
        values = self._columns.values
        if len(ids) < len(values) // 2:
            values = values[ids]
        low = np.fmin.reduce(values, axis=0, initial=np.inf)
        high = np.fmax.reduce(values, axis=0, initial=-np.inf)
        weights = np.zeros(values.shape[1])
        weights[[part.column for part in self._parts]] = [part.weight for part in self._parts]
        return weights * self._units(high - low)

    def _current_units(self) -> np.ndarray:
        return self._units(self.ranges())

    def _units(self, ranges: np.ndarray) -> np.ndarray:
        """What a unit of difference in each column costs at a weight of 1, given the columns' ``ranges``."""
        widths = np.where(self._columns.coded, 1, ranges)
        for part in self._parts:
            if isinstance(part.measure, Linear) and part.measure.range and part.attribute.numeric:
                widths[part.column] = part.measure.range * part.attribute.kind.unit
        return 1 / np.where(widths > 0, widths, 1)


def _hits(found: Results, queries: Queries) -> Hits:
    return Hits(found.ids, (PARTS - found.losses) / PARTS, found.local if queries.local else None)


def _regrouped(pairs: Hits, shape: tuple[int, ...]) -> Hits:
    """Hits with a row for each pair of a query and a case, as hits with a row for each query."""
    local = None if pairs.local is None else pairs.local.reshape(*shape, pairs.local.shape[-1])
    return Hits(pairs.ids.reshape(shape), pairs.similarities.reshape(shape), local)
