"""The kernels do not check their indexes, so a tree from a cache must be shown to stay inside its arrays."""

import numpy as np

from retrievers.indexes.boxes.tree import Tree
from retrievers.kernels.lanes import WIDTH

_MAX_HEIGHT = 15


def is_sound(tree: Tree, points: np.ndarray, importance: np.ndarray) -> bool:
    """Whether ``tree`` can safely be walked and changed, with these ``points`` and each column's ``importance``."""
    rows, columns = points.shape
    return (
        importance.shape == (columns,)
        and _has_its_shapes(tree, columns)
        and _inside(tree.members, rows)
        and _inside(np.append(tree.block_slots, tree.node_slots), len(tree.children) * WIDTH)
        and _leads_to_blocks(tree)
    )


def _has_its_shapes(tree: Tree, columns: int) -> bool:
    blocks, nodes = len(tree.members), len(tree.children)
    shapes = [
        (tree.blocks, (blocks, columns, WIDTH)),
        (tree.members, (blocks, WIDTH)),
        (tree.block_slots, (blocks,)),
        (tree.boxes, (nodes, columns, 3, WIDTH)),
        (tree.children, (nodes, WIDTH)),
        (tree.node_slots, (nodes,)),
        (tree.limits, (len(tree.limits), columns, 3)),
        (tree.origin, (columns,)),
        (tree.coded, (columns,)),
    ]
    has_slots = min(len(tree.limits), len(tree.lowest)) >= nodes * WIDTH
    return has_slots and all(array.shape == shape for array, shape in shapes)


def _leads_to_blocks(tree: Tree) -> bool:
    blocks, nodes = len(tree.members), len(tree.children)
    root, height, used_blocks, used_nodes = tree.shape.tolist()
    if not (0 < height <= _MAX_HEIGHT and 1 < used_blocks <= blocks and used_nodes <= nodes):
        return False
    groups = np.array([root])
    for _ in range(height):
        if len(groups) > nodes or not _inside(groups, nodes):
            return False
        children = tree.children[groups]
        groups = children[children != 0]
    return _inside(groups, blocks)


def _inside(indexes: np.ndarray, end: int) -> bool:
    return bool(indexes.min(initial=0) >= 0 and indexes.max(initial=0) < end)
