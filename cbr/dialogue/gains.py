"""How much each question is expected to tell of the solution: the mutual information of its answer and the class."""

import numpy as np

from cbr.dialogue.pool import Pool

_MOST_CLASSES = 32
_BLUR = 0.2  # what a stretch of numbers lends to each neighbour, beside the 1 that it keeps
_UNSEEN = 0.1  # cases that every bin is taken to have in every class


def entropy(chances: np.ndarray) -> np.ndarray:
    """Each of the ``chances``' part in an entropy, in bits."""
    return -chances * np.log2(chances + 1e-300)


def gains(pool: Pool, weights: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """[topic of the ``pool``] the expected gain in bits.

    ``weights`` are the cases', and sum to 1. ``chances`` are the classes'.
    """
    if not pool.topics:
        return np.zeros(0)
    likeliest = np.argsort(-chances, kind="stable")[:_MOST_CLASSES]
    places = np.full(len(chances), -1)
    places[likeliest] = np.arange(len(likeliest))
    rows = np.flatnonzero(places[pool.classes] >= 0)
    classes, weights, chances = places[pool.classes[rows]], weights[rows], chances[likeliest]
    chances = chances / chances.sum()
    slots = pool.slots[rows]
    cells = (slots * len(chances) + classes[:, None].astype(np.int32)).ravel()

    def tally(each: np.ndarray | None) -> np.ndarray:
        """[slot, class] the cases' count, or the sum of what ``each`` has."""
        spread = None if each is None else np.repeat(each, len(pool.topics))
        sums = np.bincount(cells, spread, (pool.starts[-1] + 1) * len(chances))
        return _blurred(pool, sums.reshape(-1, len(chances))[:-1].astype(float))

    # The likely cases of a class say how it answers. The fewer they are, the more all of its cases count.
    near = tally(_as_counts(weights, classes, len(chances)))
    answers = _within_topics(pool, near + _within_topics(pool, tally(None) + _UNSEEN))
    told = entropy(answers @ chances) - entropy(answers) @ chances
    by_topic = np.maximum(np.add.reduceat(told, pool.starts[:-1]), 0)
    if pool.is_catalogue:  # it leaves out what does not matter, and not what was not known
        return by_topic
    answered = weights @ (slots < pool.starts[-1]) / max(weights.sum(), 1e-300)
    return by_topic * answered


def _as_counts(weights: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
    """The ``weights``, scaled so that each class's add up to the number of cases that they are worth."""
    shares = weights / (np.bincount(classes, weights, count)[classes] + 1e-300)
    return shares / (np.bincount(classes, shares**2, count)[classes] + 1e-300)


def _within_topics(pool: Pool, amounts: np.ndarray) -> np.ndarray:
    """[slot, class] ``amounts`` as shares of their topic's."""
    totals = np.add.reduceat(amounts, pool.starts[:-1])
    return amounts / np.repeat(totals, np.diff(pool.starts), axis=0)


def _blurred(pool: Pool, amounts: np.ndarray) -> np.ndarray:
    """A number near the edge of its stretch might as well lie in the next."""
    joins = np.repeat([_BLUR * topic.is_graded for topic in pool.topics], np.diff(pool.starts))
    joins[pool.starts[1:] - 1] = 0  # [slot] what passes between it and the next
    amounts = amounts / (1 + joins + np.roll(joins, 1))[:, None]
    blurred = amounts.copy()
    blurred[1:] += joins[:-1, None] * amounts[:-1]
    blurred[:-1] += joins[:-1, None] * amounts[1:]
    return blurred
