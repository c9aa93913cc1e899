"""The formulas of a vote, each with the slopes by which its dials are learned. Arrays are [query, voter]."""

from typing import NamedTuple

import numpy as np

from cbr.reuse.ballots import Ballots
from cbr.reuse.dials import Dials, Slopes

_TINY = 1e-300
_LEAST_REACH = 1e-6
_SURPRISE = 0.002  # no single case may cost more than one with this chance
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
            distances = ballots.losses @ dials.relevance.astype(ballots.losses.dtype, copy=False)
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
            by_relevance = by_span.ravel().astype(losses.dtype) @ losses.reshape(
                by_span.size, losses.shape[2]
            )
            slopes["relevance"] = by_relevance * dials.relevance
        return slopes


def nearness(ballots: Ballots, stated: np.ndarray, others: np.ndarray, usual: float) -> np.ndarray:
    """How firmly the ``stated`` ones among the ``ballots`` speak for problems right beside them.

    It is next to nothing unless they are far nearer than the ``others``, and than twice the ``usual`` best match.
    """
    rival = np.where(others & (ballots.weights > 0), ballots.distances, 2 * usual).min(axis=1, keepdims=True)
    ratios = _NEAR * np.minimum(rival, 2 * usual) / (ballots.distances + _LEAST_REACH)
    is_beside = stated & (ballots.distances > 0)
    return np.minimum(ratios**4, _MOST_TRUST) * np.minimum(ballots.weights, 1) * is_beside


class ClassBallots(NamedTuple):
    """A poll on a class. Each class has a *slot*: first those that the trend knows, then a query's other ones.

    Attributes:
        ballots: The voters.
        slots: Each voter's.
        codes: [query, slot], its class, or NaN. Without a trend, the last slot stands for all that have no voter.
        classes: How many classes share the floor.
        crowds: [query, slot], how many classes each stands for. None with a trend.
        own: [query, known slot], the trend's log-odds at the problem. None without a trend.
        theirs: [query, voter, known slot], the same at each voter.
        near: What `nearness` gives, if any voter is stated.
        remoteness: [query, 1], the logarithm of how much farther than usual the best match is.
    """

    ballots: Ballots
    slots: np.ndarray
    codes: np.ndarray
    classes: int
    crowds: np.ndarray | None
    own: np.ndarray | None
    theirs: np.ndarray | None
    near: np.ndarray | None
    remoteness: np.ndarray

    def by_class(self, amounts: np.ndarray) -> np.ndarray:
        """[query, slot]: the sum of the voters' ``amounts``."""
        cells = self.slots + np.arange(0, self.codes.size, self.codes.shape[1])[:, None]
        return np.bincount(cells.ravel(), amounts.ravel(), self.codes.size).reshape(self.codes.shape)


class ClassVote:
    """The chance of each class in a ``poll``, under these ``dials``.

    A class's odds are its share of the vote, times what the trend makes of the differences between the problem and
    the voters, times what it makes of the problem itself. Exact matches then count as observations on top.

    Attributes:
        shares: Each voter's.
        votes: [query, slot], the sum of those.
        clarity: [query, 1], the power to which all odds are raised.
        guesses: [query, slot], the chances before exact matches are counted.
        chances: And after.
    """

    def __init__(self, poll: ClassBallots, dials: Dials) -> None:
        self._poll, self._dials = poll, dials
        self._weighing = Weighing(poll.ballots, dials)
        self.shares = self._weighing.shares
        self.votes = poll.by_class(self.shares)
        known = self.votes.shape[1] if poll.own is None else poll.own.shape[1]
        self._floored = self.votes[:, :known] + dials.floor / poll.classes
        self.parts = {"vote": dials.vote * np.log(self._floored)}
        if poll.own is not None and poll.theirs is not None:
            voters = (self.shares[:, None].astype(poll.theirs.dtype, copy=False) @ poll.theirs)[:, 0]
            self.parts |= {
                "adjustment": dials.adjustment * (poll.own - voters),
                "trend": dials.trend * poll.own,
            }
        self.clarity = np.exp(-min(dials.fade, 2.0) * poll.remoteness)
        self._scores = sum(self.parts.values()) * self.clarity
        odds = np.exp(np.maximum(self._scores - self._scores.max(axis=1, keepdims=True), -200))
        if poll.crowds is not None:
            odds *= poll.crowds
        self._known = self.guesses = odds / odds.sum(axis=1, keepdims=True)
        if known < self.votes.shape[1]:  # a class too rare for the trend has just its share of the vote
            rare = self.votes[:, known:]
            self.guesses = np.hstack([self._known * (1 - rare.sum(axis=1, keepdims=True)).clip(0), rare])
        self._count_observations()

    def _count_observations(self) -> None:
        poll, ballots = self._poll, self._poll.ballots
        self._observed: dict[str, np.ndarray] = {}
        if np.count_nonzero(ballots.exact):
            self._observed["doubt"] = poll.by_class(ballots.exact) / self._dials.doubt
        if np.count_nonzero(ballots.firm):
            self._observed["firm"] = poll.by_class(ballots.firm)
        if poll.near is not None:
            self._observed["trust"] = poll.by_class(poll.near) * self._dials.trust
        self.chances, self._total = self.guesses, np.ones(1)
        if self._observed:
            counts = sum(self._observed.values(), self.guesses)
            self._total = counts.sum(axis=1, keepdims=True)
            self.chances = counts / self._total

    def loss(self, truth: np.ndarray) -> tuple[float, Slopes]:
        """The surprise at the ``truth``, which marks the right slots of each query, and its slopes."""
        poll, dials, known = self._poll, self._dials, self._known.shape[1]
        right = (self.chances * truth).sum(axis=1, keepdims=True)
        by_count = (right - truth) / (right + _SURPRISE) / self._total
        slopes: Slopes = {"doubt": 0.0, "trust": 0.0, "adjustment": 0.0, "trend": 0.0}
        for name, counts in self._observed.items():
            slopes[name] = np.vdot(by_count, counts) * (-1 if name == "doubt" else 1)
        by_guess = by_count[:, :known]
        by_score = self.guesses[:, :known] * (by_guess - (by_guess * self._known).sum(axis=1, keepdims=True))
        slopes["fade"] = -dials.fade * (by_score * self._scores * poll.remoteness).sum()
        by_part = by_score * self.clarity
        slopes |= {name: np.vdot(by_part, part) for name, part in self.parts.items()}
        by_vote = np.empty(self.votes.shape)
        by_vote[:, :known] = by_part * dials.vote / self._floored
        by_vote[:, known:] = by_count[:, known:] - (by_guess * self._known).sum(axis=1, keepdims=True)
        slopes["floor"] = by_vote[:, :known].sum() * dials.floor / poll.classes
        by_share = np.take_along_axis(by_vote, poll.slots, axis=1)
        if poll.theirs is not None:
            by_share -= (
                dials.adjustment * (poll.theirs @ by_part[:, :, None].astype(poll.theirs.dtype))[:, :, 0]
            )
        return -float(np.log(right + _SURPRISE).sum()), slopes | self._weighing.slopes(by_share)


