"""Retain, the fourth R: which confirmed cases are kept."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from attrs import field, frozen

from casebase.base import cases_of
from casebase.case import History, now, to_json
from casebase.errors import ModelError, unknown
from casebase.intake import is_open
from casebase.settings import configure, number
from casebase.store.contents import Contents
from casebase.store.documents import GONE
from cbr.proposal import Revision
from retrievers.queries import Queries

if TYPE_CHECKING:
    from cbr.reasoner import Reasoner
    from cbr.solver import Solver

_TWINS, _CANDIDATES = 32, 32


class Retainer(Protocol):
    def retain(self, confirmed: Revision, reasoner: "Reasoner") -> int | None:
        """Store the case, through `keep`, and return its id; or return None to let it go."""


def keep(confirmed: Revision, reasoner: "Reasoner") -> int:
    """Store a confirmed case with its history. An exact duplicate gives the id that it already has."""
    cases, values = reasoner.cases, {**confirmed.problem, **(confirmed.solution or {})}
    with cases.transaction() as transaction:
        with reasoner.solving() as solver:
            duplicate, contested = _duplicate(solver, values)
        if contested:  # confirming this case again lets it decide
            cases.update(duplicate, {}, confirmed=now())
        if duplicate:
            return duplicate
        return cases.add(values, _history(confirmed, transaction.draft))


def _history(confirmed: Revision, contents: Contents) -> History:
    proposal = confirmed.proposal
    sources = [match.id for match in proposal.matches] if proposal else []
    proposed = proposal.solution if proposal and confirmed.corrected else None
    if any(contents.table_of(case_id) == GONE for case_id in sources):
        proposed = None  # it may be the answer of a case that was purged while this one was under review
    return History(
        confirmed=now(),
        corrected=confirmed.corrected,
        proposed=proposed and to_json(proposed),
        sources=sources,
    )


def _duplicate(solver: "Solver", values: Mapping[str, Any]) -> tuple[int, bool]:
    """The id of a stored copy, or 0; and whether other cases answer the same problem differently."""
    space = solver.space
    columns, schema = space.columns, space.columns.schema
    if is_open(schema, values):
        return 0, False
    parsed = schema.parse(values)
    problems = columns.encode_one(parsed)
    row, twins = problems.values[0], space.twins(problems, _TWINS)[0]
    if not twins[0]:
        return 0, False
    found = space.twins(problems, _TWINS, solved_alike=True)[0]
    alike = [
        case.id
        for case in cases_of(solver.mirror.contents, found[found > 0].tolist())
        if schema.same_answers(parsed, case)
    ]
    # A row id or other ignored value makes a case distinct only if it is given.
    given = np.flatnonzero(~np.isnan(row))
    for case_id in alike:
        if (columns.values[case_id, given] == row[given]).all():
            return case_id, bool(np.setdiff1d(twins, [0, *alike]).size)
    return 0, False


@frozen
class KeepAll:
    """The default: keep every confirmed case."""

    def retain(self, confirmed: Revision, reasoner: "Reasoner") -> int | None:
        return keep(confirmed, reasoner)


@frozen
class KeepSurprising:
    """Keep a case only if the system got it wrong, found it novel, or had a confidence ``below`` this."""

    below: float = field(default=0.8, validator=number(0, 1))

    def retain(self, confirmed: Revision, reasoner: "Reasoner") -> int | None:
        proposal = confirmed.proposal or reasoner.solve(confirmed.problem)
        unsure = proposal.novel or proposal.confidence < self.below or "identical" in proposal.evidence
        with reasoner.solving() as solver:
            right = solver.estimator.agree(proposal.solution or {}, confirmed.solution or {})
        return keep(confirmed, reasoner) if unsure or not right else None


@frozen
class KeepWithin:
    """Keep every case, and retire the least useful ones beyond ``capacity``.

    A case is of little use when close neighbours give its solution. Looking at a sample keeps the cost constant.
    """

    capacity: int = field(validator=number(1, whole=True))

    def retain(self, confirmed: Revision, reasoner: "Reasoner") -> int | None:
        cases = reasoner.cases
        with cases.transaction():
            case_id = keep(confirmed, reasoner)
            while (excess := len(cases) - self.capacity) > 0:
                with reasoner.solving() as solver:
                    leaving = _least_useful(solver, excess, case_id)
                cases.remove(leaving, reason="over capacity")
        return case_id


def _least_useful(solver: "Solver", excess: int, newcomer: int) -> list[int]:
    space, columns = solver.space, solver.space.columns
    wanted = _CANDIDATES + 4 * excess
    ids = (
        columns.ids() if columns.count <= 4 * wanted else space.index.sample(wanted, newcomer + columns.count)
    )
    ids = ids[ids != newcomer]
    hits = space.neighbours(ids, 3)
    agreeing = solver.estimator.solves(hits.ids, ids[:, None])
    redundancy = agreeing @ [4.0, 2.0, 2.0] + np.nan_to_num(hits.similarities[:, 0])
    if space.columns.schema.solution and not space.classes.attribute.numeric:
        alone = (
            space.search(Queries(columns.problems(ids), 1, skipped=ids), space.classes.of(ids)).ids[:, 0] == 0
        )
        redundancy -= 10 * alone  # a class's last case goes last
    chosen: set[int] = set()
    needed: set[int] = set()
    for row in np.argsort(-redundancy, kind="stable")[: max(excess, 0)].tolist():
        if ids[row] not in needed and hits.ids[row, 0] not in chosen:  # two cases must not excuse each other
            chosen.add(int(ids[row]))
            needed.add(int(hits.ids[row, 0]))
    return sorted(chosen)


POLICIES = {"all": KeepAll, "surprising": KeepSurprising, "capacity": KeepWithin}


def policy_from(section: Mapping[str, Any]) -> Retainer:
    """The section ``[retain]``."""
    rest = dict(section)
    name = rest.pop("policy", "capacity" if "capacity" in rest else "all")
    if name not in list(POLICIES):
        raise ModelError(f"retain.policy: {unknown('policy', name, POLICIES)}", "retain.policy")
    return configure(POLICIES[name], rest, "retain", also=["policy"])
