"""How well the matches are ranked, whatever is then made of them."""

import numpy as np
from attrs import frozen


@frozen
class Ranking:
    """Means over the problems, of their first ``k`` matches.

    Attributes:
        k: How many matches each had.
        hit_rate: The share that have a relevant match.
        mrr: The mean of 1 / the rank of the first relevant match, or of 0 if there is none.
        ndcg: The sum of relevance / log2(rank + 1), as a share of the most that the cases allow.
    """

    k: int
    hit_rate: float
    mrr: float
    ndcg: float

    def __str__(self) -> str:
        return f"hit rate {self.hit_rate:.1%}, MRR {self.mrr:.3f}, nDCG {self.ndcg:.3f}"


def ranking_of(found: np.ndarray, ideal: np.ndarray) -> Ranking:
    """The ranking of matches with the relevances ``found``, where the best cases have those of ``ideal``.

    Both are [problem, rank].

    >>> ranking_of(np.array([[0, 1], [0, 0]]), np.array([[1, 0], [1, 1]])).mrr
    0.25
    """
    ranks = np.arange(1, found.shape[1] + 1)
    gained, possible = (relevances @ (1 / np.log2(ranks + 1)) for relevances in (found, ideal))
    first = ((found > 0) / ranks).max(axis=1, initial=0)
    ndcg = gained / np.where(possible > 0, possible, 1)
    return Ranking(len(ranks), float((first > 0).mean()), float(first.mean()), float(ndcg.mean()))
