"""Normal clouds and their generators."""

import math
from typing import Any, NamedTuple

import numpy as np

Random = np.random.Generator | None


class Cloud(NamedTuple):
    """A concept: its expectation Ex, entropy En and hyper-entropy He.

    Given a random generator, a method draws En' from N(En, He²). Without, it uses the expected curve.
    """

    ex: float
    en: float
    he: float = 0.0

    @classmethod
    def backward(cls, values: np.ndarray) -> Cloud:
        """Ex = mean, En = sqrt(π/2) mean |x − Ex|, He = sqrt(variance − En²), or 0 if that is negative."""
        mean = float(values.mean())
        en = math.sqrt(math.pi / 2) * float(np.abs(values - mean).mean())
        return cls(mean, en, math.sqrt(max(float(values.var()) - en**2, 0)))

    def forward(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw ``count`` drops: their values, and their certainties."""
        widths = self._width(random, count)
        values = random.normal(self.ex, widths)
        return values, _bell(values - self.ex, widths)

    def certainty(self, values: Any, random: Random = None) -> Any:
        """The X-condition generator: how far each of ``values`` belongs to the concept, from 0 to 1."""
        return _bell(values - self.ex, self._width(random, np.shape(values)))

    def values_at(self, certainty: float, random: Random = None) -> tuple[float, float]:
        """The Y-condition generator: the values below and above Ex that have this ``certainty``."""
        offset = float(self._width(random, ())) * math.sqrt(-2 * math.log(max(certainty, 1e-300)))
        return self.ex - offset, self.ex + offset

    def crossing(self, other: Cloud) -> float:
        """The certainty at which the two expected curves cross between their centres."""
        return float(_bell(self.ex - other.ex, self.en + other.en))

    def _width(self, random: Random, shape: Any) -> Any:
        return self.en if random is None else np.abs(random.normal(self.en, self.he, shape))


def _bell(distance: Any, width: Any) -> Any:
    return np.exp(-0.5 * np.minimum(np.abs(distance) / np.maximum(width, 1e-150), 1e3) ** 2)


def soft_and(certainties: np.ndarray, width: float) -> Any:
    """exp(−Σ (μ − 1)² / 2 width²) over the last axis: a cloud centred on (1, …, 1)."""
    return np.exp(-((certainties - 1) ** 2).sum(axis=-1) / (2 * width**2))


def elastic_decision(
    strength: float, left: Cloud | None, own: Cloud, right: Cloud | None, random: Random = None
) -> int:
    """0 if a rule of this soft-and strength keeps its conclusion, -1 or 1 if a neighbour takes it.

    >>> clouds = Cloud(29, 9.5, 0.113), Cloud(50, 8.4, 0.097), Cloud(85, 10, 0.082)
    >>> elastic_decision(0.6, *clouds), elastic_decision(0.3, *clouds)
    (0, -1)
    """
    if strength >= max((own.crossing(other) for other in (left, right) if other), default=0):
        return 0
    below, above = own.values_at(strength, random)
    to_left = left.certainty(below) if left else -1
    to_right = right.certainty(above) if right else -1
    return -1 if to_left >= to_right else 1
