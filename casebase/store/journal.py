"""The journal: one checksummed line of JSON for each change since the snapshot."""

from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

import orjson
import xxhash

from casebase.store.contents import Contents
from casebase.store.documents import NOWHERE, TABLES, Changes, Entry
from casebase.store.notes import NOTE_TABLES, UNDO_KEY, Notes

_NUMBERS = TABLES | NOTE_TABLES
_NAMES = {number: name for name, number in _NUMBERS.items()}
_START = b'{"checksum":"'
_BODY = len(b'{"checksum":"0123456789abcdef",')


class Record(NamedTuple):
    """One change."""

    sequence: int
    changes: Changes
    before: dict[int, int]  # each document's earlier fingerprint, to notice a clash with another snapshot
    notes: Changes
    notes_before: dict[int, int]
    linked: bool  # whether the line holds a hash of all that stood before it
    checksum: str
    joined: bool  # whether it was written together with the one before it


class Position(NamedTuple):
    """How far a journal has been read, and enough to tell later whether it still starts the same."""

    end: int = 0
    digest: xxhash.xxh3_64 = xxhash.xxh3_64()  # of the bytes before ``end``; only copies are updated
    last: bytes = b""  # the bytes just before ``end``
    linked: bool = False  # whether those vouch for all the earlier ones
    checksum: str = ""  # of the last record

    def after(self, line: bytes, record: Record | None) -> Position:
        """The position after one more line, which is a record or blank."""
        digest = self.digest.copy()
        digest.update(line)
        if record is None:
            return Position(self.end + len(line), digest, line, False, self.checksum)
        return Position(self.end + len(line), digest, line, record.linked, record.checksum)

    def unread(self, file: BinaryIO, size: int) -> bytes | None:
        """What follows, up to ``size``. None if the file no longer starts with what was read."""
        if self.linked and size > self.end:  # the usual case, at a cost that does not grow with the journal
            file.seek(self.end - len(self.last))
            same = file.read(len(self.last)) == self.last
        else:
            same = xxhash.xxh3_64_digest(file.read(self.end)) == self.digest.digest()
        return file.read(max(size - self.end, 0)) if same else None


def _head(body: bytes) -> bytes:
    return b'%s%s",' % (_START, xxhash.xxh3_64_hexdigest(body).encode())


def _listed(changes: Changes, current: Callable[[int], Entry]) -> list[Any]:
    return [
        [key, _NAMES.get(table), f"{current(key).fingerprint:x}", orjson.Fragment(data or b"null")]
        for key, (table, data) in changes.items()
    ]


def _unlisted(listed: list[Any]) -> tuple[Changes, dict[int, int]]:
    changes, before = {}, {}
    for key, table, fingerprint, document in listed:
        changes[key] = Entry.of(_NUMBERS[table], document) if table else NOWHERE
        before[key] = int(fingerprint, 16)
    return changes, before


def encode(old: Contents, changes: Changes, notes: Changes, at: Position, *, joined: bool = False) -> bytes:
    """The bytes to append for one change.

    Args:
        old: The contents before it.
        changes: The cases as it leaves them.
        notes: The notes as it leaves them.
        at: The end of the journal.
        joined: Whether it goes to the disk in one write with the change before it.
    """
    record = {
        "sequence": old.sequence + 1,
        "after": at.digest.hexdigest(),
        "changes": _listed(changes, old.entry),
    }
    if notes:
        record["notes"] = _listed(notes, old.notes.entry)
    if joined:
        record["joined"] = True
    body = orjson.dumps(record)[1:] + b"\n"
    line_break = b"\n" if at.end and not at.last.endswith(b"\n") else b""
    return line_break + _head(body) + body


def decode(line: bytes) -> Record | None:
    """None for a line that is cut short or fails its checksum. Git and editors may have changed its ends."""
    line = line.removeprefix(b"\xef\xbb\xbf").rstrip() + b"\n"
    if line[:_BODY] != _head(line[_BODY:]):
        return None
    record = orjson.loads(line)
    changes, before = _unlisted(record["changes"])
    notes, notes_before = _unlisted(record.get("notes", []))
    linked, joined = "after" in record, "joined" in record
    return Record(
        record["sequence"], changes, before, notes, notes_before, linked, record["checksum"], joined
    )


def notes_of(records: list[Record]) -> Changes:
    """The notes that ``records`` change, as the last of them leaves each."""
    return {key: entry for record in records for key, entry in record.notes.items()}


def are_folded(
    records: list[Record], last_folded: str | None, current: Callable[[int], Entry], notes: Notes
) -> bool:
    """Whether records that are numbered as part of a snapshot really are in it.

    After a crash they are. But git can put one branch's journal beside another's snapshot. ``current`` and
    ``notes`` give the snapshot's documents.
    """
    if not records or last_folded in (None, records[-1].checksum):
        return True
    outcome = {case_id: entry for record in records for case_id, entry in record.changes.items()}
    has_rejections = all(
        notes.entry(key) == entry for key, entry in notes_of(records).items() if key != UNDO_KEY
    )
    return has_rejections and all(current(case_id) == entry for case_id, entry in outcome.items())


def read(data: bytes) -> Iterator[tuple[bytes, Record | None]]:
    """Each line with its record. A whole record is found even where the line break before it was lost."""
    for line in data.splitlines(keepends=True):
        record = decode(line)
        start = 0 if record else line.rfind(_START)
        if start > 0 and (glued := decode(line[start:])):
            yield line[:start], None
            yield line[start:], glued
        else:
            yield line, record
