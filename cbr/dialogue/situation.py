"""Where a dialogue stands: what is known, what is proposed, and which cases and classes are still likely."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from casebase.arrays import spread
from casebase.errors import InputError, shown
from casebase.schema.schema import Schema
from cbr.assembly import Assembly
from cbr.dialogue.belief import Known, likelihoods
from cbr.dialogue.pool import pool_for
from cbr.dialogue.question import Members
from cbr.dialogue.topics import key_of
from cbr.matches import Problem
from cbr.options import Options
from cbr.proposal import Proposal
from cbr.request import request_for, request_for_rows
from cbr.retrieve import retrieve
from cbr.workspace import Workspace

_PROBES = 200


class Situation:
    """What an ``assembly`` makes of a ``problem`` and its ``members`` so far, in a ``workspace`` under ``options``.

    Attributes:
        problem: Parsed, with None for "I don't know".
        members: By set, and by `key_of` each member.
        compared: The columns whose weight is not 0.
        pool: The cases that questions are chosen by.
        proposal: None while the problem gives nothing to compare.
    """

    def __init__(
        self, assembly: Assembly, workspace: Workspace, problem: Problem, members: Members, options: Options
    ) -> None:
        schema, space = workspace.schema, workspace.space
        self._assembly, self.workspace, self._options = assembly, workspace, options
        parsed = schema.parse(problem)
        self.problem = {name: value for name, value in parsed.items() if schema[name].role != "solution"}
        self.members = _checked(schema, members)
        self._query = request_for(workspace, [self.problem], options).queries
        weights = {part.column: part.weight for part in space.similarity.parts} | dict(self._query.weights)
        self.compared = {column for column, weight in weights.items() if weight}
        self._blend = assembly.configured(workspace.model).blend
        self._experience = self._blend.experience_in(workspace)
        self.pool = pool_for(workspace, (*self._query.conditions, *self._experience.limits.usable(space)))
        (self.proposal,) = self.solved([self.problem])

    def solved(self, problems: list[Problem]) -> list[Proposal | None]:
        """The proposal for each of some parsed ``problems``, or None for one that gives nothing to compare."""
        names = self.workspace.schema.problem_names
        can_be_solved = [any(problem.get(name) is not None for name in names) for problem in problems]
        given = [problem for problem, can in zip(problems, can_be_solved, strict=True) if can]
        request = request_for(self.workspace, given, self._options) if given else None
        proposals = iter(self._assembly.solved(request) if request else ())
        return [next(proposals) if can else None for can in can_be_solved]

    @cached_property
    def weights(self) -> np.ndarray:
        """[case of the pool] the chance that the problem is like it. None is quite 0."""
        standing, space = self._experience.standing, self.workspace.space
        weights = standing.of(self.pool.ids[None], standing.dated(self._query.problems.values))[0]
        weights = (
            weights * likelihoods(space, self.pool, self._query, self.compared, self._known_members())
            + 1e-100
        )
        return weights / weights.sum()

    @cached_property
    def chances(self) -> np.ndarray:
        """[class] halfway from what the `weights` say to what the proposal does, whose doubts are to be settled."""
        columns, pool = self.workspace.columns, self.pool
        chances = np.bincount(pool.classes, self.weights)
        proposed = np.zeros(len(chances))
        if self.proposal and columns.coded[pool.solution]:
            name = columns.schema.names[pool.solution]
            for solution, chance in self.proposal.alternatives:
                proposed[pool.codes == columns.number(pool.solution, solution.get(name), {})] += chance or 0
        if not proposed.any():
            return chances
        return (chances + proposed + max(1 - proposed.sum(), 0) / len(chances)) / 2

    @property
    def confidence(self) -> float | None:
        """The proposal's, or the greatest of the `chances` if a user's reuser gave none. None without a solution."""
        if self.proposal is None or not self.proposal.solution:
            return None
        return float(self.chances.max()) if self.proposal.confidence is None else self.proposal.confidence

    @property
    def usual_confidence(self) -> float:
        """The mean for stored cases that are left out, and that give all they have."""

        def measure(workspace: Workspace) -> float:
            ids = spread(workspace.columns.ids(), workspace.space.affordable(_PROBES))
            request = request_for_rows(workspace, workspace.columns.problems(ids), ids)
            return float(self._blend.answers(retrieve(request, self._blend.wider(request))).confidence.mean())

        return self.workspace.learned(Situation, measure)

    def _known_members(self) -> Known:
        known = {}
        for column in self.pool.sets.keys() & self.compared:
            name = self.workspace.schema.names[column]
            absent = [member for member, answer in self.members.get(name, {}).items() if answer is False]
            present = map(key_of, self.problem.get(name) or ())
            known[column] = dict.fromkeys(absent, False) | dict.fromkeys(present, True)
        return known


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
