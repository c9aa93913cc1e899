"""Limited-memory BFGS. Importing scipy's takes longer than all the learning that a small table needs."""

from collections import deque
from collections.abc import Callable

import numpy as np

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]  # a point's loss, and its gradient
_MEMORY, _HALVINGS = 8, 8


def minimise(objective: Objective, start: np.ndarray, steps: int, least_gain: float) -> np.ndarray:
    """The best point within these ``steps`` of ``start``. A step that gains under ``least_gain`` is the last.

    >>> minimise(lambda x: (float((x[0] - 3) ** 2), 2 * (x - 3)), np.zeros(1), 10, 1e-9).round(6).tolist()
    [3.0]
    """
    point = start
    loss, slope = objective(point)
    history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        step = _direction(slope, history)
        for _ in range(_HALVINGS):
            new_loss, new_slope = objective(point + step)
            if new_loss <= loss + 1e-4 * (slope @ step):
                break
            step = step / 3
        else:
            break
        gain, bend = loss - new_loss, new_slope - slope
        point, loss, slope = point + step, new_loss, new_slope
        if gain < least_gain and history:
            break
        if step @ bend > 1e-12:
            history.append((step, bend))
    return point


def _direction(slope: np.ndarray, history: deque[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Downhill, bent by the curvature that the earlier steps showed."""
    if not history:
        return -slope / max(float(np.linalg.norm(slope)), 1.0)
    direction, parts = -slope, []
    for step, bend in reversed(history):
        parts.append(step @ direction / (step @ bend))
        direction = direction - parts[-1] * bend
    step, bend = history[-1]
    direction = direction * (step @ bend / (bend @ bend))
    for (step, bend), part in zip(history, reversed(parts), strict=True):
        direction = direction + step * (part - bend @ direction / (step @ bend))
    return direction
