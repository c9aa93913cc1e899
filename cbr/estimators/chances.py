"""Turn what a reasoner says of a few classes into a probability for every class."""

import numpy as np

_LEAD = 1e-9  # by which the answer comes first among equals


def completed(named: np.ndarray) -> np.ndarray:
    """[row, class] chances that sum to 1, from the ``named`` ones, which have NaN for the other classes.

    Those share what is left, but none gets more than a named one. Whatever is left then goes to all alike.

    >>> completed(np.array([[0.7, 0.2, np.nan, np.nan], [0.2, np.nan, np.nan, np.nan]])).round(2).tolist()
    [[0.7, 0.2, 0.05, 0.05], [0.25, 0.25, 0.25, 0.25]]
    """
    is_other = np.isnan(named)
    left = np.maximum(1 - np.nansum(named, axis=1), 0)
    share = np.fmin(left / np.maximum(is_other.sum(axis=1), 1), np.fmin.reduce(named, axis=1))
    chances = np.where(is_other, share[:, None], named)
    return chances + np.maximum(1 - chances.sum(axis=1, keepdims=True), 0) / named.shape[1]


def led_by(chances: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """[row, class] ``chances`` in which each row's one of the ``answers`` is likeliest.

    Where it was not, it and the classes that beat it all get the same.
    """
    rows = np.arange(len(answers))
    is_level = chances >= chances[rows, answers, None]
    means = (chances * is_level).sum(axis=1, keepdims=True) / is_level.sum(axis=1, keepdims=True)
    chances = np.where(is_level, means, chances) + _LEAD
    chances[rows, answers] += _LEAD
    return chances / chances.sum(axis=1, keepdims=True)
