"""Let many threads query one case base while others change it, with none held up by a slow one."""

import threading
import time
from collections.abc import Callable

from casebase.admission import require_a_model
from casebase.columns.mirror import Imported, Mirror
from casebase.forking import reset_after_fork
from casebase.interrupts import Block, Derived
from casebase.store.contents import Contents
from casebase.store.memory import Store

MAX_MIRRORS = 4
_POLL = 0.0002
# Seconds to wait for readers before making another mirror: about what making one costs.
_PATIENCE, _PATIENCE_PER_CASE = 0.1, 1e-6
_SPARE_LIFE = 300  # seconds that a further mirror is kept unused


class _Seat:
    """A mirror, and who is reading it."""

    def __init__(self) -> None:
        self.mirror: Derived[Mirror] = Derived()
        self.readers: dict[object, int] = {}  # each open reading, with its thread
        self.used = time.monotonic()

    def serves(self, contents: Contents) -> bool:
        """Whether the mirror shows these contents, or committed ones that are newer."""
        mirror = self.mirror.value
        return mirror is not None and (
            mirror.contents is contents or 0 < contents.version <= mirror.contents.version
        )

    def is_read_by(self, thread: int) -> bool:
        return thread in list(self.readers.values())


class Mirrors:
    """Readers share a mirror, and it catches up with a change only while nobody is reading it.

    There is usually one. If a slow query stays on it, later ones go on with another.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._seats = [_Seat()]
        self._lock = threading.RLock()
        reset_after_fork(self)

    def reading[T](self, prepare: Callable[[Mirror], T], *, stay: bool = False) -> Block[T]:
        """A block in which a current mirror stays as it is. Its value is ``prepare(mirror)``.

        With ``stay``, a thread that is inside such a block already keeps to that mirror, current or not.
        """
        return _Reading(self, prepare, stay)

    def take_in(self, contents: Contents, imported: Imported) -> None:
        """Catch up with an import from its table, which is quicker than from its documents. Skipped if busy."""
        with self._lock:
            seat = self._seats[0]
            if not seat.readers and not seat.serves(contents):
                self._catch_up(seat, contents, imported)

    def clear(self) -> None:
        """Let go of all that was derived. Readers keep what they have until they finish."""
        with self._lock:
            self._seats = [_Seat()]

    def after_fork(self) -> None:
        """Drop what another thread was using, since it may be half updated, or locked."""
        self._lock, thread = threading.RLock(), threading.get_ident()
        self._seats = [
            seat if seat.mirror.value and set(seat.readers.values()) <= {thread} else _Seat()
            for seat in self._seats
        ]

    def _enter[T](self, reading: _Reading[T], stay: bool) -> Mirror:
        contents, started, thread = self._store.current(), time.monotonic(), threading.get_ident()
        while True:
            with self._lock:
                seat = self._choose(contents, stay, time.monotonic() - started)
                if seat is not None:
                    if not seat.readers and not seat.serves(contents):
                        self._catch_up(seat, contents)
                    reading.seat, seat.used = seat, time.monotonic()
                    seat.readers[reading] = thread
                    assert seat.mirror.value is not None
                    return seat.mirror.value
            time.sleep(_POLL)

    def _choose(self, contents: Contents, stay: bool, waited: float) -> _Seat | None:
        """A seat that is current, or that is free to catch up. None means wait."""
        if len(self._seats) > 1 and time.monotonic() - self._seats[-1].used > _SPARE_LIFE:
            self._seats.pop()
        seats, thread = self._seats, threading.get_ident()
        for seat in seats if stay else ():
            if seat.is_read_by(thread):
                return seat
        for seat in seats:
            if seat.serves(contents) or not seat.readers:
                return seat
        # A user's step may query from inside a query, and that one must not wait for itself.
        nested = any(seat.is_read_by(thread) for seat in seats)
        if nested or (len(seats) < MAX_MIRRORS and waited > _PATIENCE + contents.size * _PATIENCE_PER_CASE):
            seats.append(_Seat())
            return seats[-1]
        return None

    def _catch_up(self, seat: _Seat, contents: Contents, imported: Imported | None = None) -> None:
        require_a_model(contents)

        store = self._store

        def made(afresh: bool) -> Mirror:
            mirror = Mirror(contents, store.cache_for(contents), imported, afresh)
            mirror.columns.shelf = store.shelf_for(contents)
            return mirror

        def caught_up(mirror: Mirror | None) -> Mirror:
            if mirror is None or not mirror.can_follow(contents):
                mirror = made(afresh=False)
            else:
                mirror.follow(contents, imported)
            # Codes never change, so it takes new columns to be rid of values. The changes that left them pay for it.
            may_recode = contents.version and not store.keeps_codes
            return made(afresh=True) if may_recode and mirror.columns.is_cluttered else mirror

        seat.mirror.update(caught_up)


class _Reading[T](Block[T]):
    def __init__(self, mirrors: Mirrors, prepare: Callable[[Mirror], T], stay: bool) -> None:
        self._mirrors, self._prepare, self._stay = mirrors, prepare, stay
        self.seat: _Seat | None = None

    def begin(self) -> T:
        return self._prepare(self._mirrors._enter(self, self._stay))

    def release(self) -> None:
        if self.seat is not None:
            self.seat.readers.pop(self, None)
