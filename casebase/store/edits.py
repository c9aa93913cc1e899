"""Adopt a ``cases.json`` that stock TinyDB or an editor has changed, without losing either side."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import orjson

from casebase.store.documents import MAX_ID, NOWHERE, TABLES, Changes, Entry
from casebase.store.journal import Record
from casebase.store.notes import NOTE_TABLES, Notes
from casebase.store.snapshot import Meta, damaged

Found = list[tuple[int, Entry]]


class _Pairs(dict):
    """A JSON object that remembers repeated keys, as when a line was copied in an editor."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs if len(pairs) > len(self) else self.items()


def parse(data: bytes, path: Path) -> tuple[Meta, Found, Notes]:
    """The meta table, cases and notes of ``data``, a TinyDB file in any layout. ``path`` is for messages."""
    try:
        tables = json.loads(data, object_pairs_hook=_Pairs)
        meta = Meta.from_table(tables.get("meta"), path)
        for name in tables.keys() - {*TABLES, *NOTE_TABLES, "meta"}:
            if tables[name]:
                raise damaged(path, f"it has a table {name!r}; move those documents to the table 'cases'")
        notes = {key: entry for key, entry in _documents(tables, NOTE_TABLES) if 0 <= key <= MAX_ID}
        return meta, _documents(tables, TABLES), Notes(highest_id=meta.highest_rejection).changed(notes)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise damaged(path, f"it is not a TinyDB database ({error})") from None


def _documents(tables: dict[str, Any], wanted: dict[str, int]) -> Found:
    return [
        (int(key), Entry(table, orjson.dumps({**document})))
        for name, table in wanted.items()
        for key, document in tables.get(name, _Pairs([])).pairs
    ]


def merge(
    found: Found, highest_id: int, records: Iterable[Record], on_clash: Callable[[int], None]
) -> Changes:
    """Apply the journal to edited documents. Returns every document, by its final id.

    Args:
        found: The documents of the edited file. Those that it added under a taken id get new ids.
        highest_id: The last id that had been issued when the file was written.
        records: The journal's changes since then.
        on_clash: Called with the id of a case that both changed. If it returns, the edited side gets a new id.
    """
    merged: Changes = {}
    strays: Found = []
    # Stock TinyDB issues a retired case's id again, so the retired table has the first claim.
    for case_id, entry in sorted(found, key=lambda item: -item[1].table):
        if case_id in merged or not 0 < case_id <= highest_id:
            strays.append((case_id, entry))
        else:
            merged[case_id] = entry
    for record in records:
        for case_id, entry in record.changes.items():
            edited = merged.get(case_id, NOWHERE)
            if edited.fingerprint != record.before[case_id] and edited != entry:
                on_clash(case_id)
                if edited.table:
                    strays.append((case_id, edited))
            merged[case_id] = entry
    first = max(highest_id, max(merged, default=0)) + 1
    return merged | {case_id: entry for case_id, (_, entry) in enumerate(strays, first)}
