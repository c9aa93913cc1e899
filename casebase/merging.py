"""Add the cases and rejections of one case base to another, as one atomic change."""

from contextlib import suppress
from typing import Any

from attrs import evolve

from casebase import rejecting
from casebase.base import CaseBase
from casebase.case import Case, History
from casebase.errors import InputError, UnknownCaseError
from casebase.keys import named
from casebase.keywords import checks_keywords


@checks_keywords
def merge(cases: CaseBase, other: CaseBase) -> list[int]:
    """Add another base's cases, with their histories, except for duplicates, and its rejections. Returns the new ids.

    Args:
        cases: The case base to change. It also gets the attributes that it lacks, and for a duplicate the later
            confirmation and the higher count.
        other: The case base to copy from, which is only read.

    >>> cases = CaseBase.in_memory([{"fever": 39.5}])
    >>> merge(cases, CaseBase.in_memory([{"fever": 39.5}, {"fever": 36.8}]))
    [2]
    """
    incoming, rejections, attributes = list(other), other.rejections(), other.schema
    with cases.transaction() as transaction:
        schema = cases.schema
        new = [a for a in attributes if a.name not in schema or schema[a.name].is_open]
        model = cases.model.with_attributes(
            evolve(a, settings={}, is_key=a.name in schema and schema[a.name].is_key) for a in new
        )
        transaction.stage_model(model)
        schema = model.schema

        def identity(values: Any) -> tuple[Any, ...]:
            return tuple(a.compared(values.get(a.name)) for a in schema if a.role != "ignored" or a.is_key)

        known: dict[tuple[Any, ...], list[Case]] = {}
        for case in cases:
            known.setdefault(identity(case), []).append(case)
        added = []
        for case in incoming:
            try:
                values = schema.parse(case)
            except InputError as error:
                raise InputError(f"case {case.id} of the other base, {error}", error.field) from None
            alike = known.setdefault(identity(values), [])
            copy = next((held for held in alike if schema.same_answers(values, held)), None)
            if copy is None and (namesake := _with_the_key(cases, values)):
                _reconcile(cases, namesake, values, case.history)
            elif copy is None:
                added.append(cases.add(values, evolve(case.history, sources=())))
                alike.append(cases[added[-1]])
            elif case.history.confirmed:
                _merge_confirmations(cases, copy.id, case.history)
        for rejection in rejections:
            with cases.mirror() as mirror:
                try:
                    rejecting.adopt(transaction, mirror.columns.rejections, rejection)
                except InputError as error:
                    raise InputError(
                        f"rejection {rejection.id} of the other base, {error}", error.field
                    ) from None
        return added


def _merge_confirmations(cases: CaseBase, case_id: int, theirs: History) -> None:
    ours = cases[case_id].history
    latest = max(ours, theirs, key=lambda history: history.confirmed or "")
    # Not the sum: two branches of one base have both counted what came before they parted.
    count = max(ours.confirmations, theirs.confirmations)
    if latest is not ours or count > ours.confirmations:
        by_correction = latest.last_corrected or (latest.corrected and latest.confirmations == 1)
        cases.update(
            case_id, {}, confirmed=latest.confirmed, confirmations=count, last_corrected=by_correction
        )


def _with_the_key(cases: CaseBase, values: dict[str, Any]) -> Case | None:
    key = cases.schema.key
    with suppress(UnknownCaseError):
        return cases.by_key(values.get(key.name)) if key else None
    return None


def _reconcile(cases: CaseBase, ours: Case, values: dict[str, Any], theirs: History) -> None:
    """Two cases have one key, and differ. The one that a person has worked on prevails."""
    is_ours_worked_on, is_theirs = (bool(each.edited or each.confirmed) for each in (ours.history, theirs))
    if is_ours_worked_on == is_theirs:
        key = cases.schema.key
        assert key is not None
        raise InputError(
            f"the two bases disagree on the case with the key {named(key, ours[key.name])}, which is case "
            f"{ours.id} here. Edit it in one of them to agree, or remove it from one",
            key.name,
        )
    if is_theirs:
        cases.update(ours.id, values)
        _merge_confirmations(cases, ours.id, theirs)
