"""``cases.json``: a TinyDB database with one document on each line, so that any one can be read alone."""

import mmap
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson
import xxhash
from attrs import asdict, define, fields_dict, frozen

from casebase.arrays import with_room
from casebase.errors import DamagedStoreError, StoreError
from casebase.progress import chunks
from casebase.store.cache import Arrays
from casebase.store.documents import CASES, MAX_ID, NOWHERE, TABLES, Entry

FORMAT = 1
_SPAN = struct.Struct("3q")
_META = b'"meta":'


@frozen
class Meta:
    format: int = FORMAT
    highest_id: int = 0
    sequence: int = 0  # of the last change that the snapshot holds
    erasures: int = 0
    model: str = ""  # names a model file that belongs to this snapshot and may still await its rename
    checksum: str = ""  # of all bytes before the meta table; a mismatch shows an edit by another program

    @classmethod
    def from_table(cls, table: Any, path: Path) -> "Meta":
        try:
            (document,) = table.values()
            if document["format"] > FORMAT:
                raise StoreError(
                    f"{path} has format {document['format']}, and this version of CoverCBR reads up to "
                    f"format {FORMAT}. Upgrade CoverCBR to open it"
                )
            meta = cls(**{key: document[key] for key in fields_dict(cls) if key in document})
            if not (0 <= meta.highest_id <= MAX_ID and meta.sequence >= 0 and ("0" + meta.model).isalnum()):
                raise ValueError
        except (AttributeError, KeyError, TypeError, ValueError):
            raise damaged(path, "its meta table is missing or malformed") from None
        return meta


def damaged(path: Path, why: str) -> DamagedStoreError:
    return DamagedStoreError(
        f"{path} cannot be used: {why}. Nothing was changed. To rescue what can be read, "
        f"run: cbr check {path.parent} --salvage NEW_FOLDER"
    )


@define
class Snapshot:
    """The mapped file, and for each id its table, place in the file and fingerprint."""

    memory: Any
    index: Arrays

    def entry(self, case_id: int) -> Entry:
        spans = self.index["spans"]
        if not 0 < case_id < len(spans):
            return NOWHERE
        table, start, end = _SPAN.unpack_from(spans.data, case_id * _SPAN.size)
        return Entry(table, self.memory[start:end])


def empty_index(highest_id: int) -> Arrays:
    rows = highest_id + 1
    return {
        "spans": np.zeros((rows, 3), np.int64),
        "tables": with_room(np.zeros(0, np.uint8), rows),
        "fingerprints": with_room(np.zeros(0, np.uint64), rows),
    }


def _note(index: Arrays, table: int, ids: list[int], ends: list[int], documents: list[bytes]) -> None:
    spans = index["spans"]
    rows = np.array(ids, np.int64)
    index["tables"][rows] = spans[rows, 0] = table
    spans[rows, 2] = ends
    spans[rows, 1] = spans[rows, 2] - np.fromiter(map(len, documents), np.int64, len(ids))
    if table == CASES:
        index["fingerprints"][rows] = np.array(
            [Entry(table, data).fingerprint for data in documents], np.uint64
        )


def write(file: BinaryIO, tables: np.ndarray, entry: Callable[[int], Entry], meta: Meta) -> Arrays:
    """Write every document, and return the new file's index."""
    index = empty_index(meta.highest_id)
    checksum = xxhash.xxh3_64()

    def put(data: bytes) -> None:
        checksum.update(data)
        file.write(data)

    put(b"{")
    for name, table in TABLES.items():
        put(b'"%s":{' % name.encode())
        every = np.flatnonzero(tables == table)
        for part in chunks("Writing cases", len(every), 20_000):
            ids = every[part].tolist()
            documents = [entry(case_id).data for case_id in ids]
            lines = [b',\n"%d":%s' % pair for pair in zip(ids, documents, strict=True)]
            if not part.start:
                lines[0] = lines[0][1:]
            _note(index, table, ids, (file.tell() + np.cumsum(list(map(len, lines)))).tolist(), documents)
            put(b"".join(lines))
        put(b"\n},\n")
    file.write(_META + orjson.dumps({"1": asdict(meta) | {"checksum": checksum.hexdigest()}}) + b"}\n")
    return index


def map_file(path: Path) -> Any:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.seek(0, 2) else b""


def _meta_start(memory: Any) -> int:
    return int(memory.rfind(b"\n" + _META, max(0, len(memory) - 1000))) + 1


def read_meta(memory: Any, path: Path) -> Meta | None:
    """The meta table, if the file ends as `write` ends it."""
    start = _meta_start(memory)
    try:
        return Meta.from_table(orjson.loads(memory[start + len(_META) : -2]), path) if start else None
    except orjson.JSONDecodeError:
        return None


def scan(memory: Any, meta: Meta) -> Arrays | None:
    """Index a file that `write` made. None if another program has changed it since."""
    with memoryview(memory) as view:
        if xxhash.xxh3_64_hexdigest(view[: _meta_start(memory)]) != meta.checksum:
            return None
    index = empty_index(meta.highest_id)
    memory.seek(0)
    for table in TABLES.values():
        memory.readline()
        ids, ends, documents = [], [], []
        while (line := memory.readline()).startswith(b'"'):
            key, _, rest = line.partition(b'":')
            ids.append(int(key[1:]))
            documents.append(rest.rstrip(b",\n"))
            ends.append(memory.tell() - len(rest) + len(documents[-1]))
        if max(ids, default=0) > meta.highest_id:
            return None
        _note(index, table, ids, ends, documents)
    return index
