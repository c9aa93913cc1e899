"""What "similar" means for a case base: a measure and a weight for each attribute, and their aggregation."""

from collections.abc import Mapping
from typing import Any

from attrs import frozen

from casebase.errors import InputError, ModelError
from casebase.registry import Registry
from casebase.schema.attributes import Attribute
from casebase.schema.schema import Schema
from casebase.settings import by_name, check_number
from retrievers import terms
from retrievers.measures import Cosine, Function, Measure, measure_for

AGGREGATIONS: Registry[int] = Registry(
    "aggregation",
    {"mean": terms.MEAN, "euclidean": terms.EUCLIDEAN, "min": terms.MINIMUM, "max": terms.MAXIMUM},
)
MAX_WEIGHT = 1e12


@frozen
class Local:
    """How one problem attribute is compared. ``missing`` is the score of a case with no value."""

    attribute: Attribute
    column: int
    measure: Measure
    weight: float = 1.0
    missing: float = 0.0


@frozen
class Similarity:
    """A part for each problem attribute, in order, and how their scores make one."""

    parts: tuple[Local, ...]
    aggregation: str = "mean"

    @classmethod
    def from_schema(
        cls,
        schema: Schema,
        aggregation: str = "mean",
        measures: Mapping[str, Any] | None = None,
        weights: Mapping[str, float] | None = None,
    ) -> Similarity:
        """Read the model's attributes. ``measures`` and ``weights`` replace those that they name."""
        AGGREGATIONS.find(aggregation, "retrieve.aggregation")
        given = {
            problem_column(schema, name): measure for name, measure in by_name("measures", measures).items()
        }
        weighted = dict(checked_weights(schema, weights))
        parts = []
        for attribute in schema:
            column, settings = schema.position(attribute.name), dict(attribute.settings)
            weight, missing = settings.pop("weight", 1.0), settings.pop("missing", 0.0)
            check_number(f"attributes.{attribute.name}.weight", weight, 0, MAX_WEIGHT)
            check_number(f"attributes.{attribute.name}.missing", missing, 0, 1)
            measure = _as_measure(attribute, given.get(column, settings))
            if attribute.role == "problem":
                parts.append(
                    Local(attribute, column, measure, float(weighted.get(column, weight)), float(missing))
                )
        return cls(tuple(parts), aggregation)


def _as_measure(attribute: Attribute, given: Any) -> Measure:
    if isinstance(given, str | Mapping):
        measure = measure_for(attribute, {"measure": given} if isinstance(given, str) else given)
    elif isinstance(given, type) and issubclass(given, Measure):
        raise ModelError(
            f"measures: {given.__name__} is a class; write {given.__name__}(...)", attribute.name
        )
    else:
        measure = given if isinstance(given, Measure) else Function(given)
    measure.check(attribute)
    return measure


def load_models(similarity: Similarity) -> None:
    """Load the embedding models that a ``similarity`` names now, so that one which cannot be had shows early."""
    for part in similarity.parts:
        if isinstance(part.measure, Cosine):
            part.measure.scorer()


def problem_column(schema: Schema, name: str) -> int:
    """The column of the attribute with this ``name``, which must be part of the problem."""
    attribute = schema[name]
    if attribute.role != "problem":
        role = "a solution" if attribute.role == "solution" else "ignored"
        raise InputError(f"{attribute.name} is {role}, so it takes no part in the similarity", attribute.name)
    return schema.position(name)


def checked_weights(schema: Schema, weights: Mapping[str, float] | None) -> tuple[tuple[int, float], ...]:
    """``weights`` as `Queries` holds them: pairs of a column and its weight."""
    if not weights:
        return ()
    for name, weight in by_name("weights", weights).items():
        try:
            check_number(name, weight, 0, MAX_WEIGHT)
        except ModelError as error:
            raise InputError(f"the weight of {error}", name) from None
    return tuple(sorted((problem_column(schema, name), float(weight)) for name, weight in weights.items()))
