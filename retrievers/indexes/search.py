"""The exact search over any index: score its candidates until none that is left could do better."""

from collections.abc import Callable

import numpy as np

from retrievers.indexes.protocol import Candidates, Index
from retrievers.queries import Hits, Queries, joined
from retrievers.terms import PARTS

Score = Callable[[Queries, np.ndarray], Hits]

_WIDENING = 4
# Of all queries together. It bounds the working memory, and lets a measure remember the pairs of a narrower look.
_MAX_CANDIDATES = 1 << 15


def best_matches(index: Index, score: Score, queries: Queries) -> Hits:
    """The k best cases for each of ``queries``, from the candidates of ``index`` as ``score`` judges them."""
    return _search(index, score, queries, queries.k, None)


def _search(index: Index, score: Score, queries: Queries, count: int, to_beat: np.ndarray | None) -> Hits:
    """``to_beat`` is each query's k-th similarity from a narrower look, if there was one."""
    offered, k = index.candidates(queries, count), queries.k
    if offered.exact:
        hits = Hits(offered.ids, offered.ceilings, offered.local)
        return hits if hits.ids.shape[1] == k else hits.take(np.s_[:, :k])
    # Similarities are rounded, so their ceilings must be too, or a tie could be missed.
    offered = offered._replace(ceilings=np.rint(offered.ceilings * PARTS) / PARTS)
    best = _best(score(queries, _in_the_running(offered, queries, to_beat)), queries)
    unsure = np.flatnonzero(~_is_sure(best, offered, queries.min_similarity))
    if len(unsure):
        count *= _WIDENING
        to_beat, step = np.nan_to_num(best.similarities[:, -1]), max(1, _MAX_CANDIDATES // count)
        parts = np.split(unsure, range(step, len(unsure), step))
        wider = [_search(index, score, queries.take(rows), count, to_beat[rows]) for rows in parts]
        best.put(unsure, joined(wider))
    return best


def _in_the_running(offered: Candidates, queries: Queries, to_beat: np.ndarray | None) -> np.ndarray:
    """The candidates' ids, with 0 for those that are not worth scoring."""
    ids = offered.ids
    if to_beat is not None:
        ids = np.where(offered.ceilings >= to_beat[:, None], ids, 0)
    if queries.skipped is not None:
        ids = np.where(ids == queries.skipped[:, None], 0, ids)
    return ids


def _best(scored: Hits, queries: Queries) -> Hits:
    """The k best of these that reach the least similarity, in order."""
    order = np.lexsort((scored.ids, -scored.similarities), axis=1)  # NaN goes last
    best = scored.reordered(order[:, : queries.k])
    failing = ~_reaches(best.similarities, queries.min_similarity)
    best.ids[failing], best.similarities[failing] = 0, np.nan
    if best.local is not None:
        best.local[failing] = np.nan
    return best


def _is_sure(best: Hits, offered: Candidates, min_similarity: float) -> np.ndarray:
    """For each query, whether no case that has yet to be offered could take a place."""
    rest, last_id = offered.ceilings[:, -1], offered.ids[:, -1]
    kth, kth_id = best.similarities[:, -1], best.ids[:, -1]
    none_left = (last_id == 0) | ~_reaches(rest, min_similarity)
    return none_left | (kth > rest) | ((kth == rest) & (kth_id <= last_id))


def _reaches(similarities: np.ndarray, least: float) -> np.ndarray:
    return np.rint((1 - similarities) * PARTS) <= round((1 - least) * PARTS)
