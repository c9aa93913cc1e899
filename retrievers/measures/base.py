"""The two shapes that a measure takes: a curve over a difference, or a table over distinct values."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from casebase.errors import ModelError, unknown
from casebase.schema.attributes import Attribute

LABELS = ("category", "code", "boolean", "text")
named_functions: dict[str, Callable[..., Any]] = {}


class Measure:
    types: ClassVar[tuple[str, ...] | None] = None  # the attribute types that it can compare; None for all

    @classmethod
    def suits(cls, attribute: Attribute) -> bool:
        return cls.types is None or attribute.type in (*cls.types, "auto")


class Scorer:
    """Scores queries against the distinct values of one attribute."""

    uses_counts = False  # whether scores depend on which cases are stored, so that `weigh` is needed

    def extend(self, values: list[Any]) -> None:
        """Take in further distinct values."""
        raise NotImplementedError

    def weigh(self, counts: np.ndarray) -> None:
        """Learn how many current cases have each value."""

    def scores(self, queries: list[Any]) -> np.ndarray:
        """A row for each query, with its similarity to each distinct value."""
        raise NotImplementedError


class Pairwise(Scorer):
    """A scorer that only needs the list of values."""

    def __init__(self, compare: Callable[[list[Any], list[Any]], np.ndarray]) -> None:
        self._compare = compare
        self._values: list[Any] = []

    def extend(self, values: list[Any]) -> None:
        self._values += values

    def scores(self, queries: list[Any]) -> np.ndarray:
        return self._compare(queries, self._values)


class ValueMeasure(Measure):
    """A measure over distinct values. Equal values always score 1."""

    @property
    def as_typed(self) -> bool:
        """Whether it takes values as stored. Otherwise text comes trimmed and case-folded."""
        return False

    def scorer(self) -> Scorer:
        raise NotImplementedError

    def knows(self, key: str) -> bool:
        """False for a value that the measure's own list leaves out."""
        return True


def register_function(name: str, function: Callable[..., Any]) -> None:
    """Give a Python function a name that ``model.toml`` can use. A model file never imports anything."""
    named_functions[name] = function


def registered(key: str, function: Any) -> Any:
    """A function, or the one that a program registered or an installed package offers under this name."""
    if function is None or callable(function):
        return function
    if isinstance(function, str) and function in named_functions:
        return named_functions[function]
    from importlib.metadata import entry_points

    offered = {point.name: point for point in entry_points(group="cbr.functions")}
    if isinstance(function, str) and function in offered:
        return offered[function].load()
    problem = unknown("function", function, [*named_functions, *offered])
    raise ModelError(f"{key}: {problem}. Name one with cbr.register_function first", key)
