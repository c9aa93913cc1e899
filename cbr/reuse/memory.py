"""Keep what reuse has learned: for this process, and in the cache for the next."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from casebase.columns.matrix import Columns
from casebase.store.cache import Arrays, Cache, prefixed, within
from cbr.workspace import RELEARN_SHARE

_NAME = "reuse"


class Memory:
    """Named sets of arrays that were learned from these ``columns``, under the settings that ``stamp`` stands for.

    It starts from the ``cache``, unless many cases have changed since that was begun.
    """

    def __init__(self, columns: Columns, cache: Cache | None, stamp: Any) -> None:
        self._columns, self._cache, self._stamp = columns, cache, stamp
        self._learning = threading.RLock()
        self._held = self._restored()
        self._seen = self._held.pop("seen", None)

    def recall(self, name: str, learn: Callable[[], Arrays]) -> Arrays:
        """The arrays with this ``name``. If there are none yet, ``learn`` gives them, in one thread at a time."""
        with self._learning:
            if f"{name}.known" not in self._held:
                learned = prefixed(name, learn() | {"known": np.ones(1)})
                self._held, self._is_saved = self._held | learned, False
            return within(name, self._held)

    def save(self, cache: Cache | None = None) -> None:
        """Put all that is known in another ``cache``, or in its own if there is anything new."""
        if cache is None and (self._cache is None or self._is_saved):
            return
        with self._learning:
            if self._seen is None:
                self._seen = self._columns.feed.fingerprints.copy()
            target = cache or self._cache
            assert target is not None
            target.save(
                _NAME,
                self._stamp,
                self._held | prefixed("marks", self._columns.marks()) | {"seen": self._seen},
            )
            self._is_saved = self._is_saved or cache is None

    def _restored(self) -> Arrays:
        saved, self._is_saved = self._cache and self._cache.load(_NAME, self._stamp), True
        if (
            not saved
            or self._columns.feed.changes_since(saved["seen"]) > self._columns.count // RELEARN_SHARE
        ):
            return {}
        with suppress(KeyError):  # a cache that does not fit is only a cache
            if self._columns.has_marks(within("marks", saved)):
                return saved
        return {}
