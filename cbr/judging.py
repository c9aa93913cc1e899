"""How well a reasoner's own reuse answers stored cases. Retention and maintenance go by this."""

from typing import NamedTuple, Protocol

import numpy as np

from casebase.columns.matrix import Columns, Problems
from casebase.progress import chunks
from cbr.reuse.answers import Answers, together
from cbr.tolerance import Tolerance

_BATCH = 10_000


class Answerer(Protocol):
    """What judging needs of an `Assembly`."""

    def answers(self, encoded: Problems, skipped: np.ndarray | None = None) -> Answers:
        """See `Assembly.answers`."""


class Verdicts(NamedTuple):
    """The answers to some cases, beside their own solutions.

    Attributes:
        answers: What the reuse said.
        errors: [case, solution attribute]. For a class 0 or 1, and for a number the distance from the truth.
        wrong: [case, solution attribute], whether that is beyond the tolerance.
        confidence: That of each answer, or 1 if the reuser gives none.
    """

    answers: Answers
    errors: np.ndarray
    wrong: np.ndarray
    confidence: np.ndarray


def judged(
    answerer: Answerer, columns: Columns, tolerance: Tolerance, ids: np.ndarray, *, left_out: bool
) -> Verdicts:
    """Have the ``answerer`` solve the cases of ``columns`` with these ``ids``, and judge by the ``tolerance``.

    If it holds these cases, each must be ``left_out``. Then nothing is learned from the case under test either.
    """
    answers = together(
        answerer.answers(columns.problems(ids[part]), ids[part] if left_out else None)
        for part in chunks("Answering cases", len(ids), _BATCH)
    )
    positions = columns.schema.solution_positions
    truths = columns.values[ids[:, None], positions]
    errors = np.where(columns.coded[positions], answers.values != truths, np.abs(answers.values - truths))
    errors[np.isnan(truths)] = 0
    allowed = np.array([tolerance.of(column) for column in positions])
    wrong = ~(errors <= allowed)
    # No number at all is as bad as the worst one.
    errors = np.where(np.isnan(errors), np.fmax(np.fmax.reduce(errors, axis=0), allowed), errors)
    return Verdicts(answers, errors, wrong, np.nan_to_num(answers.confidence, nan=1))


def vouched_for(columns: Columns, ids: np.ndarray) -> np.ndarray:
    """Which of these ``ids`` of ``columns`` a person has solved, or have twice the support that is usual among them."""
    support = columns.support[ids]
    return (support > 0) & (columns.stated(ids) | (support >= 2 * np.median(support)))
