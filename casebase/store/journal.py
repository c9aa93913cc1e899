"""The journal: one checksummed line of JSON for each change since the snapshot."""

from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

import orjson
import xxhash

from casebase.store.documents import NOWHERE, TABLES, Changes, Entry

_NAMES = {number: name for name, number in TABLES.items()}
_START = b'{"checksum":"'
_BODY = len(b'{"checksum":"0123456789abcdef",')


class Record(NamedTuple):
    """One change."""

    sequence: int
    changes: Changes
    before: dict[int, int]  # each document's earlier fingerprint, to notice a clash with another snapshot
    linked: bool  # whether the line holds a hash of all that stood before it
    checksum: str


class Position(NamedTuple):
    """How far a journal has been read, and enough to tell later whether it still starts the same."""

    end: int = 0
    digest: xxhash.xxh3_64 = xxhash.xxh3_64()  # of the bytes before ``end``; only copies are updated
    last: bytes = b""  # the bytes just before ``end``
    linked: bool = False  # whether those vouch for all the earlier ones
    checksum: str = ""  # of the last record

    def after(self, line: bytes, record: Record | None) -> "Position":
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


def encode(sequence: int, changes: Changes, current: Callable[[int], Entry], at: Position) -> bytes:
    """The bytes to append for one change.

    Args:
        sequence: The change's number.
        changes: The documents as it leaves them.
        current: Gives a document as it was before.
        at: The end of the journal.
    """
    listed = [
        [case_id, _NAMES.get(table), f"{current(case_id).fingerprint:x}", orjson.Fragment(data or b"null")]
        for case_id, (table, data) in changes.items()
    ]
    body = orjson.dumps({"sequence": sequence, "after": at.digest.hexdigest(), "changes": listed})[1:] + b"\n"
    line_break = b"\n" if at.end and not at.last.endswith(b"\n") else b""
    return line_break + _head(body) + body


def decode(line: bytes) -> Record | None:
    """None for a line that is cut short or fails its checksum. Git and editors may have changed its ends."""
    line = line.removeprefix(b"\xef\xbb\xbf").rstrip() + b"\n"
    if line[:_BODY] != _head(line[_BODY:]):
        return None
    record = orjson.loads(line)
    changes, before = {}, {}
    for case_id, table, fingerprint, document in record["changes"]:
        changes[case_id] = Entry.of(TABLES[table], document) if table else NOWHERE
        before[case_id] = int(fingerprint, 16)
    return Record(record["sequence"], changes, before, "after" in record, record["checksum"])


def are_folded(records: list[Record], last_folded: str | None, current: Callable[[int], Entry]) -> bool:
    """Whether records that are numbered as part of a snapshot really are in it.

    After a crash they are. But git can put one branch's journal beside another's snapshot.
    """
    if not records or last_folded in (None, records[-1].checksum):
        return True
    outcome = {case_id: entry for record in records for case_id, entry in record.changes.items()}
    return all(current(case_id) == entry for case_id, entry in outcome.items())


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
