"""TinyDB on top of the store, with writes that touch only the documents that change.

This is the one module that overrides TinyDB's private methods.
"""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

import orjson
from tinydb import Storage, TinyDB
from tinydb.table import Table

from casebase.store.contents import Contents
from casebase.store.documents import NOWHERE, TABLES, Changes, Entry
from casebase.store.memory import Store
from casebase.store.snapshot import FORMAT

Document = dict[str, Any]


class Documents(Mapping[Any, Document]):
    """One table at one moment, parsed on demand. Every read gives a fresh copy."""

    def __init__(self, contents: Contents, table: int) -> None:
        self._contents, self._table = contents, table

    def __getitem__(self, key: int | str) -> Document:
        table, data = self._contents.entry(int(key))
        if table != self._table:
            raise KeyError(key)
        return orjson.loads(data)

    def __contains__(self, key: Any) -> bool:
        return self._contents.table_of(int(key)) == self._table

    def __iter__(self) -> Iterator[Any]:
        return map(str, self._contents.ids(self._table).tolist())

    def __len__(self) -> int:
        return len(self._contents.ids(self._table))


class _Editable(MutableMapping[int, Document]):
    """A table for TinyDB to change. It changes documents in place, so those that it reads are compared afterwards."""

    def __init__(self, contents: Contents, table: int) -> None:
        self._contents, self._table = contents, table
        self._changes: Changes = {}
        self._lent: dict[int, Document] = {}

    def changes(self) -> Changes:
        for key, document in self._lent.items():
            entry = Entry.of(self._table, document)
            if entry != self._entry(key):
                self._changes[key] = entry
        return self._changes

    def _entry(self, key: int) -> Entry:
        return self._changes.get(key) or self._contents.entry(key)

    def __getitem__(self, key: int) -> Document:
        if key not in self:
            raise KeyError(key)
        if key not in self._lent:
            self._lent[key] = orjson.loads(self._entry(key).data)
        return self._lent[key]

    def __contains__(self, key: Any) -> bool:
        changed = self._changes.get(key)
        return (changed.table if changed else self._contents.table_of(key)) == self._table

    def __iter__(self) -> Iterator[int]:
        keys = dict.fromkeys([*self._contents.ids(self._table).tolist(), *self._changes])
        return (key for key in keys if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __setitem__(self, key: int, document: Document) -> None:
        self._lent.pop(key, None)
        self._changes[key] = Entry.of(self._table, document)

    def __delitem__(self, key: int) -> None:
        if key not in self:
            raise KeyError(key)
        self._lent.pop(key, None)
        self._changes[key] = NOWHERE

    def clear(self) -> None:
        for key in list(self):
            del self[key]


class JournalStorage(Storage):
    """TinyDB's storage interface, over a `Store`."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def read(self) -> dict[str, Any]:
        """Every table as it is now. No document is parsed until it is asked for."""
        contents = self.store.current()
        tables: dict[str, Any] = {name: Documents(contents, table) for name, table in TABLES.items()}
        return tables | {"meta": {"1": {"format": FORMAT, "highest_id": contents.highest_id}}}

    def write(self, data: dict[str, Any]) -> None:
        """Only `drop_table` and `drop_tables` come here; they empty the tables that they drop."""
        with self.store.transaction() as transaction:
            for name in TABLES.keys() - data.keys():
                transaction.stage(dict.fromkeys(transaction.draft.ids(TABLES[name]).tolist(), NOWHERE))


class CaseTable(Table):
    """A TinyDB table whose writes are transactions of the store."""

    _storage: JournalStorage

    def __init__(self, storage: JournalStorage, name: str) -> None:
        super().__init__(storage, name, cache_size=0)  # a query cache would go stale across processes

    def insert(self, document: Mapping) -> int:
        """Store a ``document`` under an id that no case has had, and return that."""
        with self._storage.store.transaction():  # the id must be issued under the lock
            return super().insert(document)

    def _get_next_id(self) -> int:
        transaction = self._storage.store.open_transaction
        assert transaction is not None, "ids are issued inside a transaction"
        return transaction.issue_id()

    def _update_table(self, updater: Callable[[Any], None]) -> None:
        with self._storage.store.transaction() as transaction:
            documents = _Editable(transaction.draft, TABLES[self.name])
            updater(documents)
            transaction.stage(documents.changes())


class Database(TinyDB):
    """A TinyDB database over a `Store`."""

    table_class = CaseTable  # type: ignore[assignment]
    default_table_name = "cases"
    default_storage_class = JournalStorage  # type: ignore[assignment]
