"""`Blend`, the default reuser."""

from collections.abc import Sequence

import numpy as np
from attrs import fields, frozen

from casebase.errors import InputError, shown
from casebase.keywords import checks_keywords
from casebase.schema.model import Model
from casebase.settings import configure
from cbr.matches import Match, Problem, listed, origin_of
from cbr.proposal import Proposal
from cbr.retrieve import Retrieved, as_retrieved
from cbr.reuse.amending import checked, ruled
from cbr.reuse.answers import Answers, answers_of
from cbr.reuse.blender import Blender
from cbr.reuse.blending import WITNESS
from cbr.reuse.confidence import Judge
from cbr.reuse.gathering import gathered
from cbr.reuse.settings import ReuseSettings, keywords_in
from cbr.reuse.wording import Blended, adapted_solutions, propose
from cbr.workspace import Workspace
from retrievers.queries import Evidence


@checks_keywords
@frozen(kw_only=True)
class Blend(ReuseSettings):
    """The default reuse: adapt the matches' solutions, blend them, and say how sure the result is.

    Args:
        method: ``vote`` is a weighted vote for a class and a weighted mean for a number. ``median`` takes the
            weighted median of a number, and ``best`` copies the best case.
        sharpness: A match weighs similarity × (best distance / its distance) ** sharpness.
        tolerance: How far off a number may be and still count as right. By default, a quarter of its standard
            deviation.
        level: How often an interval should hold the true number.
        rules: Functions ``(problem, solution, matches)`` that return changed solution values, or None.
        checks: Functions ``(problem, solution)`` that a solution must pass.
        adaptation: A `Proportional` or `Differences` for each numeric solution that has one, by name.
        constraints: A `Constraint` for each solution that has one, by name.

    >>> import cbr
    >>> rows = [{"rooms": 1, "rent": 400.5}, {"rooms": 2, "rent": 600.5}, {"rooms": 5, "rent": 1500.5}]
    >>> matches = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="rent")).retrieve({"rooms": 3})
    >>> Blend(method="best").reuse({"rooms": 3}, matches).solution
    {'rent': 600.5}
    """

    def reuse(self, problem: Problem, matches: Sequence[Match]) -> Proposal:
        """The proposal for ``problem`` from its ``matches``, which a reasoner in this process must have found."""
        if not listed(matches):
            return Proposal(problem=problem, solution=None, confidence=0.0, novel=True, matches=[])
        finder = origin_of(matches[0]).finder
        if finder is None:
            raise InputError(
                f"{shown(matches[0])} does not come straight from a reasoner; pass it to reasoner.reuse",
                "matches",
            )
        with finder.reenter() as workspace:
            # A reuser that builds on this one calls it for each problem, and the model need be read only once.
            blend = workspace.learned((Blend.under, self), lambda own: self.under(own.model))
            return blend.reuse_many(as_retrieved(workspace, problem, matches))[0]

    def under(self, model: Model) -> "Blend":
        """These settings with the checks and constraints of ``model``, which hold for any reuser.

        A constraint that is given here goes before the model's for that attribute.
        """
        stated = configure(Blend, keywords_in(model), "reuse")
        if type(self) is Blend and not (stated.checks or stated.constraints):
            return self
        keywords = {each.name: getattr(self, each.name) for each in fields(Blend)}
        further = [check for check in stated.checks if check not in self.checks]
        keywords["checks"] = [*further, *self.checks]
        keywords["constraints"] = {**stated.constraints, **self.constraints}
        return Blend(**keywords)

    def reuse_many(self, retrieved: Retrieved) -> list[Proposal]:
        """`reuse` for all the problems of ``retrieved`` at once."""
        retrieved, batch = self._blended(retrieved)
        rows = zip(
            retrieved.request.problems(), retrieved.matches(), _evidence(retrieved, batch), strict=True
        )
        proposals = [propose(batch, row, *parts) for row, parts in enumerate(rows)]
        if self.rules or self.checks:
            return [self._amended(batch, row, proposal) for row, proposal in enumerate(proposals)]
        return proposals

    def answers(self, retrieved: Retrieved) -> Answers:
        """What the proposals for ``retrieved`` say. None is made, unless a rule or a check needs it."""
        if self.rules or self.checks:
            return answers_of(retrieved.workspace.columns, self.reuse_many(retrieved))
        retrieved, batch = self._blended(retrieved)
        values = np.column_stack([estimate.values for estimate in batch.estimates])
        (confidence, far, intervals), abstained = batch.judgement, retrieved.hits.abstained
        if abstained is None:
            return Answers(values, intervals, confidence, far, np.zeros(len(values), bool))
        return Answers(values, intervals, confidence, abstained, abstained)

    def judge_in(self, workspace: Workspace) -> Judge:
        """What these settings have learned from the cases of ``workspace``."""
        return workspace.learned(self, self._new_judge)

    def _new_judge(self, workspace: Workspace) -> Judge:
        return Judge(Blender(workspace.space, self))

    def _blended(self, retrieved: Retrieved) -> tuple[Retrieved, Blended]:
        judge = self.judge_in(retrieved.workspace)
        blender = judge.blender
        retrieved = gathered(retrieved, blender.limits)
        queries, hits = retrieved.request.queries, retrieved.hits
        estimates = blender.estimate(queries, hits)
        judgement = judge.judge(queries, hits, estimates)
        return retrieved, Blended(
            blender, queries.problems.values, estimates, judgement, retrieved.handpicked
        )

    def _amended(self, batch: Blended, row: int, proposal: Proposal) -> Proposal:
        limits, schema = batch.blender.limits, batch.blender.columns.schema
        stand_ins = adapted_solutions(batch, row, list(proposal.matches)) if self.checks else []
        return checked(ruled(proposal, self.rules, schema, limits), self.checks, stand_ins, limits)


def _evidence(retrieved: Retrieved, batch: Blended) -> list[Evidence]:
    """What the retriever has to say of each answer."""
    request, hits, handpicked = retrieved
    retriever = request.workspace.retriever
    # Its reasons are for the cases that it would have picked.
    if handpicked and not retriever.exact:
        return [{} for _ in hits.ids]
    witnesses = batch.estimates[0].blends[:, WITNESS].astype(np.int64) if batch.estimates else hits.ids[:, 0]
    return retriever.evidence(request.queries, hits, witnesses)
