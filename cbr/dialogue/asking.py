"""One turn of a dialogue: the next questions in words, with where their likely answers lead."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from casebase.settings import check_number
from cbr.assembly import Assembly
from cbr.dialogue.choosing import SURE, Candidate, worth_asking
from cbr.dialogue.question import Question, Reply, Said
from cbr.dialogue.replies import likely_replies
from cbr.dialogue.situation import Situation
from cbr.matches import Problem
from cbr.options import Options
from cbr.proposal import Proposal

MAX_QUESTIONS = 100
_CASES_FOR_A_CHANGE = 1000


class Turn(NamedTuple):
    """The next ``questions``, and the ``proposal`` so far. That is None while the problem gives nothing."""

    questions: list[Question]
    proposal: Proposal | None


class _Opening(NamedTuple):
    """The ``replies`` to the first questions, on these ``topics``, when the cases' fingerprints were those ``seen``."""

    topics: list[tuple[str, Any]]
    seen: np.ndarray
    replies: list[list[Reply]]


def next_turn(
    assembly: Assembly, said: Said, n: int, options: Options, sure: float = SURE, with_replies: bool = True
) -> Turn:
    """`Reasoner.questions` for an ``assembly``, after what was ``said``. Only ``with_replies`` are those worked out."""
    check_number("n", n, 1, MAX_QUESTIONS, whole=True)
    check_number("sure", sure, 0, 1)
    with assembly.workspace() as workspace:
        if not workspace.schema.problem:
            return Turn([], None)
        situation = Situation(assembly, workspace, *said, options.lasting())
        chosen = worth_asking(situation, sure)[:n]
        questions = [_worded(candidate, situation.problem) for candidate in chosen]
        if with_replies and questions:
            is_opening = not (situation.problem or situation.members) and options == Options()
            replies = (_opening_replies if is_opening else _replies)(situation, chosen)
            questions = [
                evolve(each, replies=tuple(own)) for each, own in zip(questions, replies, strict=True)
            ]
        return Turn(questions, situation.proposal)


def _worded(candidate: Candidate, problem: Problem) -> Question:
    attribute, member = candidate.attribute, candidate.member
    name, text = attribute.name, attribute.question
    if member is None:
        text = text or (f"{name}, in {attribute.unit}?" if attribute.unit else f"{name}?")
    elif "{}" in text:
        text = text.replace("{}", str(member))
    else:
        text = f"{text or name + ':'} {'also ' if problem.get(name) else ''}{member}?"
    return Question(attribute=name, member=member, text=text, gain=candidate.gain, cost=attribute.cost)


def _replies(situation: Situation, chosen: list[Candidate]) -> list[list[Reply]]:
    """Those to each of the ``chosen``."""
    pool, columns = situation.pool, situation.workspace.columns
    weights = situation.weights * (situation.chances / situation.class_weights)[pool.classes]
    likely = [likely_replies(columns, pool.ids, each.topic, weights) if each.topic else [] for each in chosen]
    so_far, schema = Said(situation.problem, situation.members), columns.schema
    then = [
        so_far.and_then(schema, each.attribute.name, each.member, value)
        for each, pairs in zip(chosen, likely, strict=True)
        for value, _ in pairs
    ]
    proposals: Iterator[Proposal | None]
    if situation.may_overrule:
        proposals = (situation.after(said).proposal for said in then)
    else:
        proposals = iter(situation.solved([said.problem for said in then]))
    return [[_reply(value, chance, next(proposals)) for value, chance in pairs] for pairs in likely]


def _opening_replies(situation: Situation, chosen: list[Candidate]) -> list[list[Reply]]:
    """`_replies` to an empty problem, which are the same for everybody.

    Thousands of cases may tie for those. That makes them slow to solve, and slow to change.
    """
    workspace, topics = situation.workspace, [(each.attribute.name, each.member) for each in chosen]
    feed, latest = workspace.columns.feed, workspace.learned(Turn, lambda _: list[_Opening]())
    for opening in latest[:]:
        if opening.topics == topics and _CASES_FOR_A_CHANGE * feed.changes_since(opening.seen) <= feed.size:
            return deepcopy(opening.replies)
    replies = _replies(situation, chosen)
    if feed.size >= _CASES_FOR_A_CHANGE:
        latest[:] = [_Opening(topics, feed.fingerprints.copy(), deepcopy(replies))]
    return replies


def _reply(value: Any, chance: float, proposal: Proposal | None) -> Reply:
    if proposal is None:
        return Reply(value, chance, None, None)
    return Reply(value, chance, proposal.solution, proposal.confidence)
