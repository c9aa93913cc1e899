"""``cases.json``: a TinyDB database with one document on each line, so that any one can be read alone."""

import io
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson
import xxhash
from attrs import asdict, evolve, fields_dict, frozen

from casebase.errors import DamagedStoreError, StoreError
from casebase.progress import chunks
from casebase.store.cache import Arrays
from casebase.store.documents import GONE, MAX_ID, NOWHERE, TABLES, Entry
from casebase.store.held import Content, HeldFile
from casebase.store.notes import Notes

FORMAT = 1
_SPAN = struct.Struct("3q")
_META = b'"meta":'
_CHUNK = 1 << 18
_READ_COST = 4096  # reading one document from the file takes about as long as this many bytes in bulk


@frozen
class Meta:
    """The one document of the table ``meta``."""

    format: int = FORMAT
    highest_id: int = 0
    highest_rejection: int = 0
    sequence: int = 0  # of the last change that the snapshot holds
    erasures: int = 0
    last_record: str | None = None  # the checksum that ended the journal when it was folded in, if known
    model: str = ""  # names a model file that belongs to this snapshot and may still await its rename
    checksum: str = ""  # of all bytes before the meta table; a mismatch shows an edit by another program

    @classmethod
    def from_table(cls, table: Any, path: Path) -> Meta:
        """Check and read that table. A newer format is refused."""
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
            if not 0 <= meta.highest_rejection <= MAX_ID:
                raise ValueError
        except AttributeError, KeyError, TypeError, ValueError:
            raise damaged(path, "its meta table is missing or malformed") from None
        return meta


def damaged(path: Path, why: str) -> DamagedStoreError:
    """The error for a file of the store, with the way out."""
    return DamagedStoreError(
        f"{path} cannot be used: {why}. Nothing was changed. To rescue what can be read, "
        f"run: cbr check {path.parent} --salvage NEW_FOLDER"
    )


class Snapshot:
    """The documents of one such file. ``index`` has each id's table, place in the file and fingerprint.

    It also says where the notes lie: between the cases and the meta table.
    """

    def __init__(self, content: Content, index: Arrays, meta: Meta) -> None:
        self.index, self.meta, self.bytes = index, meta, len(content)
        self._content = content
        self._spans = index["spans"].data
        self._rows = len(index["spans"])
        self._reads_left = self.bytes // _READ_COST

    def table_of(self, case_id: int) -> int:
        """The table that has this id."""
        return _SPAN.unpack_from(self._spans, case_id * _SPAN.size)[0] if 0 < case_id < self._rows else GONE

    def fingerprint_of(self, case_id: int) -> int:
        """That of the document with this id, or 0."""
        return self.index["fingerprints"].item(case_id) if 0 < case_id < self._rows else 0

    def entry(self, case_id: int) -> Entry:
        """The document with this id."""
        if not 0 < case_id < self._rows:
            return NOWHERE
        table, start, end = _SPAN.unpack_from(self._spans, case_id * _SPAN.size)
        content = self._content
        entry = Entry(table, content[start:end])
        if isinstance(content, HeldFile):
            if entry.fingerprint != self.fingerprint_of(case_id):
                raise _overwritten(content.path)
            self._reads_left -= 1
            if not self._reads_left:
                self.take_into_memory()
        return entry

    def data_of(self, case_id: int) -> bytes:
        """The JSON of the document with this id."""
        content = self._content
        if isinstance(content, HeldFile) or not 0 < case_id < self._rows:
            return self.entry(case_id).data
        _, start, end = _SPAN.unpack_from(self._spans, case_id * _SPAN.size)
        return content[start:end]

    def notes(self) -> Notes:
        """Read the documents that are not cases."""
        content = self._content
        start, end, checksum = self.index["notes"].tolist()
        text = content[start:end]
        if isinstance(content, HeldFile) and xxhash.xxh3_64_intdigest(text) != checksum:
            raise _overwritten(content.path)
        return Notes.from_lines(text, self.meta.highest_rejection)

    def take_into_memory(self) -> None:
        """From here on, nothing that happens to the file matters."""
        content = self._content
        if isinstance(content, HeldFile):
            whole = content[:]
            if not is_intact(whole, self.meta):
                raise _overwritten(content.path)
            self._content = whole