class NumberBallots(NamedTuple):
    """A poll on a number. All is on the trend's scale.

    Attributes:
        ballots: The voters.
        values: Each voter's number, or 0 where there is no voter.
        gaps: The trend at the problem less that at each voter. Zeros without a trend.
        oddness: How unlike the others each adjusted number is. None for a plain mean.
        near: What `nearness` gives, if any voter is stated.
    """

    ballots: Ballots
    values: np.ndarray
    gaps: np.ndarray
    oddness: np.ndarray | None
    near: np.ndarray | None


class NumberVote:
    """The weighted mean of a ``poll``'s numbers, each adjusted to the problem, under these ``dials``.

    Attributes:
        shares: Each voter's.
        adjusted: Each voter's number.
        means: [query], the result.
    """

    def __init__(self, poll: NumberBallots, dials: Dials) -> None:
        self._poll, self._dials = poll, dials
        self._weighing = Weighing(poll.ballots, dials, poll.oddness)
        self.shares, self._total = self._weighing.shares, np.ones(1)
        if poll.near is not None or np.count_nonzero(poll.ballots.firm):
            firm = poll.ballots.firm + (0 if poll.near is None else poll.near * dials.trust)
            self._total = 1 + firm.sum(axis=1, keepdims=True)
            self.shares = (self.shares + firm) / self._total
        self.adjusted = poll.values + dials.adjustment * poll.gaps
        first = self.adjusted[:, :1]  # taken about one value, the mean of equal values is exactly that value
        self.means = first[:, 0] + (self.shares * (self.adjusted - first)).sum(axis=1)

    def loss(self, truth: np.ndarray, unit: float, counts: np.ndarray) -> tuple[float, Slopes]:
        """The size of the errors against the ``truth`` in this ``unit``, where it ``counts``, and its slopes."""
        poll, dials, errors = self._poll, self._dials, (self.means - truth) / unit * counts
        sizes = np.sqrt(errors**2 + 0.01)
        by_mean = (2 * errors / sizes / unit)[:, None]
        by_share = by_mean * (self.adjusted - self.means[:, None]) / self._total
        slopes: Slopes = {
            "adjustment": dials.adjustment * (by_mean * self.shares * poll.gaps).sum(),
            "trust": 0.0 if poll.near is None else dials.trust * np.vdot(by_share, poll.near),
        }
        return 2 * float(sizes.sum()), slopes | self._weighing.slopes(by_share)


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, level: float = 0.5) -> np.ndarray:
    """The quantile at this ``level`` of each row of ``values`` by its ``weights``; midway, where two have an equal claim.

    >>> weighted_quantiles(np.array([[1, 5, 9]] * 2), np.array([[1, 1, 3], [1, 0, 1]])).tolist()
    [9.0, 5.0]
    """
    rows, order = np.arange(len(values)), values.argsort(axis=1)
    sums = weights[rows[:, None], order].cumsum(axis=1)
    wanted = sums[:, -1:] * level
    low, high = (sums >= wanted * (1 - 1e-9)).argmax(axis=1), (sums > wanted * (1 + 1e-9)).argmax(axis=1)
    return (values[rows, order[rows, low]] + values[rows, order[rows, high]]) / 2
