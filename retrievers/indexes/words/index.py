"""Keep the postings of a `BagScorer` up, at a cost for each change that does not grow with the cases."""

import numpy as np

from retrievers.indexes.boxes.running import scratch
from retrievers.indexes.leading.contest import Contest
from retrievers.indexes.words.postings import Worst, postings_of
from retrievers.indexes.words.sweep import CURSOR, STRETCH, Desk, Words, sweep
from retrievers.measures.bags import Asked, BagScorer

_DRIFT, _LEAST_DRIFT = (
    1024,
    16,
)  # the postings hold until this fraction of the values has changed, and this many more
_LENGTHENING = 1.03  # or until the mean length of a case has grown this much


class WordIndex:
    """A `ValueIndex` of the values of a ``scorer``."""

    def __init__(self, scorer: BagScorer) -> None:
        self._scorer = scorer
        self._list_all()

    def follow(self) -> None:
        """See `ValueIndex`."""
        scorer, worst = self._scorer, self._worst
        changes = max(scorer.recounts - self._listed_at, scorer.size - self._postings.size)
        if changes > worst.recounts or scorer.bags.mean_length > worst.mean_length:
            self._list_all()
        self._words = Words(scorer.bags, scorer.size, self._postings)

    def search(self, contest: Contest, encoded: Asked, rows: slice, probes: int) -> int:
        """See `ValueIndex`. It is always exact."""
        cursors = np.empty((2, min(len(encoded.items), self._scorer.item_count)), CURSOR)
        work, sums = scratch(len(contest.formula.terms)), np.zeros(STRETCH, np.float32)
        desk = Desk(self._scorer.room_for(encoded), work, cursors[0], cursors[1], sums)
        return sweep(self._words, contest, encoded, desk, rows.start, min(rows.stop, len(contest.ids)))

    def _list_all(self) -> None:
        scorer = self._scorer
        recounts = scorer.size // _DRIFT + _LEAST_DRIFT
        self._worst = Worst(recounts, scorer.log_cases(recounts), scorer.bags.mean_length * _LENGTHENING)
        self._postings = postings_of(scorer.bags, scorer.size, scorer.item_count, self._worst)
        self._listed_at = scorer.recounts
