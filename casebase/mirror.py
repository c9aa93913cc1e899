"""Keep the columns in step with the store, and in the cache."""

from datetime import datetime
from typing import Any

import numpy as np
import orjson

from casebase import dates
from casebase.case import misfit
from casebase.changes import Follower
from casebase.columns import Columns
from casebase.errors import InputError
from casebase.files.table import Column, Table
from casebase.progress import chunks
from casebase.schema import HISTORY_KEY, Attribute, Schema
from casebase.store.cache import Cache
from casebase.store.documents import Store
from casebase.values import MAX_MAGNITUDE

RESAVE = 200  # a process that replays more changes than this on starting leaves a fresher cache


class Mirror:
    _columns: Columns
    _follower: Follower

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stamp: Any = None
        self._model: Any = None

    def columns(self, fresh: tuple[np.ndarray, Table] | None = None) -> Columns:
        """The columns as of the store's last refresh. ``fresh`` spares reading back cases just added."""
        store = self._store
        starting = (store.model is not self._model or store.erasures != self._stamp[0]) and self._start()
        if self._follower.behind:
            ids = self._follower.pending()
            fingerprints = store.feed.fingerprints[ids]
            unread = ids[fingerprints != 0]
            if fresh:
                self._columns.put(*fresh)
                unread = np.setdiff1d(unread, fresh[0], assume_unique=True)
            for part in chunks("Reading cases", len(unread), 10_000):
                self._read(unread[part])
            self._columns.publish(ids, fingerprints)
            self._follower.caught_up(ids)
            if starting and len(ids) > min(RESAVE, self._columns.count // 2):
                self.save(store.cache)
        return self._columns

    def save(self, cache: Cache | None) -> None:
        if cache:
            cache.save("columns", self._stamp, self._columns.state())

    def _start(self) -> bool:
        store, schema = self._store, self._store.model.schema
        self._model = store.model
        stamp = [store.erasures, [(attribute.name, attribute.type) for attribute in schema]]
        if stamp == self._stamp:
            self._columns.schema = schema
            return False
        self._stamp = stamp
        self._columns = Columns(schema, store.cache.load("columns", stamp) if store.cache else None)
        self._follower = Follower(store.feed, self._columns.feed.fingerprints.copy())
        return True

    def _read(self, ids: np.ndarray) -> None:
        listed = ids.tolist()
        documents = orjson.loads(b"[%s]" % b",".join([self._store.entry(case_id).data for case_id in listed]))
        confirmed = [_confirmed(document.get(HISTORY_KEY)) for document in documents]
        self._columns.put(ids, as_table(self._columns.schema, listed, documents), confirmed)


def _confirmed(history: Any) -> float:
    try:
        return dates.to_number(datetime.fromisoformat(history["confirmed"])) if history else np.nan
    except (KeyError, TypeError, ValueError):
        return np.nan


def as_table(schema: Schema, ids: list[int], documents: list[dict[str, Any]]) -> Table:
    columns = (_column(a, ids, [document.get(a.name) for document in documents]) for a in schema)
    return Table(tuple(columns), len(ids))


def _column(attribute: Attribute, ids: list[int], cells: list[Any]) -> Column:
    types = set(map(type, cells)) - {type(None)}
    if attribute.type == "number" and types <= {int, float} and len(cells) > 1:
        values = np.array(cells, float)
        if not (np.abs(values) > MAX_MAGNITUDE).any():
            return Column(attribute, values)
    distinct, positions = cells, np.arange(len(cells))
    if types in ({str}, {int}, {bool}) and len(cells) > 1:
        places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
        distinct, positions = list(places), np.fromiter(map(places.__getitem__, cells), np.int64)
    levels = []
    for cell in distinct:
        try:
            levels.append(attribute.parse(cell))
        except InputError as error:
            raise misfit(ids[cells.index(cell)], error) from None
    return Column(attribute, positions, levels)
