"""The two rules that make Ctrl-C harmless, wherever it lands: `Block` for what is held, `Derived` for what is built."""

import threading
import weakref
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any


class _WatchedExit:
    """Gives each ``with`` statement an ``__exit__`` of its own, and releases the block if that is dropped unused.

    Python can raise KeyboardInterrupt on the first line of an ``__exit__``, before any ``try``. A notebook then
    keeps the traceback, and so the block, alive. But the statement does let go of the method that it looked up.
    """

    def __get__(self, block: Block[Any] | None, kind: type[Block[Any]]) -> Any:
        if block is None:
            return kind._leave
        leave = partial(kind._leave, block)
        if not block._entered:
            block._watch = weakref.ref(leave, lambda _: block.release())
        return leave


class Block[T]:
    """A context manager whose `release` runs wherever an interrupt lands. Each is used once."""

    _entered = False
    _watch: object = None

    def begin(self) -> T:
        """Take hold, and return the value for ``as``."""
        raise NotImplementedError

    def complete(self) -> None:
        """Called before `release` if the body raised nothing."""

    def release(self) -> None:
        """Let go. It may be called twice, and before `begin` has finished or started."""
        raise NotImplementedError

    def __enter__(self) -> T:
        try:
            self._entered = True
            return self.begin()
        except BaseException:
            self.release()
            raise

    def _leave(self, kind: object, *_: object) -> None:
        try:
            if kind is None:
                self.complete()
        finally:
            self.release()
            self._watch = None

    if TYPE_CHECKING:

        def __exit__(self, kind: object, *_: object) -> None: ...

    else:
        __exit__ = _WatchedExit()


class Derived[T]:
    """Holds something that is built from the cases and then updated in place, such as columns or an index.

    The value is taken out while it changes, and put back only when the change is whole. After an interrupt or
    an error it is gone, and the next update builds it anew.
    """

    def __init__(self, value: T | None = None) -> None:
        self.value = value
        self._lock = threading.RLock()

    def update(self, change: Callable[[T | None], T]) -> T:
        """Keep and return ``change(value)``. One thread changes it at a time."""
        with self._lock:
            old, self.value = self.value, None
            self.value = new = change(old)
            return new
