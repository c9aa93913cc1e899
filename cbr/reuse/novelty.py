"""When a problem is unlike the cases: as a whole, or in one of its values."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from casebase.columns.matrix import Columns, Problems
from casebase.schema.values import jsonable
from retrievers.queries import Hits, Queries
from retrievers.space import Space

_USUAL = 0.98  # a problem is novel when its best match is farther than this share of the cases' own
_NEVER_NOVEL = 0.005, 0.05  # distances, for a whole problem and for a partial one
MOST_NOVEL_CONFIDENCE = 0.49
_PLACES = 8
_FAR, _NEAR = 0.5, 0.5  # of the range of the cases; and the similarity of a value that does come near


def usual_distances(hits: Hits, is_whole: bool) -> np.ndarray:
    """How far the best match of left-out cases with these ``hits`` usually is, and how far it is at most.

    An exact match says nothing of how far apart different problems lie, so the next one stands in for it.
    """
    distances = 1 - hits.similarities[:, :_PLACES]
    if not len(distances):
        return np.ones(2)
    distances[:, 0] = np.nan_to_num(distances[:, 0], nan=1)
    best = distances[np.arange(len(distances)), (distances > 0).argmax(axis=1)]
    farthest = max(np.quantile(best, _USUAL, method="higher"), _NEVER_NOVEL[not is_whole])
    return np.array([np.median(best) + 0.1 * best.mean() + 1e-6, farthest])


def doubted(confidence: np.ndarray, novel: np.ndarray, best: np.ndarray, farthest: float) -> np.ndarray:
    """``confidence``, under a half where the problem is ``novel``, and less as its ``best`` similarity falls."""
    most = MOST_NOVEL_CONFIDENCE * np.minimum(best / max(1 - farthest, 1e-9), 1)
    return np.where(novel, np.minimum(confidence, most), confidence)


class Strangers(NamedTuple):
    """[query, problem attribute]: the values that no case comes near, and the numbers beyond all the cases'."""

    strange: np.ndarray
    beyond: np.ndarray


class Lookout:
    """Finds the values in problems that no case of a ``space`` comes near.

    Attributes:
        columns: Those of the problem attributes.
    """

    def __init__(self, space: Space) -> None:
        self._space, parts = space, space.similarity.parts
        self.columns = np.array([part.column for part in parts], np.int64)
        self._is_number = np.array([part.attribute.numeric and part.weight > 0 for part in parts], bool)
        self._is_label = np.array(
            [part.attribute.kind.categorical and part.weight > 0 for part in parts], bool
        )

    def strangers(self, queries: Queries, hits: Hits) -> Strangers:
        """For ``queries`` with these ``hits``, whose voters' scores tell what a measure takes for near."""
        cells, (lows, highs) = queries.problems.values[:, self.columns], self._space.extent(self.columns)
        excess = np.maximum(lows - cells, cells - highs)
        beyond = self._is_number & (excess > 0) & (lows <= highs)  # an empty column has no range
        strange = self._is_label & (cells < 0)
        if np.count_nonzero(beyond):
            # A few cases span only a part of what is possible.
            strange |= beyond & (excess > (highs - lows) * (_FAR + 2 / max(self._space.columns.count, 1)))
        if np.count_nonzero(strange) and hits.local is not None:
            rows = strange.any(axis=1).nonzero()[0]
            similarities = hits.similarities[rows]
            is_voter = ~(similarities < similarities[:, : queries.k][:, -1:])
            strange[rows] &= ~((hits.local[rows] >= _NEAR) & is_voter[:, :, None]).any(axis=1)
        return Strangers(strange, beyond)

    def held(self, problems: np.ndarray, strangers: Strangers) -> tuple[np.ndarray, np.ndarray]:
        """``problems``, with the edge of the cases for each of the ``strangers`` that is over a whole range away.

        Such a number is probably mistyped, so nothing is adjusted farther than the cases go. Also returns
        which numbers are still beyond them.
        """
        cells, (lows, highs) = problems[:, self.columns], self._space.extent(self.columns)
        is_wild = (
            strangers.strange & strangers.beyond & (np.maximum(lows - cells, cells - highs) > highs - lows)
        )
        problems = problems.copy()
        problems[:, self.columns] = np.where(is_wild, np.minimum(np.maximum(cells, lows), highs), cells)
        return problems, strangers.beyond & ~is_wild

    def describer(self, problems: Problems, strangers: Strangers) -> Callable[[int], list[dict[str, Any]]]:
        """Gives for a row of ``problems`` each of its ``strangers`` with the nearest value known now, as JSON data."""
        strange, columns, compared = strangers.strange, self._space.columns, self.columns
        if not np.count_nonzero(strange):
            return lambda row: []
        lows, highs = self._space.extent(np.arange(len(columns.coded)))
        sizes = {column: len(columns.vocabularies[column]) for column in compared[self._is_label].tolist()}

        def described(row: int, column: int) -> dict[str, Any]:
            cell = problems.values[row, column]
            value = columns.value(column, cell, problems.unseen)
            if columns.coded[column]:
                nearest = _nearest_spelling(columns, column, sizes[column], value)
            else:
                nearest = columns.value(column, float(np.clip(cell, lows[column], highs[column])))
            name = columns.schema.names[column]
            return {"attribute": name, "value": jsonable(value), "nearest": jsonable(nearest)}

        return lambda row: [described(row, column) for column in compared[strange[row]].tolist()]


def _nearest_spelling(columns: Columns, column: int, known: int, value: Any) -> Any:
    """Of the first ``known`` values in a ``column``, that which is spelled most like ``value``."""
    from rapidfuzz import fuzz, process

    vocabulary, key = columns.vocabularies[column], columns.schema.attributes[column].kind.key(value)
    closest = process.extractOne(key[:100], vocabulary.keys[:known], scorer=fuzz.ratio)
    return vocabulary.value(closest[2]) if closest else None
