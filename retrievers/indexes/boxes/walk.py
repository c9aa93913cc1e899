"""The search: best child first, skipping whatever cannot beat the k-th match."""

import math
from typing import NamedTuple

import numpy as np

from retrievers.indexes.boxes.best import put_in_order
from retrievers.indexes.boxes.screen import (
    Scratch,
    combine_lanes,
    is_plain,
    only_counts,
    prepare,
    screen_group,
    screen_other,
)
from retrievers.indexes.boxes.shortlist import (
    Goal,
    Standing,
    at_start,
    consider,
    drop_lost_ties,
    loses_the_tie,
    must_settle,
    room_for,
    settle,
)
from retrievers.indexes.boxes.tree import BLOCKS, HEIGHT, ROOT, Tree
from retrievers.kernels import lanes
from retrievers.kernels.compiled import helper, inlined, kernel
from retrievers.kernels.lanes import WIDTH
from retrievers.terms import MAXIMUM, MISSING, PARTS, PRESENT, WITHIN, Formula, cost, greater, loss

_MAX_SCANS = 32


class Results(NamedTuple):
    """The arrays that a kernel fills."""

    ids: np.ndarray  # [query, k], 0 where there is no match
    losses: np.ndarray  # [query, k] in PARTS
    local: np.ndarray  # [query, k, attribute], or empty


class Outcome(NamedTuple):
    """How one query went."""

    found: int  # cases in the heap
    terms: int  # of the formula, that the query gave
    opened: int  # blocks and nodes


class _Stop(NamedTuple):
    """The next group on the walk: a block at level 0, or a node. The group 0 ends it."""

    level: int
    group: int
    ahead: int  # the block that will probably come after, whose columns can be fetched meanwhile


@helper
def nearest(
    tree: Tree,
    points: np.ndarray,
    formula: Formula,
    query: np.ndarray,
    skipped: int,
    ceiling: float,
    enough: int,
    prune: bool,
    work: Scratch,
    ids: np.ndarray,
    losses: np.ndarray,
) -> Outcome:
    """Fill ``ids`` and ``losses`` with a heap of the best cases whose loss is at most ``ceiling``.

    With ``prune`` it walks down from the root. Without, it takes every block in turn. ``enough`` is as in
    `Queries`.
    """
    terms, screens, others, error = prepare(formula, tree.origin, tree.coded, query, work)
    if not terms:
        return Outcome(0, 0, 0)
    enough, counts, room = enough or len(ids), only_counts(work.terms, terms), room_for(len(ids))
    goal = Goal(
        points,
        tree.limits,
        formula.tables,
        formula.aggregation,
        terms,
        error,
        enough,
        counts,
        room,
        ceiling,
        ids,
        losses,
    )
    plain = is_plain(tree, formula.aggregation, work.terms, terms)
    standing, opened = at_start(goal, work), 0
    stop = _Stop(tree.shape[HEIGHT], tree.shape[ROOT], 0) if prune else _Stop(0, 1, 1)
    while stop.group:
        _open(tree, goal, work, screens, others, plain, stop, standing.limit)
        opened += 1
        if stop.level == 0:
            standing = _take_cases(tree, goal, work, standing, stop.group, skipped)
        if prune:
            stop, standing = _best_child_left(tree, goal, work, standing, stop.level)
        else:
            stop = _next_block(tree, stop.group)
    return Outcome(settle(goal, work, standing).found, terms, opened)


@inlined
def _open(
    tree: Tree, goal: Goal, work: Scratch, screens: int, others: int, plain: bool, stop: _Stop, limit: float
) -> None:
    """Screen a group, and keep the loss of each of its lanes at its level."""
    level, group, ahead = stop
    aggregation = goal.aggregation
    hopeful = 1.0 if aggregation == MAXIMUM else limit  # under a maximum, any term may save a case
    total = screen_group(tree, work.screens, screens, aggregation, plain, level, group, ahead, hopeful)
    for position in range(others):
        term, alive = work.terms[work.others[position]], lanes.at_most(total, hopeful)
        screen_other(tree, goal.points, goal.tables, term, level, group, alive, work.scores)
        own = lanes.load(work.scores, 0)
        total = combine_lanes(total, own, greater(term.weight, 1e-30), term.weight, aggregation)
    lanes.store(work.scores, (level + 1) * WIDTH, total)
    work.path[level] = group


@inlined
def _pop_lane(scores: np.ndarray, level: int) -> tuple[int, float]:
    """The best lane still unvisited in the group that is open at this level, and its loss."""
    left = lanes.load(scores, (level + 1) * WIDTH)
    lane = lanes.least_lane(left)
    screened = scores[level + 1, lane]
    lanes.store(scores, (level + 1) * WIDTH, lanes.without(left, lane))
    return lane, screened


