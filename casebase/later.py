"""Work that is put off until its result is wanted, or until what it reads is about to change."""

import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any


class Later[T]:
    """Calling it gives the result of ``work``, which is done once, at the first call from any thread."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work: Callable[[], T] | None = work
        self._lock = threading.RLock()

    def __call__(self) -> T:
        """The result."""
        if self._work is not None:
            with self._lock:
                if self._work is not None:
                    self._result = self._work()
                    self._work = None
        return self._result


class LaterList[T](Sequence[T]):
    """A sequence of this ``length``, in which ``item`` makes each from its position when it is read."""

    def __init__(self, length: int, item: Callable[[int], T]) -> None:
        self._places, self._item = range(length), item

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return list(map(self._item, self._places[place]))
        return self._item(self._places[place])


class Backlog:
    """The work that has been put off, and must be done before its owner changes what that work reads.

    Work whose result no one can still ask for is forgotten.

    >>> backlog, numbers = Backlog(), [1, 2]
    >>> total = backlog.put_off(lambda: sum(numbers))
    >>> backlog.finish()
    >>> numbers.append(3)
    >>> total()
    3
    """

    def __init__(self) -> None:
        self._waiting: weakref.WeakSet[Later[Any]] = weakref.WeakSet()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def __reduce__(self) -> Any:
        return Backlog, ()  # a copy of the owner owes nothing

    def put_off[T](self, work: Callable[[], T]) -> Later[T]:
        """``work``, to be done when it is called, or at the next `finish`."""
        later = Later(work)
        self._waiting.add(later)
        return later

    def finish(self) -> None:
        """Do all that is waiting. No other thread may put work off meanwhile."""
        for later in list(self._waiting):
            later()
            self._waiting.discard(later)
