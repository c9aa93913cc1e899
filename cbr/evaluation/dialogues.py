"""Answer held-out cases through a dialogue, in which each says only what it is asked."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import frozen

from casebase.columns.matrix import Problems
from casebase.progress import report_progress
from cbr.assembly import Assembly
from cbr.dialogue.asking import next_turn
from cbr.dialogue.question import Question, Said
from cbr.dialogue.topics import key_of
from cbr.options import Options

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
        return f"{self.questions:.1f} questions on average and {self.most} at most, on {self.attributes} attributes"


def what_is_asked(assembly: Assembly, whole: Problems) -> tuple[Problems, np.ndarray]:
    """The parts of some ``whole`` problems that a dialogue with ``assembly`` brings out, and how many it asks."""
    columns = assembly.cases.columns()
    schema, problems, counts = columns.schema, [], []
    for case in columns.decode(whole, schema.problem_positions):
        said, count = Said({}, {}), 0
        while questions := next_turn(assembly, said, 1, Options(), with_replies=False).questions:
            said, count = said.and_then(schema, questions[0], reply_of(case, questions[0])), count + 1
        problems.append(said.problem)
        counts.append(count)
        report_progress("Asking", len(counts), len(whole.values))
    return columns.encode_each(problems), np.array(counts, np.int64)


def reply_of(case: Mapping[str, Any], question: Question) -> Any:
    """What a ``case`` says to a ``question``. Where it has no value, it does not know."""
    value = case.get(question.attribute)
    if question.member is None or value is None:
        return value
    return key_of(question.member) in map(key_of, value)
