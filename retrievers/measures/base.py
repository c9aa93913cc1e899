"""The two shapes that a measure takes: a curve over a difference, or a table over distinct values."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from attrs import Converter

from casebase.errors import ModelError
from casebase.registry import Registry
from casebase.schema.attributes import Attribute

FUNCTIONS: Registry[Callable[..., Any]] = Registry(
    "function", {}, "cbr.functions", "Name one with cbr.register_function first"
)


class Measure:
    """How two values of one attribute are compared. ``families`` lists the types that it suits; None means all."""

    families: ClassVar[tuple[str, ...] | None] = None

    @classmethod
    def suits(cls, attribute: Attribute) -> bool:
        """Whether a measure of this class can compare the values of ``attribute``."""
        return cls.families is None or attribute.is_open or attribute.kind.family in cls.families

    def check(self, attribute: Attribute) -> None:
        """Raise a `ModelError` unless this measure, with its settings, can compare ``attribute``."""
        if not self.suits(attribute):
            name = attribute.name
            raise ModelError(f"{name}: {type(self).__name__} cannot compare a {attribute.type}", name)


class Scorer:
    """Scores queries against the distinct values of one attribute, which it numbers from 0 as they come."""

    uses_counts = False  # whether scores depend on which cases are stored, so that `weigh` is needed
    # What one comparison costs, as a share of the work of looking at one more candidate. A scorer with a cost
    # has `scores_among`, and the search spares it the values that other attributes rule out.
    cost = 0.0

    def extend(self, values: list[Any]) -> None:
        """Take in further distinct ``values``."""
        raise NotImplementedError

    def weigh(self, counts: np.ndarray) -> None:
        """Learn the ``counts`` of current cases that have each value."""

    def scores(self, queries: list[Any]) -> np.ndarray:
        """A row for each of ``queries``, with its similarity to each distinct value."""
        raise NotImplementedError

    def scores_among(self, query: Any, numbers: list[int]) -> np.ndarray:
        """The similarity of one ``query`` to just the values with these ``numbers``."""
        return self.scores([query])[0, numbers]


class Pairwise(Scorer):
    """A scorer that needs only the list of values.

    ``compare(queries, values)`` gives the scores as [query, value], and ``cost`` is as in `Scorer`.
    """

    def __init__(self, compare: Callable[[list[Any], list[Any]], np.ndarray], cost: float = 0.0) -> None:
        self._compare, self.cost = compare, cost
        self._values: list[Any] = []

    def extend(self, values: list[Any]) -> None:
        self._values += values

    def scores(self, queries: list[Any]) -> np.ndarray:
        return self._compare(queries, self._values)

    def scores_among(self, query: Any, numbers: list[int]) -> np.ndarray:
        return self._compare([query], [self._values[number] for number in numbers])[0]


class ValueMeasure(Measure):
    """A measure over distinct values. Unless it takes them `as_typed`, equal values always score 1."""

    @property
    def as_typed(self) -> bool:
        """Whether it takes values as stored. Otherwise text comes trimmed and case-folded."""
        return False

    def scorer(self) -> Scorer:
        """A new scorer, with no values yet."""
        raise NotImplementedError

    def knows(self, key: str) -> bool:
        """False for the ``key`` of a value that the measure's own list leaves out."""
        return True


def register_function(name: str, function: Callable[..., Any]) -> None:
    """Give a Python ``function`` a ``name`` that ``model.toml`` can use. A model file never imports anything."""
    FUNCTIONS.register(name, function)


def registered(function: Any, field: Any) -> Any:
    """``function`` itself, or the one that has this name. ``field`` is the attrs field that it was given for."""
    return function if function is None or callable(function) else FUNCTIONS.find(function, field.name)


FUNCTION_OR_NAME: Any = Converter(registered, takes_field=True)
