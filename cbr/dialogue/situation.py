"""Where a dialogue stands: what is known, what is proposed, and which cases and classes are still likely."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from casebase.arrays import spread
from casebase.errors import InputError, shown
from casebase.schema.schema import Schema
from casebase.schema.types.lists import member_key
from cbr.assembly import Assembly
from cbr.dialogue.belief import Known, likelihoods
from cbr.dialogue.concluding import concluded, with_denials
from cbr.dialogue.pool import pool_for
from cbr.dialogue.question import Members, Said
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
        members: By set, and by `member_key` each member.
        compared: The columns whose weight is not 0.
        pool: The cases that questions are chosen by.
        plain: What `Reasoner.solve` proposes. None while the problem gives nothing to compare.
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
        steps = assembly.configured(workspace.model)
        self._blend = blend = steps.blend
        self._is_default = (
            steps.reuser is blend and steps.exact and blend.learns and not (blend.rules or blend.checks)
        )
        self._experience = self._blend.experience_in(workspace)
        self.pool = pool_for(workspace, (*self._query.conditions, *self._experience.limits.usable(space)))
        (self.plain,) = self.solved([self.problem])

    def after(self, said: Said) -> Situation:
        """The situation once this has been ``said`` instead."""
        return Situation(self._assembly, self.workspace, *said, self._options)

    @property
    def may_overrule(self) -> bool:
        """Whether some answers would have the dialogue's own weighing amend the `plain` proposal."""
        pool = self.pool
        if not self._is_default or pool.codes is None or not len(pool.ids):
            return False
        return bool(pool.sets) or self._is_a_catalogue or pool.has_many_gaps

    @cached_property
    def own_share(self) -> float:
        """How far the `weights` decide the proposal: 1, a half, or 0.

        A solve takes a set for complete, a blank for a mismatch, and a class of one case for a rare event.
        """
        if not self.may_overrule or self.plain is None or "rejected" in self.plain.evidence:
            return 0
        if self._is_a_catalogue:
            return 1
        return 0.5 if self.pool.has_many_gaps or any(self._known_members().values()) else 0

    @cached_property
    def proposal(self) -> Proposal | None:
        """The `plain` one, amended as far as `own_share` says."""
        if self.plain is None or not self.own_share:
            return self.plain
        chances = self.class_weights if self.own_share == 1 else self.chances
        proposal = concluded(self.workspace, self._query, self.pool, self.weights, chances, self.plain)
        return with_denials(proposal, self.members, self._is_a_catalogue)

    @property
    def _is_a_catalogue(self) -> bool:
        return self.pool.is_catalogue and not self.pool.open_columns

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
    def class_weights(self) -> np.ndarray:
        """[class] the sum of its cases' `weights`."""
        return np.bincount(self.pool.classes, self.weights)

    @cached_property
    def chances(self) -> np.ndarray:
        """[class] halfway from what the `weights` say to what a solve does, whose doubts are to be settled."""
        columns, pool = self.workspace.columns, self.pool
        chances = self.class_weights
        proposed = np.zeros(len(chances))
        if self.plain and pool.codes is not None:
            for solution, chance in self.plain.alternatives:
                cells = np.nan_to_num(
                    columns.encode_one(solution).values[0, columns.schema.solution_positions], nan=-1
                )
                proposed[(pool.codes == cells).all(axis=1)] += chance or 0
        # A solve doubts every class of one case, so in a catalogue it matters only if it prefers another.
        if not proposed.any() or (self.own_share == 1 and proposed.argmax() == chances.argmax()):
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
            present = map(member_key, self.problem.get(name) or ())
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
        checked[schema[name].name] = {member_key(member): answer for member, answer in answers.items()}
    return checked
