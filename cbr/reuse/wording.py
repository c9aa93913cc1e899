"""From the outcomes of votes to proposals in the user's terms."""

from collections.abc import Iterable
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from cbr.matches import Match
from cbr.proposal import Adjustment, Proposal
from cbr.retrieve import Retrieved
from cbr.reuse.class_reasons import ClassReasons
from cbr.reuse.number_reasons import NumberReasons
from cbr.reuse.outcome import Outcome
from cbr.reuse.reasons import LISTED_VOTERS, Reasons
from retrievers.classes import describe
from retrievers.queries import Evidence


def proposals_of(retrieved: Retrieved, outcomes: Iterable[Outcome]) -> list[Proposal]:
    """A proposal for each problem that was ``retrieved`` for, from the ``outcomes`` of its vote.

    Its evidence and its adjustments are worded when they are first read.
    """
    problems, matches = retrieved.request.problems(), retrieved.matches()
    figures: list[Any] = [None] * len(matches)
    explanations: list[Any] = [None] * len(matches)
    witnesses = np.zeros(len(matches), np.int64)
    for outcome in outcomes:
        speaker = _Speaker(outcome, retrieved.handpicked)
        for row, source in zip(outcome.poll.rows.tolist(), outcome.poll.sources.tolist(), strict=True):
            if not outcome.only_reasons:
                figures[row] = speaker.figures(source)
            explanations[row], witnesses[row] = (
                speaker.explanation(source, matches[row]),
                speaker.witnesses[source],
            )
    if not retrieved.handpicked:
        _show_the_answers_class(retrieved, matches, witnesses)
    theirs = _retrievers_evidence(retrieved, witnesses)
    return [
        Proposal.explained_later(
            partial(_with, explanations[row], theirs[row]), problem, matches[row], **figures[row]
        )
        for row, problem in enumerate(problems)
    ]


class _Speaker:
    """Words the rows of one ``outcome``, whose cases were ``handpicked`` or not."""

    def __init__(self, outcome: Outcome, handpicked: bool) -> None:
        experience, hits, cases = (
            outcome.experience,
            outcome.poll.hits,
            "given" if handpicked else "most similar",
        )
        coded = outcome.workspace.columns.coded
        self._reasons: list[Reasons] = [
            (ClassReasons if coded[decider.column] else NumberReasons)(outcome, place, cases)
            for place, decider in enumerate(experience.deciders)
        ]
        self.witnesses = self._reasons[0].witnesses if self._reasons else hits.ids[:, 0].tolist()
        self._confidence, self._novel = outcome.confidence.tolist(), outcome.novel.tolist()
        self._best, strange = hits.similarities[:, 0].tolist(), outcome.strangers.strange
        self._strangers = {
            row: experience.lookout.described(outcome.poll.queries.problems, row, strange[row])
            for row in set(strange.nonzero()[0].tolist())
        }
        # Many voters are too much to keep, and a user's adaptation reads the cases as they are now.
        self._may_wait = hits.ids.shape[1] <= 4 * LISTED_VOTERS and not experience.settings.adaptation

    def figures(self, row: int) -> dict[str, Any]:
        """The fields of this ``row``'s proposal that say what the answer is."""
        solution = {reasons.name: reasons.answers[row] for reasons in self._reasons}
        answered, novel = self._answered(row), self._novel[row]
        if not answered:
            return {"solution": None, "confidence": 0.0, "novel": novel}
        confidence, first = self._confidence[row], answered[0]
        alternatives = [(dict(solution), confidence)]
        alternatives += [
            (solution | {first.name: value}, confidence * odds) for value, odds in first.rivals(row)
        ]
        alternatives.sort(key=itemgetter(1), reverse=True)
        return {
            "solution": solution,
            "confidence": confidence,
            "novel": novel,
            "intervals": {reasons.name: ends for reasons in answered if (ends := reasons.interval(row))},
            "alternatives": alternatives,
        }

    def explanation(self, row: int, matches: list[Match]) -> Any:
        """This ``row``'s evidence and the adjustments of its ``matches``, or a function that gives them."""
        explain = partial(self._explained, row, matches[:])
        return explain if self._may_wait else explain()

    def _answered(self, row: int) -> list[Reasons]:
        return [reasons for reasons in self._reasons if reasons.answers[row] is not None]

    def _explained(self, row: int, matches: list[Match]) -> tuple[Evidence, list[Adjustment]]:
        answered = self._answered(row)
        evidence = answered[0].evidence(row) if answered else self._why_none(row, matches)
        if row in self._strangers:
            evidence["strange"] = [dict(each) for each in self._strangers[row]]
            evidence["text"] = " ".join(
                [evidence.get("text", ""), *map(_of_a_stranger, evidence["strange"])]
            ).strip()
        return evidence, [
            adjustment for reasons in answered for adjustment in reasons.adjustments(row, matches)
        ]

    def _why_none(self, row: int, matches: list[Match]) -> Evidence:
        if not (matches and self._reasons):
            return {}
        if self._best[row] > 0:
            return {"text": "None of the similar cases has a solution that counts."}
        return {"text": "No case is like this problem in any way."}


def _of_a_stranger(strange: Evidence) -> str:
    text = f"No case comes near {strange['attribute']} = {describe(strange['value'])}"
    return (
        f"{text}."
        if strange["nearest"] is None
        else f"{text}; the nearest known value is {describe(strange['nearest'])}."
    )


def _show_the_answers_class(retrieved: Retrieved, matches: list[list[Match]], witnesses: np.ndarray) -> None:
    """Where none of a problem's ``matches`` has the answer's class, add the nearest case that has."""
    workspace = retrieved.workspace
    if not workspace.schema.solution or workspace.schema.main_solution.numeric:
        return
    classes = workspace.columns.values[:, workspace.schema.solution_positions[0]]
    rows = (
        (classes[retrieved.hits.ids] != classes[witnesses, None]).all(axis=1) & (witnesses > 0)
    ).nonzero()[0]
    if len(rows):
        queries = retrieved.request.queries.take(rows)._replace(local=True)
        further = workspace.matches(workspace.space.score(queries, witnesses[rows, None]))
        for row, match in zip(rows.tolist(), further, strict=True):
            matches[row] += match


def _retrievers_evidence(retrieved: Retrieved, witnesses: np.ndarray) -> list[Evidence]:
    retriever = retrieved.workspace.retriever
    if (
        retrieved.handpicked and not retriever.exact
    ):  # its reasons are for the cases that it would have picked
        return [{} for _ in witnesses]
    return retriever.evidence(retrieved.request.queries, retrieved.hits, witnesses)


def _with(explanation: Any, theirs: Evidence) -> tuple[Evidence, list[Adjustment]]:
    """An ``explanation``, with what the retriever has to say. A strategy speaks first."""
    ours, adjustments = explanation() if callable(explanation) else explanation
    if not theirs:
        return ours, adjustments
    texts = (
        [theirs.get("text"), ours.get("text")]
        if "abstained" in theirs
        else [ours.get("text"), theirs.get("text")]
    )
    return theirs | ours | {"text": " ".join(filter(None, texts))}, adjustments
