"""Send each query to the layout that suits its shape.

Every shape starts on the main layout, with an account of the work that it wastes there. Once that would have paid
for layouts of its own, they are built. So no run of queries costs much more than twice the best choice in
hindsight. Work is counted in groups opened, never timed, and the results are the same on every route.
"""

import threading
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from retrievers.indexes.boxes.jobs import Job
from retrievers.indexes.boxes.layout import Layout
from retrievers.indexes.boxes.running import results_for
from retrievers.indexes.boxes.shapes import Cut, Shape, Shapes
from retrievers.indexes.boxes.sides import Sides
from retrievers.indexes.boxes.splitting import in_legs, legs_of, splinters
from retrievers.indexes.boxes.walk import Results
from retrievers.terms import Formula

LEAST_CASES = 512  # with fewer, any layout is as good as another
_BUILD, _BUILD_A_CASE = 20_000, 6  # what a side layout costs, in groups opened
_A_LEG = 400  # and so does the Python around each further leg
PROBES, _LARGE_BATCH = 16, 128
_TRIAL, _GAIN, _BACK_OFF = (
    32,
    0.8,
    8,
)  # a new route must save a fifth over this many queries, or its price rises
_NEAR_ENOUGH = 4  # times the least work. A leg that takes no more stays on the main layout
_MOST_SPLINTERS = 3
_KEPT_FORMULAS, _KEPT_ACCOUNTS = 64, 4096


class _Route(NamedTuple):
    """The splintering columns, and for each leg its side layout with the terms for that, or None for the main."""

    columns: list[int]
    legs: list[Cut | None]

    @property
    def cuts(self) -> list[Cut]:
        return [cut for cut in self.legs if cut is not None]


class _Account:
    """The work that one shape has done on the main layout, and on a route that is still on trial."""

    def __init__(self, markup: int = 1) -> None:
        self.markup = markup
        self.queries = self.opened = self.wasted = 0
        self.route: _Route | None = None
        self.queries_on_trial = self.opened_on_trial = 0

    def is_due(self, price: int, to_come: int) -> bool:
        """Whether the waste reaches the ``price``, if the queries ``to_come`` do as those so far did."""
        return bool(self.queries) and self.wasted * (1 + to_come / self.queries) >= price * self.markup

    def fails_its_trial(self, queries: int, opened: int) -> bool:
        """Count these ``queries`` on the route, which ``opened`` this many groups."""
        if self.queries_on_trial >= _TRIAL:
            return False
        self.queries_on_trial += queries
        self.opened_on_trial += opened
        saves_enough = self.opened_on_trial / self.queries_on_trial <= _GAIN * self.opened / self.queries
        return self.queries_on_trial >= _TRIAL and not saves_enough


