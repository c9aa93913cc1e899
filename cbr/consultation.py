"""A dialogue that remembers its answers, and can take one back."""

from collections.abc import Mapping
from typing import Any

from casebase.columns.conditions import Where
from casebase.errors import InputError
from casebase.keywords import checks_keywords
from cbr.dialogue.asking import Turn, next_turn
from cbr.dialogue.choosing import SURE
from cbr.dialogue.question import Question, Said
from cbr.matches import Problem
from cbr.options import Options, Weights
from cbr.proposal import Proposal
from cbr.reasoner import Reasoner


class Dialogue:
    """Holds the answers of one consultation, for `Reasoner.questions`.

    Args:
        reasoner: It chooses the questions, and proposes.
        problem: What is known at the start.
        k: As for `Reasoner.questions`, like ``sure``, ``weights``, ``where``, ``min_similarity`` and ``diversity``.

    >>> import cbr
    >>> rows = [{"signs": ["drip"], "cause": "seal"}, {"signs": ["drip", "noise"], "cause": "bearing"}]
    >>> dialogue = Dialogue(cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="cause")), {"signs": ["drip"]})
    >>> dialogue.question.text
    'signs: also noise?'
    >>> dialogue.answer(True)
    >>> dialogue.question, dialogue.proposal.solution
    (None, {'cause': 'bearing'})
    """

    @checks_keywords
    def __init__(
        self,
        reasoner: Reasoner,
        problem: Problem | None = None,
        *,
        sure: float = SURE,
        k: int | None = None,
        weights: Weights = None,
        where: Where = None,
        min_similarity: float | None = None,
        diversity: float | None = None,
    ) -> None:
        self._reasoner, self._sure = reasoner, sure
        self._options = Options(k, weights, where, min_similarity, diversity).lasting()
        self._steps: list[tuple[Said, Turn]] = []
        self._go_to(Said(reasoner.cases.schema.parse(problem) if problem else {}, {}))

    @property
    def question(self) -> Question | None:
        """The best question now, or None if nothing more is worth asking."""
        return next(iter(self._steps[-1][1].questions), None)

    @property
    def proposal(self) -> Proposal | None:
        """The answer so far, or None while nothing is known."""
        return self._steps[-1][1].proposal

    @property
    def problem(self) -> Mapping[str, Any]:
        """The answers so far, with None for "I don't know"."""
        return dict(self._steps[-1][0].problem)

    @property
    def asked(self) -> int:
        """How many questions have been answered."""
        return len(self._steps) - 1

    def answer(self, value: Any) -> None:
        """Answer the `question` with a ``value``: for a set's member, yes or no. None means "I don't know"."""
        question, said = self.question, self._steps[-1][0]
        if question is None:
            raise InputError("there is no question to answer")
        self._go_to(said.and_then(self._reasoner.cases.schema, question.attribute, question.member, value))

    def back(self) -> None:
        """Take back the last answer, if there is one."""
        if self.asked:
            self._steps.pop()

    def _go_to(self, said: Said) -> None:
        turn = next_turn(self._reasoner.assembly, said, 1, self._options, self._sure)
        self._steps.append((said, turn))
