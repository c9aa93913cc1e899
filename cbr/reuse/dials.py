"""The few numbers that a vote depends on, and how they are learned."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from cbr.reuse.descent import minimise
from cbr.reuse.settings import ReuseSettings
from cbr.reuse.trend.model import Trend
from retrievers.space import Space

Slopes = dict[str, float | np.ndarray]  # of the loss, by the logarithm of each dial
_WEIGHING = {"sharpness": 1.0, "reach": 1.0, "relevance": 8.0, "trust": 0.5}  # how hard each is pulled back
_LEAST_IMPORTANCE, _HEED, _HANDFUL = 0.3, 0.7, 25
_STEPS, _LEAST_GAIN = 25, 0.02
_FARTHEST = 6.0  # the logarithm of how far a dial can be turned


class Dials(NamedTuple):
    """All are positive, or 0 for a part that is switched off. The defaults are what a tiny case base goes by.

    Attributes:
        sharpness: A voter weighs (distance + reach) ** -sharpness.
        reach: As a share of the farthest voter's distance.
        adjustment: How much of the trend's difference between the problem and a voter is believed.
        caution: How much less a number weighs for being unlike the other voters'.
        vote: The power of a class's share of the vote.
        floor: The share that all classes get between them, so that one without votes keeps a chance.
        trend: How much the trend at the problem counts by itself.
        prose: How much the model of the problem's texts and vectors counts.
        fade: How fast the odds even out as the best match gets farther.
        doubt: How many exact matches the rest of the calculation is worth.
        trust: How much a near case counts for, beyond its vote, when a person has stated its solution.
        relevance: For each problem attribute, how much a difference in it adds to the distance.
    """

    sharpness: float = 4.0
    reach: float = 0.3
    adjustment: float = 0.3
    caution: float = 0.5
    vote: float = 0.7
    floor: float = 0.02
    trend: float = 0.4
    prose: float = 2.0
    fade: float = 0.1
    doubt: float = 2.0
    trust: float = 1.0
    relevance: np.ndarray | None = None

    def to_array(self) -> np.ndarray:
        """The dials as they are cached."""
        return np.hstack([self[:-1], () if self.relevance is None else self.relevance])

    @classmethod
    def from_array(cls, array: np.ndarray) -> Dials:
        """The inverse of `to_array`, for that ``array``."""
        plain, relevance = np.split(array, [len(cls._fields) - 1])
        return cls._make([*plain.tolist(), relevance if len(relevance) else None])


def weighing_dials(
    settings: ReuseSettings, space: Space, trend: Trend | None
) -> tuple[Dials, dict[str, float]]:
    """The dials to start from under these ``settings``, and the pulls on those that weigh the voters of a ``space``.

    An attribute starts out more relevant the more it matters to the ``trend``.
    """
    if not settings.learns:
        return Dials(sharpness=settings.sharpness or 0.0, reach=0.0), {}
    importance = np.ones(len(space.columns.coded))
    if trend:
        importance[trend.columns] = (trend.importance * len(trend.columns) + _LEAST_IMPORTANCE) / (
            1 + _LEAST_IMPORTANCE
        )
    relevance = importance[[part.column for part in space.similarity.parts]] ** _HEED
    # A handful of cases can show that the nearest is often wrong, but not that a farther one would be right.
    firmness = 1 + (_HANDFUL / max(space.columns.count, 1)) ** 2
    return Dials(relevance=relevance), {name: pull * firmness for name, pull in _WEIGHING.items()}


def learned_dials(
    start: Dials, pulls: Mapping[str, float], loss_of: Callable[[Dials], tuple[float, Slopes]]
) -> Dials:
    """Turn the dials that ``pulls`` names, to lower ``loss_of``. Each is pulled back to ``start`` that hard."""
    names = [name for name in pulls if getattr(start, name) is not None]
    sizes = [np.size(getattr(start, name)) for name in names]
    pull = np.repeat([pulls[name] for name in names], sizes)
    stride = 1 / np.sqrt(np.minimum(pull, 4.0))  # so that the loss is about as steep in every direction

    def dials_at(logarithms: np.ndarray) -> Dials:
        factors = np.split(np.exp(logarithms.clip(-_FARTHEST, _FARTHEST)), np.cumsum(sizes)[:-1])
        turned: dict[str, Any] = {}
        for name, factor in zip(names, factors, strict=True):
            turned[name] = getattr(start, name) * (factor if name == "relevance" else float(factor[0]))
        return start._replace(**turned)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        logarithms = point * stride
        loss, slopes = loss_of(dials_at(logarithms))
        slope = np.hstack([slopes[name] for name in names]) + pull * logarithms
        return loss + pull @ logarithms**2 / 2, slope * stride

    return dials_at(minimise(objective, np.zeros(len(pull)), _STEPS, _LEAST_GAIN) * stride)
