"""Change a proposal after the fact: by the user's rules, by the constraints, and where it fails a check."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from attrs import evolve

from casebase.schema.schema import Schema
from cbr.proposal import Adjustment, Proposal, parsed_solution
from cbr.reuse.constraints import Limits

Function = Callable[..., Any]


def ruled(proposal: Proposal, rules: Sequence[Function], schema: Schema, limits: Limits) -> Proposal:
    """``proposal`` after each of the ``rules`` in turn, held within the ``limits`` after each."""
    for rule in rules:
        if proposal.solution is not None:
            changes = rule(proposal.problem, dict(proposal.solution), proposal.matches)
            changes = parsed_solution(schema, changes or {})
            proposal = constrained(_changed(proposal, changes, getattr(rule, "__name__", "rule")), limits)
    return proposal


def constrained(proposal: Proposal, limits: Limits) -> Proposal:
    """``proposal`` with its solution and its intervals within the ``limits``."""
    corrections = limits.corrections(proposal.solution or {})
    intervals = {
        name: (
            limits.corrections({name: low}).get(name, low),
            limits.corrections({name: high}).get(name, high),
        )
        for name, (low, high) in proposal.intervals.items()
    }
    proposal = evolve(_changed(proposal, corrections, "constraint"), intervals=intervals)
    if corrections and all(value is None for value in (proposal.solution or {}).values()):
        return _unanswered(proposal, "The constraints do not allow the answer.")
    return proposal


def checked(
    proposal: Proposal, checks: Sequence[Function], solutions: Iterable[Mapping[str, Any]], limits: Limits
) -> Proposal:
    """If ``proposal`` fails one of the ``checks``, the first of its matches' ``solutions`` that passes stands in."""

    def passes(solution: Mapping[str, Any]) -> bool:
        return None not in solution.values() and all(check(proposal.problem, solution) for check in checks)

    if not checks or proposal.solution is None or passes(proposal.solution):
        return proposal
    for match, own in zip(proposal.matches, solutions, strict=True):
        own = {**own, **limits.corrections(own)}
        if passes(own):
            stand_in = _changed(proposal, own, f"the answer fails a check; case {match.id} passes")
            # The confidence was for another answer, so this one has at most the rest.
            sure = proposal.confidence
            text = f"The first answer fails a check, so that of case {match.id} stands in."
            return evolve(
                stand_in,
                confidence=sure and min(sure, 1 - sure),
                alternatives=(),
                evidence=_only_text(proposal, text),
            )
    return _unanswered(proposal, "No match passes the checks.")


def with_its_answer(proposal: Proposal) -> Proposal:
    """``proposal`` with its solution among its alternatives, where it came without them or has lost them."""
    if proposal.solution is None or any(
        solution == proposal.solution for solution, _ in proposal.alternatives
    ):
        return proposal
    return evolve(proposal, alternatives=[(dict(proposal.solution), proposal.confidence)])


def without_figures(proposal: Proposal, why: str) -> Proposal:
    """``proposal`` without the figures and evidence that were made for another answer. ``why`` is its text."""
    return evolve(
        proposal, confidence=None, intervals={}, alternatives=(), evidence=_only_text(proposal, why)
    )


def _changed(proposal: Proposal, changes: Mapping[str, Any], reason: str) -> Proposal:
    """With each change listed as an adjustment. An interval moves with its number."""
    if not changes:
        return proposal
    solution, intervals = dict(proposal.solution or {}), dict(proposal.intervals)
    adjustments = list(proposal.adjustments)
    for name, value in changes.items():
        if value != solution.get(name):
            adjustment = Adjustment(name, None, solution.get(name), value, reason)
            adjustments.append(adjustment)
            ends, solution[name] = intervals.pop(name, None), value
            if ends and type(value) in (int, float) and adjustment.change is not None:
                intervals[name] = ends[0] + adjustment.change, ends[1] + adjustment.change
    changed = evolve(proposal, solution=solution, adjustments=adjustments, intervals=intervals)
    return changed if solution == proposal.solution else evolve(changed, alternatives=())


def _unanswered(proposal: Proposal, why: str) -> Proposal:
    return evolve(
        proposal,
        solution=None,
        confidence=0.0,
        intervals={},
        alternatives=(),
        evidence=_only_text(proposal, why),
    )


def _only_text(proposal: Proposal, text: str) -> dict[str, Any]:
    """Evidence without all that spoke for the answer that was dropped."""
    return {"text": text, "abstained": True} if proposal.abstained else {"text": text}
