"""The search tree over a matrix of points: building it, keeping it in step, and querying it."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Protocol

import numba
import numpy as np

from casebase.arrays import with_room
from casebase.store.cache import Arrays
from retrievers.indexes.boxes import walk
from retrievers.indexes.boxes.cutting import cut
from retrievers.indexes.boxes.screen import Scratch, new_scratch
from retrievers.indexes.boxes.tree import BLOCKS, HEIGHT, NO_ID, NODES, ROOT, Tree, best_block, refit
from retrievers.indexes.boxes.walk import Results
from retrievers.kernels.lanes import WIDTH
from retrievers.terms import PARTS, Formula

ANY_LOSS = 1e30
_NO_SKIPS = np.zeros(0, np.int64)
_NO_LOCAL = np.zeros((0, 0, 0))
_THREAD_BATCH = 128
_scratches = threading.local()

# Given the ids to lay out: a matrix, by id, of their anchors (see `cut`), and each column's importance.
Placement = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Points(Protocol):
    """``values`` has a row for each id, and may be swapped for a larger array at any time."""

    values: np.ndarray
    coded: np.ndarray


class Layout:
    """Results never depend on the layout; only their speed does."""

    def __init__(self, points: Points, placement: Placement, content: np.ndarray | Arrays) -> None:
        """``content`` is the ids to hold, or a saved `state`. Raises ValueError for a state that does not fit."""
        self.points, self._placement = points, placement
        self.revision = 0
        if isinstance(content, np.ndarray):
            self.repack(content)
        else:
            self.tree = Tree(*(content[name] for name in Tree._fields))
            self._places, self._scales, self._tally = content["places"], content["scales"], content["tally"]
            self._verify()

    def state(self) -> Arrays:
        return self.tree._asdict() | {"places": self._places, "scales": self._scales, "tally": self._tally}

    def ids(self) -> np.ndarray:
        return np.flatnonzero(self._places)

    def extent(self) -> np.ndarray:
        """For each column the least value, the greatest, and the mask of all."""
        return self.tree.limits[0]

    def repack(self, ids: np.ndarray) -> None:
        anchors, self._scales = self._placement(ids)
        order, depths = cut(self.points.values, anchors, ids, self.points.coded, self._scales, True)
        starts = np.concatenate([[0], np.flatnonzero(depths)])
        levels = _levels(np.append(0, depths[starts[1:]]))
        self.tree = _empty_tree(self.points, ids)
        self._reserve(len(starts) + 1, sum(map(len, levels)) + 1)
        self._places = with_room(np.zeros(0, np.int64), len(self.points.values))
        self._tally = np.array([len(ids), 0])  # cases at the last packing, and changes since
        entries, first_node = order, 1
        for level, firsts in enumerate([starts, *levels]):
            groups = np.arange(len(firsts)) + (first_node if level else 1)
            sizes = np.diff(firsts, append=len(entries))
            slots = np.repeat(groups * WIDTH - firsts, sizes) + np.arange(len(entries))
            self._hold(level, slots, entries)
            if level:
                self._refit(entries, level - 1, level - 1)
                first_node += len(groups)
            entries = groups
        self.tree.shape[:] = entries[0], len(levels), len(starts) + 1, first_node
        self._refit(entries, len(levels), len(levels))

    def add(self, ids: np.ndarray) -> None:
        """Take in points. The layout repacks after a quarter of it has changed, a constant cost per change."""
        self._places = with_room(self._places, len(self.points.values))
        if self._worn(len(ids)):
            self.repack(np.union1d(self.ids(), ids))
            return
        for case_id in ids.tolist():
            self._insert(0, best_block(self.tree, self.points.values[case_id], self._scales), case_id)

    def remove(self, ids: np.ndarray) -> None:
        ids = ids[ids < len(self._places)]
        slots = self._places[ids]
        slots = slots[slots > 0]
        self._places[ids] = 0
        if self._worn(len(slots)):
            self.repack(self.ids())
        elif len(slots):
            self.tree.members.reshape(-1)[slots] = 0
            self._refit(np.unique(slots // WIDTH), 0)

    def search(
        self,
        plan: Formula,
        queries: np.ndarray,
        k: int,
        *,
        skipped: np.ndarray | None = None,
        ceiling: float = ANY_LOSS,
        prune: bool = True,
        local: int | None = None,
    ) -> Results:
        """The k cases of least loss for each query, none above ``ceiling``. Large batches use all threads.

        ``local`` is the number of attributes to give similarities for.
        """
        rows, terms = len(queries), len(plan.terms)
        results = _results(np.empty((rows, k), np.int64), local)
        skips = _NO_SKIPS if skipped is None else skipped
        ceiling = float(round(ceiling * PARTS))

        def run(part: slice) -> None:
            mine = Results(*(array[part] for array in results))
            walk.search(
                self.tree,
                self.points.values,
                plan,
                queries[part],
                skips[part],
                ceiling,
                prune,
                scratch(terms),
                mine,
            )

        threads = numba.config.NUMBA_NUM_THREADS
        if rows < 2 * _THREAD_BATCH or threads == 1:
            walk.search(
                self.tree, self.points.values, plan, queries, skips, ceiling, prune, scratch(terms), results
            )
        else:
            size = max(_THREAD_BATCH, rows // (8 * threads))
            _run_on_threads(run, [slice(start, start + size) for start in range(0, rows, size)], threads)
        return results

    def score(self, plan: Formula, queries: np.ndarray, ids: np.ndarray, local: int | None) -> Results:
        results = _results(np.ascontiguousarray(ids, np.int64), local)
        if not _inside(results.ids, len(self.points.values)):
            raise ValueError("not the id of a case")
        walk.score(self.tree, self.points.values, plan, queries, scratch(len(plan.terms)), results)
        return results

    def sample(self, size: int, seed: int) -> np.ndarray:
        """About this many ids at random, in time that does not grow with the layout."""
        slots = np.random.default_rng(seed).integers(WIDTH, self.tree.shape[BLOCKS] * WIDTH, 2 * size)
        return np.setdiff1d(self.tree.members.reshape(-1)[slots], [0]).astype(np.int64)

    def _worn(self, changes: int) -> bool:
        self._tally[1] += changes
        packed, changed = self._tally.tolist()
        return bool(changes and (changed > packed // 4 + WIDTH or changes > packed // 32 + WIDTH))

    def _reserve(self, blocks: int, nodes: int) -> None:
        tree = self.tree
        if blocks > len(tree.members):
            grown = {
                name: with_room(getattr(tree, name), blocks) for name in ("blocks", "members", "block_slots")
            }
            tree = tree._replace(**grown)
        if nodes > len(tree.children):
            grown = {
                name: with_room(getattr(tree, name), nodes) for name in ("boxes", "children", "node_slots")
            }
            slots = len(grown["children"]) * WIDTH
            tree = tree._replace(
                **grown, limits=with_room(tree.limits, slots), lowest=with_room(tree.lowest, slots, NO_ID)
            )
        self.tree = tree

    def _hold(self, level: int, slots: np.ndarray | int, entries: np.ndarray | int) -> None:
        """Put cases (at level 0) or groups in these slots, and let each know where it is."""
        tree = self.tree
        (tree.children if level else tree.members).reshape(-1)[slots] = entries
        (self._places, tree.block_slots, tree.node_slots)[min(level, 2)][entries] = slots

    def _refit(self, groups: np.ndarray, level: int, top: int | None = None) -> None:
        tree = self.tree
        top = int(tree.shape[HEIGHT]) if top is None else top
        refit(tree, tree.boxes.view(np.uint32), self.points.values, groups.astype(np.int64), level, top)
        self.revision += 1

    def _new_group(self, level: int) -> int:
        shape = self.tree.shape
        shape[NODES if level else BLOCKS] += 1
        self._reserve(shape[BLOCKS], shape[NODES])
        return int(shape[NODES if level else BLOCKS]) - 1

    def _insert(self, level: int, group: int, entry: int) -> None:
        """Add a case to a block or a child to a node. A full group splits in two, as in a B-tree."""
        held = (self.tree.children if level else self.tree.members)[group]
        lane = int(held.argmin())
        if not held[lane]:
            self._hold(level, group * WIDTH + lane, entry)
            self._refit(np.array([entry if level else group]), max(level - 1, 0))
            return
        entries = np.array([*held.tolist(), entry])
        centres = self._centres(level, entries)
        order, depths = cut(centres, centres, np.arange(WIDTH + 1), self.points.coded, self._scales, False)
        held[:] = 0
        sibling = self._new_group(level)
        # Those before the cut go back into the group, and the rest into its sibling.
        slots, kept = np.arange(WIDTH + 1), int(depths.argmax())
        slots[:kept] += group * WIDTH
        slots[kept:] += sibling * WIDTH - kept
        self._hold(level, slots, entries[order])
        if level:
            self._refit(entries, level - 1, level - 1)
        if level == self.tree.shape[HEIGHT]:
            root = self._new_group(level + 1)
            self.tree.shape[[ROOT, HEIGHT]] = root, level + 1
            self._hold(level + 1, root * WIDTH, group)
        held_in = self.tree.node_slots if level else self.tree.block_slots
        self._insert(level + 1, int(held_in[group]) // WIDTH, sibling)
        self._refit(np.array([group]), level)

    def _centres(self, level: int, entries: np.ndarray) -> np.ndarray:
        if not level:
            return self.points.values[entries]
        self._hold(level, 1, entries[-1])  # the newcomer has no slot yet; the unused node 0 lends one
        self._refit(entries[-1:], level - 1, level - 1)
        slots = (self.tree.block_slots if level == 1 else self.tree.node_slots)[entries]
        low, high = self.tree.limits[slots, :, 0], self.tree.limits[slots, :, 1]
        with np.errstate(invalid="ignore"):
            return np.where(low <= high, np.where(self.points.coded, low, (low + high) / 2), np.nan)

    def _verify(self) -> None:
        """The kernels do not check their indexes, so a saved tree must stay inside its arrays."""
        tree, (rows, columns) = self.tree, self.points.values.shape
        blocks, nodes = len(tree.members), len(tree.children)
        root, height, used_blocks, used_nodes = tree.shape.tolist()
        groups = np.array([root])
        sound = (
            tree.blocks.shape
            == (blocks, columns, WIDTH)
            == (len(tree.block_slots), len(self._scales), tree.members.shape[1])
            and tree.boxes.shape
            == (nodes, columns, 3, WIDTH)
            == (len(tree.node_slots), len(tree.origin), 3, tree.children.shape[1])
            and tree.limits.shape[1:] == (len(tree.coded), 3) == (columns, 3)
            and min(len(tree.limits), len(tree.lowest)) >= nodes * WIDTH
            and _inside(tree.members, rows)
            and _inside(np.append(tree.block_slots, tree.node_slots), nodes * WIDTH)
            and 0 < height < 16
            and 1 < used_blocks <= blocks
            and used_nodes <= nodes
        )
        for _ in range(height):
            if sound := sound and _inside(groups, nodes) and len(groups) <= nodes:
                groups = tree.children[groups][tree.children[groups] != 0]
        if not (sound and _inside(groups, blocks)):
            raise ValueError("the saved layout does not fit these cases")


def scratch(terms: int) -> Scratch:
    """This thread's working memory."""
    work = getattr(_scratches, "work", None)
    if work is None or len(work.terms) < terms:
        work = _scratches.work = new_scratch(terms + 16)
    return work


