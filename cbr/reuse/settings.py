"""The sections ``[reuse]``, ``[adaptation]`` and ``[constraints]`` of the model."""

from collections.abc import Mapping
from typing import Any

from attrs import Converter, field, frozen

from casebase.errors import ModelError
from casebase.schema.model import Model
from casebase.settings import as_tuple, by_name, configure, number, one_of
from cbr.reuse.adaptation import ADAPTATIONS
from cbr.reuse.constraints import Constraint
from retrievers.measures.base import registered


def _functions(given: Any, attribute: Any) -> tuple[Any, ...]:
    return tuple(registered(item, attribute) for item in as_tuple(given))


def _adaptations(given: Mapping[str, Any]) -> dict[str, Any]:
    """Each is an object, or a table as in the model file."""
    return {
        name: each if hasattr(each, "fit") else ADAPTATIONS.build(each, f"adaptation.{name}", "method")
        for name, each in by_name("adaptation", given).items()
    }


def _constraints(given: Mapping[str, Any]) -> dict[str, Constraint]:
    return {
        name: each if isinstance(each, Constraint) else configure(Constraint, each, f"constraints.{name}")
        for name, each in by_name("constraints", given).items()
    }


@frozen(kw_only=True)
class ReuseSettings:
    """The three sections as one value. `Blend` describes each key."""

    method: str = field(default="vote", validator=one_of("vote", "median", "best"))
    sharpness: float = field(default=0.0, validator=number(0, 100))
    tolerance: float | None = field(default=None, validator=number(0, optional=True))
    level: float = field(default=0.9, validator=number(0.01, 0.999))
    rules: Any = field(default=(), converter=Converter(_functions, takes_field=True))  # type: ignore[misc]
    checks: Any = field(default=(), converter=Converter(_functions, takes_field=True))  # type: ignore[misc]
    adaptation: Mapping[str, Any] = field(factory=dict, converter=_adaptations)
    constraints: Mapping[str, Any] = field(factory=dict, converter=_constraints)


def keywords_in(model: Model) -> dict[str, Any]:
    """What ``model`` says of reuse, as keywords of `ReuseSettings`."""
    section = model.section("reuse")
    for key in {"adaptation", "constraints"} & section.keys():
        raise ModelError(f"reuse.{key}: write this as its own section, [{key}.NAME]", key)
    # Converted here, since a mistake in them is not one in the section [reuse].
    return section | {
        "adaptation": _adaptations(model.section("adaptation")),
        "constraints": _constraints(model.section("constraints")),
    }
