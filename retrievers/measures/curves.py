"""Measures for numbers and dates. Distances are in the attribute's units; for dates, in days."""

import math
from typing import Any, NamedTuple

from attrs import Converter, field, frozen

from casebase.keywords import checks_keywords
from casebase.registry import Registry
from casebase.schema.types.base import NUMBERS
from casebase.settings import number, positive
from retrievers import terms
from retrievers.measures.base import Measure


class Side(NamedTuple):
    """How similarity falls on one side of the query's value.

    ``shape`` is one of the shapes in `terms`, such as ``RAMP``. ``width`` and ``midpoint`` are in column units.
    """

    shape: int
    width: float = 0.0
    midpoint: float = 0.0


class Curve(Measure):
    """Similarity is 1 at the query's value and never rises away from it. `terms.loss` computes it."""

    families = (NUMBERS,)

    def side(self, spread: float, unit: float) -> Side:
        """The fall on either side, for a symmetric measure.

        ``spread`` is the range of the current cases, and ``unit`` turns a parameter into column units.
        """
        raise NotImplementedError

    def fields(self, spread: float, unit: float) -> dict[str, Any]:
        """The fields of this measure's term. ``spread`` and ``unit`` are as for `side`."""
        side = self.side(spread, unit)
        if side.shape == terms.RAMP:
            return {"kind": terms.LINEAR, "scale": 1 / side.width}
        return _two_sided(side, side)


def _two_sided(below: Side, above: Side) -> dict[str, Any]:
    fields: dict[str, Any] = {"kind": terms.CURVE}
    for name, side in (("below", below), ("above", above)):
        fields |= {name: side.shape, f"{name}_width": side.width, f"{name}_midpoint": side.midpoint}
    return fields


def _sized(shape: int, width: float) -> Side:
    return Side(shape, width) if width > 1e-300 else Side(terms.STEP)  # a range of 0 means equality


@checks_keywords
@frozen
class Linear(Curve):
    """max(0, 1 - distance / range). This is the default for numbers and dates.

    Args:
        range: The distance that scores 0; by default the range of the current cases. 0 asks for equality.

    >>> import cbr
    >>> cases = cbr.CaseBase.in_memory([{"price": 100}, {"price": 125}, {"price": 200}])
    >>> reasoner = cbr.Reasoner(cases, measures={"price": Linear(range=50)})
    >>> [match.similarity for match in reasoner.retrieve({"price": 100})]
    [1.0, 0.5, 0.0]
    """

    range: float | None = field(default=None, validator=number(0, optional=True))

    def side(self, spread: float, unit: float) -> Side:
        return _sized(terms.RAMP, spread if self.range is None else self.range * unit)


@checks_keywords
@frozen
class Threshold(Curve):
    """1 up to a distance of ``within``, and 0 beyond."""

    within: float = field(validator=number(0))

    def side(self, spread: float, unit: float) -> Side:
        return Side(terms.STEP, self.within * unit * (1 + 1e-9))  # 1.1 - 1.0 is a hair above 0.1


@checks_keywords
@frozen
class Exponential(Curve):
    """Halves with every ``half`` of distance; by default a tenth of the range."""

    half: float | None = field(default=None, validator=positive)

    def side(self, spread: float, unit: float) -> Side:
        return _sized(terms.DECAY, (spread / 10 if self.half is None else self.half * unit) / math.log(2))


@checks_keywords
@frozen
class Sigmoid(Curve):
    """s(distance) / s(0), where s(d) = 1 / (1 + exp((d - midpoint) / width)): a threshold with a soft edge.

    Args:
        midpoint: The distance at which similarity falls fastest.
        width: How gradual the fall is; by default a fifth of the midpoint.
    """

    midpoint: float = field(validator=positive)
    width: float | None = field(default=None, validator=positive)

    def side(self, spread: float, unit: float) -> Side:
        return Side(terms.SIGMOID, (self.width or self.midpoint / 5) * unit, self.midpoint * unit)


@frozen
class _Anything(Curve):
    def side(self, spread: float, unit: float) -> Side:
        return Side(terms.FLAT)


_SIDES: Registry[type[Curve]] = Registry(
    "measure",
    {
        "any": _Anything,
        "linear": Linear,
        "threshold": Threshold,
        "exponential": Exponential,
        "sigmoid": Sigmoid,
    },
)


def _side(given: Any, attribute: Any) -> Curve:
    if type(given) in _SIDES.entries.values():
        return given
    return _SIDES.build(given, attribute.name, "measure", "linear")


@checks_keywords
@frozen
class Asymmetric(Curve):
    """One measure for cases below the query's value and another above. The default reads "cheaper is fine".

    Args:
        below: For cases with a lower value: a `Linear`, `Threshold`, `Exponential` or `Sigmoid`, or its name or
            table as in the model file. ``"any"`` scores 1 throughout.
        above: The same, for cases with a higher value.

    >>> import cbr
    >>> cases = cbr.CaseBase.in_memory([{"price": 50}, {"price": 125}])
    >>> reasoner = cbr.Reasoner(cases, measures={"price": Asymmetric(above=Linear(range=50))})
    >>> [match.similarity for match in reasoner.retrieve({"price": 100})]
    [1.0, 0.5]
    """

    below: Any = field(default="any", converter=Converter(_side, takes_field=True))  # type: ignore[misc]
    above: Any = field(default="linear", converter=Converter(_side, takes_field=True))  # type: ignore[misc]

    def fields(self, spread: float, unit: float) -> dict[str, Any]:
        return _two_sided(self.below.side(spread, unit), self.above.side(spread, unit))


@checks_keywords
@frozen
class Cyclic(Curve):
    """Linear in the shorter way round, for hours, months and angles.

    Args:
        period: The length of one turn, such as 24 or 360.
        range: The distance that scores 0; by default half of the period.
    """

    period: float = field(validator=positive)
    range: float | None = field(default=None, validator=positive)

    def fields(self, spread: float, unit: float) -> dict[str, Any]:
        side = Side(terms.RAMP, (self.range or self.period / 2) * unit)
        return _two_sided(side, side) | {"period": self.period * unit}
