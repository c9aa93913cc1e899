"""The arrays of the search tree, and the kernels that keep its bounds tight."""

import math
from typing import NamedTuple

import numpy as np

from retrievers.kernels.compiled import helper, kernel
from retrievers.kernels.lanes import WIDTH
from retrievers.terms import MISSING, PRESENT, bit_of, greater, lesser

NO_ID = 2**31 - 1


class Tree(NamedTuple):
    """Blocks of up to `WIDTH` cases under nodes of up to `WIDTH` children, all blocks at one depth.

    Blocks and nodes count from 1, and 0 marks an empty lane. A *slot* is ``node * WIDTH + lane``.
    The float32 arrays hold values less ``origin``, and serve only to screen; `limits` is exact.
    """

    blocks: np.ndarray  # [block, column, lane] float32
    members: np.ndarray  # [block, lane] ids
    block_slots: np.ndarray  # [block] where its parent holds it
    boxes: np.ndarray  # [node, column, low | high | mask, lane] float32, the mask as raw bits
    children: np.ndarray  # [node, lane]
    node_slots: np.ndarray  # [node]; the root is held in slot 0
    limits: np.ndarray  # [slot, column, low | high | mask] float64
    lowest: np.ndarray  # [slot] the lowest id below
    origin: np.ndarray  # [column]
    coded: np.ndarray  # [column]
    shape: np.ndarray  # root, height, blocks in use, nodes in use


ROOT, HEIGHT, BLOCKS, NODES = range(4)


@helper
def _clear(limits: np.ndarray, slot: int) -> None:
    for column in range(limits.shape[1]):
        limits[slot, column, 0] = math.inf
        limits[slot, column, 1] = -math.inf
        limits[slot, column, 2] = 0


@kernel
def refit(
    tree: Tree, masks: np.ndarray, points: np.ndarray, groups: np.ndarray, level: int, top: int
) -> None:
    """Compute the bounds of these groups, and of their ancestors up to level ``top``. Blocks are level 0.

    ``masks`` is ``tree.boxes`` seen as whole numbers.
    """
    limits, columns = tree.limits, len(tree.origin)
    for position in range(len(groups)):
        group = np.int64(groups[position])
        for height in range(level, top + 1):
            slot = tree.node_slots[group] if height else tree.block_slots[group]
            _clear(limits, slot)
            lowest = NO_ID
            for lane in range(WIDTH):
                entry = tree.children[group, lane] if height else tree.members[group, lane]
                if not entry:
                    for column in range(0 if height else columns):  # a NaN left behind would spoil the screen
                        tree.blocks[group, column, lane] = 0
                    continue
                below = group * WIDTH + lane
                first = tree.lowest[below] if height else entry
                lowest = first if first < lowest else lowest
                for column in range(columns):
                    if height:
                        low, high = limits[below, column, 0], limits[below, column, 1]
                        mask = int(limits[below, column, 2])
                    else:
                        low = high = points[entry, column]
                        tree.blocks[group, column, lane] = low - tree.origin[column]
                        mask = MISSING if low != low else bit_of(low) if tree.coded[column] else PRESENT
                    limits[slot, column, 0] = lesser(low, limits[slot, column, 0])
                    limits[slot, column, 1] = greater(high, limits[slot, column, 1])
                    limits[slot, column, 2] = int(limits[slot, column, 2]) | mask
            tree.lowest[slot] = lowest
            group, place = slot // WIDTH, slot % WIDTH
            for column in range(columns):
                tree.boxes[group, column, 0, place] = limits[slot, column, 0] - tree.origin[column]
                tree.boxes[group, column, 1, place] = limits[slot, column, 1] - tree.origin[column]
                masks[group, column, 2, place] = int(limits[slot, column, 2])


@kernel
def best_block(tree: Tree, point: np.ndarray, scales: np.ndarray) -> int:
    """The block whose bounds, and whose ancestors' bounds, the point would stretch least."""
    group = tree.shape[ROOT]
    for _ in range(tree.shape[HEIGHT]):
        best, least = 0, math.inf
        for lane in range(WIDTH):
            if not tree.children[group, lane]:
                continue
            slot, stretch = group * WIDTH + lane, 0.0
            for column in range(len(point)):
                value, scale = point[column], scales[column]
                if scale == 0 or value != value:
                    continue
                low, high = tree.limits[slot, column, 0], tree.limits[slot, column, 1]
                if tree.coded[column]:
                    inside = low <= value <= high and int(tree.limits[slot, column, 2]) & bit_of(value) != 0
                    stretch += scale * (0.01 * (low != high) if inside else 1.0)
                elif low <= high:
                    # The small second part prefers the nearest among boxes that already hold the point.
                    outside = greater(greater(low - value, value - high), 0.0)
                    stretch += scale * (outside + 0.05 * abs(value - 0.5 * (low + high)))
                else:
                    stretch += 1.0
            if stretch < least or not best:
                best, least = tree.children[group, lane], stretch
        group = best
    return group
