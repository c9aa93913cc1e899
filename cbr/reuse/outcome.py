"""The outcome of one poll: every solution attribute decided, and how far to trust the whole."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cbr.retrieve import Retrieved
from cbr.reuse.answers import Answers
from cbr.reuse.experience import Experience, Lesson
from cbr.reuse.novelty import Strangers, doubted
from cbr.reuse.question import Decision, Question, Rejected
from cbr.reuse.survey import WHOLE
from cbr.reuse.terms import Terms
from cbr.reuse.trend.model import FINAL
from cbr.reuse.voters import Poll
from cbr.workspace import Workspace
from retrievers.queries import Queries


class Outcome(NamedTuple):
    """The answers of one ``poll``. Arrays have a row for each of its queries.

    Attributes:
        workspace: Where they were found.
        experience: What they were decided by.
        poll: Where in the batch they belong.
        question: What was asked.
        decisions: One for each solution attribute.
        confidence: That of the least sure of those, and low for a novel problem.
        novel: Whether the problem is unlike the cases.
        strangers: The values that no case comes near.
        rejected: The answers that were rejected for these problems.
        shown: How many matches each proposal will show.
        only_reasons: Whether it only explains answers that an earlier outcome has given.
    """

    workspace: Workspace
    experience: Experience
    poll: Poll
    question: Question
    decisions: list[Decision]
    confidence: np.ndarray
    novel: np.ndarray
    strangers: Strangers
    rejected: Rejected
    shown: int
    only_reasons: bool = False


def outcome_of(
    experience: Experience,
    retrieved: Retrieved,
    poll: Poll,
    kind: int,
    terms: Terms,
    given: np.ndarray | None,
) -> Outcome:
    """Hold one ``poll`` of what was ``retrieved``, whose problems are of this ``kind``.

    ``experience``, ``terms`` and ``given`` are as for `outcomes`.
    """
    lesson = experience.lesson(kind, terms.k if terms.deciding else 0)
    strangers = experience.lookout.strangers(poll.queries, poll.hits)
    question, rejected = (
        _question(experience, poll, kind, terms, strangers),
        _rejected(experience, poll.queries),
    )
    in_batch = np.empty(poll.queries.size, np.int64)
    in_batch[poll.sources] = poll.rows
    decisions = _decisions(experience, lesson, question, None if given is None else given[in_batch], rejected)
    best, abstained = np.fmax(np.fmax.reduce(poll.hits.similarities, axis=1), 0), retrieved.hits.abstained
    is_far = 1 - best > lesson.farthest + 1e-12
    if abstained is not None and not retrieved.handpicked:
        is_far = abstained[in_batch]
    novel = is_far | (best == 0) | (strangers.strange & strangers.beyond).any(axis=1)
    confidence = _least_sure(decisions, best)
    if np.count_nonzero(novel):
        confidence = doubted(confidence, novel, best, lesson.farthest)
    workspace, shown = retrieved.workspace, retrieved.hits.ids.shape[1]
    return Outcome(
        workspace, experience, poll, question, decisions, confidence, novel, strangers, rejected, shown
    )


def as_answers(retrieved: Retrieved, outcomes: Iterable[Outcome]) -> Answers:
    """What the ``outcomes`` for all that was ``retrieved`` say, as arrays."""
    size, solutions = retrieved.request.queries.size, len(retrieved.workspace.schema.solution)
    abstained = np.zeros(size, bool) if retrieved.hits.abstained is None else retrieved.hits.abstained
    values, intervals = np.full((size, solutions), np.nan), np.full((size, solutions, 2), np.nan)
    answers = Answers(values, intervals, np.zeros(size), np.zeros(size, bool), abstained, retrieved.hits.ids)
    for outcome in outcomes:
        if outcome.only_reasons:
            continue
        rows, sources = outcome.poll.rows, outcome.poll.sources
        answers.confidence[rows], answers.novel[rows] = outcome.confidence[sources], outcome.novel[sources]
        for place, decision in enumerate(outcome.decisions):
            values[rows, place], intervals[rows, place] = (
                decision.values[sources],
                decision.intervals[sources],
            )
    return answers


def _question(experience: Experience, poll: Poll, kind: int, terms: Terms, strangers: Strangers) -> Question:
    queries, is_whole = poll.queries, kind == WHOLE
    problems, beyond = experience.standing.dated(queries.problems.values), strangers.beyond
    ballots = experience.teller.ballots(queries, poll.hits, problems, not is_whole)
    if np.count_nonzero(strangers.strange):
        problems, beyond = experience.lookout.held(problems, strangers)
    unknown = np.isnan(problems)
    if is_whole:
        unknown &= ~experience.survey.often_blank
    fits, is_beyond = np.full(queries.size, FINAL), np.asarray(beyond.any(axis=1))
    return Question(
        queries,
        problems,
        unknown,
        is_whole,
        fits,
        ballots,
        experience.limits,
        is_beyond,
        terms.closed,
        terms.filtered,
    )


def _decisions(
    experience: Experience, lesson: Lesson, question: Question, given: np.ndarray | None, rejected: Rejected
) -> list[Decision]:
    """The first class is decided first. Its voters decide the rest, so that the parts of an answer agree."""
    if not lesson.parts:
        return []
    deciders, columns = experience.deciders, experience.space.columns
    lead = next((place for place, decider in enumerate(deciders) if columns.coded[decider.column]), 0)

    def decided(place: int, asked: Question) -> Decision:
        own = None if given is None else given[:, place]
        return deciders[place].decide(asked, lesson.parts[place], own, {} if place else rejected)

    first = decided(lead, question)
    if len(deciders) > 1 and columns.coded[deciders[lead].column]:
        ballots = question.ballots
        agrees = (columns.values[ballots.ids, deciders[lead].column] == first.values[:, None]) & (
            ballots.weights > 0
        )
        agrees |= ~agrees.any(axis=1, keepdims=True)
        question = question._replace(ballots=ballots.only(agrees), closed=True, filtered=True)
    return [first if place == lead else decided(place, question) for place in range(len(deciders))]


def _least_sure(decisions: list[Decision], best: np.ndarray) -> np.ndarray:
    if len(decisions) <= 1:
        return decisions[0].confidence if decisions else best
    parts = [np.where(np.isnan(decision.values), np.nan, decision.confidence) for decision in decisions]
    return np.nan_to_num(np.fmin.reduce(parts))


def _rejected(experience: Experience, queries: Queries) -> Rejected:
    """What was rejected for each problem, as values of the first solution attribute."""
    rejections = experience.space.columns.rejections
    if not rejections or queries.skipped is not None:  # in an evaluation, they would give the answer away
        return {}
    found = {row: rejections.of(queries.problems, row) for row in range(queries.size)}
    return {row: [(float(cells[0]), times) for cells, times in each] for row, each in found.items() if each}
