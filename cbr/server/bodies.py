"""What each call takes: the fields of its body, their types and their limits."""

import re
from typing import Annotated, Any, ClassVar, Self

import pydantic
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from casebase.case import MAX_WEIGHT
from casebase.errors import InputError, shown, unknown
from casebase.schema.attributes import HISTORY_KEY
from cbr.dialogue.asking import MAX_QUESTIONS
from cbr.maintenance.plan import TASKS
from cbr.server.reading import json_object
from cbr.server.responses import input_error

MAX_K = 1000
MAX_BATCH_MATCHES = 100_000
MAX_PAGE = 1000
MAX_CONDITIONS = 100
_WHAT_K_DOES = (
    "Retrieve this many cases, and let only them vote. With no k here or in the model, 5 are retrieved and the "
    "default reuse lets 32 vote"
)

Json = dict[str, Any]
_FAIL_FAST = Field(fail_fast=True)  # stops at the first bad item of a long list


def _plain_digits(text: str) -> str:
    # Left to itself, pydantic would take /api/cases/1_0 for case 10.
    if not re.fullmatch(r"-?[0-9]+", text):
        raise InputError(f"id: expected a whole number, got {shown(text)}", "id")
    return text


def _conditions(where: Any) -> Any:
    if not isinstance(where, dict | list | str):
        raise InputError(f"where: expected a JSON object, array or string, got {shown(where)}", "where")
    if isinstance(where, list) and len(where) > MAX_CONDITIONS:
        raise InputError(f"where: the limit is {MAX_CONDITIONS} conditions", "where")
    return where


CaseId = Annotated[int, BeforeValidator(_plain_digits)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Weight = Annotated[float, Field(ge=0, le=MAX_WEIGHT)]
_Where = Annotated[
    Any,
    AfterValidator(_conditions),
    WithJsonSchema(
        {
            "type": ["object", "array", "string"],
            "maxItems": MAX_CONDITIONS,
            "examples": [{"year": {"min": 2008}}, ["year>=2008"]],
        }
    ),
]
# The description of the API replaces these titles with the case base's own attributes.
_Problem = Annotated[Json, WithJsonSchema({"title": "Problem"})]
_Solution = Annotated[Json, WithJsonSchema({"title": "Solution"})]


class Body(BaseModel):
    """A body with no fields, and the base of the others. No value is converted, so true is not 1."""

    model_config = ConfigDict(strict=True, extra="forbid")

    @classmethod
    def parse(cls, data: bytes) -> Json:
        """The fields that a body gives. A null counts as left out, so that the library's default holds."""
        return cls.checked(json_object(data))

    @classmethod
    def checked(cls, given: Json) -> Json:
        """`parse`, for an object that has been read."""
        allowed = cls.model_fields
        for name in given:  # first, since a misspelt field is also a missing one
            if name not in allowed:
                raise InputError(unknown("field", name, allowed), name)
        try:
            body = cls.model_validate(given)
        except pydantic.ValidationError as error:
            raise input_error(error.errors()[0]) from None
        return {name: value for name, value in vars(body).items() if value is not None}


class _Weighing(Body):
    weight: _Weight | None = None


class _Retaining(_Weighing):
    replace: bool | None = None


class _Widening(_Retaining):
    new_columns: bool | None = None


class Values(Body):
    """A case's values, which the library checks against the attributes.

    What else may be said of the case, its ``choices``, goes under the one key that no attribute can have.
    """

    choices: ClassVar[type[Body]] = _Weighing

    @classmethod
    def parse(cls, data: bytes) -> Json:
        """The choices, and the rest of the body as ``values``. There a null is kept, since it deletes a value."""
        if not data:
            raise InputError("the body is required: a JSON object of the case's values", "body")
        values = json_object(data)
        given = values.pop(HISTORY_KEY, None)
        if not isinstance(given, dict | None):
            raise InputError(f"{HISTORY_KEY}: expected a JSON object, got {shown(given)}", HISTORY_KEY)
        return {"values": values, **cls.choices.checked(given or {})}


class NewValues(Values):
    """The values of a case to retain."""

    choices: ClassVar[type[Body]] = _Widening


class _Options(Body):
    k: Annotated[int, Field(ge=1, le=MAX_K, description=_WHAT_K_DOES)] | None = None
    weights: dict[str, Annotated[float, Field(ge=0)]] | None = None
    where: _Where | None = None
    min_similarity: _Share | None = None
    diversity: _Share | None = None
    retriever: str | None = None


class OneQuery(_Options):
    """A problem, and how to retrieve for it."""

    problem: _Problem


class Consultation(_Options):
    """What is known so far, which may be nothing. A null in the problem stands for "I don't know"."""

    problem: _Problem | None = None
    members: dict[str, dict[str, bool | None]] | None = None
    n: Annotated[int, Field(ge=1, le=MAX_QUESTIONS)] | None = None
    sure: _Share | None = None


class WhyNot(OneQuery):
    """A query, and the wanted solution: a class, a number, a range, or those by name. With none, any other."""

    solution: Annotated[Any, WithJsonSchema({"type": ["string", "number", "boolean", "array", "object"]})] = (
        None
    )


class ManyQueries(_Options):
    """Problems, and how to retrieve for all of them."""

    problems: Annotated[list[_Problem], _FAIL_FAST]


class Verdict(OneQuery):
    """A query with the right solution, or a rejection. With neither, the proposal is accepted."""

    solution: _Solution | None = None
    reject: bool | None = None
    proposed: _Solution | None = None
    replace: bool | None = None
    weight: _Weight | None = None

    @pydantic.model_validator(mode="after")
    def _one_verdict(self) -> Self:
        if self.reject and self.solution is not None:
            raise InputError("give the right solution or reject the answer, not both", "reject")
        return self


class Undoing(Body):
    """The retain to take back: the one with this change, or with none whichever is the latest."""

    change: Annotated[int, Field(ge=1, le=2**63 - 1)] | None = None

    @pydantic.model_validator(mode="after")
    def _no_lone_null(self) -> Self:
        if self.change is None and self.model_fields_set:
            raise InputError("change is null. To undo the latest retain, leave it out", "change")
        return self


class Restoration(Body):
    """The cases to restore: these ids, or one batch, or with neither the latest batch."""

    ids: Annotated[list[int], _FAIL_FAST] | None = None
    batch: Annotated[int, Field(ge=1, le=2**63 - 1)] | None = None

    @pydantic.model_validator(mode="after")
    def _one_choice(self) -> Self:
        if self.ids is not None and self.batch is not None:
            raise InputError("give ids or batch, not both", "batch")
        # A change that retired nothing answers with a null batch. Sending that back must not undo another.
        if self.ids is None and self.batch is None and len(self.model_fields_set) == 1:
            (name,) = self.model_fields_set
            raise InputError(f"{name} is null. To restore the latest batch, leave it out", name)
        return self


class Evaluation(Body):
    """How to evaluate one strategy, or with compare all of them."""

    method: str | None = None
    folds: Annotated[int, Field(ge=2, description="Use kfold, with this many folds")] | None = None
    sample: Annotated[int, Field(ge=1, le=2**63 - 1)] | None = None
    dialogue: bool | None = None
    compare: bool | None = None
    retriever: str | None = None


class Maintenance(Body):
    """The maintenance to preview."""

    task: Annotated[str, WithJsonSchema({"type": "string", "enum": list(TASKS)})]
    method: str | None = None
    k: Annotated[int, Field(ge=1)] | None = None
    tolerance: float | None = None
    min_similarity: _Share | None = None


class ChosenPlan(Body):
    """The plan that the latest preview named."""

    plan: str
