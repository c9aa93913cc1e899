"""From the arrays of the default reuse to proposals in the user's terms."""

from typing import Any, NamedTuple

import numpy as np

from cbr.matches import Match, Problem
from cbr.proposal import Adjustment, Proposal
from cbr.reuse.blender import Blender, Estimate
from cbr.reuse.blending import TIED, TWINS, VALUE, WITNESS
from cbr.reuse.confidence import Judgement
from retrievers.queries import Evidence


class Blended(NamedTuple):
    """All that was worked out for a batch."""

    blender: Blender
    asked: np.ndarray  # the problems as rows of the columns
    estimates: list[Estimate]
    judgement: Judgement
    handpicked: bool  # the caller chose the cases, so they need not be the most similar


def propose(batch: Blended, row: int, problem: Problem, matches: list[Match], evidence: Evidence) -> Proposal:
    """The proposal for one ``row`` of the ``batch``. ``evidence`` is what the retriever has to say."""
    blender, judgement = batch.blender, batch.judgement
    columns = blender.columns
    solution, intervals, adjustments = {}, {}, []
    for place, (column, estimate) in enumerate(zip(blender.solutions, batch.estimates, strict=True)):
        name, blend, value = (
            columns.schema.names[column],
            estimate.blends[row].tolist(),
            float(estimate.values[row]),
        )
        solution[name] = _as_stored(blender, column, value, matches, int(blend[WITNESS]))
        if value != value:
            continue
        adapted = estimate.adapted[row].tolist()
        if place == 0:
            evidence = _with_summary(evidence, batch, solution[name], blend, adapted)
        if column in blender.adapters and not blend[TWINS]:
            adjustments += _adaptations(blender, column, batch.asked[row], matches, adapted)
        if value != blend[VALUE]:
            before = columns.value(column, blend[VALUE])
            adjustments.append(Adjustment(name, None, before, solution[name], "constraint"))
        low, high = judgement.intervals[row, place].tolist()
        if low == low:
            intervals[name] = columns.value(column, low), columns.value(column, high)
    answered = any(value is not None for value in solution.values())
    return Proposal(
        problem=problem,
        solution=solution if answered else None,
        confidence=float(judgement.confidence[row]) if answered else 0.0,
        novel=bool(evidence.get("abstained", judgement.far[row])) or not matches,
        matches=matches,
        evidence=evidence,
        intervals=intervals,
        adjustments=adjustments,
    )


def adapted_solutions(batch: Blended, row: int, matches: list[Match]) -> list[dict[str, Any]]:
    """The solution of each of one ``row``'s ``matches``, after adaptation."""
    columns = batch.blender.columns
    return [
        {
            columns.schema.names[column]: columns.value(column, float(estimate.adapted[row, place]))
            for column, estimate in zip(batch.blender.solutions, batch.estimates, strict=True)
        }
        for place in range(len(matches))
    ]


def _with_summary(
    evidence: Evidence, batch: Blended, answer: Any, blend: list[float], solutions: list[float]
) -> Evidence:
    """Add how the matches gave the first solution to what the retriever has to say."""
    blender, cases = batch.blender, "given cases" if batch.handpicked else "most similar cases"
    is_class, method = blender.columns.coded[blender.solutions[0]], blender.settings.method
    witness, voters, own = int(blend[WITNESS]), sum(value == value for value in solutions), {}
    if blend[TWINS]:
        text, own = f"Case {witness} is the same problem, and decides.", {"identical": witness}
    elif is_class and evidence.get("abstained") is False:  # a strategy chose the class, and has said why
        return evidence
    elif method == "best" or voters == 1:
        text = f"The answer comes from case {witness}."
    elif is_class:
        votes, tied = solutions.count(blend[VALUE]), ", in a tied vote" if blend[TIED] else ""
        text = f"{votes} of the {voters} {cases} say {answer}{tied}."
    else:
        average = "median" if method == "median" else "mean"
        text = f"The answer is the weighted {average} of the {voters} {cases}."
    if theirs := evidence.get("text"):
        text = f"{theirs} {text}" if evidence.get("abstained") else f"{text} {theirs}"
    return evidence | own | {"text": text}


def _as_stored(blender: Blender, column: int, value: float, matches: list[Match], witness: int) -> Any:
    """A class is spelled as in the case that speaks for it."""
    columns = blender.columns
    if columns.coded[column]:
        for match in matches:
            if match.id == witness:
                return match.case[columns.schema.names[column]]
    return columns.value(column, value)


def _adaptations(
    blender: Blender, column: int, asked: np.ndarray, matches: list[Match], adapted: list[float]
) -> list[Adjustment]:
    columns = blender.columns
    name, used = columns.schema.names[column], matches[:1] if blender.settings.method == "best" else matches
    reasons = blender.adapters[column].reasons(asked, np.array([match.id for match in used]))
    return [
        Adjustment(name, match.id, match.case[name], columns.value(column, after), reason)
        for match, after, reason in zip(used, adapted, reasons, strict=False)
        if after == after and reason
    ]
