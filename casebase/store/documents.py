"""The documents of a case base as one process knows them, and transactions on them.

On its own this is the store of an in-memory case base. `FolderStore` makes it durable.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np
import xxhash

from casebase.arrays import with_room
from casebase.changes import Feed
from casebase.errors import StoreError
from casebase.model import Model
from casebase.store.cache import Cache

GONE, CASES, RETIRED = 0, 1, 2
TABLES = {"cases": CASES, "retired": RETIRED}
MAX_ID = 2**31 - 2


class Entry(NamedTuple):
    """Where a document is, and its JSON."""

    table: int
    data: bytes = b""

    @property
    def fingerprint(self) -> int:
        return xxhash.xxh3_64_intdigest(self.data, self.table) | 1 if self.table else 0


Changes = dict[int, Entry]
NOWHERE = Entry(GONE)


class Store:
    """Callers hold ``lock`` while they read, and write inside `transaction`."""

    def __init__(self, model: Model) -> None:
        self.lock = threading.RLock()
        self.model = model
        self.cache: Cache | None = None
        self.feed = Feed()  # of the table "cases"
        self.tables = np.zeros(1, np.uint8)
        self.count = 0
        self.highest_id = 0
        self.sequence = 0
        self.erasures = 0  # counts the changes that nothing derived from older data may outlive
        self._entries: Changes = {}
        self._staged: Changes | None = None
        self._staged_model: Model | None = None
        self._erasing = False
        self._issued = self._depth = 0
        self._undo: list[tuple[int, Entry | None]] = []

    def refresh(self) -> None:
        """Take in what others have written."""

    def compact(self) -> None:
        """Fold the journal into the snapshot."""

    def close(self) -> None:
        """Let go of the files."""

    def fork(self) -> "Store":
        """An in-memory store that starts as this one is now."""
        fork = Store(self.model)
        fork.feed, fork.tables, fork._entries = (
            Feed(self.feed.fingerprints.copy()),
            self.tables.copy(),
            dict(self._entries),
        )
        fork.count, fork.highest_id, fork.sequence, fork.erasures = (
            self.count,
            self.highest_id,
            self.sequence,
            self.erasures,
        )
        fork._older_entry = self._older_entry  # type: ignore[method-assign]
        return fork

    def put(self, changes: Changes) -> None:
        """Write documents as they are, under their own ids."""
        with self.transaction():
            for case_id, entry in changes.items():
                self.stage(case_id, entry)

    def entry(self, case_id: int) -> Entry:
        if self._staged and case_id in self._staged:
            return self._staged[case_id]
        return self._entries.get(case_id) or self._older_entry(case_id)

    def ids(self, table: int) -> np.ndarray:
        ids = np.flatnonzero(self.tables == table)
        if not self._staged:
            return ids
        arriving = [case_id for case_id, entry in self._staged.items() if entry.table == table]
        return np.union1d(np.setdiff1d(ids, list(self._staged)), arriving).astype(np.int64)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the block's writes one atomic, durable change. An inner block joins the outer one."""
        with self.lock:
            if self._staged is not None:
                # An inner block that fails must leave nothing behind, even if the outer one goes on.
                before = len(self._undo), self._staged_model, self._erasing
                self._depth += 1
                try:
                    yield
                except BaseException:
                    self._roll_back(before[0])
                    _, self._staged_model, self._erasing = before
                    raise
                finally:
                    self._depth -= 1
                return
            with self._exclusive():
                staged: Changes = {}
                self._staged, self._issued = staged, self.highest_id
                try:
                    yield
                    self._staged = None
                    if staged or self._staged_model:
                        self._commit(staged, self._staged_model, self._erasing)
                finally:
                    self._staged, self._staged_model, self._erasing = None, None, False
                    self._undo.clear()

    @property
    def in_transaction(self) -> bool:
        return self._staged is not None

    @property
    def staged_model(self) -> Model:
        """The model as this transaction will leave it."""
        return self._staged_model or self.model

    def issue_id(self) -> int:
        if self._issued == MAX_ID:
            raise StoreError(f"this case base has issued all of its {MAX_ID:,} ids")
        self._issued += 1
        return self._issued

    def stage(self, case_id: int, entry: Entry) -> None:
        assert self._staged is not None, "writes belong inside a transaction"
        if self._depth:
            self._undo.append((case_id, self._staged.get(case_id)))
        self._staged[case_id] = entry

    def stage_model(self, model: Model) -> None:
        self._staged_model = model if model != self.model else None

    def stage_erasure(self) -> None:
        """Have this transaction leave no trace of what it deletes."""
        self._erasing = True

    def _roll_back(self, length: int) -> None:
        while self._staged is not None and len(self._undo) > length:
            case_id, entry = self._undo.pop()
            if entry is None:
                del self._staged[case_id]
            else:
                self._staged[case_id] = entry

    def _exclusive(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def _older_entry(self, case_id: int) -> Entry:
        return NOWHERE

    def _commit(self, changes: Changes, model: Model | None, erasing: bool) -> None:
        self.model = model or self.model
        self.erasures += erasing
        self._apply(changes, self.sequence + 1)

    def _apply(self, changes: Changes, sequence: int) -> None:
        ids = np.fromiter(changes, np.int64, len(changes))
        tables = [entry.table for entry in changes.values()]
        prints = [entry.fingerprint if entry.table == CASES else 0 for entry in changes.values()]
        self.highest_id = max(self.highest_id, max(changes, default=0))
        self.tables = with_room(self.tables, self.highest_id + 1)
        self.count += tables.count(CASES) - int(np.count_nonzero(self.tables[ids] == CASES))
        self.tables[ids] = tables
        self._entries.update(changes)
        self.sequence = sequence
        self.feed.publish(ids, np.array(prints, np.uint64))
