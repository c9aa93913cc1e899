"""Choose the next questions for a problem, and say when there is nothing more to ask."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from casebase.errors import InputError, shown
from casebase.schema.attributes import Attribute, Schema
from casebase.settings import check_number
from cbr.assembly import Assembly
from cbr.dialogue.belief import Known, likelihoods
from cbr.dialogue.gains import entropy, gains
from cbr.dialogue.pool import pool_for
from cbr.dialogue.question import Members, Question, Reply, with_member
from cbr.dialogue.replies import likely_replies
from cbr.dialogue.topics import Topic, key_of
from cbr.matches import Problem
from cbr.options import Options
from cbr.proposal import Proposal
from cbr.request import request_for
from cbr.workspace import Workspace

SURE = 0.98
MAX_QUESTIONS = 100
# Short of being sure, it stops when no question gains this many bits, or this many while the answer is likely.
_NO_HELP, _LITTLE_HELP, _LIKELY = 0.005, 0.09, 0.75
_FREE = 1e-9  # stands for a cost of 0


class Turn(NamedTuple):
    """The next ``questions``, and the ``proposal`` so far. That is None while the problem gives nothing."""

    questions: list[Question]
    proposal: Proposal | None


class _Candidate(NamedTuple):
    gain: float
    attribute: Attribute
    topic: Topic | None  # None for a text or the like

    @property
    def member(self) -> Any:
        return None if self.topic is None else self.topic.member


def next_turn(
    assembly: Assembly,
    problem: Problem,
    n: int,
    options: Options,
    members: Members | None = None,
    sure: float = SURE,
    with_replies: bool = True,
) -> Turn:
    """`Reasoner.questions` for an ``assembly``, with the proposal. Unless it is ``with_replies``, it is quicker."""
    check_number("n", n, 1, MAX_QUESTIONS, whole=True)
    check_number("sure", sure, 0, 1)
    with assembly.workspace() as workspace:
        if not workspace.schema.problem:
            return Turn([], None)
        asking = _Asking(assembly, workspace, problem, options.lasting(), members or {})
        chosen = asking.worth_asking(sure)[:n]
        questions = [_worded(candidate, asking.problem) for candidate in chosen]
        return Turn(asking.with_replies(questions, chosen) if with_replies else questions, asking.proposal)


class _Asking:
    """What the cases of a ``workspace`` make of a ``problem`` so far."""

    def __init__(
        self, assembly: Assembly, workspace: Workspace, problem: Problem, options: Options, members: Members
    ) -> None:
        schema = workspace.schema
        self._assembly, self._workspace, self._options = assembly, workspace, options
        self.problem = {
            name: value for name, value in schema.parse(problem).items() if schema[name].role != "solution"
        }
        self._members = _checked(schema, members)
        self._query = request_for(workspace, [self.problem], options).queries
        experience = assembly.configured(workspace.model).blend.experience_in(workspace)
        self._pool = pool = pool_for(
            workspace, (*self._query.conditions, *experience.limits.usable(workspace.space))
        )
        (self.proposal,) = self._solved([self.problem])
        if len(pool.ids):
            standing = experience.standing
            weights = standing.of(pool.ids[None], standing.dated(self._query.problems.values))[0] + 1e-300
            weights *= likelihoods(workspace.space, pool, self._query, self._known_members()) + 1e-100
            self._weights = (
                weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))
            )
            self._by_cases = np.bincount(pool.classes, self._weights)
            self._chances = self._with_the_proposals(self._by_cases)

    def worth_asking(self, sure: float) -> list[_Candidate]:
        """The questions that would help, best first. There are none if the proposal is ``sure`` enough."""
        if not len(self._pool.ids):
            return []
        candidates = self._candidates()
        confidence = self._confidence()
        if confidence is None:  # something must be asked before there can be an answer
            return sorted(candidates, key=self._rank_at_the_start)
        if confidence >= sure:
            # The proposal takes a set for complete, so its confidence says nothing of further members.
            candidates = [
                each for each in candidates if self._may_be_added(each) and each.gain >= _LITTLE_HELP
            ]
        is_likely = sure <= SURE and min(confidence, self._likeliest()) > _LIKELY
        least = _LITTLE_HELP if is_likely else _NO_HELP
        if not any(each.gain >= least for each in candidates):
            return []
        helpful = [each for each in candidates if each.gain >= _NO_HELP]
        return sorted(helpful, key=lambda each: -each.gain / max(each.attribute.cost, _FREE))

    def with_replies(self, questions: list[Question], chosen: list[_Candidate]) -> list[Question]:
        """The ``questions``, each with the likely answers to its one of the ``chosen``, and where they lead."""
        if not chosen:
            return []
        pool = self._pool
        weights = self._weights * (self._chances / (self._by_cases + 1e-300))[pool.classes]
        likely = [
            likely_replies(self._workspace.columns, pool.ids, each.topic, weights) if each.topic else []
            for each in chosen
        ]
        problems = [
            self._after(question, value)
            for question, pairs in zip(questions, likely, strict=True)
            for value, _ in pairs
        ]
        proposals = iter(self._solved(problems))
        return [
            evolve(question, replies=[_reply(value, chance, next(proposals)) for value, chance in pairs])
            for question, pairs in zip(questions, likely, strict=True)
        ]

    def _after(self, question: Question, value: Any) -> Problem:
        if question.member is None:
            return {**self.problem, question.attribute: value}
        return with_member(self.problem, question.attribute, question.member) if value else self.problem

    def _solved(self, problems: list[Problem]) -> list[Proposal | None]:
        """None for a problem that gives nothing to compare."""
        names = self._workspace.schema.problem_names
        can_be_solved = [any(problem.get(name) is not None for name in names) for problem in problems]
        given = [problem for problem, can in zip(problems, can_be_solved, strict=True) if can]
        proposals = iter(
            self._assembly.solved(request_for(self._workspace, given, self._options)) if given else ()
        )
        return [next(proposals) if can else None for can in can_be_solved]

    def _known_members(self) -> Known:
        known = {}
        for column in self._pool.sets:
            name = self._workspace.schema.names[column]
            absent = {
                member: False for member, answer in self._members.get(name, {}).items() if answer is False
            }
            known[column] = absent | {key_of(member): True for member in self.problem.get(name) or ()}
        return known

    def _with_the_proposals(self, chances: np.ndarray) -> np.ndarray:
        """[class] halfway to those of the proposal, since its doubts are the ones to settle."""
        columns, pool = self._workspace.columns, self._pool
        if self.proposal is None or not self.proposal.solution or not columns.coded[pool.solution]:
            return chances
        proposed = np.zeros(len(chances))
        for solution, chance in self.proposal.alternatives:
            cell = columns.number(pool.solution, solution.get(columns.schema.names[pool.solution]), {})
            proposed[pool.codes == cell] += chance or 0
        return (
            (chances + proposed + max(1 - proposed.sum(), 0) / len(chances)) / 2
            if proposed.any()
            else chances
        )

    def _confidence(self) -> float | None:
        if self.proposal is None or not self.proposal.solution:
            return None
        return float(self._chances.max()) if self.proposal.confidence is None else self.proposal.confidence

    def _likeliest(self) -> float:
        """The greatest chance of a class. A number may straddle two stretches, so only its confidence counts."""
        return float(self._chances.max()) if self._workspace.columns.coded[self._pool.solution] else 1

    def _candidates(self) -> list[_Candidate]:
        pool, attributes = self._pool, self._workspace.schema.attributes
        told = gains(pool, self._weights, self._chances).tolist()
        candidates = [
            _Candidate(gain, attributes[topic.column], topic)
            for gain, topic in zip(told, pool.topics, strict=True)
        ]
        doubt = float(entropy(self._chances).sum())
        for column in pool.open_columns:
            if attributes[column].name not in self.problem:
                candidates.append(_Candidate(doubt * pool.share_told_by(column), attributes[column], None))
        weights = {part.column: part.weight for part in self._workspace.space.similarity.parts} | dict(
            self._query.weights
        )
        compared = {attributes[column].name for column, weight in weights.items() if weight}
        return [each for each in candidates if each.attribute.name in compared and self._is_open(each)]

    def _is_open(self, candidate: _Candidate) -> bool:
        name, member = candidate.attribute.name, candidate.member
        if member is None:
            return name not in self.problem
        given = self.problem.get(name, frozenset())
        return given is not None and key_of(member) not in {*map(key_of, given), *self._members.get(name, ())}

    def _may_be_added(self, candidate: _Candidate) -> bool:
        return candidate.attribute.type == "set" and candidate.attribute.name in self.problem

    def _rank_at_the_start(self, candidate: _Candidate) -> float:
        """Where little is left to tell, a member that is likely to be there at least gives something to compare."""
        topic, gain = candidate.topic, candidate.gain
        present = self._weights @ (topic.bins == 1) if topic and topic.member is not None else 1
        return -(gain + _LITTLE_HELP * present) / max(candidate.attribute.cost, _FREE)


def _checked(schema: Schema, members: Members) -> dict[str, dict[str, bool | None]]:
    if not isinstance(members, Mapping):
        raise InputError(f"members: expected a mapping by the names of sets, got {shown(members)}", "members")
    checked = {}
    for name, answers in members.items():
        is_usable = isinstance(answers, Mapping) and all(
            each is False or each is None for each in answers.values()
        )
        if schema[name].type != "set" or not is_usable:
            raise InputError(
                f"members: expected {name} to be a set, with false or null for each member. One that is there "
                "belongs in the problem",
                "members",
            )
        checked[schema[name].name] = {key_of(member): answer for member, answer in answers.items()}
    return checked


def _worded(candidate: _Candidate, problem: Problem) -> Question:
    attribute, member = candidate.attribute, candidate.member
    name, text = attribute.name, attribute.question
    if member is None:
        text = text or (f"{name}, in {attribute.unit}?" if attribute.unit else f"{name}?")
    elif "{}" in text:
        text = text.replace("{}", str(member))
    else:
        text = f"{text or name + ':'} {'also ' if problem.get(name) else ''}{member}?"
    return Question(attribute=name, member=member, text=text, gain=candidate.gain, cost=attribute.cost)


def _reply(value: Any, chance: float, proposal: Proposal | None) -> Reply:
    if proposal is None:
        return Reply(value, chance, None, None)
    return Reply(value, chance, proposal.solution, proposal.confidence)
