"""Queries as rows of cells."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np


class Problems(NamedTuple):
    """Queries in the columns' terms.

    Attributes:
        values: [query, position] a cell, or NaN where nothing is asked.
        unseen: By position, the values that no case has. Number i among them gets the cell -1 - i.
    """

    values: np.ndarray
    unseen: Mapping[int, list[Any]] = {}

    def take(self, rows: Any) -> Problems:
        """Some of the queries. ``rows`` is a slice, a mask or positions."""
        return Problems(self.values[rows], self.unseen)
