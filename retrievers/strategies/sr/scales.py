"""Attributes as factors: a number is cut into intervals, and a category keeps its values."""

from typing import NamedTuple

import numpy as np

from retrievers.strategies.sr.factors import Factor
from retrievers.training import Training


class Scale(NamedTuple):
    """One attribute at one granularity. Value 0 is "missing"."""

    column: int
    factor: Factor
    lows: np.ndarray
    highs: np.ndarray


def scale_of(training: Training, column: int, intervals: int) -> Scale:
    """One ``column`` of ``training``: a value for each category, or at most this many ``intervals`` of a number."""
    values = training.values[:, column]
    known = ~np.isnan(values)
    distinct = np.unique(values[known])
    if training.categorical[column]:
        lows = highs = distinct
    else:
        if len(distinct) > intervals:
            ends = np.unique(np.quantile(values[known], np.arange(1, intervals) / intervals, method="lower"))
            below = np.searchsorted(distinct, ends[ends < distinct[-1]])
        else:
            below = np.arange(len(distinct) - 1)
        cuts = distinct[below] / 2 + distinct[below + 1] / 2
        lows, highs = np.append(-np.inf, np.nextafter(cuts, np.inf)), np.append(cuts, np.inf)
    codes = np.where(known, np.searchsorted(highs, values) + 1, 0).astype(np.int32)
    size = len(highs) + 1
    factor = Factor(codes, size, 1 if training.categorical[column] else size)
    return Scale(column, factor, np.append(np.nan, lows), np.append(np.nan, highs))
