"""The durable store: a folder that threads and processes may share."""

import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from casebase import durable
from casebase.errors import CbrError, ModelError, StoreError
from casebase.schema.model import Model
from casebase.store import journal, names, snapshot
from casebase.store.cache import Cache, FolderCache
from casebase.store.contents import Contents
from casebase.store.lock import FolderLock, Waiting
from casebase.store.memory import Change, Store, Transaction
from casebase.store.offsets import OFFSETS, save_offsets
from casebase.store.sighting import Sighting, contents_of, look
from casebase.store.snapshot import Meta, Snapshot
from casebase.store.watch import Watch

SMALL = 4 << 20  # bytes of snapshot below which closing folds the journal
_MIN_JOURNAL = 1 << 20
_JOURNAL_SHARE = 16  # compact at this fraction of the snapshot: a constant cost per change, and a quick start
_BRIEFLY = 0.2  # seconds to wait for the lock, for work that can be left undone


@contextmanager
def failing_clearly(verb: str, folder: Path) -> Iterator[None]:
    """Turn the system's errors into ours: "cannot ``verb`` ``folder``", and why."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"cannot {verb} {folder}: {error.strerror or error}") from error


class FolderStore(Store):
    """Readers follow the files without a lock. Writers lock the folder, catch up, and append or rewrite."""

    def __init__(self, folder: Path) -> None:
        super().__init__(Model())
        self.folder = folder.absolute()
        self._folder_lock = FolderLock(self.folder)
        self._looking = threading.RLock()
        self._committing = self._wrote = False
        self._synced: Meta | None = None  # the snapshot whose rename is known to be durable
        with failing_clearly("read", self.folder):
            self._seen: Sighting | None = look(self.folder)
        if (self.folder / names.next_model(self._seen.meta.model)).exists():
            # A crash came between two renames. Until the second is made, edits to the model would be ignored.
            with suppress(CbrError, OSError), self.transaction(wait=0):
                self._rename_model(self._sighting().meta)

    def committed(self) -> Contents:
        """What the files hold now. They are read again only if they have changed."""
        return self._sighting().contents

    def cache_for(self, contents: Contents) -> Cache:
        """The folder's cache. It stops taking saves once a purge has made ``contents`` out of date."""
        erasures = contents.erasures
        return FolderCache(self.folder, lambda: self._erasures_on_disk() == erasures)

    def verify(self) -> list[str]:
        """Read the folder afresh, and note an edit by another program and any torn records."""
        self._sighting()
        with failing_clearly("read", self.folder):
            seen = look(self.folder)
        notes = []
        if seen.edited:
            notes.append(f"{names.SNAPSHOT} was changed by another program; the next write adopts that")
        if seen.torn and seen.watches.unchanged():  # otherwise it is being written just now
            notes.append(f"the last record of {names.JOURNAL} is incomplete, and is left out")
        if (self.folder / names.TORN).exists():
            notes.append(f"{names.TORN} holds records that were set aside; read it, then delete it")
        return notes

    def close(self) -> None:
        """Fold the journal if this handle wrote and that is quick. Any later use is an error."""
        seen = self._seen
        if seen and self._wrote and seen.position.end and seen.contents.snapshot.bytes < SMALL:
            with suppress(CbrError), self.transaction(_BRIEFLY) as transaction:  # the journal has it all
                transaction.folding = True
        with self.writer, self._looking:
            self._seen = None

    def after_fork(self) -> None:
        """The folder's lock stays with the parent, as does its transaction."""
        super().after_fork()
        self._looking, self._committing = threading.RLock(), False
        self._folder_lock.after_fork()

    def lock_out_others(self, waiting: Waiting) -> None:
        """Take the folder's lock, for as long as ``waiting`` allows."""
        self._sighting()  # any slow catching up happens first, and a folder that has gone says so
        with failing_clearly("write to", self.folder):
            self._folder_lock.acquire(waiting)

    def let_others_in(self) -> None:
        """Release the folder's lock, and let this handle's readers look at the files again."""
        self._committing = False
        self._folder_lock.release()

    def _sighting(self) -> Sighting:
        seen = self._seen
        if seen is not None and (self._committing or seen.watches.unchanged()):
            return seen
        with self._looking:
            seen = self._seen
            if seen is None:
                raise StoreError(f"{self.folder} is closed; open it again")
            if not self._committing and not seen.watches.unchanged():
                with failing_clearly("read", self.folder):
                    self._seen = seen = look(self.folder, seen)
            return seen

    def _erasures_on_disk(self) -> int:
        if self._committing and self.open_transaction:
            return self.open_transaction.draft.erasures
        return self.committed().erasures

    def commit(self, transaction: Transaction) -> Contents | None:
        """Make the draft durable: as a journal record, as a new model file, or as a new snapshot.

        A snapshot is written for a purge, for a large change, and for a change to both model and cases.
        """
        with self._looking:
            seen = self._sighting()
            self._committing = True  # until the lock is released, other threads read the last sighting
        transaction.end_change()
        start, draft = transaction.start, transaction.draft
        new_model = draft.model != start.model
        if seen.contents is not start and (new_model or not _same_cases(seen.contents, start)):
            raise self._interference()
        written = [
            entry for _, cases, notes in transaction.changes for entry in (*cases.values(), *notes.values())
        ]
        if written and not start.model.text.strip():
            raise ModelError(f"{self.folder / names.MODEL} is empty. If it is being saved, try again")
        if not new_model:  # an edit that was saved meanwhile stands
            draft = draft._replace(model=seen.contents.model)
        self._wrote, old_version = True, seen.contents.version
        limit = max(_MIN_JOURNAL, start.snapshot.bytes // _JOURNAL_SHARE)
        large = sum(len(entry.data) + 32 for entry in written) > limit
        erasing = draft.erasures != start.erasures
        with failing_clearly("write to", self.folder):
            if transaction.folding or erasing or seen.edited or large or (new_model and written):
                self._rewrite(seen, draft, new_model)
            elif new_model:
                self._rename_model(seen.meta)
                durable.write(self.folder / names.MODEL, draft.model.text.encode())
                self._look_again(seen._replace(contents=seen.contents._replace(model=draft.model)))
            elif written:
                seen = self._append(seen, draft, transaction.changes)
                if seen.position.end > limit:
                    with suppress(OSError, CbrError):  # the change is durable; folding can wait
                        self._rewrite(seen, seen.contents, new_model=False)
        result = self.committed()
        return result if result.version > old_version else None

    def _interference(self) -> StoreError:
        return StoreError(
            f"another program changed {self.folder} during this write, which was not made; try again"
        )

    def _look_again(self, before: Sighting) -> None:
        """Read back what was just written. ``before`` says what to expect, so that it counts as no rewind."""
        with suppress(CbrError, OSError):  # the change is made; the next reader reports what else is wrong
            self._seen = look(self.folder, before)

    def _append(self, seen: Sighting, draft: Contents, changes: list[Change]) -> Sighting:
        path, like = self.folder / names.JOURNAL, self.folder / names.SNAPSHOT
        self._set_torn_aside(seen)
        if seen.watches.journal.status is None:
            durable.write(path, b"", like=like)
        if self._synced != seen.meta:  # the last writer may have died before its renames were durable
            durable.sync_folder(self.folder)
            self._synced = seen.meta
        lines: list[bytes] = []
        position = seen.position
        for before, cases, notes in changes:
            lines.append(journal.encode(before, cases, notes, position, joined=bool(lines)))
            position = position.after(lines[-1], journal.decode(lines[-1]))
        durable.append(path, seen.position.end, b"".join(lines), like)
        self._seen = seen = seen._replace(
            contents=draft._replace(version=seen.contents.version + 1),
            watches=seen.watches._replace(journal=Watch(seen.watches.journal.path)),
            position=position,
            torn=b"",
        )
        return seen

    def _rewrite(self, seen: Sighting, contents: Contents, new_model: bool) -> None:
        """Write a new snapshot of ``contents``. Its rename is the moment of commit."""
        folder, path, cache = self.folder, self.folder / names.SNAPSHOT, FolderCache(self.folder)
        erasing = contents.erasures != seen.contents.erasures
        self._rename_model(seen.meta)
        self._set_torn_aside(seen)
        for leftover in [*folder.glob(f".*{durable.PARTIAL}"), *folder.glob(names.next_model("*"))]:
            if leftover.is_file():
                durable.remove(leftover)
        if erasing:
            durable.remove(folder / names.TORN)
            cache.clear()
        meta = contents.meta(secrets.token_hex(4) if new_model else "", seen.position.checksum)
        if new_model:
            durable.write(
                folder / names.next_model(meta.model), contents.model.text.encode(), like=folder / names.MODEL
            )
        with durable.replacing(path) as file:
            index, meta = snapshot.write(file, contents.tables(), contents.entry, contents.notes, meta)
            file.flush()
            # Before the rename, so that no reader has to scan the new file.
            save_offsets(folder, meta, index, os.fstat(file.fileno()).st_mtime_ns)
            if not (seen.watches.snapshot.unchanged() and seen.watches.journal.unchanged()):
                raise self._interference()
        try:
            self._rename_model(meta)
            durable.write(folder / names.JOURNAL, b"", like=path)
            durable.write(folder / names.FOLDED, b"%d\n" % meta.sequence, durably=False, like=path)
            if erasing:
                cache.clear(keep=OFFSETS)
        except OSError:
            if erasing:  # otherwise harmless: the records are numbered, and will not be applied twice
                raise
        written = contents_of(Snapshot(b"", index, meta), meta, contents.model)
        old = seen.contents
        self._look_again(seen._replace(contents=written._replace(version=old.version, rewinds=old.rewinds)))

    def _rename_model(self, meta: Meta) -> None:
        with suppress(FileNotFoundError):
            durable.patiently(
                lambda: (self.folder / names.next_model(meta.model)).replace(self.folder / names.MODEL)
            )

    def _set_torn_aside(self, seen: Sighting) -> None:
        if seen.torn.endswith(b"\n"):  # it may have been whole once, so it is kept for a person to read
            set_aside(self.folder, seen.torn)


def set_aside(folder: Path, records: bytes) -> None:
    """Keep journal records that cannot be applied."""
    path = folder / names.TORN
    durable.append(path, path.stat().st_size if path.exists() else 0, records, folder / names.SNAPSHOT)


def _same_cases(ours: Contents, theirs: Contents) -> bool:
    return ours.snapshot is theirs.snapshot and ours.layers is theirs.layers and ours.notes is theirs.notes
