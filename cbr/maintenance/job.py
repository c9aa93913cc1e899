"""What a maintenance algorithm is given, and what it returns."""

from typing import NamedTuple

import numpy as np

from cbr.assembly import Assembly
from cbr.tolerance import Tolerance
from retrievers.space import Space

Removals = dict[int, str]  # why each case should go


class Job(NamedTuple):
    """The cases to work on, and how many neighbours, ``k``, have a say. The ``assembly`` answers from them."""

    assembly: Assembly
    space: Space
    ids: np.ndarray  # the cases to consider
    tolerance: Tolerance
    k: int

    def working_space(self, ids: np.ndarray | None = None) -> Space:
        """A space whose index the algorithm may add to and remove from."""
        return self.space.subset(self.ids if ids is None else ids)

    def others(self, kept: np.ndarray) -> np.ndarray:
        """The cases to consider that are not ``kept``."""
        return np.setdiff1d(self.ids, kept)

    def all_but(self, kept: np.ndarray, reason: str) -> Removals:
        """Remove, for one ``reason``, every case that is not ``kept``."""
        return dict.fromkeys(self.others(kept).tolist(), reason)
