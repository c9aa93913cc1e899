"""Confidence, intervals and novelty, from how the case base answers a sample of its own cases left out."""

import math

import numpy as np

from cbr.reuse.blending import AGREEMENT, TIED, TWINS, VALUE
from retrievers.kernels.compiled import kernel

_USUAL = 0.975  # a problem is novel when its best match is farther than this share of the cases' own
_MAX_REMOTENESS = 4.0
_PRIOR = 3.0  # in cases: how firmly a small base trusts the plain share of the vote


def novelty_threshold(best_similarities: np.ndarray) -> float:
    """The least similarity that a best match usually has, given those of some left-out cases."""
    known = best_similarities[~np.isnan(best_similarities)]
    return float(np.quantile(known, 1 - _USUAL, method="lower")) if len(known) else 1.0


def _usual_distance(best: np.ndarray) -> float:
    return float(np.median(1 - best)) + 1e-4 if len(best) else 1.0


def _twin_confidence(right: np.ndarray) -> float:
    """1, unless identical problems in this base have been seen to disagree."""
    return float((right.sum() + 5) / (len(right) + 5))


@kernel
def _class_chances(
    blends: np.ndarray, best: np.ndarray, curve: np.ndarray, features: np.ndarray, chances: np.ndarray
) -> None:
    """``curve`` is three coefficients, the softening of a share, the usual distance, and a twin's confidence."""
    for row in range(len(blends)):
        share = blends[row, AGREEMENT] + curve[3]
        features[row, 0] = 1.0
        features[row, 1] = math.log(share / (1 + 2 * curve[3] - share))
        features[row, 2] = math.log((1 - best[row]) / curve[4] + 0.5)
        chance = 1 / (1 + math.exp(-curve[0] - curve[1] * features[row, 1] - curve[2] * features[row, 2]))
        if blends[row, TWINS]:
            chance = 1.0 if blends[row, TWINS] < 0 else curve[5] * blends[row, AGREEMENT]
        chances[row] = 0.5 if blends[row, TIED] and chance > 0.5 else chance


class ClassCalibration:
    """A logistic curve over the winner's share of the vote and how near the best match is."""

    def __init__(self, blends: np.ndarray, best: np.ndarray, truth: np.ndarray, k: int) -> None:
        right, twins = blends[:, VALUE] == truth, blends[:, TWINS] != 0
        prior = np.array([0.0, 1.0, 0.0])
        self._curve = np.append(prior, [0.5 / k, _usual_distance(best), _twin_confidence(right[twins])])
        plain, weights = ~twins & (blends[:, TIED] == 0), self._curve[:3]
        for _ in range(12):  # Newton's method
            chance, features = self._chances(blends[plain], best[plain])
            curvature = (features.T * (chance * (1 - chance) + 1e-3)) @ features + _PRIOR * np.eye(3)
            slope = features.T @ (chance - right[plain]) + _PRIOR * (weights - prior)
            weights -= np.linalg.solve(curvature, slope).clip(-1, 1)
        # Being farther from every case must never make an answer surer.
        weights[1:] = max(weights[1], 0.1), min(weights[2], 0)

    def _chances(self, blends: np.ndarray, best: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances, features = np.empty(len(blends)), np.empty((len(blends), 3))
        _class_chances(blends, best, self._curve, features, chances)
        return chances, features

    def judge(self, blends: np.ndarray, best: np.ndarray) -> tuple[np.ndarray, None]:
        """The chance that each blend is right. A class has no interval."""
        return self._chances(blends, best)[0], None


class NumberCalibration:
    """Conformal intervals: errors are measured against how much the matches disagree, and how far they are."""

    def __init__(
        self, blends: np.ndarray, best: np.ndarray, truth: np.ndarray, tolerance: float, level: float
    ) -> None:
        errors, twins = np.abs(blends[:, VALUE] - truth), blends[:, TWINS] != 0
        self._tolerance, self._twin = tolerance, _twin_confidence(errors[twins] <= tolerance)
        self._floor = (0.3 * float(np.median(errors)) or 0.3 * float(errors.mean())) if len(errors) else 0.0
        self._floor = max(self._floor or tolerance or 1.0, 1e-140)
        self._usual_distance = _usual_distance(best)
        self._scores = np.sort(errors / self._scale(blends, best))
        rank = min(int(np.ceil(level * (len(errors) + 1))), len(errors)) - 1
        self._reach = self._scores[rank] if len(errors) else np.nan

    def _scale(self, blends: np.ndarray, best: np.ndarray) -> np.ndarray:
        # Where most cases have an exact match, any distance is many times the usual, so its effect is capped.
        remoteness = np.minimum((1 - best) / self._usual_distance, _MAX_REMOTENESS)
        return blends[:, AGREEMENT] + self._floor * (0.5 + 0.5 * remoteness)

    def judge(self, blends: np.ndarray, best: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The chance of being within the tolerance, and half the width of the interval."""
        scale = self._scale(blends, best)
        chance = (np.searchsorted(self._scores, self._tolerance / scale, "right") + 0.5) / (
            len(self._scores) + 1
        )
        settled = (blends[:, TWINS] != 0) & (blends[:, AGREEMENT] == 0)
        return np.where(blends[:, TWINS] < 0, 1, np.where(settled, self._twin, chance)), scale * self._reach
