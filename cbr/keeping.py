"""Write one verdict into the case base: a new case, one more confirmation, a replacement, or a rejection."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np
from attrs import field, frozen

from casebase import rejecting
from casebase.base import CaseBase, cases_of
from casebase.case import Case, History, HistoryKeywords, check_weight, now, to_json
from casebase.errors import InputError, shown
from casebase.intake import is_open
from casebase.keywords import checks_keywords
from casebase.schema.schema import Schema
from casebase.store.contents import Contents
from casebase.store.documents import GONE
from casebase.undoing import note_retain
from cbr.keyed import take_over, with_the_key
from cbr.matches import Problem
from cbr.proposal import Proposal, Revision
from cbr.workspace import Workspace

_TWINS = 32  # how many identical cases are looked at first


class Cycle(Protocol):
    """What retaining needs of a `Reasoner`."""

    cases: CaseBase

    def solve(self, problem: Problem) -> Proposal:
        """See `Reasoner.solve`."""

    def workspace(self) -> AbstractContextManager[Workspace]:
        """See `Reasoner.workspace`."""


@frozen
class _Directed(Revision):
    """A revision that carries the keywords of `Reasoner.retain` through any policy to `keep`."""

    replace: bool | None = field(default=None, kw_only=True)
    weight: float | None = field(default=None, kw_only=True)


def directed(revised: Revision, replace: bool | None, weight: float | None) -> Revision:
    """``revised``, for `keep` to store with these choices of ``replace`` and ``weight``."""
    if replace is None and weight is None:
        return revised
    if not isinstance(replace, bool | None):
        raise InputError(f"replace: expected True, False or None, got {shown(replace)}", "replace")
    if weight is not None:
        check_weight(weight)
    if revised.rejected and (replace or weight is not None):
        name = "replace" if replace else "weight"
        raise InputError(f"{name} is for a confirmed case, and this answer was rejected", name)
    parts = revised.problem, revised.solution, revised.verdict, revised.proposal
    return _Directed(*parts, replace=replace, weight=weight)


@checks_keywords
def keep(confirmed: Revision, reasoner: Cycle) -> int:
    """Store ``confirmed``, with its history, in the cases of ``reasoner``, and return its id.

    An exact duplicate gives the id that it already has, and counts one more confirmation. So does the case with the
    same key, which takes the solution. The cases that ``confirmed`` replaces are retired in the same change; see
    `Reasoner.retain`.
    """
    cases, values = reasoner.cases, {**confirmed.problem, **(confirmed.solution or {})}
    replace, weight = (
        (confirmed.replace, confirmed.weight) if isinstance(confirmed, _Directed) else (None, None)
    )
    with cases.transaction() as transaction:
        before = transaction.draft
        with reasoner.workspace() as workspace:
            twins = identical(workspace, confirmed.problem, every=bool(replace))
            duplicate = _duplicate(workspace, values) if twins else None
            replaced = _replaced(workspace, confirmed, twins, replace) if twins else []
        if keyed := with_the_key(cases, values):
            duplicate, replaced = keyed, [case_id for case_id in replaced if case_id != keyed.id]
        if duplicate is None:
            case_id = cases.add(values, _history(confirmed, before, 1 if weight is None else weight))
        else:
            case_id, history = duplicate.id, duplicate.history
            noted: HistoryKeywords = {
                "confirmed": now(),
                "confirmations": history.confirmations + 1,
                "last_corrected": confirmed.corrected,
                "weight": history.weight if weight is None else weight,
            }
            if keyed:
                take_over(cases, keyed, confirmed, noted, replace)
            else:
                cases.update(case_id, {}, **noted)
        if replaced:
            cases.remove(replaced, reason=f"replaced by case {case_id}")
        note_retain(transaction, before)
    return case_id


def keep_rejection(rejected: Revision, cases: CaseBase) -> None:
    """Count the answer that was ``rejected`` among the rejections of ``cases``, if there was one."""
    proposal = rejected.proposal
    if proposal is None or not proposal.solution:
        return
    sources = [match.id for match in proposal.matches]
    with cases.transaction() as transaction:
        before = transaction.draft
        if not _has_purged(before, sources):
            with cases.mirror() as mirror:
                known = mirror.columns.rejections
                rejecting.record(transaction, known, rejected.problem, proposal.solution, sources)
            note_retain(transaction, before)


def identical(workspace: Workspace, problem: Problem, *, every: bool = False) -> list[int]:
    """The ids of the cases that equal ``problem`` in every attribute: ``every`` one, or just the first few."""
    schema = workspace.schema
    given = schema.given(problem, "problem")
    if is_open(schema, given):
        return []
    problems, k = workspace.columns.encode_one(given), _TWINS
    twins = workspace.space.twins(problems, k)[0]
    while every and np.count_nonzero(twins) == k:
        k *= 4
        twins = workspace.space.twins(problems, k)[0]
    return list(twins[twins > 0].tolist())


def _duplicate(workspace: Workspace, values: Mapping[str, Any]) -> Case | None:
    """A stored case that has these values already."""
    columns, schema = workspace.columns, workspace.schema
    parsed = schema.given(values)
    if is_open(schema, parsed):
        return None
    problems = columns.encode_one(parsed)
    row, found = problems.values[0], workspace.space.twins(problems, _TWINS, solved_alike=True)[0]
    # A row id or other ignored value makes a case distinct only if it is given.
    given = np.flatnonzero(~np.isnan(row))
    for case in cases_of(workspace.contents, found[found > 0].tolist()):
        if schema.same_answers(parsed, case) and (columns.values[case.id, given] == row[given]).all():
            return case
    return None


def _replaced(workspace: Workspace, confirmed: Revision, twins: list[int], replace: bool | None) -> list[int]:
    """Those of the identical cases, ``twins``, whose place ``confirmed`` takes."""
    if replace is False or (replace is None and len(twins) > 1):
        return []
    schema = workspace.schema
    solution = schema.given(confirmed.solution or {})
    rivals = [
        case
        for case in cases_of(workspace.contents, twins)
        if any(value is not None for value in case.solution.values())
        and not schema.same_answers(solution, case)
    ]
    return sorted(case.id for case in rivals if replace or _was_a_slip(schema, case, confirmed))


def _was_a_slip(schema: Schema, case: Case, confirmed: Revision) -> bool:
    """Whether ``confirmed`` corrects an answer that came from ``case``, for which just one retain speaks."""
    proposal, history = confirmed.proposal, case.history
    if not (confirmed.corrected and proposal and proposal.solution):
        return False
    if schema.key and case[schema.key.name] is not None:  # it is a case in its own right
        return False
    is_source = any(match.id == case.id for match in proposal.matches)
    # A number may have been blended or rounded on its way into the answer.
    classes = [a for a in schema.solution if not a.numeric and case[a.name] is not None]
    gave_it = all(a.compared(case[a.name]) == a.compared(proposal.solution.get(a.name)) for a in classes)
    return is_source and gave_it and history.retained and history.observations == 1


def _has_purged(contents: Contents, sources: list[int]) -> bool:
    """Whether an answer may be that of a case which was purged while it was under review."""
    return any(contents.table_of(case_id) == GONE for case_id in sources)


def _history(confirmed: Revision, contents: Contents, weight: float) -> History:
    proposal = confirmed.proposal
    sources = [match.id for match in proposal.matches] if proposal else []
    proposed = proposal.solution if proposal and confirmed.corrected else None
    if _has_purged(contents, sources):
        proposed = None
    return History(
        retained=True,
        confirmed=now(),
        confirmations=1,
        weight=weight,
        corrected=confirmed.corrected,
        proposed=proposed and to_json(proposed),
        sources=sources,
    )
