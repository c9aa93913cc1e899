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
from retrievers.terms import EUCLIDEAN, PARTS, cost, lesser


class Goal(NamedTuple):
    """What one query looks for, how a case or group is scored, and where the best go."""

    points: np.ndarray
    limits: np.ndarray  # the tree's exact bounds
    tables: np.ndarray
    aggregation: int
    terms: int  # how many of the scratch's terms the query gives
    error: float  # the most that a screened loss can be off
    ceiling: float  # the greatest loss that a match may have
    ids: np.ndarray  # [k] a heap, with the worst of the best on top
    losses: np.ndarray  # [k]


class Standing(NamedTuple):
    """How far the search has come. ``floor`` and ``limit`` are screened losses."""

    found: int  # cases in the heap
    waiting: int  # cases in the list
    floor: float  # from here up, something might only tie with the k-th case
    limit: float  # above this, it cannot even tie


@inlined
def at_start(goal: Goal) -> Standing:
    """The standing when nothing has been found."""
    floor, limit = doubt(goal.ceiling / PARTS, goal.error, goal.terms, goal.aggregation)
    return Standing(0, 0, floor, limit)


@inlined
def _room(goal: Goal) -> int:
    """How many cases may wait. For a large k, keeping a list in order would cost more than it saves."""
    return WAITING if 2 * len(goal.ids) <= WAITING else 1


@inlined
def consider(goal: Goal, work: Scratch, standing: Standing, case: int, screened: float) -> Standing:
    """Put a case on the list, and tighten the limits by the k-th there."""
    found, waiting, floor, limit = standing
    k, width = len(goal.ids), goal.points.shape[1]
    enlist(work.candidates, work.screened, waiting, case, screened)
    lanes.prefetch(goal.points, case * width)
    lanes.prefetch(goal.points, (case + 1) * width - 1)
    waiting += 1
    if waiting >= k and _room(goal) > 1:
        kth = work.screened[k - 1]
        kth = math.sqrt(kth) if goal.aggregation == EUCLIDEAN else kth
        low, high = doubt(kth, goal.error, goal.terms, goal.aggregation)
        floor, limit = lesser(low, floor), lesser(high, limit)
        while work.screened[waiting - 1] > limit and waiting > k:
            waiting -= 1
    return Standing(found, waiting, floor, limit)


@inlined
def is_full(goal: Goal, standing: Standing) -> bool:
    """Whether the list must be settled before it takes another case."""
    return standing.waiting == _room(goal)


@inlined
def settle(goal: Goal, work: Scratch, standing: Standing) -> Standing:
    """Score the waiting cases exactly, and move the best of them to the heap."""
    found, waiting, floor, limit = standing
    k = len(goal.ids)
    for place in range(waiting):
        case = work.candidates[place]
        if case and work.screened[place] <= limit:
            value = cost(
                work.terms, goal.terms, goal.tables, goal.aggregation, goal.points, goal.limits, case
            )
            if value <= goal.ceiling:
                found = offer(goal.ids, goal.losses, found, case, value)
        work.candidates[place] = 0  # its screened loss stays, and still bounds the k-th
    if _room(goal) > 1:
        return Standing(found, waiting if waiting < k else k, floor, limit)
    if found == k:
        floor, limit = doubt(goal.losses[0] / PARTS, goal.error, goal.terms, goal.aggregation)
    return Standing(found, 0, floor, limit)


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
