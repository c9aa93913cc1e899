"""Retain, the fourth R: which confirmed cases are kept."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from attrs import field, fields_dict, frozen

from casebase.errors import ModelError
from casebase.keywords import checks_keywords
from casebase.registry import Registry
from casebase.settings import number
from casebase.undoing import note_retain
from cbr.eviction import least_useful
from cbr.judging import Answerer
from cbr.keeping import Cycle, identical, keep, keep_rejection
from cbr.proposal import Revision


class Retainer[R](Protocol):
    """Decides which confirmed cases are kept. `KeepAll` is the default one."""

    def retain(self, confirmed: Revision, reasoner: R) -> int | None:
        """Store ``confirmed`` in the cases of the `Reasoner`, ``reasoner``, through `keep`, and return its id.

        Or return None to let it go.
        """


class _Judging(Cycle, Protocol):
    """A `Cycle` that can also answer its own cases, each left out."""

    @property
    def assembly(self) -> Answerer:
        """See `Reasoner.assembly`."""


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

    A case is of little use when it has little support, and the reuse is sure of its solution without it.
    """

    capacity: int = field(validator=number(1, whole=True))

    def retain(self, confirmed: Revision, reasoner: _Judging) -> int | None:
        """Store ``confirmed`` in the cases of ``reasoner``, and make room for it, as one change."""
        cases = reasoner.cases
        with cases.transaction() as transaction:
            before = transaction.draft
            case_id = keep(confirmed, reasoner)
            while (excess := len(cases) - self.capacity) > 0:
                with reasoner.workspace() as workspace:
                    leaving = least_useful(reasoner.assembly, workspace, excess, case_id)
                cases.remove(leaving, reason="over capacity")
            note_retain(transaction, before)
        return case_id


_POLICIES: Registry[Any] = Registry(
    "policy", {"all": KeepAll, "surprising": KeepSurprising, "capacity": KeepWithin}
)


def policy_from(section: Mapping[str, Any], name: str | None = None) -> Retainer[_Judging]:
    """The policy of the ``section`` ``[retain]``, or the one with this ``name`` and those of its keys that apply."""
    if name is not None:
        own_keys = fields_dict(_POLICIES.find(name, "retain"))
        section = {key: value for key, value in section.items() if key in own_keys} | {"policy": name}
        if name == "capacity" and "capacity" not in section:
            raise ModelError(
                "retain.capacity is required; set it in the model, or pass KeepWithin(n)", "retain.capacity"
            )
    return _POLICIES.build(section, "retain", "policy", "capacity" if "capacity" in section else "all")
