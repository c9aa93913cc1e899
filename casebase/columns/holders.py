"""Which cases hold each value of a column, kept up at a cost that does not grow with the cases."""

import numpy as np

from casebase.arrays import with_room
from casebase.columns.matrix import Columns

_FEW = 64  # changes that are quicker to take in one by one than to list all cases again


class Holders:
    """Some cases of ``columns``, at first none, by their code in one ``column``. Those of a code form a chain.

    Attributes:
        counts: [code] how many cases have it.
        first: [code] the first case of its chain, or 0.
        following: [id] the next case of its chain, or 0.
    """

    def __init__(self, columns: Columns, column: int) -> None:
        self._columns, self._column = columns, column
        self.counts, self.first, self.following = np.zeros((3, 1), np.int64)
        self._preceding, self._codes = np.zeros(1, np.int64), np.full(1, -1)

    def update(self, ids: np.ndarray, are_in: np.ndarray) -> np.ndarray:
        """Take in the cases with these distinct ``ids`` as they now are, or let go of them, as ``are_in`` says.

        Returns the codes whose count may differ now, each once.
        """
        columns = self._columns
        size, rows = len(columns.vocabularies[self._column]), int(ids.max(initial=0)) + 1
        self.counts, self.first = with_room(self.counts, size), with_room(self.first, size)
        self.following, self._preceding = with_room(self.following, rows), with_room(self._preceding, rows)
        self._codes = with_room(self._codes, rows, -1)
        old, new = self._codes[ids], np.full(len(ids), -1)
        new[are_in] = np.fmax(columns.values[ids[are_in], self._column], -1)
        self._codes[ids] = new
        if len(ids) > _FEW + columns.count // 32:
            self._chain_all()
        else:
            for case, before, after in zip(ids.tolist(), old.tolist(), new.tolist(), strict=True):
                self._unchain(case, before)
                self._chain(case, after)
        codes = np.union1d(old, new)
        return codes[codes >= 0]

    def _chain_all(self) -> None:
        ids = np.flatnonzero(self._codes >= 0)
        ids = ids[np.argsort(self._codes[ids], kind="stable")]
        codes = self._codes[ids]
        starts_a_chain = np.diff(codes, prepend=-1) != 0
        self.counts = np.bincount(codes, minlength=len(self.counts))
        self.first[:] = 0
        self.first[codes[starts_a_chain]] = ids[starts_a_chain]
        self._preceding[ids] = np.where(starts_a_chain, 0, np.roll(ids, 1))
        self.following[ids] = np.roll(np.where(starts_a_chain, 0, ids), -1)

    def _chain(self, case: int, code: int) -> None:
        if code >= 0:
            self.following[case], self._preceding[case] = self.first[code], 0
            self._preceding[self.first[code]] = case
            self.first[code] = case
            self.counts[code] += 1

    def _unchain(self, case: int, code: int) -> None:
        if code >= 0:
            before, after = self._preceding[case], self.following[case]
            self._preceding[after] = before
            if before:
                self.following[before] = after
            else:
                self.first[code] = after
            self.counts[code] -= 1
