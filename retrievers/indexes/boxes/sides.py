"""Side layouts: further trees over a few of the columns, each cut for one shape of query."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from casebase.arrays import with_room
from casebase.interrupts import Derived
from retrievers.indexes.boxes.layout import Layout
from retrievers.indexes.boxes.shapes import Cut

LEAST_BUDGET = 256 << 20  # bytes for all side layouts of an index, or as many as its columns take
MOST_SIDES = 32
_BYTES_A_CELL, _BYTES_A_CASE = 16, 16
_STALE_SHARE, _FEW_CHANGES = 256, 32  # past this, taking in changes one by one is no cheaper than a build


class _Projection:
    """A copy of some ``columns`` of the ``main`` layout's points."""

    def __init__(self, main: Layout, columns: list[int]) -> None:
        self._source, self._columns = main.points, columns
        self.values, self.coded = main.points.values.take(columns, axis=1), main.points.coded[columns]

    def refresh(self, ids: np.ndarray) -> None:
        source = self._source.values
        self.values = with_room(self.values, len(source), np.nan)
        self.values[ids] = source[ids[:, None], self._columns]


class Side:
    """The cases of the ``main`` layout under another ``cut``. ``units`` gives what a step in each column costs.

    It takes in changes only when it is next used, so a retain pays nothing for it.

    Attributes:
        waiting: The ids that have changed since then.
        used: When that was.
    """

    def __init__(self, main: Layout, cut: Cut, units: Callable[[], np.ndarray]) -> None:
        self._main, self._columns = main, [column for column, _ in cut]
        # Not a method: a layout that referred back to this would keep its memory until the next garbage collection.
        self._importance = partial(_importance, cut, units)
        self._built: Derived[tuple[Layout, _Projection]] = Derived()
        self.waiting: list[int] = []
        self.used = time.monotonic()

    def layout(self) -> Layout:
        """The layout, with the cases as they are now."""
        built, self.used = self._built.value, time.monotonic()
        if built is None or self.waiting:
            built = self._built.update(self._caught_up)
        return built[0]

    def _caught_up(self, built: tuple[Layout, _Projection] | None) -> tuple[Layout, _Projection]:
        if built is None:
            points = _Projection(self._main, self._columns)
            built = Layout(points, self._importance, self._main.ids()), points
        elif self.waiting:
            (layout, points), ids = built, np.unique(self.waiting)
            layout.remove(ids)
            points.refresh(ids)
            layout.add(ids[self._main.places_of(ids) > 0])
        self.waiting = []  # last, since another thread takes an empty list to mean that the layout is whole
        return built


def _importance(cut: Cut, units: Callable[[], np.ndarray], ids: np.ndarray) -> np.ndarray:
    costs = units()
    return np.array([costs[column] * weight for column, weight in cut])


class Sides:
    """The side layouts of a ``main`` one, within a budget of memory. ``units`` is as for `Side`."""

    def __init__(self, main: Layout, units: Callable[[], np.ndarray]) -> None:
        self._main, self._units = main, units
        self._kept: dict[Cut, Side] = {}  # replaced and never changed, so that it may be read without a lock

    @property
    def cuts(self) -> list[Cut]:
        """Those that are kept."""
        return list(self._kept)

    def get(self, cut: Cut) -> Side | None:
        """The one with this ``cut``, if it is kept."""
        return self._kept.get(cut)

    def provide(self, cuts: Sequence[Cut]) -> bool:
        """Keep one for each of these ``cuts``, in place of those longest unused. False if they cannot all fit."""
        budget = max(LEAST_BUDGET, self._main.points.values.nbytes)
        kept = {cut: self._kept.get(cut) or Side(self._main, cut, self._units) for cut in cuts}
        room = budget - sum(map(self._bytes, kept))
        if room < 0:
            return False
        for cut, side in sorted(self._kept.items(), key=lambda item: -item[1].used):
            if cut not in kept and self._bytes(cut) <= room and len(kept) < MOST_SIDES:
                kept[cut], room = side, room - self._bytes(cut)
        self._kept = kept
        return True

    def drop(self, cuts: Sequence[Cut]) -> None:
        """Let go of those with these ``cuts``."""
        self._kept = {cut: side for cut, side in self._kept.items() if cut not in cuts}

    def note(self, ids: np.ndarray) -> None:
        """The main layout has taken in, or let go of, these ``ids``."""
        if not self._kept:
            return
        changed, most = ids.tolist(), self._main.size // _STALE_SHARE + _FEW_CHANGES
        for side in self._kept.values():
            side.waiting += changed
        self.drop([cut for cut, side in self._kept.items() if len(side.waiting) > most])

    def _bytes(self, cut: Cut) -> int:
        return len(self._main.points.values) * (_BYTES_A_CASE + _BYTES_A_CELL * len(cut))
