"""Make a set of hyperplanes work together: each is fitted again where it decides, and the idle ones go.

A plane that was fitted between two small clusters also cuts through all the others. Left so, several planes do
worse on new cases than one.
"""

import numpy as np

from casebase.arrays import spread
from retrievers.strategies.embedding import NOISE
from retrievers.strategies.piecewise.local_training import boundary

_PASSES, _SAMPLE = 3, 4000
_PRICE = 1.0  # of a plane, in misjudged cases


def region_codes(vectors: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """For each vector, a bit for each plane that has it on its positive side."""
    return (vectors @ planes.T > NOISE) @ (1 << np.arange(len(planes)))


def refined(planes: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Better ``planes``, and no more of them, between the vectors of the ``first`` class and the ``second``."""
    rows = spread(np.arange(len(first) + len(second)), _SAMPLE)
    vectors, is_first = np.concatenate([first, second])[rows], rows < len(first)
    for _ in range(_PASSES):
        before = _pruned(planes, vectors, is_first, NOISE)
        planes = _refitted(before, vectors, is_first)
        if np.array_equal(planes, before):
            break
    return _pruned(planes, vectors, is_first, _PRICE)


def _tally(codes: np.ndarray, is_first: np.ndarray, planes: int) -> np.ndarray:
    """[code, class] the number of cases, with the second class before the first."""
    return np.bincount(2 * codes + is_first, minlength=2 << planes).reshape(-1, 2)


def _error(tally: np.ndarray) -> float:
    """The squared error of judging each case by the others in its region. A region of one case earns nothing."""
    cases = np.maximum(tally[:, :1] + tally[:, 1:], 1)
    return float((tally * (1 - (tally - 0.5) / cases) ** 2).sum())


def _pruned(planes: np.ndarray, vectors: np.ndarray, is_first: np.ndarray, price: float) -> np.ndarray:
    """Drop the least useful plane for as long as that adds less than ``price`` to the error."""
    tally = _tally(region_codes(vectors, planes), is_first, len(planes))
    while len(planes) > 1:
        # Without a plane, the regions whose codes differ only in its bit are one.
        merged = [tally.reshape(-1, 2, 1 << bit, 2).sum(axis=1).reshape(-1, 2) for bit in range(len(planes))]
        errors = np.array([_error(each) for each in merged])
        idlest = np.flatnonzero(errors <= errors.min() + NOISE)[-1]
        if errors[idlest] > _error(tally) + price:
            break
        planes, tally = np.delete(planes, idlest, axis=0), merged[idlest]
    return planes


def _refitted(planes: np.ndarray, vectors: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """Fit each plane in turn to the cases that would get the other class on its other side."""
    planes = planes.copy()
    for place in range(len(planes)):
        codes, bit = region_codes(vectors, planes), 1 << place
        tally = _tally(codes, is_first, len(planes))
        leaders = np.sign(tally[:, 1] - tally[:, 0])
        above, below = leaders[codes | bit], leaders[codes & ~bit]
        decides, belongs_above = above * below < 0, (above > 0) == is_first
        upper, lower = vectors[decides & belongs_above], vectors[decides & ~belongs_above]
        if len(upper) and len(lower):
            planes[place] = boundary(upper, lower)
    return planes
