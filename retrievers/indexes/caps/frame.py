"""The axes that vectors are turned onto, so that their first few coordinates say most of a cosine."""

import math
from typing import NamedTuple

import numpy as np

from retrievers.kernels.compiled import kernel
from retrievers.threads import on_one_thread

STAGE = 16  # coordinates between two looks at whether a block is worth finishing
_MOST_AXES = 512
_KEPT = 0.97  # axes are kept until they hold this share of the vectors' squared lengths
_GREATEST_CODE = 127


class Turned(NamedTuple):
    """Unit vectors on the axes of a frame. What a stage leaves of a cosine is at most the product of two rests."""

    coordinates: np.ndarray  # [vector, axis]
    rests: np.ndarray  # [vector, stage] the length of all that comes after that stage


class Frame(NamedTuple):
    """The principal axes of some vectors, with zeros to fill whole stages."""

    axes: np.ndarray  # [dimension, axis]
    steps: np.ndarray  # [axis] what one unit of a byte stands for

    @classmethod
    def fit(cls, units: np.ndarray) -> Frame:
        """The frame for a sample of vectors, ``units``. Any frame gives the same matches, and this one soonest."""
        with on_one_thread("blas"):
            basis = _widest_subspace(units)
            within = units @ basis
            squares, turn = (each[..., ::-1] for each in np.linalg.eigh(within.T @ within))
            axes = basis @ turn
        needed = np.count_nonzero(squares.cumsum() < _KEPT * np.vdot(units, units)) + 1
        axes = axes[:, : needed + -needed % STAGE]
        axes = np.pad(axes, ((0, 0), (0, -axes.shape[1] % STAGE)))
        steps = np.maximum(np.abs(units @ axes).max(axis=0), 1e-3) / _GREATEST_CODE
        return cls(np.ascontiguousarray(axes, np.float32), steps.astype(np.float32))

    def turn(self, units: np.ndarray) -> Turned:
        """Vectors of length 1 or 0, ``units``, on these axes."""
        coordinates = units.astype(np.float32) @ self.axes
        rests = np.empty((len(units), len(self.steps) // STAGE), np.float32)
        _fill_rests(coordinates, rests)
        return Turned(coordinates, rests)

    def codes_of(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first so many ``coordinates`` of some vectors as bytes, and the length of each vector's error."""
        steps = self.steps[: coordinates.shape[1]]
        codes = np.rint(coordinates / steps).clip(-_GREATEST_CODE, _GREATEST_CODE)
        return codes.astype(np.int8), np.linalg.norm(codes * steps - coordinates, axis=1)


def _widest_subspace(units: np.ndarray) -> np.ndarray:
    """[dimension, axis]: orthonormal axes that span most of the ``units``, in time linear in the dimensions."""
    if units.shape[1] <= _MOST_AXES:
        return np.eye(units.shape[1])
    mixtures = np.random.default_rng(0).normal(size=(len(units), min(len(units), _MOST_AXES)))
    return np.linalg.qr(units.T @ (units @ (units.T @ mixtures)))[0]


@kernel
def _fill_rests(coordinates: np.ndarray, rests: np.ndarray) -> None:
    for row in range(len(rests)):
        left = 1.00002  # more than 1, since a root makes much of the rounding in a difference near 0
        for stage in range(rests.shape[1]):
            for axis in range(stage * STAGE, (stage + 1) * STAGE):
                left -= coordinates[row, axis] ** 2
            rests[row, stage] = math.sqrt(abs(left))
