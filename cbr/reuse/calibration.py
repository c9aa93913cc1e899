"""Confidence, intervals and novelty, from how the case base answers a sample of its own cases left out."""

import numpy as np

from cbr.reuse.blending import AGREEMENT, TIED, TWINS, VALUE

_USUAL = 0.975  # a problem is novel when its best match is farther than this share of the cases' own
_PRIOR = 3.0  # in cases: how firmly a small base trusts the plain share of the vote


def novelty_threshold(best_similarities: np.ndarray) -> float:
    known = best_similarities[~np.isnan(best_similarities)]
    return float(np.quantile(known, 1 - _USUAL, method="lower")) if len(known) else 1.0


def _twin_confidence(right: np.ndarray) -> float:
    """1, unless identical problems in this base have been seen to disagree."""
    return float((right.sum() + 5) / (len(right) + 5))


class ClassCalibration:
    """A logistic curve over the winner's share of the vote and how near the best match is."""

    def __init__(self, blends: np.ndarray, best: np.ndarray, truth: np.ndarray, k: int) -> None:
        right, twins = blends[:, VALUE] == truth, blends[:, TWINS] != 0
        self._softening, self._twin = 0.5 / k, _twin_confidence(right[twins])
        self._usual_distance = float(np.median(1 - best)) + 1e-4 if len(best) else 1.0
        features = np.column_stack([np.ones((~twins).sum()), *self._features(blends[~twins], best[~twins])])
        prior = np.array([0.0, 1.0, 0.0])
        weights = prior.copy()
        for _ in range(12):
            chance = _logistic(features @ weights)
            curvature = (features.T * (chance * (1 - chance) + 1e-3)) @ features + _PRIOR * np.eye(3)
            slope = features.T @ (chance - right[~twins]) + _PRIOR * (weights - prior)
            weights -= np.linalg.solve(curvature, slope).clip(-1, 1)
        # Being farther from every case must never make an answer surer.
        self._weights = weights[0], max(weights[1], 0.1), min(weights[2], 0)

    def _features(self, blends: np.ndarray, best: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        share = blends[:, AGREEMENT] + self._softening
        return np.log(share / (1 + 2 * self._softening - share)), np.log(
            (1 - best) / self._usual_distance + 0.5
        )

    def judge(self, blends: np.ndarray, best: np.ndarray) -> tuple[np.ndarray, None]:
        odds, distance = self._features(blends, best)
        chance = _logistic(self._weights[0] + self._weights[1] * odds + self._weights[2] * distance)
        chance = np.where(blends[:, TWINS] != 0, self._twin * blends[:, AGREEMENT], chance)
        return np.where(blends[:, TWINS] < 0, 1, np.minimum(chance, 1 - 0.5 * blends[:, TIED])), None


class NumberCalibration:
    """Conformal intervals: errors are measured against how much the matches disagree, and how far they are."""

    def __init__(
        self, blends: np.ndarray, best: np.ndarray, truth: np.ndarray, tolerance: float, level: float
    ) -> None:
        errors, twins = np.abs(blends[:, VALUE] - truth), blends[:, TWINS] != 0
        self._tolerance, self._twin = tolerance, _twin_confidence(errors[twins] <= tolerance)
        self._floor = (0.3 * float(np.median(errors)) or 0.3 * float(errors.mean())) if len(errors) else 0.0
        self._floor = self._floor or tolerance or 1.0
        self._usual_distance = float(np.median(1 - best)) + 1e-4 if len(best) else 1.0
        self._scores = np.sort(errors / self._scale(blends, best))
        rank = min(int(np.ceil(level * (len(errors) + 1))), len(errors)) - 1
        self._reach = self._scores[rank] if len(errors) else np.nan

    def _scale(self, blends: np.ndarray, best: np.ndarray) -> np.ndarray:
        return blends[:, AGREEMENT] + self._floor * (0.5 + 0.5 * (1 - best) / self._usual_distance)

    def judge(self, blends: np.ndarray, best: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The chance of being within the tolerance, and half the width of the interval."""
        scale = self._scale(blends, best)
        chance = (np.searchsorted(self._scores, self._tolerance / scale, "right") + 0.5) / (
            len(self._scores) + 1
        )
        settled = (blends[:, TWINS] != 0) & (blends[:, AGREEMENT] == 0)
        return np.where(blends[:, TWINS] < 0, 1, np.where(settled, self._twin, chance)), scale * self._reach


def _logistic(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)
