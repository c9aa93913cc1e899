"""The covers as they were built, for citing: whatever the network learns later, these say the same."""

import math
from collections.abc import Iterable

import numpy as np

from retrievers.network.network import CoveringNetwork


class Founders:
    """The cases that a ``network`` was built on and that are still there, and their covers.

    Attributes:
        owners: [case id] its cover, or 0 or less for a case that is no founder.
        sizes: [cover] how many founders it has.
    """

    def __init__(self, network: CoveringNetwork, owners: np.ndarray) -> None:
        self.owners, self.sizes = owners, np.bincount(owners[owners > 0], minlength=1)
        self._covers, lift = network.covers, network.lift
        numbers, categories = np.flatnonzero(~lift.categorical), np.flatnonzero(lift.categorical)
        self._numbers = [
            (place, lift.centre.item(place), lift.scale.item(place)) for place in numbers.tolist()
        ]
        self._categories = [(place, lift.scale.item(place) ** 2) for place in categories.tolist()]
        self._coordinates = [*numbers.tolist(), len(lift.scale)]  # a point's numbers, and its height
        self._squared_radius = lift.radius.item() ** 2

    def forget(self, ids: np.ndarray) -> None:
        """Drop the cases with these ``ids``."""
        ids = ids[ids < len(self.owners)]
        covers = self.owners[ids]
        np.subtract.at(self.sizes, covers[covers > 0], 1)
        self.owners[ids] = 0

    def covers_of(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cover of each case in ``ids``, or 0 for one that is no founder, and how many founders that has."""
        covers = np.maximum(self.owners[ids * (ids < len(self.owners))], 0)
        return covers, self.sizes[covers]

    def holding(self, problem: list[float], covers: Iterable[int]) -> int:
        """The first of these ``covers`` that holds ``problem``, or 0. None holds a partial one.

        This is `Lift` for one point in plain Python, since numpy's overhead would add half to the time of a query.
        """
        if math.isnan(sum(problem)):
            return 0
        point = [(problem[place] - centre) * scale for place, centre, scale in self._numbers]
        length = math.hypot(*point)
        point.append(math.sqrt(max(self._squared_radius - length * length, 0)))
        for cover in dict.fromkeys(covers):
            if cover and self._holds(cover, problem, point):
                return cover
        return 0

    def _holds(self, cover: int, problem: list[float], point: list[float]) -> bool:
        centre = self._covers.centres.values[cover].tolist()
        distance = math.dist(point, [centre[place] for place in self._coordinates])
        squared = distance * distance
        for place, step in self._categories:
            if problem[place] < 0 or problem[place] + 1 != centre[place]:
                squared += step
        return bool(squared < self._covers.squared_radii.item(cover))
