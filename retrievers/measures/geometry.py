"""Measures for places and vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import field, frozen

from casebase.arrays import with_room
from casebase.errors import InputError, ModelError
from casebase.keywords import checks_keywords
from casebase.schema.attributes import Attribute
from casebase.schema.types.base import LABELS
from casebase.settings import positive
from retrievers.measures.base import FUNCTION_OR_NAME, Scorer, ValueMeasure

EARTH_RADIUS_KM = 6371.0088


def _directions(places: list[Any]) -> np.ndarray:
    latitude, longitude = np.radians(np.array(places, float).reshape(-1, 2)).T
    return np.stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )


def _kilometres(chords: Any) -> np.ndarray:
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chords / 2, 1))


class _Places(Scorer):
    def __init__(self, reach: float | None) -> None:
        self._reach, self.uses_counts = reach or 0.0, reach is None
        self._directions = np.zeros((3, 0))

    def extend(self, values: list[Any]) -> None:
        self._directions = np.hstack([self._directions, _directions(values)])

    def weigh(self, counts: np.ndarray) -> None:
        current = self._directions[:, counts > 0]
        self._reach = float(_kilometres(np.linalg.norm(np.ptp(current, axis=1)))) if current.size else 0.0

    def scores(self, queries: list[Any]) -> np.ndarray:
        squares = sum(
            (asked[:, None] - held) ** 2
            for asked, held in zip(_directions(queries), self._directions, strict=True)
        )
        return 1 - _kilometres(np.sqrt(squares)) / max(self._reach, 1e-9)


@checks_keywords
@frozen
class GreatCircle(ValueMeasure):
    """max(0, 1 - kilometres / range), between places on the Earth.

    Args:
        range: The kilometres that score 0. By default it spans the box around the current cases.
    """

    families = ("place",)
    range: float | None = field(default=None, validator=positive)

    def scorer(self) -> Scorer:
        return _Places(self.range)


class _Vectors(Scorer):
    """Entry refuses a vector of another length. But one may have been removed, or come from an edit by hand."""

    def __init__(self, embed: Callable[[list[Any]], Any] | None) -> None:
        self._embed = embed
        self._units, self._count = np.zeros((0, 0)), 0  # shorter vectors are padded with zeros
        self._lengths = np.zeros(0, np.int64)
        self._usual: set[int] = set()  # the lengths that a query may have

    def _vectors(self, values: list[Any]) -> Any:
        if not self._embed:
            return values
        vectors = self._embed(values)
        if len(vectors) != len(values) or not all(np.isfinite(vector).all() for vector in vectors):
            raise InputError("the embedding function must give one vector of finite numbers for each text")
        _require_one_length(self._usual | set(map(len, vectors)))
        return vectors

    def extend(self, values: list[Any]) -> None:
        vectors = self._vectors(values)
        lengths, end = np.array([len(vector) for vector in vectors]), self._count + len(vectors)
        if (wider := lengths.max() - self._units.shape[1]) > 0:
            self._units = np.pad(self._units, ((0, 0), (0, wider)))
        self._units, self._lengths = with_room(self._units, end), with_room(self._lengths, end)
        self._units[self._count : end] = _unit_vectors(vectors, self._units.shape[1])
        self._lengths[self._count : end], self._count = lengths, end
        self._usual |= set(lengths.tolist())
        self.uses_counts = self.uses_counts or len(self._usual) > 1

    def weigh(self, counts: np.ndarray) -> None:
        self._usual = set(self._lengths[: self._count][counts > 0].tolist())

    def scores(self, queries: list[Any]) -> np.ndarray:
        vectors = self._vectors(queries)
        lengths = [len(vector) for vector in vectors]
        if not self._usual:
            return np.zeros((len(queries), self._count))
        for length in set(lengths) - self._usual:
            _require_one_length(self._usual | {length})
        scores = _unit_vectors(vectors, self._units.shape[1]) @ self._units[: self._count].T
        if self.uses_counts:
            scores *= np.equal.outer(lengths, self._lengths[: self._count])
        return scores


def _require_one_length(lengths: set[int]) -> None:
    if len(lengths) > 1:
        raise InputError(f"vectors must have one length, got {' and '.join(map(str, sorted(lengths)))}")


def _unit_vectors(vectors: Any, width: int) -> np.ndarray:
    matrix = np.zeros((len(vectors), width))
    for row, vector in zip(matrix, vectors, strict=True):
        row[: len(vector)] = vector
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-300)


@checks_keywords
@frozen
class Cosine(ValueMeasure):
    """max(0, cosine) of two vectors.

    Args:
        embed: For text, a function that turns a list of texts into a list of vectors. A name given to
            `register_function` will do.
    """

    families = ("vector", LABELS)
    embed: Any = field(default=None, converter=FUNCTION_OR_NAME)  # type: ignore[misc]

    def check(self, attribute: Attribute) -> None:
        super().check(attribute)
        if attribute.kind.family == LABELS and not (attribute.is_open or self.embed):
            raise ModelError(f"attributes.{attribute.name}.embed is required for text", attribute.name)

    @property
    def as_typed(self) -> bool:
        return self.embed is not None

    def scorer(self) -> Scorer:
        return _Vectors(self.embed)
