"""Conformal intervals: an error is measured against how much the voters disagree, and how far they are."""

import numpy as np

from casebase.store.cache import Arrays

_MAX_REMOTENESS = 4.0  # where most cases have a close match, any distance is many times the usual
_FLOOR = 0.5  # of the median error
_FAITH = 5  # identical problems are taken to agree, as if this many had been seen to


def spread_of(
    misses: np.ndarray, shares: np.ndarray, weights: np.ndarray, remoteness: np.ndarray
) -> np.ndarray:
    """[query, disagreement | remoteness], from how far each voter ``misses`` the answer.

    Half goes by the voters' ``shares`` and half by their plain ``weights``, since one near case agrees with itself.
    ``remoteness`` is the best match's distance over the usual one.
    """
    evenly = (misses * weights).sum(axis=1) / (weights.sum(axis=1) + 1e-300)
    spread = np.empty((len(misses), 2))
    spread[:, 0] = ((misses * shares).sum(axis=1) + evenly) / 2
    spread[:, 1] = 0.5 + 0.5 * np.minimum(remoteness, _MAX_REMOTENESS)
    return spread


def error_table(
    errors: np.ndarray, spread: np.ndarray, is_close: np.ndarray, counts: np.ndarray, decisive: np.ndarray
) -> Arrays:
    """What `Errors` needs, from the ``errors`` and ``spread`` of those left-out cases that ``counts`` marks.

    ``is_close`` says which were within the tolerance, and ``decisive`` which had an identical case.
    """
    settled = counts & decisive & (spread[:, 0] == 0)
    twin_chance = (np.count_nonzero(is_close & settled) + _FAITH) / (np.count_nonzero(settled) + _FAITH)
    # The errors of identical cases are mostly 0, and would make every other interval too narrow.
    usable = counts & ~settled if np.count_nonzero(counts & ~settled) else counts
    errors, spread = errors[usable], spread[usable]
    floor = max(_FLOOR * float(np.median(errors) or errors.mean()) if len(errors) else 0.0, 1e-140)
    return {"scores": np.sort(errors / (spread @ [1, floor])), "figures": np.array([floor, twin_chance])}


class Errors:
    """The errors in a ``table`` that `error_table` made. Intervals hold the truth as often as ``level`` says."""

    def __init__(self, table: Arrays, level: float) -> None:
        self._scores, (floor, self._twin_chance) = table["scores"], table["figures"].tolist()
        self._mix = np.array([1, floor])
        rank = min(int(np.ceil(level * (len(self._scores) + 1))), len(self._scores))
        self._score = self._scores[rank - 1] if rank else np.nan

    def reach(self, spread: np.ndarray) -> np.ndarray:
        """Half the width of the interval of each answer with this ``spread``."""
        return spread @ self._mix * self._score

    def chances(
        self, room: np.ndarray, spread: np.ndarray, decisive: np.ndarray, is_confirmed: np.ndarray
    ) -> np.ndarray:
        """The chance that each answer with this ``spread`` is off by no more than its ``room``, [query, side].

        ``decisive`` marks those that identical cases gave, and ``is_confirmed`` those that a person stands behind.
        """
        within = np.searchsorted(self._scores, room / (spread @ self._mix)[:, None], "right")
        chances = (within.sum(axis=1) / 2 + 0.5) / (len(self._scores) + 1)
        settled = decisive & (spread[:, 0] == 0)
        return np.where(settled, np.where(is_confirmed, 1, self._twin_chance), chances)
