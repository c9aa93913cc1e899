"""One search for a batch of planned queries, whichever layout it runs on."""

from typing import Any, NamedTuple

import numpy as np

from retrievers.terms import Formula

ANY_LOSS = 1e30


class Job(NamedTuple):
    """Find the ``k`` points of least loss under a ``formula``, for each row of ``queries``.

    Attributes:
        skipped: An id for each query to pass over.
        ceiling: The greatest loss that a match may have: one for all, or one for each.
        enough: As in `Queries`.
        local: The number of attributes to give similarities for, if those are wanted.
        prune: Whether to skip what the bounds rule out. Otherwise every block is scored.
    """

    formula: Formula
    queries: np.ndarray
    k: int
    skipped: np.ndarray | None = None
    ceiling: float | np.ndarray = ANY_LOSS
    enough: int = 0
    local: int | None = None
    prune: bool = True

    def take(self, rows: Any) -> Job:
        """The job for the queries in these ``rows``."""
        skipped = None if self.skipped is None else self.skipped[rows]
        ceiling = self.ceiling[rows] if isinstance(self.ceiling, np.ndarray) else self.ceiling
        return self._replace(queries=self.queries[rows], skipped=skipped, ceiling=ceiling)

    def with_terms(self, terms: np.ndarray) -> Job:
        """The same job, with these ``terms`` in its formula."""
        return self._replace(formula=self.formula._replace(terms=terms))
