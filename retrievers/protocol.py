"""The Retriever protocol: the R that finds cases."""

from typing import Protocol, runtime_checkable

import numpy as np

from casebase.store.cache import Arrays
from retrievers.classifier import Evidence
from retrievers.queries import Hits, Queries
from retrievers.space import Space


@runtime_checkable
class Retriever(Protocol):
    """By the time `add` or `remove` is called, the space has the change. An update is a remove, then an add."""

    def build(self, space: Space) -> None:
        """Start afresh from all cases of the space."""

    def retrieve(self, queries: Queries) -> Hits: ...

    def add(self, ids: np.ndarray) -> None: ...

    def remove(self, ids: np.ndarray) -> None: ...


class Explaining(Protocol):
    """Optional: reasons for ``proposal.evidence`` and ``cbr explain``."""

    def evidence(self, queries: Queries, hits: Hits, witnesses: np.ndarray) -> list[Evidence]:
        """``witnesses`` has, for each query, the best match that gave the answer."""

    def explain(self) -> list[Evidence]: ...


class Cached(Protocol):
    """Optional: spares a new process the build. ``settings`` is stamped on the cache."""

    settings: object

    def state(self) -> Arrays | None: ...

    def restore(self, space: Space, state: Arrays) -> None: ...
