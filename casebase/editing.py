"""Add, change, retire and restore cases. The methods of `CaseBase` with the same names say what each does."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import orjson
from attrs import fields_dict
from tinydb.table import Table

from casebase import admission, duplicates, guessing, intake, keys
from casebase.case import History, now
from casebase.columns.mirror import Imported, Mirror
from casebase.columns.mirrors import Mirrors
from casebase.erasure import erase_traces
from casebase.errors import InputError, UnknownCaseError
from casebase.files.options import ReadKeywords
from casebase.files.table import SourceTable
from casebase.lookup import cases_of, existing, retired_cases
from casebase.progress import chunks
from casebase.rewriting import rewrite
from casebase.schema.attributes import HISTORY_KEY
from casebase.schema.model import Model
from casebase.schema.records import fields_of
from casebase.schema.values import jsonable
from casebase.store.contents import Contents
from casebase.store.documents import CASES, RETIRED
from casebase.store.memory import Store, Transaction
from casebase.store.table import Database

_RETIREMENT = ("retired", "reason", "batch")  # the fields of a history that retiring sets


class Editor:
    """Checks each change to a store, and makes it through TinyDB's tables.

    Every method is one transaction, or a part of the one that its thread has open.
    """

    def __init__(self, store: Store, mirrors: Mirrors) -> None:
        self._store, self._mirrors = store, mirrors
        self._fitting: Model | None = None  # the last model that was found to fit the cases
        database = Database(store)
        self._cases, self._retired = database.table("cases"), database.table("retired")

    def add(self, values: Mapping[str, Any], history: History | None, new_columns: bool) -> int:
        """Store one case, with the present time in its ``history``. Returns its id."""
        with self._store.transaction() as transaction:
            parsed = self._admitted(transaction, values, new_columns=new_columns)
            document = {name: value for name, value in parsed.items() if value is not None}
            if not document:
                raise InputError("a case needs at least one value")
            noted = history.checked().to_json() if history else {}
            return self._cases.insert(document | {HISTORY_KEY: noted | {"added": now()}})

    def add_many(
        self, source: Any, options: ReadKeywords, append: bool, new_columns: bool
    ) -> tuple[Imported, Contents | None]:
        """Read a source and store its rows. Returns them, and the new contents if those are committed by now."""
        with self._store.transaction() as transaction:
            table = self.read(source, options, new_columns)
            for column in table.columns if transaction.draft.size else ():
                if (column.attribute.is_key or not append) and keys.may_be_row_ids(column):
                    with self.mirror() as mirror:
                        keys.require_new_rows(mirror.columns, column)
            ids = self.insert(table)
        return (ids, table), transaction.result

    def read(self, source: Any, options: ReadKeywords, new_columns: bool) -> SourceTable:
        """Read a source of cases, and stage what it tells the model: new attributes, and better guesses of types."""
        with self._store.transaction() as transaction:
            self._require_a_fitting_model(transaction.draft)
            before, held = transaction.draft.model, {}
            if before.guessed:
                with self.mirror() as mirror:
                    held = dict(guessing.held_values(mirror, before.guessed))
            model, table = intake.more_cases(source, before, options, held, new_columns)
            for attribute in (model.schema[name] for name in held):
                if attribute.type != before.schema[attribute.name].type:
                    rewrite(transaction, model, attribute.name, attribute.name, guessing.converter(attribute))
            transaction.stage_model(model)
            return table

    def settle_types(self, values: Any, new_columns: bool = False) -> None:
        """`read`, for those of one case's ``values`` that can tell the model something."""
        contents = self._store.current()
        model, schema = contents.model, contents.model.schema
        flat = schema.flattened(values)
        unknown = [name for name in flat if name not in schema]
        if schema.problem and not new_columns:
            intake.require_known(schema, unknown)
        telling = {
            name: value
            for name, value in flat.items()
            if name in unknown
            or schema[name].is_open
            or (schema[name].name in model.guessed and guessing.may_tell(schema[name], value, contents.size))
        }
        if telling:
            self.read([telling], {}, new_columns or not schema.problem)

    def mirror(self) -> AbstractContextManager[Mirror]:
        """A block with the columns of the cases, as this thread's transaction has them so far."""
        return self._mirrors.reading(lambda mirror: mirror)

    def insert(self, table: SourceTable) -> np.ndarray:
        """Store the rows of a ``table`` that was read for the current model. Returns their ids."""
        with self._store.transaction() as transaction:
            for column in table.columns:
                if column.attribute.is_key:
                    keys.require_distinct(column)
                if column.attribute.kind.uniform:
                    admission.admit_lengths(transaction.draft, column.attribute.name, column.tolist())
            parts = chunks("Storing cases", table.rows, 5_000)
            ids = self._cases.insert_multiple(row for part in parts for row in table.records(part))
            return np.array(ids, np.int64)

    def update(self, case_id: int, values: Mapping[str, Any], history: Mapping[str, Any]) -> None:
        """Change a case's ``values``, and the fields of its `History` that ``history`` names."""
        for name in history.keys() - fields_dict(History).keys():
            raise InputError(
                f"{name} is not part of a case's history. To change a value, pass {{{name!r}: ...}}", name
            )
        noted = History(**history).checked().to_json()
        only_weighs = "weight" in history and not values
        if noted.keys() <= {"weight"} and not only_weighs:
            noted["edited"] = now()
        with self._store.transaction() as transaction:
            ids = existing(transaction.draft, [case_id], CASES)
            schema = transaction.draft.model.schema
            for name in fields_of(values):
                if whole := schema.set_for(str(name)):
                    raise InputError(
                        f"{name} is one member of the set {whole.name}; give the whole set", name
                    )
            parsed = self._admitted(transaction, values, ids)

            def change(document: Any) -> None:
                edits = [name for name, value in parsed.items() if jsonable(value) != document.get(name)]
                document.update(parsed)
                for name in parsed:
                    if parsed[name] is None:
                        del document[name]
                stored = document.get(HISTORY_KEY, {})
                before = History.from_json(stored)
                stored |= before.to_json()  # spells out a count that was only implied
                if parsed:  # values that were given again, with no other, are vouched for
                    earlier = before.edited_among(schema.names)
                    stored["edits"] = list(dict.fromkeys([*earlier, *(edits or parsed)]))
                document[HISTORY_KEY] = _without(stored, history) | noted

            self._cases.update(change, doc_ids=ids)

    def retire(self, ids: int | Iterable[int], reason: str) -> list[int]:
        """Move cases to the table of retired ones, as one batch. Returns their ids."""
        with self._store.transaction() as transaction:
            draft = transaction.draft
            chosen = existing(draft, ids, CASES)
            if chosen:
                mark = History(retired=now(), reason=reason, batch=draft.sequence + 1).checked()
                if isinstance(ids, Mapping):
                    transaction.stage(duplicates.handed_over(draft, ids))
                _move(transaction.draft, chosen, self._cases, self._retired, mark.to_json())
            return chosen

    def purge(self, ids: int | Iterable[int]) -> list[int]:
        """Erase cases, retired or not, and their traces. Returns their ids."""
        with self._store.transaction() as transaction:
            draft = transaction.draft
            chosen = existing(draft, ids, CASES, RETIRED)
            if chosen:
                purged = {case_id: orjson.loads(draft.entry(case_id).data) for case_id in chosen}
                self._cases.remove(doc_ids=chosen)
                self._retired.remove(doc_ids=chosen)
                erase_traces(transaction, purged)
            return chosen

    def restore(self, ids: int | Iterable[int] | None, batch: int | None) -> list[int]:
        """Move retired cases back: those with these ``ids``, or else a ``batch``. Returns their ids."""
        with self._store.transaction() as transaction:
            draft = transaction.draft
            returning = cases_of(draft, _ids_in_batch(draft, batch) if ids is None else ids, RETIRED)
            for attribute in draft.model.schema.uniform:
                admission.admit_lengths(draft, attribute.name, [case[attribute.name] for case in returning])
            self.require_free_keys(returning)
            chosen = [case.id for case in returning]
            merged = [case.id for case in returning if case.history.merged_into]
            transaction.stage(duplicates.taken_back(draft, merged))
            _move(transaction.draft, chosen, self._retired, self._cases, {})
            return chosen

    def set_model(self, model: Model) -> None:
        """Replace the model, if every stored value fits the new one."""
        with self._store.transaction() as transaction:
            admission.require_values_to_fit(transaction.draft, model)
            had_the_key = transaction.draft.model.schema.key == model.schema.key
            transaction.stage_model(model)
            if not had_the_key:
                keys.require_unique_keys(transaction.draft)

    def require_free_keys(self, cases: Iterable[Mapping[str, Any]], replaced: Collection[int] = ()) -> None:
        """Refuse parsed ``cases`` that share a key, or that have one of a current case other than the ``replaced``."""
        key = self._store.current().model.schema.key
        values = [case[key.name] for case in cases if case.get(key.name) is not None] if key else []
        if key and values:
            if len(set(map(key.compared, values))) < len(values):
                raise InputError(
                    f"two of these cases have the same {key.name}; a key names one case", key.name
                )
            with self.mirror() as mirror:
                keys.require_free(mirror, values, replaced)

    def _require_a_fitting_model(self, draft: Contents) -> None:
        if draft.model is not self._fitting:
            admission.require_a_fitting_model(draft)
            self._fitting = draft.model

    def _admitted(
        self,
        transaction: Transaction,
        values: Mapping[str, Any],
        replaced: Collection[int] = (),
        new_columns: bool = False,
    ) -> dict[str, Any]:
        """Check one case's values. They settle the types that the model leaves open."""
        self._require_a_fitting_model(transaction.draft)
        self.settle_types(values, new_columns)
        model = transaction.draft.model
        parsed = model.schema.parse(values)
        for attribute in model.schema.uniform:
            admission.admit_lengths(transaction.draft, attribute.name, [parsed.get(attribute.name)], replaced)
        self.require_free_keys([parsed], replaced)
        return parsed


def _ids_in_batch(draft: Contents, batch: int | None) -> list[int]:
    """The retired cases of one batch; by default the latest."""
    batches = {case.id: case.history.batch or 0 for case in retired_cases(draft)}
    wanted = max(batches.values(), default=None) if batch is None else batch
    ids = [case_id for case_id, number in batches.items() if number == wanted]
    if not ids:
        raise UnknownCaseError(f"no case is retired in batch {batch}" if batch else "no case is retired")
    return ids


def _move(draft: Contents, ids: list[int], source: Table, target: Table, mark: dict[str, Any]) -> None:
    """Move documents between tables. ``mark`` takes the place of what their histories say of retirement."""
    documents = []
    for case_id in ids:
        document = orjson.loads(draft.entry(case_id).data)
        history = _without(document.pop(HISTORY_KEY, {}), _RETIREMENT) | mark
        if history:
            document[HISTORY_KEY] = history
        documents.append(target.document_class(document, case_id))
    source.remove(doc_ids=ids)
    target.insert_multiple(documents)


def _without(history: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in history.items() if key not in keys}
