"""Measures for strings, sets and free text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from attrs import frozen

from casebase.keywords import checks_keywords
from casebase.schema.types.base import LABELS
from retrievers.kernels.compiled import kernel
from retrievers.measures.base import Pairwise, Scorer, ValueMeasure

_WORD = re.compile(r"\w+")


def _string_scorer(distance: str) -> Scorer:
    import rapidfuzz

    compare = getattr(rapidfuzz.distance, distance).normalized_similarity
    return Pairwise(
        lambda queries, values: rapidfuzz.process.cdist(queries, values, scorer=compare, dtype=np.float64)
    )


@checks_keywords
@frozen
class EditDistance(ValueMeasure):
    """1 - Levenshtein distance / length of the longer string."""

    families = (LABELS,)

    def scorer(self) -> Scorer:
        return _string_scorer("Levenshtein")


@checks_keywords
@frozen
class JaroWinkler(ValueMeasure):
    """The Jaro-Winkler similarity. It suits short names, where a shared beginning counts for more."""

    families = (LABELS,)

    def scorer(self) -> Scorer:
        return _string_scorer("JaroWinkler")


@kernel
def _add_products(
    starts: np.ndarray,
    items: np.ndarray,
    amounts: np.ndarray,
    item_starts: np.ndarray,
    holders: np.ndarray,
    counts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Sparse times sparse into a dense result. Common words make it dense, which SciPy's product is slow at."""
    for row in range(len(out)):
        for place in range(starts[row], starts[row + 1]):
            for entry in range(item_starts[items[place]], item_starts[items[place] + 1]):
                out[row, holders[entry]] += amounts[place] * counts[entry]


class _Bags(Scorer):
    """Values as a sparse matrix that counts each one's items."""

    def __init__(self, items: Callable[[Any], Iterable[str]]) -> None:
        from scipy import sparse

        self._sparse, self._items = sparse, items
        self._columns: dict[str, int] = {}
        self._matrix = sparse.csr_array((0, 1))
        self._by_item = self._matrix.T

    def extend(self, values: list[Any]) -> None:
        columns = self._columns
        new = self._counted(
            [[columns.setdefault(item, len(columns)) for item in self._items(v)] for v in values]
        )
        self._matrix.resize((self._matrix.shape[0], new.shape[1]))
        self._matrix = self._sparse.vstack([self._matrix, new], format="csr")
        self._by_item = self._matrix.T.tocsr()

    def _counted(self, rows: list[list[int]]) -> Any:
        starts = np.cumsum([0, *map(len, rows)])
        columns = np.fromiter((column for row in rows for column in row), np.int64, starts[-1])
        matrix = self._sparse.csr_array(
            (np.ones(len(columns)), columns, starts), (len(rows), len(self._columns) + 1)
        )
        matrix.sum_duplicates()
        return matrix

    def _products(self, queries: Any) -> np.ndarray:
        products = np.zeros((queries.shape[0], self._matrix.shape[0]))
        held = self._by_item
        _add_products(
            queries.indptr, queries.indices, queries.data, held.indptr, held.indices, held.data, products
        )
        return products

    def _query_matrix(self, queries: list[Any]) -> tuple[Any, np.ndarray]:
        """The queries' known items, and for each the sum of squared counts of its unknown ones."""
        bags = [list(self._items(query)) for query in queries]
        known = self._counted(
            [[self._columns[item] for item in bag if item in self._columns] for bag in bags]
        )
        strange = [Counter(item for item in bag if item not in self._columns).values() for bag in bags]
        return known, np.array([sum(count**2 for count in counts) for counts in strange], float)


class _Overlap(_Bags):
    def __init__(self, of_union: bool) -> None:
        super().__init__(sorted)
        self._of_union = of_union

    def scores(self, queries: list[Any]) -> np.ndarray:
        shared = self._products(self._query_matrix(queries)[0])
        whole = np.array([[len(query)] for query in queries])
        if self._of_union:
            whole = whole + np.diff(self._matrix.indptr) - shared
        return np.where(whole > 0, shared / np.maximum(whole, 1), 1.0)


@checks_keywords
@frozen
class Jaccard(ValueMeasure):
    """The members that two sets share, as a part of all their members."""

    families = ("set",)

    def scorer(self) -> Scorer:
        return _Overlap(of_union=True)


@checks_keywords
@frozen
class Containment(ValueMeasure):
    """The part of the query's members that the case has."""

    families = ("set",)

    def scorer(self) -> Scorer:
        return _Overlap(of_union=False)


class _TfIdfScorer(_Bags):
    uses_counts = True

    def weigh(self, counts: np.ndarray) -> None:
        self._rarest = np.log(1 + counts.sum()) + 1
        self._squared_idf = (self._rarest - np.log1p(self._by_item.sign() @ counts)) ** 2
        self._scales = 1 / np.maximum(np.sqrt(self._matrix.power(2) @ self._squared_idf), 1e-9)

    def scores(self, queries: list[Any]) -> np.ndarray:
        known, strange = self._query_matrix(queries)
        lengths = np.sqrt(known.power(2) @ self._squared_idf + strange * self._rarest**2)
        known.data *= self._squared_idf[known.indices] / np.repeat(lengths, np.diff(known.indptr))
        products = self._products(known)
        products *= self._scales
        return products


@checks_keywords
@frozen
class TfIdf(ValueMeasure):
    """The cosine of word counts, each weighted by ln((1 + cases) / (1 + cases with the word)) + 1."""

    families = (LABELS,)

    def scorer(self) -> Scorer:
        return _TfIdfScorer(_WORD.findall)
