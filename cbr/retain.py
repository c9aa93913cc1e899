"""Retain, the fourth R: which confirmed cases are kept."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

import numpy as np
from attrs import field, fields_dict, frozen

from casebase.errors import ModelError
from casebase.keywords import checks_keywords
from casebase.registry import Registry
from casebase.settings import number
from casebase.undoing import note_retain
from cbr.keeping import Cycle, identical, keep, keep_rejection
from cbr.proposal import Revision
from cbr.workspace import Workspace
from retrievers.queries import Bands, Queries

_CANDIDATES = 32
R_contra = TypeVar("R_contra", contravariant=True)


class Retainer(Protocol[R_contra]):
    """Decides which confirmed cases are kept. `KeepAll` is the default one."""

    def retain(self, confirmed: Revision, reasoner: R_contra) -> int | None:
        """Store ``confirmed`` in the cases of the `Reasoner`, ``reasoner``, through `keep`, and return its id.

        Or return None to let it go.
        """


def retain(revised: Revision, reasoner: Cycle, policy: Callable[..., int | None]) -> int | None:
    """Record a rejection, or offer what was confirmed to the ``policy``. Whatever that does, one undo takes back."""
    if revised.rejected:
        keep_rejection(revised, reasoner.cases)
        return None
    with reasoner.cases.transaction() as transaction:
        before = transaction.draft
        case_id = policy(revised, reasoner)
        note_retain(transaction, before)
    return case_id


@frozen
class KeepAll:
    """The default: keep every confirmed case."""

    def retain(self, confirmed: Revision, reasoner: Cycle) -> int | None:
        """Store ``confirmed`` in the cases of ``reasoner``."""
        return keep(confirmed, reasoner)


@checks_keywords
@frozen
class KeepSurprising:
    """Keep a case only if the system got it wrong, found it novel, or had a confidence ``below`` this.

    A problem that has an identical case is always kept, or else only the surprises would be counted for it.
    """

    below: float = field(default=0.8, validator=number(0, 1))

    def retain(self, confirmed: Revision, reasoner: Cycle) -> int | None:
        """Store ``confirmed`` in the cases of ``reasoner``, unless they answer it well already."""
        proposal = confirmed.proposal or reasoner.solve(confirmed.problem)
        is_unsure = proposal.confidence is not None and proposal.confidence < self.below
        with reasoner.workspace() as workspace:
            is_right = workspace.tolerance.agree(proposal.solution or {}, confirmed.solution or {})
            is_known = bool(identical(workspace, confirmed.problem))
        if is_unsure or proposal.novel or is_known or not is_right:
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
        with cases.transaction() as transaction:
            before = transaction.draft
            case_id = keep(confirmed, reasoner)
            while (excess := len(cases) - self.capacity) > 0:
                with reasoner.workspace() as workspace:
                    leaving = _least_useful(workspace, excess, case_id)
                cases.remove(leaving, reason="over capacity")
            note_retain(transaction, before)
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
