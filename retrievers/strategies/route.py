"""The covering network as a classifier that learns and forgets one case at a time."""

from functools import cached_property
from typing import Any

import numpy as np
from attrs import asdict, define, field

from casebase.arrays import spread, with_room
from casebase.errors import counted
from casebase.progress import chunks
from casebase.settings import one_of
from casebase.store.cache import Arrays, prefixed, within
from retrievers.indexes.boxes.layout import scratch
from retrievers.indexes.boxes.screen import SCREENED
from retrievers.network.covering import POINT, Covering, add_covers
from retrievers.network.covers import Covers, Sphere
from retrievers.network.layers import Layers
from retrievers.network.lift import Lift
from retrievers.queries import Evidence
from retrievers.strategies import pictures
from retrievers.strategies.classifier import Classifier, Verdicts
from retrievers.terms import PARTS
from retrievers.training import Names, Training


@define(slots=False, eq=False)
class CoverRoute(Classifier):
    """``rivals`` says which other-class cases bound a cover: all, or those not yet covered."""

    rivals: str = field(default="all", validator=one_of("all", "uncovered"))
    routes_unsure = True

    def fit(self, training: Training) -> None:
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
        cases, work = self._cases, scratch(len(self._cases.plan.terms))
        sample, before = spread(cases.layout.ids(), 64), work.path[SCREENED]
        self.nearest_rivals(sample)
        return float((work.path[SCREENED] - before) / len(sample) * len(cases.coded))

    def cover(self) -> None:
        """The second half of `fit`."""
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
        places = cases.layout.state()["places"][: None if self.rivals == "uncovered" else 0]
        work = scratch(len(cases.plan.terms))
        for part in chunks("Building covers", count, 20_000):
            add_covers(
                cases.layout.tree, points, cases.plan, work, state, self.lift.radius[0], places, part.stop
            )
        if len(places):
            cases.layout.repack(ids)
        rows, self.owners = state.progress[0] + 1, state.owners
        sizes = np.bincount(self.owners[self.owners > 0], minlength=rows)
        self.covers = Covers.built(self.lift, state.centres[:rows], state.squared_radii[:rows], sizes)

    def learn(self, training: Training) -> bool:
        points = self.lift(training.values)
        points[:, -1] = training.labels
        self._cases.add(training.ids, points)
        self.owners = with_room(self.owners, len(self._cases.values))
        self._take_in(training.ids)
        return True

    def forget(self, ids: np.ndarray) -> bool:
        cases, covers = self._cases, self.covers
        cases.layout.remove(ids)
        ids = ids[ids < len(self.owners)]
        owners = self.owners[ids]
        self.owners[ids] = 0
        np.subtract.at(covers.sizes, owners[owners > 0], 1)
        emptied = np.unique(owners[owners > 0])
        emptied = emptied[covers.sizes[emptied] == 0]
        covers.centres.layout.remove(emptied)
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
                cover = covers.add_in_front(
                    point[0], 1e-6 if np.isnan(rival) else max(rival**2 / 2, POINT), label
                )
            self.owners[case_id] = cover
            covers.sizes[cover] += 1

    def nearest_rivals(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each case the nearest one of another class, and its distance on the sphere."""
        found = self._cases.layout.search(self._cases.plan, self._cases.values[ids], 1)
        return found.ids[:, 0], found.losses[:, 0] / PARTS

    def route(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each query's cover, and whether a cover fires. When none does, it is a nearby one."""
        covers, fires = np.zeros(len(values), np.int64), np.zeros(len(values), bool)
        for start in range(0, len(values), 2048):
            part = slice(start, start + 2048)
            points, absent = self.lift(values[part]), np.isnan(values[part])
            # A gap that no case has is a partial query, which is judged on what it gives.
            whole = ~(absent & ~self.lift.gaps).any(axis=1)
            covers[part][whole] = self.covers.first_firing(points[whole])
            fires[part] = covers[part] > 0
            points[:, :-2][absent], points[absent.any(axis=1), -2] = np.nan, np.nan
            rest = np.flatnonzero(~fires[part])
            if len(rest):
                covers[part][rest], fires[part][rest] = self.covers.nearest(points[rest])
        return covers, fires

    def classify(self, values: np.ndarray) -> Verdicts:
        covers, fires = self.route(values)
        return Verdicts(np.where(covers > 0, self.covers.labels[covers], -1), ~fires)

    def layers(self) -> Layers:
        """The weights and thresholds of the three layers."""
        return Layers(self.lift, self.covers)

    def describe(self, cover: int, names: Names, opening: str) -> Evidence:
        label, size = names.label(int(self.covers.labels[cover])), int(self.covers.sizes[cover])
        text = f"{opening} cover {cover}, which holds {counted(size)}, all {label}."
        return {"text": text, "cover": cover, "class": label, "cases": size}

    def evidence(self, values: np.ndarray, names: Names) -> list[Evidence]:
        covers, fires = self.route(values)
        return [
            self.describe(
                cover, names, "The problem lies in" if fired else "No cover holds the problem. It is near"
            )
            for cover, fired in zip(covers.tolist(), fires.tolist(), strict=True)
        ]

    def explain(self, names: Names) -> list[Evidence]:
        covers = self.covers.in_order()
        covers = covers[np.argsort(-self.covers.sizes[covers], kind="stable")]
        entries = []
        for cover, point in zip(
            covers.tolist(), self.lift.lower(self.covers.centres.values[covers]).tolist(), strict=True
        ):
            centre = {
                name: names.value(column, point[column]) for column, name in enumerate(names.attributes)
            }
            entry = self.describe(cover, names, "")
            around = ", ".join(f"{name} {value}" for name, value in centre.items())
            radius = float(np.sqrt(self.covers.squared_radii[cover]))
            text = f"Cover {cover}: {entry['class']} ({counted(entry['cases'])}) within {radius:.3g} ranges of {around}"
            entries.append(entry | {"text": text, "centre": centre, "radius": radius})
        return entries

    def draw(self, figure: Any, training: Training, names: Names, pair: tuple[int, ...]) -> None:
        axes, colours = pictures.plane(figure, training, names, pair, "Covers")
        flat = pictures.refitted(CoverRoute(self.rivals), training, pair)
        covers = np.argsort(-flat.covers.sizes, kind="stable")[: min(flat.covers.count, 400)]
        turn = np.linspace(0, 2 * np.pi, 90)
        for cover, centre in zip(covers, flat.lift.lower(flat.covers.centres.values[covers]), strict=True):
            reach = np.sqrt(flat.covers.squared_radii[cover]) / flat.lift.scale
            outline = centre + reach * np.column_stack([np.cos(turn), np.sin(turn)])
            for _ in range(3):  # a cap is a little narrower than the circle of its radius
                found = flat.lift.squared_distances(flat.lift(outline), flat.covers.centres.values[cover])
                outline = centre + (outline - centre) * np.sqrt(
                    flat.covers.squared_radii[cover] / (found[:, None] + POINT)
                )
            pictures.outline(axes, outline, colours[flat.covers.labels[cover]])

    @cached_property
    def _cases(self) -> Sphere:
        # Only a change needs the lifted cases, so a process that just answers never touches them.
        saved = self._saved
        return Sphere(self.lift, saved["values"], within("layout", saved), last_is_class=True)

    def state(self) -> Arrays:
        parts = {"lift": asdict(self.lift), "covers": self.covers.state(), "cases": self._cases.state()}
        return {"owners": self.owners} | {
            k: v for name, part in parts.items() for k, v in prefixed(name, part).items()
        }

    def restore(self, state: Arrays) -> None:
        self.lift, self.owners = Lift(**within("lift", state)), state["owners"]
        self.covers, self._saved = Covers(self.lift, within("covers", state)), within("cases", state)
