"""Measures for places and vectors."""

import os
from typing import Any

import numpy as np
from attrs import field, frozen

from casebase.errors import ModelError, shown
from casebase.keywords import checks_keywords
from casebase.schema.attributes import Attribute
from casebase.schema.types.base import LABELS
from casebase.settings import positive
from retrievers.measures.base import FUNCTION_OR_NAME, Scorer, ValueMeasure
from retrievers.measures.vectors import VectorScorer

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

    def weigh(self, counts: np.ndarray, changed: np.ndarray) -> None:
        current = self._directions[:, counts[: self._directions.shape[1]] > 0]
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


def _name_of(function: Any) -> str:
    """Without its address, so that what is learned under a measure is found again in the next run."""
    return "None" if function is None else getattr(function, "__qualname__", type(function).__qualname__)


@checks_keywords
@frozen
class Cosine(ValueMeasure):
    """max(0, cosine) of two vectors. For text, either ``embed`` or ``model`` makes the vectors.

    Args:
        embed: A function that turns a list of texts into a list of vectors. A name given to `register_function`
            will do.
        model: A sentence-embedding model in the ONNX format: its name on Hugging Face, or its folder.
    """

    families, is_indexed = ("vector", LABELS), True
    embed: Any = field(default=None, converter=FUNCTION_OR_NAME, repr=_name_of)  # type: ignore[misc]
    model: Any = field(default=None)

    @model.validator
    def _check_model(self, _: Any, model: Any) -> None:
        if not isinstance(model, str | os.PathLike | None) or model == "":
            raise ModelError(f"model: expected a Hugging Face name or a folder, got {shown(model)}", "model")
        if model and self.embed:
            raise ModelError("model: give either this or embed, and not both", "model")

    def check(self, attribute: Attribute) -> None:
        super().check(attribute)
        where, is_text = f"attributes.{attribute.name}", attribute.kind.family == LABELS
        if is_text and not (attribute.is_open or self.as_typed):
            raise ModelError(f"{where}.model or {where}.embed is required for text", attribute.name)
        if self.model and not is_text:
            raise ModelError(f"{where}.model embeds text, and not a {attribute.type}", attribute.name)

    @property
    def as_typed(self) -> bool:
        return self.embed is not None or self.model is not None

    def scorer(self) -> Scorer:
        if not self.as_typed:
            return VectorScorer()
        from retrievers.measures.meaning.onnx_model import model_named
        from retrievers.measures.meaning.scorer import TextScorer

        return TextScorer(self.embed or model_named(os.fspath(self.model)))
