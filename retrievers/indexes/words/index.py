"""Keep the postings of a `BagScorer` up, at a cost for each change that does not grow with the cases."""

import numpy as np

from retrievers.indexes.boxes.running import scratch
from retrievers.indexes.leading.contest import Contest
from retrievers.indexes.words.postings import Worst, postings_of
from retrievers.indexes.words.sweep import CURSOR, STRETCH, Desk, Words, fill_ceilings, sweep
from retrievers.kernels.compiled import Pinned
from retrievers.kernels.lanes import WIDTH
from retrievers.measures.bags import JACCARD, Asked, BagScorer

# The postings hold until this fraction of the values has changed, and this many more.
_DRIFT, _LEAST_DRIFT = 1024, 16
_LENGTHENING = 1.03  # or until the mean length of a case has grown this much
_SWEEP = Pinned(sweep)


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
        desk = self._desk(encoded, len(contest.formula.terms))
        return _SWEEP(None, self._words, contest, encoded, desk, rows.start, min(rows.stop, len(contest.ids)))

    def ceilings(self, encoded: Asked) -> np.ndarray:
        """See `ValueIndex`."""
        ceilings = np.empty(self._scorer.size, np.float32)
        fill_ceilings(self._words, encoded, self._desk(encoded, 0), ceilings)
        if self._scorer.bags.rule.kind == JACCARD:  # from the cosine of the sets
            listed = ceilings[: self._postings.size]
            listed /= np.maximum(2 - listed, 1)
        return ceilings

    def _desk(self, asked: Asked, terms: int) -> Desk:
        items = min(len(asked.items), self._scorer.item_count)
        cursors = np.empty(items, CURSOR), np.empty(items, CURSOR)
        stretch = np.empty(STRETCH, np.float32), np.empty(STRETCH // WIDTH, np.int64)
        return Desk(self._scorer.room_for(asked), scratch(terms), *cursors, *stretch)

    def _list_all(self) -> None:
        scorer = self._scorer
        recounts = scorer.size // _DRIFT + _LEAST_DRIFT
        self._worst = Worst(recounts, scorer.log_cases(recounts), scorer.bags.mean_length * _LENGTHENING)
        self._postings = postings_of(scorer.bags, scorer.size, scorer.item_count, self._worst)
        self._listed_at = scorer.recounts
