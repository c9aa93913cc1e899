"""A user's retriever, with its optional members filled in, and kept safe from threads and from other reasoners.

One object may serve several spaces: two reasoners, or a reasoner and the copies that evaluation makes of its
cases. It is not copied, since it may hold a connection or write to a database. It is built again whenever another
space asks.
"""

import threading
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from casebase.errors import InputError, shown
from casebase.forking import reset_after_fork
from casebase.interrupts import Block
from casebase.stamps import stamp_of
from casebase.store.cache import Arrays
from retrievers.protocol import BaseRetriever, Fitted, Retriever
from retrievers.queries import Evidence, Hits, Queries
from retrievers.space import Space

_POLL = 0.0002
_loans: weakref.WeakValueDictionary[int, _Loan] = weakref.WeakValueDictionary()  # by the id of the object


class _Loan:
    """Whom one object of the user's is working for."""

    def __init__(self, given: object, retriever: Retriever) -> None:
        self.given, self.retriever = given, retriever
        self.lock = threading.RLock()
        self.space: Space | None = None  # the one that it is in step with; None during a change
        self.visits: set[object] = set()  # questions that a shareable one is answering outside the lock
        reset_after_fork(self)

    def after_fork(self) -> None:
        if not self.lock.acquire(blocking=False):  # another thread was inside it
            self.space = None
        self.lock, self.visits = threading.RLock(), set()

    def change(self, space: Space, method: Callable[..., None], *arguments: Any) -> None:
        """Call a method that leaves the retriever in step with ``space``, if it returns."""
        with self.lock:
            while self.visits:
                time.sleep(_POLL)
            self.space = None
            method(*arguments)
            self.space = space


class _Visit(Block["_Visit"]):
    def __init__(self, loan: _Loan) -> None:
        self._loan = loan

    def begin(self) -> _Visit:
        return self

    def release(self) -> None:
        self._loan.visits.discard(self)


class PlugIn(BaseRetriever):
    """One reasoner's use of the object ``given``. ``retriever`` is that object itself, or one that wraps it."""

    def __init__(self, given: object, retriever: Retriever, name: str = "") -> None:
        self._loan = _loans.setdefault(id(given), _Loan(given, retriever))
        self.name = str(name or self._member("name") or type(given).__name__)
        self.exact, self.shareable = bool(self._member("exact")), bool(self._member("shareable"))

    def build(self, space: Space) -> None:
        self.space = space
        self._loan.change(space, self._member("build"), space)

    def restore(self, space: Space, state: Arrays) -> None:
        self.space = space
        self._loan.change(space, self._member("restore"), space, state)

    def add(self, ids: np.ndarray) -> None:
        self._tell("add", ids)

    def remove(self, ids: np.ndarray) -> None:
        self._tell("remove", ids)

    def retrieve(self, queries: Queries) -> Hits:
        # It may search for a larger k, and need them all.
        hits = self._ask("retrieve", queries._replace(enough=0))
        if not isinstance(hits, Hits) or np.shape(hits.ids)[:-1] != (queries.size,):
            raise InputError(f"{self.name} must return Hits with a row for each query, got {shown(hits)}")
        return self.space.with_local(queries, hits)

    def evidence(self, queries: Queries, hits: Hits, witnesses: np.ndarray) -> Sequence[Evidence]:
        return self._ask("evidence", queries, hits, witnesses)

    def explain(self) -> list[Evidence]:
        return self._ask("explain")

    def fitted(self) -> Fitted | None:
        return self._ask("fitted")

    def state(self) -> Arrays | None:
        return self._ask("state")

    def cache_key(self) -> str | None:
        """None where nothing may be cached: the object has no state, or there is no telling what shaped it."""
        given = self._loan.given
        if not hasattr(given, "state") or not hasattr(given, "restore"):
            return None
        with self._loan.lock:
            return self._member("cache_key")() or stamp_of(given)

    def _member(self, name: str) -> Any:
        """The retriever's own member, or else the default. No other code looks for an optional one."""
        return getattr(self._loan.retriever, name, getattr(super(), name))

    def _tell(self, method: str, ids: np.ndarray) -> None:
        with self._loan.lock:
            if self._loan.space is self.space:  # otherwise it will be built before its next answer
                self._loan.change(self.space, self._member(method), ids)

    def _ask(self, method: str, *arguments: Any) -> Any:
        loan = self._loan
        with _Visit(loan) as visit:
            with loan.lock:
                if loan.space is not self.space:
                    self.build(self.space)
                if not self.shareable:
                    return self._member(method)(*arguments)
                loan.visits.add(visit)
            return self._member(method)(*arguments)