class Router:
    """Searches the cases of the ``main`` layout, which has this ``cut``. ``units`` is as for `Side`.

    Attributes:
        sides: The side layouts.
        opened: Groups, by all searches so far on any layout.
    """

    def __init__(self, main: Layout, cut: Cut, units: Callable[[], np.ndarray]) -> None:
        self._main, self._cut, self.sides, self.opened = main, cut, Sides(main, units), 0
        self._splinters = cache(partial(splinters, main))
        self._shapes: dict[bytes, Shapes] = {}
        self._accounts: dict[tuple[Cut, int], _Account] = {}
        self._choosing = threading.Lock()

    def add(self, ids: np.ndarray) -> None:
        """Take in the points with these ``ids``."""
        self._main.add(ids)
        self.sides.note(ids)

    def remove(self, ids: np.ndarray) -> None:
        """Let go of the points with these ``ids``."""
        self._main.remove(ids)
        self.sides.note(ids)

    def search(self, job: Job) -> Results:
        """The results of a ``job``."""
        if self._main.size < LEAST_CASES or not len(job.queries):
            return self._on_the_main(job)[0]
        groups = self._shapes_under(job.formula).groups(job.queries)
        if len(groups) == 1:
            return self._searched(job, groups[0][1])
        results = results_for(np.empty((len(job.queries), job.k), np.int64), job.local)
        for rows, shape in groups:
            for whole, part in zip(results, self._searched(job.take(rows), shape), strict=True):
                if len(whole):
                    whole[rows] = part
        return results

    def effort(self, probes: Job, to_come: int) -> float:
        """The groups that each of the ``probes`` opens, for this many queries ``to_come``, whatever was asked before.

        So only the main layout counts, unless they are of one splintered shape and would pay for a route.
        """
        opened, size = self._on_the_main(probes)[1], len(probes.queries)
        (_, shape), *others = self._shapes_under(probes.formula).groups(probes.queries)
        columns = self._splintering(shape) if shape and not others else []
        if columns and opened / size * to_come >= self._price():
            route = self._new_route(probes, columns)
            if route and (routed := self._on_a_route(probes, route)):
                opened = min(opened, routed[1])
        return (opened + 1) / size

    def _searched(self, job: Job, shape: Shape | None) -> Results:
        columns = self._splintering(shape) if shape else []
        if shape is None or not (columns or shape.cut != self._cut):
            return self._on_the_main(job)[0]
        # How much a splintering column hurts depends on k.
        key = shape.cut, job.k.bit_length() if columns else 0
        account = self._accounts.get(key) or self._new_account(key)
        if account.route is None:
            self._consider_a_route(account, job, columns)
        route = account.route
        routed = route and self._on_a_route(job, route, shape)
        if route is None or not routed:
            if route:  # its layouts have been dropped
                account = self._new_account(key, account.markup)
            return self._on_account(account, job)
        found, opened = routed
        if account.fails_its_trial(len(job.queries), opened + _A_LEG * len(columns)):
            self._new_account(key, account.markup * _BACK_OFF)
            self._drop_unless_shared(route)
        return found

    def _consider_a_route(self, account: _Account, job: Job, columns: list[int]) -> None:
        size = len(job.queries)
        if size >= _LARGE_BATCH and account.queries < PROBES:
            self._on_account(account, job.take(np.s_[:PROBES]))
        if account.is_due(self._price(), size):
            account.route = self._new_route(job.take(np.s_[:PROBES]), columns)
            if account.route is None:
                account.markup *= _BACK_OFF

    def _new_route(self, probes: Job, columns: list[int]) -> _Route | None:
        """A route for queries like the ``probes``, or None if its layouts do not fit in the budget."""
        legs: list[Cut | None] = []
        for number, leg in enumerate(legs_of(probes, columns)):
            enough = _NEAR_ENOUGH * _least_work(leg)
            stays = number < len(columns) and self._on_the_main(leg)[1] <= enough
            legs.append(None if stays else self._shape_of(leg).cut)
        route = _Route(columns, legs)
        with self._choosing:
            return route if self.sides.provide(route.cuts) else None

    def _on_a_route(self, job: Job, route: _Route, shape: Shape | None = None) -> tuple[Results, int] | None:
        """The results and the groups opened, or None if one of the route's layouts is gone."""
        sides = [cut and self.sides.get(cut) for cut in route.legs]
        if any(side is None and cut for side, cut in zip(sides, route.legs, strict=True)):
            return None
        work = []

        def run(number: int, leg: Job) -> Results:
            side = sides[number]
            own = shape if shape and not route.columns else side and self._shape_of(leg)
            # Queries with one cut may still differ in the cuts of their legs, and only the same columns will do.
            if side and own and own.cut == route.legs[number]:
                found, opened = leg.on(side.layout(), own.terms)
            else:
                found, opened = leg.on(self._main)
            work.append(opened)
            return found

        found = in_legs(job, route.columns, self._main, run)
        self.opened += sum(work)
        return found, sum(work)

    def _on_account(self, account: _Account, job: Job) -> Results:
        found, opened = self._on_the_main(job)
        account.queries += len(job.queries)
        account.opened += opened
        account.wasted += max(opened - _least_work(job), 0)
        return found

    def _on_the_main(self, job: Job) -> tuple[Results, int]:
        found, opened = job.on(self._main)
        self.opened += opened
        return found, opened

    def _drop_unless_shared(self, route: _Route) -> None:
        with self._choosing:
            in_use = {cut for each in list(self._accounts.values()) if each.route for cut in each.route.cuts}
            self.sides.drop([cut for cut in route.cuts if cut not in in_use])

    def _splintering(self, shape: Shape) -> list[int]:
        return [column for column in shape.categories if self._splinters(column)][:_MOST_SPLINTERS]

    def _price(self) -> int:
        return _BUILD + _BUILD_A_CASE * self._main.size

    def _new_account(self, key: tuple[Cut, int], markup: int = 1) -> _Account:
        if len(self._accounts) >= _KEPT_ACCOUNTS:
            self._accounts = {known: each for known, each in list(self._accounts.items()) if each.route}
        account = self._accounts[key] = _Account(markup)
        return account

    def _shape_of(self, job: Job) -> Shape:
        return self._shapes_under(job.formula).of(job.queries[0])

    def _shapes_under(self, formula: Formula) -> Shapes:
        key = formula.terms.tobytes()
        shapes = self._shapes.get(key)
        if shapes is None:
            if len(self._shapes) >= _KEPT_FORMULAS:
                self._shapes = {}
            shapes = self._shapes[key] = Shapes(formula, self._main.points.coded)
        return shapes


def _least_work(job: Job) -> int:
    """About how many groups a ``job`` opens on a layout that suits it perfectly."""
    return len(job.queries) * (4 + job.k // 8)
