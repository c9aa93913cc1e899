"""The case base: the solved problems, and every way to read and change them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import orjson

from casebase import durable, intake
from casebase.case import Case, History, now
from casebase.columns import Columns
from casebase.conditions import Where, matching
from casebase.errors import InputError, UnknownCaseError, shown
from casebase.files.table import Table
from casebase.intake import ModelSource, Names
from casebase.mirror import RESAVE, Mirror
from casebase.model import Model
from casebase.progress import chunks
from casebase.schema import HISTORY_KEY, Schema
from casebase.store.cache import Cache
from casebase.store.documents import CASES, RETIRED, Store
from casebase.store.folder import FolderStore, write_folder
from casebase.store.table import Database

PathName = str | PathLike[str]


class CaseBase:
    """Cases by id. Every change is atomic, and durable once the call returns.

    A source is a path, a pandas or polars frame, or dicts. Methods that read one take the keywords of
    `ReadOptions`.

    >>> cases = CaseBase.in_memory([{"fever": 39.5, "illness": "flu"}], solution="illness")
    >>> cases.add({"fever": "36.8", "illness": "none"})
    2
    >>> cases[2].problem
    {'fever': 36.8}
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self._mirror = Mirror(store)
        database = Database(store)
        self._cases, self._retired = database.table("cases"), database.table("retired")

    @classmethod
    def in_memory(
        cls,
        source: Any = None,
        *,
        solution: Names = None,
        ignore: Names = None,
        model: ModelSource = None,
        **options: Any,
    ) -> Self:
        first, table = intake.first_cases(source, solution, ignore, model, options)
        cases = cls(Store(first))
        cases._mirror.columns((cases._insert(table), table))
        return cases

    @classmethod
    def create(
        cls,
        path: PathName,
        source: Any = None,
        *,
        solution: Names = None,
        ignore: Names = None,
        model: ModelSource = None,
        **options: Any,
    ) -> Self:
        """Make a case base in a new folder, which appears only if all of ``source`` can be read."""
        with durable.new_folder(Path(path)) as folder:
            first, table = intake.first_cases(source, solution, ignore, model, options)
            draft = cls(Store(first))
            ids = draft._insert(table)
            index = write_folder(folder, draft.store)
        del draft
        cases = cls(FolderStore(Path(path), index))
        cases._mirror.columns((ids, table) if cases.store.sequence <= bool(len(ids)) else None)
        return cases

    @classmethod
    def open(cls, path: PathName) -> Self:
        return cls(FolderStore(Path(path)))

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def path(self) -> Path | None:
        return self.store.folder if isinstance(self.store, FolderStore) else None

    @property
    def model(self) -> Model:
        with self.store.lock:
            self.store.refresh()
            return self.store.staged_model

    @property
    def schema(self) -> Schema:
        return self.model.schema

    def columns(self) -> Columns:
        """The current cases as a matrix. Hold ``store.lock`` while using it."""
        with self.store.lock:
            self.store.refresh()
            return self._mirror.columns()

    def __len__(self) -> int:
        with self.store.lock:
            self.store.refresh()
            return self.store.count

    def __contains__(self, case_id: object) -> bool:
        with self.store.lock:
            self.store.refresh()
            return isinstance(case_id, Integral) and self.store.entry(int(case_id)).table == CASES

    def __getitem__(self, case_id: int) -> Case:
        return self.get([case_id])[0]

    def __iter__(self) -> Iterator[Case]:
        schema, documents = self._documents()
        return (Case.from_document(case_id, data, schema) for case_id, data in documents)

    def get(self, ids: Iterable[int]) -> list[Case]:
        with self.store.lock:
            self.store.refresh()
            return self._cases_of(ids, CASES)

    def ids(self, where: Where = None) -> list[int]:
        with self.store.lock:
            self.store.refresh()
            return list((matching(where, self.columns()) if where else self.store.ids(CASES)).tolist())

    def retired(self, ids: Iterable[int] | None = None) -> list[Case]:
        """The removed cases, which `restore` can bring back."""
        with self.store.lock:
            self.store.refresh()
            return self._cases_of(self.store.ids(RETIRED).tolist() if ids is None else ids, RETIRED)

    def search(self, query: Any) -> list[Case]:
        """The cases that pass a TinyDB query. A missing value passes no comparison."""
        with self.store.lock:
            schema = self.schema

            def typed(document: Mapping[str, Any]) -> bool:
                rich = {
                    a.name: a.parse(document[a.name])
                    for a in schema
                    if not a.kind.stored and a.name in document
                }
                return query({**document, **rich})

            test: Any = typed if schema.has_rich_values else query
            found = self._cases.search(test)
            return [Case.from_document(document.doc_id, document, schema) for document in found]

    def transaction(self) -> AbstractContextManager[None]:
        """Make all changes in a ``with`` block one atomic change. Queries see them once it ends."""
        return self.store.transaction()

    def add(self, values: Mapping[str, Any], history: History | None = None) -> int:
        """Store a case and return its id."""
        with self.transaction():
            document = {name: value for name, value in self._parsed(values).items() if value is not None}
            if not document:
                raise InputError("a case needs at least one value")
            return self._cases.insert(
                document | {HISTORY_KEY: (history or History()).to_json() | {"added": now()}}
            )

    def add_many(self, source: Any, **options: Any) -> list[int]:
        """Import all of a source, or none of it."""
        with self.store.lock:
            with self.transaction():
                model, table = intake.more_cases(source, self.store.staged_model, options)
                self.store.stage_model(model)
                ids = self._insert(table)
            if len(ids) > RESAVE and not self.store.in_transaction:
                self._mirror.columns((ids, table))
                self._mirror.save(self.store.cache)
            return list(ids.tolist())

    def update(self, case_id: int, values: Mapping[str, Any], **history: Any) -> None:
        """Change some of a case's values. None deletes a value."""
        with self.transaction():
            ids = self._existing([case_id], CASES)
            parsed = self._parsed(values)

            def change(document: Any) -> None:
                document.update(parsed)
                for name in parsed:
                    if parsed[name] is None:
                        del document[name]
                document[HISTORY_KEY] = document.get(HISTORY_KEY, {}) | (history or {"edited": now()})

            self._cases.update(change, doc_ids=ids)

    def remove(self, ids: int | Iterable[int], *, reason: str = "removed", purge: bool = False) -> list[int]:
        """Retire cases, or with ``purge`` erase them, retired or not, from every file."""
        with self.transaction():
            chosen = self._existing(ids, CASES, *([RETIRED] if purge else []))
            if purge and chosen:
                self._cases.remove(doc_ids=chosen)
                self._retired.remove(doc_ids=chosen)
                self.store.stage_erasure()
            elif chosen:
                mark = {"retired": now(), "reason": reason, "batch": self.store.sequence + 1}
                self._move(chosen, self._cases, self._retired, mark)
            return chosen

    def restore(self, ids: int | Iterable[int] | None = None, *, batch: int | None = None) -> list[int]:
        """Bring retired cases back under their ids: these, one batch, or else the latest batch."""
        with self.transaction():
            if ids is None:
                batches = {case.id: case.history.batch or 0 for case in self.retired()}
                wanted = max(batches.values(), default=None) if batch is None else batch
                ids = [case_id for case_id, number in batches.items() if number == wanted]
                if not ids:
                    raise UnknownCaseError("no case is retired" + (f" in batch {batch}" if batch else ""))
            chosen = self._existing(ids, RETIRED)
            self._move(chosen, self._retired, self._cases, {})
            return chosen

    def set_model(self, model: Model) -> None:
        with self.transaction():
            self.store.stage_model(model)

    def export(self, path: PathName, where: Where = None, *, force: bool = False) -> int:
        """Write the cases to a file whose suffix names the format. Returns how many. ``force`` replaces a file."""
        from casebase.files.write import write_table

        target = Path(path)
        if self.path and target.resolve().parent == self.path.resolve():
            raise InputError(f"{target} is inside the case base; export to another folder")
        if target.exists() and not force:
            raise InputError(f"{target} already exists; pass --force to replace it", "force")
        schema, documents = self._documents(where)
        records = (
            Case.from_document(case_id, data, schema).to_json()
            for part in chunks("Exporting", len(documents), 20_000)
            for case_id, data in documents[part]
        )
        try:
            write_table(target, schema, records)
        except OSError as error:
            raise InputError(f"cannot write {target}: {error.strerror}") from None
        return len(documents)

    def fork(self, *, reread: bool = False) -> "CaseBase":
        """A copy in memory, with the same ids, to try things on. Only with ``reread`` is any case parsed."""
        with self.store.lock:
            self.store.refresh()
            carried = None if reread else self.packed_columns()
            fork = CaseBase(self.store.fork())
        fork.store.cache = carried
        fork.columns()
        fork.store.cache = None
        return fork

    def packed_columns(self) -> Cache:
        """A cache from which a copy of this case base gets its columns."""
        cache = Cache()
        with self.store.lock:
            self.columns()
            self._mirror.save(cache)
        return cache

    def compact(self) -> None:
        """Fold the journal into ``cases.json``, so that stock TinyDB sees every case."""
        self.store.compact()

    def backup(self, path: PathName) -> None:
        """Copy the case base, as it is at one moment, to a new folder. Others may go on writing."""
        with durable.new_folder(Path(path)) as folder, self.store.lock:
            self.store.refresh()
            write_folder(folder, self.store)

    def _cases_of(self, ids: Iterable[int], table: int) -> list[Case]:
        schema = self.store.staged_model.schema
        return [Case.from_document(i, self.store.entry(i).data, schema) for i in self._existing(ids, table)]

    def _documents(self, where: Where = None) -> tuple[Schema, list[tuple[int, bytes]]]:
        with self.store.lock:
            ids = self.ids(where)
            return self.store.model.schema, [(case_id, self.store.entry(case_id).data) for case_id in ids]

    def _parsed(self, values: Mapping[str, Any]) -> dict[str, Any]:
        model = self.store.staged_model
        if hasattr(values, "keys") and intake.is_open(model.schema, values.keys()):
            model, _ = intake.more_cases([dict(values)], model, {})
            self.store.stage_model(model)
        return model.schema.parse(values)

    def _insert(self, table: Table) -> np.ndarray:
        records = (row for part in chunks("Storing cases", table.rows, 5_000) for row in table.records(part))
        return np.array(self._cases.insert_multiple(records), np.int64)

    def _existing(self, ids: int | Iterable[int], *tables: int) -> list[int]:
        listed = list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
        for case_id in listed:
            table = self.store.entry(int(case_id)).table if isinstance(case_id, Integral) else 0
            if table not in tables:
                states = {CASES: "is not retired", RETIRED: "is retired; restore it first"}
                name = int(case_id) if isinstance(case_id, Integral) else shown(case_id)
                raise UnknownCaseError(f"case {name} {states.get(table, 'does not exist')}")
        return list(dict.fromkeys(map(int, listed)))

    def _move(self, ids: list[int], source: Any, target: Any, mark: dict[str, Any]) -> None:
        documents = []
        for case_id in ids:
            document = orjson.loads(self.store.entry(case_id).data)
            history = document.pop(HISTORY_KEY, {})
            history = {
                key: history[key] for key in history if key not in ("retired", "reason", "batch")
            } | mark
            documents.append(
                target.document_class(document | ({HISTORY_KEY: history} if history else {}), case_id)
            )
        source.remove(doc_ids=ids)
        target.insert_multiple(documents)
