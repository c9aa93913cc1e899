"""From the estimator's arrays to proposals in the user's terms, through the user's own rules and checks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import evolve

from casebase.errors import InputError
from casebase.schema.attributes import Schema
from cbr.matches import Match
from cbr.proposal import Adjustment, Proposal
from cbr.reuse.blending import TIED, TWINS, VALUE, WITNESS
from cbr.reuse.estimator import Estimate, Estimator, Judgement
from retrievers.queries import Evidence


def parsed_solution(schema: Schema, solution: Mapping[str, Any]) -> dict[str, Any]:
    parsed = schema.parse(solution)
    for name in parsed:
        if schema[name].role != "solution":
            allowed = ", ".join(attribute.name for attribute in schema.solution) or "none"
            raise InputError(f"{name} is not a solution attribute. Allowed: {allowed}", name)
    return parsed


def propose(
    estimator: Estimator,
    row: int,
    problem: Mapping[str, Any],
    asked: np.ndarray,
    matches: list[Match],
    estimates: list[Estimate],
    judgement: Judgement,
    evidence: Evidence,
) -> Proposal:
    """``asked`` is the problem as a row of the columns."""
    columns = estimator.space.columns
    solution, intervals, adjustments = {}, {}, []
    for place, (column, estimate) in enumerate(zip(estimator.columns, estimates, strict=True)):
        name, blended, value = (
            columns.schema.names[column],
            estimate.blends[row].tolist(),
            float(estimate.values[row]),
        )
        solution[name] = _as_stored(estimator, column, value, matches, int(blended[WITNESS]))
        if value != value:
            continue
        if not place:
            evidence = _with_summary(
                evidence,
                solution[name],
                blended,
                estimate.adapted[row].tolist(),
                columns.coded[column],
                estimator.blend.method,
            )
        if column in estimator.adapters and not blended[TWINS]:
            adjustments += _adaptations(estimator, column, asked, matches, estimate.adapted[row].tolist())
        if value != blended[VALUE]:
            adjustments.append(
                Adjustment(name, None, columns.value(column, blended[VALUE]), solution[name], "constraint")
            )
        low, high = judgement.intervals[row, place].tolist()
        if low == low:
            intervals[name] = columns.value(column, low), columns.value(column, high)
    answered = any(value is not None for value in solution.values())
    proposal = Proposal(
        problem=problem,
        solution=solution if answered else None,
        confidence=float(judgement.confidence[row]) if answered else 0.0,
        novel=bool(evidence.get("abstained", judgement.far[row])) or not matches,
        matches=matches,
        evidence=evidence,
        intervals=intervals,
        adjustments=adjustments,
    )
    if answered and (estimator.blend.rules or estimator.blend.checks):
        return _checked(
            estimator, _ruled(estimator, proposal), [estimate.adapted[row] for estimate in estimates]
        )
    return proposal


def _with_summary(
    evidence: Evidence, answer: Any, blended: list[float], solutions: list[float], coded: bool, method: str
) -> Evidence:
    """Put how the matches gave the answer before what the retriever has to say."""
    witness, voters, own = int(blended[WITNESS]), sum(value == value for value in solutions), {}
    if blended[TWINS]:
        text, own = f"Case {witness} is the same problem, and decides.", {"identical": witness}
    elif "abstained" in evidence and coded and not evidence["abstained"]:
        return evidence
    elif method == "best" or voters == 1:
        text = f"The answer comes from case {witness}."
    elif coded:
        votes, tied = solutions.count(blended[VALUE]), ", in a tied vote" if blended[TIED] else ""
        text = f"{votes} of the {voters} most similar cases say {answer}{tied}."
    else:
        average = "median" if method == "median" else "mean"
        text = f"The answer is the weighted {average} of the {voters} most similar cases."
    parts = (text, evidence.get("text"))[:: -1 if evidence.get("abstained") else 1]
    return evidence | own | {"text": " ".join(filter(None, parts))}


def _as_stored(estimator: Estimator, column: int, value: float, matches: list[Match], witness: int) -> Any:
    """A class is spelled as in the case that speaks for it."""
    columns = estimator.space.columns
    if columns.coded[column]:
        for match in matches:
            if match.id == witness:
                return match.case[columns.schema.names[column]]
    return columns.value(column, value)


def _adaptations(
    estimator: Estimator, column: int, asked: np.ndarray, matches: list[Match], adapted: list[float]
) -> list[Adjustment]:
    columns = estimator.space.columns
    name, used = columns.schema.names[column], matches[: 1 if estimator.blend.method == "best" else None]
    reasons = estimator.adapters[column].reasons(asked, np.array([match.id for match in used]))
    return [
        Adjustment(name, match.id, match.case[name], columns.value(column, after), reason)
        for match, after, reason in zip(used, adapted, reasons, strict=False)
        if after == after and reason
    ]


def _changed(proposal: Proposal, changes: Mapping[str, Any], reason: str) -> Proposal:
    solution, adjustments, intervals = (
        dict(proposal.solution or {}),
        list(proposal.adjustments),
        dict(proposal.intervals),
    )
    for name, value in changes.items():
        if value != solution[name]:
            adjustment = Adjustment(name, None, solution[name], value, reason)
            adjustments.append(adjustment)
            if (ends := intervals.pop(name, None)) and type(value) in (int, float):
                intervals[name] = ends[0] + adjustment.change, ends[1] + adjustment.change
            solution[name] = value
    return evolve(proposal, solution=solution, adjustments=adjustments, intervals=intervals)


def _within_constraints(estimator: Estimator, solution: Mapping[str, Any]) -> dict[str, Any]:
    columns = estimator.space.columns
    held: dict[str, Any] = {}
    for name, value in solution.items():
        column = columns.schema.position(name)
        number = np.array([columns.number(column, value, {})])
        if not all(condition.holds(number)[0] for condition in estimator.allowed(column)):
            held[name] = None
        elif not columns.coded[column]:
            held[name] = columns.value(column, float(estimator.constrained(column, number)[0]))
    return held


def _ruled(estimator: Estimator, proposal: Proposal) -> Proposal:
    for rule in estimator.blend.rules:
        changes = rule(proposal.problem, dict(proposal.solution or {}), proposal.matches)
        changes = parsed_solution(estimator.space.columns.schema, changes or {})
        proposal = _changed(proposal, changes, getattr(rule, "__name__", "rule"))
        proposal = _changed(proposal, _within_constraints(estimator, changes), "constraint")
    return proposal


def _checked(estimator: Estimator, proposal: Proposal, adapted: list[np.ndarray]) -> Proposal:
    """If the blend fails a check, the best match whose own solution passes stands in."""
    columns = estimator.space.columns

    def passes(solution: Mapping[str, Any]) -> bool:
        return None not in solution.values() and all(
            check(proposal.problem, solution) for check in estimator.blend.checks
        )

    if not estimator.blend.checks or passes(proposal.solution or {}):
        return proposal
    for place, match in enumerate(proposal.matches):
        own = {
            columns.schema.names[c]: columns.value(c, float(values[place]))
            for c, values in zip(estimator.columns, adapted, strict=True)
        }
        own |= _within_constraints(estimator, own)
        if passes(own):
            stand_in = _changed(proposal, own, f"the blend fails a check; case {match.id} passes")
            return evolve(stand_in, confidence=min(proposal.confidence, 1 - proposal.confidence))
    return evolve(
        proposal,
        solution=None,
        confidence=0.0,
        intervals={},
        evidence=proposal.evidence | {"text": "No match passes the checks."},
    )
