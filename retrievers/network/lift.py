"""The lift: scale the attributes, and raise each case onto a sphere, where a neuron cuts off a cap."""

import numpy as np
from attrs import frozen

from retrievers.training import Training

_HEADROOM = 2.0  # the sphere's radius, over that of the farthest case
_FARTHEST = 1e6


@frozen(eq=False)
class Lift:
    """A point is the attributes, the height sqrt(R² − |x|²), and a spare column.

    A category stays a code (1 more than the case's; 0 when missing) but counts as one-hot. That part has the
    same length for every case, so only the numbers enter the height. A missing number takes the mean.
    """

    categorical: np.ndarray  # [attribute], as are all but the radius
    centre: np.ndarray  # the middle of a number's range
    scale: np.ndarray  # of a number; for a category, the distance between two different values
    fill: np.ndarray  # the coordinate of a missing value
    gaps: np.ndarray  # the attributes that some case lacked
    radius: np.ndarray  # R, as an array of one

    @classmethod
    def fit(cls, training: Training) -> Lift:
        """Scale each number's range in ``training`` to its weight, and choose a sphere with room to spare."""
        values, categorical = training.values, training.categorical
        known = ~np.isnan(values)
        low, high = (np.nan_to_num(ends.reduce(values, axis=0)) for ends in (np.fmin, np.fmax))
        scale = (
            training.weights
            / training.weights.max()
            / np.where(categorical | (high - low < 1e-150), 1, high - low)
        )
        centre = (low + high) / 2
        mean = np.nansum(values - centre, axis=0) / np.maximum(known.sum(axis=0), 1) * scale
        farthest = np.linalg.norm(((high - centre) * scale)[~categorical])
        # The nudge keeps a case with a gap apart from one that holds exactly the mean.
        fill = np.where(categorical, 0, mean + 1e-4 * np.pi)
        return cls(
            categorical, centre, scale, fill, ~known.all(axis=0), np.array([_HEADROOM * farthest or 1.0])
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Turn ``values``, [case, attribute], into points, [case, attribute + 2]."""
        points = np.zeros((len(values), len(self.scale) + 2))
        numbers = ((values - self.centre) * self.scale).clip(-_FARTHEST, _FARTHEST)
        placed = np.where(self.categorical, np.where(values < 0, -1, values + 1), numbers)
        points[:, :-2] = np.where(np.isnan(values), self.fill, placed)
        flat = points[:, :-2] * ~self.categorical
        points[:, -2] = np.sqrt(np.maximum(self.radius**2 - np.einsum("ij,ij->i", flat, flat), 0))
        return points

    def lower(self, points: np.ndarray) -> np.ndarray:
        """Turn ``points`` back into [case, attribute], in the user's units."""
        codes = np.where(points[:, :-2] == 0, np.nan, points[:, :-2] - 1)
        return np.where(self.categorical, codes, points[:, :-2] / self.scale + self.centre)

    def squared_distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Between the points ``a`` and ``b``, along the last axis. The spare column and any NaN add nothing."""
        gaps = np.abs(a[..., :-1] - b[..., :-1])
        gaps[..., :-1] = np.where(self.categorical, np.sign(gaps[..., :-1]) * self.scale, gaps[..., :-1])
        return np.nansum(gaps * gaps, axis=-1)
