"""Record, list and erase the rejections of a case base."""

from collections.abc import Iterable, Mapping
from typing import Any

from attrs import evolve

from casebase.case import now
from casebase.columns.rejections import Rejections
from casebase.errors import InputError, UnknownCaseError, shown
from casebase.lookup import as_list, is_whole
from casebase.rejection import Rejection, stored_rejections
from casebase.store.contents import Contents
from casebase.store.documents import NOWHERE
from casebase.store.memory import Transaction
from casebase.store.notes import REJECTIONS


def listed(contents: Contents) -> list[Rejection]:
    """Every rejection. One that no longer fits the model is shown as it is stored, so that it can be erased."""
    found = []
    for rejection in stored_rejections(contents):
        try:
            found.append(rejection.parsed(contents.model.schema))
        except InputError:
            found.append(rejection)
    return found


def record(
    transaction: Transaction,
    known: Rejections,
    problem: Mapping[str, Any],
    solution: Mapping[str, Any],
    sources: Iterable[int],
) -> None:
    """Count one rejection of ``solution`` for ``problem``. If either has no value, there is nothing to record.

    ``known`` has the rejections so far, and ``sources`` are the cases that the answer was made from.
    """
    held = _held(transaction, known, problem, solution)
    if held is not None:
        # A purge must find it by any case that ever gave this answer.
        sources = tuple(dict.fromkeys([*held.sources, *sources]))
        _stage(transaction, evolve(held, count=held.count + 1, last=now(), sources=sources))


def adopt(transaction: Transaction, known: Rejections, other: Rejection) -> None:
    """Take in a rejection of another base. Both may have counted the same ones, so the higher count stands."""
    held = _held(transaction, known, other.problem, other.solution)
    if held is not None and (other.count > held.count or other.last > held.last):
        _stage(transaction, evolve(held, count=max(held.count, other.count), last=max(held.last, other.last)))


def erase(transaction: Transaction, ids: int | Iterable[int]) -> list[int]:
    """Delete rejections from every file. Returns their ids."""
    chosen = []
    for given in as_list(ids):
        if not is_whole(given) or transaction.draft.notes.entry(int(given)).table != REJECTIONS:
            raise UnknownCaseError(f"rejection {shown(given)} does not exist")
        chosen.append(int(given))
    if chosen:
        transaction.stage_notes(dict.fromkeys(chosen, NOWHERE))
        transaction.stage_erasure()
    return list(dict.fromkeys(chosen))


def _held(
    transaction: Transaction, known: Rejections, problem: Mapping[str, Any], solution: Mapping[str, Any]
) -> Rejection | None:
    """The stored rejection of this answer, or else a new one with a count of 0."""
    draft = transaction.draft
    schema = draft.model.schema
    problem, solution = schema.given(problem, "problem"), schema.given(solution, "solution")
    if not problem or not solution:
        return None
    held = known.find(problem, solution)
    return held or Rejection(id=draft.notes.highest_id + 1, problem=problem, solution=solution, count=0)


def _stage(transaction: Transaction, rejection: Rejection) -> None:
    transaction.stage_notes({rejection.id: rejection.entry()})
