"""The formula of a vote on a number, with the slopes by which its dials are learned."""

from typing import NamedTuple

import numpy as np

from cbr.reuse.ballots import Ballots
from cbr.reuse.dials import Dials, Slopes
from cbr.reuse.weighing import Weighing


class NumberBallots(NamedTuple):
    """A poll on a number. Arrays are [query, voter], on the trend's scale.

    Attributes:
        ballots: The voters.
        values: Each voter's number, or 0 where there is no voter.
        gaps: The trend at the problem less that at each voter. Zeros without a trend.
        oddness: How unlike the others each adjusted number is. None for a plain mean.
        near: What `nearness` gives, if any voter is stated.
        surpluses: What the prose expects the trend to miss by at the problem, less what it misses by at each voter.
            None without a prose.
    """

    ballots: Ballots
    values: np.ndarray
    gaps: np.ndarray
    oddness: np.ndarray | None = None
    near: np.ndarray | None = None
    surpluses: np.ndarray | None = None


class NumberVote:
    """The weighted mean of a ``poll``'s numbers, each adjusted to the problem, under these ``dials``.

    Attributes:
        shares: Each voter's.
        shifts: [query, 1], what the prose adds to every voter's number.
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
        self.adjusted, self.shifts = poll.values + dials.adjustment * poll.gaps, np.zeros((1, 1))
        if poll.surpluses is not None:  # it gives way to a person's word, as the other voters do
            self.shifts = (
                dials.prose
                * (self._weighing.shares * poll.surpluses).sum(axis=1, keepdims=True)
                / self._total
            )
            self.adjusted += self.shifts
        first = self.adjusted[:, :1]  # taken about one value, the mean of equal values is exactly that value
        self.means = first[:, 0] + (self.shares * (self.adjusted - first)).sum(axis=1)

    def loss(self, truth: np.ndarray, unit: float, counts: np.ndarray) -> tuple[float, Slopes]:
        """The size of the errors against the ``truth`` in this ``unit``, where it ``counts``, and its slopes."""
        poll, dials, errors = self._poll, self._dials, (self.means - truth) / unit * counts
        sizes = np.sqrt(errors**2 + 0.01)
        by_mean = (2 * errors / sizes / unit)[:, None]
        by_share = by_mean * (self.adjusted - self.means[:, None]) / self._total
        by_trust = by_share - by_mean * self.shifts / self._total
        if poll.surpluses is not None:
            by_share += by_mean * dials.prose * poll.surpluses / self._total
        slopes: Slopes = {
            "prose": (by_mean * self.shifts).sum(),
            "adjustment": dials.adjustment * (by_mean * self.shares * poll.gaps).sum(),
            "trust": 0.0 if poll.near is None else dials.trust * np.vdot(by_trust, poll.near),
        }
        return 2 * float(sizes.sum()), slopes | self._weighing.slopes(by_share)


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, level: float = 0.5) -> np.ndarray:
    """The quantile at this ``level`` of each row of ``values`` by its ``weights``; midway in a tie.

    >>> weighted_quantiles(np.array([[1, 5, 9]] * 2), np.array([[1, 1, 3], [1, 0, 1]])).tolist()
    [9.0, 5.0]
    """
    rows, order = np.arange(len(values)), values.argsort(axis=1)
    sums = weights[rows[:, None], order].cumsum(axis=1)
    wanted = sums[:, -1:] * level
    low, high = (sums >= wanted * (1 - 1e-9)).argmax(axis=1), (sums > wanted * (1 + 1e-9)).argmax(axis=1)
    return (values[rows, order[rows, low]] + values[rows, order[rows, high]]) / 2
