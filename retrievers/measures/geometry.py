"""Measures for places and vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import field, frozen

from casebase.arrays import with_room
from casebase.errors import InputError
from casebase.settings import positive
from retrievers.measures.base import LABELS, Scorer, ValueMeasure, registered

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


@frozen
class GreatCircle(ValueMeasure):
    """max(0, 1 - kilometres / range). The default range spans the box around the current cases."""

    types = ("place",)
    range: float | None = field(default=None, validator=positive)

    def scorer(self) -> Scorer:
        return _Places(self.range)


class _Vectors(Scorer):
    def __init__(self, embed: Callable[[list[Any]], Any] | None) -> None:
        self._embed = embed
        self._units, self._count = np.zeros((0, 0)), 0

    def _unit_vectors(self, values: list[Any]) -> np.ndarray:
        vectors = self._embed(values) if self._embed else values
        lengths = {len(vector) for vector in vectors} | ({self._units.shape[1]} if self._count else set())
        if len(lengths) > 1:
            raise InputError(f"vectors must have one length, got {' and '.join(map(str, sorted(lengths)))}")
        matrix = np.array(vectors, float)
        if len(matrix) != len(values) or not np.isfinite(matrix).all():
            raise InputError("the embedding function must give one vector of finite numbers for each text")
        return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-300)

    def extend(self, values: list[Any]) -> None:
        new = self._unit_vectors(values)
        self._units = with_room(self._units if self._count else new[:0], self._count + len(new))
        self._units[self._count : self._count + len(new)] = new
        self._count += len(new)

    def scores(self, queries: list[Any]) -> np.ndarray:
        return self._unit_vectors(queries) @ self._units[: self._count].T


def _embed_function(given: Any) -> Any:
    return registered("embed", given)


@frozen
class Cosine(ValueMeasure):
    """max(0, cosine) of two vectors. For text, ``embed`` turns a list of texts into a list of vectors."""

    types = ("vector", *LABELS)
    embed: Any = field(default=None, converter=_embed_function)

    @property
    def as_typed(self) -> bool:
        return self.embed is not None

    def scorer(self) -> Scorer:
        return _Vectors(self.embed)
