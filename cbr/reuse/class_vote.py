"""The formula of a vote on a class, with the slopes by which its dials are learned."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cbr.reuse.ballots import Ballots
from cbr.reuse.dials import Dials, Slopes
from cbr.reuse.weighing import Weighing

_FAINTEST = 0.01  # similarity
_SURPRISE = 0.002  # no single case may cost more than one with this chance


class ClassBallots(NamedTuple):
    """A poll on a class. Each class has a *slot*: first the `Outputs`, if any, then a query's other ones.

    Attributes:
        ballots: The voters.
        cells: Each voter's class.
        slots: And its slot.
        codes: [query, slot], its class, or NaN. With no outputs, the last slot stands for all that have no voter.
        classes: How many classes share the floor.
        crowds: [query, slot], how many classes each stands for. None with outputs.
        own: [query, known slot], the trend's log-odds at the problem. None without a trend.
        among_voters: Given the voters' shares, the mean of the same at each of them. None without a trend.
        said: [query, attribute, known slot], the scores of the problem's texts and vectors. None if it has no prose.
        near: What `nearness` gives, if any voter is stated.
        remoteness: [query, 1], the logarithm of how much farther than usual the best match is.
        theirs: [query, voter, known slot], the trend's log-odds at each voter. Only the slopes need it.
    """

    ballots: Ballots
    cells: np.ndarray
    slots: np.ndarray
    codes: np.ndarray
    classes: int
    crowds: np.ndarray | None
    own: np.ndarray | None
    among_voters: Callable[[np.ndarray], np.ndarray] | None
    said: np.ndarray | None
    near: np.ndarray | None
    remoteness: np.ndarray
    theirs: np.ndarray | None = None

    def by_class(self, amounts: np.ndarray) -> np.ndarray:
        """[query, slot]: the sum of the voters' ``amounts``."""
        cells = self.slots + np.arange(0, self.codes.size, self.codes.shape[1])[:, None]
        return np.bincount(cells.ravel(), amounts.ravel(), self.codes.size).reshape(self.codes.shape)


class ClassVote:
    """The chance of each class in a ``poll``, under these ``dials``.

    A class's odds are its share of the vote, times what the trend makes of the differences between the problem and
    the voters, times what it and the prose make of the problem itself. Exact matches then count as observations on top.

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
        known = poll.classes if poll.crowds is None else self.votes.shape[1]
        self._floor: float | np.ndarray = dials.floor / poll.classes
        if poll.said is not None:  # texts that share a word or two must not carry the vote as close ones do
            self._floor = self._floor / np.maximum(
                1 - poll.ballots.distances.min(axis=1, keepdims=True), _FAINTEST
            )
        self._floored = self.votes[:, :known] + self._floor
        self.parts = {"vote": dials.vote * np.log(self._floored)}
        if poll.own is not None and poll.among_voters is not None:
            voters = poll.among_voters(self.shares)
            self.parts |= {
                "adjustment": dials.adjustment * (poll.own - voters),
                "trend": dials.trend * poll.own,
            }
        if poll.said is not None:
            self.parts["prose"] = dials.prose * poll.said.sum(axis=1)
        self.clarity = np.exp(-min(dials.fade, 2.0) * poll.remoteness)
        self._scores = sum(self.parts.values()) * self.clarity
        odds = np.exp(np.maximum(self._scores - self._scores.max(axis=1, keepdims=True), -200))
        if poll.crowds is not None:
            odds *= poll.crowds
        self._known = self.guesses = odds / odds.sum(axis=1, keepdims=True)
        if known < self.votes.shape[1]:  # a class too rare for an output has just its share of the vote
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
        # Prose tells hundreds of classes apart, and its ordinary errors would pass for surprises.
        surprise = _SURPRISE if poll.said is None else _SURPRISE / poll.classes
        by_count = (right - truth) / (right + surprise) / self._total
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
        slopes["floor"] = (by_vote[:, :known] * self._floor).sum()
        by_share = np.take_along_axis(by_vote, poll.slots, axis=1)
        if poll.theirs is not None:
            by_share -= (
                dials.adjustment * (poll.theirs @ by_part[:, :, None].astype(poll.theirs.dtype))[:, :, 0]
            )
        return -float(np.log(right + surprise).sum()), slopes | self._weighing.slopes(by_share)
