"""Hyperplanes between two classes, each fitted only where the classes come close."""

import numpy as np

from casebase.arrays import spread
from retrievers.strategies.embedding import squared_distances

_REFITS, _NEWTON_STEPS, _SAMPLE, _RIDGE = 4, 5, 1500, 2.0
Clusters = list[np.ndarray]  # each cluster's vectors, with a last column of ones


def close_opposed_pairs(first: np.ndarray, second: np.ndarray, neighbours: int) -> np.ndarray:
    """Pairs of prototypes that are among each other's nearest of the other class, closest first."""
    distances = squared_distances(first, second)
    ranks = [distances.argsort(axis, kind="stable").argsort(axis) for axis in (0, 1)]
    pairs = np.argwhere((ranks[0] < neighbours) & (ranks[1] < neighbours))
    return pairs[np.argsort(distances[pairs[:, 0], pairs[:, 1]], kind="stable")]


def hyperplanes(first: Clusters, second: Clusters, neighbours: int, limit: int) -> np.ndarray:
    """Rows w with w·x > 0 on the first class's side, until every close opposed pair is separated."""
    ours, theirs = (np.array([cluster.mean(axis=0) for cluster in side]) for side in (first, second))
    pairs = close_opposed_pairs(ours, theirs, neighbours)
    planes: list[np.ndarray] = []
    while len(pairs) and len(planes) < limit:
        a, b = ours[pairs[0, 0]], theirs[pairs[0, 1]]
        plane, taken = np.append((a - b)[:-1], (b @ b - a @ a) / 2), np.zeros(len(pairs), bool)
        for _ in range(_REFITS):
            separated = (ours[pairs[:, 0]] @ plane > 0) & (theirs[pairs[:, 1]] @ plane < 0)
            separated[0] = True  # so that every hyperplane settles a pair
            if (separated == taken).all():
                break
            taken = separated
            near = (
                np.concatenate([side[i] for i in set(pairs[taken, end].tolist())])
                for end, side in enumerate((first, second))
            )
            plane = boundary(*near)
        planes.append(plane)
        pairs = pairs[~taken]
    return np.array(planes)


def boundary(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Minimise the squared hinge loss: least squares, again and again, on the cases inside the margin.

    It is a few small solves. A general solver's overhead would dominate hundreds of class pairs.
    """
    signed = spread(np.concatenate([first, -second]), max(_SAMPLE, 60 * first.shape[1]))
    ridge = np.diag(np.append(np.full(signed.shape[1] - 1, _RIDGE), 1e-3))
    active, plane = signed, np.zeros(signed.shape[1])
    for _ in range(_NEWTON_STEPS):
        plane = np.linalg.solve(active.T @ active + ridge, active.sum(axis=0))
        inside = signed[signed @ plane < 1]
        if len(inside) in (0, len(active)):
            break
        active = inside
    return plane
