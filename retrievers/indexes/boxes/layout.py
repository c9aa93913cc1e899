"""The search tree over a matrix of points: building it, keeping it in step, and querying it."""

from collections.abc import Callable

import numpy as np

from casebase.arrays import with_room
from casebase.store.cache import Arrays
from retrievers.indexes.boxes import walk
from retrievers.indexes.boxes.cutting import cut
from retrievers.indexes.boxes.jobs import Job
from retrievers.indexes.boxes.packing import Points, anchors_of, empty_tree, in_order_of_id, levels_of
from retrievers.indexes.boxes.running import is_worth_threads, on_threads, results_for, scratch
from retrievers.indexes.boxes.tree import BLOCKS, HEIGHT, NO_ID, NODES, ROOT, Tree, best_block, refit
from retrievers.indexes.boxes.verifying import is_sound
from retrievers.indexes.boxes.walk import Results
from retrievers.kernels.lanes import WIDTH
from retrievers.terms import Formula

_NO_SKIPS = np.zeros(0, np.int64)


class Layout:
    """A tree over some of the points. Results never depend on how it is laid out; only their speed does.

    Args:
        points: The matrix.
        importance: Given the ids to pack, what a unit of difference in each column costs.
        content: The ids to hold, or a saved `state`. A state that does not fit is a ValueError.
        groups: By id, a number above 0 that points share if they should share a block.
    """

    def __init__(
        self,
        points: Points,
        importance: Callable[[np.ndarray], np.ndarray],
        content: np.ndarray | Arrays,
        groups: np.ndarray | None = None,
    ) -> None:
        self.points, self._importance = points, importance
        self.revision = 0  # rises whenever a bound may have moved
        if isinstance(content, np.ndarray):
            self._groups = np.zeros(0, np.int32) if groups is None else groups.astype(np.int32)
            self.repack(content)
            return
        self.tree = Tree(*(content[name] for name in Tree._fields))
        self._places, self._groups = content["places"], content["groups"]
        self._scales, self._tally = content["scales"], content["tally"]
        if not is_sound(self.tree, points.values, self._scales):
            raise ValueError("the saved layout does not fit these cases")

    def state(self) -> Arrays:
        """The arrays to cache. Among them, ``places`` has each id's slot."""
        own = {"places": self._places, "groups": self._groups, "scales": self._scales, "tally": self._tally}
        return self.tree._asdict() | own

    def ids(self) -> np.ndarray:
        """The ids that it holds."""
        return np.flatnonzero(self._places)

    def places_of(self, ids: np.ndarray) -> np.ndarray:
        """The slot of each of these ``ids``, or 0 for a point that it does not hold."""
        return self._places[ids * (ids < len(self._places))]

    @property
    def size(self) -> int:
        """About how many points it holds: the number at the last packing."""
        return int(self._tally[0])

    def extent(self) -> np.ndarray:
        """For each column the least value, the greatest, and the mask of all."""
        return self.tree.limits[0]

    def repack(self, ids: np.ndarray) -> None:
        """Build the tree afresh, to hold just these ``ids``."""
        self._scales = self._importance(ids)
        anchors = anchors_of(self.points, ids, self._groups, self._scales)
        order, depths = cut(self.points.values, anchors, ids, self.points.coded, self._scales, True)
        starts = np.concatenate([[0], np.flatnonzero(depths)])
        order = in_order_of_id(order, depths)
        levels = levels_of(np.append(0, depths[starts[1:]]))
        self.tree = empty_tree(self.points, ids)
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
        """Let go of points. Those of ``ids`` that it does not hold are passed over."""
        ids = ids[ids < len(self._places)]
        slots = self._places[ids]
        slots = slots[slots > 0]
        self._places[ids] = 0
        if self._worn(len(slots)):
            self.repack(self.ids())
        elif len(slots):
            self.tree.members.reshape(-1)[slots] = 0
            self._refit(np.unique(slots // WIDTH), 0)

    def search(self, job: Job) -> tuple[Results, int]:
        """What a ``job`` finds, and how many groups it opened: a measure of work that no clock disturbs.

        Large batches use all threads.
        """
        results = results_for(np.empty((len(job.queries), job.k), np.int64), job.local)
        if not is_worth_threads(len(job.queries)):
            return results, self._walk(job, results)

        def walk_rows(rows: slice) -> int:
            return self._walk(job.take(rows), Results(*(array[rows] for array in results)))

        return results, on_threads(walk_rows, len(job.queries))

    def score(self, formula: Formula, queries: np.ndarray, ids: np.ndarray, local: int | None) -> Results:
        """The loss of each query to the points in its row of ``ids``, which must be rows of the matrix."""
        results = results_for(ids, local)
        walk.score(self.tree, self.points.values, formula, queries, scratch(len(formula.terms)), results)
        return results

    def sample(self, size: int, seed: int) -> np.ndarray:
        """About this many ids at random, in time that does not grow with the layout."""
        slots = np.random.default_rng(seed).integers(WIDTH, self.tree.shape[BLOCKS] * WIDTH, 2 * size)
        return np.setdiff1d(self.tree.members.reshape(-1)[slots], [0]).astype(np.int64)

    def _walk(self, job: Job, results: Results) -> int:
        formula, queries, k, skipped, ceiling, enough, _, prune = job
        limits = _NO_SKIPS if skipped is None else skipped, np.array(ceiling, float, ndmin=1), min(enough, k)
        work = scratch(len(formula.terms))
        return walk.search(self.tree, self.points.values, formula, queries, *limits, prune, work, results)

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
