"""The index of queries that give texts, sets or vectors: one of those leads, and any others are bounded."""

from typing import NamedTuple

import numpy as np

from casebase.progress import chunks
from retrievers.indexes.lead import Lead
from retrievers.indexes.protocol import Candidates
from retrievers.queries import Hits, Queries, joined

_BATCH = 2048  # queries, whose encoded forms are held at once
_SPARE = 4  # times the candidates that are asked for. Ceilings are close, but the first few seldom settle it


class Led(NamedTuple):
    """An `Index` for queries that all give the attribute of a ``lead``.

    Attributes:
        others: Further attributes with an index, which some of them give.
        probes: As in `ValueIndex`.
    """

    lead: Lead
    others: tuple[Lead, ...] = ()
    probes: int = 0

    def candidates(self, queries: Queries, count: int) -> Candidates:
        """With no others, these are the matches of ``queries``, whatever the ``count``."""
        if self.others:
            wide = queries._replace(k=_SPARE * count, local=False)
            hits = joined([self._at_once(wide.take(np.s_[row : row + 1])) for row in range(queries.size)])
            return Candidates(hits.ids, hits.similarities)
        size = (
            1 if queries.size == 1 else min(_BATCH, self.lead.boxes.batch_size(queries, (self.lead.column,)))
        )
        if queries.size <= size:
            hits = self._at_once(queries)
        else:
            hits = joined(
                [self._at_once(queries.take(rows)) for rows in chunks("Searching", queries.size, size)]
            )
        return Candidates(hits.ids, hits.similarities, True, hits.local)

    def _at_once(self, queries: Queries) -> Hits:
        lead, others, probes = self
        job = lead.boxes.job(queries, (lead.column, *(other.column for other in others)))
        for other in others:
            job = other.bounded(job, queries.problems)
        return lead.search(job, queries.problems, probes)
