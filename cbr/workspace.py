"""What the steps of the cycle work on: the cases at one moment, with all that has been built on them."""

import weakref
from collections.abc import Callable
from typing import Any

from casebase.columns.mirror import Mirror
from casebase.store.cache import Cache
from casebase.store.contents import Contents
from cbr.matches import Finder, Match, Origin, as_matches
from cbr.options import RetrieveSettings
from cbr.tolerance import Tolerance
from retrievers.protocol import BaseRetriever
from retrievers.queries import Hits
from retrievers.similarity import Similarity
from retrievers.synced import SyncedRetriever

RELEARN_SHARE = 4  # what was learned is dropped when this fraction of the cases has changed
_MAX_LEARNED = 8


class Workspace:
    """Belongs to one mirror and one model. Nothing in it changes while `Assembly.workspace` lends it out.

    Attributes:
        model: The model that it was made for.
        schema: That model's attributes.
        settings: The defaults of a query.
        columns: The cases as a matrix.
        space: The exact search over them.
        retriever: The first stage of retrieval, built on that space.
        tolerance: When one solution will do for another.
    """

    _learned: list[tuple[object, Any]]

    def __init__(
        self,
        mirror: Mirror,
        settings: RetrieveSettings,
        similarity: Similarity,
        retriever: BaseRetriever,
        tolerance: float | None,
        finder: Finder,
    ) -> None:
        self.model, self.schema = mirror.contents.model, mirror.contents.model.schema
        self.settings, self.columns, self.retriever = settings, mirror.columns, retriever
        self._mirror, self._allowed = mirror, tolerance
        # The mirror keeps a workspace for as long as its finder lives, so the workspace must not keep that.
        self._finder = weakref.ref(finder)
        self._synced = SyncedRetriever(mirror.columns, similarity, retriever, mirror.cache)
        self._start_learning()

    @property
    def contents(self) -> Contents:
        """The cases as documents."""
        return self._mirror.contents

    @property
    def cache(self) -> Cache | None:
        """Where what is built on the cases may be kept for the next process."""
        return self._mirror.cache

    @property
    def origin(self) -> Origin:
        """Where its matches say that they came from."""
        return Origin(self.schema, self._finder())

    @property
    def behind(self) -> bool:
        """Whether the mirror has changed since the last `catch_up`."""
        return self._synced.behind

    def catch_up(self) -> None:
        """Take in the mirror's changes. After an exception here, the workspace must be thrown away."""
        synced = self._synced
        synced.follow()
        is_stale = synced.changes - self._learned_at > self.columns.count // RELEARN_SHARE
        if is_stale or synced.space is not self.space:
            self._start_learning()

    def learned[T](self, owner: object, learn: Callable[[Workspace], T]) -> T:
        """What ``learn`` gives, kept for any equal ``owner`` until many of the cases have changed."""
        for known, result in self._learned:
            if known is owner or known == owner:
                return result
        result = learn(self)
        self._learned = [*self._learned[-_MAX_LEARNED:], (owner, result)]
        return result

    def matches(self, hits: Hits) -> list[list[Match]]:
        """The cases behind ``hits``, which must have their local similarities."""
        return as_matches(hits, self._mirror.contents, self.origin)

    def save(self, cache: Cache) -> None:
        """Put the columns and the index in ``cache``, from which another process can start."""
        self._mirror.save(cache)
        self._synced.save(cache)
        for scorer in self.space.scorers():
            scorer.copy_to(cache)

    def _start_learning(self) -> None:
        self.space, self.tolerance = self._synced.space, Tolerance(self.columns, self._allowed)
        self._learned = []
        self._learned_at = self._synced.changes
