"""From an attribute's values to a few named concepts: the cloud transform, then concept promotion."""

import math
from itertools import pairwise

import numpy as np

from retrievers.strategies.cloud.clouds import Cloud

_BINS, _MAX_CLOUDS, _LEFT_OVER = 128, 24, 0.02
_NAMES = {
    1: "usual",
    2: "low,high",
    3: "low,medium,high",
    4: "very low,low,high,very high",
    5: "very low,low,medium,high,very high",
    6: "lowest,very low,low,high,very high,highest",
    7: "lowest,very low,low,medium,high,very high,highest",
}
MAX_CONCEPTS = max(_NAMES)


def concept_names(count: int) -> list[str]:
    """The words for an attribute that has ``count`` concepts, from low to high."""
    return _NAMES[count].split(",")


def cloud_transform(values: np.ndarray, widest: float = math.inf) -> list[tuple[Cloud, float]]:
    """Write a distribution as a sum of clouds with their shares, by taking off its highest peak in turn.

    ``widest`` caps a cloud's En.
    """
    low, high = np.quantile(values, [0.005, 0.995])
    if high - low <= 1e-12 * abs(high):
        return [(Cloud(float(low), 0.0), 1.0)]
    step = (high - low) / (_BINS - 1)
    places = np.arange(-16, _BINS + 16)
    counts = np.bincount(
        np.rint((values.clip(low, high) - low) / step).astype(int) + 16, minlength=len(places)
    )
    left = np.convolve(counts, Cloud(0, 2.5).certainty(np.arange(-10, 11)), "same")
    left = left / left.sum()
    clouds: list[tuple[Cloud, float]] = []
    while left.sum() > _LEFT_OVER and len(clouds) < _MAX_CLOUDS:
        peak = int(left.argmax())
        # A normal curve falls to exp(-1/2) of its height at a distance of En.
        fallen = np.abs(np.flatnonzero(left < left[peak] * math.exp(-0.5)) - peak)
        width = min(max(fallen.min(initial=_BINS) - 0.5, 1.0), max(widest / step, 1.0))
        taken = np.minimum(left[peak] * Cloud(places[peak], width).certainty(places), left)
        clouds.append((Cloud(float(low + places[peak] * step), float(width * step)), float(taken.sum())))
        left -= taken
    return sorted(clouds)


def promote(clouds: list[tuple[Cloud, float]], count: int) -> list[Cloud]:
    """Merge the closest neighbours, by Ward's criterion, until ``count`` are left."""
    clouds = list(clouds)
    while len(clouds) > count:
        costs = [m * n / (m + n) * (a.ex - b.ex) ** 2 for (a, m), (b, n) in pairwise(clouds)]
        place = int(np.argmin(costs))
        (a, m), (b, n) = clouds[place : place + 2]
        ex = (m * a.ex + n * b.ex) / (m + n)
        en = math.sqrt((m * (a.en**2 + (a.ex - ex) ** 2) + n * (b.en**2 + (b.ex - ex) ** 2)) / (m + n))
        clouds[place : place + 2] = [(Cloud(ex, en), m + n)]
    return [cloud for cloud, _ in clouds]


def certainties(
    concepts: list[Cloud], values: np.ndarray, random: np.random.Generator | None = None
) -> np.ndarray:
    """A column for each concept. The outer two are half clouds: nothing is too low to be "low"."""
    inside = values.clip(concepts[0].ex, concepts[-1].ex)
    return np.column_stack([concept.certainty(inside, random) for concept in concepts])


def concepts_of(values: np.ndarray, count: int) -> list[Cloud]:
    """At most ``count`` concepts for ``values``, from low to high. With few distinct values, each is a concept."""
    distinct = np.unique(values)
    if len(distinct) <= count:
        gaps = np.diff(distinct, prepend=-np.inf, append=np.inf)
        widths = np.minimum(gaps[:-1], gaps[1:]) / 2 if len(distinct) > 1 else [0.0]
        return [Cloud(float(value), float(width)) for value, width in zip(distinct, widths, strict=True)]
    # The cap on width makes even a single bell give several concepts.
    concepts = promote(cloud_transform(values, float(values.std()) / count), count)
    # Widen each to half the way to its nearer neighbour, so that no value falls between all concepts.
    gaps = np.diff([concept.ex for concept in concepts], prepend=-np.inf, append=np.inf)
    reach = np.minimum(gaps[:-1], gaps[1:]) / 2 if len(concepts) > 1 else [0.0]
    concepts = [
        concept._replace(en=max(concept.en, float(least)))
        for concept, least in zip(concepts, reach, strict=True)
    ]
    owners = certainties(concepts, values).argmax(axis=1)
    for place, concept in enumerate(concepts):
        if len(own := values[owners == place]):
            # En is at least as uncertain as any deviation estimated from this many values.
            he = max(Cloud.backward(own).he, concept.en / math.sqrt(2 * len(own)))
            concepts[place] = concept._replace(he=min(he, concept.en / 3))
    return concepts
