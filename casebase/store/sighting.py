"""Read a folder without a lock, while other processes may be writing to it or replacing its files."""

import io
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from casebase.errors import CbrError, DamagedStoreError, StoreError
from casebase.progress import notices
from casebase.schema.model import Model
from casebase.store import edits, journal, names
from casebase.store.contents import Contents
from casebase.store.documents import CASES, Changes
from casebase.store.held import hold
from casebase.store.journal import Position, Record
from casebase.store.notes import UNDO_KEY
from casebase.store.offsets import intact_snapshot
from casebase.store.snapshot import EMPTY, Meta, Snapshot, damaged
from casebase.store.watch import Watch

# A read that a writer overtakes is made again. It is given up only after both this many tries and seconds.
_TRIES, _SECONDS = 20, 10


class Watches(NamedTuple):
    """The three files that say what a case base holds."""

    snapshot: Watch
    journal: Watch
    model: Watch

    @classmethod
    def on(cls, folder: Path) -> Watches:
        """As they are now."""
        return cls(*(Watch(f"{folder}/{name}") for name in (names.SNAPSHOT, names.JOURNAL, names.MODEL)))

    def renewed(self) -> Watches:
        """As they are now. A file that is still the same keeps its watch."""
        return Watches(*[watch if watch.unchanged() else Watch(watch.path) for watch in self])

    def unchanged(self) -> bool:
        """Whether all three are still the same."""
        return self.journal.unchanged() and self.snapshot.unchanged() and self.model.unchanged()


class Sighting(NamedTuple):
    """What a handle last saw of its folder. Like `Contents`, it is replaced and never changed."""

    contents: Contents
    watches: Watches
    meta: Meta
    position: Position = Position()
    torn: bytes = b""  # what follows the last good record
    edited: bool = False  # whether another program wrote the snapshot


class OlderCopyError(DamagedStoreError):
    """The snapshot is readable, but the other files show that it is not the one that they belong to."""


def _older_copy(folder: Path, why: str) -> OlderCopyError:
    return OlderCopyError(
        f"{folder / names.SNAPSHOT} cannot be used: {why}. Nothing was changed. If you restored it on purpose, "
        f"run: cbr accept-older {folder}"
    )


def _another_branch(folder: Path) -> OlderCopyError:
    return OlderCopyError(
        f"{folder / names.JOURNAL} holds changes that were made to another copy of {names.SNAPSHOT}, as after a "
        f"git pull or merge. Nothing was changed. To keep the cases of both, run: cbr check {folder} --salvage "
        f"NEW_FOLDER. To give up those changes, run: cbr accept-older {folder}"
    )


def look(folder: Path, before: Sighting | None = None) -> Sighting:
    """Read the folder, or as much of it as has changed since ``before``."""
    tries, deadline = 0, time.monotonic() + _SECONDS
    while tries < _TRIES or time.monotonic() < deadline:
        tries += 1
        watches = before.watches.renewed() if before else Watches.on(folder)
        try:
            seen = _read(folder, watches, before)
        except CbrError, OSError:
            if watches.unchanged():
                raise
        else:
            # A writer replaces the snapshot first. While that stands, the other files belong to it.
            if watches.snapshot.unchanged():
                return seen
    raise StoreError(f"another program keeps rewriting {folder}; try again when it has finished")


def _read(folder: Path, watches: Watches, before: Sighting | None) -> Sighting:
    if watches.snapshot.status is None:
        if watches.journal.status:
            raise damaged(folder / names.SNAPSHOT, "it is missing")
        if before:
            raise StoreError(f"{folder} was moved or deleted while it was open")
        raise StoreError(f"{folder} is not a case base: it has no {names.SNAPSHOT}. Make one with: cbr init")
    if before is None:
        return _read_whole(folder, watches, Model())
    old = before.contents
    seen, rewinds = None, old.rewinds
    if watches.snapshot is before.watches.snapshot:
        seen = _read_further(folder, watches, before)
    if seen is None:
        seen = _read_whole(folder, watches, old.model)
        if _is_rewound(old, seen):
            rewinds += 1
    return seen._replace(contents=seen.contents._replace(version=old.version + 1, rewinds=rewinds))


def _is_rewound(old: Contents, seen: Sighting) -> bool:
    """Whether the folder is known to hold something else than further changes to what it held."""
    new = seen.contents
    if new.sequence > old.sequence and seen.meta.sequence >= old.sequence:
        return False  # another handle folded the journal
    return not np.array_equal(old.fingerprints(), new.fingerprints())


def _read_further(folder: Path, watches: Watches, before: Sighting) -> Sighting | None:
    """Under the same snapshot. None if the journal has done anything but grow."""
    seen = before._replace(watches=watches)
    if watches.journal is not before.watches.journal:
        data = _unread(watches.journal, before.position)
        if data is None or before.edited:
            return None
        seen, records = _with_records(folder, seen, data)
        seen = _replayed(folder, seen, records)
    if watches.model is not before.watches.model:
        model = _read_model(folder, seen.meta, seen.contents.model)
        seen = seen._replace(contents=seen.contents._replace(model=model))
    return seen


