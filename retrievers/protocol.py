"""The Retriever protocol: the R that finds cases."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from casebase.store.cache import Arrays
from retrievers.features import Features
from retrievers.queries import Evidence, Hits, Queries
from retrievers.space import Space


class Fitted(NamedTuple):
    """A `Classifier`, and the features and classes that it was fitted to."""

    classifier: Any
    features: Features


@runtime_checkable
class Retriever(Protocol):
    """The four methods that a retriever must have. `BaseRetriever` declares all the members that it may have."""

    def build(self, space: Space) -> None:
        """Start afresh from all cases of ``space``. It may be called again, and with another space."""

    def retrieve(self, queries: Queries) -> Hits:
        """The matches of ``queries``, most similar first, with ties to the lowest id."""

    def add(self, ids: np.ndarray) -> None:
        """Take in the cases with these ``ids``. The space has them already."""

    def remove(self, ids: np.ndarray) -> None:
        """Let go of the cases with these ``ids``. An update is a remove, then an add."""


class BaseRetriever(ABC):
    """Every member of a retriever, with a default for each that is optional. Subclassing it is optional too.

    Attributes:
        name: What reports call it. By default, the name of its class.
        exact: Whether it gives the plain nearest cases, with no model of its own. Evaluation can then leave
            cases out one at a time.
        shareable: Whether several threads may ask it at once.

    >>> class Plain(BaseRetriever):
    ...     def retrieve(self, queries):
    ...         return self.space.search(queries)
    >>> import cbr
    >>> cases = cbr.CaseBase.in_memory([{"size": 1.5}, {"size": 4.5}])
    >>> cbr.Reasoner(cases, Plain()).retrieve({"size": 4.5}, k=1)
    [Match(id=2, similarity=1)]
    """

    name = ""
    exact = False
    shareable = False

    def build(self, space: Space) -> None:
        """Start afresh from all cases of ``space``. By default it is only kept, as ``self.space``."""
        self.space = space

    @abstractmethod
    def retrieve(self, queries: Queries) -> Hits:
        """The matches of ``queries``, most similar first, with ties to the lowest id."""

    def add(self, ids: np.ndarray) -> None:  # noqa: B027
        """Take in the cases with these ``ids``. The space has them already."""

    def remove(self, ids: np.ndarray) -> None:  # noqa: B027
        """Let go of the cases with these ``ids``. An update is a remove, then an add."""

    def evidence(self, queries: Queries, hits: Hits, witnesses: np.ndarray) -> Sequence[Evidence]:
        """What it has to say of each of ``queries``, given their ``hits``.

        ``witnesses`` has the id of the match that speaks for each answer, or 0.
        """
        return [{} for _ in witnesses]

    def explain(self) -> list[Evidence]:
        """What it has learned, most important first."""
        return []

    def fitted(self) -> Fitted | None:
        """The classifier that it has fitted, if any, for pictures and statistics."""
        return None

    def state(self) -> Arrays | None:
        """What it has built, as arrays of numbers for the cache. With None it is built in each process."""
        return None

    def restore(self, space: Space, state: Arrays) -> None:
        """Start from a cached ``state`` of ``space``, in place of `build`."""
        self.build(space)

    def cache_key(self) -> str | None:
        """A text that changes with all that its `state` depends on, apart from the cases and the model.

        It is asked before `build`. With None, the key is a hash of the object and of its class's source file.
        """
        return None
