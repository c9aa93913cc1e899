"""Preview a maintenance run, and apply it as one change that one restore undoes."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypedDict, Unpack

import numpy as np
from attrs import field, frozen

from casebase.arrays import with_room
from casebase.base import CaseBase
from casebase.duplicates import Duplicate
from casebase.errors import StoreError
from casebase.keywords import checks_keywords
from casebase.registry import Registry
from casebase.settings import check_number, configure
from casebase.trials import hide
from cbr.assembly import Assembly
from cbr.evaluation.holdout import before_and_after, on_copy, solved_ids
from cbr.evaluation.report import Report
from cbr.maintenance import condense, dedupe, denoise, sufficient
from cbr.maintenance.competence import Competence, competence_of
from cbr.maintenance.job import Job, Removals
from cbr.reasoner import Reasoner, assembly_of
from cbr.tolerance import Tolerance
from retrievers.space import Space

# The first of each is the default.
TASKS: dict[str, dict[str, Callable[..., Removals]]] = {
    "dedupe": {"exact": dedupe.exact, "near": dedupe.near},
    "denoise": {"auto": denoise.auto, "renn": denoise.renn, "bbnr": denoise.bbnr},
    "condense": {
        "auto": sufficient.auto,
        "cnn": condense.cnn,
        "footprint": condense.footprint,
        "icf": condense.icf,
        "crr": condense.crr,
        "boundary": condense.boundary,
    },
}
# With no method named, keywords that only a vote of neighbours has choose these.
_BY_NEIGHBOURS = {"denoise": "renn", "condense": "cnn"}


@frozen(kw_only=True)
class Plan:
    """What a maintenance run would do.

    Attributes:
        task: ``dedupe``, ``denoise`` or ``condense``.
        method: The algorithm.
        cases: How many cases there are now.
        removals: By id, why each case would go.
        before: The held-out score as things are, or None where there is nothing to hold out.
        after: The same, with the method applied.
    """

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
        """The plan as plain JSON data."""
        return {
            "task": self.task,
            "method": self.method,
            "cases": self.cases,
            "removals": [{"id": case_id, "reason": reason} for case_id, reason in self.removals.items()],
            "before": self.before and self.before.to_json(),
            "after": self.after and self.after.to_json(),
        }


class MethodKeywords(TypedDict, total=False):
    """The keywords that one method or another takes."""

    min_similarity: float
    unanimous: bool
    rounds: int
    shuffle: bool


@checks_keywords
def maintain(
    subject: Reasoner | CaseBase,
    task: str,
    method: str | None = None,
    *,
    apply: bool = False,
    score: bool = True,
    k: int | None = None,
    tolerance: float | None = None,
    **options: Unpack[MethodKeywords],
) -> Plan:
    """Plan the removal of cases. Nothing changes until the plan is applied.

    Args:
        subject: A reasoner or a case base.
        task: ``dedupe``, ``denoise`` or ``condense``.
        method: For ``dedupe``, ``exact`` or ``near``; for ``denoise``, ``auto``, ``renn`` or ``bbnr``; for
            ``condense``, ``auto``, ``cnn``, ``footprint``, ``icf``, ``crr`` or ``boundary``. The first of each is
            the default, but ``k``, ``tolerance`` or any of the ``options`` makes that ``renn`` or ``cnn``.
        apply: Whether to apply the plan at once.
        score: Whether to score it on held-out cases, which takes most of the time.
        k: How many neighbours have a say. By default, the model's. ``auto`` leaves that to the reuse.
        tolerance: How far apart two numeric solutions may be and still agree. By default, the model's.
        options: ``min_similarity`` for ``near``; ``unanimous`` and ``rounds`` for ``renn``; ``shuffle`` for ``cnn``.

    >>> rows = [{"size": 1.5, "kind": "small"}, {"size": 9.5, "kind": "big"}, {"size": 1.5, "kind": "small"}]
    >>> maintain(CaseBase.in_memory(rows, solution="kind"), "dedupe").removals
    {3: 'duplicate of case 1'}
    """
    methods = Registry("task", TASKS).find(task, "task")
    if not method and (options or k is not None or tolerance is not None):
        method = _BY_NEIGHBOURS.get(task)
    method = method or next(iter(methods))
    algorithm = Registry(f"{task} method", methods).find(method, "method")
    check_number("k", 1 if k is None else k, 1, 100, whole=True)
    check_number("min_similarity", options.get("min_similarity", 1), 0, 1)
    assembly = on_copy(subject)
    columns = assembly.cases.columns()

    def removals(trial: Assembly) -> Removals:
        job = _job(trial, k, tolerance, solved=task != "dedupe")
        if len(job.ids) <= 1:
            return {}
        return _sparing_classes(job, configure(partial(algorithm, job), options, method))

    found, before, after = removals(assembly), None, None
    if score and columns.schema.solution and len(solved_ids(columns, 0)) >= 10:
        before, after = before_and_after(assembly, lambda trial: _retire(trial.cases, removals(trial)))
    plan = Plan(
        task=task,
        method=method,
        cases=columns.count,
        removals=dict(sorted(found.items())),
        before=before,
        after=after,
        base=assembly_of(subject).cases,
        fingerprints=columns.feed.fingerprints,
    )
    if apply:
        plan.apply()
    return plan


@checks_keywords
def competence(subject: Reasoner | CaseBase, tolerance: float | None = None) -> Competence:
    """The coverage and reachability sets of all solved cases.

    ``subject`` and ``tolerance`` are as for `maintain`.
    """
    job = _job(on_copy(subject), None, tolerance, solved=True)
    return competence_of(job.working_space(), job.tolerance, job.ids)


def _retire(fork: CaseBase, removals: Removals) -> None:
    """As `Plan.apply` does, so that kept cases take over their duplicates' support. Hiding the rest is quicker."""
    duplicates = {case_id: why for case_id, why in removals.items() if isinstance(why, Duplicate)}
    if duplicates:
        fork.remove(duplicates)
    hide(fork, np.array([case_id for case_id in removals if case_id not in duplicates], np.int64))


def _job(assembly: Assembly, k: int | None, tolerance: float | None, solved: bool) -> Job:
    columns, steps = assembly.cases.columns(), assembly.configuration
    if tolerance is not None:
        check_number("tolerance", tolerance, 0)
    return Job(
        assembly,
        Space(columns, steps.similarity),
        solved_ids(columns, 0) if solved else columns.ids(),
        Tolerance(columns, steps.blend.tolerance if tolerance is None else tolerance),
        k or min(steps.settings.usual_k, 100),
    )


def _sparing_classes(job: Job, removals: Removals) -> Removals:
    """No class loses its last case, and no case base does."""
    columns = job.space.columns
    for column in [*(column for column in columns.schema.solution_positions if columns.coded[column]), None]:
        classes = (
            np.zeros(len(job.ids))
            if column is None
            else np.nan_to_num(columns.values[job.ids, column], nan=-1)
        )
        lost = ~np.isin(classes, [-1, *np.unique(classes[~np.isin(job.ids, list(removals))])])
        for case_id in job.ids[lost][np.unique(classes[lost], return_index=True)[1]].tolist():
            del removals[case_id]
    return removals