def _read_whole(folder: Path, watches: Watches, known: Model) -> Sighting:
    path = folder / names.SNAPSHOT
    content, log = hold(path), _unread(watches.journal, Position()) or b""
    intact = intact_snapshot(content, path, watches.snapshot.modified)
    meta, found, notes = (intact.meta, [], intact.notes()) if intact else edits.parse(content[:], path)
    with suppress(FileNotFoundError, ValueError):
        if int((folder / names.FOLDED).read_bytes()) > meta.sequence:
            raise _older_copy(folder, "an older copy was saved over it, which lacks later changes")
    contents = contents_of(intact or EMPTY, meta, _read_model(folder, meta, known))._replace(notes=notes)
    seen, records = _with_records(folder, Sighting(contents, watches, meta, edited=not intact), log)
    if intact:
        return _replayed(folder, seen, records)

    def refuse(case_id: int) -> NoReturn:
        why = f"another program changed case {case_id} there while {names.JOURNAL} holds a different change to it"
        raise damaged(path, why)

    merged = contents.changed(edits.merge(found, meta.highest_id, records, refuse))
    merged = merged.noted(journal.notes_of(records))
    notices.warning(f"{path} was changed by another program; the change is adopted.")
    return seen._replace(contents=merged._replace(sequence=meta.sequence + len(records)))


def contents_of(documents: Snapshot, meta: Meta, model: Model) -> Contents:
    """The cases that a snapshot holds, with no journal."""
    size = int(np.count_nonzero(documents.index["tables"] == CASES))
    return Contents(model, documents, (), size, meta.highest_id, meta.sequence, meta.erasures, version=1)


def _unread(watch: Watch, position: Position) -> bytes | None:
    with io.FileIO(watch.path) if watch.status else io.BytesIO() as file:
        return position.unread(file, watch.size)


def _with_records(folder: Path, seen: Sighting, data: bytes) -> tuple[Sighting, list[Record]]:
    """Read on through the journal. Returns the sighting at its new position, and the changes not yet applied."""
    position, torn, unreadable = seen.position, b"", b""
    records: list[Record] = []
    passed: list[Record] = []
    for line, record in journal.read(data):
        if record is None and (torn or line.strip()):
            torn, unreadable = torn + line, unreadable + line
            continue
        # A power cut may keep the end of a write, and not its start.
        if torn and record is not None and record.joined:
            torn += line
            continue
        if record is not None:
            expected = seen.contents.sequence + len(records) + 1
            if not torn and not position.end and record.sequence > expected:
                raise _older_copy(
                    folder, f"it is an older copy, and {names.JOURNAL} goes on from a later one"
                )
            if torn or record.sequence > expected:
                raise damaged(
                    folder / names.JOURNAL,
                    f"change {expected} is damaged or missing, and later changes follow it",
                )
            (records if record.sequence == expected else passed).append(record)
        position = position.after(line, record)
    if not journal.are_folded(passed, seen.meta.last_record, seen.contents.entry, seen.contents.notes):
        raise _another_branch(folder)
    if unreadable.rstrip().count(b"\n"):
        raise damaged(folder / names.JOURNAL, "more than its last record is unreadable")
    if torn.endswith(b"\n"):
        notices.warning(
            f"The last record of {folder / names.JOURNAL} fails its checksum and is left out; see cbr check."
        )
    return seen._replace(position=position, torn=torn), records


def _replayed(folder: Path, seen: Sighting, records: list[Record]) -> Sighting:
    contents = seen.contents
    changes: Changes = {}
    notes: Changes = {}
    for record in records:
        for case_id, fingerprint in record.before.items():
            first_change = case_id not in changes and not any(case_id in layer for layer in contents.layers)
            if first_change and fingerprint != contents.snapshot.fingerprint_of(case_id):
                raise _another_branch(folder)
        for key, fingerprint in record.notes_before.items():
            if key != UNDO_KEY and key not in notes and fingerprint != contents.notes.entry(key).fingerprint:
                raise _another_branch(folder)
        changes |= record.changes
        notes |= record.notes
    replayed = contents.changed(changes).noted(notes)
    return seen._replace(contents=replayed._replace(sequence=contents.sequence + len(records)))


def _read_model(folder: Path, meta: Meta, known: Model) -> Model:
    """The model that belongs to the snapshot. It is ``known`` itself if the text is the same."""
    waiting = folder / names.next_model(meta.model)  # there between a writer's two renames
    if waiting.exists():
        with suppress(CbrError):
            return Model.read(waiting, known)
    return Model.read(folder / names.MODEL, known)
