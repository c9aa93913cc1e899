"""The cases to learn from, in an order that depends on what they say and not on where they are stored."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import xxhash

from casebase.columns.conditions import Condition
from casebase.columns.matrix import Columns
from casebase.store.cache import Arrays
from cbr.reuse.trend.terms import OFTEN_BLANK

FOLDS = 5  # of an evaluation that leaves cases out
WHOLE, HALF, FEW = KINDS = range(3)  # of problem, by how many of the attributes it gives
_LEAST_SHARES = 0.75, 0.3  # of the attributes, for a whole problem and for half of one
_SAMPLE, _SAMPLE_CELLS, _TRIAL, _ROUNDS = 12_000, 1_500_000, 1500, 4
_MAX_KEYED_CELLS = 2_000_000


def fold_of(ids: np.ndarray) -> np.ndarray:
    """The fold of each of these ``ids``. They are mixed, since a file's classes may come in a rhythm."""
    return (_mixed(ids.astype(np.uint64)) % np.uint64(FOLDS)).astype(np.int64)


class Sample:
    """Some of the cases of ``columns`` that pass the ``usable`` filters, and are not of the fold ``without``.

    Their order is as good as random. It follows from their cells in ``compared`` and in the solutions.
    """

    def __init__(
        self, columns: Columns, compared: np.ndarray, usable: tuple[Condition, ...], without: int | None
    ) -> None:
        self._columns, self._compared, self.usable, self.without = columns, compared, usable, without

    @cached_property
    def keys(self) -> np.ndarray:
        """By id, the number that the cases are ordered by."""
        columns, ids = self._columns, self._columns.ids()
        telling = [*self._compared.tolist(), *columns.schema.solution_positions]
        if len(ids) * len(telling) > _MAX_KEYED_CELLS:  # the documents' own hashes cost nothing
            own = columns.feed.fingerprints[ids]
        else:
            own = np.zeros(len(ids), np.uint64)
            for column in telling:
                own = _mixed(own + _hashed(columns, column, columns.values[ids, column]))
        keys = np.zeros(len(columns.values), np.uint64)
        keys[ids] = _mixed(own + _copy_numbers(own))
        return keys

    @cached_property
    def ids(self) -> np.ndarray:
        """The cases, in order."""
        columns, ids = self._columns, self._columns.ids()
        for condition in self.usable:
            ids = ids[condition.holds(columns.values[ids, condition.column])]
        if self.without is not None:
            ids = ids[fold_of(ids) != self.without]
        size = min(_SAMPLE, max(_TRIAL, _SAMPLE_CELLS // len(columns.coded)))
        if len(ids) > size:
            ids = ids[np.argpartition(self.keys[ids], size)[:size]]
        ids = ids[np.argsort(self.keys[ids])]
        return ids[columns.support[ids] > 0]


class Survey(NamedTuple):
    """What a sample shows of the problems, and which of its cases the lessons are learned on.

    Attributes:
        tried: The ids of the cases that are left out in a trial.
        fits: For each of those, the fit of the trend that has not seen it.
        often_blank: By column, whether having no value is common.
        least_given: How many attributes a `WHOLE` problem gives at least, and how many `HALF` of one does.
        cutoff: Where age counts, the time after which the tried cases lie and before which all others do. Else NaN.
    """

    tried: np.ndarray
    fits: np.ndarray
    often_blank: np.ndarray
    least_given: np.ndarray
    cutoff: np.ndarray

    def kinds(self, given: np.ndarray) -> np.ndarray:
        """The kind of each problem, by the number of attributes that it has ``given``."""
        return (given[:, None] < self.least_given).sum(axis=1)

    def lacking(self, ids: np.ndarray, times: np.ndarray | None) -> list[np.ndarray]:
        """For each fit of the trend, which of the sample's ``ids`` it must not see. ``times`` are theirs."""
        nothing = np.zeros(len(ids), bool)
        if times is not None and not np.isnan(self.cutoff[0]):
            return [times > self.cutoff[0], nothing]
        rounds = [np.isin(ids, self.tried[self.fits == fit]) for fit in range(self.fits.max(initial=0) + 1)]
        return [*rounds, nothing] if len(ids) < 100 else rounds  # a tiny base cannot spare a case


def surveyed(columns: Columns, ids: np.ndarray, compared: np.ndarray, clock: int | None) -> Arrays:
    """A `Survey` of the sample's ``ids`` in these ``columns``. ``compared`` and ``clock`` name columns."""
    blank = np.isnan(columns.values[ids])
    given = len(compared) - blank[:, compared].sum(axis=1)
    usual, least = np.quantile(given, [0.5, 0.02], method="lower") if len(ids) else (len(compared),) * 2
    whole, half = (share * usual for share in _LEAST_SHARES)
    tried, cutoff = ids[:_TRIAL], np.nan
    rounds = int(np.ceil(_ROUNDS * len(tried) / max(len(ids), 1)))
    fits = np.arange(len(tried)) % max(rounds, 1)
    # New problems lie after the cases, so the newest are answered from the rest.
    if clock is not None and len(ids):
        times = np.nan_to_num(columns.values[ids, clock], nan=-1e300)
        last = np.quantile(times, 1 - 1 / _ROUNDS, method="lower")
        if np.count_nonzero(times > last) >= max(len(ids) // 10, 5):
            tried, cutoff = ids[times > last][:_TRIAL], last
            fits = np.zeros(len(tried), np.int64)
    often_blank = blank.sum(axis=0) >= OFTEN_BLANK * max(len(ids), 1)
    least_given = np.array([max(min(whole, least), (whole + half) / 2), half])
    return Survey(tried, fits, often_blank, least_given, np.array([cutoff]))._asdict()


def _hashed(columns: Columns, column: int, cells: np.ndarray) -> np.ndarray:
    """A code depends on the order of the rows, so the value that it stands for is hashed."""
    if not columns.coded[column]:
        return np.nan_to_num(cells + 0.0, nan=np.inf).view(np.uint64)
    codes, places = np.unique(np.nan_to_num(cells, nan=-1).astype(np.int64), return_inverse=True)
    keys = columns.vocabularies[column].keys
    hashes = [
        code >= 0 and xxhash.xxh3_64_intdigest(keys[code].encode(errors="replace")) for code in codes.tolist()
    ]
    return np.array(hashes, np.uint64)[places]


def _copy_numbers(keys: np.ndarray) -> np.ndarray:
    """0 for the first case with each key, 1 for the second, and so on."""
    in_order = np.sort(keys)
    numbers = np.zeros(len(keys), np.uint64)
    if (in_order[1:] == in_order[:-1]).any():
        places = np.arange(len(keys))
        firsts = np.maximum.accumulate(places * np.append(True, in_order[1:] != in_order[:-1]))
        numbers[np.argsort(keys)] = places - firsts
    return numbers


def _mixed(numbers: np.ndarray) -> np.ndarray:
    """Scramble the bits, as the generator SplitMix64 does."""
    numbers = (numbers ^ numbers >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ numbers >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return numbers ^ numbers >> np.uint64(31)
