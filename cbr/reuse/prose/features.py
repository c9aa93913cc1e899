"""The features of one attribute: a constant, the coordinates of its vector, and the common grams of its text."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from casebase.schema.types.base import LABELS
from casebase.store.cache import Arrays
from cbr.reuse.prose.grams import BUCKETS, Rows, grams_in
from retrievers.kernels.compiled import kernel
from retrievers.measures import Cosine
from retrievers.similarity import Local
from retrievers.space import Space

_CONSTANT = 0.5  # beside a vector and the grams, which each have the length 1


def is_read(part: Local) -> bool:
    """Whether the model learns from the attribute of this ``part``: a text compared by its words, or a vector."""
    return bool(part.weight) and part.measure.is_indexed and part.attribute.kind.family in (LABELS, "vector")


class Source:
    """Takes apart the values of one ``part`` of the similarity of a ``space``."""

    def __init__(self, space: Space, part: Local) -> None:
        self._space, self.column = space, part.column
        self.is_text, self._has_vectors = (
            part.attribute.kind.family == LABELS,
            isinstance(part.measure, Cosine),
        )

    def texts(self, cells: np.ndarray, unseen: Sequence[Any]) -> list[str]:
        """The text of each of these ``cells``, or "". ``unseen`` lists the values that no case has."""
        columns = self._space.columns
        keys, kind = columns.vocabularies[self.column].keys, columns.schema.attributes[self.column].kind
        if not self.is_text:
            return [""] * len(cells)
        return [
            keys[int(c)] if c >= 0 else kind.key(unseen[-1 - int(c)]) if c < 0 else "" for c in cells.tolist()
        ]

    def units(self, cells: np.ndarray, unseen: Sequence[Any]) -> np.ndarray:
        """[cell, dimension]: their unit vectors, or zeros. There are no dimensions if the attribute has none."""
        is_given = cells == cells
        if not (self._has_vectors and is_given.any()):
            return np.zeros((len(cells), 0), np.float32)
        given = self._space.boxes.tables_of(self.column).encode(cells[is_given], unseen).units
        units = np.zeros((len(cells), given.shape[1]), np.float32)
        units[is_given] = given
        return units


class Features:
    """Numbers the features of one attribute from ``first`` on.

    Its vectors have this many ``dimensions``. ``buckets`` are its common grams in order, with their ``rarities``.
    """

    def __init__(self, first: int, dimensions: int, buckets: np.ndarray, rarities: np.ndarray) -> None:
        self.first, self.dimensions, self.buckets, self.rarities = first, dimensions, buckets, rarities
        self._rarest = float(rarities.max(initial=1))
        self.end = first + 1 + dimensions + len(buckets)

    @classmethod
    def chosen(cls, first: int, dimensions: int, grams: Rows, most: int) -> Features:
        """With at ``most`` this many of the ``grams``, which at least two texts have. The rest is as for the class."""
        spread = np.bincount(grams.features, minlength=BUCKETS)
        buckets = np.flatnonzero(spread > 1)
        buckets = np.sort(buckets[np.argsort(-spread[buckets], kind="stable")[:most]])
        rarities = np.log(len(grams.starts) / (spread[buckets] + 1)) + 1
        return cls(first, dimensions, buckets, rarities.astype(np.float32))

    @classmethod
    def restored(cls, state: Arrays) -> Features:
        """The features that had this `state`."""
        first, dimensions = state["shape"].tolist()
        return cls(first, dimensions, state["buckets"], state["rarities"])

    def state(self) -> Arrays:
        """The arrays to cache."""
        return {
            "shape": np.array([self.first, self.dimensions]),
            "buckets": self.buckets,
            "rarities": self.rarities,
        }

    def of(self, is_given: np.ndarray, units: np.ndarray, grams: Rows) -> Rows:
        """The features of some values from their ``units`` and ``grams``. One that ``is_given`` not has none."""
        if units.shape[1] != self.dimensions:  # there are none, or the cases have changed beyond recognition
            units = np.zeros((len(units), 0), np.float32)
        room = len(units) * (1 + units.shape[1]) + len(grams.features)
        rows = Rows(np.zeros(len(units) + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32))
        _fill(
            is_given,
            units,
            grams,
            self._places,
            self.rarities,
            self._rarest,
            self.first,
            self.dimensions,
            rows,
        )
        return Rows(rows.starts, rows.features[: rows.starts[-1]], rows.amounts[: rows.starts[-1]])

    def of_texts(self, texts: list[str]) -> Rows:
        """The features of these ``texts``, without their vectors."""
        return self.of(np.ones(len(texts), bool), np.zeros((len(texts), 0), np.float32), grams_in(texts))

    def knows(self, words: list[str]) -> np.ndarray:
        """For each of these ``words``, whether the cases have it, and not just some of its letters."""
        grams = grams_in(words)
        # One of its grams is its pair with the start of a text.
        return np.diff(grams.starts) - (np.diff(self.of_texts(words).starts) - 1) <= 1

    @cached_property
    def _places(self) -> np.ndarray:
        """[bucket] its place among the common ones, or -1."""
        places = np.full(BUCKETS if len(self.buckets) else 0, -1, np.int32)
        places[self.buckets] = np.arange(len(self.buckets))
        return places


@kernel
def _fill(
    is_given: np.ndarray,
    units: np.ndarray,
    grams: Rows,
    places: np.ndarray,
    rarities: np.ndarray,
    rarest: float,
    first: int,
    dimensions: int,
    rows: Rows,
) -> None:
    end = 0
    for row in range(len(is_given)):
        if is_given[row]:
            for axis in range(1 + units.shape[1]):
                rows.features[end] = first + axis
                rows.amounts[end] = units[row, axis - 1] if axis else _CONSTANT
                end += 1
            start, squares = end, 0.0
            for entry in range(grams.starts[row], grams.starts[row + 1] if len(places) else 0):
                place = places[grams.features[entry]]
                if place >= 0:
                    rows.features[end] = first + 1 + dimensions + place
                    rows.amounts[end] = (1 + np.log(grams.amounts[entry])) * rarities[place]
                    squares += rows.amounts[end] ** 2
                    end += 1
                else:  # it counts in the length, so that a text that is mostly unknown says little
                    squares += rarest**2
            for entry in range(start, end):
                rows.amounts[entry] /= np.sqrt(squares)
        rows.starts[row + 1] = end
