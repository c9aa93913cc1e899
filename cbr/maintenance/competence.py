"""Which cases can solve which, found through the index."""

from typing import NamedTuple

import numpy as np

from casebase.progress import chunks
from cbr.tolerance import Tolerance
from retrievers.space import Space

REACH = 32  # the most cases in a reachability set, which keeps the model linear in size


class Competence(NamedTuple):
    """A case is *reached* by its neighbours up to the first that has another solution. It is in their *coverage*."""

    ids: np.ndarray
    reached_by: np.ndarray  # a row for each of ``ids``, padded with 0

    def reachability(self, case_id: int) -> list[int]:
        """The cases that can solve the one with this ``case_id``."""
        return [other for other in self.reached_by[self.ids == case_id].ravel().tolist() if other]

    def coverage(self, case_id: int) -> list[int]:
        """The cases that the one with this ``case_id`` can solve."""
        return list(self.ids[(self.reached_by == case_id).any(axis=1)].tolist())

    def sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each case's reachability set, and of its coverage set."""
        return np.count_nonzero(self.reached_by, axis=1), self._summed(np.ones(len(self.ids)))

    def relative_coverage(self) -> np.ndarray:
        """Each covered case counts in inverse proportion to how many reach it, itself included."""
        shares = 1 / (1 + self.sizes()[0])
        return shares + self._summed(shares)

    def _summed(self, amounts: np.ndarray) -> np.ndarray:
        spread = np.repeat(amounts, self.reached_by.shape[1])
        return np.bincount(self.reached_by.ravel(), spread, minlength=self.ids.max(initial=0) + 1)[self.ids]


def neighbours(space: Space, ids: np.ndarray, k: int) -> np.ndarray:
    """The ids of each case's ``k`` nearest, with progress reported."""
    found, order = np.zeros((len(ids), k), np.int64), space.by_place(ids)
    for part in chunks("Finding neighbours", len(ids), 10_000):
        found[order[part]] = space.neighbours(ids[order[part]], k).ids
    return found


def competence_of(space: Space, tolerance: Tolerance, ids: np.ndarray) -> Competence:
    """The competence of the cases with these ``ids``, among all those of ``space``."""
    near = neighbours(space, ids, REACH)
    return Competence(ids, near * np.logical_and.accumulate(tolerance.solves(near, ids[:, None]), axis=1))


def inverted(rows: np.ndarray) -> dict[int, list[int]]:
    """For each id that occurs in the matrix, the rows that hold it."""
    holders: dict[int, list[int]] = {}
    places = rows.nonzero()
    for row, case_id in zip(places[0].tolist(), rows[places].tolist(), strict=True):
        holders.setdefault(case_id, []).append(row)
    return holders
