"""The default reuse on arrays: split a batch into polls, and hold each."""

from collections.abc import Iterator

import numpy as np

from casebase.columns.matrix import Problems
from cbr.retrieve import Retrieved
from cbr.reuse.experience import Experience
from cbr.reuse.outcome import Outcome, outcome_of
from cbr.reuse.survey import KINDS, WHOLE, fold_of
from cbr.reuse.terms import Terms
from cbr.reuse.voters import Canvass, Poll, first_width, polls_of
from retrievers.queries import Hits, Queries


def outcomes(
    experience: Experience,
    retrieved: Retrieved,
    terms: Terms,
    given: np.ndarray | None = None,
) -> Iterator[Outcome]:
    """Vote on all that was ``retrieved``, on these ``terms`` and by this ``experience``.

    ``given`` is [query, solution attribute]: answers that are only to be judged, or NaN.
    """
    queries = _weighted_only(retrieved.request.queries)._replace(k=terms.k, local=True)
    for rows, own, kind in _groups(experience, queries):
        for poll in _polls(retrieved, queries, rows, terms):
            poll = poll if rows is None else poll._replace(rows=rows[poll.rows])
            yield outcome_of(own, retrieved, poll, kind, terms, given)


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
