"""Send each query to the layout that suits its shape. The results are the same on every route."""

import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from retrievers.indexes.boxes.accounts import Account, Route, least_work, price_of_a_layout
from retrievers.indexes.boxes.jobs import Job
from retrievers.indexes.boxes.layout import Layout
from retrievers.indexes.boxes.running import results_for
from retrievers.indexes.boxes.shapes import Cut, Shape, Shapes
from retrievers.indexes.boxes.sides import Sides
from retrievers.indexes.boxes.splitting import in_legs, legs_of, splinters
from retrievers.indexes.boxes.walk import Results
from retrievers.terms import Formula

LEAST_CASES = 512  # with fewer, any layout is as good as another
PROBES, _LARGE_BATCH = 16, 128  # a large batch of a new shape is judged by its first few queries
_NEAR_ENOUGH = 4  # times the least work. A leg that takes no more stays on the main layout
_KEPT_FORMULAS, _KEPT_ACCOUNTS = 64, 4096

_Key = tuple[Cut, tuple[int, ...], int]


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
        self._latest: tuple[Any, Any] = None, None  # the last of those, with its formula's terms
        self._accounts: dict[_Key, Account] = {}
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
        if self._main.size < LEAST_CASES or not (job.prune and len(job.queries)):
            return self._on_the_main(job)[0]
        if len(job.queries) == 1:
            return self._searched(job, self._shape_of(job))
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
        columns = shape.splintering if shape and not others else ()
        if columns and opened / size * to_come >= price_of_a_layout(self._main.size):
            route = self._new_route(probes, columns)
            if route and (routed := self._on_a_route(probes, route)):
                opened = min(opened, routed[1])
        return (opened + 1) / size

    def _searched(self, job: Job, shape: Shape | None) -> Results:
        if shape is None or shape.suits_the_main:
            return self._on_the_main(job)[0]
        columns = shape.splintering
        # How much a splintering column hurts depends on k.
        key = shape.cut, columns, job.k.bit_length() if columns else 0
        account = self._accounts.get(key) or self._keep(key, Account())
        if account.route is None and self._is_due(account, job):
            account.route = self._new_route(job.take(np.s_[:PROBES]), columns)
            if account.route is None:
                account = self._keep(key, account.afresh(after_a_failure=True))
        route = account.route
        if route is None:
            return self._on_account(account, job)
        routed = self._on_a_route(job, route)
        if routed is None:
            return self._on_account(self._keep(key, account.afresh(after_a_failure=False)), job)
        found, opened = routed
        if account.fails_its_trial(job, opened):
            self._keep(key, account.afresh(after_a_failure=True))
            self._drop_unless_shared(route)
        return found

    def _is_due(self, account: Account, job: Job) -> bool:
        if len(job.queries) >= _LARGE_BATCH and account.queries < PROBES:
            self._on_account(account, job.take(np.s_[:PROBES]))
        return account.is_due(self._main.size, len(job.queries))

    def _new_route(self, probes: Job, columns: tuple[int, ...]) -> Route | None:
        """A route for queries like the ``probes``, or None if its layouts do not fit in the budget."""
        legs: list[Cut | None] = []
        for number, leg in enumerate(legs_of(probes, columns)):
            is_last = number == len(columns)
            stays = not is_last and self._on_the_main(leg)[1] <= _NEAR_ENOUGH * least_work(leg)
            legs.append(None if stays else self._shape_of(leg).cut)
        route = Route(columns, legs)
        with self._choosing:
            return route if self.sides.provide(route.cuts) else None

    def _on_a_route(self, job: Job, route: Route) -> tuple[Results, int] | None:
        """The results and the groups opened, or None if one of the route's layouts has been dropped."""
        if not all(map(self.sides.get, route.cuts)):
            return None
        work = []

        def run(number: int, leg: Job) -> Results:
            found, opened = self._on_the_main(leg) if route.legs[number] is None else self._on_a_side(leg)
            work.append(opened)
            return found

        return in_legs(job, route.columns, self._main, run), sum(work)

    def _on_a_side(self, job: Job) -> tuple[Results, int]:
        """Or on the main layout, since another thread may just have dropped the side one."""
        shape = self._shape_of(job)
        side = self.sides.get(shape.cut)
        if side is None:
            return self._on_the_main(job)
        found, opened = side.layout().search(job.with_terms(shape.terms))
        self.opened += opened
        return found, opened

    def _on_the_main(self, job: Job) -> tuple[Results, int]:
        found, opened = self._main.search(job)
        self.opened += opened
        return found, opened

    def _on_account(self, account: Account, job: Job) -> Results:
        found, opened = self._on_the_main(job)
        account.charge(job, opened)
        return found

    def _drop_unless_shared(self, route: Route) -> None:
        with self._choosing:
            in_use = {cut for each in list(self._accounts.values()) if each.route for cut in each.route.cuts}
            self.sides.drop([cut for cut in route.cuts if cut not in in_use])

    def _keep(self, key: _Key, account: Account) -> Account:
        if len(self._accounts) >= _KEPT_ACCOUNTS:
            self._accounts = {
                known: each for known, each in list(self._accounts.items()) if self._is_routed(each)
            }
        self._accounts[key] = account
        return account

    def _is_routed(self, account: Account) -> bool:
        return account.route is not None and all(map(self.sides.get, account.route.cuts))

    def _shape_of(self, job: Job) -> Shape:
        return self._shapes_under(job.formula).of(job.queries[0])

    def _shapes_under(self, formula: Formula) -> Shapes:
        terms, shapes = self._latest
        if terms is formula.terms:
            return shapes
        key = formula.terms.tobytes()
        shapes = self._shapes.get(key)
        if shapes is None:
            if len(self._shapes) >= _KEPT_FORMULAS:
                self._shapes = {}
            shapes = self._shapes[key] = Shapes(formula, self._cut, self._main.points.coded, self._splinters)
        self._latest = formula.terms, shapes
        return shapes
