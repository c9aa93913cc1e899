"""How far off a number may be, judged by how much its voters disagree and by how left-out cases fared."""

from typing import NamedTuple

import numpy as np

from casebase.store.cache import Arrays
from cbr.reuse.ballots import Ballots
from cbr.reuse.descent import minimise
from cbr.reuse.number_vote import weighted_quantiles

_MAX_REMOTENESS = 4.0  # where most cases have a close match, any distance is many times the usual
_EVENLY, _MOST = 0.75, 0.88  # the part of the say that ignores distance; and the quantile of the misses
_FLOORS = 0.2, 0.005  # of the median error: for whole problems, and for partial ones, whose errors vary more
_ENOUGH_VOTERS = (
    10  # with fewer, their disagreement says little, so a partial problem has a whole one's floor
)
_ENOUGH_SCORES = 20  # with fewer, answers from identical cases and other answers are judged together
_PRIOR, _PULL = np.array([0.0, 1.0, 0.0, 0.0]), 4.0  # for the signs that an answer is within the tolerance


class Spread(NamedTuple):
    """What the voters suggest of each answer's error, on the trend's scale. Arrays have one entry for each query.

    Attributes:
        reach: How far from the answer most of them lie.
        remoteness: 1 where the best match is at the usual distance, and from a half to a few.
        room: [query, below | above], how far from the answer the truth may lie for it to count as right.
        within: The part of them that lies there.
        decisive: Whether identical cases gave the answer. Those have errors of their own, which may all be 0.
    """

    reach: np.ndarray
    remoteness: np.ndarray
    room: np.ndarray
    within: np.ndarray
    decisive: np.ndarray


def spread_of(
    ballots: Ballots, shares: np.ndarray, offsets: np.ndarray, room: np.ndarray, usual: float
) -> Spread:
    """The spread of these ``ballots``, whose numbers have these ``offsets`` from the answer.

    They count less by their ``shares`` than by their plain weights, since one near case agrees with itself.
    ``room`` is as in `Spread`, and ``usual`` is the distance of a best match, as a rule.
    """
    evenly = ballots.weights / (ballots.weights.sum(axis=1, keepdims=True) + 1e-300)
    say = (1 - _EVENLY) * shares + _EVENLY * evenly
    reach, within = (
        weighted_quantiles(np.abs(offsets), say, _MOST),
        (say * _is_within(offsets, room)).sum(axis=1),
    )
    remoteness = 0.5 + 0.5 * np.minimum(ballots.distances.min(axis=1) / usual, _MAX_REMOTENESS)
    return Spread(reach, remoteness, room, within, ballots.decisive)


def error_table(offsets: np.ndarray, spread: Spread, is_whole: bool, k: int) -> Arrays:
    """What `Errors` needs, from left-out cases: the ``offsets`` of the truth from their answers, and their ``spread``.

    ``is_whole`` and ``k`` say what was tried.
    """
    errors, is_close = np.abs(offsets), _is_within(offsets[:, None], spread.room)[:, 0]
    usual = float(np.median(errors) or errors.mean()) if len(errors) else 0.0
    floor = max(_FLOORS[not is_whole and k >= _ENOUGH_VOTERS] * usual, 1e-140)
    scores, table = (
        errors / (spread.reach + floor * spread.remoteness),
        {"floor": np.array([floor]), "curve": _PRIOR},
    )
    for name, own in (("scores", scores[~spread.decisive]), ("decisive", scores[spread.decisive])):
        table[name] = np.sort(own if len(own) >= _ENOUGH_SCORES else scores)
    signs = Errors(table).signs(spread)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, away = signs @ weights, weights - _PRIOR
        loss = (np.logaddexp(0, odds) - odds * is_close).sum() + _PULL * away @ away / 2
        return loss, (_logistic(odds) - is_close) @ signs + _PULL * away

    return table | {"curve": minimise(objective, _PRIOR, 20, 0.01)}


class Errors:
    """The errors in a ``table`` that `error_table` made. A *score* is an error over its voters' reach."""

    def __init__(self, table: Arrays) -> None:
        self._scores, self._curve = (table["scores"], table["decisive"]), table["curve"]
        self._floor = float(table["floor"][0])

    def reach(self, spread: Spread, level: float) -> np.ndarray:
        """Half the width of the conformal interval at this ``level``, for each answer with this ``spread``."""
        others, decisive = (_quantile(scores, level) for scores in self._scores)
        return self._scale(spread) * np.where(spread.decisive, decisive, others)

    def chances(self, spread: Spread) -> np.ndarray:
        """The chance that each answer with this ``spread`` is within the tolerance."""
        return _logistic(self.signs(spread) @ self._curve)

    def signs(self, spread: Spread) -> np.ndarray:
        """[query, sign]: what in a ``spread`` tells whether its answer is within the tolerance."""
        room = spread.room / self._scale(spread)[:, None]
        signs = np.ones((len(room), len(_PRIOR)))
        signs[:, 1] = _odds_of_passing(self._scores[0], room)
        if np.count_nonzero(spread.decisive):
            signs[spread.decisive, 1] = _odds_of_passing(self._scores[1], room[spread.decisive])
        signs[:, 2] = np.log((spread.within + 0.04) / (1.04 - spread.within))
        signs[:, 3] = np.log(spread.remoteness)
        return signs

    def _scale(self, spread: Spread) -> np.ndarray:
        return spread.reach + self._floor * spread.remoteness


def _quantile(scores: np.ndarray, level: float) -> float:
    rank = min(int(np.ceil(level * (len(scores) + 1))), len(scores))
    return float(scores[rank - 1]) if rank else np.nan


def _odds_of_passing(scores: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The logarithm of the odds that one of the ``scores`` fits in each row's ``room``."""
    passing = np.searchsorted(scores, room, "right").sum(axis=1) / 2
    return np.log((passing + 1) / (len(scores) - passing + 1))


def _is_within(offsets: np.ndarray, room: np.ndarray) -> np.ndarray:
    return (-offsets <= room[:, :1]) & (offsets <= room[:, 1:])


def _logistic(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(odds / 2)
