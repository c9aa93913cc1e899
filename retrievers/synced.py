"""Keep a retriever and its space in step with the columns, and in the cache."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from casebase.columns.changes import Follower
from casebase.columns.matrix import Columns
from casebase.columns.mirror import RESAVE
from casebase.store.cache import Cache, digest, prefixed, within
from retrievers.protocol import BaseRetriever
from retrievers.similarity import Similarity
from retrievers.space import Space


class SyncedRetriever:
    """A ``retriever`` at work on these ``columns`` under one ``similarity``, started from the ``cache`` if it can be.

    `follow` changes the index in place, so after an exception there the whole thing must be thrown away.
    ``key`` stands in for the retriever's own `BaseRetriever.cache_key`.
    """

    space: Space
    _follower: Follower
    _built_on: int  # the number of cases at the last build
    _changed: int  # and of changes since then

    def __init__(
        self,
        columns: Columns,
        similarity: Similarity,
        retriever: BaseRetriever,
        cache: Cache | None = None,
        key: str | None = None,
    ) -> None:
        self.retriever = retriever
        self.changes = 0  # in all, since it started
        self._columns, self._similarity, self._cache = columns, similarity, cache
        self._key = key or retriever.cache_key()
        if not self._restore():
            self._build()
        elif self.follow() > RESAVE:
            self.save(self._cache)

    @property
    def behind(self) -> bool:
        """Whether the columns have changed since the last `follow`."""
        return self._follower.behind

    def follow(self) -> int:
        """Take in what has changed in the columns. Returns how many cases that is, or 0 after a fresh build."""
        follower = self._follower
        if not follower.behind:
            return 0
        ids = follower.pending()
        self.changes += len(ids)
        self._changed += len(ids)
        # Scales and covers drift as a base grows. Building anew at each doubling is a constant cost per case.
        # It is also quicker than taking in a large batch case by case.
        if self._changed > self._built_on or len(ids) > self._built_on // 32 + RESAVE:
            self._build()
            return 0
        gone, new = ids[follower.seen[ids] != 0], ids[follower.feed.fingerprints[ids] != 0]
        for part in (self.space, self.retriever):
            if len(gone):
                part.remove(gone)
            if len(new):
                part.add(new)
        follower.caught_up(ids)
        return len(ids)

    def save(self, cache: Cache | None) -> None:
        """Put the index and the retriever's state in ``cache``, if they can be cached."""
        if cache is None or self._key is None or not self._columns.count:
            return
        state = self.retriever.state()
        if state is None:
            return
        arrays = {"seen": self._follower.seen, "tally": np.array([self._built_on, self._changed])}
        arrays |= (
            prefixed("marks", self._columns.marks())
            | prefixed("index", self.space.state())
            | prefixed("retriever", state)
        )
        cache.save(*self._name_and_stamp(), arrays)

    def _build(self) -> None:
        feed = self._columns.feed
        self.space = Space(self._columns, self._similarity)
        self.retriever.build(self.space)
        self.space.lay_out()  # the retriever has had its chance to say which cases belong together
        self._built_on, self._changed = self._columns.count, 0
        self._follower = Follower(feed, feed.fingerprints.copy())
        self._follower.caught_up(np.zeros(0, np.int64))
        self.save(self._cache)

    def _restore(self) -> bool:
        if self._cache is None or self._key is None:
            return False
        saved = self._cache.load(*self._name_and_stamp())
        with suppress(ValueError, KeyError):  # a cache that does not fit is only a cache
            if saved is not None and self._columns.has_marks(within("marks", saved)):
                self.space = Space(self._columns, self._similarity, within("index", saved))
                self.retriever.restore(self.space, within("retriever", saved))
                self._follower = Follower(self._columns.feed, saved["seen"])
                self._built_on, self._changed = saved["tally"].tolist()
                return True
        return False

    def _name_and_stamp(self) -> tuple[str, Any]:
        attributes = [(a.name, a.type, a.role, a.settings.get("order")) for a in self._columns.schema]
        weights = [part.weight for part in self._similarity.parts]
        name = re.sub(r"\W", "", self.retriever.name)
        return f"index-{name}", digest([self._key, attributes, weights])