def _overwritten(path: Path) -> StoreError:
    return StoreError(f"another program overwrote {path} while it was being read; try again")


def _empty_index(highest_id: int) -> Arrays:
    rows = highest_id + 1
    return {
        "spans": np.zeros((rows, 3), np.int64),
        "tables": np.zeros(rows, np.uint8),
        "fingerprints": np.zeros(rows, np.uint64),
        "notes": np.zeros(3, np.uint64),
    }


EMPTY = Snapshot(b"", _empty_index(0), Meta())


def _note(index: Arrays, table: int, ids: list[int], ends: list[int], documents: list[bytes]) -> None:
    spans = index["spans"]
    rows = np.array(ids, np.int64)
    index["tables"][rows] = spans[rows, 0] = table
    spans[rows, 2] = ends
    spans[rows, 1] = spans[rows, 2] - np.fromiter(map(len, documents), np.int64, len(ids))
    index["fingerprints"][rows] = np.array([Entry(table, data).fingerprint for data in documents], np.uint64)


def _place_of_notes(start: int, text: bytes) -> np.ndarray:
    return np.array([start, start + len(text), xxhash.xxh3_64_intdigest(text)], np.uint64)


def write(
    file: BinaryIO, tables: np.ndarray, entry: Callable[[int], Entry], notes: Notes, meta: Meta
) -> tuple[Arrays, Meta]:
    """Write every document. Returns the new file's index, and ``meta`` with the checksum.

    ``tables`` has the table of each id, and ``entry`` gives its document. The ``notes`` follow the cases.
    """
    index = _empty_index(meta.highest_id)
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
    text = notes.to_lines()
    index["notes"] = _place_of_notes(file.tell(), text)
    put(text)
    meta = evolve(meta, checksum=checksum.hexdigest())
    file.write(_META + orjson.dumps({"1": asdict(meta)}) + b"}\n")
    return index, meta


def _meta_start(content: Content) -> int:
    """Where the meta table starts, or 0 if the file does not end with one."""
    tail = content[-1000:]
    found = tail.rfind(b"\n" + _META)
    return 0 if found < 0 else len(content) - len(tail) + found + 1


def read_meta(content: Content, path: Path) -> Meta | None:
    """The meta table, if the file ends as `write` ends it."""
    start = _meta_start(content)
    try:
        return Meta.from_table(orjson.loads(content[start + len(_META) : -2]), path) if start else None
    except orjson.JSONDecodeError:
        return None


def is_intact(content: Content, meta: Meta) -> bool:
    """Whether the file is as `write` left it."""
    checksum, end = xxhash.xxh3_64(), _meta_start(content)
    for start in range(0, end, _CHUNK):
        checksum.update(content[start : min(start + _CHUNK, end)])
    return checksum.hexdigest() == meta.checksum


def scan(content: bytes, meta: Meta) -> Arrays | None:
    """Index a file that `write` made. None if it has been changed since."""
    if not is_intact(content, meta):
        return None
    index, file = _empty_index(meta.highest_id), io.BytesIO(content)
    for table in TABLES.values():
        file.readline()
        ids, ends, documents = [], [], []
        while (line := file.readline()).startswith(b'"'):
            key, _, rest = line.partition(b'":')
            ids.append(int(key[1:]))
            documents.append(rest.rstrip(b",\n"))
            ends.append(file.tell() - len(rest) + len(documents[-1]))
        if max(ids, default=0) > meta.highest_id:
            return None
        _note(index, table, ids, ends, documents)
    index["notes"] = _place_of_notes(file.tell(), content[file.tell() : _meta_start(content)])
    return index
