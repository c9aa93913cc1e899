"""The case base: the solved problems, and every way to read and change them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import orjson
from attrs import fields_dict

from casebase import admission, intake
from casebase.case import Case, History, now
from casebase.columns.conditions import Where, matching
from casebase.columns.matrix import Columns
from casebase.columns.mirror import RESAVE, Mirror
from casebase.columns.mirrors import Mirrors
from casebase.erasure import erase_traces
from casebase.errors import InputError, UnknownCaseError, shown
from casebase.files.table import SourceTable
from casebase.intake import ColumnNames, ModelSource
from casebase.progress import chunks
from casebase.schema.attributes import HISTORY_KEY, Schema
from casebase.schema.model import Model
from casebase.store.cache import Cache
from casebase.store.contents import Contents
from casebase.store.copies import new_base, write_contents, write_git_files
from casebase.store.documents import CASES, RETIRED, Entry
from casebase.store.folder import FolderStore
from casebase.store.memory import Store, Transaction
from casebase.store.names import SNAPSHOT
from casebase.store.offsets import save_offsets
from casebase.store.table import Database

PathName = str | PathLike[str]
T = TypeVar("T")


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
        self._mirrors = Mirrors(store)
        self._fitting: Model | None = None  # the last model that was found to fit the cases
        database = Database(store)
        self._cases, self._retired = database.table("cases"), database.table("retired")

    @classmethod
    def in_memory(
        cls,
        source: Any = None,
        *,
        solution: ColumnNames = None,
        ignore: ColumnNames = None,
        model: ModelSource = None,
        **options: Any,
    ) -> Self:
        """Make a case base that has no folder."""
        first, table = intake.first_cases(source, solution, ignore, model, options)
        cases = cls(Store(first))
        ids = cases._insert(table)
        cases._mirrors.take_in(cases.store.committed(), (ids, table))
        return cases

    @classmethod
    def create(
        cls,
        path: PathName,
        source: Any = None,
        *,
        solution: ColumnNames = None,
        ignore: ColumnNames = None,
        model: ModelSource = None,
        **options: Any,
    ) -> Self:
        """Make a case base in a new or empty folder. It appears only if all of ``source`` can be read."""
        with new_base(Path(path)) as folder:
            first, table = intake.first_cases(source, solution, ignore, model, options)
            draft = cls(Store(first))
            ids = draft._insert(table)
            index, meta = write_contents(folder, draft.store.committed())
            write_git_files(folder)
        del draft
        save_offsets(Path(path), meta, index, Path(path, SNAPSHOT).stat().st_mtime_ns)
        cases = cls.open(path)
        contents = cases.store.committed()
        if contents.snapshot.meta == meta and not contents.layers:  # nobody else has written yet
            cases._mirrors.take_in(contents, (ids, table))
        return cases

    @classmethod
    def open(cls, path: PathName) -> Self:
        """Open a case base's folder."""
        return cls(FolderStore(Path(path)))

    def close(self) -> None:
        """Let go of the files. Every change is safe without this."""
        self.store.close()
        if self.path:
            self._mirrors.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def path(self) -> Path | None:
        """The folder, or None in memory."""
        return self.store.folder if isinstance(self.store, FolderStore) else None

    @property
    def model(self) -> Model:
        """The current model."""
        return self.store.current().model

    @property
    def schema(self) -> Schema:
        """The current attributes."""
        return self.model.schema

    def contents(self) -> Contents:
        """All that the base holds now, as a value that later changes leave alone.

        Inside a transaction, that includes this thread's changes so far.
        """
        return self.store.current()

    def verify(self) -> list[str]:
        """Read the files again, trusting nothing. Damage raises `DamagedStoreError`; lesser matters are returned."""
        return self.store.verify()

    def reading(
        self, prepare: Callable[[Mirror], T], *, only_first: bool = False
    ) -> AbstractContextManager[T]:
        """A block in which the current cases' columns stay as they are. See `Mirrors.reading`."""
        return self._mirrors.reading(prepare, only_first=only_first)

    def mirror(self) -> AbstractContextManager[Mirror]:
        """`reading`, with the mirror itself as the value."""
        return self.reading(lambda mirror: mirror)

    def columns(self) -> Columns:
        """The current cases as a matrix. Where another thread may change them, use `mirror` instead."""
        with self.mirror() as mirror:
            return mirror.columns

    def __len__(self) -> int:
        return self.store.current().size

    def __contains__(self, case_id: object) -> bool:
        return _table_of(self.store.current(), case_id) == CASES

    def __getitem__(self, case_id: int) -> Case:
        return self.get([case_id])[0]

    def __iter__(self) -> Iterator[Case]:
        schema, documents = self._documents()
        return (Case.from_document(case_id, data, schema) for case_id, data in documents)

    def get(self, ids: Iterable[int]) -> list[Case]:
        """These cases, in this order."""
        return cases_of(self.store.current(), ids)

    def ids(self, where: Where = None, *, with_retired: bool = False) -> list[int]:
        """The ids of all cases, or of those that pass a filter. A purge by filter needs ``with_retired``."""
        if not with_retired:
            return self._matching(where)[1]
        everything = self.fork()
        contents = everything.store.current()
        everything.store.put(
            {i: Entry(CASES, contents.entry(i).data) for i in contents.ids(RETIRED).tolist()}
        )
        return everything.ids(where)

    def retired(self, ids: Iterable[int] | None = None) -> list[Case]:
        """The removed cases, which `restore` can bring back."""
        contents = self.store.current()
        return cases_of(contents, contents.ids(RETIRED).tolist() if ids is None else ids, RETIRED)

    def search(self, query: Any) -> list[Case]:
        """The cases that pass a TinyDB query. A missing value passes no comparison."""
        contents = self.store.current()
        schema = contents.model.schema

        def typed(document: Mapping[str, Any]) -> bool:
            rich = {
                a.name: a.parse(document[a.name]) for a in schema if not a.kind.stored and a.name in document
            }
            return query({**document, **rich})

        test: Any = typed if schema.has_rich_values else query
        found = Database(Store(contents)).table("cases").search(test)
        return [Case.from_document(document.doc_id, document, schema) for document in found]

    def transaction(self) -> AbstractContextManager[Transaction]:
        """Make all changes in a ``with`` block one atomic change. Others see them once it ends."""
        return self.store.transaction()

    def add(self, values: Mapping[str, Any], history: History | None = None) -> int:
        """Store a case and return its id."""
        with self.transaction() as transaction:
            parsed = self._admitted(transaction, values)
            document = {name: value for name, value in parsed.items() if value is not None}
            if not document:
                raise InputError("a case needs at least one value")
            noted = history.checked().to_json() if history else {}
            return self._cases.insert(document | {HISTORY_KEY: noted | {"added": now()}})

    def add_many(self, source: Any, **options: Any) -> list[int]:
        """Import all of a source, or none of it."""
        with self.transaction() as transaction:
            self._require_a_fitting_model(transaction.draft)
            model, table = intake.more_cases(source, transaction.draft.model, options)
            transaction.stage_model(model)
            ids = self._insert(table)
        if len(ids) > RESAVE and transaction.result is not None:
            self._mirrors.take_in(transaction.result, (ids, table))
        return list(ids.tolist())

    def update(self, case_id: int, values: Mapping[str, Any], **history: Any) -> None:
        """Change some of a case's values. None deletes a value. Keywords set fields of its `History`."""
        for name in history.keys() - fields_dict(History).keys():
            raise InputError(
                f"{name} is not part of a case's history. To change a value, pass {{{name!r}: ...}}", name
            )
        noted = History(**history).checked().to_json() or {"edited": now()}
        with self.transaction() as transaction:
            ids = _existing(transaction.draft, [case_id], CASES)
            parsed = self._admitted(transaction, values, ids)

            def change(document: Any) -> None:
                document.update(parsed)
                for name in parsed:
                    if parsed[name] is None:
                        del document[name]
                document[HISTORY_KEY] = _without(document.get(HISTORY_KEY, {}), history) | noted

            self._cases.update(change, doc_ids=ids)

    def remove(self, ids: int | Iterable[int], *, reason: str = "removed", purge: bool = False) -> list[int]:
        """Retire cases, or with ``purge`` erase them, retired or not, from every file."""
        with self.transaction() as transaction:
            draft = transaction.draft
            chosen = _existing(draft, ids, CASES, *([RETIRED] if purge else []))
            if purge and chosen:
                purged = {case_id: orjson.loads(draft.entry(case_id).data) for case_id in chosen}
                self._cases.remove(doc_ids=chosen)
                self._retired.remove(doc_ids=chosen)
                erase_traces(transaction, purged)
            elif chosen:
                mark = History(retired=now(), reason=reason, batch=draft.sequence + 1).checked()
                self._move(draft, chosen, self._cases, self._retired, mark.to_json())
            return chosen

    def restore(self, ids: int | Iterable[int] | None = None, *, batch: int | None = None) -> list[int]:
        """Bring retired cases back under their ids: these, one batch, or else the latest batch."""
        with self.transaction() as transaction:
            draft = transaction.draft
            if ids is None:
                batches = {case.id: case.history.batch or 0 for case in self.retired()}
                wanted = max(batches.values(), default=None) if batch is None else batch
                ids = [case_id for case_id, number in batches.items() if number == wanted]
                if not ids:
                    raise UnknownCaseError("no case is retired" + (f" in batch {batch}" if batch else ""))
            returning = cases_of(draft, ids, RETIRED)
            for attribute in draft.model.schema.uniform:
                admission.admit_lengths(draft, attribute.name, [case[attribute.name] for case in returning])
            chosen = [case.id for case in returning]
            self._move(draft, chosen, self._retired, self._cases, {})
            return chosen

    def set_model(self, model: Model) -> None:
        """Replace the model. It is refused if a stored value does not fit it."""
        with self.transaction() as transaction:
            admission.require_values_to_fit(transaction.draft, model)
            transaction.stage_model(model)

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
        carried = Cache()
        if reread:
            contents = self.store.current()
        else:
            with self.mirror() as mirror:
                contents = mirror.contents
                mirror.save(carried)
        contents.snapshot.take_into_memory()
        fork = CaseBase(Store(contents, carried))
        with fork.mirror() as mirror:
            mirror.cache = fork.store.cache = None
        return fork

    def compact(self) -> None:
        """Fold the journal into ``cases.json``, so that stock TinyDB sees every case."""
        with self.transaction() as transaction:
            transaction.folding = True

    def backup(self, path: PathName) -> None:
        """Copy the case base, as it is at one moment, to a new folder. Others may go on writing."""
        if self.path and self.path.resolve() in Path(path).resolve().parents:
            raise InputError(f"{path} is inside the case base; back up to another folder")
        contents = self.store.committed()
        admission.require_a_model(contents)
        with new_base(Path(path), like=self.path) as folder:
            write_contents(folder, contents, like=self.path and self.path / SNAPSHOT)

    def _matching(self, where: Where) -> tuple[Contents, list[int]]:
        if not where:
            contents = self.store.current()
            return contents, contents.ids().tolist()
        with self.mirror() as mirror:
            return mirror.contents, matching(where, mirror.columns).tolist()

    def _documents(self, where: Where = None) -> tuple[Schema, list[tuple[int, bytes]]]:
        contents, ids = self._matching(where)
        admission.require_a_model(contents)
        return contents.model.schema, [(case_id, contents.entry(case_id).data) for case_id in ids]

    def _require_a_fitting_model(self, draft: Contents) -> None:
        if draft.model is not self._fitting:
            admission.require_a_fitting_model(draft)
            self._fitting = draft.model

    def _admitted(
        self, transaction: Transaction, values: Mapping[str, Any], replaced: Collection[int] = ()
    ) -> dict[str, Any]:
        """Check one case's values. They settle the types that the model leaves open."""
        self._require_a_fitting_model(transaction.draft)
        model = transaction.draft.model
        if hasattr(values, "keys") and intake.is_open(model.schema, values.keys()):
            model, _ = intake.more_cases([dict(values)], model, {})
            transaction.stage_model(model)
        parsed = model.schema.parse(values)
        for attribute in model.schema.uniform:
            admission.admit_lengths(transaction.draft, attribute.name, [parsed.get(attribute.name)], replaced)
        return parsed

    def _insert(self, table: SourceTable) -> np.ndarray:
        with self.transaction() as transaction:
            for column in table.columns:
                if column.attribute.kind.uniform:
                    admission.admit_lengths(transaction.draft, column.attribute.name, column.tolist())
            parts = chunks("Storing cases", table.rows, 5_000)
            return np.array(
                self._cases.insert_multiple(row for part in parts for row in table.records(part)), np.int64
            )

    def _move(self, draft: Contents, ids: list[int], source: Any, target: Any, mark: dict[str, Any]) -> None:
        documents = []
        for case_id in ids:
            document = orjson.loads(draft.entry(case_id).data)
            history = _without(document.pop(HISTORY_KEY, {}), ("retired", "reason", "batch")) | mark
            documents.append(
                target.document_class(document | ({HISTORY_KEY: history} if history else {}), case_id)
            )
        source.remove(doc_ids=ids)
        target.insert_multiple(documents)


def cases_of(contents: Contents, ids: int | Iterable[int], table: int = CASES) -> list[Case]:
    """These cases of one table, as they are in ``contents``."""
    schema = contents.model.schema
    return [Case.from_document(i, contents.entry(i).data, schema) for i in _existing(contents, ids, table)]


def _is_id(given: Any) -> bool:
    return isinstance(given, Integral) and not isinstance(given, bool)


def _table_of(contents: Contents, case_id: Any) -> int:
    return contents.table_of(int(case_id)) if _is_id(case_id) else 0


def _existing(contents: Contents, ids: int | Iterable[int], *tables: int) -> list[int]:
    """The ids, each once. One that is in none of these tables is an error."""
    listed: list[Any] = list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]
    for case_id in listed:
        table = _table_of(contents, case_id)
        if table not in tables:
            states = {CASES: "is not retired", RETIRED: "is retired; restore it first"}
            name = shown(int(case_id) if _is_id(case_id) else case_id)
            raise UnknownCaseError(f"case {name} {states.get(table, 'does not exist')}")
    return list(dict.fromkeys(map(int, listed)))


def _without(history: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in history.items() if key not in keys}
