"""Preview a maintenance run, and apply it as one change that one restore undoes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from casebase.arrays import with_room
from casebase.base import CaseBase
from casebase.errors import InputError, StoreError, unknown
from casebase.settings import check_number, configure
from cbr.evaluation.holdout import before_and_after, hide, on_copy, solved_ids
from cbr.evaluation.report import Report
from cbr.maintenance import condense, dedupe, denoise
from cbr.maintenance.competence import Competence, competence_of
from cbr.maintenance.job import Job, Removals
from cbr.reasoner import Reasoner
from cbr.reuse.estimator import Estimator
from retrievers.space import Space

# The first of each is the default.
TASKS: dict[str, dict[str, Callable[..., Removals]]] = {
    "dedupe": {"exact": dedupe.exact, "near": dedupe.near},
    "denoise": {"renn": denoise.renn, "bbnr": denoise.bbnr},
    "condense": {
        "cnn": condense.cnn,
        "footprint": condense.footprint,
        "icf": condense.icf,
        "crr": condense.crr,
        "boundary": condense.boundary,
    },
}


@frozen(kw_only=True)
class Plan:
    """``removals`` says why each case would go. The scores are None where there is nothing to hold out."""

    task: str
    method: str
    cases: int
    removals: Removals = field(repr=False)
    before: Report | None
    after: Report | None
    _base: CaseBase = field(repr=False)
    _fingerprints: np.ndarray = field(repr=False)

    def apply(self) -> list[int]:
        """Retire the cases. Refused if any case that the plan was made from has changed since."""
        with self._base.transaction() as transaction:
            ids, current = np.flatnonzero(self._fingerprints), transaction.draft.fingerprints()
            if not np.array_equal(with_room(current, len(self._fingerprints))[ids], self._fingerprints[ids]):
                raise StoreError("cases were changed or removed after this preview; preview again")
            return self._base.remove(self.removals, reason=f"{self.task} ({self.method})")

    def to_json(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "method": self.method,
            "cases": self.cases,
            "removals": [{"id": case_id, "reason": reason} for case_id, reason in self.removals.items()],
            "before": self.before and self.before.to_json(),
            "after": self.after and self.after.to_json(),
        }


def maintain(
    subject: Reasoner | CaseBase,
    task: str,
    method: str | None = None,
    *,
    apply: bool = False,
    score: bool = True,
    k: int | None = None,
    tolerance: float | None = None,
    **options: Any,
) -> Plan:
    """Plan a ``dedupe``, ``denoise`` or ``condense``. Nothing changes until the plan is applied.

    ``k`` and ``tolerance`` default to the model's. Without ``score`` there is no held-out run.
    """
    if task not in list(TASKS):
        raise InputError(unknown("task", task, TASKS), "task")
    method = method or next(iter(TASKS[task]))
    if method not in list(TASKS[task]):
        raise InputError(unknown(f"{task} method", method, TASKS[task]), "method")
    check_number("k", 1 if k is None else k, 1, 100, whole=True)
    check_number("min_similarity", options.get("min_similarity", 1), 0, 1)
    reasoner = on_copy(subject)
    columns = reasoner.cases.columns()

    def removals(trial: Reasoner) -> Removals:
        job = _job(trial, k, tolerance, solved=task != "dedupe")
        return (
            _sparing_classes(job, configure(partial(TASKS[task][method], job), options, method))
            if len(job.ids) > 1
            else {}
        )

    found, before, after = removals(reasoner), None, None
    if score and columns.schema.solution and len(solved_ids(columns, 0)) >= 10:
        before, after = before_and_after(
            reasoner, lambda trial: hide(trial.cases, np.array(list(removals(trial)), np.int64))
        )
    plan = Plan(
        task=task,
        method=method,
        cases=columns.count,
        removals=dict(sorted(found.items())),
        before=before,
        after=after,
        base=subject.cases if isinstance(subject, Reasoner) else subject,
        fingerprints=columns.feed.fingerprints,
    )
    if apply:
        plan.apply()
    return plan


def competence(subject: Reasoner | CaseBase, tolerance: float | None = None) -> Competence:
    """The coverage and reachability sets of all solved cases."""
    job = _job(on_copy(subject), None, tolerance, solved=True)
    return competence_of(job.working_space(), job.judge, job.ids)


def _job(reasoner: Reasoner, k: int | None, tolerance: float | None, solved: bool) -> Job:
    columns, configuration = reasoner.cases.columns(), reasoner.configuration
    space = Space(columns, configuration.similarity)
    blend = configuration.blend if tolerance is None else evolve(configuration.blend, tolerance=tolerance)
    return Job(
        space,
        solved_ids(columns, 0) if solved else columns.ids(),
        Estimator(space, blend),
        k or min(configuration.settings.k, 100),
    )


def _sparing_classes(job: Job, removals: Removals) -> Removals:
    """No class loses its last case, and no case base does."""
    columns = job.space.columns
    for column in [*(column for column in job.judge.columns if columns.coded[column]), None]:
        classes = (
            np.zeros(len(job.ids))
            if column is None
            else np.nan_to_num(columns.values[job.ids, column], nan=-1)
        )
        lost = ~np.isin(classes, [-1, *np.unique(classes[~np.isin(job.ids, list(removals))])])
        for case_id in job.ids[lost][np.unique(classes[lost], return_index=True)[1]].tolist():
            del removals[case_id]
    return removals
