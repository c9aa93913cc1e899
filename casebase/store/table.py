"""TinyDB on top of the store, with writes that touch only the documents that change.

This is the one module that overrides TinyDB's private methods.
"""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

import orjson
from tinydb import Storage, TinyDB
from tinydb.table import Table

from casebase.store.documents import NOWHERE, TABLES, Entry, Store
from casebase.store.snapshot import FORMAT
from casebase.values import jsonable

Document = dict[str, Any]


class Documents(MutableMapping[Any, Document]):
    """One table of the store, parsed on demand. Every read gives a fresh copy."""

    def __init__(self, store: Store, table: int) -> None:
        self._store, self._table = store, table

    def __getitem__(self, key: int | str) -> Document:
        table, data = self._store.entry(int(key))
        if table != self._table:
            raise KeyError(key)
        return orjson.loads(data)

    def __contains__(self, key: Any) -> bool:
        return self._store.entry(int(key)).table == self._table

    def __iter__(self) -> Iterator[Any]:
        return map(str, self._store.ids(self._table).tolist())

    def __len__(self) -> int:
        return len(self._store.ids(self._table))

    def __setitem__(self, key: int | str, document: Document) -> None:
        # orjson over-allocates its result; the copy keeps a large import's memory near its size on disk.
        data = bytes(memoryview(orjson.dumps(document, default=jsonable)))
        self._store.stage(int(key), Entry(self._table, data))

    def __delitem__(self, key: int | str) -> None:
        if key not in self:
            raise KeyError(key)
        self._store.stage(int(key), NOWHERE)


class _Editable(Documents):
    """TinyDB changes documents in place, so the ones that it reads are kept and compared afterwards."""

    def __init__(self, store: Store, table: int) -> None:
        super().__init__(store, table)
        self._lent: dict[int | str, Document] = {}

    def __getitem__(self, key: int | str) -> Document:
        if key not in self._lent or key not in self:
            self._lent[key] = super().__getitem__(key)
        return self._lent[key]

    def __iter__(self) -> Iterator[Any]:
        return map(int, super().__iter__())

    def clear(self) -> None:
        for key in list(self):
            del self[key]

    def write_back(self) -> None:
        for key, document in self._lent.items():
            if key in self and orjson.dumps(document, default=jsonable) != self._store.entry(int(key)).data:
                self[key] = document


class JournalStorage(Storage):
    def __init__(self, store: Store) -> None:
        self.store = store

    def read(self) -> dict[str, Any]:
        tables: dict[str, Any] = {name: Documents(self.store, table) for name, table in TABLES.items()}
        return tables | {"meta": {"1": {"format": FORMAT, "highest_id": self.store.highest_id}}}

    def write(self, data: dict[str, Any]) -> None:
        """Only `drop_table` and `drop_tables` come here; they empty the tables that they drop."""
        with self.store.transaction():
            for name in TABLES.keys() - data.keys():
                _Editable(self.store, TABLES[name]).clear()


class CaseTable(Table):
    _storage: JournalStorage

    def __init__(self, storage: JournalStorage, name: str) -> None:
        super().__init__(storage, name, cache_size=0)  # a query cache would go stale across processes

    def insert(self, document: Mapping) -> int:
        with self._storage.store.transaction():  # the id must be issued under the lock
            return super().insert(document)

    def _get_next_id(self) -> int:
        return self._storage.store.issue_id()

    def _update_table(self, updater: Callable[[Any], None]) -> None:
        store = self._storage.store
        with store.transaction():
            documents = _Editable(store, TABLES[self.name])
            updater(documents)
            documents.write_back()


class Database(TinyDB):
    table_class = CaseTable  # type: ignore[assignment]
    default_table_name = "cases"
    default_storage_class = JournalStorage  # type: ignore[assignment]
