"""The search: best child first, skipping whatever cannot beat the k-th match."""

import math
from typing import NamedTuple

import numpy as np

from retrievers.indexes.boxes.best import enlist, offer, put_in_order, worse
from retrievers.indexes.boxes.screen import (
    SCREENED,
    TERMS,
    WAITING,
    Scratch,
    combine_lanes,
    doubt,
    is_plain,
    prepare,
    screen_group,
    screen_other,
)
from retrievers.indexes.boxes.tree import BLOCKS, HEIGHT, NO_ID, ROOT, Tree
from retrievers.kernels import lanes
from retrievers.kernels.compiled import helper, kernel
from retrievers.kernels.lanes import WIDTH
from retrievers.terms import (
    EUCLIDEAN,
    MAXIMUM,
    MISSING,
    PARTS,
    PRESENT,
    WITHIN,
    Formula,
    cost,
    greater,
    lesser,
    loss,
)

_MAX_SCANS = 32


class Results(NamedTuple):
    ids: np.ndarray  # [query, k], 0 where there is no match
    losses: np.ndarray  # [query, k] in PARTS
    local: np.ndarray  # [query, k, attribute], or empty


@helper
def nearest(
    tree: Tree,
    points: np.ndarray,
    plan: Formula,
    query: np.ndarray,
    skipped: int,
    ceiling: float,
    prune: bool,
    work: Scratch,
    ids: np.ndarray,
    losses: np.ndarray,
) -> int:
    """Fill ``ids`` and ``losses`` with a heap of the best cases up to ``ceiling``, and return how many.

    Most cases that lead for a while are overtaken. So they wait in a list, by their screened loss, and are
    scored only when the list is full, a tie must be broken, or the search ends.
    """
    count, screens, others, error = prepare(plan, tree.origin, tree.coded, query, work)
    aggregation, scores, path, k = plan.aggregation, work.scores, work.path, len(ids)
    plain = is_plain(tree, aggregation, work.terms, count)
    room = WAITING if 2 * k <= WAITING else 1
    found, waiting, path[TERMS] = 0, 0, count
    floor, limit = doubt(ceiling / PARTS, error, count, aggregation)
    level = top = tree.shape[HEIGHT] if prune else 0
    group = tree.shape[ROOT] if prune else 1
    ahead, opening = group, True
    while count:
        if opening:
            hopeful = 1.0 if aggregation == MAXIMUM else limit  # under a maximum, any term may save a case
            total = screen_group(
                tree, work.screens, screens, aggregation, plain, level, group, ahead, hopeful
            )
            for position in range(others):
                term, alive = work.terms[work.others[position]], lanes.at_most(total, hopeful)
                screen_other(tree, points, plan.tables, term, level, group, alive, scores)
                total = combine_lanes(
                    total, lanes.load(scores, 0), greater(term.weight, 1e-30), term.weight, aggregation
                )
            lanes.store(scores, (level + 1) * WIDTH, total)
            path[level], opening = group, False
            path[SCREENED] += 1
        left = lanes.load(scores, (level + 1) * WIDTH)
        lane = lanes.least_lane(left)
        score, slot, finished = scores[level + 1, lane], path[level] * WIDTH + lane, False
        if not score <= limit:
            if level < top:
                level += 1
                continue
            finished = prune or group + 1 == tree.shape[BLOCKS]
            group, ahead, opening = group + 1, group + 2, True
            if not finished:
                continue
        left = lanes.without(left, lane)
        lanes.store(scores, (level + 1) * WIDTH, left)
        entry = np.int64(tree.children[path[level], lane] if level else tree.members[path[level], lane])
        if level == 0 and not finished and entry != skipped:
            enlist(work.candidates, work.screened, waiting, entry, score)
            lanes.prefetch(points, entry * points.shape[1])
            lanes.prefetch(points, (entry + 1) * points.shape[1] - 1)
            waiting += 1
            if waiting >= k and room > 1:
                kth = work.screened[k - 1]
                low, high = doubt(
                    math.sqrt(kth) if aggregation == EUCLIDEAN else kth, error, count, aggregation
                )
                floor, limit = lesser(low, floor), lesser(high, limit)
                while work.screened[waiting - 1] > limit and waiting > k:
                    waiting -= 1
        doubtful = level > 0 and score >= floor
        if finished or doubtful or waiting == room:
            for place in range(waiting):
                case = work.candidates[place]
                if case and work.screened[place] <= limit:
                    value = cost(work.terms, count, plan.tables, aggregation, points, tree.limits, case)
                    if value <= ceiling:
                        found = offer(ids, losses, found, case, value)
                work.candidates[place] = 0  # its score stays, and still bounds the k-th
            waiting = 0 if room == 1 else waiting if waiting < k else k
            if finished:
                break
            if found == k and room == 1:
                floor, limit = doubt(losses[0] / PARTS, error, count, aggregation)
        if level:
            # A group that can at best tie is worth opening only if it holds a lower id.
            worst = losses[0] if found == k else ceiling
            worst_id = ids[0] if found == k else NO_ID
            if doubtful and tree.lowest[slot] > worst_id:
                value = cost(work.terms, count, plan.tables, aggregation, points, tree.limits, -slot)
                if worse(value, tree.lowest[slot], worst, worst_id):
                    continue
            following = lanes.least_lane(left)
            if level == 1:
                ahead = tree.children[path[1], following] if scores[2, following] <= limit else entry
            level, group, opening = level - 1, entry, True
    return found


