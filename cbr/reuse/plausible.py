"""What the cases say a number can be: its range, its sign, and how it is rounded."""

from typing import Any

import numpy as np

from casebase.schema.attributes import Attribute
from casebase.store.cache import Arrays

_MAX_DECIMALS = 8
_MOSTLY = 0.98  # a few numbers with stray digits do not set the precision
_MARGIN = 3  # of the range, over the number of cases: how far outside them an interval may reach


def number_facts(cells: np.ndarray, attribute: Attribute) -> Arrays:
    """What `Plausible` needs to know of a sample's ``cells`` of this ``attribute``."""
    known = cells[~np.isnan(cells)]
    if not len(known):
        return {"facts": np.array([np.nan, np.nan, 0, np.nan, 1])}
    units = known / attribute.kind.unit
    enough = (places for places in range(_MAX_DECIMALS) if np.mean(units.round(places) == units) > _MOSTLY)
    return {"facts": np.array([known.min(), known.max(), known.std(), next(enough, np.nan), len(known)])}


class Plausible:
    """Keeps the answers for a numeric ``attribute`` like the cases of which `number_facts` gave these ``facts``.

    Attributes:
        deviation: The cases' standard deviation.
        step: What their numbers are multiples of, in the user's units; 0 if they are not rounded.
        unit: What one of those units is in cells.
    """

    def __init__(self, attribute: Attribute, facts: Arrays) -> None:
        self._least, self._greatest, self.deviation, self._decimals, self._cases = facts["facts"].tolist()
        self._has_a_sign, self.unit = attribute.is_number, attribute.kind.unit
        self.step = 10.0**-self._decimals if self._decimals == self._decimals else 0.0

    def rounded(self, cells: Any) -> Any:
        """These ``cells``, with as many decimals as the cases have."""
        if not self.step:
            return cells
        steps = 10.0**self._decimals
        return np.rint(cells / self.unit * steps) / steps * self.unit

    def answers(self, cells: np.ndarray, voting: np.ndarray, is_beyond: np.ndarray) -> np.ndarray:
        """``cells``, rounded, and within the range of the cases and of each row's ``voting`` numbers.

        Where a problem ``is_beyond`` the cases, its answer may be too, but keeps their sign.
        """
        least = np.fmin(np.fmin.reduce(voting, axis=1), self._least)
        greatest = np.fmax(np.fmax.reduce(voting, axis=1), self._greatest)
        if np.count_nonzero(is_beyond):
            least, greatest = (
                np.where(is_beyond, self._floor(least), least),
                np.where(is_beyond, np.inf, greatest),
            )
        return np.minimum(np.maximum(self.rounded(cells), least), greatest)

    def intervals(self, ends: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """The ``ends`` of the intervals of some ``answers``, rounded, and not far outside the cases."""
        least, greatest = np.fmin(answers, self._least), np.fmax(answers, self._greatest)
        is_outside = (least < self._least) | (greatest > self._greatest)
        margin = (greatest - least) * np.where(is_outside, 1, _MARGIN / self._cases)
        lows = np.maximum(self.rounded(np.maximum(ends[:, 0], least - margin)), self._floor(least))
        highs = self.rounded(np.minimum(ends[:, 1], greatest + margin))
        return np.column_stack([np.minimum(lows, answers), np.maximum(highs, answers)])

    def _floor(self, least: np.ndarray) -> np.ndarray:
        """The lowest that anything may be, where the cases are at ``least`` this."""
        above_zero = np.fmin(np.fmax(self.rounded(least / 10), self.step), least)
        return np.where(self._has_a_sign & (least >= 0), above_zero, -np.inf)
