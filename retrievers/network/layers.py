"""The network written out as three layers of threshold neurons."""

from typing import NamedTuple

import numpy as np

from retrievers.network.covers import Covers
from retrievers.network.lift import Lift


class Layer(NamedTuple):
    """A neuron fires when ``weights @ inputs > threshold``. ``weights`` is [neuron, input]."""

    weights: np.ndarray
    thresholds: np.ndarray


class Layers:
    """``covers`` has a neuron for each cover, ``first`` marks the first that fires, ``classes`` ORs them.

    The matrices are dense, and ``first`` is square in the number of covers: this form is for inspection.
    """

    def __init__(self, lift: Lift, covers: Covers) -> None:
        order = covers.in_order()
        centres = covers.centres.values[order]
        self._lift = lift
        self._codes = [np.unique(centres[:, column]) for column in np.flatnonzero(lift.categorical)]
        self._squared_radius = lift.radius[0] ** 2 + (lift.scale[lift.categorical] ** 2).sum() / 2
        weights = self._expanded(centres)
        thresholds = self._squared_radius + weights[:, -1] - covers.squared_radii[order] / 2
        weights[:, -1] = -1
        self.covers = Layer(weights, thresholds)
        self.first = Layer(np.eye(len(order)) - np.tri(len(order), k=-1), np.full(len(order), 0.5))
        owned = covers.labels[order] == np.arange(covers.labels.max() + 1)[:, None]
        self.classes = Layer(owned.astype(float), np.full(len(owned), 0.5))

    def inputs(self, values: np.ndarray) -> np.ndarray:
        """The lifted numbers, the one-hot categories, and how far a case overshoots the sphere (mostly 0)."""
        return self._expanded(self._lift(values))

    def _expanded(self, points: np.ndarray) -> np.ndarray:
        lift = self._lift
        parts = [points[:, :-1][:, np.append(~lift.categorical, True)]]
        for column, codes in zip(np.flatnonzero(lift.categorical), self._codes, strict=True):
            hot = points[:, column, None] == codes
            parts.append(np.column_stack([hot, ~hot.any(axis=1)]) * lift.scale[column] / np.sqrt(2))
        inputs = np.hstack(parts)
        return np.column_stack([inputs, ((inputs**2).sum(axis=1) - self._squared_radius) / 2])
