"""Retain, the fourth R: which confirmed cases are kept."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

import numpy as np
from attrs import field, fields_dict, frozen

from casebase.base import CaseBase, cases_of
from casebase.case import History, now, to_json
from casebase.errors import ModelError
from casebase.intake import is_open
from casebase.keywords import checks_keywords
from casebase.registry import Registry
from casebase.settings import number
from casebase.store.contents import Contents
from casebase.store.documents import GONE
from cbr.matches import Problem
from cbr.proposal import Proposal, Revision
from cbr.workspace import Workspace
from retrievers.queries import Bands, Queries

_TWINS, _CANDIDATES = 32, 32
R_contra = TypeVar("R_contra", contravariant=True)


class Retainer(Protocol[R_contra]):
    """Decides which confirmed cases are kept. `KeepAll` is the default one."""

    def retain(self, confirmed: Revision, reasoner: R_contra) -> int | None:
        """Store ``confirmed`` in the cases of the `Reasoner`, ``reasoner``, through `keep`, and return its id.

        Or return None to let it go.
        """


class Cycle(Protocol):
    """What the policies here need of a `Reasoner`."""

    cases: CaseBase

    def solve(self, problem: Problem) -> Proposal:
        """See `Reasoner.solve`."""

    def workspace(self) -> AbstractContextManager[Workspace]:
        """See `Reasoner.workspace`."""


@checks_keywords
def keep(confirmed: Revision, reasoner: Cycle) -> int:
    """Store ``confirmed``, with its history, in the cases of ``reasoner``, and return its id.

    An exact duplicate gives the id that it already has.
    """
    cases, values = reasoner.cases, {**confirmed.problem, **(confirmed.solution or {})}
    with cases.transaction() as transaction:
        with reasoner.workspace() as workspace:
            duplicate, contested = _duplicate(workspace, values)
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
        retained=True,
        confirmed=now(),
        confirmations=1,
        corrected=confirmed.corrected,
        proposed=proposed and to_json(proposed),
        sources=sources,
    )


def _duplicate(workspace: Workspace, values: Mapping[str, Any]) -> tuple[int, bool]:
    """The id of a stored copy, or 0; and whether other cases answer the same problem differently."""
    space, columns, schema = workspace.space, workspace.columns, workspace.schema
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
        for case in cases_of(workspace.contents, found[found > 0].tolist())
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

    def retain(self, confirmed: Revision, reasoner: Cycle) -> int | None:
        """Store ``confirmed`` in the cases of ``reasoner``."""
        return keep(confirmed, reasoner)


@checks_keywords
@frozen
class KeepSurprising:
    """Keep a case only if the system got it wrong, found it novel, or had a confidence ``below`` this."""

    below: float = field(default=0.8, validator=number(0, 1))

    def retain(self, confirmed: Revision, reasoner: Cycle) -> int | None:
        """Store ``confirmed`` in the cases of ``reasoner``, unless they answer it well already."""
        proposal = confirmed.proposal or reasoner.solve(confirmed.problem)
        is_unsure = proposal.confidence is not None and proposal.confidence < self.below
        with reasoner.workspace() as workspace:
            is_right = workspace.tolerance.agree(proposal.solution or {}, confirmed.solution or {})
        if is_unsure or proposal.novel or "identical" in proposal.evidence or not is_right:
            return keep(confirmed, reasoner)
        return None


@checks_keywords
@frozen
class KeepWithin:
    """Keep every case, and retire the least useful ones beyond ``capacity``.

    A case is of little use when close neighbours give its solution. Looking at a sample keeps the cost constant.
    """

    capacity: int = field(validator=number(1, whole=True))

    def retain(self, confirmed: Revision, reasoner: Cycle) -> int | None:
        """Store ``confirmed`` in the cases of ``reasoner``, and make room for it, as one change."""
        cases = reasoner.cases
        with cases.transaction():
            case_id = keep(confirmed, reasoner)
            while (excess := len(cases) - self.capacity) > 0:
                with reasoner.workspace() as workspace:
                    leaving = _least_useful(workspace, excess, case_id)
                cases.remove(leaving, reason="over capacity")
        return case_id


def _least_useful(workspace: Workspace, excess: int, newcomer: int) -> list[int]:
    space, columns = workspace.space, workspace.columns
    wanted = _CANDIDATES + 4 * excess
    ids = columns.ids() if columns.count <= 4 * wanted else space.sample(wanted, newcomer + columns.count)
    ids = ids[ids != newcomer]
    hits = space.neighbours(ids, 3)
    agreeing = workspace.tolerance.solves(hits.ids, ids[:, None])
    redundancy = agreeing @ [4.0, 2.0, 2.0] + np.nan_to_num(hits.similarities[:, 0])
    redundancy[_is_last_of_its_class(workspace, ids)] -= 10
    chosen: set[int] = set()
    needed: set[int] = set()
    for row in np.argsort(-redundancy, kind="stable")[: max(excess, 0)].tolist():
        if ids[row] not in needed and hits.ids[row, 0] not in chosen:  # two cases must not excuse each other
            chosen.add(int(ids[row]))
            needed.add(int(hits.ids[row, 0]))
    return sorted(chosen)


def _is_last_of_its_class(workspace: Workspace, ids: np.ndarray) -> np.ndarray:
    schema, columns = workspace.schema, workspace.columns
    if not schema.solution or schema.main_solution.numeric:
        return np.zeros(len(ids), bool)
    column = schema.position(schema.main_solution.name)
    classes = columns.values[ids, column, None]
    own_class = Bands(column, np.where(np.isnan(classes), [-np.inf, np.inf], classes))
    return (
        workspace.space.search(Queries(columns.problems(ids), 1, skipped=ids, bands=own_class)).ids[:, 0] == 0
    )


_POLICIES: Registry[Any] = Registry(
    "policy", {"all": KeepAll, "surprising": KeepSurprising, "capacity": KeepWithin}
)


def policy_from(section: Mapping[str, Any], name: str | None = None) -> Retainer[Cycle]:
    """The policy of the ``section`` ``[retain]``, or the one with this ``name`` and those of its keys that apply."""
    if name is not None:
        own_keys = fields_dict(_POLICIES.find(name, "retain"))
        section = {key: value for key, value in section.items() if key in own_keys} | {"policy": name}
        if name == "capacity" and "capacity" not in section:
            raise ModelError(
                "retain.capacity is required; set it in the model, or pass KeepWithin(n)", "retain.capacity"
            )
    return _POLICIES.build(section, "retain", "policy", "capacity" if "capacity" in section else "all")
