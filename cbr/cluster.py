"""Run a reasoner's work on a Dask cluster. Dask does all of the scheduling and retrying."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from casebase.base import CaseBase
from casebase.errors import require
from casebase.schema.model import Model
from casebase.store.cache import Cache
from casebase.store.contents import Contents
from casebase.store.memory import Store
from casebase.store.snapshot import EMPTY
from cbr.reasoner import Reasoner
from retrievers.measures import base as measures

require("distributed", "dask")
_AHEAD = 2  # partitions in flight for each worker thread; the rest of the input is not read yet
_unpacking = threading.Lock()


class _Cargo:
    """The cases, their columns and their index, as they travel to a worker."""

    def __init__(self, reasoner: Reasoner) -> None:
        self._cache = Cache()
        with reasoner.solving() as solver, solver.engine.turn:
            contents = solver.mirror.contents
            solver.mirror.save(self._cache)
            solver.engine.save(self._cache)
        self._entries = {case_id: contents.entry(case_id) for case_id in contents.ids().tolist()}
        self._text, self._erasures = contents.model.text, contents.erasures
        self._keywords = reasoner.choices.keywords() | {"revise": None, "retain": None}
        self._functions = dict(measures.FUNCTIONS.entries)
        self._reasoner: Reasoner | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_reasoner": None}  # one worker may hand it on to another

    def reasoner(self) -> Reasoner:
        with _unpacking:
            if self._reasoner is None:
                measures.FUNCTIONS.entries.update(self._functions)
                contents = Contents(Model(self._text), EMPTY, erasures=self._erasures).changed(self._entries)
                self._reasoner = Reasoner(CaseBase(Store(contents, self._cache)), **self._keywords)
            return self._reasoner


def _delivered(cargo: _Cargo) -> _Cargo:
    return cargo


def _on_worker(cargo: _Cargo, task: Callable[..., Any], arguments: "_Sealed") -> Any:
    return task(cargo.reasoner(), *arguments.values)


class _Sealed:
    """Keeps Dask from walking through a partition in search of its own tasks."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        self.values = values


def run_on(
    client: Any, reasoner: Reasoner, task: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]
) -> Iterator[Any]:
    """``task(reasoner, *each)`` on the workers, with the results in order."""
    # As a task's result the cases reach each worker once, outlive a worker's death, and belong to this client:
    # however it goes away, the scheduler drops them.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        cargo = client.submit(_delivered, _Cargo(reasoner), pure=False)
    running: deque[Any] = deque()
    try:
        ahead = _AHEAD * max(sum(client.nthreads().values()), 1)
        for each in arguments:
            running.append(client.submit(_on_worker, cargo, task, _Sealed(each), pure=False))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in (*running, cargo):
            future.release()
