"""Open a snapshot through its cached index, which spares a pass over its documents."""

from pathlib import Path

import numpy as np

from casebase.store import snapshot
from casebase.store.cache import Arrays, FolderCache
from casebase.store.held import Content
from casebase.store.snapshot import Meta, Snapshot, damaged

OFFSETS = "offsets"


def _stamp(meta: Meta) -> object:
    return [meta.checksum, meta.highest_id]


def save_offsets(folder: Path, meta: Meta, index: Arrays, modified: int) -> None:
    """Cache the index of a snapshot. ``modified`` is the file's time in nanoseconds."""
    FolderCache(folder).save(OFFSETS, _stamp(meta), index | {"modified": np.array([modified])})


def intact_snapshot(content: Content, path: Path, modified: int) -> Snapshot | None:
    """The documents of the file at ``path``. None if another program has edited it."""
    meta = snapshot.read_meta(content, path)
    if meta is None:
        return None
    index = FolderCache(path.parent).load(OFFSETS, _stamp(meta))
    if not snapshot.is_intact(content, meta):
        # If no program has saved the file since it was indexed, the disk did this.
        if index is not None and index["modified"][0] == modified:
            raise damaged(path, "its content no longer matches its checksum, though it was not saved again")
        return None
    if index is None:
        index = snapshot.scan(content[:], meta)
        if index is None:
            return None
        save_offsets(path.parent, meta, index, modified)
    return Snapshot(content, index, meta)
