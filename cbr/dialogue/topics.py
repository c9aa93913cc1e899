"""All that can be asked of some cases, with each case's answer as the number of a bin."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from casebase.columns.matrix import Columns
from casebase.schema.types.lists import member_key

NUMBER_BINS = 8
_ALL_LABELS, _MOST_LABELS, _MOST_MEMBERS = 16, 255, 300


class Topic(NamedTuple):
    """One question about a ``column``, or about one ``member`` of its sets.

    Attributes:
        bins: [case] its answer, from 0, or -1 for none.
        cells: [bin] the cell that each stands for, or NaN where it stands for several.
        is_graded: Whether the bins are stretches of a line, so that neighbours run into each other.
    """

    column: int
    bins: np.ndarray
    cells: np.ndarray
    is_graded: bool = False
    member: Any = None


def topic_of(columns: Columns, ids: np.ndarray, column: int) -> Topic:
    """The question about a ``column`` of numbers or labels, of the cases with these ``ids``."""
    cells = columns.values[ids, column]
    return _of_labels(column, cells) if columns.coded[column] else _of_numbers(column, cells)


def _of_numbers(column: int, cells: np.ndarray) -> Topic:
    is_known = ~np.isnan(cells)
    distinct = np.unique(cells[is_known])
    if len(distinct) <= NUMBER_BINS:
        return Topic(column, np.where(is_known, np.searchsorted(distinct, cells), -1), distinct)
    shares = np.arange(1, NUMBER_BINS) / NUMBER_BINS
    # The second value starts a bin too, since the least is often a 0 that most cases have.
    edges = np.union1d(np.quantile(cells[is_known], shares, method="lower"), distinct[1:2])
    edges = edges[edges > distinct[0]]
    bins = np.where(is_known, np.searchsorted(edges, cells, "right"), -1)
    return Topic(column, bins, np.full(len(edges) + 1, np.nan), is_graded=True)


def _of_labels(column: int, cells: np.ndarray) -> Topic:
    """Among many labels, the rare ones share a bin: a name that each case has to itself would seem to tell all."""
    is_known = ~np.isnan(cells)
    distinct, places, counts = np.unique(cells[is_known], return_inverse=True, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[:_MOST_LABELS]
    if len(distinct) > _ALL_LABELS:
        kept = kept[counts[kept] > 1]
    numbers = np.full(len(distinct), len(kept))
    numbers[kept] = np.arange(len(kept))
    bins = np.full(len(cells), -1)
    bins[is_known] = numbers[places]
    has_rest = len(kept) < len(distinct)
    if len(distinct) == 1 and not is_known.all():  # a column of ticks, where a blank is the other answer
        bins[~is_known], has_rest = 1, True
    return Topic(column, bins, np.append(distinct[kept], [np.nan] * has_rest))


class Memberships:
    """Which of the cases with these ``ids`` have each member, in a ``column`` of sets of the ``columns``."""

    def __init__(self, columns: Columns, ids: np.ndarray, column: int) -> None:
        self.column = column
        codes, self._places = np.unique(
            np.nan_to_num(columns.values[ids, column], nan=-1), return_inverse=True
        )
        self._is_known, self._counts = codes >= 0, np.bincount(self._places)
        # By member, the places of the sets that have it.
        self._holders: dict[str, list[int]] = defaultdict(list)
        self._spelled: dict[str, Any] = {}
        for place in np.flatnonzero(self._is_known).tolist():
            for member in columns.value(column, codes[place]):
                key = member_key(member)
                self._holders[key].append(place)
                self._spelled.setdefault(key, member)

    def topics(self) -> list[Topic]:
        """A question for each of the commonest members."""
        keys = sorted(self._holders, key=lambda key: (-self._counts[self._holders[key]].sum(), key))
        no_or_yes = np.array([0.0, 1.0])
        return [
            Topic(self.column, self.of(key), no_or_yes, member=self._spelled[key])
            for key in keys[:_MOST_MEMBERS]
        ]

    def of(self, member: Any) -> np.ndarray:
        """[case] 1 if its set has the ``member``, 0 if not, and -1 if it has no set."""
        answers = np.where(self._is_known, 0, -1)
        answers[self._holders.get(member_key(member), [])] = 1
        return answers[self._places]
