"""Background bases: IBBE builds them, and `reach` says how far a base must be scaled to take a point in."""

import numpy as np

from retrievers.kernels.compiled import helper, kernel
from retrievers.strategies.embedding import squared_distances

_ROUNDING = 1e-9
_FEWEST_FENCED = 8  # distinct distances; fewer say too little about what is far


def fence(points: np.ndarray) -> float:
    """The distance from the centroid of ``points`` beyond which one is far out, by Tukey's rule."""
    distances = np.unique(np.linalg.norm(points - points.mean(axis=0), axis=1))
    if len(distances) < _FEWEST_FENCED:
        return np.inf
    lower, upper = np.quantile(distances, [0.25, 0.75])
    return float(upper + 3 * (upper - lower))


def drawn_in(points: np.ndarray, radius: float) -> np.ndarray:
    """``points``, with those farther than ``radius`` from their centroid moved in to it.

    A base holds the whole ball between its centroid and each of its points. So one stray case, such as a typing
    error, would claim half of the space for its class.
    """
    centroid = points.mean(axis=0)
    distances = np.linalg.norm(points - centroid, axis=1)
    far, moved = distances > radius, points.copy()
    moved[far] = centroid + (points[far] - centroid) * (radius / distances[far, None])
    return moved


def background_base(points: np.ndarray, start: int = 2, limit: int = 64) -> np.ndarray:
    """Run IBBE over the points in order. The result, like ``points``, is [point, dimension].

    The first ``start`` points enter untested. Past ``limit``, the base point nearest the middle gives way.

    >>> background_base(np.array([[1, 3], [1, 1], [2, 4], [2, 3], [4, 2], [3, 1]])).tolist()
    [[1.0, 3.0], [1.0, 1.0], [2.0, 4.0], [4.0, 2.0], [3.0, 1.0]]
    """
    return grown(np.zeros((0, points.shape[1])), points, start, limit)


def grown(base: np.ndarray, points: np.ndarray, start: int, limit: int) -> np.ndarray:
    """The base after IBBE has seen these further points."""
    room = np.zeros((limit + 1, points.shape[1]))
    room[: len(base)] = base
    products = room @ room.T
    size = _absorb(
        room, products, products.sum(axis=1), len(base), np.ascontiguousarray(points, float), start
    )
    return room[:size]


@helper
def _is_interior(products: np.ndarray, sums: np.ndarray, size: int, x: int) -> bool:
    """Whether (b − x)·(o − x) ≤ 0 for another base point b, where o is the mean of the others.

    The paper's strict inequality would keep o itself, and every copy of a base point.
    """
    x_x, others = products[x, x], size - 1
    o_x = (sums[x] - x_x) / others
    for b in range(size):
        if b != x and (sums[b] - products[x, b]) / others - products[x, b] - o_x + x_x <= _ROUNDING:
            return True
    return False


@helper
def _holds_extreme(base: np.ndarray, size: int, x: int) -> bool:
    for column in range(base.shape[1]):
        below = above = False
        for b in range(size):
            below |= base[b, column] < base[x, column]
            above |= base[b, column] > base[x, column]
        if below != above:
            return True
    return False


@helper
def _drop(base: np.ndarray, products: np.ndarray, sums: np.ndarray, size: int, x: int) -> int:
    """The last point takes the place of ``x``."""
    last = size - 1
    for b in range(size):
        sums[b] -= products[x, b]
    for b in range(last):
        products[x, b] = products[b, x] = products[last, b]
    products[x, x], sums[x] = products[last, last], sums[last]
    for column in range(base.shape[1]):
        base[x, column] = base[last, column]
    return last


@kernel
def _absorb(
    base: np.ndarray, products: np.ndarray, sums: np.ndarray, size: int, points: np.ndarray, start: int
) -> int:
    """``products`` holds the base points' inner products and ``sums`` its row sums, so a test is linear in size."""
    for row in range(len(points)):
        new, size = size, size + 1
        sums[new] = 0.0
        for column in range(base.shape[1]):
            base[new, column] = points[row, column]
        for b in range(size):
            product = 0.0
            for column in range(base.shape[1]):
                product += base[b, column] * base[new, column]
            products[b, new] = products[new, b] = product
            sums[new] += product
            if b != new:
                sums[b] += product
        if size <= start:
            continue
        if _is_interior(products, sums, size, new):
            size = _drop(base, products, sums, size, new)
            continue
        for b in range(new - 1, -1, -1):
            if size > 2 and _is_interior(products, sums, size, b) and not _holds_extreme(base, size, b):
                size = _drop(base, products, sums, size, b)
        if size == len(base):
            inmost = 0
            for b in range(size):
                if products[b, b] - 2 * sums[b] / size < products[inmost, inmost] - 2 * sums[inmost] / size:
                    inmost = b
            size = _drop(base, products, sums, size, inmost)
    return size


def reach(vectors: np.ndarray, centroids: np.ndarray, bases: list[np.ndarray]) -> np.ndarray:
    """g(x) = |x − O|² / max (x − O)·(b − O): the least λ at which each λ-base O + λ(b − O) holds each vector.

    The result is [vector, base]. A dimension that a vector lacks takes the centroid's value.
    """
    sizes = [len(base) for base in bases]
    origins = np.repeat(centroids, sizes, axis=0)
    spokes = np.concatenate(bases) - origins
    given = ~np.isnan(vectors)
    along = np.where(given, vectors, 0) @ spokes.T
    along -= (origins * spokes).sum(axis=1) if given.all() else given @ (origins * spokes).T
    longest = np.maximum.reduceat(along, np.cumsum([0, *sizes[:-1]]), axis=1)
    squared = squared_distances(vectors, centroids)
    scaled = np.divide(squared, longest, out=np.full(squared.shape, np.inf), where=longest > _ROUNDING)
    return np.where(squared <= _ROUNDING, 0, scaled)
