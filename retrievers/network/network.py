"""The network as a whole: build it, keep it up as cases come and go, and find the cover of a query."""

from functools import cached_property

import numpy as np
from attrs import asdict, define, field

from casebase.arrays import spread, with_room
from casebase.progress import chunks
from casebase.settings import one_of
from casebase.store.cache import Arrays, prefixed, within
from retrievers.indexes.boxes.jobs import Job
from retrievers.indexes.boxes.running import scratch
from retrievers.network.covering import POINT, Covering, add_covers
from retrievers.network.covers import Covers, Sphere
from retrievers.network.layers import Layers
from retrievers.network.lift import Lift
from retrievers.terms import PARTS
from retrievers.training import Training


@define(slots=False, eq=False)
class CoveringNetwork:
    """Covers, each around cases of one class, that together hold all the cases.

    Args:
        rivals: Which cases of other classes bound a cover: ``"all"``, or those still ``"uncovered"``.

    Attributes:
        lift: How a case becomes a point on the sphere.
        covers: The covers, numbered from 1.
        owners: [case id] its cover; 0 for no such case, -1 if identical cases of another class outvoted it.

    >>> network = CoveringNetwork()
    >>> network.fit(Training.of([[1], [2], [8], [9]], [0, 0, 1, 1]))
    >>> network.covers.count, network.owners[1:5].tolist()
    (2, [1, 1, 2, 2])
    """

    rivals: str = field(default="all", validator=one_of("all", "uncovered"))

    def fit(self, training: Training) -> None:
        """Build the network anew on the cases of ``training``."""
        self.place(training)
        self.cover()

    def place(self, training: Training) -> None:
        """The first half of `fit`: lift the cases and index them."""
        self.lift = Lift.fit(training)
        values = with_room(np.zeros((0, len(training.weights) + 2)), int(training.ids.max()) + 1)
        for start in range(0, len(training.ids), 8192):
            part = slice(start, start + 8192)
            values[training.ids[part]] = self.lift(training.values[part])
        values[training.ids, -1] = training.labels
        self._cases = Sphere(self.lift, values, training.ids, last_is_class=True)

    def search_cost(self) -> float:
        """How many block columns it takes, on average, to find a case's nearest rival."""
        cases = self._cases
        sample = spread(cases.layout.ids(), 64)
        opened = cases.layout.search(Job(cases.formula, cases.values[sample], 1))[1]
        return opened / len(sample) * len(cases.coded)

    def cover(self) -> None:
        """The second half of `fit`: make the covers of the cases that `place` indexed."""
        cases, ids = self._cases, self._cases.layout.ids()
        points, count = cases.values, len(ids)
        numbers = np.flatnonzero(~cases.coded)
        remoteness = sum((points[ids, column] - points[ids, column].mean()) ** 2 for column in numbers)
        order = np.lexsort((remoteness, points[ids, -1]))
        starts = np.flatnonzero(np.diff(points[ids[order], -1], prepend=-1))
        turns = np.column_stack([starts, np.append(starts[1:], count)])
        state = Covering(
            seeds=ids[order],
            turns=turns[np.argsort(np.asarray(remoteness)[order[starts]], kind="stable")],
            owners=np.zeros(len(points), np.int64),
            centres=np.zeros((count + 1, points.shape[1])),
            squared_radii=np.zeros(count + 1),
            progress=np.array([0, 0, len(turns), 0]),
            trial=np.zeros(points.shape[1]),
            found=np.zeros(count, np.int64),
            losses=np.zeros(count),
            kept=np.zeros(count, np.int64),
        )
        places = cases.layout.state()["places"]
        if self.rivals == "all":
            places = places[:0]  # with no places, covered cases stay in the tree and bound later covers
        work = scratch(len(cases.formula.terms))
        for part in chunks("Building covers", count, 20_000):
            add_covers(
                cases.layout.tree, points, cases.formula, work, state, self.lift.radius[0], places, part.stop
            )
        if len(places):
            cases.layout.repack(ids)
        rows, self.owners = state.progress[0] + 1, state.owners
        sizes = np.bincount(self.owners[self.owners > 0], minlength=rows)
        self.covers = Covers.built(self.lift, state.centres[:rows], state.squared_radii[:rows], sizes)

    def learn(self, training: Training) -> bool:
        """Take in the cases of ``training``, with no rebuild. It always can, so the result is True."""
        points = self.lift(training.values)
        points[:, -1] = training.labels
        self._cases.add(training.ids, points)
        self.owners = with_room(self.owners, len(self._cases.values))
        self._take_in(training.ids)
        return True

    def forget(self, ids: np.ndarray) -> bool:
        """Drop the cases with these ``ids``, and the covers that they leave empty. The result is always True."""
        cases, covers = self._cases, self.covers
        cases.router.remove(ids)
        ids = ids[ids < len(self.owners)]
        owners = self.owners[ids]
        self.owners[ids] = 0
        np.subtract.at(covers.sizes, owners[owners > 0], 1)
        emptied = np.unique(owners[owners > 0])
        emptied = emptied[covers.sizes[emptied] == 0]
        covers.centres.router.remove(emptied)
        if (covers.squared_radii[emptied] == POINT).any():  # cases that it outvoted need a cover now
            self._take_in(np.flatnonzero(self.owners < 0), keep_outvoted=True)
        return True

    def _take_in(self, ids: np.ndarray, keep_outvoted: bool = False) -> None:
        """A case joins the first cover that fires if the class is right. Otherwise it gets one in front."""
        cases, covers = self._cases, self.covers
        for case_id in ids.tolist():
            point = cases.values[case_id : case_id + 1].copy()
            label, point[0, -1] = int(point[0, -1]), 0
            cover = int(covers.first_firing(point)[0])
            if not cover or covers.labels[cover] != label:
                if cover and keep_outvoted:
                    continue
                rival = self.nearest_rivals(np.array([case_id]))[1][0]
                squared_radius = 1e-6 if np.isnan(rival) else max(rival**2 / 2, POINT)
                cover = covers.add_in_front(point[0], squared_radius, label)
            self.owners[case_id] = cover
            covers.sizes[cover] += 1

    def nearest_rivals(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each of ``ids``, the nearest case of another class and its distance on the sphere; or 0 and NaN."""
        found = self._cases.layout.search(Job(self._cases.formula, self._cases.values[ids], 1))[0]
        return found.ids[:, 0], found.losses[:, 0] / PARTS

    def route(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each query, its cover and whether that cover fires. When none fires, it is a nearby one.

        ``values`` is [query, attribute], with NaN for what a query does not give.
        """
        covers, fires = np.zeros(len(values), np.int64), np.zeros(len(values), bool)
        for start in range(0, len(values), 2048):
            part = slice(start, start + 2048)
            points, absent = self.lift(values[part]), np.isnan(values[part])
            # A gap that no case has is a partial query, which is judged on what it gives.
            whole = ~(absent & ~self.lift.gaps).any(axis=1)
            covers[part][whole] = self.covers.first_firing(points[whole])
            fires[part] = covers[part] > 0
            points[:, :-2][absent] = np.nan
            points[absent.any(axis=1), -2] = np.nan  # with a gap, the height is unknown too
            rest = np.flatnonzero(~fires[part])
            if len(rest):
                covers[part][rest], fires[part][rest] = self.covers.nearest(points[rest])
        return covers, fires

    def layers(self) -> Layers:
        """The weights and thresholds of the three layers."""
        return Layers(self.lift, self.covers)

    @cached_property
    def _cases(self) -> Sphere:
        # Only a change needs the lifted cases, so a process that just answers never touches them.
        saved = self._saved
        return Sphere(self.lift, saved["values"], within("layout", saved), last_is_class=True)

    def state(self) -> Arrays:
        """The whole network as arrays, for the cache."""
        return (
            {"owners": self.owners}
            | prefixed("lift", asdict(self.lift))
            | prefixed("covers", self.covers.state())
            | prefixed("cases", self._cases.state())
        )

    def restore(self, state: Arrays) -> None:
        """Become the network whose `state` gave these arrays."""
        self.lift, self.owners = Lift(**within("lift", state)), state["owners"]
        self.covers, self._saved = Covers(self.lift, within("covers", state)), within("cases", state)
