"""Cases as plain vectors, for the strategies that reason with centroids and hyperplanes."""

import warnings

import numpy as np
from attrs import frozen

from casebase.arrays import spread
from retrievers.threads import on_one_thread
from retrievers.training import Training

_MAX_LEVELS = 48  # of one category; rarer values get no dimension of their own
_MAX_DIMENSIONS = 400
# A matrix product rounds differently in batches of different sizes. That must not be what decides a tie.
NOISE = 1e-9


@frozen(eq=False)
class Embedding:
    """Numbers are standardised, and categories one-hot. What a case lacks is NaN in all its dimensions."""

    columns: np.ndarray  # the attribute behind each dimension
    codes: np.ndarray  # the category value that a dimension stands for; NaN for a number
    means: np.ndarray  # [dimension] what is taken off a value
    scales: np.ndarray  # [dimension] what the rest is multiplied by

    @classmethod
    def fit(cls, training: Training) -> Embedding:
        """Choose the dimensions for ``training``, each scaled by its attribute's weight."""
        levels = int(np.clip(_MAX_DIMENSIONS // max(training.categorical.sum(), 1), 2, _MAX_LEVELS))
        dimensions = []
        for column, weight in enumerate(training.weights / training.weights.max()):
            values = training.values[:, column]
            values = values[~np.isnan(values)]
            if not len(values):
                dimensions.append((column, np.nan, 0.0, 1e-150))
            elif training.categorical[column]:
                codes, counts = np.unique(values, return_counts=True)
                common = np.argsort(-counts, kind="stable")[:levels]
                dimensions += [(column, codes[i], counts[i] / len(values), 1.5 * weight) for i in common]
            else:
                deviation = values.std() if np.ptp(values) > 1e-150 else 1.0
                dimensions.append((column, np.nan, values.mean(), weight / deviation))
        columns, codes, means, scales = np.array(dimensions).T
        return cls(columns.astype(np.int64), codes.copy(), means.copy(), scales.copy())

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Turn ``values``, [case, attribute], into vectors, [case, dimension]."""
        raw = np.take(values, self.columns, axis=1)
        np.equal(raw, self.codes, out=raw, where=~np.isnan(raw) & ~np.isnan(self.codes), casting="unsafe")
        raw -= self.means
        raw *= self.scales
        return raw.clip(-1e9, 1e9, out=raw)

    def filled(self, values: np.ndarray) -> np.ndarray:
        """The vectors of ``values``, with the mean for what is missing."""
        vectors = self(values)
        vectors[np.isnan(vectors)] = 0
        return vectors

    def lower(self, vectors: np.ndarray) -> np.ndarray:
        """Back to the user's units; for a category's dimension, the share of that value."""
        return vectors / self.scales + self.means


def squared_distances(vectors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """[vector, centre] the squared distance, over the dimensions that the vector has."""
    given = ~np.isnan(vectors)
    known = np.where(given, vectors, 0)
    return np.maximum((known**2).sum(axis=1)[:, None] - 2 * known @ centres.T + given @ centres.T**2, 0)


def first_least(values: np.ndarray) -> np.ndarray:
    """For each row of ``values``, the first column that is the least but for `NOISE`."""
    least = values.min(axis=1, keepdims=True)
    return (values <= least + NOISE * (1 + np.abs(least))).argmax(axis=1)


def clusters(vectors: np.ndarray, count: int) -> list[np.ndarray]:
    """Part ``vectors`` into at most ``count`` clusters by k-means, and give the rows of each."""
    count = min(count, len(vectors))
    if count <= 1:
        return [np.arange(len(vectors))]
    from sklearn.cluster import KMeans

    with (
        warnings.catch_warnings(action="ignore"),  # fewer distinct cases than clusters is fine here
        on_one_thread("openmp"),  # in a forked process, a team of threads would wait for ever
    ):
        model = KMeans(count, n_init=1, max_iter=20, random_state=0).fit(spread(vectors, 100 * count))
    centres = model.cluster_centers_
    nearest = ((centres**2).sum(axis=1) - 2 * vectors @ centres.T).argmin(axis=1)
    return [np.flatnonzero(nearest == cluster) for cluster in np.unique(nearest)]
