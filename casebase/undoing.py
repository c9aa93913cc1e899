"""Note what a retain changed, so that any process can take it back. Only the latest is kept."""

from typing import Any, NamedTuple

import orjson
from attrs import asdict, frozen

from casebase import admission
from casebase.case import Case
from casebase.editing import Editor
from casebase.errors import InputError, UndoError, shown
from casebase.lookup import is_whole
from casebase.store.contents import Contents
from casebase.store.documents import CASES, GONE, NOWHERE, RETIRED, Changes, Entry
from casebase.store.memory import Transaction
from casebase.store.notes import REJECTIONS, UNDO, UNDO_KEY


@frozen(kw_only=True)
class Retention:
    """What one retain did.

    Attributes:
        change: The number of its change. Given that, `CaseBase.undo` takes back no other.
        added: The ids of the cases that it added.
        confirmed: Those of the stored cases that it confirmed again, or otherwise changed.
        retired: Those of the cases that it replaced, or retired to make room.
        rejections: Those of the rejections that it counted.
    """

    change: int
    added: list[int]
    confirmed: list[int]
    retired: list[int]
    rejections: list[int]

    def to_json(self) -> dict[str, Any]:
        """The same as plain JSON data."""
        return asdict(self)


class _Step(NamedTuple):
    """What became of one case or rejection."""

    id: int
    old_table: int
    new_table: int
    fingerprint: str  # as the retain left it
    old_values: dict[str, Any]  # just those that changed; None for a key that was not there


def note_retain(transaction: Transaction, before: Contents) -> None:
    """Make what ``transaction`` has done since its draft was ``before`` the retain that an undo takes back."""
    draft = transaction.draft
    if draft.erasures != before.erasures:
        transaction.forget_undo()  # the way back would hold what was erased
        return
    cases, notes = draft.changes_since(before) or {}, draft.notes.changes_since(before.notes)
    steps = [_step(key, before.entry(key), entry) for key, entry in cases.items()]
    steps += [_step(key, before.notes.entry(key), entry) for key, entry in notes.items() if key != UNDO_KEY]
    if steps:
        document = {"change": draft.sequence + 1, "steps": list(map(list, steps))}
        transaction.stage_notes({UNDO_KEY: Entry.of(UNDO, document)})


def last_retain(contents: Contents) -> Retention | None:
    """What the latest retain did, unless the way back is forgotten."""
    change, steps = _noted(contents)
    return _summary(change, steps) if steps else None


def undo(transaction: Transaction, editor: Editor, change: int | None) -> Retention:
    """Take back the latest retain, which must be ``change`` if that is given. Returns what it had done."""
    if change is not None and not is_whole(change):
        raise InputError(f"change: expected a whole number, got {shown(change)}", "change")
    draft = transaction.draft
    latest, steps = _noted(draft)
    if not steps:
        raise UndoError(
            "there is no retain to undo. Only the latest can be undone, once, "
            "and not after an erasure or a change of attributes"
        )
    if change not in (None, latest):
        raise UndoError(f"only the latest retain can be undone; that is change {latest}, not {shown(change)}")
    cases: Changes = {}
    rejections: Changes = {}
    for step in steps:
        is_rejection = step.new_table == REJECTIONS
        entry = draft.notes.entry(step.id) if is_rejection else draft.entry(step.id)
        if f"{entry.fingerprint:x}" != step.fingerprint:
            kind = "rejection" if is_rejection else "case"
            raise UndoError(f"the latest retain cannot be undone, as {kind} {step.id} has changed since")
        if is_rejection:
            rejections[step.id] = _as_it_was(step, entry)
        elif step.old_table != GONE:
            cases[step.id] = _as_it_was(step, entry)
    retention = _summary(latest, steps)
    # Retired and not deleted, since only a case that still has its id can be purged from the files.
    editor.retire(retention.added, "retain undone")
    _admit(transaction.draft, cases)
    schema = draft.model.schema
    returning = (Case.from_document(i, data, schema) for i, (table, data) in cases.items() if table == CASES)
    editor.require_free_keys(returning, cases)
    transaction.stage(cases)
    transaction.stage_notes(rejections)
    transaction.forget_undo()
    return retention


def _step(key: int, old: Entry, new: Entry) -> _Step:
    old_values = {}
    if old.table != GONE:
        was, now = orjson.loads(old.data), orjson.loads(new.data)
        old_values = {name: was.get(name) for name in was | now if was.get(name) != now.get(name)}
    return _Step(key, old.table, new.table, f"{new.fingerprint:x}", old_values)


def _as_it_was(step: _Step, entry: Entry) -> Entry:
    if step.old_table == GONE:
        return NOWHERE
    document = orjson.loads(entry.data) | step.old_values
    return Entry.of(step.old_table, {name: value for name, value in document.items() if value is not None})


def _admit(draft: Contents, returning: Changes) -> None:
    """Refuse cases whose vectors no longer have the length of the others."""
    schema = draft.model.schema
    for attribute in schema.uniform:
        cases = [
            Case.from_document(i, data, schema) for i, (table, data) in returning.items() if table == CASES
        ]
        admission.admit_lengths(draft, attribute.name, [case[attribute.name] for case in cases], returning)


def _noted(contents: Contents) -> tuple[int, list[_Step]]:
    """The number of the latest retain's change, and its steps. There are none if it cannot be read."""
    try:
        document = orjson.loads(contents.notes.entry(UNDO_KEY).data)
        return document["change"], [_Step(*step) for step in document["steps"]]
    except ValueError, KeyError, TypeError:
        return 0, []


def _summary(change: int, steps: list[_Step]) -> Retention:
    def moved(old: int, new: int) -> list[int]:
        return sorted(step.id for step in steps if (step.old_table, step.new_table) == (old, new))

    return Retention(
        change=change,
        added=moved(GONE, CASES),
        confirmed=moved(CASES, CASES),
        retired=moved(CASES, RETIRED),
        rejections=[step.id for step in steps if step.new_table == REJECTIONS],
    )
