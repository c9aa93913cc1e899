"""The scale on which a numeric solution is adjusted and averaged. On that of logarithms, effects multiply."""

from typing import NamedTuple

import numpy as np


class Scale(NamedTuple):
    """A number to this ``power``, with 0 for its logarithm.

    Below ``floor`` the scale goes straight on, so that it holds any number that is retained later.

    >>> scale = Scale(0.0, 1.0)
    >>> scale.back(scale.of(np.array([-3.0, 1.0, 100.0]))).round(9).tolist()
    [-3.0, 1.0, 100.0]
    """

    power: float = 1.0
    floor: float = 1.0

    def of(self, numbers: np.ndarray) -> np.ndarray:
        """Where these ``numbers`` lie on the scale."""
        if self.power == 1:
            return numbers
        ratios = numbers / self.floor
        above = np.maximum(ratios, 1)
        bent = (above**self.power - 1) / self.power if self.power else np.log(above)
        return bent + np.minimum(ratios - 1, 0)

    def back(self, places: np.ndarray) -> np.ndarray:
        """The numbers that lie at these ``places``."""
        if self.power == 1:
            return places
        above = np.maximum(places, 0)
        ratios = (
            (above * self.power + 1) ** (1 / self.power) if self.power else np.exp(np.minimum(above, 300))
        )
        return (ratios + np.minimum(places, 0)) * self.floor


def scales_for(numbers: np.ndarray) -> list[Scale]:
    """The scales that may suit these ``numbers``."""
    if numbers.min() < 0 or numbers.max() <= 0:
        return [Scale()]
    floor = float(numbers[numbers > 0].min()) / 2
    return [Scale(), Scale(0.5, floor), Scale(0.0, floor)]
