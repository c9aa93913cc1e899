"""The covers of an attribute's vectors. Each is one block of members, and one lane among the centres.

Caps are drawn on a smaller sphere: the first few axes, and one more for the length of the rest. No cosine is smaller
there, so a cap of radius r at the angle A from a query holds nothing nearer than A − r.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from casebase.arrays import spread, with_room
from casebase.progress import chunks
from casebase.store.cache import Arrays, prefixed, within
from retrievers.indexes.caps.blocks import Blocks
from retrievers.indexes.caps.covering import NO_CLASS, centre_of, covers_of, worth_covers
from retrievers.indexes.caps.frame import STAGE, Frame, Turned
from retrievers.kernels.lanes import WIDTH

CAP_STAGES = 3
_SAMPLE, _CHUNK = 8192, 8192
_SLIP = 1e-5  # of a cosine in single precision
_WIDEST = (
    0.1  # a newcomer may stretch a cover to the radius that this share of the covers exceeded at the build
)


class Caps(NamedTuple):
    """The covers as the search reads them."""

    size: int
    members: Blocks  # [cover]
    values: np.ndarray  # [cover, lane] the number of each member
    centres: Blocks
    cosines: np.ndarray  # [cover] of its radius


class Covers:
    """Covers in this ``frame``, from the ``arrays`` of an earlier `state`, or none yet.

    Attributes:
        caps: All that a search needs.
        size: How many values they hold.
    """

    def __init__(self, frame: Frame, arrays: Arrays | None = None) -> None:
        self.frame, stages = frame, len(frame.steps) // STAGE
        self._stages = min(stages, CAP_STAGES)
        blocks = Blocks.empty(stages), Blocks.empty(self._stages)
        self.caps = Caps(0, blocks[0], np.zeros((0, WIDTH), np.int32), blocks[1], np.zeros(0, np.float32))
        self._points = np.zeros((0, self._stages * STAGE + 1), np.float32)  # [cover] its centre
        self._classes, self._sizes = np.zeros((2, 0), np.int64)  # [cover]
        self._least_cosine, self.size = 1.0, 0
        if arrays:
            self._restore(arrays)

    @classmethod
    def built(cls, units_of: Callable[[np.ndarray], np.ndarray], classes: np.ndarray) -> Covers:
        """Covers of all values, which have these ``classes``. ``units_of`` gives the unit vectors of some."""
        numbers = np.arange(len(classes))
        covers = cls(Frame.fit(units_of(spread(numbers, _SAMPLE))))
        parts = [numbers[start : start + _CHUNK] for start in range(0, len(numbers), _CHUNK)]
        points = np.concatenate([covers._on_the_sphere(covers.frame.turn(units_of(part))) for part in parts])
        classes = worth_covers(classes)
        groups = list(covers_of(points, classes))
        centres = np.array([centre_of(points[rows]) for rows in groups])
        covers._found(centres, classes[[rows[0] for rows in groups]])
        slots = np.empty(len(numbers), np.int64)
        for cover, rows in enumerate(groups):
            slots[rows] = cover * WIDTH + np.arange(len(rows))
        for part in chunks("Building covers", len(numbers), _CHUNK):
            covers._seat(slots[part], covers.frame.turn(units_of(numbers[part])))
        covers._least_cosine = float(np.quantile(covers.caps.cosines[: len(groups)], _WIDEST))
        return covers

    def take_in(self, units: np.ndarray, classes: np.ndarray) -> None:
        """Each of the next values joins the nearest cover of its class that has room, or founds one.

        ``units`` are their vectors, and ``classes`` their classes.
        """
        for unit, label in zip(units, classes.tolist(), strict=True):
            turned, count = self.frame.turn(unit[None]), self.caps.size
            point, is_own = self._on_the_sphere(turned), self._classes[:count] == label
            if not is_own.any():
                label, is_own = NO_CLASS, self._classes[:count] == NO_CLASS
            roomy = np.flatnonzero(is_own & (self._sizes[:count] < WIDTH))
            cosines = self._points[roomy] @ point[0]
            if len(roomy) and cosines.max() >= self._least_cosine:
                cover = int(roomy[cosines.argmax()])
            else:
                cover = count
                self._found(point, np.array([label]))
            self._seat(np.array([cover * WIDTH + self._sizes[cover]]), turned)

    def state(self) -> Arrays:
        """The arrays to cache."""
        caps = self.caps
        own = {"values": caps.values, "cosines": caps.cosines, "points": self._points}
        own |= {"classes": self._classes, "sizes": self._sizes, "least": np.array([self._least_cosine])}
        blocks = prefixed("members", caps.members._asdict()) | prefixed("centres", caps.centres._asdict())
        return own | blocks | prefixed("frame", self.frame._asdict())

    def _restore(self, arrays: Arrays) -> None:
        self._points, self._classes, self._sizes = arrays["points"], arrays["classes"], arrays["sizes"]
        self._least_cosine, self.size = arrays["least"].item(), int(self._sizes.sum())
        members, centres = (Blocks(**within(name, arrays)) for name in ("members", "centres"))
        self.caps = Caps(
            int(np.count_nonzero(self._sizes)), members, arrays["values"], centres, arrays["cosines"]
        )

    def _on_the_sphere(self, turned: Turned) -> np.ndarray:
        head = turned.coordinates[:, : self._stages * STAGE]
        return np.column_stack([head, turned.rests[:, self._stages - 1]])

    def _found(self, centres: np.ndarray, classes: np.ndarray) -> None:
        """Add empty covers at these ``centres``."""
        old, end = self.caps, self.caps.size + len(centres)
        blocks = -(-end // WIDTH)
        self.caps = Caps(
            end,
            old.members.with_room(end),
            with_room(old.values, end),
            old.centres.with_room(blocks),
            with_room(old.cosines, blocks * WIDTH, 1),
        )
        self._points, self._classes, self._sizes = (
            with_room(a, end) for a in (self._points, self._classes, self._sizes)
        )
        self._points[old.size : end], self._classes[old.size : end] = centres, classes
        rests = np.repeat(centres[:, -1:], self._stages, axis=1)  # only the last is read
        self.caps.centres.put(np.arange(old.size, end), Turned(centres[:, :-1], rests), self.frame)

    def _seat(self, slots: np.ndarray, turned: Turned) -> None:
        """Put the next values in these ``slots``, and widen their covers to hold them."""
        covers = slots // WIDTH
        self.caps.members.put(slots, turned, self.frame)
        self.caps.values.reshape(-1)[slots] = self.size + np.arange(len(slots))
        cosines = np.einsum("ij,ij->i", self._points[covers], self._on_the_sphere(turned))
        np.minimum.at(self.caps.cosines, covers, np.maximum(cosines - 4 * _SLIP, -1))
        np.add.at(self._sizes, covers, 1)
        self.size += len(slots)
