"""Run a reasoner's work on a Dask cluster. Dask does all of the scheduling and retrying."""

import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from casebase.base import CaseBase
from casebase.errors import require
from casebase.model import Model
from casebase.store.documents import CASES, Store
from cbr.reasoner import Reasoner
from retrievers.measures import base as measures

distributed = require("distributed", "dask")
_AHEAD = 2  # partitions in flight for each worker thread; the rest of the input is not read yet


class _Cargo(distributed.WorkerPlugin):  # type: ignore[name-defined]
    """The cases, their columns and their index. The scheduler hands it once to every worker, also to a new one."""

    def __init__(self, reasoner: Reasoner) -> None:
        cases, self.name = reasoner.cases, f"cbr-{uuid.uuid4().hex}"
        with cases.store.lock:
            solver = reasoner.solver()
            self._cache = cases.packed_columns()
            solver.engine.save(self._cache)
            self._entries = {
                case_id: cases.store.entry(case_id) for case_id in cases.store.ids(CASES).tolist()
            }
            self._text, self._erasures = cases.store.model.text, cases.store.erasures
        self._keywords = reasoner.choices.keywords() | {"revise": None, "retain": None}
        self._functions = dict(measures.named_functions)
        self._reasoner: Reasoner | None = None

    def setup(self, worker: Any) -> None:
        self._lock = threading.Lock()

    def reasoner(self) -> Reasoner:
        with self._lock:
            if self._reasoner is None:
                measures.named_functions.update(self._functions)
                store = Store(Model(self._text))
                store.put(self._entries)
                store.cache, store.erasures = self._cache, self._erasures
                self._reasoner = Reasoner(CaseBase(store), **self._keywords)
            return self._reasoner


def _on_worker(cargo: str, task: Callable[..., Any], arguments: "_Sealed") -> Any:
    return task(distributed.get_worker().plugins[cargo].reasoner(), *arguments.values)


class _Sealed:
    """Keeps Dask from walking through a partition in search of its own tasks."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        self.values = values


def run_on(
    client: Any, reasoner: Reasoner, task: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]
) -> Iterator[Any]:
    cargo = _Cargo(reasoner)
    client.register_plugin(cargo)
    running: deque[Any] = deque()
    try:
        ahead = _AHEAD * max(sum(client.nthreads().values()), 1)
        for each in arguments:
            running.append(client.submit(_on_worker, cargo.name, task, _Sealed(each), pure=False))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        client.cancel(list(running))
        client.unregister_worker_plugin(cargo.name)
