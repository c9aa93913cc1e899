"""The covers: an ordered set of caps, with an index that finds those which hold a point."""

from functools import partial

import numpy as np

from casebase.arrays import with_room
from casebase.store.cache import Arrays, prefixed, within
from retrievers import terms
from retrievers.indexes.boxes.jobs import ANY_LOSS, Job
from retrievers.indexes.boxes.layout import Layout
from retrievers.indexes.boxes.routing import Router
from retrievers.indexes.boxes.shapes import cut_for
from retrievers.network.lift import Lift
from retrievers.terms import TERM, Formula, term

_CANDIDATES = 8


class Sphere:
    """Lifted points by id, in a search tree.

    Args:
        lift: What made the points.
        values: [id, coordinate]. The last column is the caller's own.
        content: The ids to index, or a saved layout.
        last_is_class: Whether the last column is a class, so that a search finds only points of other classes.
            Otherwise it is one more coordinate.
    """

    def __init__(
        self, lift: Lift, values: np.ndarray, content: np.ndarray | Arrays, last_is_class: bool
    ) -> None:
        self.values = values
        self.coded = np.append(lift.categorical, [False, last_is_class])
        distance = [
            term(terms.EQUAL, column, weight=scale**2) if coded else term(terms.LINEAR, column, cap=np.inf)
            for column, (coded, scale) in enumerate(zip(self.coded, [*lift.scale, 1.0], strict=False))
        ]
        last = (
            term(terms.OTHER, len(distance))
            if last_is_class
            else term(terms.LINEAR, len(distance), cap=np.inf)
        )
        self.formula = Formula(np.array([*distance, last], TERM), np.zeros(0), terms.EUCLIDEAN, False)
        importance = np.append(np.where(lift.categorical, lift.scale, 1.0), [1.0, 0.0])
        self.layout = Layout(self, lambda _: importance, content)
        weights = dict(enumerate(self.formula.terms["weight"].tolist()))
        self.router = Router(self.layout, cut_for(weights), partial(np.ones, len(self.coded)))

    def nearest(self, points: np.ndarray, k: int, within: float = ANY_LOSS) -> np.ndarray:
        """[point, k]: the ids nearest to each of these ``points``, as far as they are ``within`` this distance."""
        return self.router.search(Job(self.formula, points, k, ceiling=within)).ids

    def add(self, ids: np.ndarray, points: np.ndarray) -> None:
        """Store and index further ``points``, a row for each of ``ids``."""
        self.values = with_room(self.values, int(ids.max()) + 1)
        self.values[ids] = points
        self.router.add(ids)

    def state(self) -> Arrays:
        """The points and their tree as arrays, for the cache."""
        return {"values": self.values} | prefixed("layout", self.layout.state())


