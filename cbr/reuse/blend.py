"""`Blend`, the default reuser."""

from collections.abc import Iterator, Sequence

from attrs import fields, frozen

from casebase.errors import InputError, shown
from casebase.keywords import checks_keywords
from casebase.schema.model import Model
from casebase.settings import configure
from cbr.matches import Match, Problem, listed, origin_of
from cbr.proposal import Proposal
from cbr.request import Request
from cbr.retrieve import Retrieved, as_retrieved
from cbr.reuse.amending import checked, ruled, with_its_answer
from cbr.reuse.answers import Answers, answers_of
from cbr.reuse.blender import outcomes
from cbr.reuse.experience import Experience
from cbr.reuse.gathering import gathered
from cbr.reuse.outcome import Outcome, as_answers
from cbr.reuse.settings import ReuseSettings, keywords_in
from cbr.reuse.strategies import judged_by_neighbours
from cbr.reuse.terms import terms_of
from cbr.reuse.voters import with_ties
from cbr.reuse.wording import proposals_of
from cbr.workspace import Workspace
from retrievers.queries import Queries


@checks_keywords
@frozen(kw_only=True)
class Blend(ReuseSettings):
    """The default reuse: adjust the nearest cases to the problem, let them vote, and say how sure the result is.

    Args:
        method: ``auto`` learns how the cases should count, and how to adjust them. ``vote`` is a plain weighted
            vote for a class and a weighted mean for a number. ``median`` takes the weighted median of a number,
            and ``best`` copies the best case. The default is ``auto``, or ``vote`` if a sharpness is given.
        sharpness: For the plain methods, a match weighs similarity × (best distance / its distance) ** sharpness.
        weight: The name of a number that says how much each case counts.
        half_life: A case counts half as much with every this many days of age, or units of a numeric ``age``.
        age: The name of the date or number that dates a case. By default, it dates from its last confirmation.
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

    def under(self, model: Model) -> Blend:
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

    def wider(self, request: Request) -> Queries | None:
        """The search that it will begin with for a ``request``, if it looks past the matches."""
        terms = terms_of(request, self.experience_in(request.workspace).voters)
        return None if terms.as_found else with_ties(request.queries, terms.k)

    def reuse_many(self, retrieved: Retrieved) -> list[Proposal]:
        """`reuse` for all the problems of ``retrieved`` at once."""
        experience = self.experience_in(retrieved.workspace)
        retrieved = gathered(retrieved, experience.limits)
        proposals = proposals_of(retrieved, self._outcomes(experience, retrieved))
        if self.rules or self.checks:
            return [with_its_answer(self._amended(experience, proposal)) for proposal in proposals]
        return proposals

    def answers(self, retrieved: Retrieved) -> Answers:
        """What the proposals for ``retrieved`` say. None is made, unless a rule or a check needs it."""
        if self.rules or self.checks:
            return answers_of(retrieved, self.reuse_many(retrieved))
        experience = self.experience_in(retrieved.workspace)
        retrieved = gathered(retrieved, experience.limits)
        return as_answers(retrieved, self._outcomes(experience, retrieved))

    def experience_in(self, workspace: Workspace) -> Experience:
        """What these settings learn from the cases of ``workspace``."""
        return workspace.learned(self, self._new_experience)

    def _new_experience(self, workspace: Workspace) -> Experience:
        return Experience(workspace.space, self, workspace.cache)

    def _outcomes(self, experience: Experience, retrieved: Retrieved) -> Iterator[Outcome]:
        if retrieved.hits.abstained is not None:
            return judged_by_neighbours(experience, retrieved)
        return outcomes(
            experience, retrieved, terms_of(retrieved.request, experience.voters, retrieved.handpicked)
        )

    def _amended(self, experience: Experience, proposal: Proposal) -> Proposal:
        limits, schema = experience.limits, experience.space.columns.schema
        stand_ins = [
            match.case.solution | {a.attribute: a.after for a in proposal.adjustments if a.case == match.id}
            for match in (proposal.matches if self.checks else ())
        ]
        return checked(ruled(proposal, self.rules, schema, limits), self.checks, stand_ins, limits)
