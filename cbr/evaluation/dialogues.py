"""Answer held-out cases through a dialogue, in which each says only what it is asked."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import frozen

from casebase.columns.matrix import Problems
from casebase.errors import counted
from casebase.progress import report_progress
from casebase.schema.types.lists import member_key
from cbr.assembly import Assembly
from cbr.dialogue.asking import next_turn
from cbr.dialogue.question import Question, Said
from cbr.matches import as_hits
from cbr.options import Options
from cbr.proposal import Proposal
from cbr.reuse.answers import Answers, answers_from

USUAL_SAMPLE = 1000


@frozen
class Asked:
    """How long the dialogues were.

    Attributes:
        questions: Their mean number.
        most: The number in the longest.
        attributes: How many problem attributes there are.
    """

    questions: float
    most: int
    attributes: int

    def __str__(self) -> str:
        among = counted(self.attributes, "attribute")
        return f"{self.questions:.1f} questions on average and {self.most} at most, on {among}"


def answers_after_questions(assembly: Assembly, whole: Problems) -> tuple[Answers, np.ndarray]:
    """What a dialogue with ``assembly`` proposes for each of some ``whole`` problems, and how often it asks."""
    columns = assembly.cases.columns()
    schema, proposals, counts = columns.schema, [], []
    for case in columns.decode(whole, schema.problem_positions):
        said, count = Said({}, {}), 0
        while (turn := next_turn(assembly, said, 1, Options(), with_replies=False)).questions:
            (question,) = turn.questions
            said = said.and_then(schema, question.attribute, question.member, reply_of(case, question))
            count += 1
        proposals.append(turn.proposal or Proposal(problem=said.problem, solution=None, confidence=0))
        counts.append(count)
        report_progress("Asking", len(counts), len(whole.values))
    k = assembly.configuration.settings.usual_k
    matches = as_hits([each.matches for each in proposals], k, len(schema.problem)).ids
    return answers_from(columns, proposals, matches), np.array(counts, np.int64)


def reply_of(case: Mapping[str, Any], question: Question) -> Any:
    """What a ``case`` says to a ``question``. Where it has no value, it does not know."""
    value = case.get(question.attribute)
    if question.member is None or value is None:
        return value
    return member_key(question.member) in map(member_key, value)
