"""Keep a retriever and its space in step with the columns, and in the cache."""

import re
import threading
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import numpy as np

from casebase.columns.changes import Follower
from casebase.columns.matrix import Columns
from casebase.columns.mirror import RESAVE
from casebase.store.cache import Cache, digest, prefixed, within
from retrievers.protocol import Retriever
from retrievers.similarity import Similarity
from retrievers.space import Space


class Engine:
    """`follow` changes the index in place, so an engine that it leaves by an exception must be thrown away."""

    space: Space
    _follower: Follower
    _tally: np.ndarray  # cases at the last build, and changes since

    def __init__(
        self, columns: Columns, similarity: Similarity, retriever: Retriever, cache: Cache | None = None
    ) -> None:
        self.columns, self.retriever = columns, retriever
        # Held around each question to the retriever. A plug-in need not expect several threads at once.
        self.turn: AbstractContextManager[Any] = (
            nullcontext() if getattr(retriever, "shareable", False) else threading.RLock()
        )
        self.changes = 0  # since this engine started
        self._similarity, self._cache = similarity, cache
        if not self._restore():
            self._build()
            self.save(self._cache)
        elif self.follow() > RESAVE:
            self.save(self._cache)

    @property
    def behind(self) -> bool:
        """Whether the columns have changed since the last `follow`."""
        return self._follower.behind

    def follow(self) -> int:
        """Take in what has changed in the columns, and return how many cases that is."""
        follower = self._follower
        if not follower.behind:
            return 0
        ids = follower.pending()
        self.changes += len(ids)
        self._tally[1] += len(ids)
        built, changed = self._tally.tolist()
        # Scales and covers drift as a base grows. Building anew at each doubling is a constant cost per case.
        # It is also quicker than taking in a large batch case by case.
        if changed > built or len(ids) > built // 32 + RESAVE:
            self._build()
            self.save(self._cache)
            return 0
        gone, new = ids[follower.seen[ids] != 0], ids[follower.feed.fingerprints[ids] != 0]
        for part in (self.space.index, self.retriever):
            if len(gone):
                part.remove(gone)
            if len(new):
                part.add(new)
        follower.caught_up(ids)
        return len(ids)

    def _build(self) -> None:
        self.space = Space(self.columns, self._similarity)
        self.retriever.build(self.space)
        _ = self.space.index
        self._tally = np.array([self.columns.count, 0])
        self._follower = Follower(self.columns.feed, self.columns.feed.fingerprints.copy())
        self._follower.caught_up(np.zeros(0, np.int64))

    def _cache_key(self) -> tuple[str, Any]:
        settings = getattr(self.retriever, "settings", None)
        schema = self.columns.schema
        weights = [part.weight for part in self._similarity.parts]
        stamp = [settings, [(a.name, a.type, a.role, a.settings.get("order")) for a in schema], weights]
        name = re.sub(r"\W", "", getattr(self.retriever, "name", type(self.retriever).__name__))
        return f"index-{name}", digest(stamp)

    def save(self, cache: Cache | None) -> None:
        get_state = getattr(self.retriever, "state", None)
        state = get_state() if cache and get_state and self.columns.count else None
        if cache and state is not None:
            marks = {name: np.array(ledger.mark()) for name, ledger in self.columns.ledgers().items()}
            own = {"seen": self._follower.seen, "tally": self._tally} | prefixed("marks", marks)
            cache.save(*self._cache_key(), own | self.space.state() | prefixed("retriever", state))

    def _restore(self) -> bool:
        saved = (
            self._cache.load(*self._cache_key())
            if self._cache and hasattr(self.retriever, "restore")
            else None
        )
        if saved is None:
            return False
        with suppress(ValueError, KeyError):
            ledgers, marks = self.columns.ledgers(), within("marks", saved)
            if all(list(ledgers[name].mark(int(mark[0]))) == mark.tolist() for name, mark in marks.items()):
                self.space = Space(self.columns, self._similarity, saved)
                _ = self.space.index
                self.retriever.restore(self.space, within("retriever", saved))  # type: ignore[attr-defined]
                self._follower, self._tally = Follower(self.columns.feed, saved["seen"]), saved["tally"]
                return True
        return False
