"""What a retriever is asked, and what it answers."""

from typing import Any, NamedTuple

import numpy as np

from casebase.columns.conditions import Condition
from casebase.columns.matrix import Problems

Evidence = dict[str, Any]  # plain JSON data, with a sentence under "text"


class Bands(NamedTuple):
    """A filter that differs from query to query: the value in ``column`` must lie within that query's limits."""

    column: int
    limits: np.ndarray  # [query, low | high]; from -inf to inf lets every case through


class Queries(NamedTuple):
    """A batch of problems with the options that they share.

    Attributes:
        problems: A row of the columns for each.
        k: How many matches each should get.
        weights: Pairs of a column and the weight that replaces the model's.
        conditions: The filters that a match must pass.
        min_similarity: The least that a match may score.
        skipped: An id for each problem to pass over, as in leave-one-out.
        local: Whether the similarities on each attribute are wanted.
        diversity: For the second stage. A retriever ignores it.
        bands: A further filter, by which a strategy keeps each query to one class.
        enough: If this is not 0, only that many matches and their ties must be right. Any after them may be wrong.
    """

    problems: Problems
    k: int = 5
    weights: tuple[tuple[int, float], ...] = ()
    conditions: tuple[Condition, ...] = ()
    min_similarity: float = 0.0
    skipped: np.ndarray | None = None
    local: bool = False
    diversity: float = 0.0
    bands: Bands | None = None
    enough: int = 0

    @property
    def size(self) -> int:
        """The number of problems."""
        return len(self.problems.values)

    def take(self, rows: Any) -> Queries:
        """The queries in these ``rows``: a slice, or an array of positions."""
        skipped = None if self.skipped is None else self.skipped[rows]
        bands = self.bands and Bands(self.bands.column, self.bands.limits[rows])
        return self._replace(problems=self.problems.take(rows), skipped=skipped, bands=bands)


class Hits(NamedTuple):
    """The matches of a batch of queries, best first.

    Attributes:
        ids: [query, k], with 0 where matches run out.
        similarities: [query, k], with NaN there.
        local: [query, k, problem attribute], with NaN where the query gives no value. None if not worked out.
        abstained: For a strategy, the queries whose class it does not stand by. Otherwise None.
    """

    ids: np.ndarray
    similarities: np.ndarray
    local: np.ndarray | None = None
    abstained: np.ndarray | None = None

    def take(self, rows: Any) -> Hits:
        """The hits of the queries in these ``rows``."""
        return Hits(*(array if array is None else array[rows] for array in self))  # type: ignore[arg-type]

    def reordered(self, places: np.ndarray) -> Hits:
        """For each query, the matches at the places in its row of ``places``."""
        chosen = np.arange(len(places))[:, None], places
        local = None if self.local is None else self.local[chosen]
        return Hits(self.ids[chosen], self.similarities[chosen], local, self.abstained)

    def put(self, rows: Any, other: Hits) -> None:
        """Overwrite these ``rows`` with ``other``, in each array that both have."""
        for mine, theirs in zip(self, other, strict=True):
            if mine is not None and theirs is not None:
                mine[rows] = theirs


def joined(parts: list[Hits]) -> Hits:
    """The hits of several batches, ``parts``, as one. It has only the arrays that all of them have."""
    if len(parts) == 1:
        return parts[0]
    fields: Any = [
        None if any(array is None for array in each) else np.concatenate(each)
        for each in zip(*parts, strict=True)
    ]
    return Hits(*fields)
