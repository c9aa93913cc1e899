"""What a case base holds at one moment."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import orjson

from casebase.schema.model import Model
from casebase.store.documents import CASES, RETIRED, Changes, Entry
from casebase.store.layers import Layers, difference, stacked
from casebase.store.notes import Notes
from casebase.store.snapshot import Meta, Snapshot


class Contents(NamedTuple):
    """A snapshot under layers of later changes, the newest first.

    It never changes: a write makes a new one that shares most of this one. So a reader needs no lock, and a
    write that is cut short leaves nothing to undo.
    """

    model: Model
    snapshot: Snapshot
    layers: Layers = ()
    size: int = 0  # cases that are not retired
    highest_id: int = 0
    sequence: int = 0  # the number of the last change
    erasures: int = 0  # differs after each change that nothing derived from older data may outlive
    # The next two are of one handle. The first rises with each new Contents, and is 0 inside a transaction.
    version: int = 0
    rewinds: int = 0  # how often the folder has gone back to an earlier state, or across to a sibling
    notes: Notes = Notes()

    def entry(self, case_id: int) -> Entry:
        """The document with this id, in whichever table."""
        for layer in self.layers:
            if case_id in layer:
                return layer[case_id]
        return self.snapshot.entry(case_id)

    def data_of(self, case_id: int) -> bytes:
        """The JSON of the document with this id, which must exist. Quicker than `entry`, for each match of a query."""
        for layer in self.layers:
            if case_id in layer:
                return layer[case_id].data
        return self.snapshot.data_of(case_id)

    def table_of(self, case_id: int) -> int:
        """As ``entry(case_id).table``, without reading the document."""
        for layer in self.layers:
            if case_id in layer:
                return layer[case_id].table
        return self.snapshot.table_of(case_id)

    def tables(self) -> np.ndarray:
        """Each id's table."""
        tables = self._by_id(self.snapshot.index["tables"])
        for layer in reversed(self.layers):
            tables[list(layer)] = [entry.table for entry in layer.values()]
        return tables

    def ids(self, table: int = CASES) -> np.ndarray:
        """The ids in a table, in order."""
        return np.flatnonzero(self.tables() == table)

    def documents(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Every document with its id, the retired ones last."""
        for case_id in np.append(self.ids(CASES), self.ids(RETIRED)).tolist():
            yield case_id, orjson.loads(self.entry(case_id).data)

    def fingerprints(self) -> np.ndarray:
        """Each id's fingerprint; 0 where there is no case, or a retired one."""
        index = self.snapshot.index
        fingerprints = self._by_id(index["fingerprints"] * (index["tables"] == CASES))
        for layer in reversed(self.layers):
            fingerprints[list(layer)] = case_fingerprints(layer)
        return fingerprints

    def meta(self, model: str = "", last_record: str = "") -> Meta:
        """The meta table for a snapshot of these contents."""
        return Meta(
            highest_id=self.highest_id,
            highest_rejection=self.notes.highest_id,
            sequence=self.sequence,
            erasures=self.erasures,
            last_record=last_record,
            model=model,
        )

    def changed(self, changes: Changes) -> Contents:
        """These contents after further changes. The dict becomes part of the result."""
        if not changes:
            return self
        size = self.size + sum(entry.table == CASES for entry in changes.values())
        size -= sum(self.table_of(case_id) == CASES for case_id in changes if case_id <= self.highest_id)
        layers = stacked(changes, self.layers)
        return self._replace(layers=layers, size=size, highest_id=max(self.highest_id, max(changes)))

    def noted(self, changes: Changes) -> Contents:
        """These contents after ``changes`` to their notes."""
        return self._replace(notes=self.notes.changed(changes)) if changes else self

    def changes_since(self, other: Contents) -> Changes | None:
        """What would turn ``other`` into this, found without a pass over all cases. None if snapshots differ."""
        if other.snapshot is not self.snapshot:
            return None
        return difference(self.layers, other.layers, self.entry)

    def _by_id(self, of_snapshot: np.ndarray) -> np.ndarray:
        array = np.zeros(self.highest_id + 1, of_snapshot.dtype)
        array[: len(of_snapshot)] = of_snapshot
        return array


def case_fingerprints(changes: Changes) -> np.ndarray:
    """The fingerprints that indexes follow: 0 for whatever is not a current case."""
    return np.array(
        [entry.fingerprint if entry.table == CASES else 0 for entry in changes.values()], np.uint64
    )
