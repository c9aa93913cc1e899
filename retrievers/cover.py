"""``cover``: the exact search, with the covering network beside it for evidence."""

from typing import NamedTuple

import numpy as np

from casebase.columns.mirror import RESAVE
from casebase.interrupts import Derived
from casebase.store.cache import Arrays
from retrievers.features import Features
from retrievers.protocol import BaseRetriever, Fitted
from retrievers.queries import Evidence, Hits, Queries
from retrievers.space import Space
from retrievers.strategies.route import CoverRoute

_WHOLE = 8  # covers of up to this many cases stay together; larger ones are cut by value
# Where bounds cannot prune, covering takes quadratic time and the covers are single cases.
_MAX_SEARCH_COST = 20_000
_LEARNING_COST = 16  # learning one case costs about as much as building the network on this many


class _Lessons(NamedTuple):
    """A network, if the cases allow one, and the new cases that it has yet to learn."""

    network: CoverRoute | None
    waiting: set[int]


_NONE = _Lessons(None, set())


class Cover(BaseRetriever):
    """The default retriever.

    On tables, its matches and its speed are those of the tree of boxes. The network only names the cover that an
    answer's case lies in, and the small covers that blocks keep whole. So it learns a new case only when that is
    cited, or all of it is wanted.
    """

    name = "cover"
    exact = shareable = True

    def build(self, space: Space) -> None:
        self.space, self._features = space, Features(space)
        network = self._new_network()
        self._lessons = Derived(_Lessons(network, set()))
        space.lay_out(groups=_small_covers(network.owners) if network else None)

    def retrieve(self, queries: Queries) -> Hits:
        return self.space.search(queries)

    def add(self, ids: np.ndarray) -> None:
        network, waiting = self._lessons.value or _NONE
        if network:
            waiting.update(ids.tolist())

    def remove(self, ids: np.ndarray) -> None:
        network, waiting = self._lessons.value or _NONE
        if network:
            waiting.difference_update(ids.tolist())
            network.forget(ids)

    @property
    def network(self) -> CoverRoute | None:
        """The network, with every case in it."""
        return self._lessons.update(self._learned).network

    def evidence(self, queries: Queries, hits: Hits, witnesses: np.ndarray) -> list[Evidence]:
        lessons, cited = self._lessons.value, set(witnesses.tolist())
        if lessons is None or not lessons.waiting.isdisjoint(cited):
            lessons = self._lessons.update(lambda lessons: self._learned(lessons, cited))
        network = lessons.network
        if network is None:
            return [{} for _ in witnesses]
        return [
            network.describe(int(network.owners[case_id]), self._features.names, f"Case {case_id} lies in")
            if case_id < len(network.owners) and network.owners[case_id] > 0
            else {}
            for case_id in witnesses.tolist()
        ]

    def fitted(self) -> Fitted | None:
        return Fitted(network, self._features) if (network := self.network) else None

    def explain(self) -> list[Evidence]:
        return network.explain(self._features.names) if (network := self.network) else []

    def cache_key(self) -> str:
        return self.name

    def state(self) -> Arrays:
        network = self.network
        return network.state() | {"edges": self._features.classes.edges} if network else {}

    def restore(self, space: Space, state: Arrays) -> None:
        self.space, self._features = space, Features(space, state.get("edges"))
        network = CoverRoute() if state else None
        if network:
            network.restore(state)
        self._lessons = Derived(_Lessons(network, set()))

    def _learned(self, lessons: _Lessons | None, only: set[int] | None = None) -> _Lessons:
        if lessons is None:
            return _Lessons(self._new_network(), set())
        ids = sorted(lessons.waiting if only is None else lessons.waiting & only)
        if len(ids) > self.space.columns.count // _LEARNING_COST + RESAVE:
            return self._learned(None)
        if lessons.network and ids:
            training = self._features.training(np.array(ids))
            if len(training.ids):
                lessons.network.learn(training)
            lessons.waiting.difference_update(ids)
        return lessons

    def _new_network(self) -> CoverRoute | None:
        """None where there are no classes to cover, or covering would take too long."""
        if not (self.space.columns.schema.solution and self._features.positions):
            return None
        training = self._features.training()
        if not len(training.ids):
            return None
        network = CoverRoute()
        network.place(training)
        if network.search_cost() > _MAX_SEARCH_COST:
            return None
        network.cover()
        return network


def _small_covers(owners: np.ndarray) -> np.ndarray:
    """Each case's cover, or 0 where that has one case or too many to keep whole."""
    covers = np.maximum(owners, 0)
    sizes = np.bincount(covers)[covers]
    return np.where((sizes > 1) & (sizes <= _WHOLE), covers, 0)
