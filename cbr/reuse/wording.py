"""From the outcomes of votes to proposals in the user's terms."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from casebase.later import Later
from cbr.matches import Match, Problem
from cbr.proposal import Adjustment, Proposal
from cbr.retrieve import Retrieved
from cbr.reuse.late_matches import LateMatches
from cbr.reuse.outcome import Outcome
from cbr.reuse.speaker import Speaker, Spoken
from retrievers.queries import Evidence

# A batch this small gets its matches at once. Otherwise many kept proposals might each hold on to a state of the store.
_FEW = 64


def proposals_of(retrieved: Retrieved, outcomes: Iterable[Outcome]) -> list[Proposal]:
    """A proposal for each problem that was ``retrieved`` for, from the ``outcomes`` of its vote.

    Each has its solution, confidence and novelty. The rest is worded when it is first read.
    """
    size = retrieved.request.queries.size
    solutions: list[dict[str, Any] | None] = [None] * size
    confidence, novel, witnesses = np.zeros(size), np.zeros(size, bool), np.zeros(size, np.int64)
    words = _Words(retrieved)
    for outcome in outcomes:
        speaker = Speaker(outcome, retrieved.handpicked)
        rows, sources = outcome.poll.rows, outcome.poll.sources
        witnesses[rows] = speaker.witnesses[sources]
        words.listen_to(speaker, outcome)
        if not outcome.only_reasons:
            confidence[rows], novel[rows] = speaker.confidence[sources], outcome.novel[sources]
            for row, solution in zip(rows.tolist(), speaker.solutions(sources.tolist()), strict=True):
                solutions[row] = solution
    words.finish(retrieved, witnesses)
    return Proposal.worded_later(words, solutions, confidence.tolist(), novel.tolist())


class _Words:
    """The other fields of the proposals for what was ``retrieved``, by row. It is a `Wording`.

    They say what held when the problems were solved, whatever has happened to the cases since.
    """

    _theirs: Sequence[Evidence]

    def __init__(self, retrieved: Retrieved) -> None:
        self._problems = Later(retrieved.request.problems)
        self._late = LateMatches(retrieved)
        self._matches: LateMatches | list[list[Match]] = self._late
        self._speakers: list[Speaker | Spoken] = []
        # [speaker | its row, row]: where each row's figures are to be had, and where its reasons.
        self._figures, self._reasons = np.zeros((2, 2, retrieved.request.queries.size), np.int64)

    def listen_to(self, speaker: Speaker, outcome: Outcome) -> None:
        rows, sources = outcome.poll.rows, outcome.poll.sources
        for speakers, places in [self._reasons] if outcome.only_reasons else [self._reasons, self._figures]:
            speakers[rows], places[rows] = len(self._speakers), sources
        if speaker.may_wait:
            self._speakers.append(speaker)
        else:
            asked = dict(zip(sources.tolist(), rows.tolist(), strict=True))
            self._speakers.append(Spoken(speaker, {place: self._late[row] for place, row in asked.items()}))

    def finish(self, retrieved: Retrieved, witnesses: np.ndarray) -> None:
        self._late.show_the_answers_class(retrieved, witnesses)
        if len(witnesses) <= _FEW:
            self._matches = self._late.all()
            self._problems()
        del self._late
        self._theirs = _retrievers_evidence(retrieved, witnesses)

    def problem(self, row: int) -> Problem:
        return self._problems()[row]

    def matches(self, row: int) -> list[Match]:
        return self._matches[row][:]

    def intervals(self, row: int) -> dict[str, tuple[Any, Any]]:
        speaker, place = self._source(self._figures, row)
        return speaker.intervals(place)

    def alternatives(self, row: int) -> Sequence[tuple[dict[str, Any], float]]:
        speaker, place = self._source(self._figures, row)
        return speaker.alternatives(place)

    def evidence(self, row: int) -> Evidence:
        speaker, place = self._source(self._reasons, row)
        return _together(speaker.evidence(place), self._theirs[row])

    def adjustments(self, row: int) -> list[Adjustment]:
        speaker, place = self._source(self._reasons, row)
        return speaker.adjustments(place, lambda: self._matches[row])

    def _source(self, where: np.ndarray, row: int) -> tuple[Speaker | Spoken, int]:
        return self._speakers[where.item(0, row)], where.item(1, row)


def _retrievers_evidence(retrieved: Retrieved, witnesses: np.ndarray) -> Sequence[Evidence]:
    retriever = retrieved.workspace.retriever
    # A strategy's reasons are for the cases that it would have picked.
    if retrieved.handpicked and not retriever.exact:
        return [{} for _ in witnesses]
    return retriever.evidence(retrieved.request.queries, retrieved.hits, witnesses)


def _together(ours: Evidence, theirs: Evidence) -> Evidence:
    """The vote's evidence with the retriever's. A strategy speaks first."""
    if not theirs:
        return ours
    first, second = (theirs, ours) if "abstained" in theirs else (ours, theirs)
    return theirs | ours | {"text": " ".join(filter(None, [first.get("text"), second.get("text")]))}
