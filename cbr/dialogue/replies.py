"""The likely answers to a question."""

from typing import Any

import numpy as np

from casebase.columns.matrix import Columns
from cbr.dialogue.topics import Topic

_MOST_REPLIES, _LEAST_CHANCE = 5, 0.005
_THIRDS = np.array([1, 3, 5]) / 6  # the middle of each


def likely_replies(
    columns: Columns, ids: np.ndarray, topic: Topic, weights: np.ndarray
) -> list[tuple[Any, float]]:
    """Answers to a ``topic`` with their chances, by the ``weights`` of the cases of ``columns`` with these ``ids``."""
    rows = np.flatnonzero(topic.bins >= 0)
    weights = weights[rows] / max(weights[rows].sum(), 1e-300)
    if topic.is_graded:
        cells = columns.values[ids[rows], topic.column]
        order = np.argsort(cells)
        places = np.minimum(np.searchsorted(np.cumsum(weights[order]), _THIRDS), len(order) - 1)
        middles, counts = np.unique(cells[order[places]], return_counts=True)
        return list(
            zip(columns.numbers(topic.column, middles), (counts / len(_THIRDS)).tolist(), strict=True)
        )
    chances = np.bincount(topic.bins[rows], weights, len(topic.cells))
    if topic.member is not None:
        return [(True, float(chances[1])), (False, float(chances[0]))]
    likeliest = [place for place in np.argsort(-chances, kind="stable") if not np.isnan(topic.cells[place])]
    places = [place for place in likeliest[:_MOST_REPLIES] if chances[place] >= _LEAST_CHANCE]
    if not columns.coded[topic.column]:
        places.sort()
    return [(columns.value(topic.column, topic.cells[place]), float(chances[place])) for place in places]