@kernel
def search(
    tree: Tree,
    points: np.ndarray,
    plan: Formula,
    queries: np.ndarray,
    skipped: np.ndarray,
    ceiling: float,
    prune: bool,
    work: Scratch,
    results: Results,
) -> None:
    """Each query's best cases in order. ``skipped`` is empty, or has an id for each query to pass over.

    Where bounds prune little, a scan is quicker. After such a query some are scanned, twice as many each time.
    """
    scans, patience = 0, 1
    for row in range(len(queries)):
        ids, losses, skip = results.ids[row], results.losses[row], skipped[row] if len(skipped) else 0
        before, pruning = work.path[SCREENED], prune and scans == 0
        found = nearest(tree, points, plan, queries[row], skip, ceiling, pruning, work, ids, losses)
        put_in_order(ids, losses, found)
        if not pruning:
            scans -= 1
        elif work.path[SCREENED] - before > 0.75 * tree.shape[BLOCKS] + 2 * WIDTH:
            scans, patience = patience, 2 * patience if patience < _MAX_SCANS else patience
        else:
            patience = 1
        if len(results.local):
            _local_similarities(points, plan.tables, work.terms, work.path[TERMS], ids, results.local[row])


@helper
def _local_similarities(
    points: np.ndarray, tables: np.ndarray, terms: np.ndarray, count: int, ids: np.ndarray, local: np.ndarray
) -> None:
    for place in range(len(ids)):
        for attribute in range(local.shape[1]):
            local[place, attribute] = math.nan
        for position in range(count if ids[place] else 0):
            term = terms[position]
            if term.kind < WITHIN:
                value = points[ids[place], term.column]
                lost = loss(term, tables, value, value, PRESENT if value == value else MISSING)
                local[place, term.place] = np.rint((1.0 - lost) * PARTS) / PARTS


@kernel
def score(
    tree: Tree, points: np.ndarray, plan: Formula, queries: np.ndarray, work: Scratch, results: Results
) -> None:
    """Fill in the losses of the cases that ``results`` already names."""
    for row in range(len(queries)):
        count, ids = prepare(plan, tree.origin, tree.coded, queries[row], work)[0], results.ids[row]
        for place in range(len(ids)):
            results.losses[row, place] = math.nan
            if count and ids[place]:
                results.losses[row, place] = cost(
                    work.terms, count, plan.tables, plan.aggregation, points, tree.limits, ids[place]
                )
        if len(results.local):
            _local_similarities(points, plan.tables, work.terms, count, ids, results.local[row])
