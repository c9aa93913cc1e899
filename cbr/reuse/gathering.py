"""Before any reuser runs: make sure that the matches are cases that an answer can be made from.

Retrieve gives the most similar cases. Some may have no solution, or one that the constraints forbid, and equally
similar ones may have crowded out a case that is the very same problem.
"""

import numpy as np

from casebase.columns.conditions import Condition
from casebase.columns.matrix import Columns
from cbr.retrieve import Retrieved, find
from cbr.reuse.constraints import Limits
from retrievers.queries import Hits, Queries
from retrievers.space import Space

_TWINS = 8  # how many identical cases are tried against the filters


def gathered(retrieved: Retrieved, limits: Limits) -> Retrieved:
    """``retrieved`` with usable cases in place of those that ``limits`` rule out, and any identical case."""
    request, hits, handpicked, _ = retrieved
    workspace = request.workspace
    usable = limits.usable(workspace.space)
    if usable:
        queries = request.queries._replace(conditions=request.queries.conditions + usable)
        request = request._replace(queries=queries)
        retrieved = retrieved._replace(request=request, wider=None)
    if handpicked:
        return retrieved
    if usable:
        is_unusable = (hits.ids > 0) & ~_pass(workspace.columns, hits.ids, usable)
        rows = np.flatnonzero(is_unusable.any(axis=1))
        if len(rows):
            hits.put(rows, find(workspace, request.queries.take(rows)._replace(k=hits.ids.shape[1])))
    _add_twins(workspace.space, request.queries, hits)
    return retrieved


def _pass(columns: Columns, ids: np.ndarray, conditions: tuple[Condition, ...]) -> np.ndarray:
    passing = np.ones(ids.shape, bool)
    for condition in conditions:
        passing &= condition.holds(columns.values[ids, condition.column])
    return passing


def _add_twins(space: Space, queries: Queries, hits: Hits) -> None:
    """Where other perfect matches have crowded out a case that equals the problem, it takes the last place."""
    telling_place = 0 if queries.diversity else -1  # diversity drops perfect matches on purpose
    rows = (hits.similarities[:, telling_place] >= 1).nonzero()[0]
    if not len(rows):
        return
    columns, crowded = space.columns, queries.take(rows)
    twins = space.twins(crowded.problems, _TWINS, skipped=crowded.skipped)
    twins[~_pass(columns, twins, queries.conditions)] = 0
    confirmed = np.nan_to_num(columns.values[twins, columns.confirmed])
    latest = twins[np.arange(len(rows)), np.where(twins > 0, confirmed, -1).argmax(axis=1)]
    absent = np.flatnonzero((latest > 0) & (hits.ids[rows] != latest[:, None]).all(axis=1))
    if len(absent):
        scoring = crowded.take(absent)._replace(local=hits.local is not None)
        hits.put((rows[absent, None], [-1]), space.score(scoring, latest[absent, None]))
