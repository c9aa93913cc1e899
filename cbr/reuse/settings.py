"""The Reuser protocol, and the settings of the default one."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from attrs import Converter, field, frozen

from casebase.errors import ModelError, shown, unknown
from casebase.schema.attributes import Attribute
from casebase.schema.model import Model
from casebase.settings import as_tuple, configure, number, one_of, positive
from cbr.matches import Match
from cbr.proposal import Proposal
from cbr.reuse.adaptation import ADAPTATIONS
from retrievers.measures.base import registered


class Reuser(Protocol):
    def reuse(self, problem: Mapping[str, Any], matches: list[Match]) -> Proposal | Mapping[str, Any] | None:
        """A proposal, or just its solution."""


@frozen
class Constraint:
    """What a solution must meet. A number is rounded to ``step`` and held between ``min`` and ``max``."""

    min: Any = None
    max: Any = None
    step: float | None = field(default=None, validator=positive)
    allowed: Sequence[Any] | None = None

    def check(self, attribute: Attribute) -> None:
        where = f"constraints.{attribute.name}"
        given = [key for key in ("min", "max", "step", "allowed") if getattr(self, key) is not None]
        usable = ["min", "max", "step"] if attribute.numeric else ["allowed"]
        for key in given if not attribute.is_open else ():
            if key not in usable:
                raise ModelError(
                    f"{where}.{key}: {unknown(f'{attribute.type} constraint', key, usable)}", where
                )
        if not isinstance(self.allowed, list | tuple | set | None):
            raise ModelError(f"{where}.allowed: expected a list, got {shown(self.allowed)}", where)
        if {"min", "max"} <= {*given} and attribute.parse(self.min) > attribute.parse(self.max):
            raise ModelError(f"{where}: min is above max", where)


def _functions(given: Any, attribute: Any) -> tuple[Any, ...]:
    return tuple(registered(attribute.name, item) for item in as_tuple(given))


@frozen(kw_only=True)
class Blend:
    """The default reuse, and the sections ``[reuse]``, ``[adaptation]`` and ``[constraints]``.

    method: ``vote`` is a weighted vote for a class and a weighted mean for a number; ``median`` takes the
        weighted median of a number; ``best`` copies the best case.
    sharpness: a match weighs similarity × (best distance / its distance) ** sharpness.
    tolerance: how far off a number may be and still count as right. Default: a quarter of its standard deviation.
    level: how often an interval should hold the true number.
    rules: functions (problem, solution, matches) that return changed solution values, or None.
    checks: functions (problem, solution) that a solution must pass.
    """

    method: str = field(default="vote", validator=one_of("vote", "median", "best"))
    sharpness: float = field(default=0.0, validator=number(0, 100))
    tolerance: float | None = field(default=None, validator=number(0, optional=True))
    level: float = field(default=0.9, validator=number(0.01, 0.999))
    rules: Any = field(default=(), converter=Converter(_functions, takes_field=True))  # type: ignore[misc]
    checks: Any = field(default=(), converter=Converter(_functions, takes_field=True))  # type: ignore[misc]
    adaptation: Mapping[str, Any] = field(factory=dict)
    constraints: Mapping[str, Constraint] = field(factory=dict)

    @classmethod
    def from_model(cls, model: Model, **changes: Any) -> "Blend":
        adaptation = {}
        for name, table in model.section("adaptation").items():
            rest = dict(table) if isinstance(table, Mapping) else {"method": table}
            method = rest.pop("method", None)
            if method not in list(ADAPTATIONS):
                raise ModelError(f"adaptation.{name}.method: {unknown('method', method, ADAPTATIONS)}", name)
            adaptation[name] = configure(ADAPTATIONS[method], rest, f"adaptation.{name}", also=["method"])
        constraints = {
            name: configure(Constraint, table, f"constraints.{name}")
            for name, table in model.section("constraints").items()
        }
        section = model.section("reuse")
        for key in {"adaptation", "constraints"} & section.keys():
            raise ModelError(f"reuse.{key}: write this as its own section, [{key}.NAME]", key)
        return configure(
            cls, section | changes | {"adaptation": adaptation, "constraints": constraints}, "reuse"
        )
