"""``cover``: exact retrieval, with the covers of the network as the grain of the index."""

import numpy as np

from casebase.store.cache import Arrays
from retrievers.classifier import Classifier, Evidence
from retrievers.network.classifier import CoveringNetwork
from retrievers.queries import Hits, Queries
from retrievers.space import Space

_WHOLE = 8  # covers of up to this many cases stay together; larger ones are cut by value
# Where bounds cannot prune, covering takes quadratic time and the covers are single cases.
_MAX_SEARCH_COST = 20_000


class Cover:
    name = "cover"
    exact = shareable = True
    network: CoveringNetwork | None

    def build(self, space: Space) -> None:
        self._attach(space, None)
        if not (space.columns.schema.solution and space.features):
            return
        training = space.training(space.columns.ids())
        if len(training.ids):
            network = CoveringNetwork()
            network.place(training)
            if network.search_cost() <= _MAX_SEARCH_COST:
                network.cover()
                self.network = network

    def retrieve(self, queries: Queries) -> Hits:
        return self._space.search(queries)

    def add(self, ids: np.ndarray) -> None:
        if self.network and len((training := self._space.training(ids)).ids):
            self.network.learn(training)

    def remove(self, ids: np.ndarray) -> None:
        if self.network:
            self.network.forget(ids)

    def evidence(self, queries: Queries, hits: Hits, witnesses: np.ndarray) -> list[Evidence]:
        network = self.network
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
        return self.network.explain(self._space.names) if self.network else []

    def state(self) -> Arrays:
        return self.network.state() if self.network else {}

    def restore(self, space: Space, state: Arrays) -> None:
        self._attach(space, CoveringNetwork() if state else None)
        if self.network:
            self.network.restore(state)

    def _attach(self, space: Space, network: CoveringNetwork | None) -> None:
        self._space, self.network = space, network
        space.positions = self._positions

    def _positions(self, ids: np.ndarray) -> np.ndarray:
        """Lay the cases of a small cover out at their mean, so that only a category can part them."""
        columns, network = self._space.columns, self.network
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
