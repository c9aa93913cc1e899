"""The store of an in-memory case base, and transactions. `FolderStore` makes them durable."""

import secrets
import threading
from typing import NamedTuple

from casebase.errors import StoreError
from casebase.forking import reset_after_fork
from casebase.interrupts import Block
from casebase.schema.model import Model
from casebase.store.cache import Cache
from casebase.store.contents import Contents
from casebase.store.documents import MAX_ID, NOWHERE, Changes
from casebase.store.lock import WAIT, Waiting
from casebase.store.notes import UNDO_KEY
from casebase.store.snapshot import EMPTY


class Change(NamedTuple):
    """One numbered change: the contents ``before`` it, and the ``cases`` and ``notes`` as it leaves them."""

    before: Contents
    cases: Changes
    notes: Changes


class Store:
    """Gives readers the current `Contents`, and lets one writer at a time replace them.

    Args:
        start: The first contents, or a model for a store with no cases.
        cache: Columns and indexes that were built for those contents.
        shelf: See `shelf_for`.

    Attributes:
        keeps_codes: Whether values that no case holds must stay in the vocabularies, as in a trial.
    """

    def __init__(
        self, start: Model | Contents, cache: Cache | None = None, shelf: Cache | None = None
    ) -> None:
        contents = start if isinstance(start, Contents) else Contents(start, EMPTY)
        self._contents = contents._replace(version=1)
        self.cache, self.shelf, self.keeps_codes = cache, shelf or Cache(), False
        self.writer = threading.RLock()
        self.open_transaction: Transaction | None = None
        reset_after_fork(self)

    def current(self) -> Contents:
        """What this thread should see: its own transaction so far, or else what is committed."""
        transaction = self.open_transaction
        if transaction is not None and transaction.thread == threading.get_ident():
            return transaction.draft
        return self.committed()

    def committed(self) -> Contents:
        """The latest committed contents. It never waits for a writer."""
        return self._contents

    def transaction(self, wait: float = WAIT) -> Block[Transaction]:
        """Make the block's writes one atomic, durable change. An inner block joins the outer one.

        It gives up after waiting ``wait`` seconds for another writer.
        """
        outer = self.open_transaction
        if outer is not None and outer.thread == threading.get_ident():
            return _Inner(outer)
        return Transaction(self, wait)

    def put(self, changes: Changes) -> None:
        """Write documents as they are, under their own ids."""
        with self.transaction() as transaction:
            transaction.stage(changes)

    def cache_for(self, contents: Contents) -> Cache | None:
        """Where to keep what is derived from these contents."""
        return self.cache

    def shelf_for(self, contents: Contents) -> Cache:
        """Where to keep what is too costly to derive from these contents twice, such as embeddings."""
        return self.cache_for(contents) or self.shelf

    def verify(self) -> list[str]:
        """Read the files again without trusting anything. Raises on damage; returns lesser matters."""
        return []

    def close(self) -> None:
        """Let go of the files."""

    def after_fork(self) -> None:
        """A transaction that was open belongs to the parent."""
        self.writer, self.open_transaction = threading.RLock(), None

    # What a transaction needs of its store.

    def lock_out_others(self, waiting: Waiting) -> None:
        """Keep other handles and processes from writing."""

    def let_others_in(self) -> None:
        """Undo `lock_out_others`, however far it came."""

    def commit(self, transaction: Transaction) -> Contents | None:
        """Make the draft the committed contents. Returns those, unless they could not be read back."""
        transaction.end_change()
        start, draft = transaction.start, transaction.draft
        self._contents = draft._replace(
            sequence=max(draft.sequence, start.sequence + 1), version=start.version + 1
        )
        return self._contents


class Transaction(Block["Transaction"]):
    """One thread's change in the making. ``draft`` is the contents as the change would leave them."""

    start: Contents
    draft: Contents
    _ended: Contents  # the draft as the last change that was ended left it

    def __init__(self, store: Store, wait: float) -> None:
        self._store, self._wait, self._writer = store, wait, store.writer
        self.thread: int | None = None
        self.folding = False  # whether to write a new snapshot in any case
        self.result: Contents | None = None  # once it is committed
        self.changes: list[Change] = []  # that have been ended
        self._issued = 0
        self._holding = False

    def stage(self, changes: Changes) -> None:
        """Add changed documents to the draft."""
        self.draft = self.draft.changed(changes)

    def stage_notes(self, changes: Changes) -> None:
        """Add changed notes to the draft."""
        self.draft = self.draft.noted(changes)

    def forget_undo(self) -> None:
        """Drop the way back from the latest retain."""
        if self.draft.notes.entry(UNDO_KEY) != NOWHERE:
            self.stage_notes({UNDO_KEY: NOWHERE})

    def stage_model(self, model: Model) -> None:
        """Give the draft this model."""
        if model != self.draft.model:
            self.draft = self.draft._replace(model=model)

    def stage_erasure(self) -> None:
        """Have this transaction leave no trace of what it deletes."""
        self.forget_undo()
        # Not a count: two copies of a base that each erased something else must not look alike.
        self.draft = self.draft._replace(erasures=secrets.randbits(48))

    def end_change(self) -> None:
        """Give what has been staged its number, and begin another change. Not for use in an inner block.

        All become durable together, and a crash before that leaves each of them whole or not at all.
        """
        before, draft = self._ended, self.draft
        change = Change(before, draft.changes_since(before) or {}, draft.notes.changes_since(before.notes))
        if change.cases or change.notes:
            self.changes.append(change)
            self.draft = self._ended = draft._replace(sequence=before.sequence + 1)

    def issue_id(self) -> int:
        """An id that no case has had."""
        issued = max(self._issued, self.draft.highest_id)
        if issued == MAX_ID:
            raise StoreError(f"this case base has issued all of its {MAX_ID:,} ids")
        self._issued = issued + 1
        return self._issued

    def begin(self) -> Transaction:
        """Wait for other writers, then start the draft from what they committed."""
        store, waiting = self._store, Waiting(self._wait)
        if store.open_transaction is not None and store.open_transaction.thread == threading.get_ident():
            raise StoreError("this transaction was made outside the one that it is used in")
        self._holding = True
        while not self._writer.acquire(timeout=min(self._wait, 0.1)):
            waiting.go_on("another thread", "this case base")
        store.lock_out_others(waiting)
        self.start = store.committed()
        self.draft = self._unchanged = self._ended = self.start._replace(version=0)
        self.thread = threading.get_ident()
        store.open_transaction = self
        return self

    def complete(self) -> None:
        """Commit, unless there is nothing to write."""
        if self._store.open_transaction is self and (self.draft is not self._unchanged or self.folding):
            self.result = self._store.commit(self)

    def release(self) -> None:
        """Let the next writer in. A draft that was not committed is forgotten."""
        store = self._store
        # An interrupt may have come just before or after the lock was taken, so ask the lock itself.
        if self._holding and self._writer is store.writer and self._writer._is_owned():  # type: ignore[attr-defined]
            store.open_transaction = None
            store.let_others_in()
            self._writer.release()
        self._holding = False


class _Inner(Block[Transaction]):
    """A block inside a transaction. If it fails it leaves nothing behind, even if the outer one goes on."""

    def __init__(self, outer: Transaction) -> None:
        self._outer = outer
        self._fallback: Contents | None = None

    def begin(self) -> Transaction:
        self._fallback = self._outer.draft
        return self._outer

    def complete(self) -> None:
        self._fallback = None

    def release(self) -> None:
        if self._fallback is not None:
            self._outer.draft, self._fallback = self._fallback, None
