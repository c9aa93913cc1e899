"""Learn a weight and a shape for each attribute, so that a case's near neighbours have its solution.

Each sampled case picks among its candidate neighbours with a chance that falls exponentially with distance
(neighbourhood components analysis). L-BFGS then makes the picks as right as it can.
"""

from typing import NamedTuple

import numpy as np

_ITERATIONS = 40
_SOFT, _SOFT_PULL = 3.0, 3.0
# Toward equal weights and the plain measure, in cases' worth of evidence.
_WEIGHT_PULL, _SHAPE_PULL = (
    0.5,
    2.0,
)


class Pairs(NamedTuple):
    """Sampled cases against their candidates. Attributes come first, so that each is one stretch of memory."""

    losses: np.ndarray  # [attribute, case, candidate] under the plain measure
    alternatives: dict[int, np.ndarray]  # for some categories: the losses under the value-difference table
    usable: np.ndarray  # [case, candidate]
    outcomes: np.ndarray  # whether the candidate has the class; or its likeness; or its error for a number
    numeric: bool


class Metric(NamedTuple):
    """``shapes`` is, for a number, the log of how much its range shrinks; for a category, the table's share."""

    log_weights: np.ndarray
    shapes: np.ndarray
    log_sharpness: float


def learn_metric(pairs: Pairs, start: Metric, free: np.ndarray, scalable: np.ndarray) -> Metric:
    """``free`` marks the weights that may change, and ``scalable`` the numbers whose range may."""
    from scipy.optimize import minimize

    count = len(free)
    bounds = [
        (-8, 6) if is_free else (value, value) for is_free, value in zip(free, start.log_weights, strict=True)
    ]
    bounds += [(0, 1) if place in pairs.alternatives else (0, 6 * scalable[place]) for place in range(count)]
    result = minimize(
        _objective,
        np.hstack(start),
        (pairs, free),
        "L-BFGS-B",
        jac=True,
        bounds=[*bounds, (-2, 12)],
        options={"maxiter": _ITERATIONS, "ftol": 1e-5},
    )
    return Metric(result.x[:count], result.x[count:-1], float(result.x[-1]))


def _objective(parameters: np.ndarray, pairs: Pairs, free: np.ndarray) -> tuple[float, np.ndarray]:
    count, cases = len(free), len(pairs.usable)
    log_weights, shapes = parameters[:count], parameters[count:-1]
    weights = (np.exp(log_weights + parameters[-1]) / count).astype(np.float32)
    losses = np.empty_like(pairs.losses)
    for place, (plain, shape) in enumerate(zip(pairs.losses, shapes.tolist(), strict=True)):
        if place in pairs.alternatives:
            losses[place] = plain + shape * (pairs.alternatives[place] - plain)
        else:
            np.minimum(plain * np.float32(np.exp(shape)), 1, out=losses[place])
    distances = np.where(pairs.usable, np.tensordot(weights, losses, 1), np.inf)
    chances = np.exp(np.maximum(distances.min(axis=1, keepdims=True) - distances, -60)) * pairs.usable
    chances /= chances.sum(axis=1, keepdims=True)
    expected = (chances * pairs.outcomes).sum(axis=1, keepdims=True)
    if pairs.numeric:
        costs = np.sqrt(expected**2 + 0.01)
        slopes = expected / costs
    else:
        costs, slopes = -np.log(expected + 0.02), -1 / (expected + 0.02)
    pull = (slopes * chances * (expected - pairs.outcomes)).astype(np.float32).ravel()  # d cost / d distance
    flat = losses.reshape(count, -1)
    by_weight = (flat @ pull) * weights
    by_shape = np.zeros(count)
    for place in range(count):
        if place in pairs.alternatives:
            by_shape[place] = weights[place] * (
                (pairs.alternatives[place] - pairs.losses[place]).ravel() @ pull
            )
        else:
            by_shape[place] = weights[place] * ((flat[place] * (flat[place] < 1)) @ pull)
    spread = (log_weights - log_weights.mean()) * free
    drift = np.array([0.0 if place in pairs.alternatives else shape for place, shape in enumerate(shapes)])
    value = costs.sum(dtype=float) + _WEIGHT_PULL * spread @ spread + _SHAPE_PULL * drift @ drift
    gradient = np.hstack(
        [
            by_weight + 2 * _WEIGHT_PULL * (spread - spread.sum() / count),
            by_shape + 2 * _SHAPE_PULL * drift,
            by_weight.sum(),
        ]
    )
    # Left alone, the picks harden into single neighbours, and the gradient vanishes.
    hardness = max(parameters[-1] + log_weights.mean() - _SOFT, 0)
    value += _SOFT_PULL * hardness**2
    gradient[:count] += 2 * _SOFT_PULL * hardness / count
    gradient[-1] += 2 * _SOFT_PULL * hardness
    return value / cases, gradient / cases