class Covers:
    """Covers count from 1. Those of the build fire in order; each later one goes in front of all others.

    With M at least the greatest squared radius, a cover gets the extra coordinate sqrt(M − r²). It then
    holds a point exactly when the two are within sqrt(M), so the ordinary search finds it.

    Attributes:
        centres: Each cover's centre, with that extra coordinate last.
        squared_radii: [cover] r², as a squared distance between lifted points.
        labels: [cover] its class.
        sizes: [cover] how many cases it owns; 0 for a number that is not in use.
    """

    def __init__(self, lift: Lift, state: Arrays) -> None:
        self._lift = lift
        self.squared_radii, self.labels, self.sizes = state["squared_radii"], state["labels"], state["sizes"]
        self._tally = state["tally"]  # the first number after those of the build, and the next free number
        self._reach = state["reach"]  # M, as an array of one
        content = within("layout", state) or np.flatnonzero(self.sizes)
        self.centres = Sphere(lift, state["values"], content, last_is_class=False)

    @classmethod
    def built(cls, lift: Lift, centres: np.ndarray, squared_radii: np.ndarray, sizes: np.ndarray) -> Covers:
        """The covers that a build made. ``centres`` has each one's class in its last column, and an unused row 0."""
        rows, reach = len(centres), max(squared_radii.max(), 0.25)
        labels = centres[:, -1].astype(np.int64)
        centres[:, -1] = np.sqrt(reach - squared_radii)
        arrays = {"values": centres, "squared_radii": squared_radii, "labels": labels, "sizes": sizes}
        roomy = {name: with_room(array, rows + 1) for name, array in arrays.items()}
        return cls(lift, roomy | {"tally": np.array([rows, rows]), "reach": np.array([reach])})

    def state(self) -> Arrays:
        """The arrays from which the constructor makes these covers again."""
        own = {"squared_radii": self.squared_radii, "labels": self.labels, "sizes": self.sizes}
        return own | {"tally": self._tally, "reach": self._reach} | self.centres.state()

    @property
    def count(self) -> int:
        """How many covers own a case."""
        return int(np.count_nonzero(self.sizes))

    def in_order(self) -> np.ndarray:
        """The numbers of the covers in use, in the order in which they fire."""
        covers = np.flatnonzero(self.sizes)
        return covers[np.argsort(self._ranks(covers))]

    def add_in_front(self, point: np.ndarray, squared_radius: float, label: int) -> int:
        """Make a cover at a lifted ``point`` that fires before all others, and give its number. It owns no case yet."""
        cover = int(self._tally[1])
        self._tally[1] += 1
        self.squared_radii, self.labels, self.sizes = (
            with_room(a, cover + 1) for a in (self.squared_radii, self.labels, self.sizes)
        )
        self.squared_radii[cover], self.labels[cover] = min(squared_radius, self._reach[0]), label
        self.centres.add(
            np.array([cover]), np.append(point[:-1], np.sqrt(self._reach[0] - self.squared_radii[cover]))
        )
        return cover

    def first_firing(self, points: np.ndarray, k: int = _CANDIDATES) -> np.ndarray:
        """For each point the first cover that holds it, or 0. The search starts with ``k`` candidates, and widens."""
        sphere = self.centres
        near = sphere.nearest(points, k, within=float(np.sqrt(self._reach[0])) + 1e-9)
        rows, places = near.nonzero()
        covers = near[rows, places]
        # The search's rounding is too coarse for the smallest covers, so each candidate is checked.
        holds = self._lift.squared_distances(sphere.values[covers], points[rows]) < self.squared_radii[covers]
        ranks = np.full(near.shape, np.inf)
        ranks[rows[holds], places[holds]] = self._ranks(covers[holds])
        first = ranks.min(axis=1)
        first = np.where(first < np.inf, np.abs(first), 0).astype(np.int64)
        if (crowded := np.flatnonzero(near[:, -1])).size:
            first[crowded] = self.first_firing(points[crowded], 4 * k)
        return first

    def nearest(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each point a near cover of the best-placed class, and whether that cover holds the point.

        Coordinates may be NaN. The nearest covers vote, each by the inverse square of the gap to its edge.
        """
        sphere = self.centres
        near = sphere.nearest(points, 2 * _CANDIDATES)
        distances = np.sqrt(self._lift.squared_distances(sphere.values[near], points[:, None]))
        radii = np.sqrt(self.squared_radii[near])
        inside = (distances < radii) & (near > 0)
        votes = np.where(inside, self.sizes[near], near > 0) / (np.maximum(distances - radii, 0) + 1e-3) ** 2
        labels = self.labels[near]
        support = (votes[:, None, :] * (labels[:, None, :] == labels[:, :, None])).sum(axis=2) + 1e-6 * votes
        # A cover that holds the point goes before all that are only near it.
        eligible = np.where(inside.any(axis=1, keepdims=True), inside, near > 0)
        best = np.where(eligible, support, -1).argmax(axis=1)
        return near[np.arange(len(near)), best], inside.any(axis=1)

    def _ranks(self, covers: np.ndarray) -> np.ndarray:
        return np.where(covers < self._tally[0], covers, -covers)
