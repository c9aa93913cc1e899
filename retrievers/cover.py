"""``cover``: the exact search, with the covering network beside it for evidence."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from casebase.interrupts import Derived
from casebase.later import Later, LaterList
from casebase.store.cache import Arrays
from retrievers.features import Features
from retrievers.network.founders import Founders
from retrievers.protocol import BaseRetriever, Fitted
from retrievers.queries import Evidence, Hits, Queries
from retrievers.space import Space
from retrievers.strategies.route import CoverRoute

_WHOLE = 8  # covers of up to this many cases stay together; larger ones are cut by value
# Where bounds cannot prune, covering takes quadratic time and the covers are single cases.
_MAX_SEARCH_COST = 20_000
_CITABLE = 5  # the best matches whose covers are tried for evidence


class _Lessons(NamedTuple):
    """A network, its founders, and the new cases that it has yet to learn. Where the cases allow none, None."""

    network: CoverRoute | None
    founders: Founders | None
    waiting: set[int]


_NONE = _Lessons(None, None, set())


class Cover(BaseRetriever):
    """The default retriever.

    On tables, its matches and its speed are those of the tree of boxes. The network only names a cover that holds
    the problem and has the answer's class, and the small covers that blocks keep whole. Both come from the build,
    so it learns new cases only when all of it is wanted.

    Attributes:
        waits: Whether to leave the network unbuilt until it is wanted, which in a trial it seldom is.
    """

    name = "cover"
    exact = shareable = True
    waits = False

    def build(self, space: Space) -> None:
        self.space, self._features = space, Features(space)
        if self.waits:
            self._lessons: Derived[_Lessons] = Derived()
            return
        lessons = self._new_lessons()
        self._lessons = Derived(lessons)
        space.lay_out(groups=_small_covers(lessons.network.owners) if lessons.network else None)

    def retrieve(self, queries: Queries) -> Hits:
        return self.space.search(queries)

    def add(self, ids: np.ndarray) -> None:
        network, _, waiting = self._lessons.value or _NONE
        if network:
            waiting.update(ids.tolist())

    def remove(self, ids: np.ndarray) -> None:
        network, founders, waiting = self._lessons.value or _NONE
        if network and founders:
            waiting.difference_update(ids.tolist())
            network.forget(ids)
            founders.forget(ids)

    @property
    def network(self) -> CoverRoute | None:
        """The network, with every case in it."""
        return self._lessons.update(self._learned).network

    def evidence(self, queries: Queries, hits: Hits, witnesses: np.ndarray) -> Sequence[Evidence]:
        network, founders, _ = self._lessons.value or self._lessons.update(self._learned)
        # A number is blended from its matches, and may end in another range than any of theirs.
        # And a cover is no reason where it knows nothing of what weighs most.
        if (
            network is None
            or founders is None
            or self._features.classes.attribute.numeric
            or self._features.left_out
        ):
            return LaterList(len(witnesses), lambda row: {})
        features, solutions = self._features, self.space.columns.values[:, self._features.classes.column]
        ids = np.column_stack([witnesses, hits.ids[:, :_CITABLE]])
        # What may change with the cases is read now. The covers' shapes do not.
        covers, sizes = founders.covers_of(ids * (solutions[ids] == solutions[witnesses, None]))
        problems = Later(partial(features.of, queries.problems))

        def entry(row: int) -> Evidence:
            tried = covers[row].tolist()
            cover = founders.holding(problems()[row].tolist(), tried)
            if not cover:
                return {}
            opening = f"The problem lies in cover {cover}, drawn around"
            return network.describe(cover, sizes.item(row, tried.index(cover)), features.names, opening)

        return LaterList(len(witnesses), entry)

    def fitted(self) -> Fitted | None:
        return Fitted(network, self._features) if (network := self.network) else None

    def explain(self) -> list[Evidence]:
        return network.explain(self._features.names) if (network := self.network) else []

    def cache_key(self) -> str:
        return self.name

    def state(self) -> Arrays:
        network, founders, _ = self._lessons.update(self._learned)
        if network is None or founders is None:
            return {}
        return network.state() | {"edges": self._features.classes.edges, "founders": founders.owners}

    def restore(self, space: Space, state: Arrays) -> None:
        self.space, self._features = space, Features(space, state.get("edges"))
        self._lessons = Derived(_NONE)
        if state:
            network = CoverRoute()
            network.restore(state)
            self._lessons = Derived(_Lessons(network, Founders(network, state["founders"]), set()))

    def _learned(self, lessons: _Lessons | None) -> _Lessons:
        """Only an interrupt makes it build a second time, since that renumbers the covers that answers have cited."""
        if lessons is None:
            return self._new_lessons()
        if lessons.network and lessons.waiting:
            training = self._features.training(np.array(sorted(lessons.waiting)))
            if len(training.ids):
                lessons.network.learn(training)
            lessons.waiting.clear()
        return lessons

    def _new_lessons(self) -> _Lessons:
        """There is no network where there are no classes to cover, or covering would take too long."""
        if not (self.space.columns.schema.solution and self._features.positions):
            return _NONE
        training = self._features.training()
        if not len(training.ids):
            return _NONE
        network = CoverRoute()
        network.place(training)
        if network.search_cost() > _MAX_SEARCH_COST:
            return _NONE
        network.cover()
        return _Lessons(network, Founders(network, network.owners.copy()), set())


def _small_covers(owners: np.ndarray) -> np.ndarray:
    """Each case's cover, or 0 where that has one case or too many to keep whole."""
    covers = np.maximum(owners, 0)
    sizes = np.bincount(covers)[covers]
    return np.where((sizes > 1) & (sizes <= _WHOLE), covers, 0)