def _run_on_threads(run: Callable[[slice], None], parts: list[slice], threads: int) -> None:
    futures: list[Future[None]] = []
    try:
        for part in parts:
            futures.append(_pool(os.getpid(), threads).submit(run, part))
        for future in futures:
            future.result()
    finally:  # after Ctrl-C, no kernel may still be reading a tree that the caller goes on to change
        wait([future for future in futures if not future.cancel()])


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool without its threads."""
    return ThreadPoolExecutor(threads)


def _results(ids: np.ndarray, local: int | None) -> Results:
    return Results(ids, np.empty(ids.shape), _NO_LOCAL if local is None else np.empty((*ids.shape, local)))


def _inside(indexes: np.ndarray, end: int) -> bool:
    return bool(indexes.min(initial=0) >= 0 and indexes.max(initial=0) < end)


def _empty_tree(points: Points, ids: np.ndarray) -> Tree:
    columns = len(points.coded)
    # Screening near a typical value keeps float32 precise for timestamps and the like.
    sample = np.sort(points.values[ids[:: len(ids) // 64 + 1]], axis=0)
    middle = (
        sample[np.isfinite(sample).sum(axis=0) // 2 % max(len(sample), 1), range(columns)] if len(ids) else 0
    )
    return Tree(
        blocks=np.zeros((0, columns, WIDTH), np.float32),
        members=np.zeros((0, WIDTH), np.int32),
        block_slots=np.zeros(0, np.int64),
        boxes=np.zeros((0, columns, 3, WIDTH), np.float32),
        children=np.zeros((0, WIDTH), np.int32),
        node_slots=np.zeros(0, np.int64),
        limits=np.zeros((0, columns, 3)),
        lowest=np.zeros(0, np.int32),
        origin=np.where(points.coded, 0.0, np.nan_to_num(middle)),
        coded=points.coded,
        shape=np.zeros(4, np.int64),
    )


def _levels(depths: np.ndarray) -> list[np.ndarray]:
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