@inlined
def _take_cases(
    tree: Tree, goal: Goal, work: Scratch, standing: Standing, block: int, skipped: int
) -> Standing:
    """Consider the open block's cases, best first, while they are within the limit."""
    while True:
        drop_lost_ties(goal, work, standing, 0, tree.members)
        lane, screened = _pop_lane(work.scores, 0)
        if not screened <= standing.limit:
            return standing
        case = np.int64(tree.members[block, lane])
        if case != skipped:
            standing = consider(goal, work, standing, case, screened)
            if must_settle(goal, work, standing):
                standing = settle(goal, work, standing)


@inlined
def _best_child_left(
    tree: Tree, goal: Goal, work: Scratch, standing: Standing, level: int
) -> tuple[_Stop, Standing]:
    """The best child worth opening in the lowest open node, going up from those that have none."""
    level = level if level else 1
    while level <= tree.shape[HEIGHT]:
        node = work.path[level]
        drop_lost_ties(goal, work, standing, level, tree.lowest)
        lane, screened = _pop_lane(work.scores, level)
        if not screened <= standing.limit:
            level += 1
            continue
        # It may only tie, and that takes exact scores to tell.
        if standing.floor <= screened < standing.tie and not goal.counts:
            standing = settle(goal, work, standing)
            slot = node * WIDTH + lane
            if loses_the_tie(goal, work, standing.found, slot, tree.lowest[slot]):
                continue
        child = ahead = np.int64(tree.children[node, lane])
        if level == 1:
            following = lanes.least_lane(lanes.load(work.scores, 2 * WIDTH))
            if work.scores[2, following] <= standing.limit:
                ahead = np.int64(tree.children[node, following])
        return _Stop(level - 1, int(child), int(ahead)), standing
    return _Stop(0, 0, 0), standing


@inlined
def _next_block(tree: Tree, block: int) -> _Stop:
    following = block + 1
    return _Stop(0, following if following < tree.shape[BLOCKS] else 0, following + 1)


@kernel
def search(
    tree: Tree,
    points: np.ndarray,
    formula: Formula,
    queries: np.ndarray,
    skipped: np.ndarray,
    ceilings: np.ndarray,
    enough: int,
    prune: bool,
    work: Scratch,
    results: Results,
) -> int:
    """Each query's best cases in order. Returns how many groups were opened.

    ``skipped`` is empty, or has an id for each query to pass over. ``ceilings`` has one loss for all, or one for
    each. Where bounds prune little, a scan is quicker. So after such a query some are scanned, twice as many each time.
    """
    scans, patience, opened = 0, 1, 0
    for row in range(len(queries)):
        ids, losses, skip = results.ids[row], results.losses[row], skipped[row] if len(skipped) else 0
        ceiling = np.rint(ceilings[row if len(ceilings) > 1 else 0] * PARTS)
        pruning = prune and scans == 0
        outcome = nearest(
            tree, points, formula, queries[row], skip, ceiling, enough, pruning, work, ids, losses
        )
        put_in_order(ids, losses, outcome.found)
        opened += outcome.opened
        if not pruning:
            scans -= 1
        elif outcome.opened > 0.75 * tree.shape[BLOCKS] + 2 * WIDTH:
            scans, patience = patience, 2 * patience if patience < _MAX_SCANS else patience
        else:
            patience = 1
        if len(results.local):
            local_similarities(points, formula.tables, work.terms, outcome.terms, ids, results.local[row])
    return opened


@helper
def local_similarities(
    points: np.ndarray, tables: np.ndarray, terms: np.ndarray, count: int, ids: np.ndarray, local: np.ndarray
) -> None:
    """Fill ``local``, [case, attribute], for the cases with these ``ids``, by the first ``count`` of the ``terms``."""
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
    tree: Tree, points: np.ndarray, formula: Formula, queries: np.ndarray, work: Scratch, results: Results
) -> None:
    """Fill in the losses of the cases that ``results`` already names."""
    for row in range(len(queries)):
        count, ids = prepare(formula, tree.origin, tree.coded, queries[row], work)[0], results.ids[row]
        for place in range(len(ids)):
            results.losses[row, place] = math.nan
            if count and ids[place]:
                results.losses[row, place] = cost(
                    work.terms, count, formula.tables, formula.aggregation, points, tree.limits, ids[place]
                )
        if len(results.local):
            local_similarities(points, formula.tables, work.terms, count, ids, results.local[row])
