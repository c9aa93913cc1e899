"""The columns of a case base at one moment, and how they catch up with another."""

import secrets
import weakref
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import orjson

from casebase.case import Case, History, misfit
from casebase.columns.matrix import Columns
from casebase.errors import InputError
from casebase.factors import by_appearance
from casebase.files.table import Column, SourceTable
from casebase.interrupts import Derived
from casebase.progress import chunks
from casebase.schema import dates
from casebase.schema.attributes import HISTORY_KEY, Attribute
from casebase.schema.schema import Schema
from casebase.schema.types import BUILT_IN
from casebase.schema.values import LONG
from casebase.stamps import stamp_of
from casebase.store.cache import Cache
from casebase.store.contents import Contents, case_fingerprints

RESAVE = 200  # a process that replays more changes than this on starting leaves a fresher cache
_FEW = 8  # cases that are quicker to take in one by one than as a table
_THIS_RUN = secrets.token_hex(8)
# The ids of new cases with their values, which then need not be read back from the documents.
Imported = tuple[np.ndarray, SourceTable]


def _stamp(contents: Contents) -> list[Any]:
    """What columns depend on, besides the cases."""
    kinds = [(a.name, a.type, a.role == "solution") for a in contents.model.schema]
    # A user's own type may be rewritten between runs. With no stamp, its columns serve this process only.
    own = [stamp_of(a.kind) or _THIS_RUN for a in contents.model.schema if a.type not in BUILT_IN]
    return [contents.erasures, kinds + own]


