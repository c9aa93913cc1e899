"""How far off a number may be, judged by how much its voters disagree and by how left-out cases fared."""

from typing import NamedTuple

import numpy as np

from casebase.store.cache import Arrays
from cbr.reuse.descent import minimise
from cbr.reuse.number_vote import weighted_quantiles

_MAX_REMOTENESS = 4.0  # where most cases have a close match, any distance is many times the usual
_EVENLY, _MOST = 0.75, 0.88  # the part of the say that ignores distance; and the quantile of the misses
_FLOORS = (
    0.2,
    0.005,
)  # of the median error, for whole problems and for partial ones, whose errors vary far more
_ENOUGH_VOTERS = (
    10  # with fewer, their disagreement says little, so a partial problem has a whole one's floor
)
_FAITH = 5  # identical problems are taken to agree, as if this many had been seen to
_PRIOR, _PULL = np.array([0.0, 1.0, 0.0, 0.0]), 4.0  # for the signs that an answer is within the tolerance


class Spread(NamedTuple):
    """What the voters suggest of each answer's error, on the trend's scale. Arrays have one entry for each query.

    Attributes:
        reach: How far from the answer most of them lie.
        remoteness: 1 where the best match is at the usual distance, and from a half to a few.
        room: [query, below | above], how far from the answer the truth may lie for it to count as right.
        within: The part of them that lies there.
        settled: Whether identical cases gave the answer, and all agree.
    """

    reach: np.ndarray
    remoteness: np.ndarray
    room: np.ndarray
    within: np.ndarray
    settled: np.ndarray


def spread_of(
    offsets: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    room: np.ndarray,
    distances: np.ndarray,
    decisive: np.ndarray,
) -> Spread:
    """The spread of voters whose ``offsets`` from the answer are these. ``room`` is as in `Spread`.

    They count less by their ``shares`` than by their plain ``weights``, since one near case agrees with itself.
    ``distances`` are those of the best matches over the usual one, and ``decisive`` is as in `Ballots`.
    """
    say = (1 - _EVENLY) * shares + _EVENLY * weights / (weights.sum(axis=1, keepdims=True) + 1e-300)
    misses, within = np.abs(offsets), (say * _is_within(offsets, room)).sum(axis=1)
    settled = decisive & ((say * misses).sum(axis=1) == 0)
    remoteness = 0.5 + 0.5 * np.minimum(distances, _MAX_REMOTENESS)
    return Spread(weighted_quantiles(misses, say, _MOST), remoteness, room, within, settled)


def error_table(offsets: np.ndarray, spread: Spread, counts: np.ndarray, is_whole: bool, k: int) -> Arrays:
    """What `Errors` needs, from left-out cases: the ``offsets`` of the truth from their answers, and their ``spread``.

    ``counts`` marks those that were answered. ``is_whole`` and ``k`` say what was tried.
    """
    errors, is_close = np.abs(offsets), _is_within(offsets[:, None], spread.room)[:, 0]
    settled = counts & spread.settled
    twin_chance = (np.count_nonzero(is_close & settled) + _FAITH) / (np.count_nonzero(settled) + _FAITH)
    # The errors of identical cases are mostly 0, and would make every other interval too narrow.
    usable = counts & ~settled if np.count_nonzero(counts & ~settled) else counts
    errors, is_close, spread = errors[usable], is_close[usable], Spread._make(part[usable] for part in spread)
    usual = float(np.median(errors) or errors.mean()) if len(errors) else 0.0
    floor = max(_FLOORS[not is_whole and k >= _ENOUGH_VOTERS] * usual, 1e-140)
    scores = np.sort(errors / _scale(spread, floor))
    signs = _signs(spread, floor, scores)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, away = signs @ weights, weights - _PRIOR
        loss = (np.logaddexp(0, odds) - odds * is_close).sum() + _PULL * away @ away / 2
        return loss, (_logistic(odds) - is_close) @ signs + _PULL * away

    return {
        "scores": scores,
        "figures": np.array([floor, twin_chance]),
        "curve": minimise(objective, _PRIOR, 20, 0.01),
    }


class Errors:
    """The errors in a ``table`` that `error_table` made. Intervals hold the truth as often as ``level`` says."""

    def __init__(self, table: Arrays, level: float) -> None:
        scores = self._scores = table["scores"]
        self._curve = table["curve"]
        self._floor, self._twin_chance = table["figures"].tolist()
        rank = min(int(np.ceil(level * (len(scores) + 1))), len(scores))
        self._score = scores[rank - 1] if rank else np.nan

    def reach(self, spread: Spread) -> np.ndarray:
        """Half the width of the conformal interval of each answer with this ``spread``."""
        return _scale(spread, self._floor) * self._score

    def chances(self, spread: Spread, is_confirmed: np.ndarray) -> np.ndarray:
        """The chance that each answer with this ``spread`` is within the tolerance.

        ``is_confirmed`` marks those that a person stands behind.
        """
        chances = _logistic(_signs(spread, self._floor, self._scores) @ self._curve)
        return np.where(spread.settled, np.where(is_confirmed, 1, self._twin_chance), chances)


def _is_within(offsets: np.ndarray, room: np.ndarray) -> np.ndarray:
    return (-offsets <= room[:, :1]) & (offsets <= room[:, 1:])


def _scale(spread: Spread, floor: float) -> np.ndarray:
    return spread.reach + floor * spread.remoteness


def _signs(spread: Spread, floor: float, scores: np.ndarray) -> np.ndarray:
    """What tells whether an answer is within the tolerance. The first is how many left-out ``scores`` would be."""
    passing = np.searchsorted(scores, spread.room / _scale(spread, floor)[:, None], "right").sum(axis=1) / 2
    signs = np.ones((len(spread.room), len(_PRIOR)))
    signs[:, 1] = np.log((passing + 1) / (len(scores) - passing + 1))
    signs[:, 2] = np.log((spread.within + 0.04) / (1.04 - spread.within))
    signs[:, 3] = np.log(spread.remoteness)
    return signs


def _logistic(scores: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(scores / 2)
