"""Find few of some changes that together reach a goal, trying many choices in each batch."""

from collections.abc import Callable
from itertools import combinations
from math import comb

import numpy as np

# Takes [choice, change] whether each is made, and gives [choice] whether the goal is reached.
Trial = Callable[[np.ndarray], np.ndarray]
_MOST_CHOICES = 200  # of one size, that are all tried
_SMALL_BATCH = 60  # up to so many choices cost little more than one
_RANDOM_CHOICES = 48


def fewest(reaches: Trial, count: int) -> np.ndarray:
    """[change] which of ``count`` to make. All of them together must be known to pass the trial, ``reaches``.

    No single one of the result can be left out. It is the smallest there is, as far as all choices can be tried.

    >>> fewest(lambda made: made[:, 1] & made[:, 3], 5).tolist()
    [False, True, False, True, False]
    """
    size = 1
    while size < count and (size == 1 or comb(count, size) <= _MOST_CHOICES):
        last = size
        while last + 1 < count and sum(comb(count, each) for each in range(size, last + 2)) <= _SMALL_BATCH:
            last += 1
        choices = np.concatenate([_all_choices(count, each) for each in range(size, last + 1)])
        if (reached := reaches(choices)).any():
            return choices[reached.argmax()]
        size = last + 1
    return np.ones(count, bool) if size >= count else _thinned(reaches, np.ones(count, bool))


def _all_choices(count: int, size: int) -> np.ndarray:
    chosen = np.array(list(combinations(range(count), size)))
    choices = np.zeros((len(chosen), count), bool)
    np.put_along_axis(choices, chosen, True, axis=1)
    return choices


def _thinned(reaches: Trial, made: np.ndarray) -> np.ndarray:
    """Each round tries to leave out each single change, and some larger parts at random."""
    random = np.random.default_rng(0)
    while (places := np.flatnonzero(made)).size > 1:
        shares = np.linspace(0.2, 0.9, _RANDOM_CHOICES)[:, None]
        kept = np.vstack(
            [~np.eye(len(places), dtype=bool), random.random((len(shares), len(places))) < shares]
        )
        kept = np.unique(kept[kept.any(axis=1) & ~kept.all(axis=1)], axis=0)
        choices = np.zeros((len(kept), len(made)), bool)
        choices[:, places] = kept[np.argsort(kept.sum(axis=1), kind="stable")]
        if not (reached := reaches(choices)).any():
            break
        made = choices[reached.argmax()]
    return made
