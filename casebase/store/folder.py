"""The durable store: a folder that threads and processes may share."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from attrs import evolve

from casebase import durable
from casebase.arrays import with_room
from casebase.errors import StoreError
from casebase.model import Model
from casebase.progress import notices
from casebase.store import edits, journal, snapshot
from casebase.store.cache import Arrays, FolderCache
from casebase.store.documents import CASES, Changes, Entry, Store
from casebase.store.snapshot import Meta, Snapshot, damaged

SNAPSHOT, JOURNAL, TORN, MODEL = "cases.json", "journal.jsonl", "journal.torn", "model.toml"
FOLDED = "folded"  # the number of the last change folded into a snapshot
SMALL = 4 << 20  # bytes of snapshot below which closing folds the journal
_MIN_JOURNAL = 1 << 20
_JOURNAL_SHARE = 16  # fold at this fraction of the snapshot: a constant cost per change, and a quick start
_LOCK_TIMEOUT = 600
Signature = tuple[int, int, int] | None


def _signature(path: str) -> Signature:
    try:
        status = os.stat(path)  # noqa: PTH116 - runs before every query, and Path.stat costs twice as much
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def write_folder(folder: Path, source: Store) -> Arrays:
    """Write a store's present state into an empty folder, and return the snapshot's index."""
    meta = Meta(highest_id=source.highest_id, sequence=source.sequence)
    with durable.replacing(folder / MODEL) as file:
        file.write(source.model.text.encode())
    with durable.replacing(folder / SNAPSHOT) as file:
        index = snapshot.write(file, source.tables, source.entry, meta)
    (folder / JOURNAL).touch()
    return index


class FolderStore(Store):
    def __init__(self, folder: Path, index: Arrays | None = None) -> None:
        """``index`` is the snapshot's, if the caller has just written it."""
        super().__init__(Model())
        self.folder = folder = folder.absolute()
        if not (folder / SNAPSHOT).exists() and not (folder / JOURNAL).exists():
            raise StoreError(f"{folder} is not a case base: it has no {SNAPSHOT}. Make one with: cbr init")
        self.cache: FolderCache = FolderCache(folder / "cache", self._unchanged)
        self.torn = b""  # a last record that was never finished
        self._paths = [str(folder / name) for name in (SNAPSHOT, JOURNAL, MODEL)]
        self._seen: list[Signature] = [None] * 3
        self._snapshot = Snapshot(b"", snapshot.empty_index(0))
        self._journal_end = 0
        self._file_lock: Any = None
        self._edited = self._folder_synced = self._wrote = self._closed = False
        if index is not None:
            self._keep_index(index)
        self.refresh()

    def refresh(self) -> None:
        if self._closed:
            raise StoreError(f"{self.folder} is closed; open it again")
        if self._staged is None and (self._signatures() != self._seen or not self._seen[0]):
            with self._locked(writing=False):
                self._catch_up()

    def compact(self) -> None:
        with self.lock, self._exclusive():
            self._rewrite({}, None, erasing=False)

    def verify(self) -> list[str]:
        """Read the files again without trusting the cache. Raises on damage; returns lesser matters."""
        with self.lock, self._locked(writing=False):
            self.refresh()
            if not self._edited and snapshot.scan(self._snapshot.memory, self._meta) is None:
                raise damaged(self.folder / SNAPSHOT, "its content no longer matches its checksum")
            self._load()
            notes = [f"{SNAPSHOT} was changed by another program; the next write adopts that"] * self._edited
            notes += [f"the last record of {JOURNAL} is incomplete, and is left out"] * bool(self.torn)
            return (
                notes
                + [f"{TORN} holds records that failed their checksum; read it, then delete it"]
                * (self.folder / TORN).exists()
            )

    def close(self) -> None:
        with self.lock:
            if self._wrote and self._journal_end and len(self._snapshot.memory) < SMALL and not self._closed:
                with suppress(StoreError):  # the changes are safe in the journal
                    self.compact()
            self._snapshot.memory, self._closed = b"", True

    def _signatures(self) -> list[Signature]:
        return [_signature(path) for path in self._paths]

    def _older_entry(self, case_id: int) -> Entry:
        return self._snapshot.entry(case_id)

    def fork(self) -> Store:
        fork = super().fork()
        fork._older_entry = evolve(self._snapshot).entry  # type: ignore[method-assign]
        return fork

    @contextmanager
    def _locked(self, writing: bool) -> Iterator[bool]:
        """Hold the lock between processes. A reader goes on without it in a folder that it cannot write."""
        import filelock

        if self._file_lock is None or self._file_lock[0] != os.getpid():
            lock = filelock.FileLock(self.folder / "lock", _LOCK_TIMEOUT, thread_local=False)
            self._file_lock = os.getpid(), lock
        lock, held = self._file_lock[1], True
        try:
            try:
                lock.acquire(poll_interval=0.001)
            except filelock.Timeout:
                raise StoreError(f"another process has held {self.folder} for {_LOCK_TIMEOUT} s") from None
            except OSError:
                if writing:
                    raise
                held = False
            try:
                yield held
            finally:
                if held:
                    lock.release()
        except OSError as error:
            verb = "write to" if writing else "read"
            raise StoreError(f"cannot {verb} {self.folder}: {error.strerror or error}") from error

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        with self._locked(writing=True):
            self.refresh()
            yield

    @contextmanager
    def _unchanged(self) -> Iterator[bool]:
        """Let the cache be written, unless a new snapshot may have erased what it holds."""
        with self._locked(writing=True):
            yield _signature(self._paths[0]) == self._seen[0]

    def _catch_up(self) -> None:
        # Without the lock a writer may swap files while we read; then what we read is void.
        while (signatures := self._signatures()) != self._seen or not signatures[0]:
            try:
                self._read(signatures)
            except BaseException as error:
                self._seen = [None] * 3
                if not isinstance(error, StoreError) or self._signatures()[:2] == signatures[:2]:
                    raise

    def _read(self, signatures: list[Signature]) -> None:
        before, self._seen = self._seen, signatures
        old, new = before[1], signatures[1]
        appended = old and new and old[0] == new[0] and new[1] >= self._journal_end and not self._edited
        if signatures[0] is None:
            raise damaged(self.folder / SNAPSHOT, "it is missing")
        if signatures[0] != before[0] or not (appended or old == new):
            self._load()
        else:
            self._replay(self._new_records())
        if signatures[0] != before[0] or signatures[2] != before[2]:
            self._read_model()

    def _load(self) -> None:
        path = self.folder / SNAPSHOT
        memory = snapshot.map_file(path)
        meta = snapshot.read_meta(memory, path)
        index = self.cache.load("offsets", self._seen[0]) if meta else None
        if meta and index is None and (index := snapshot.scan(memory, meta)):
            self.cache.save("offsets", self._seen[0], index)
        found = None
        if meta is None or index is None:
            meta, found = edits.parse(memory[:], path)
            memory, index = b"", snapshot.empty_index(meta.highest_id)
        with suppress(FileNotFoundError, ValueError):
            if int((self.folder / FOLDED).read_bytes()) > meta.sequence:
                raise damaged(path, "an older copy was saved over it, which lacks later changes")
        self._meta, self._snapshot, self._edited = meta, Snapshot(memory, index), found is not None
        self._entries, self._journal_end, self._folder_synced = {}, 0, False
        self.highest_id, self.sequence, self.erasures = meta.highest_id, meta.sequence, meta.erasures
        self.tables = index["tables"]
        self.count = int(np.count_nonzero(self.tables == CASES))
        self.feed.reset(index["fingerprints"])
        records = self._new_records()
        if found is None:
            self._replay(records)
            return
        self._apply(edits.merge(found, meta.highest_id, records, self._refuse), self.sequence + len(records))
        notices.warning(f"{path} was changed by another program; the change is adopted.")

    def _refuse(self, case_id: int) -> NoReturn:
        why = f"another program changed case {case_id} there while {JOURNAL} holds a different change to it"
        raise damaged(self.folder / SNAPSHOT, why)

    def _new_records(self) -> list[journal.Record]:
        path, data = self.folder / JOURNAL, b""
        with suppress(FileNotFoundError), path.open("rb") as file:
            file.seek(self._journal_end)
            data = file.read()
        records: list[journal.Record] = []
        self.torn = b""
        for line, record in journal.read(data):
            if record is None:
                self.torn += line
                continue
            expected = self.sequence + len(records) + 1
            if self.torn or record.sequence > expected:
                raise damaged(path, f"change {expected} is damaged or missing, and later changes follow it")
            if record.sequence == expected:  # lower numbers are in the snapshot already
                records.append(record)
            self._journal_end += len(line)
        if self.torn.count(b"\n") > 1:
            raise damaged(path, "more than its last record is unreadable")
        if self.torn.endswith(b"\n"):
            notices.warning(f"The last record of {path} fails its checksum and is left out; see cbr check.")
        return records

    def _replay(self, records: list[journal.Record]) -> None:
        if records:
            self._apply(
                {key: e for record in records for key, e in record.changes.items()}, records[-1].sequence
            )

    def _next_model(self, name: str) -> Path:
        return self.folder / f"{MODEL}.{name}.next"

    def _read_model(self) -> None:
        path, waiting = self.folder / MODEL, self._next_model(self._meta.model)
        if waiting.exists():  # a crash came between the two renames
            try:
                waiting.replace(path)
            except OSError:
                path = waiting
        model = Model.read(path)
        if model != self.model:
            self.model = model

    def _commit(self, changes: Changes, model: Model | None, erasing: bool) -> None:
        self._wrote = True
        limit = max(_MIN_JOURNAL, len(self._snapshot.memory) // _JOURNAL_SHARE)
        large = sum(len(entry.data) + 32 for entry in changes.values()) > limit
        if erasing or self._edited or large or (model and changes):
            self._rewrite(changes, model, erasing)
        elif model:
            with durable.replacing(self.folder / MODEL) as file:
                file.write(model.text.encode())
            self._catch_up()
        else:
            self._append(changes)
            if self._journal_end > limit:
                with suppress(OSError, StoreError):  # the change is durable; folding can wait
                    self._rewrite({}, None, erasing=False)

    def _set_torn_aside(self) -> None:
        if self.torn.endswith(b"\n"):  # it may have been whole once, so it is kept for a person to read
            with (self.folder / TORN).open("ab") as file:
                file.write(self.torn)
        self.torn = b""

    def _append(self, changes: Changes) -> None:
        self._set_torn_aside()
        if not self._folder_synced:  # the last writer may have died before its renames were durable
            if self._seen[1] is None:
                (self.folder / JOURNAL).touch()
            durable.sync_folder(self.folder)
            self._folder_synced = True
        line = journal.encode(self.sequence + 1, changes, self.entry)
        durable.append(self.folder / JOURNAL, self._journal_end, line)
        self._seen[1], seen = None, _signature(self._paths[1])  # an interrupt from here on forces a reload
        self._journal_end += len(line)
        self._apply(changes, self.sequence + 1)
        self._seen[1] = seen

    def _rewrite(self, changes: Changes, model: Model | None, erasing: bool) -> None:
        """Write a new snapshot that also holds ``changes``. Its rename is the moment of commit."""
        self._set_torn_aside()
        for leftover in [*self.folder.glob(f".*{durable.PARTIAL}"), *self.folder.glob(f"{MODEL}.*.next")]:
            leftover.unlink()
        if erasing:
            (self.folder / TORN).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.rmtree(self.cache.folder)
        meta = evolve(
            self._meta,
            highest_id=max(self.highest_id, max(changes, default=0)),
            sequence=self.sequence + bool(changes),
            erasures=self.erasures + erasing,
            model=secrets.token_hex(4) if model else "",
        )
        tables = with_room(self.tables.copy(), meta.highest_id + 1)
        tables[list(changes)] = [entry.table for entry in changes.values()]
        if model:
            with durable.replacing(self._next_model(meta.model)) as file:
                file.write(model.text.encode())
        with durable.replacing(self.folder / SNAPSHOT) as file:
            index = snapshot.write(file, tables, lambda key: changes.get(key) or self.entry(key), meta)
            if _signature(self._paths[0]) != self._seen[0]:
                raise StoreError(f"another program is changing {self.folder / SNAPSHOT}; try again")
            # Windows cannot replace a mapped file. Whatever happens next, the folder is read afresh.
            self._snapshot.memory, self._seen = b"", [None] * 3
        try:
            with durable.replacing(self.folder / JOURNAL):
                pass
            with durable.replacing(self.folder / FOLDED, sync=False) as file:
                file.write(b"%d\n" % meta.sequence)
        except OSError:
            if erasing:  # otherwise harmless: the records are numbered, and will not be applied twice
                raise
        self._keep_index(index)
        self._catch_up()

    def _keep_index(self, index: Arrays) -> None:
        """Cache the index of a snapshot just written, which spares the next load a scan."""
        self._seen[0] = _signature(self._paths[0])
        self.cache.save("offsets", self._seen[0], index)
        self._seen[0] = None
