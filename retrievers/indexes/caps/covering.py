"""Draw covers around points on a sphere: a class at a time, or by nearness alone where there are none.

As in the cross-covering network, a cover starts at a point that has none, and moves to the centroid of those that it
holds. Here it ends at 32 points, which one block holds, and not at the nearest rival: a bound needs no purity.
"""

from collections.abc import Iterator

import numpy as np

from retrievers.kernels.lanes import WIDTH

NO_CLASS = -1
_REGION = 32 * WIDTH  # points that are covered together. It keeps the time linear
_MOVES = 2


def covers_of(points: np.ndarray, classes: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of each cover of these ``points``, which are of length 1 and have these ``classes``."""
    order = np.argsort(classes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(classes[order])) + 1):
        for region in _regions(points, rows):
            yield from (region[members] for members in _covered(points[region]))


def worth_covers(classes: np.ndarray) -> np.ndarray:
    """``classes``, with `NO_CLASS` for those that could not fill a cover."""
    _, places, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    return np.where(sizes[places] >= WIDTH, classes, NO_CLASS)


def centre_of(points: np.ndarray) -> np.ndarray:
    """The centroid of some ``points``, back on the sphere."""
    total = points.sum(axis=0)
    length = np.sqrt(total @ total)
    return total / length if length > 1e-6 else points[0]


def _regions(points: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Part the ``rows`` in two along their widest direction, again and again, and never through a cover's worth."""
    if len(rows) <= _REGION:
        yield rows
        return
    sample = points[rows[:: len(rows) // _REGION]]
    sample = sample - sample.mean(axis=0)
    direction = sample[0]
    for _ in range(4):
        direction = (sample @ direction) @ sample
        direction /= np.abs(direction).max() + 1e-30
    along = points[rows] @ direction
    before = np.clip(np.count_nonzero(along < along.mean()), len(rows) // 4, len(rows) * 3 // 4)
    before -= before % WIDTH
    order = np.argpartition(along, before)
    yield from _regions(points, rows[order[:before]])
    yield from _regions(points, rows[order[before:]])


def _covered(points: np.ndarray) -> Iterator[np.ndarray]:
    """Seeds come from the rim inward, so that the last covers are not left with scattered points."""
    rows = np.arange(len(points))
    while len(rows) > WIDTH:
        centre = points[(points @ points.sum(axis=0)).argmin()]
        for _ in range(_MOVES):
            order = np.argpartition(points @ -centre, WIDTH)
            centre = points[order[:WIDTH]].sum(axis=0)
        yield rows[order[:WIDTH]]
        rows, points = rows[order[WIDTH:]], points[order[WIDTH:]]
    yield rows
