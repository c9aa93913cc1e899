"""The journal: one checksummed line of JSON for each change since the snapshot."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import orjson
import xxhash

from casebase.store.documents import TABLES, Changes, Entry

_NAMES = {number: name for name, number in TABLES.items()}
_BODY = len(b'{"checksum":"0123456789abcdef",')


class Record(NamedTuple):
    sequence: int
    changes: Changes
    before: dict[int, int]  # each document's earlier fingerprint, to notice a clash with an edit by hand


def _head(body: bytes) -> bytes:
    return b'{"checksum":"%s",' % xxhash.xxh3_64_hexdigest(body).encode()


def encode(sequence: int, changes: Changes, current: Callable[[int], Entry]) -> bytes:
    listed = [
        [case_id, _NAMES.get(table), f"{current(case_id).fingerprint:x}", orjson.Fragment(data or b"null")]
        for case_id, (table, data) in changes.items()
    ]
    body = orjson.dumps({"sequence": sequence, "changes": listed})[1:] + b"\n"
    return _head(body) + body


def decode(line: bytes) -> Record | None:
    """None for a line that is cut short or fails its checksum."""
    if line[:_BODY] != _head(line[_BODY:]):
        return None
    record = orjson.loads(line)
    changes, before = {}, {}
    for case_id, table, fingerprint, document in record["changes"]:
        changes[case_id] = Entry(TABLES.get(table, 0), orjson.dumps(document) if table else b"")
        before[case_id] = int(fingerprint, 16)
    return Record(record["sequence"], changes, before)


def read(data: bytes) -> Iterator[tuple[bytes, Record | None]]:
    """Each line with its record. A whole record is found even where the line break before it was lost."""
    mark = b'{"checksum":"'
    for line in data.splitlines(keepends=True):
        record = decode(line)
        start = 0 if record else line.rfind(mark)
        if start > 0 and (glued := decode(line[start:])):
            yield line[:start], None
            yield line[start:], glued
        else:
            yield line, record
