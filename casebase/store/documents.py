"""A stored document: which table it is in, and its JSON."""

from typing import NamedTuple

import xxhash

from casebase.schema.values import json_bytes

GONE, CASES, RETIRED = 0, 1, 2
TABLES = {"cases": CASES, "retired": RETIRED}
MAX_ID = 2**31 - 2


class Entry(NamedTuple):
    """Where a document is, and its JSON."""

    table: int
    data: bytes = b""

    @classmethod
    def of(cls, table: int, document: object) -> Entry:
        """The entry for a dict of parsed values."""
        # orjson over-allocates its result; the copy keeps a large import's memory near its size on disk.
        return cls(table, bytes(memoryview(json_bytes(document))))

    @property
    def fingerprint(self) -> int:
        """A hash of the table and the content; 0 for no document."""
        if self.table == GONE:
            return 0
        return xxhash.xxh3_64_intdigest(self.data, self.table) | 1  # odd, and so never 0


Changes = dict[int, Entry]
NOWHERE = Entry(GONE)
