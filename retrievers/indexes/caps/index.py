"""Keep the covers of a `VectorScorer` up, and in the cache."""

import numpy as np

from casebase.columns.keeper import Keeper
from casebase.columns.matrix import Columns
from casebase.columns.mirror import RESAVE
from casebase.store.cache import within
from retrievers.indexes.boxes.running import scratch
from retrievers.indexes.boxes.value_tables import ValueTables
from retrievers.indexes.caps.covering import NO_CLASS
from retrievers.indexes.caps.covers import Covers
from retrievers.indexes.caps.frame import Frame
from retrievers.indexes.caps.scan import Desk, Sought, fill_ceilings, scan
from retrievers.indexes.leading.contest import Contest
from retrievers.kernels.compiled import Pinned
from retrievers.kernels.lanes import WIDTH
from retrievers.measures.vectors import Directions, VectorScorer

_FIRST_COVERS = 4  # that an exact search reads before all others, and as many more as k fills
_GROWTH = 4  # the covers are drawn again when the values have grown by this fraction
_AT_ONCE = 32  # or when this fraction comes at once, which is quicker than one by one
_SCAN = Pinned(scan)


class CapIndex:
    """A `ValueIndex` of the vectors in these ``tables`` of the ``columns``, cached by a ``keeper``.

    Attributes:
        covers: The covers.
    """

    def __init__(self, tables: ValueTables, columns: Columns, keeper: Keeper) -> None:
        assert isinstance(tables.scorer, VectorScorer)
        self._scorer, self._holders, self._columns, self._keeper = (
            tables.scorer,
            tables.holders,
            columns,
            keeper,
        )
        saved = keeper.load("covers", self._scorer.stamp)
        if saved is None:
            self._build()
            return
        self.covers, self._built_on = Covers(Frame(**within("frame", saved)), saved), saved["built on"].item()
        is_far_behind = self._scorer.size - self.covers.size > RESAVE
        self.follow()
        if is_far_behind:
            self._save()

    def follow(self) -> None:
        """See `ValueIndex`."""
        size = self._scorer.size
        new = np.arange(self.covers.size, size)
        if (
            size - self._built_on > self._built_on // _GROWTH
            or len(new) > self._built_on // _AT_ONCE + RESAVE
        ):
            self._build()
        elif len(new):
            self.covers.take_in(self._units(new), self._classes(new))

    def search(self, contest: Contest, encoded: Directions, rows: slice, probes: int) -> int:
        """See `ValueIndex`. It counts all the places of each cover that it reads."""
        caps, sought = self.covers.caps, self._sought(encoded.units[rows])
        first = min(probes or _FIRST_COVERS + contest.ids.shape[1] // 8, caps.size)
        desk = Desk(
            scratch(len(contest.formula.terms)),
            np.empty(caps.size + WIDTH, np.float32),
            np.empty(first, np.int64),
            np.empty(first),
            np.empty(WIDTH, np.float32),
        )
        vectors = self._scorer.vectors
        return WIDTH * _SCAN(vectors.rows.dtype, caps, vectors, contest, sought, desk, rows.start, not probes)

    def ceilings(self, encoded: Directions) -> np.ndarray:
        """See `ValueIndex`."""
        ceilings = np.zeros(self._scorer.size, np.float32)
        fill_ceilings(self.covers.caps, self._sought(encoded.units), np.empty(WIDTH, np.float32), ceilings)
        return ceilings

    def _sought(self, units: np.ndarray) -> Sought:
        coordinates, rests = self.covers.frame.turn(units)
        return Sought(units, coordinates * self.covers.frame.steps, rests)

    def _build(self) -> None:
        self._built_on = self._scorer.size
        self.covers = Covers.built(self._units, self._classes(np.arange(self._built_on)))
        self._save()

    def _save(self) -> None:
        self._keeper.save(
            "covers", self._scorer.stamp, self.covers.state() | {"built on": np.array([self._built_on])}
        )

    def _units(self, numbers: np.ndarray) -> np.ndarray:
        rows, scales = self._scorer.vectors
        return rows[numbers] * scales[numbers, None]

    def _classes(self, numbers: np.ndarray) -> np.ndarray:
        """A value has the class of one of its cases."""
        columns, solutions = self._columns, self._columns.schema.solution_positions
        if not (solutions and columns.coded[solutions[0]]):
            return np.full(len(numbers), NO_CLASS)
        return np.fmax(columns.values[self._holders.first[numbers], solutions[0]], NO_CLASS).astype(np.int64)
