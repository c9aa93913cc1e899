"""From the outcomes of votes to proposals in the user's terms."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from attrs import evolve

from cbr.matches import Match, Problem
from cbr.proposal import Adjustment, Proposal
from cbr.retrieve import Retrieved
from cbr.reuse.blender import Outcome
from cbr.reuse.class_reasons import ClassReasons
from cbr.reuse.number_reasons import NumberReasons
from cbr.reuse.reasons import Reasons
from retrievers.classes import describe
from retrievers.queries import Evidence


def proposals_of(retrieved: Retrieved, outcomes: Iterable[Outcome]) -> list[Proposal]:
    """A proposal for each problem that was ``retrieved`` for, from the ``outcomes`` of its vote."""
    problems, matches = retrieved.request.problems(), retrieved.matches()
    proposals: list[Any] = [None] * len(matches)
    witnesses = np.zeros(len(matches), np.int64)
    for outcome in outcomes:
        speaker = _Speaker(outcome, retrieved.handpicked)
        for row, source in zip(outcome.poll.rows.tolist(), outcome.poll.sources.tolist(), strict=True):
            proposal = speaker.proposal(source, problems[row], matches[row])
            if outcome.only_reasons:
                proposal = evolve(
                    proposals[row], evidence=proposal.evidence, adjustments=proposal.adjustments
                )
            proposals[row], witnesses[row] = proposal, speaker.witness(source)
    if not retrieved.handpicked:
        _show_the_answers_class(retrieved, proposals, witnesses)
    # A strategy's reasons are for the cases that it would have picked.
    if retrieved.workspace.retriever.exact or not retrieved.handpicked:
        theirs = retrieved.workspace.retriever.evidence(retrieved.request.queries, retrieved.hits, witnesses)
        for proposal, evidence in zip(proposals, theirs, strict=True):
            if evidence:
                proposal.evidence.update(_joined(evidence, proposal.evidence))
    return proposals


class _Speaker:
    """Words the rows of one ``outcome``."""

    def __init__(self, outcome: Outcome, handpicked: bool) -> None:
        self._outcome, self._experience = outcome, outcome.experience
        self._columns, cases = outcome.experience.space.columns, "given" if handpicked else "most similar"
        self._reasons: list[Reasons] = [
            (ClassReasons if self._columns.coded[decider.column] else NumberReasons)(outcome, place, cases)
            for place, decider in enumerate(outcome.experience.deciders)
        ]
        self._confidence, self._novel = outcome.confidence.tolist(), outcome.novel.tolist()
        self._has_strangers = outcome.strangers.strange.any(axis=1).tolist()

    def witness(self, row: int) -> int:
        return self._reasons[0].witnesses[row] if self._reasons else int(self._outcome.poll.hits.ids[row, 0])

    def proposal(self, row: int, problem: Problem, matches: list[Match]) -> Proposal:
        solution: dict[str, Any] = {}
        intervals: dict[str, tuple[Any, Any]] = {}
        adjustments: list[Adjustment] = []
        answered = [reasons for reasons in self._reasons if reasons.has_answer(row)]
        for reasons in self._reasons:
            solution[reasons.name] = reasons.answer(row) if reasons in answered else None
        for reasons in answered:
            adjustments += reasons.adjustments(row, matches)
            if interval := reasons.interval(row):
                intervals[reasons.name] = interval
        evidence = answered[0].evidence(row) if answered else self._why_none(row, matches)
        if self._has_strangers[row]:
            self._name_strangers(row, evidence)
        confidence = self._confidence[row] if answered else 0.0
        alternatives = [(solution, confidence)] if answered else []
        for value, odds in answered[0].rivals(row) if answered else ():
            alternatives.append((solution | {answered[0].name: value}, confidence * odds))
        return Proposal(
            problem=problem,
            solution=dict(solution) if answered else None,
            confidence=confidence,
            novel=self._novel[row],
            matches=matches,
            evidence=evidence,
            intervals=intervals,
            adjustments=adjustments,
            alternatives=sorted(alternatives, key=lambda pair: -pair[1]),
        )

    def _why_none(self, row: int, matches: list[Match]) -> Evidence:
        if not (matches and self._reasons):
            return {}
        if self._outcome.poll.hits.similarities[row, 0] > 0:
            return {"text": "None of the similar cases has a solution that counts."}
        return {"text": "No case is like this problem in any way."}

    def _name_strangers(self, row: int, evidence: Evidence) -> None:
        problems, strange = self._outcome.poll.queries.problems, self._outcome.strangers.strange[row]
        evidence["strange"] = self._experience.lookout.described(problems, row, strange)
        sentences = [
            f"No case comes near {each['attribute']} = {describe(each['value'])}"
            + (
                "."
                if each["nearest"] is None
                else f"; the nearest known value is {describe(each['nearest'])}."
            )
            for each in evidence["strange"]
        ]
        evidence["text"] = " ".join([evidence.get("text", ""), *sentences]).strip()


def _show_the_answers_class(retrieved: Retrieved, proposals: list[Proposal], witnesses: np.ndarray) -> None:
    """Where no match has the answer's class, add the nearest case that has."""
    workspace, queries = retrieved.workspace, retrieved.request.queries._replace(local=True)
    if not workspace.schema.solution or workspace.schema.main_solution.numeric:
        return
    column, values = workspace.schema.solution_positions[0], workspace.columns.values
    classes = values[witnesses, column]
    rows = ((values[retrieved.hits.ids, column] != classes[:, None]).all(axis=1) & (witnesses > 0)).nonzero()[
        0
    ]
    if len(rows):
        hits = workspace.space.score(queries.take(rows), witnesses[rows, None])
        for row, further in zip(rows.tolist(), workspace.matches(hits), strict=True):
            proposals[row] = evolve(proposals[row], matches=[*proposals[row].matches, *further])


def _joined(theirs: Evidence, ours: Evidence) -> Evidence:
    """What the retriever has to say, with how the cases gave the answer. A strategy speaks first."""
    texts = [ours.get("text"), theirs.get("text")]
    in_order = reversed(texts) if "abstained" in theirs else texts
    return theirs | ours | {"text": " ".join(filter(None, in_order))}
