"""The two shapes that a measure takes: a curve over a difference, or a table over distinct values."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from attrs import Converter

from casebase.columns.keeper import Keeper
from casebase.errors import ModelError
from casebase.registry import Registry
from casebase.schema.attributes import Attribute
from casebase.store.cache import Cache

FUNCTIONS: Registry[Callable[..., Any]] = Registry(
    "function", {}, "cbr.functions", "Name one with cbr.register_function first"
)


class Measure:
    """How two values of one attribute are compared. ``families`` lists the types that it suits; None means all."""

    families: ClassVar[tuple[str, ...] | None] = None
    is_indexed: ClassVar[bool] = False  # whether it has a `CompiledScorer`, with an index of the values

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

    @property
    def stamp(self) -> str:
        """What its scores depend on, besides the values and the measure's settings."""
        return ""

    def start(self, keeper: Keeper) -> int:
        """Take in what the ``keeper`` has of the first values. Returns how many values that is."""
        return 0

    def extend(self, values: list[Any]) -> None:
        """Take in further distinct ``values``."""
        raise NotImplementedError

    def weigh(self, counts: np.ndarray, changed: np.ndarray) -> None:
        """Learn the ``counts`` of current cases that have each value. Only those of ``changed`` may be new."""

    def scores(self, queries: list[Any]) -> np.ndarray:
        """A row for each of ``queries``, with its similarity to each distinct value."""
        raise NotImplementedError

    def scores_among(self, queries: list[Any], numbers: np.ndarray) -> np.ndarray:
        """The similarity of each of ``queries`` to the values in its row of ``numbers``. It is anything for -1."""
        return np.take_along_axis(self.scores(queries), numbers, axis=1)

    def copy_to(self, cache: Cache) -> None:
        """Put in a ``cache`` whatever would be too costly for another process to work out again."""


class CompiledScorer(Scorer):
    """A scorer whose kernel compares one pair at a time, so that a few values cost little however many there are.

    Attributes:
        size: The number of values.
        can_lead: Whether an index of its values may lead a search.
    """

    size: int
    can_lead = True

    def encode(self, queries: list[Any]) -> Any:
        """The ``queries`` as its kernel reads them."""
        raise NotImplementedError

    def scores_of(self, encoded: Any, numbers: np.ndarray) -> np.ndarray:
        """`scores_among` these ``numbers``, for queries that are ``encoded``."""
        raise NotImplementedError

    def scores(self, queries: list[Any]) -> np.ndarray:
        return self.scores_among(queries, np.tile(np.arange(self.size), (len(queries), 1)))

    def scores_among(self, queries: list[Any], numbers: np.ndarray) -> np.ndarray:
        return self.scores_of(self.encode(queries), numbers)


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

    def scores_among(self, queries: list[Any], numbers: np.ndarray) -> np.ndarray:
        scores = np.zeros(numbers.shape)
        for query, own, row in zip(queries, numbers, scores, strict=True):
            if values := [self._values[number] for number in own[own >= 0].tolist()]:
                row[own >= 0] = self._compare([query], values)[0]
        return scores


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
