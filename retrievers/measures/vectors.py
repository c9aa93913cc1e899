"""Vectors as the rows of one matrix, and the exact cosines of a query with them."""

import math
import struct
from typing import Any, NamedTuple

import numpy as np

from casebase.arrays import with_room
from casebase.errors import InputError
from retrievers.kernels.compiled import inlined, kernel, summing
from retrievers.measures.base import CompiledScorer

_CHUNK = 4096


class Vectors(NamedTuple):
    """The distinct values of an attribute. They are kept in single precision for as long as that loses nothing."""

    rows: np.ndarray  # [value, dimension]; a shorter vector is padded with zeros
    scales: np.ndarray  # [value] 1 / its length, or 0


class Directions(NamedTuple):
    """Some queries."""

    units: np.ndarray  # [query, dimension], each of length 1 or 0
    dimensions: list[int]  # how many numbers each had


@summing
def _product(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for dimension in range(len(b)):
        total += a[dimension] * b[dimension]
    return total


@inlined
def cosine(vectors: Vectors, unit: np.ndarray, value: int) -> float:
    """The cosine of a ``value`` with a query's ``unit`` vector."""
    return _product(unit, vectors.rows[value]) * vectors.scales[value]


@kernel
def _score(vectors: Vectors, units: np.ndarray, values: np.ndarray, scores: np.ndarray) -> None:
    for row in range(len(scores)):
        for place in range(values.shape[1]):
            if values[row, place] >= 0:
                scores[row, place] = cosine(vectors, units[row], values[row, place])


@kernel
def _normalise(matrix: np.ndarray, scales: np.ndarray) -> None:
    """Bring each row to the length 1, unless it is 0, and note in ``scales`` what that multiplied it by."""
    for row in range(len(matrix)):
        squares = _product(matrix[row], matrix[row])
        scales[row] = 1 / math.sqrt(squares) if squares else 0.0
        for dimension in range(matrix.shape[1]):
            matrix[row, dimension] *= scales[row]


class VectorScorer(CompiledScorer):
    """Entry refuses a vector of another length. But one may have been removed, or come from an edit by hand.

    Attributes:
        vectors: The values as the kernels read them.
    """

    def __init__(self) -> None:
        self.vectors, self.size = Vectors(np.zeros((0, 0), np.float32), np.zeros(0)), 0
        self._dimensions = np.zeros(0, np.int64)  # [value]
        self._differ_in_length = False
        self._usual: set[int] = set()  # the dimensions that a query may have

    def extend(self, values: list[Any]) -> None:
        for start in range(0, len(values), _CHUNK):
            part = values[start : start + _CHUNK]
            self._append(_padded(part, 0), list(map(len, part)), len(values) - start)

    def weigh(self, counts: np.ndarray, changed: np.ndarray) -> None:
        self._usual = set(self._dimensions[: self.size][counts[: self.size] > 0].tolist())

    def encode(self, queries: list[Any]) -> Directions:
        dimensions, width = list(map(len, queries)), self.vectors.rows.shape[1]
        for dimension in set(dimensions) - self._usual if self._usual else ():
            require_one_length(self._usual | {dimension})
        units = np.ascontiguousarray(_padded(queries, width)[:, :width])
        _normalise(units, np.empty(len(units)))
        return Directions(units, dimensions)

    def scores_of(self, encoded: Directions, numbers: np.ndarray) -> np.ndarray:
        scores = np.zeros(numbers.shape)
        _score(self.vectors, encoded.units, numbers, scores)
        if self._differ_in_length:
            scores *= self._dimensions[numbers] == np.array(encoded.dimensions)[:, None]
        return scores

    def _append(self, matrix: np.ndarray, dimensions: Any, to_come: int) -> None:
        """Take in the rows of a ``matrix``, which are the first of this many ``to_come``."""
        (rows, scales), own = self.vectors, slice(self.size, self.size + len(matrix))
        with np.errstate(over="ignore"):
            if matrix.dtype != rows.dtype and (matrix.astype(rows.dtype) != matrix).any():
                rows = rows.astype(float)
        if matrix.shape[1] > rows.shape[1]:
            rows = np.pad(rows, ((0, 0), (0, matrix.shape[1] - rows.shape[1])))
        rows, scales, self._dimensions = (
            with_room(array, self.size + to_come) for array in (rows, scales, self._dimensions)
        )
        rows[own, : matrix.shape[1]] = matrix
        _normalise(matrix.astype(float), scales[own])
        self._dimensions[own] = dimensions
        self._usual |= set(self._dimensions[own].tolist())
        if len(self._usual) > 1:  # the counts then say which lengths are still in use
            self._differ_in_length, self.uses_counts, self.can_lead = True, True, False
        self.vectors, self.size = Vectors(rows, scales), own.stop


def require_one_length(lengths: set[int]) -> None:
    """Raise an `InputError` if there are several ``lengths`` of vector."""
    if len(lengths) > 1:
        raise InputError(f"vectors must have one length, got {' and '.join(map(str, sorted(lengths)))}")


def _padded(vectors: list[Any], least_width: int) -> np.ndarray:
    matrix = np.zeros((len(vectors), max(least_width, *map(len, vectors), 0)))
    for row, vector in zip(matrix, vectors, strict=True):
        # NumPy takes three times as long over a tuple.
        row[: len(vector)] = (
            np.frombuffer(struct.pack(f"{len(vector)}d", *vector)) if type(vector) is tuple else vector
        )
    return matrix
