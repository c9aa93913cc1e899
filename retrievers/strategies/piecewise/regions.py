"""Region codes: which side of each hyperplane a case is on, and what the cases with that code say."""

from typing import NamedTuple

import numpy as np

from retrievers.kernels.compiled import helper, kernel
from retrievers.strategies.embedding import clusters
from retrievers.strategies.piecewise.local_training import Clusters, boundary, hyperplanes
from retrievers.strategies.piecewise.refining import refined, region_codes

_MAX_PLANES, _MAX_DEPTH = 12, 2


class Duels(NamedTuple):
    """All two-class problems. A *unit* is a set of hyperplanes with its regions; a region may have a unit."""

    pairs: np.ndarray  # [duel] first class, second class, unit
    units: np.ndarray  # [unit] its range of planes and its range of regions
    planes: np.ndarray  # [plane, dimension], with the constant term last
    regions: np.ndarray  # [region] code, cases of the first class, all cases, unit or -1


class DuelBuilder:
    """Trains one pair of classes at a time, and gathers them as `Duels`. Its parameters are those of `Piecewise`."""

    def __init__(self, neighbours: int, margin: float, retrain: int) -> None:
        self._neighbours, self._margin, self._retrain = neighbours, margin, retrain
        self._pairs: list[tuple[int, int, int]] = []
        self._units: list[tuple[int, int, int, int]] = []
        self._planes: list[np.ndarray] = []
        self._regions: list[list[int]] = []

    def add(self, first: int, second: int, ours: Clusters, theirs: Clusters) -> None:
        """Train the class ``first``, whose clusters are ``ours``, against ``second``, whose clusters are ``theirs``."""
        self._pairs.append((first, second, self._unit(ours, theirs, 0)))

    def finish(self, dimensions: int) -> Duels:
        """All duels so far, as arrays. ``dimensions`` is the length of a plane, for when there is none."""
        return Duels(
            pairs=np.array(self._pairs, np.int64).reshape(-1, 3),
            units=np.array(self._units, np.int64).reshape(-1, 4),
            planes=np.array(self._planes, float).reshape(-1, dimensions),
            regions=np.array(self._regions, np.int64).reshape(-1, 4),
        )

    def _planes_between(self, ours: Clusters, theirs: Clusters) -> np.ndarray:
        """The plane between the whole classes, and the local ones that add to it or can take its place."""
        first, second = np.concatenate(ours), np.concatenate(theirs)
        whole = boundary(first, second)[None]
        if len(ours) == len(theirs) == 1:
            return whole
        local = hyperplanes(ours, theirs, self._neighbours, _MAX_PLANES - 1)
        return refined(np.vstack([whole, local]), first, second)

    def _unit(self, ours: Clusters, theirs: Clusters, depth: int) -> int:
        planes = self._planes_between(ours, theirs)
        # Only local cases shaped the planes, but all cases judge the regions.
        codes = [[region_codes(cluster, planes) for cluster in side] for side in (ours, theirs)]
        firsts, seconds = (np.bincount(np.concatenate(side), minlength=1 << len(planes)) for side in codes)
        regions = []
        for code in np.flatnonzero(firsts + seconds).tolist():
            first, total, unit = int(firsts[code]), int(firsts[code] + seconds[code]), -1
            if (
                abs(first / total - 0.5) < self._margin
                and total >= self._retrain
                and depth < _MAX_DEPTH
                and 0 < first < total
            ):
                sides = (
                    np.concatenate([c[own == code] for c, own in zip(side, coded, strict=True)])
                    for side, coded in zip((ours, theirs), codes, strict=True)
                )
                again = [
                    [side[rows] for rows in clusters(side, 2 + depth if len(side) > 200 else 1)]
                    for side in sides
                ]
                unit = self._unit(again[0], again[1], depth + 1)
            regions.append([code, first, total, unit])
        self._units.append(
            (
                len(self._planes),
                len(self._planes) + len(planes),
                len(self._regions),
                len(self._regions) + len(regions),
            )
        )
        self._planes += list(planes)
        self._regions += regions
        return len(self._units) - 1


@helper
def _differing_bits(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@kernel
def locate(duels: Duels, sides: np.ndarray, found: np.ndarray) -> None:
    """Fill ``found``, [query, duel, 2], with the last unit and the region. An unseen code takes the nearest known.

    ``sides`` is [query, plane]: positive where the query is on the side of the plane's first class.
    """
    for row in range(len(sides)):
        for duel in range(len(duels.pairs)):
            unit = duels.pairs[duel, 2]
            while unit >= 0:
                code, best, least = 0, 0, 64
                for plane in range(duels.units[unit, 0], duels.units[unit, 1]):
                    code |= (sides[row, plane] > 0) << (plane - duels.units[unit, 0])
                for region in range(duels.units[unit, 2], duels.units[unit, 3]):
                    distance = _differing_bits(code ^ duels.regions[region, 0])
                    if distance < least or (
                        distance == least and duels.regions[region, 2] > duels.regions[best, 2]
                    ):
                        best, least = region, distance
                found[row, duel, 0], found[row, duel, 1] = unit, best
                unit = duels.regions[best, 3]
