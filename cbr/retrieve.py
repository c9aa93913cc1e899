"""Retrieve, the first R: the options of a query, and the second stages that reorder its matches."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import field, frozen

from casebase.columns.conditions import Where, conditions
from casebase.columns.matrix import Columns, Problems
from casebase.settings import check_number, number
from retrievers.measures.base import registered
from retrievers.queries import Hits, Queries
from retrievers.similarity import checked_weights
from retrievers.space import Space

MAX_K = 1_000_000


def _rerank_function(given: Any) -> Any:
    return registered("rerank", given)


@frozen(kw_only=True)
class RetrieveSettings:
    """The section ``[retrieve]``. A second stage chooses its k from ``pool`` times as many matches."""

    retriever: str = "cover"
    k: int = field(default=5, validator=number(1, MAX_K, whole=True))
    aggregation: str = "mean"
    min_similarity: float = field(default=0.0, validator=number(0, 1))
    diversity: float = field(default=0.0, validator=number(0, 1))
    rerank: Any = field(default=None, converter=_rerank_function)
    pool: int = field(default=4, validator=number(1, 1000, whole=True))

    def queries(
        self,
        columns: Columns,
        problems: Problems,
        k: int | None = None,
        weights: Mapping[str, float] | None = None,
        where: Where = None,
        min_similarity: float | None = None,
        diversity: float | None = None,
        skipped: np.ndarray | None = None,
    ) -> Queries:
        """Check a query's options, and fill in the defaults."""
        if k is not None and not (type(k) is int and 0 < k <= MAX_K):
            check_number("k", k, 1, MAX_K, whole=True)
        for name, share in (("min_similarity", min_similarity), ("diversity", diversity)):
            if share is not None:
                check_number(name, share, 0, 1)
        return Queries(
            problems,
            int(k or self.k),
            checked_weights(columns.schema, weights),
            conditions(where, columns),
            self.min_similarity if min_similarity is None else min_similarity,
            skipped,
            diversity=self.diversity if diversity is None else diversity,
        )


def diversify(space: Space, queries: Queries, pool: Hits) -> Hits:
    """Greedy: each pick has the best (1 − d) × similarity + d × mean distance to the earlier picks."""
    rows = np.arange(len(pool.ids))
    merits, distances = (1 - queries.diversity) * pool.similarities, np.zeros(pool.ids.shape)
    picks: list[np.ndarray] = []
    taken = np.zeros(pool.ids.shape, bool)
    for _ in range(min(queries.k, pool.ids.shape[1])):
        quality = np.nan_to_num(merits + queries.diversity * distances / max(len(picks), 1), nan=-1)
        picks.append(np.where(taken, -2, quality).argmax(axis=1))
        taken[rows, picks[-1]] = True
        # Cases are compared on all of their attributes: what the query leaves open is where variety helps.
        picked = Problems(space.columns.values[pool.ids[rows, picks[-1]]])
        distances += 1 - np.nan_to_num(
            space.score(Queries(picked, weights=queries.weights), pool.ids).similarities, nan=1
        )
    chosen = np.column_stack(picks)
    return pool._replace(abstained=None).take((rows[:, None], chosen))._replace(abstained=pool.abstained)
