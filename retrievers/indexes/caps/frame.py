"""The axes that vectors are turned onto, so that their first few coordinates say most of a cosine."""

from typing import NamedTuple

import numpy as np

from retrievers.threads import on_one_thread

STAGE = 16  # coordinates between two looks at whether a block is worth finishing
_MOST_AXES = 512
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
    def fit(cls, units: np.ndarray) -> "Frame":
        """The frame for a sample of vectors, ``units``. Any frame gives the same matches, and this one soonest."""
        with on_one_thread("blas"):
            axes = np.linalg.eigh(units.T @ units)[1][:, ::-1][:, :_MOST_AXES]
        axes = np.pad(axes, ((0, 0), (0, -axes.shape[1] % STAGE)))
        steps = np.maximum(np.abs(units @ axes).max(axis=0), 1e-3) / _GREATEST_CODE
        return cls(np.ascontiguousarray(axes, np.float32), steps.astype(np.float32))

    def turn(self, units: np.ndarray) -> Turned:
        """Vectors of length 1 or 0, ``units``, on these axes."""
        coordinates = units.astype(np.float32) @ self.axes
        stages = coordinates.reshape(len(units), -1, STAGE)
        seen = np.einsum("ijk,ijk->ij", stages, stages).cumsum(axis=1)
        # More than 1, since a root makes much of the rounding in a difference near 0.
        return Turned(coordinates, np.sqrt(np.abs(np.float32(1.00002) - seen)))

    def codes_of(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first so many ``coordinates`` of some vectors as bytes, and the length of each vector's error."""
        steps = self.steps[: coordinates.shape[1]]
        codes = np.rint(coordinates / steps).clip(-_GREATEST_CODE, _GREATEST_CODE)
        return codes.astype(np.int8), np.linalg.norm(codes * steps - coordinates, axis=1)