class Mirror:
    """``columns`` hold just what ``contents`` do. `Mirrors` makes sure that nobody reads one while it changes.

    Args:
        contents: The cases to show.
        cache: Where to look for columns to start from, and to leave fresher ones.
        imported: Cases whose values are at hand as a table.
        afresh: Whether to pass over the cached columns, so that the vocabularies get only the values in use.
    """

    def __init__(
        self, contents: Contents, cache: Cache | None, imported: Imported | None = None, afresh: bool = False
    ) -> None:
        self.contents = contents
        self._stamp = _stamp(contents)
        self._derived: weakref.WeakKeyDictionary[Any, Derived[Any]] = weakref.WeakKeyDictionary()
        saved = cache.load("columns", self._stamp) if cache and not afresh else None
        self.columns = Columns(contents.model.schema, saved)
        self.columns.cache, self.columns.are_committed = cache, bool(contents.version)
        changed = self._take_in(*self._differences(contents), imported)
        if afresh or changed > min(RESAVE, self.columns.count // 2):
            self._save_if_committed()

    @property
    def cache(self) -> Cache | None:
        """Where what is built on the cases may be kept for the next process."""
        return self.columns.cache

    def derived_for(self, owner: object) -> Derived[Any]:
        """Where an owner keeps what it builds on these columns. That lasts until either of the two goes."""
        return self._derived.get(owner) or self._derived.setdefault(owner, Derived())

    def can_follow(self, contents: Contents) -> bool:
        """Whether catching up gives what starting afresh would."""
        old = self.contents
        if (contents.erasures, contents.rewinds) != (old.erasures, old.rewinds):
            return False
        return contents.model is old.model or _stamp(contents) == self._stamp

    def follow(self, contents: Contents, imported: Imported | None = None) -> None:
        """Catch up with these ``contents``, for which `can_follow` holds. ``imported`` is as for the class."""
        changes, self.columns.are_committed = contents.changes_since(self.contents), bool(contents.version)
        if changes == {} and contents.notes is self.contents.notes and contents.model is self.contents.model:
            self.contents = contents  # as for a transaction that has yet to change anything
            return
        if changes is None:
            ids, fingerprints = self._differences(contents)
        else:
            changes = dict(sorted(changes.items()))
            ids, fingerprints = np.fromiter(changes, np.int64, len(changes)), case_fingerprints(changes)
        self.contents, self.columns.schema = contents, contents.model.schema
        recodings = self.columns.recodings
        changed = self._take_in(ids, fingerprints, imported)
        if self.columns.recodings != recodings:
            self._derived.clear()
        if changed > RESAVE and imported:
            self._save_if_committed()

    def save(self, cache: Cache) -> None:
        """Put the columns in a cache, from which a new mirror can start."""
        cache.save("columns", self._stamp, self.columns.state())

    def _save_if_committed(self) -> None:
        if self.cache and self.contents.version:
            self.save(self.cache)

    def _differences(self, contents: Contents) -> tuple[np.ndarray, np.ndarray]:
        """The ids whose case is not as the columns have it, and their fingerprints."""
        wanted, held = contents.fingerprints(), self.columns.feed.fingerprints
        length = max(len(wanted), len(held))
        wanted, held = np.pad(wanted, (0, length - len(wanted))), np.pad(held, (0, length - len(held)))
        ids = np.flatnonzero(wanted != held)
        return ids, wanted[ids]

    def _take_in(self, ids: np.ndarray, fingerprints: np.ndarray, imported: Imported | None) -> int:
        unread = ids[fingerprints != 0]
        if imported:
            self.columns.put(*imported)
            unread = np.setdiff1d(unread, imported[0], assume_unique=True)
        for part in chunks("Reading cases", len(unread), 10_000):
            self._read(unread[part])
        if len(ids):
            self.columns.feed.publish(ids, fingerprints)
        self.columns.rejections.follow(self.contents.notes, self.columns.schema)
        return len(ids)

    def _read(self, ids: np.ndarray) -> None:
        listed, entry = ids.tolist(), self.contents.entry
        documents = orjson.loads(b"[%s]" % b",".join([entry(case_id).data for case_id in listed]))
        confirmed = [_confirmed(document.get(HISTORY_KEY)) for document in documents]
        schema = self.columns.schema
        if len(listed) > _FEW:
            self.columns.put(ids, _as_table(schema, listed, documents), confirmed)
        else:
            cases = [Case.from_document(*pair, schema) for pair in zip(listed, documents, strict=True)]
            self.columns.put_each(ids, cases, confirmed)
        for case_id, document in zip(listed, documents, strict=True):
            if HISTORY_KEY in document:
                self._weigh(case_id, document[HISTORY_KEY])

    def _weigh(self, case_id: int, stored: Any) -> None:
        with suppress(AttributeError, TypeError):  # a history that an editor has mangled counts as none
            history = History.from_json(stored)
            self.columns.support[case_id] = history.support
            is_corrected = history.corrected or history.last_corrected
            self.columns.accepted[case_id] = bool(history.sources) and not is_corrected


def _confirmed(history: Any) -> float:
    try:
        return dates.to_number(datetime.fromisoformat(history["confirmed"])) if history else np.nan
    except KeyError, TypeError, ValueError:
        return np.nan


def _as_table(schema: Schema, ids: list[int], documents: list[dict[str, Any]]) -> SourceTable:
    """Stored documents as typed columns. A value that does not fit its attribute is an error."""
    columns = (_column(a, ids, [document.get(a.name) for document in documents]) for a in schema)
    return SourceTable(tuple(columns), len(ids))


def _column(attribute: Attribute, ids: list[int], cells: list[Any]) -> Column:
    types = set(map(type, cells)) - {type(None)}
    if attribute.is_number and types <= {int, float}:
        values = np.array(cells, float)
        if not (np.abs(values) >= LONG).any():
            return Column(attribute, values)
    if types in ({str}, {int}, {bool}):
        positions, distinct = by_appearance(cells)
    else:  # lists cannot be hashed, and True would pass for 1
        positions, distinct = np.arange(len(cells)), cells
    levels = []
    for cell in distinct:
        try:
            levels.append(attribute.parse(cell))
        except InputError as error:
            raise misfit(ids[cells.index(cell)], error) from None
    return Column(attribute, positions, levels)
