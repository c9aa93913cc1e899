"""Rewrite one attribute's name or values in everything that a case base stores."""

from collections.abc import Callable
from typing import Any

from attrs import evolve

from casebase.admission import require_one_length
from casebase.case import misfit
from casebase.errors import InputError
from casebase.rejection import Rejection, stored_rejections
from casebase.schema.attributes import HISTORY_KEY
from casebase.schema.model import Model
from casebase.schema.values import jsonable
from casebase.store.documents import NOWHERE, Changes, Entry
from casebase.store.memory import Transaction


def rewrite(
    transaction: Transaction, model: Model, name: str, new_name: str, convert: Callable[[Any], Any]
) -> None:
    """Stage a ``model``, and in every case, retired too, ``convert`` the value of ``name`` for ``new_name``."""
    draft, dropped = transaction.draft, new_name not in model.schema
    changes: Changes = {}
    vectors = []
    for case_id, document in draft.documents():
        old = document.pop(name, None)
        try:
            new = convert(old)
        except InputError as error:
            raise misfit(case_id, error) from None
        if isinstance(new, tuple):
            vectors.append(new)
        proposed = document.get(HISTORY_KEY, {}).get("proposed", {})
        answer = proposed.pop(name, None)
        if answer is not None and not dropped:
            proposed[new_name] = answer
        edits = document.get(HISTORY_KEY, {}).get("edits", [])
        edits[:] = [new_name if each == name else each for each in edits]
        if new_name != name or answer is not None or type(new) is not type(old) or jsonable(new) != old:
            if new is not None:
                document[new_name] = new
            changes[case_id] = Entry.of(draft.table_of(case_id), document)
    require_one_length(new_name, vectors)
    transaction.stage_model(model)
    transaction.stage(changes)
    transaction.stage_notes(_changed_rejections(stored_rejections(draft), model, name, new_name, convert))
    transaction.forget_undo()  # it knows the values under their old names


def _changed_rejections(
    rejections: list[Rejection], model: Model, name: str, new_name: str, convert: Callable[[Any], Any]
) -> Changes:
    """What `rewrite` makes of the rejections. One that is left with no problem or no solution goes."""
    changes: Changes = {}
    for rejection in rejections:
        problem, solution = dict(rejection.problem), dict(rejection.solution)
        for values in (problem, solution):
            # A problem gets a new attribute's default, so that it still equals the cases that it did.
            if name in values or (values is problem and new_name in model.schema.problem_names):
                try:
                    new = convert(values.pop(name, None))
                except InputError as error:
                    raise InputError(
                        f"rejection {rejection.id}, {error}. Erase it first", error.field
                    ) from None
                if new is not None:
                    values[new_name] = new
        changed = evolve(rejection, problem=problem, solution=solution)
        changes[rejection.id] = changed.entry() if problem and solution else NOWHERE
    return changes
