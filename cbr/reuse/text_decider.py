"""Decide on a solution that is free text. No vote can be held, so the best case's stands."""

import numpy as np

from casebase.store.cache import Arrays
from cbr.likeness import Likeness
from cbr.reuse.class_decider import ClassDecider
from cbr.reuse.class_vote import ClassBallots, ClassVote
from cbr.reuse.dials import Dials
from cbr.reuse.question import Question, Taught

# Similarities with likenesses, as if from a trial. The last stands for the same problem, which a trial seldom has.
_PRIOR = np.array([[0.5, 0.25], [1.0, 0.9]])
_LEAST_LIKENESS = 0.01


class TextDecider(ClassDecider):
    """Its confidence is how like the true solution the answer is expected to be, by a curve through a trial."""

    least_chance = 0.0

    @property
    def takes_the_best(self) -> bool:
        """Always."""
        return True

    def learn(self, trial: Question, usual: float) -> Arrays:
        """What a ``trial`` teaches. The ``usual`` distance plays no part."""
        cells = self._columns.values[trial.ballots.ids, self.column]
        is_voter, truths = trial.usable(self.column, cells).weights > 0, trial.problems[:, self.column]
        rows = np.flatnonzero(is_voter.any(axis=1) & ~np.isnan(truths))
        best = rows, is_voter[rows].argmax(axis=1)
        likenesses = Likeness(self._columns, self.column).between(truths[rows], cells[best][:, None])
        similarities, likenesses = np.vstack(
            [np.column_stack([self._closeness(trial)[best], likenesses]), _PRIOR]
        ).T
        from scipy.optimize import nnls

        return {"dials": Dials().to_array(), "curve": nnls(_terms(similarities), likenesses)[0]}

    def _chances(self, question: Question, poll: ClassBallots, vote: ClassVote, taught: Taught) -> np.ndarray:
        """The other cases share what the best leaves, by their nearness, and none gets more than it."""
        ballots, rows = poll.ballots, np.arange(len(poll.slots))
        first = rows, (ballots.weights > 0).argmax(axis=1)
        best = rows, poll.slots[first]
        expected = _terms(self._closeness(question)[first]) @ taught.arrays["curve"]
        expected = expected.clip(_LEAST_LIKENESS, 1)[:, None]
        ratios = np.minimum(vote.votes / (vote.votes[best][:, None] + 1e-300), 1)
        ratios[best] = 0
        chances = ratios * np.minimum(expected, (1 - expected) / (ratios.sum(axis=1, keepdims=True) + 1e-300))
        chances[best] = expected[:, 0]
        return np.where(ballots.decisive[:, None], vote.chances, chances)

    def _closeness(self, question: Question) -> np.ndarray:
        """[query, voter]: the similarity, times the share of the weight that the problem gives."""
        parts = self._space.similarity.parts
        weights = np.array([part.weight for part in parts])
        is_given = ~np.isnan(question.queries.problems.values[:, [part.column for part in parts]])
        return (1 - question.ballots.distances) * (is_given @ weights / (weights.sum() or 1))[:, None]


def _terms(similarities: np.ndarray) -> np.ndarray:
    """What the curve is a sum of. Each rises from 0, and the last only where problems are nearly the same."""
    return similarities[:, None] ** np.array([0.5, 2, 8])
