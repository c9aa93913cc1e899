"""Keep what reuse has learned: for this process, and in the cache for the next."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from casebase.columns.matrix import Columns
from casebase.store.cache import Arrays, Cache, prefixed, within
from cbr.workspace import RELEARN_SHARE
from retrievers.threads import on_one_thread

_NAME = "reuse"


class Memory:
    """Named sets of arrays that were learned from these ``columns``, under the settings that ``stamp`` stands for.

    It starts from the ``cache``, unless many cases have changed since that was begun.
    """

    def __init__(self, columns: Columns, cache: Cache | None, stamp: Any) -> None:
        self._columns, self._cache, self._stamp = columns, cache, stamp
        self._learning = threading.RLock()
        self._held, self._is_saved = self._restored(), True
        self._seen = self._held.pop("seen", None)  # the fingerprints of the cases when it was first saved

    def recall(self, name: str, learn: Callable[[], Arrays]) -> Arrays:
        """The arrays with this ``name``. If there are none yet, ``learn`` gives them, in one thread at a time."""
        with self._learning:
            if f"{name}.known" not in self._held:
                with on_one_thread("blas"):  # so that sums are rounded alike however many cores there are
                    learned = prefixed(name, learn() | {"known": np.ones(1)})
                self._held, self._is_saved = self._held | learned, False
            return within(name, self._held)

    def save(self) -> None:
        """Put what is new in its cache, if it has one."""
        with self._learning:
            if self._cache is not None and not self._is_saved:
                self.copy_to(self._cache)
                self._is_saved = True

    def copy_to(self, cache: Cache) -> None:
        """Put all that is known in a ``cache``."""
        with self._learning:
            if self._seen is None:
                self._seen = self._columns.feed.fingerprints.copy()
            marks = prefixed("marks", self._columns.marks())
            cache.save(_NAME, self._stamp, self._held | marks | {"seen": self._seen})

    def _restored(self) -> Arrays:
        columns, saved = self._columns, self._cache and self._cache.load(_NAME, self._stamp)
        with suppress(KeyError):  # a cache that does not fit is only a cache
            if saved and columns.has_marks(within("marks", saved)):
                is_stale = columns.feed.changes_since(saved["seen"]) > columns.count // RELEARN_SHARE
                return {} if is_stale else saved
        return {}
