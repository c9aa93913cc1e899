"""One query's best cases while the walk is under way.

Most cases that lead for a while are overtaken. So they wait in a list, by their screened loss, and get their exact
score only when the list is full, a tie must be broken, or the search ends.
"""

import math
from typing import NamedTuple

import numpy as np

from retrievers.indexes.boxes.best import enlist, offer, worse
from retrievers.indexes.boxes.screen import WAITING, Scratch, doubt
from retrievers.indexes.boxes.tree import NO_ID
from retrievers.kernels import lanes
from retrievers.kernels.compiled import inlined
from retrievers.kernels.lanes import WIDTH
from retrievers.terms import EUCLIDEAN, PARTS, cost, lesser

_SPARE = 8  # places on the list past a quarter more than k, for cases too close to tell apart


class Goal(NamedTuple):
    """What one query looks for, how a case or group is scored, and where the best go."""

    points: np.ndarray
    limits: np.ndarray  # the tree's exact bounds
    tables: np.ndarray
    aggregation: int
    terms: int  # how many of the scratch's terms the query gives
    error: float  # the most that a screened loss can be off
    enough: int  # past this many cases, only ties are wanted. It is at most k
    counts: bool  # see `only_counts`
    room: int  # how many cases may wait; see `room_for`
    ceiling: float  # the greatest loss that a match may have
    ids: np.ndarray  # [k] a heap, with the worst of the best on top
    losses: np.ndarray  # [k]


class Standing(NamedTuple):
    """How far the search has come. ``floor``, ``limit`` and ``tie`` are screened losses."""

    found: int  # cases in the heap
    floor: float  # from here up, something might only tie with the k-th case
    limit: float  # above this, it cannot even tie
    tie: float  # from here up, it is certain to tie at best
    tie_id: int  # and loses the tie with a higher id than this


@inlined
def room_for(k: int) -> int:
    """The length of the list, or 0 for a k so large that keeping one in order would cost more than it saves."""
    room = (k + k // 4 + _SPARE + WIDTH - 1) // WIDTH * WIDTH
    return room if room <= WAITING else 0


@inlined
def at_start(goal: Goal, work: Scratch) -> Standing:
    """Empty the list, and return the standing when nothing has been found."""
    for start in range(0, goal.room or 1, WIDTH):
        lanes.store(work.screened, start, lanes.repeat(math.inf))
    floor, limit = doubt(goal.ceiling / PARTS, goal.error, goal.terms, goal.aggregation)
    return Standing(0, floor, limit, math.inf, NO_ID)


@inlined
def consider(goal: Goal, work: Scratch, standing: Standing, case: int, screened: float) -> Standing:
    """Put a case on the list, and tighten the limits by the last there that is needed."""
    found, floor, limit, tie, tie_id = standing
    if not goal.room:
        work.candidates[0], work.screened[0] = case, screened
        return standing
    enlist(work.candidates, work.screened, goal.room, case, screened)
    lanes.prefetch(goal.points, case * goal.points.shape[1])
    lanes.prefetch(goal.points, (case + 1) * goal.points.shape[1] - 1)
    last_needed, kth = float(work.screened[np.uint64(goal.enough - 1)]), np.uint64(len(goal.ids) - 1)
    if last_needed < math.inf:
        last_needed = math.sqrt(last_needed) if goal.aggregation == EUCLIDEAN else last_needed
        low, high = doubt(last_needed, goal.error, goal.terms, goal.aggregation)
        floor, limit = lesser(low, floor), lesser(high, limit)
        if goal.counts and work.screened[kth] <= limit:
            tie, tie_id = low, int(work.candidates[kth])
    return Standing(found, floor, limit, tie, tie_id)


@inlined
def must_settle(goal: Goal, work: Scratch, standing: Standing) -> bool:
    """Whether the list is full, or holds enough cases that may be perfect, in which case only ids rank them."""
    if not goal.room:
        return True
    if goal.counts:  # the list is in its final order, so what falls off is not missed
        return False
    return (work.screened[np.uint64(goal.room - 1)] <= standing.limit) | (standing.floor == 0)


@inlined
def settle(goal: Goal, work: Scratch, standing: Standing) -> Standing:
    """Score the waiting cases exactly, and move the best of them to the heap."""
    found, floor, limit, tie, tie_id = standing
    k, waiting, scored, value = len(goal.ids), 0, -1.0, 0.0
    for start in range(0, goal.room or 1, WIDTH):
        waiting += lanes.first_bit(~lanes.at_most(lanes.load(work.screened, start), limit))
    for place in range(waiting - 1, -1, -1):
        case = np.int64(work.candidates[place])
        if case:
            if not (goal.counts and work.screened[place] == scored):  # the same count has the same loss
                scored = np.float64(work.screened[place])
                value = cost(
                    work.terms, goal.terms, goal.tables, goal.aggregation, goal.points, goal.limits, case
                )
            if value <= goal.ceiling:
                found = offer(goal.ids, goal.losses, found, case, value)
        work.candidates[place] = 0
        if place >= k or not goal.room:  # the first k stay, and still bound the k-th
            work.screened[place] = math.inf
    if found == k:
        low, high = doubt(goal.losses[0] / PARTS, goal.error, goal.terms, goal.aggregation)
        floor, limit = lesser(low, floor), lesser(high, limit)
        if goal.counts or goal.losses[0] == 0:
            tie, tie_id = low, goal.ids[0]
    return Standing(found, floor, limit, tie, tie_id)


@inlined
def drop_lost_ties(goal: Goal, work: Scratch, standing: Standing, level: int, ids: np.ndarray) -> None:
    """Close the lanes of the open group at this ``level`` that can at best tie, and whose ``ids`` are too high."""
    if standing.tie < math.inf:
        scores, closed = lanes.load(work.scores, (level + 1) * WIDTH), lanes.repeat(math.inf)
        own_ids = lanes.load(ids, work.path[level] * WIDTH)
        by_id = lanes.where_less(lanes.repeat_bits(standing.tie_id), own_ids, closed, scores)
        scores = lanes.where_less(scores, lanes.repeat(standing.tie), scores, by_id)
        lanes.store(work.scores, (level + 1) * WIDTH, scores)


@inlined
def loses_the_tie(goal: Goal, work: Scratch, found: int, slot: int, lowest_id: int) -> bool:
    """Whether the group in ``slot`` can at best tie with the k-th case, and holds no lower id."""
    is_whole = found == len(goal.ids)
    worst = goal.losses[0] if is_whole else goal.ceiling
    worst_id = goal.ids[0] if is_whole else NO_ID
    if lowest_id <= worst_id:
        return False
    bound = cost(work.terms, goal.terms, goal.tables, goal.aggregation, goal.points, goal.limits, -slot)
    return worse(bound, lowest_id, worst, worst_id)
