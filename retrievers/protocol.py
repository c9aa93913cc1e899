"""The Retriever protocol: the R that finds cases."""

from typing import Protocol, runtime_checkable

import numpy as np

from retrievers.queries import Hits, Queries
from retrievers.space import Space


@runtime_checkable
class Retriever(Protocol):
    """By the time `add` or `remove` is called, the space has the change. An update is a remove, then an add.

    `Cover` shows the optional methods: ``evidence``, ``explain``, and ``state`` with ``restore`` for the cache.
    One that sets ``shareable = True`` may be asked by several threads at once; others take one query at a time.
    """

    def build(self, space: Space) -> None:
        """Start afresh from all cases of the space."""

    def retrieve(self, queries: Queries) -> Hits: ...

    def add(self, ids: np.ndarray) -> None: ...

    def remove(self, ids: np.ndarray) -> None: ...
