"""The kernel that builds covers. Distances on the sphere stand in for inner products: ⟨a, x⟩ = R² − |a − x|² / 2."""

import math
from typing import NamedTuple

import numpy as np

from retrievers.indexes.boxes.screen import Scratch
from retrievers.indexes.boxes.tree import Tree
from retrievers.indexes.boxes.walk import nearest
from retrievers.kernels.compiled import helper, kernel
from retrievers.kernels.lanes import WIDTH
from retrievers.terms import PARTS, Formula

POINT = 1e-24  # the squared radius of a cover that holds a single spot
_MOVES = 8
_ANYWHERE = 1e40


class Covering(NamedTuple):
    """The arrays that `add_covers` works in. They carry its progress from one call to the next."""

    seeds: np.ndarray  # ids by class, each class starting nearest the centre of all cases
    turns: np.ndarray  # [class] the range of its seeds still to try
    owners: np.ndarray  # [id] its cover; 0 while it has none, -1 if an identical case of another class has it
    centres: np.ndarray  # [cover]; the last column is the class
    squared_radii: np.ndarray  # [cover]
    progress: np.ndarray  # covers made, whose turn it is, classes left, cases covered
    trial: np.ndarray  # the centre being tried
    found: np.ndarray  # the ids that the latest search found
    losses: np.ndarray  # their distances from the trial, times PARTS
    kept: np.ndarray  # the ids that the best trial so far covers


@helper
def _majority(points: np.ndarray, ids: np.ndarray, count: int, column: int) -> float:
    """The value that most of these cases share, if there is one (Boyer and Moore's vote)."""
    leader, lead = 0.0, 0
    for place in range(count):
        if not lead:
            leader = points[ids[place], column]
        lead += 1 if points[ids[place], column] == leader else -1
    return leader


@helper
def _move_to_centroid(
    points: np.ndarray, coded: np.ndarray, ids: np.ndarray, count: int, radius: float, centre: np.ndarray
) -> None:
    length = 0.0
    for column in range(len(centre) - 1):
        if coded[column]:
            centre[column] = _majority(points, ids, count, column)
            continue
        total = 0.0
        for place in range(count):
            total += points[ids[place], column]
        centre[column] = total
        length += total * total
    for column in range(len(centre) - 1):
        if not coded[column]:
            centre[column] *= radius / math.sqrt(length)


@kernel
def add_covers(
    tree: Tree,
    points: np.ndarray,
    formula: Formula,
    work: Scratch,
    state: Covering,
    radius: float,
    places: np.ndarray,
    until: int,
) -> None:
    """Make covers, a class at a time in turn, until ``until`` cases are covered.

    A cover starts at a seed, and moves to the centroid of its cases for as long as that gains some.
    ``points`` is [id, coordinate], on a sphere of this ``radius``, with the class in the last column.
    If ``places`` gives each case's slot, covered cases leave the tree and no longer bound later covers.
    """
    owners, turns = state.owners, state.turns
    trial, found, losses, kept = state.trial, state.found, state.losses, state.kept
    cover, turn, classes, covered = state.progress[0], state.progress[1], state.progress[2], state.progress[3]
    last, no_one, prune = len(trial) - 1, 0, True
    while classes and covered < until:
        turn %= classes
        while turns[turn, 0] < turns[turn, 1] and owners[state.seeds[turns[turn, 0]]]:
            turns[turn, 0] += 1
        if turns[turn, 0] == turns[turn, 1]:
            classes -= 1
            turns[turn, 0], turns[turn, 1] = turns[classes, 0], turns[classes, 1]
            continue
        seed = state.seeds[turns[turn, 0]]
        label, size = points[seed, last], 0
        cover, turn = cover + 1, turn + 1
        for column in range(last):
            trial[column] = points[seed, column]
        for _ in range(_MOVES):
            trial[last] = label
            bounded = nearest(
                tree, points, formula, trial, no_one, _ANYWHERE, 0, prune, work, found[:1], losses[:1]
            ).found
            rival = losses[0] if bounded else _ANYWHERE
            clash = rival <= 2  # an identical problem has another class
            if clash and size:
                break
            trial[last] = math.nan
            inside = nearest(
                tree,
                points,
                formula,
                trial,
                no_one,
                2.0 if clash else rival - 2,
                0,
                prune,
                work,
                found,
                losses,
            ).found
            gained, farthest = 0, 0.0
            for place in range(inside):
                if not owners[found[place]]:
                    found[gained] = found[place]
                    gained += 1
                    farthest = losses[place] if losses[place] > farthest else farthest
            if gained <= size:
                break
            size = gained
            for place in range(size):
                kept[place] = found[place]
            for column in range(last):
                state.centres[cover, column] = trial[column]
            # The threshold lies midway between the two inner products.
            rival = rival if bounded else 2 * farthest + 1e-3 * PARTS
            state.squared_radii[cover] = (
                POINT if clash else (rival * rival + farthest * farthest) / (2 * PARTS * PARTS)
            )
            if clash:
                label = _majority(points, kept, size, last)
            if clash or size == 1:
                break
            _move_to_centroid(points, tree.coded, kept, size, radius, trial)
        state.centres[cover, last] = label
        covered += size
        for place in range(size):
            case = kept[place]
            owners[case] = cover if points[case, last] == label else -1
            if len(places):
                tree.members[places[case] // WIDTH, places[case] % WIDTH] = 0
    state.progress[0], state.progress[1], state.progress[2], state.progress[3] = cover, turn, classes, covered
