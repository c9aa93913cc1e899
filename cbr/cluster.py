"""Run a reasoner's work on a Dask cluster. Dask does all of the scheduling and retrying."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from attrs import evolve

from casebase.base import CaseBase
from casebase.errors import InputError, require
from casebase.parcel import Parcel
from casebase.registry import Registry
from casebase.schema.types import TYPES
from cbr.assembly import Assembly
from retrievers.measures.base import FUNCTIONS
from retrievers.registry import RETRIEVERS

require("distributed", "dask")
_AHEAD = 2  # partitions in flight for each worker thread; the rest of the input is not read yet
_REGISTRIES: tuple[Registry[Any], ...] = (FUNCTIONS, TYPES, RETRIEVERS)
_unpacking = threading.Lock()


class _Cargo:
    """The cases, their columns and their index, as they travel to a worker."""

    def __init__(self, assembly: Assembly) -> None:
        self._choices = evolve(assembly.choices, retain=None)
        _require_pickling(self._choices.retriever)
        with assembly.workspace() as workspace:
            self._cases = Parcel(workspace.contents, with_retired=False)
            assembly.save(workspace, self._cases.cache)
        self._registered = [dict(registry.entries) for registry in _REGISTRIES]
        self._assembly: Assembly | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_assembly": None}  # one worker may hand it on to another

    def assembly(self) -> Assembly:
        with _unpacking:
            if self._assembly is None:
                for registry, entries in zip(_REGISTRIES, self._registered, strict=True):
                    registry.entries.update(entries)
                self._assembly = Assembly(CaseBase(self._cases.opened()), self._choices)
            return self._assembly


def _require_pickling(retriever: object) -> None:
    try:
        require("cloudpickle", "dask").dumps(retriever)
    except Exception as error:  # each library refuses in its own way
        raise InputError(
            f"this retriever cannot be sent to a cluster ({error}). Name it with cbr.register_retriever, "
            "so that each worker makes its own",
            "retriever",
        ) from None


def _delivered(cargo: _Cargo) -> _Cargo:
    return cargo


def _on_worker(cargo: _Cargo, task: Callable[..., Any], arguments: _Sealed) -> Any:
    return task(cargo.assembly(), *arguments.values)


class _Sealed:
    """Keeps Dask from walking through a partition in search of its own tasks."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        self.values = values


def run_on(
    client: Any, assembly: Assembly, task: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]
) -> Iterator[Any]:
    """``task(assembly, *each)`` on the workers, with the results in order."""
    # As a task's result the cases reach each worker once, outlive a worker's death, and belong to this client:
    # however it goes away, the scheduler drops them.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        cargo = client.submit(_delivered, _Cargo(assembly), pure=False)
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
