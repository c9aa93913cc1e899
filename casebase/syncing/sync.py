"""Add a source's new rows, update the changed ones, and retire what it lacks, without undoing people's work."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import orjson
from attrs import evolve

from casebase import admission
from casebase.case import Case, History, now
from casebase.editing import Editor
from casebase.errors import InputError, counted, unknown
from casebase.files.options import ReadKeywords
from casebase.files.table import Column, SourceTable
from casebase.lookup import cases_of
from casebase.progress import notices
from casebase.schema.attributes import HISTORY_KEY, Attribute
from casebase.schema.schema import Schema
from casebase.store.documents import CASES, RETIRED, Changes, Entry
from casebase.store.memory import Transaction
from casebase.syncing.pairing import paired
from casebase.syncing.report import Difference, Synced

_LEFT_THE_SOURCE = "no longer in the source"


class Wishes(NamedTuple):
    """The choices of `CaseBase.sync`, which describes them."""

    key: str | None
    retire: bool
    overwrite: bool
    new_columns: bool
    preview: bool


def sync(
    transaction: Transaction, editor: Editor, source: Any, wishes: Wishes, options: ReadKeywords
) -> Synced:
    """Stage in ``transaction``, through its ``editor``, what a ``source`` changes. In a preview, take it back again."""
    before = transaction.draft
    name = _key_name(transaction, wishes.key)
    table = editor.read(source, options, wishes.new_columns)
    if not table.rows and wishes.retire:
        raise InputError("the source has no rows, so every case would be retired. Nothing was changed")
    if not table.rows:
        return Synced(added=[], changed=[], unchanged=[], retired=[], kept=[], differences=[])
    synced = _Sync(transaction, editor, _key_column(table, name), wishes).run(table)
    if wishes.preview:
        transaction.draft = before
    if synced.kept:
        notices.warning(
            f"In {counted(len(synced.kept))}, a person's edit, answer or removal stands against the source. "
            "To let the source prevail, pass --overwrite (overwrite=True)."
        )
    return synced


def _key_name(transaction: Transaction, given: str | None) -> str:
    model = transaction.draft.model
    if given is None:
        if model.schema.key is None:
            raise InputError(
                "the model has no key; name the column that tells the rows apart, with --key", "key"
            )
        return model.schema.key.name
    if given not in model.schema and not model.schema.problem:  # these will be the first cases
        transaction.stage_model(model.with_attributes([Attribute(given, role="ignored")]))
    attribute = transaction.draft.model.schema[given]
    if model.schema.key not in (None, attribute):
        raise InputError(f"the model has a key, and {attribute.name} is not it; sync by that", "key")
    return attribute.name


def _key_column(table: SourceTable, name: str) -> Column:
    found = Schema(column.attribute for column in table.columns)
    if name not in found:
        raise InputError(f"the source lacks the key: {unknown('column', name, found.names)}", name)
    return table.columns[found.position(name)]


class _Sync:
    """One sync by the column ``key``. It notes each difference as it goes."""

    def __init__(self, transaction: Transaction, editor: Editor, key: Column, wishes: Wishes) -> None:
        self._transaction, self._editor, self._key, self._wishes = transaction, editor, key, wishes
        self._schema, self._now = transaction.draft.model.schema, now()
        self._differences: list[Difference] = []

    def run(self, table: SourceTable) -> Synced:
        with self._editor.mirror() as mirror:
            pairs = paired(mirror, table, self._key)
        retired = self._retire(pairs.absent.tolist()) if self._wishes.retire else []
        ids, may_differ = pairs.ids.copy(), pairs.may_differ.copy()
        for row, case_id in self._bring_back(pairs.retired).items():
            ids[row], may_differ[row] = case_id, True
        rows = np.flatnonzero(may_differ)
        self._update(ids[rows].tolist(), table.take(rows))
        is_new = ids == 0
        is_new[list(pairs.retired)] = False
        added = self._editor.insert(table.take(np.flatnonzero(is_new)))
        differing = [each.id for each in self._differences]
        return Synced(
            added=added.tolist(),
            changed=sorted({each.id for each in self._differences if each.applied} - set(retired)),
            unchanged=np.setdiff1d(ids[ids > 0], differing).tolist(),
            retired=retired,
            kept=sorted({each.id for each in self._differences if not each.applied}),
            differences=self._differences,
        )

    def _note(self, case: Case, attribute: str | None, stored: Any, given: Any, is_guarded: bool) -> bool:
        """Returns whether the difference is to be applied."""
        applied = self._wishes.overwrite or not is_guarded
        key = case[self._key.attribute.name]
        self._differences.append(Difference(case.id, key, attribute, stored, given, applied))
        return applied

    def _retire(self, absent: list[int]) -> list[int]:
        leaving = [
            case.id
            for case in cases_of(self._transaction.draft, absent)
            if self._note(case, None, "present", "absent", bool(_guarded(self._schema, case.history)))
        ]
        return self._editor.retire(leaving, _LEFT_THE_SOURCE)

    def _bring_back(self, by_row: dict[int, int]) -> dict[int, int]:
        """Restore what a sync has retired. What a person or maintenance has retired stays so."""
        cases = cases_of(self._transaction.draft, by_row.values(), RETIRED)
        returning = {
            row: case.id
            for row, case in zip(by_row, cases, strict=True)
            if self._note(case, None, "retired", "present", case.history.reason != _LEFT_THE_SOURCE)
        }
        if returning:
            self._editor.restore(list(returning.values()), None)
        return returning

    def _update(self, ids: list[int], table: SourceTable) -> None:
        draft, changes = self._transaction.draft, Changes()
        for column in table.columns:
            if column.attribute.kind.uniform:
                admission.admit_lengths(draft, column.attribute.name, column.tolist(), set(ids))
        names = [column.attribute.name for column in table.columns if column.attribute != self._key.attribute]
        for case, record in zip(cases_of(draft, ids), table.records(), strict=True):
            guarded = _guarded(self._schema, case.history)
            taken = {
                name: record.get(name)
                for name in names
                if case[name] != record.get(name)
                and self._note(case, name, case[name], record.get(name), name in guarded)
            }
            if taken:
                changes[case.id] = self._changed(draft.data_of(case.id), case.history, taken)
        self._transaction.stage(changes)

    def _changed(self, data: bytes, history: History, taken: Mapping[str, Any]) -> Entry:
        history = evolve(history, synced=self._now)
        if history.edited or history.edits:
            edits = [name for name in history.edited_among(self._schema.names) if name not in taken]
            history = evolve(history, edits=edits, edited=history.edited if edits else None)
        if any(self._schema[name].role == "solution" for name in taken):  # what was confirmed is gone
            history = evolve(history, confirmed=None, confirmations=0, corrected=False, last_corrected=False)
        document = orjson.loads(data) | dict(taken) | {HISTORY_KEY: history.to_json()}
        return Entry.of(CASES, {name: value for name, value in document.items() if value is not None})


def _guarded(schema: Schema, history: History) -> Collection[str]:
    """The attributes whose values a person has given or confirmed."""
    solution = [attribute.name for attribute in schema.solution] if history.confirmed else []
    return {*history.edited_among(schema.names), *solution}
