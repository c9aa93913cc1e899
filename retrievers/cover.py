"""``cover``: exact retrieval, with the covers of the network as the grain of the index."""

from typing import NamedTuple

import numpy as np

from casebase.columns.mirror import RESAVE
from casebase.interrupts import Derived
from casebase.store.cache import Arrays
from retrievers.queries import Evidence, Hits, Queries
from retrievers.space import Space
from retrievers.strategies.classifier import Classifier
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


class Cover:
    """The default retriever.

    Matches never depend on the network. So it learns a new case only when that is cited, or all of it is wanted.
    """

    name = "cover"
    exact = shareable = True

    def build(self, space: Space) -> None:
        self._attach(space, _Lessons(_network_for(space), set()))

    def retrieve(self, queries: Queries) -> Hits:
        return self._space.search(queries)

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
            network.describe(int(network.owners[case_id]), self._space.names, f"Case {case_id} lies in")
            if case_id < len(network.owners) and network.owners[case_id] > 0
            else {}
            for case_id in witnesses.tolist()
        ]

    def fitted(self) -> Classifier | None:
        return self.network

    def explain(self) -> list[Evidence]:
        return network.explain(self._space.names) if (network := self.network) else []

    def state(self) -> Arrays:
        return network.state() if (network := self.network) else {}

    def restore(self, space: Space, state: Arrays) -> None:
        network = CoverRoute() if state else None
        if network:
            network.restore(state)
        self._attach(space, _Lessons(network, set()))

    def _attach(self, space: Space, lessons: _Lessons) -> None:
        self._space = space
        self._lessons: Derived[_Lessons] = Derived(lessons)
        space.positions = self._positions

    def _learned(self, lessons: _Lessons | None, only: set[int] | None = None) -> _Lessons:
        if lessons is None:
            return _Lessons(_network_for(self._space), set())
        ids = sorted(lessons.waiting if only is None else lessons.waiting & only)
        if len(ids) > self._space.columns.count // _LEARNING_COST + RESAVE:
            return self._learned(None)
        if lessons.network and ids:
            training = self._space.training(np.array(ids))
            if len(training.ids):
                lessons.network.learn(training)
            lessons.waiting.difference_update(ids)
        return lessons

    def _positions(self, ids: np.ndarray) -> np.ndarray:
        """Lay the cases of a small cover out at their mean, so that only a category can part them."""
        columns, network = self._space.columns, (self._lessons.value or _NONE).network
        if network is None:
            return columns.values
        ids = ids[ids < len(network.owners)]
        owners = network.owners[ids]
        sizes = np.bincount(np.maximum(owners, 0))[np.maximum(owners, 0)]
        together = (owners > 0) & (sizes > 1) & (sizes <= _WHOLE)
        ids, owners, sizes = ids[together], owners[together], sizes[together]
        positions = columns.values.copy()
        for column in self._space.features:
            if not columns.coded[column]:
                positions[ids, column] = np.bincount(owners, positions[ids, column])[owners] / sizes
        return positions


def _network_for(space: Space) -> CoverRoute | None:
    """None where there are no classes to cover, or covering would take too long."""
    if not (space.columns.schema.solution and space.features):
        return None
    training = space.training(space.columns.ids())
    if not len(training.ids):
        return None
    network = CoverRoute()
    network.place(training)
    if network.search_cost() > _MAX_SEARCH_COST:
        return None
    network.cover()
    return network
