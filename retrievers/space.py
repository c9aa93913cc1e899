"""What every retriever works in: the cases as columns, their similarity, and the exact search."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from casebase.columns.matrix import Columns, Problems
from casebase.store.cache import Arrays
from retrievers.indexes.boxes.index import BoxIndex
from retrievers.indexes.choosing import Chooser
from retrievers.indexes.protocol import Index
from retrievers.indexes.search import best_matches
from retrievers.measures.base import Scorer
from retrievers.queries import Bands, Hits, Queries, joined
from retrievers.similarity import Similarity

_EFFORT, _LEAST_QUERIES = 8_000_000, 48  # the effort is in groups opened, times attributes
_LED_VALUES = 2e8  # that the indexes of texts and vectors may sweep for a trial


class Space:
    """Finds and scores cases. A retriever gets one in ``build``.

    Args:
        columns: The cases as a matrix. ``space.columns.ids()`` lists them, and ``space.columns.values`` has a row
            for each id.
        similarity: How they are compared.
        saved: A `state` to start from.
    """

    def __init__(self, columns: Columns, similarity: Similarity, saved: Arrays | None = None) -> None:
        self.columns, self.similarity = columns, similarity
        self._boxes = BoxIndex(columns, similarity, saved) if saved else None

    def lay_out(self, groups: np.ndarray | None = None) -> BoxIndex:
        """Build the tree of boxes, unless that has been done, and return it. The first search does this too.

        ``groups`` gives, by id, a number above 0 that cases share if they should share a block.
        """
        if self._boxes is None:
            self._boxes = BoxIndex(self.columns, self.similarity, groups=groups)
        return self._boxes

    @property
    def boxes(self) -> BoxIndex:
        """The index that every space has."""
        return self._boxes or self.lay_out()

    @cached_property
    def indexes(self) -> Chooser:
        """The further indexes, each of which suits some queries better than the boxes do."""
        return Chooser(self.columns, self.similarity, self.boxes)

    def search(self, queries: Queries, index: Index | None = None) -> Hits:
        """The most similar cases for ``queries``, exactly. An ``index`` of your own may offer the candidates."""
        return self.search_by(queries, self.indexes.groups(queries) if index is None else [(None, index)])

    def search_by(self, queries: Queries, groups: Iterable[tuple[Any, Index]]) -> Hits:
        """`search` for ``queries`` in ``groups``: some rows, or None for all, with the index for those."""
        parts, order = [], []
        for rows, index in groups:
            own = queries if rows is None else queries.take(rows)
            parts.append(self.with_local(own, best_matches(index, self.score, own)))
            order.append(rows)
        return parts[0] if len(parts) == 1 else joined(parts).take(np.argsort(np.concatenate(order)))

    def scan(self, queries: Queries) -> Hits:
        """What `search` gives for ``queries``, found by scoring every case."""
        return self.boxes.scan(queries)

    def score(self, queries: Queries, ids: np.ndarray) -> Hits:
        """The similarity of each of ``queries`` to the cases in its row of ``ids``, in that order.

        It is NaN for the id 0, and -inf where a filter fails.
        """
        return self.boxes.score(queries, ids)

    def with_local(self, queries: Queries, hits: Hits) -> Hits:
        """``hits`` with their similarities on each attribute, if ``queries`` want those and they are lacking."""
        if queries.local and hits.local is None:
            return hits._replace(local=self.score(queries, hits.ids).local)
        return hits

    def neighbours(self, ids: np.ndarray, k: int) -> Hits:
        """The ``k`` nearest other cases of each case in ``ids``."""
        return self.search(Queries(self.columns.problems(ids), k, skipped=ids))

    def nearest_with(self, queries: Queries, column: int, cells: np.ndarray) -> Hits:
        """For each of ``queries``, the one nearest case that has its entry of ``cells`` in this ``column``."""
        return self.search(queries._replace(k=1, bands=Bands(column, np.column_stack([cells, cells]))))

    def twins(
        self, problems: Problems, k: int, *, solved_alike: bool = False, skipped: np.ndarray | None = None
    ) -> np.ndarray:
        """The ids of up to ``k`` cases that equal each of ``problems`` in every attribute, latest confirmed first.

        With ``solved_alike`` their solutions must be equal too. ``skipped`` is as in `Queries`.
        """
        return self.boxes.twins(problems, k, solved_alike, skipped)

    def ranges(self) -> np.ndarray:
        """Each column's greatest value less its least."""
        return self.boxes.ranges()

    def extent(self, column: Any) -> tuple[Any, Any]:
        """The least and the greatest value in a ``column``, or in each of an array of them."""
        extent = self.boxes.layout.extent()
        return extent[column, 0], extent[column, 1]

    def has_gaps(self, column: int) -> bool:
        """Whether some case has no value in this ``column``."""
        return self.boxes.has_gaps(column)

    def sample(self, size: int, seed: int) -> np.ndarray:
        """About ``size`` ids, chosen by ``seed``, in a time that does not grow with the cases."""
        return self.boxes.layout.sample(size, seed)

    def by_place(self, ids: np.ndarray) -> np.ndarray:
        """The order in which to ask about the cases with these ``ids``, so that each finds its neighbours at hand."""
        return np.argsort(self.boxes.layout.places_of(ids), kind="stable")

    def affordable(self, wanted: int, comparisons: float = math.inf) -> int:
        """How many of the ``wanted`` trial queries are worth running, though never fewer than 100.

        Each may cost a table over a vocabulary, or a sweep of one. ``comparisons`` limits what all may cost, as
        `Scorer.cost` counts.
        """
        leads = self.indexes.leads()
        by_tables = self.boxes.affordable(comparisons, tuple(lead.column for lead in leads))
        by_leads = _LED_VALUES / sum(lead.tables.size for lead in leads) if leads else math.inf
        return int(min(wanted, max(100, min(by_tables, by_leads))))

    def within_effort(self, queries: Queries) -> int:
        """How many of ``queries`` can be searched for in a fraction of a second. Every machine gives the same."""
        cells = self.columns.count * len(self.similarity.parts)
        if queries.size <= _LEAST_QUERIES or cells * queries.size <= _EFFORT * 12:
            return queries.size
        led = tuple(lead.column for lead in self.indexes.leads())  # `affordable` has allowed for these
        effort = self.boxes.effort(queries, led) * len(self.similarity.parts)
        return min(queries.size, max(_LEAST_QUERIES, 2 ** int(np.log2(_EFFORT / effort))))

    def subset(self, ids: np.ndarray) -> Space:
        """A space of only these ``ids`` that keeps this one's ranges, so that its scores stay the same."""
        space = Space(self.columns.subset(ids), self.similarity)
        space._boxes = BoxIndex(space.columns, self.similarity, ranges=self.ranges())
        return space

    def add(self, ids: np.ndarray) -> None:
        """Let searches find these ``ids``, which the columns have. Only the space's owner calls this."""
        self.boxes.router.add(ids)
        self.indexes.note(ids)

    def remove(self, ids: np.ndarray) -> None:
        """Keep searches from finding these ``ids``. Only the space's owner calls this."""
        self.boxes.router.remove(ids)
        self.indexes.note(ids)

    def state(self) -> Arrays:
        """The arrays to cache."""
        return self.boxes.layout.state()

    def prepare(self) -> None:
        """Work out now what the first search would need of the values, such as their embeddings and their index."""
        self.scorers()
        for lead in self.indexes.leads():
            lead.index()

    def scorers(self) -> list[Scorer]:
        """Those of the texts, sets and vectors, up to date."""
        parts = self.similarity.parts
        return [self.boxes.tables_of(part.column).scorer for part in parts if part.measure.is_indexed]

    def __reduce__(self) -> Any:
        # A retriever that is sent to another process is built anew there, on another space.
        return type(None), ()
