"""The sections ``[reuse]``, ``[adaptation]`` and ``[constraints]`` of the model."""

from collections.abc import Mapping
from typing import Any

from attrs import Converter, field, frozen

from casebase.errors import ModelError
from casebase.schema.model import Model
from casebase.settings import as_tuple, configure, number, one_of
from cbr.reuse.adaptation import ADAPTATIONS
from cbr.reuse.constraints import Constraint
from retrievers.measures.base import registered


def _functions(given: Any, attribute: Any) -> tuple[Any, ...]:
    return tuple(registered(attribute.name, item) for item in as_tuple(given))


@frozen(kw_only=True)
class ReuseSettings:
    """The three sections as one value. `Blend` describes each key."""

    method: str = field(default="vote", validator=one_of("vote", "median", "best"))
    sharpness: float = field(default=0.0, validator=number(0, 100))
    tolerance: float | None = field(default=None, validator=number(0, optional=True))
    level: float = field(default=0.9, validator=number(0.01, 0.999))
    rules: Any = field(default=(), converter=Converter(_functions, takes_field=True))  # type: ignore[misc]
    checks: Any = field(default=(), converter=Converter(_functions, takes_field=True))  # type: ignore[misc]
    adaptation: Mapping[str, Any] = field(factory=dict)
    constraints: Mapping[str, Constraint] = field(factory=dict)


def keywords_in(model: Model) -> dict[str, Any]:
    """What ``model`` says of reuse, as keywords of `ReuseSettings`."""
    section = model.section("reuse")
    for key in {"adaptation", "constraints"} & section.keys():
        raise ModelError(f"reuse.{key}: write this as its own section, [{key}.NAME]", key)
    adaptation = {
        name: ADAPTATIONS.build(table, f"adaptation.{name}", "method")
        for name, table in model.section("adaptation").items()
    }
    return section | {"adaptation": adaptation, "constraints": constraints_in(model)}


def constraints_in(model: Model) -> dict[str, Constraint]:
    """The constraints of ``model``, by attribute name."""
    tables = model.section("constraints")
    return {name: configure(Constraint, table, f"constraints.{name}") for name, table in tables.items()}
