"""The sections ``[reuse]``, ``[adaptation]`` and ``[constraints]`` of the model."""

from collections.abc import Mapping
from typing import Any

from attrs import Converter, field, frozen

from casebase.errors import ModelError, shown
from casebase.schema.model import Model
from casebase.settings import as_tuple, by_name, configure, number, one_of, positive
from cbr.reuse.adaptation import ADAPTATIONS
from cbr.reuse.constraints import Constraint
from retrievers.measures.base import registered


def _functions(given: Any, attribute: Any) -> tuple[Any, ...]:
    return tuple(registered(item, attribute) for item in as_tuple(given))


def _name(_: Any, attribute: Any, value: Any) -> None:
    if not isinstance(value, str | None):
        raise ModelError(
            f"{attribute.name}: expected an attribute's name, got {shown(value)}", attribute.name
        )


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

    sharpness: float | None = field(default=None, validator=number(0, 100, optional=True))
    method: str = field(validator=one_of("auto", "vote", "median", "best"))
    weight: str | None = field(default=None, validator=_name)
    half_life: float | None = field(default=None, validator=positive)
    age: str | None = field(default=None, validator=_name)
    tolerance: float | None = field(default=None, validator=number(0, optional=True))
    level: float = field(default=0.9, validator=number(0.01, 0.999))
    rules: Any = field(default=(), converter=Converter(_functions, takes_field=True))  # type: ignore[misc]
    checks: Any = field(default=(), converter=Converter(_functions, takes_field=True))  # type: ignore[misc]
    adaptation: Mapping[str, Any] = field(factory=dict, converter=_adaptations)
    constraints: Mapping[str, Any] = field(factory=dict, converter=_constraints)

    @method.default
    def _usual_method(self) -> str:
        return "auto" if self.sharpness is None else "vote"

    def __attrs_post_init__(self) -> None:
        if self.method == "auto" and self.sharpness is not None:
            raise ModelError(
                'sharpness: the method auto learns its own; remove it, or use "vote"', "sharpness"
            )
        if self.age is not None and self.half_life is None:
            raise ModelError("age: it counts only with a half_life", "age")

    @property
    def learns(self) -> bool:
        """Whether the method chooses for itself how the cases count."""
        return self.method == "auto"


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
