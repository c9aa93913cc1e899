"""Find stray values: the few that lie so far from the rest that they stretch its range tenfold.

They come in two forms. *Loners* lie beyond a wide gap, as the year 0 does among 2005 to 2020. A *trail* is many
values that are scattered far and thinly, as when some rows have an engine's size for their year. The rare ones of a
flag, the end of a heavy tail and a second cluster are neither.

Below, ``values`` are sorted and none is missing. What is written for the high end serves the low one on their mirror
image.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from casebase.schema.attributes import Attribute

_STRETCH = 10
_SMALL_TABLE = 20  # below this many values, chance alone leaves wide gaps, so the stretch must be greater
_LEAST_DISTINCT = 4  # fewer values than this have no range to speak of
_GAP = 3  # between the rest and the nearest loner, in ranges of the rest
_TAIL, _TAIL_STEPS = 10, 6  # see `_ends_a_heavy_tail`
_FENCE, _LEAST_TRAIL, _TRAIL_REACH = 3, 10, 12  # see `_trail`


class Usual(NamedTuple):
    """The least and the greatest of the values that are not strays, on the attribute's number line."""

    low: float
    high: float

    def excludes(self, numbers: np.ndarray) -> np.ndarray:
        """For each of ``numbers``, whether it is a stray."""
        return (numbers < self.low) | (numbers > self.high)

    def range_for(self, attribute: Attribute) -> int | float:
        """The ``range`` that the model should give ``attribute``."""
        width = float(f"{(self.high - self.low) / attribute.kind.unit:.6g}")
        return int(width) if width.is_integer() and width < 1e15 else width


def usual_values(numbers: np.ndarray) -> Usual | None:
    """Where ``numbers`` lie but for their strays, or None if they have none. NaN is a missing value.

    >>> usual_values(np.array([2005, 2006, 2019, 2020, 0]))
    Usual(low=2005.0, high=2020.0)
    >>> usual_values(np.array([1, 3, 10, 40, 200, 900])) is None
    True
    """
    values = np.sort(numbers)
    values = values[: np.searchsorted(values, np.inf)]  # NaN sorts last
    if len(values) <= _LEAST_DISTINCT:
        return None
    rest = _without_loners(_inner(values, _trail(_mirrored(values)), _trail(values)))
    if _stretches(values, rest, _STRETCH):
        return Usual(float(rest[0]), float(rest[-1]))
    return None


def _mirrored(values: np.ndarray) -> np.ndarray:
    return -values[::-1]


def _inner(values: np.ndarray, below: int, above: int) -> np.ndarray:
    return values[below : len(values) - above]


def _distinct(values: np.ndarray) -> np.ndarray:
    return values[np.append(True, values[1:] != values[:-1])]


def _repeats(values: np.ndarray, value: float) -> int:
    """How often one of the values occurs after its first time."""
    return int(np.searchsorted(values, value, "right") - np.searchsorted(values, value)) - 1


def _stretches(values: np.ndarray, rest: np.ndarray, factor: float) -> bool:
    """Whether the ``rest`` has a range of its own, and all the values have one ``factor`` times as wide."""
    width = rest[-1] - rest[0]
    return 0 < factor * width <= values[-1] - values[0] and len(_distinct(rest)) >= _LEAST_DISTINCT


def _trail(values: np.ndarray) -> int:
    """How many of the greatest values are a trail, if those beyond Tukey's outer fence are one.

    Most of an honest tail stays near the fence: with a power law of index 1, half is within twice its distance.
    A cluster lies far off, but does not reach back toward the rest.
    """
    lower, median, upper = (values[len(values) * quarter // 4] for quarter in (1, 2, 3))
    fence = upper + _FENCE * (upper - lower)
    reaches = values[np.searchsorted(values, fence, "right") :] - median
    if lower == upper or not _LEAST_TRAIL <= len(reaches) <= len(values) // 10:
        return 0
    near, typical = reaches[len(reaches) // 5], reaches[len(reaches) // 2]
    far = _TRAIL_REACH * (fence - median)
    reaches_back = near < min(far, typical / 2)
    return len(reaches) if typical >= far and reaches_back else 0


def _without_loners(values: np.ndarray) -> np.ndarray:
    """The narrowest rest that a few loners leave, or all the values."""
    # The commonest value of a mostly-zero column says nothing of how far the others may lie, so it counts once.
    count = len(values) - _repeats(values, values[len(values) // 2])
    most_cases, most_mistakes = count // 5, max(1, min(3, count // 10), math.isqrt(count) // 3)
    # A placeholder such as 0 or 9999 is one mistake, however many cases have it.
    low_repeats, high_repeats = _repeats(values, values[0]), _repeats(values, values[-1])
    most_below = min(most_mistakes + low_repeats, most_cases)
    most_above = min(most_mistakes + high_repeats, most_cases)
    belows = _cuts(_mirrored(values)[most_above:], most_below)
    aboves = _cuts(values[most_below:], most_above)
    stretch = _STRETCH * max(1, _SMALL_TABLE / count)
    for below, above in sorted(product(belows, aboves), key=sum, reverse=True):
        rest = _inner(values, below, above)
        mistakes = max(below - low_repeats, 0) + max(above - high_repeats, 0)
        if mistakes > most_mistakes or below + above > most_cases or not _stretches(values, rest, stretch):
            continue
        low_end_holds = not below or _stands_apart(_mirrored(rest), -values[below - 1])
        if low_end_holds and (not above or _stands_apart(rest, values[-above])):
            return rest
    return values


def _cuts(values: np.ndarray, most: int) -> list[int]:
    """How many of the greatest values may be loners: none, or all beyond a wide gap, up to ``most``."""
    outermost = values[::-1][: most + 1]
    gaps, ranges = outermost[:-1] - outermost[1:], outermost[1:] - values[0]
    wide = np.flatnonzero((gaps > 0) & (gaps >= _GAP * ranges))
    return [0, *(wide + 1).tolist()]


def _stands_apart(rest: np.ndarray, value: float) -> bool:
    """Whether a greater ``value`` is no part of the ``rest``."""
    return value - rest[-1] >= _GAP * (rest[-1] - rest[0]) and not _ends_a_heavy_tail(_distinct(rest), value)


def _ends_a_heavy_tail(distinct: np.ndarray, value: float) -> bool:
    """Whether the ``distinct`` values thin out so that this ``value`` is no surprise as the next.

    On a log scale, the last step of a power-law tail is about as long as the mean excess of the values before it,
    which is Hill's estimator. It is seldom several times as long.
    """
    origin = distinct[len(distinct) // 5]  # not the least, which may be the end of another tail
    tail = np.log(distinct[-1 - min(_TAIL, len(distinct) // 3) :] - origin)
    usual_step = (tail[1:] - tail[0]).mean()
    return bool(math.log(value - origin) - tail[-1] < _TAIL_STEPS * usual_step)
