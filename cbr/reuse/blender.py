"""The default reuse on arrays: find each problem's voters, and decide on every solution attribute."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from casebase.columns.matrix import Problems
from cbr.request import Request
from cbr.retrieve import Retrieved
from cbr.reuse.answers import Answers
from cbr.reuse.experience import VOTERS, Experience
from cbr.reuse.novelty import Strangers, doubted
from cbr.reuse.question import Decision, Question, Rejected
from cbr.reuse.survey import KINDS, WHOLE, fold_of
from cbr.reuse.trend.model import FINAL
from cbr.reuse.voters import Canvass, Poll, first_width, polls_of
from cbr.workspace import Workspace
from retrievers.queries import Hits, Queries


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


class Terms(NamedTuple):
    """How a batch is voted on.

    Attributes:
        k: How many cases vote, beside those that tie.
        as_found: Whether the voters are just the matches that were retrieved.
        closed: As in `Question`.
        filtered: Likewise.
    """

    k: int
    as_found: bool
    closed: bool
    filtered: bool


def terms_of(request: Request, learns: bool, as_found: bool = False) -> Terms:
    """The terms for a ``request``, under a method that ``learns`` or not. ``as_found`` is as in `Terms`."""
    queries, settings = request.queries, request.workspace.settings
    is_given = not (request.options.k is None and settings.k is None)
    filtered = as_found or bool(request.options.where) or queries.min_similarity > 0
    as_found = as_found or bool(queries.diversity or settings.rerank)
    if learns and not (is_given or as_found):
        return Terms(VOTERS, False, filtered, filtered)
    return Terms(queries.k, as_found, True, filtered)


def outcomes(
    experience: Experience,
    retrieved: Retrieved,
    terms: Terms,
    given: np.ndarray | None = None,
    deciding: bool = True,
) -> Iterator[Outcome]:
    """Vote on all that was ``retrieved``, on these ``terms`` and by this ``experience``.

    ``given`` is [query, solution attribute]: answers that are only to be judged, or NaN. Without ``deciding``,
    only novelty is worked out.
    """
    queries = _weighted_only(retrieved.request.queries)._replace(k=terms.k, local=True)
    for rows, own, kind in _groups(experience, queries):
        for poll in _polls(retrieved, queries, rows, terms):
            poll = poll if rows is None else poll._replace(rows=rows[poll.rows])
            yield _outcome(own, poll, kind, terms, retrieved, given, deciding)


def as_answers(retrieved: Retrieved, outcomes: Iterable[Outcome]) -> Answers:
    """What the ``outcomes`` for all that was ``retrieved`` say, as arrays."""
    size, solutions = retrieved.request.queries.size, len(retrieved.workspace.schema.solution)
    abstained = np.zeros(size, bool) if retrieved.hits.abstained is None else retrieved.hits.abstained
    values, intervals = np.full((size, solutions), np.nan), np.full((size, solutions, 2), np.nan)
    answers = Answers(values, intervals, np.zeros(size), np.zeros(size, bool), abstained)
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


def _weighted_only(queries: Queries) -> Queries:
    """An attribute with a weight of 0 is as good as not given."""
    unweighted = [column for column, weight in queries.weights if not weight]
    if not unweighted:
        return queries
    values = queries.problems.values.copy()
    values[:, unweighted] = np.nan
    return queries._replace(problems=Problems(values, queries.problems.unseen))


def _groups(experience: Experience, queries: Queries) -> Iterator[tuple[np.ndarray | None, Experience, int]]:
    """The rows that share an experience and a kind of problem. None stands for all."""
    cells = queries.problems.values[:, experience.teller.compared]
    given = (cells == cells).sum(axis=1)
    if queries.skipped is None:
        kinds = experience.survey.kinds(given)
        if not np.count_nonzero(kinds != kinds[:1]):
            yield None, experience, int(kinds.max(initial=WHOLE))
            return
        parts = [(np.arange(queries.size), experience)]
    else:  # a case that is left out must have taught its own answer nothing
        folds = fold_of(queries.skipped)
        parts = [
            (np.flatnonzero(folds == fold), experience.without(fold)) for fold in np.unique(folds).tolist()
        ]
    for rows, own in parts:
        kinds = own.survey.kinds(given[rows])
        yield from ((rows[kinds == kind], own, kind) for kind in KINDS if (kinds == kind).any())


def _polls(retrieved: Retrieved, queries: Queries, rows: np.ndarray | None, terms: Terms) -> Iterator[Poll]:
    workspace, hits, found = retrieved.workspace, retrieved.hits, retrieved.wider
    if found is not None and found.ids.shape[1] != first_width(terms.k):
        found = None
    if rows is not None:
        queries, hits, found = queries.take(rows), hits.take(rows), found and found.take(rows)
    if terms.as_found:
        hits = workspace.space.with_local(queries, hits)
        return polls_of(queries._replace(k=hits.ids.shape[1]), hits, len(workspace.columns.coded))
    is_plain = workspace.retriever.exact or hits.abstained is not None

    def search(wanted: Queries) -> Hits:
        return workspace.space.with_local(wanted, workspace.retriever.retrieve(wanted))

    return Canvass(workspace.space, workspace.space.search if is_plain else search).polls(queries, found)


def _outcome(
    experience: Experience,
    poll: Poll,
    kind: int,
    terms: Terms,
    retrieved: Retrieved,
    given: np.ndarray | None,
    deciding: bool,
) -> Outcome:
    queries, hits = poll.queries, poll.hits
    lesson = experience.lesson(kind, terms.k if deciding else 0)
    problems = experience.standing.dated(queries.problems.values)
    strangers = experience.lookout.strangers(queries.problems.values, hits)
    impossible = strangers.strange & strangers.beyond
    if np.count_nonzero(impossible):  # such a number is probably mistyped, so nothing is adjusted for it
        rows, places = impossible.nonzero()
        problems = problems.copy()
        problems[rows, experience.lookout.columns[places]] = np.nan
    unknown = np.isnan(problems)
    if kind == WHOLE:
        unknown &= ~experience.survey.often_blank
    ballots = experience.teller.ballots(queries, hits, problems, kind != WHOLE)
    fits = np.full(queries.size, FINAL)
    question = Question(
        queries,
        problems,
        unknown,
        kind == WHOLE,
        fits,
        ballots,
        experience.limits,
        (strangers.beyond & ~impossible).any(axis=1),
        terms.closed,
        terms.filtered,
    )
    in_batch = np.empty(queries.size, np.int64)
    in_batch[poll.sources] = poll.rows
    decisions, rejected = [], _rejected(experience, queries)
    for place, taught in enumerate(lesson.parts):
        own = None if given is None else given[in_batch, place]
        decisions.append(experience.deciders[place].decide(question, taught, own, {} if place else rejected))
    best, abstained = np.fmax(np.fmax.reduce(hits.similarities, axis=1), 0), retrieved.hits.abstained
    is_far = 1 - best > lesson.farthest + 1e-12
    if abstained is not None and not retrieved.handpicked:
        is_far = abstained[in_batch]
    novel = is_far | (best == 0) | impossible.any(axis=1)
    confidence = _least_sure(decisions, best)
    if np.count_nonzero(novel):
        confidence = doubted(confidence, novel, best, lesson.farthest)
    return Outcome(
        retrieved.workspace,
        experience,
        poll,
        question,
        decisions,
        confidence,
        novel,
        strangers,
        rejected,
        retrieved.hits.ids.shape[1],
    )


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
