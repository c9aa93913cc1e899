"""Revise, the third R: a person or a program accepts, corrects or rejects a proposal."""

from collections.abc import Mapping
from typing import Any, Protocol

from attrs import evolve

from casebase.base import CaseBase
from casebase.errors import InputError, shown
from casebase.schema.model import Model
from casebase.schema.schema import Schema
from cbr.proposal import Proposal, Revision, parsed_solution

Verdict = bool | Mapping[str, Any] | None


class Reviser(Protocol):
    """Judges a proposal when `Reasoner.revise` is given no verdict."""

    def revise(self, proposal: Proposal) -> Verdict:
        """True to accept ``proposal``, the right solution values to correct, or False or None to reject."""


class Accept:
    """The default: calling `Reasoner.revise` with no correction is the confirmation."""

    def revise(self, proposal: Proposal) -> Verdict:
        """Accept ``proposal``."""
        return True


def revision(model: Model, proposal: Proposal, verdict: Verdict) -> Revision:
    """What a ``verdict`` makes of a ``proposal``, checked against the ``model``."""
    try:
        return _revision(model.schema, proposal, verdict)
    except InputError as error:
        if error.field not in model.guessed or model.schema[error.field].type != "code":
            raise
    # A few whole numbers were taken for classes. A fraction shows that they are amounts.
    amounts = (
        evolve(a, type="number") if a.type == "code" and a.name in model.guessed else a for a in model.schema
    )
    return _revision(Schema(amounts), proposal, verdict)


def as_revision(cases: CaseBase, confirmed: Revision | Mapping[str, Any], new_columns: bool) -> Revision:
    """What is ``confirmed``, once the model of the ``cases`` has taken in its types, and any ``new_columns``."""
    if not isinstance(confirmed, Revision):
        cases.settle_types(confirmed, new_columns=new_columns)
        return _revision_of(cases.schema, confirmed)
    if not confirmed.rejected and cases.model.guessed:
        cases.settle_types({**confirmed.problem, **(confirmed.solution or {})}, new_columns=new_columns)
    return confirmed


def _revision(schema: Schema, proposal: Proposal, verdict: Verdict) -> Revision:
    if verdict is None or verdict is False:
        return Revision(proposal.problem, None, "rejected", proposal)
    if verdict is not True and not isinstance(verdict, Mapping):
        raise InputError(
            f"expected the right solution as a mapping of names to values, got {shown(verdict)}", "solution"
        )
    proposed = proposal.solution or {}
    given = {} if verdict is True else parsed_solution(schema, verdict)
    solution = proposed | given
    if all(value is None for value in solution.values()):
        raise InputError("nothing was proposed, so there is nothing to accept; give the solution", "solution")
    corrected = not all(schema[name].same_answer(value, proposed.get(name)) for name, value in given.items())
    return Revision(proposal.problem, solution, "corrected" if corrected else "accepted", proposal)


def _revision_of(schema: Schema, values: Mapping[str, Any]) -> Revision:
    """A case that comes with its solution, as confirmed."""
    parsed = schema.parse(values)
    names = [name for name in parsed if name in schema and schema[name].role == "solution"]
    solution = parsed_solution(schema, {name: parsed[name] for name in names})
    if schema.solution and all(value is None for value in solution.values()):
        wanted = schema.solution[0].name
        raise InputError(f"a case is retained with its solution; give {wanted}", wanted)
    problem = {name: value for name, value in parsed.items() if name not in names}
    if all(value is None for value in problem.values()):
        raise InputError("a case needs a problem as well as its solution", "problem")
    return Revision(problem, solution, "accepted")
