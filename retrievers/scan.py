"""``scan``: score every block, skipping nothing."""

import numpy as np

from casebase.store.cache import Arrays
from retrievers.queries import Hits, Queries
from retrievers.space import Space


class Scan:
    name = "scan"
    exact = shareable = True

    def build(self, space: Space) -> None:
        self._space = space

    def retrieve(self, queries: Queries) -> Hits:
        return self._space.search(queries, prune=False)

    def add(self, ids: np.ndarray) -> None:
        """The space's blocks are all that a scan needs."""

    def remove(self, ids: np.ndarray) -> None:
        """The space's blocks are all that a scan needs."""

    def state(self) -> Arrays:
        return {}

    def restore(self, space: Space, state: Arrays) -> None:
        self.build(space)
