"""``scan``: score every block, skipping nothing."""

from casebase.store.cache import Arrays
from retrievers.protocol import BaseRetriever
from retrievers.queries import Hits, Queries


class Scan(BaseRetriever):
    """The same matches as ``cover``, by brute force. The space's blocks are all that it needs."""

    name = "scan"
    exact = shareable = True

    def retrieve(self, queries: Queries) -> Hits:
        return self.space.scan(queries)

    def state(self) -> Arrays:
        return {}

    def cache_key(self) -> str:
        return self.name
