"""What an index of one attribute's values offers the search that it leads."""

from typing import Any, Protocol

import numpy as np

from retrievers.indexes.leading.contest import Contest


class ValueIndex(Protocol):
    """Finds the values that are most like a query's."""

    def follow(self) -> None:
        """Take in what has changed in its scorer."""

    def ceilings(self, encoded: Any) -> np.ndarray:
        """For each value, the most that its similarity to one ``encoded`` query can be."""

    def search(self, contest: Contest, encoded: Any, rows: slice, probes: int) -> int:
        """Hold the ``contest`` for these ``rows`` of the ``encoded`` queries. Returns how many values it read.

        With ``probes``, an index that has covers reads only that many of the nearest, and may miss a match.
        """
