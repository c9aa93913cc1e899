"""A user's reuser in the batch form: called once for each problem, and then held to the constraints."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from attrs import evolve

from casebase.errors import InputError, shown
from casebase.schema.schema import Schema
from casebase.settings import by_name, check_number
from cbr.matches import Match, Problem
from cbr.proposal import Proposal, parsed_solution
from cbr.request import Request
from cbr.retrieve import Retrieved
from cbr.reuse.amending import checked, constrained, with_its_answer, without_figures
from cbr.reuse.answers import Answers, answers_of
from cbr.reuse.blend import Blend
from cbr.reuse.blender import outcomes
from cbr.reuse.constraints import Limits
from cbr.reuse.gathering import gathered
from cbr.reuse.outcome import as_answers
from cbr.reuse.protocol import Reused
from cbr.reuse.terms import terms_of
from cbr.workspace import Workspace
from retrievers.queries import Queries

_TEXT = "The answer comes from the program's own reuser."
_NO_ANSWER = "The program's own reuser gave no answer."


class OwnReuser:
    """Wraps the function ``reuse``. Of the ``settings``, only the constraints and the checks apply to it."""

    def __init__(self, reuse: Callable[[Problem, list[Match]], Reused], settings: Blend) -> None:
        self._reuse, self._settings = reuse, settings

    def wider(self, request: Request) -> Queries | None:
        """None for any ``request``: it sees only the matches."""
        return None

    def reuse_many(self, retrieved: Retrieved) -> list[Proposal]:
        """A proposal for each problem of ``retrieved``, with no figure but novelty that the reuser did not give."""
        workspace = retrieved.workspace
        experience = self._settings.experience_in(workspace)
        limits = experience.limits
        retrieved = gathered(retrieved, limits)
        request, hits, problems = retrieved.request, retrieved.hits, retrieved.request.problems()
        terms = terms_of(request, None, as_found=True)._replace(deciding=False)
        novel = as_answers(retrieved, outcomes(experience, retrieved, terms)).novel.tolist()
        abstained = None if retrieved.handpicked else hits.abstained
        proposals = []
        for row, (problem, matches) in enumerate(zip(problems, retrieved.remembered(problems), strict=True)):
            evidence: dict[str, Any] = {"text": _TEXT}
            if abstained is not None and abstained[row]:
                evidence["abstained"] = True
            # The reuser gets its own copies, so what it does to them does not reach a retained case.
            blank = Proposal(
                problem=problem, solution=None, novel=novel[row], matches=matches[:], evidence=evidence
            )
            proposal = _filled(blank, self._reuse(dict(problem), matches), workspace.schema)
            proposals.append(with_its_answer(self._within_limits(proposal, workspace, limits)))
        return proposals

    def answers(self, retrieved: Retrieved) -> Answers:
        """What the proposals for ``retrieved`` say."""
        return answers_of(retrieved, self.reuse_many(retrieved))

    def _within_limits(self, proposal: Proposal, workspace: Workspace, limits: Limits) -> Proposal:
        held = constrained(proposal, limits)
        before, after = proposal.solution, held.solution
        if before and after and before != after and not workspace.tolerance.agree(after, before):
            held = without_figures(held, "The constraints changed the reuser's answer.")
        stand_ins = (match.case.solution for match in held.matches)
        passing = checked(held, self._settings.checks, stand_ins, limits)
        if passing.solution and passing is not held:  # a case stands in
            return without_figures(passing, passing.evidence["text"])
        return passing


def _filled(blank: Proposal, result: Reused, schema: Schema) -> Proposal:
    """The reuser's ``result`` as a checked proposal. What it leaves out comes from the ``blank`` one."""
    if not isinstance(result, Proposal):
        result = evolve(blank, solution=result)  # type: ignore[arg-type]
    given = result.solution
    if given is not None and not hasattr(given, "items"):
        raise InputError(
            f"a reuser must return a mapping of solution names to values, a Proposal or None, got {shown(given)}",
            "reuse",
        )
    solution = {} if given is None else parsed_solution(schema, given)
    result = evolve(
        result, matches=result.matches or blank.matches, evidence=result.evidence or blank.evidence
    )
    if all(value is None for value in solution.values()):
        evidence = result.evidence
        if evidence is blank.evidence:
            evidence = evidence | {"text": _NO_ANSWER}
        return evolve(result, solution=None, confidence=0.0, intervals={}, alternatives=(), evidence=evidence)
    if result.confidence is not None:
        check_number("confidence", result.confidence, 0, 1)
        result = evolve(result, confidence=float(result.confidence))
    intervals, alternatives = _parsed_intervals(schema, result), _parsed_alternatives(schema, result)
    return evolve(result, solution=solution, intervals=intervals, alternatives=alternatives)


def _parsed_alternatives(schema: Schema, proposal: Proposal) -> list[tuple[dict[str, Any], float | None]]:
    alternatives = []
    for pair in proposal.alternatives:
        if not (isinstance(pair, Sequence) and len(pair) == 2 and hasattr(pair[0], "items")):
            raise InputError(
                f"alternatives: expected a solution and its chance, got {shown(pair)}", "alternatives"
            )
        solution, chance = pair
        check_number("alternatives", chance or 0, 0, 1)
        alternatives.append((parsed_solution(schema, solution), chance and float(chance)))
    return alternatives


def _parsed_intervals(schema: Schema, proposal: Proposal) -> dict[str, tuple[Any, Any]]:
    intervals = {}
    for name, ends in by_name("intervals", proposal.intervals).items():
        attribute = schema[name]
        parsed = [attribute.parse(end) for end in ends] if isinstance(ends, Iterable) else []
        is_pair = (
            attribute.role == "solution" and attribute.numeric and len(parsed) == 2 and None not in parsed
        )
        if not is_pair or attribute.compared(parsed[0]) > attribute.compared(parsed[1]):
            raise InputError(
                f"intervals: expected the low and high end of a numeric solution, got {shown(ends)} for {name}",
                "intervals",
            )
        intervals[attribute.name] = parsed[0], parsed[1]
    return intervals
