"""How much each voter counts for its distance. Arrays are [query, voter]."""

import numpy as np

from cbr.reuse.ballots import Ballots
from cbr.reuse.dials import Dials, Slopes

_TINY = 1e-300
_LEAST_REACH = 1e-6
_NEAR, _MOST_TRUST = 0.4, 6.0


class Weighing:
    """Shares out the vote among these ``ballots`` by their distances, under these ``dials``.

    ``oddness`` is how unlike the others each voter's number is.

    Attributes:
        shares: They add up to 1 for each query that has a voter.
    """

    def __init__(self, ballots: Ballots, dials: Dials, oddness: np.ndarray | None = None) -> None:
        self._ballots, self._dials, self._oddness = ballots, dials, oddness
        is_voter, distances = ballots.weights > 0, ballots.distances
        self._reach = dials.reach * (distances * is_voter).max(axis=1, keepdims=True)
        if dials.relevance is not None and ballots.losses is not None:
            distances = ballots.losses.distances(dials.relevance)
        self._spans = distances + (self._reach + _LEAST_REACH)
        self._costs = dials.sharpness * np.log(self._spans)
        costs = self._costs if oddness is None else self._costs + dials.caution * oddness
        costs = np.where(is_voter, costs, 1e30)
        weights = ballots.weights * np.exp(costs.min(axis=1, keepdims=True) - costs)
        self.shares = weights / (weights.sum(axis=1, keepdims=True) + _TINY)

    def slopes(self, by_share: np.ndarray) -> Slopes:
        """The slopes of the dials, given that of the loss by each share, ``by_share``."""
        dials, losses = self._dials, self._ballots.losses
        by_cost = self.shares * ((self.shares * by_share).sum(axis=1, keepdims=True) - by_share)
        by_span = by_cost * dials.sharpness / self._spans
        slopes: Slopes = {"sharpness": np.vdot(by_cost, self._costs), "reach": (by_span * self._reach).sum()}
        if self._oddness is not None:
            slopes["caution"] = dials.caution * np.vdot(by_cost, self._oddness)
        if dials.relevance is not None and losses is not None:
            slopes["relevance"] = dials.relevance * losses.slopes(by_span)
        return slopes


def nearness(ballots: Ballots, stated: np.ndarray, like_the_first: np.ndarray, usual: float) -> np.ndarray:
    """How firmly the ``stated`` ones among the ``ballots`` speak for problems right beside them.

    That is nothing unless the first voter is among them, and their solution is ``like_the_first`` one's. It is next
    to nothing unless they are far nearer than any voter whose solution is not, and than twice the ``usual`` best match.
    """
    rivals = np.where(~like_the_first & (ballots.weights > 0), ballots.distances, 2 * usual)
    ratios = (
        _NEAR * np.minimum(rivals.min(axis=1, keepdims=True), 2 * usual) / (ballots.distances + _LEAST_REACH)
    )
    is_beside = stated & stated[:, :1] & like_the_first & (ballots.distances > 0)
    return np.minimum(ratios**4, _MOST_TRUST) * np.minimum(ballots.weights, 1) * is_beside
