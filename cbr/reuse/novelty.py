"""When a problem is unlike the cases: as a whole, or in one of its values."""

from typing import Any, NamedTuple

import numpy as np

from casebase.columns.matrix import Problems
from casebase.schema.values import jsonable
from retrievers.queries import Hits
from retrievers.space import Space

_USUAL = 0.98  # a problem is novel when its best match is farther than this share of the cases' own
_NEVER_NOVEL = 0.005, 0.05  # distances, for a whole problem and for a partial one
_MOST_CONFIDENCE = 0.49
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
    most = _MOST_CONFIDENCE * np.minimum(best / max(1 - farthest, 1e-9), 1)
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

    def strangers(self, problems: np.ndarray, hits: Hits) -> Strangers:
        """For ``problems`` with these ``hits``, whose scores tell what a measure takes for near."""
        cells, (lows, highs) = problems[:, self.columns], self._space.extent(self.columns)
        excess = np.maximum(lows - cells, cells - highs)
        beyond = self._is_number & (excess > 0) & (lows <= highs)  # an empty column has no range
        strange = self._is_label & (cells < 0)
        if np.count_nonzero(beyond):
            # A few cases span only a part of what is possible.
            strange |= beyond & (excess > (highs - lows) * (_FAR + 2 / max(self._space.columns.count, 1)))
        if np.count_nonzero(strange) and hits.local is not None:
            strange &= ~(hits.local >= _NEAR).any(axis=1)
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

    def described(self, problems: Problems, row: int, strange: np.ndarray) -> list[dict[str, Any]]:
        """For one ``row`` of ``problems``, each ``strange`` value with the nearest that is known, as JSON data."""
        columns, found = self._space.columns, []
        for column in self.columns[strange].tolist():
            cell = problems.values[row, column]
            value = columns.value(column, cell, problems.unseen)
            if columns.coded[column]:
                nearest = self._nearest_spelling(column, value)
            else:
                nearest = columns.value(column, float(np.clip(cell, *self._space.extent(column))))
            name = columns.schema.names[column]
            found.append({"attribute": name, "value": jsonable(value), "nearest": jsonable(nearest)})
        return found

    def _nearest_spelling(self, column: int, value: Any) -> Any:
        from rapidfuzz import fuzz, process

        columns = self._space.columns
        vocabulary, key = columns.vocabularies[column], columns.schema.attributes[column].kind.key(value)
        closest = process.extractOne(key[:100], vocabulary.keys, scorer=fuzz.ratio)
        return vocabulary.value(closest[2]) if closest else None
