"""``cover-route`` where a vector leads the similarity: its covers are the network, and only the nearest are read."""

from collections.abc import Sequence

import numpy as np

from casebase.errors import counted
from casebase.store.cache import Arrays
from retrievers.indexes.led import Led
from retrievers.measures import Cosine
from retrievers.protocol import BaseRetriever
from retrievers.queries import Evidence, Hits, Queries
from retrievers.similarity import Similarity


def has_a_vector_in_front(similarity: Similarity) -> bool:
    """Whether one vector or embedded text weighs as much in this ``similarity`` as all the other attributes."""
    total = sum(part.weight for part in similarity.parts)
    return any(isinstance(part.measure, Cosine) and 2 * part.weight >= total for part in similarity.parts)


class NearestCovers(BaseRetriever):
    """Reads this many ``covers`` for a query, and more only if those hold too few matches. It may miss a case."""

    name, shareable = "cover-route", True

    def __init__(self, covers: int) -> None:
        self._covers = covers

    def retrieve(self, queries: Queries) -> Hits:
        groups = self.space.indexes.groups(queries)
        probing = (
            (rows, by._replace(probes=self._covers) if isinstance(by, Led) else by) for rows, by in groups
        )
        return self.space.search_by(queries, probing)

    def evidence(self, queries: Queries, hits: Hits, witnesses: np.ndarray) -> Sequence[Evidence]:
        text = f"The search read the nearest {counted(self._covers, 'cover')}, and may have missed a case."
        return [{"text": text} if self.space.indexes.leads() else {} for _ in witnesses]

    def state(self) -> Arrays:
        return {}

    def cache_key(self) -> str:
        return "nearest covers"
