"""What packing a tree afresh needs, apart from the cuts."""

from typing import Protocol

import numpy as np

from retrievers.indexes.boxes.tree import Tree
from retrievers.kernels.lanes import WIDTH


class Points(Protocol):
    """``values`` has a row for each id, and may be swapped for a larger array at any time."""

    values: np.ndarray
    coded: np.ndarray


def anchors_of(points: Points, ids: np.ndarray, groups: np.ndarray, importance: np.ndarray) -> np.ndarray:
    """Where the last cut takes each point to lie: at the mean of its group, so that only a category parts them."""
    ids = ids[ids < len(groups)]
    ids = ids[groups[ids] > 0]
    if not len(ids):
        return points.values
    anchors, members = points.values.copy(), groups[ids]
    sizes = np.bincount(members)[members]
    for column in np.flatnonzero((importance > 0) & ~points.coded).tolist():
        anchors[ids, column] = np.bincount(members, anchors[ids, column])[members] / sizes
    return anchors


def empty_tree(points: Points, ids: np.ndarray) -> Tree:
    """A tree with no room yet, whose origin suits the points with these ``ids``."""
    columns = len(points.coded)
    # Screening near a typical value keeps float32 precise for timestamps and the like.
    origin = np.zeros(columns)
    if len(ids):
        sample = np.sort(points.values[ids[:: len(ids) // 64 + 1]], axis=0)  # NaN goes last
        middle = sample[np.isfinite(sample).sum(axis=0) // 2, range(columns)]
        origin = np.where(points.coded, 0.0, np.nan_to_num(middle))
    return Tree(
        blocks=np.zeros((0, columns, WIDTH), np.float32),
        members=np.zeros((0, WIDTH), np.int32),
        block_slots=np.zeros(0, np.int64),
        boxes=np.zeros((0, columns, 3, WIDTH), np.float32),
        children=np.zeros((0, WIDTH), np.int32),
        node_slots=np.zeros(0, np.int64),
        limits=np.zeros((0, columns, 3)),
        lowest=np.zeros(0, np.int32),
        origin=origin,
        coded=points.coded,
        shape=np.zeros(4, np.int64),
    )


def in_order_of_id(order: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """``order`` with each block's ids rising, so that of cases that tie, those that will win come first."""
    blocks = np.cumsum(depths > 0) << 32
    return np.sort(blocks + order) - blocks


def levels_of(depths: np.ndarray) -> list[np.ndarray]:
    """Group blocks into nodes along the cuts that made them. For each level, where its nodes start."""
    levels: list[np.ndarray] = []
    while len(depths) > 1 or not levels:
        starts, waiting = [], [(0, len(depths))]
        while waiting:
            start, end = waiting.pop()
            if end - start <= WIDTH:
                starts.append(start)
                continue
            # Keeping clear of the ends stops a run of lopsided cuts from making a tall tree.
            middle = start + 2 + int(depths[start + 2 : end - 1].argmin())
            waiting += [(middle, end), (start, middle)]
        levels.append(np.array(starts))
        depths = depths[levels[-1]]
    return levels
