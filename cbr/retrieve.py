"""Retrieve, the first R: the retriever's matches, and the second stages that reorder them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from casebase.columns.matrix import Problems
from casebase.errors import InputError, UnknownCaseError
from casebase.store.documents import CASES
from cbr.matches import Match, Matches, Problem, Query, as_hits, listed, origin_of
from cbr.options import Options
from cbr.request import Request, decoded, parsed_problem, request_for
from cbr.workspace import Workspace
from retrievers.queries import Hits, Queries
from retrievers.space import Space


class Retrieved(NamedTuple):
    """What retrieve hands to reuse, for a batch."""

    request: Request
    hits: Hits
    handpicked: bool = False  # the caller chose these cases, so no other may be used
    wider: Hits | None = None  # more of the nearest cases, if the reuser asked for them

    @property
    def workspace(self) -> Workspace:
        """Where they were found."""
        return self.request.workspace

    def with_local(self) -> Hits:
        """The hits, with their similarities on each attribute."""
        if self.hits.local is not None:
            return self.hits
        return self.workspace.space.with_local(self.request.queries._replace(local=True), self.hits)

    def remembered(self, problems: Sequence[Problem]) -> list[Matches]:
        """Each problem's matches, in a list that knows its query. ``problems`` are the request's."""
        matches = self.workspace.matches(self.with_local())
        if self.handpicked:
            return [Matches(found) for found in matches]
        options, skipped, abstained = self.request.options, self.request.queries.skipped, self.hits.abstained
        lists = []
        for row, found in enumerate(matches):
            query = Query(problems[row], options)
            if abstained is not None:
                query.abstained = bool(abstained[row])
            if skipped is not None:
                query.skipped = int(skipped[row])
            lists.append(Matches(found, query))
        return lists


def retrieve(request: Request, wide: Queries | None = None) -> Retrieved:
    """Find the matches of a ``request``. ``wide`` is a search that reuse will want, and that can serve both."""
    workspace, queries = request.workspace, request.queries
    if wide is None or wide.k < queries.k or not workspace.retriever.exact:
        return Retrieved(request, find(workspace, queries))
    wide = wide._replace(local=True)
    wider = workspace.space.with_local(wide, find(workspace, wide))
    assert wider.local is not None
    first = (array[:, : queries.k].copy() for array in (wider.ids, wider.similarities, wider.local))
    return Retrieved(request, Hits(*first), wider=wider)


def find(workspace: Workspace, queries: Queries) -> Hits:
    """The hits for ``queries``: the retriever's, or the second stage's choice from a larger pool of those."""
    settings, retriever, k = workspace.settings, workspace.retriever, queries.k
    if not (queries.diversity or settings.rerank):
        return retriever.retrieve(queries)
    pool = retriever.retrieve(
        queries._replace(k=k * settings.pool, local=queries.local or bool(settings.rerank))
    )
    if not settings.rerank:
        return diversify(workspace.space, queries, pool)
    if queries.diversity:
        pool = diversify(workspace.space, queries._replace(k=max(k, pool.ids.shape[1] // 2)), pool)
    pairs = zip(decoded(workspace, queries.problems), workspace.matches(pool), strict=True)
    ranked = [_reranked(settings.rerank(problem, matches)) for problem, matches in pairs]
    return as_hits(ranked, k, len(workspace.schema.problem))._replace(abstained=pool.abstained)


def _reranked(result: Any) -> list[Match]:
    if result is None:
        raise InputError("rerank must return the matches in their new order, and returned None", "rerank")
    return listed(result)


def diversify(space: Space, queries: Queries, pool: Hits) -> Hits:
    """Pick k from the ``pool``, each with the best (1 − d) × similarity + d × mean distance to the earlier picks."""
    rows = np.arange(len(pool.ids))
    merits, distances = (1 - queries.diversity) * pool.similarities, np.zeros(pool.ids.shape)
    picks: list[np.ndarray] = []
    taken = np.zeros(pool.ids.shape, bool)
    for _ in range(min(queries.k, pool.ids.shape[1])):
        quality = np.nan_to_num(merits + queries.diversity * distances / max(len(picks), 1), nan=-1)
        picks.append(np.where(taken, -2, quality).argmax(axis=1))
        taken[rows, picks[-1]] = True
        # Cases are compared on all of their attributes: what the query leaves open is where variety helps.
        picked = Problems(space.columns.values[pool.ids[rows, picks[-1]]])
        similarities = space.score(Queries(picked, weights=queries.weights), pool.ids).similarities
        distances += 1 - np.nan_to_num(similarities, nan=1)
    return pool.reordered(np.column_stack(picks))


def as_retrieved(workspace: Workspace, problem: Problem, matches: Sequence[Match]) -> Retrieved:
    """``matches`` that a caller hands back with their ``problem``, as a batch of one.

    They may have been found for another problem, or before their cases changed. Then their scores are not used.
    """
    parsed, given = parsed_problem(workspace.schema, problem), _current(workspace, matches)
    query = matches.query_for(parsed) if isinstance(matches, Matches) else None
    if query is None:
        request = request_for(workspace, [parsed], Options(k=len(given) or 1))
        # A strategy's matches share a class whoever hands them back, so they must still be judged as its own are.
        abstained = None if workspace.retriever.exact else False
    else:
        skipped = np.array([query.skipped]) if query.skipped else None
        request, abstained = request_for(workspace, [parsed], query.options, skipped), query.abstained
    hits = as_hits([given], max(request.queries.k, len(given)), len(workspace.schema.problem))
    now = workspace.space.score(request.queries, hits.ids)
    if not _still_holds(hits, now):
        if query is not None:
            return retrieve(request)
        hits = now.reordered(np.argsort(-now.similarities, kind="stable"))
    if abstained is not None:
        hits = hits._replace(abstained=np.array([abstained]))
    return Retrieved(request, hits, handpicked=query is None)


def _still_holds(then: Hits, now: Hits) -> bool:
    """Only the scores on each attribute are compared, since a plain list does not say what its weights were."""
    assert then.local is not None and now.local is not None
    passes_filters = not np.isinf(now.similarities).any()
    return passes_filters and np.allclose(then.local, now.local, rtol=0, atol=1e-9, equal_nan=True)


def _current(workspace: Workspace, matches: Sequence[Match]) -> list[Match]:
    """``matches`` as a list, if all of them can still be used."""
    given = listed(matches)
    for match in given:
        if workspace.contents.table_of(match.id) != CASES:
            raise UnknownCaseError(f"case {match.id} was removed after it was retrieved; retrieve again")
        if origin_of(match).schema.problem_names != workspace.schema.problem_names:
            raise InputError(
                f"case {match.id} was retrieved under other attributes; retrieve again", "matches"
            )
    return given
