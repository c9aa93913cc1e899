"""What every index offers the exact search."""

from typing import NamedTuple, Protocol

import numpy as np

from retrievers.queries import Queries


class Candidates(NamedTuple):
    """The most promising cases for each query, by falling ceiling and then by rising id.

    Every case that is not offered comes after the last in that order, so the last ceiling bounds all the rest.

    Attributes:
        ids: [query, count], with 0 where no case is left that could match.
        ceilings: [query, count], the most that each one's similarity can be.
        exact: Whether the ceilings are the similarities, of cases that meet all the queries' options. Nothing is
            then left to score, and the first k are enough.
        local: With ``exact``, the similarities on each attribute if they are at hand. See `Hits`.
    """

    ids: np.ndarray
    ceilings: np.ndarray
    exact: bool = False
    local: np.ndarray | None = None


class Index(Protocol):
    """Spares a search the cases that cannot be among the best. Loose ceilings make it slow, but never wrong."""

    def candidates(self, queries: Queries, count: int) -> Candidates:
        """The first ``count`` candidates for each of ``queries``. The search asks for more until it is sure."""
