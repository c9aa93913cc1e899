"""The lock that writers take on a folder. Readers take none."""

import errno
import io
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from casebase import durable
from casebase.errors import StoreError
from casebase.progress import notices
from casebase.store.names import LOCK, SNAPSHOT

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError as error:
            if error.errno not in (errno.EACCES, 0):  # Wine gives no number
                raise
            return False
        return True

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


WAIT = 600.0  # seconds that a writer waits for its turn
_QUIET = 1.0  # seconds before it says so
_POLL = 0.001
_holders: dict[tuple[int, int], FolderLock] = {}  # in this process, by the folder's device and inode


class Waiting:
    """Keeps the time of one writer's wait: it says when the wait is long, and ends it at the limit."""

    def __init__(self, limit: float) -> None:
        self._limit, self._started, self._said = limit, time.monotonic(), False

    def go_on(self, who: str, what: object) -> None:
        """Call after each try that failed."""
        waited = time.monotonic() - self._started
        if waited >= self._limit:
            raise StoreError(f"{who} has been writing to {what} for {self._limit:g} s; nothing was changed")
        if waited >= _QUIET and not self._said:
            self._said = True
            notices.warning(f"Waiting for {who} that is writing to {what}.")


class FolderLock:
    """Locks the file ``lock``, and also the folder itself, so that deleting that file lets nobody in.

    Windows and some network drives cannot lock a folder, but Windows does not delete an open file.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._descriptors: list[int] = []  # that are locked, or about to be
        self._file: io.FileIO | None = None
        self._directory: int | None = None
        self._identity = (0, 0)
        self._thread = 0

    def acquire(self, waiting: Waiting) -> None:
        """Wait for the lock. Call `release` afterwards, even if this raised."""
        status = self._folder.stat()
        identity = status.st_dev, status.st_ino
        holder = _holders.get(identity)
        if holder is not None and holder._thread == threading.get_ident():
            raise StoreError(
                f"this thread is inside a transaction on {self._folder}, through another handle. "
                "Write through that handle, or after its transaction has ended"
            )
        folder_locked = False
        if not durable.WINDOWS:
            with suppress(OSError):
                self._directory = os.open(self._folder, os.O_RDONLY)
                self._take(self._directory, waiting)
                folder_locked = True
        try:
            self._file = durable.open_or_create(self._folder / LOCK, self._folder / SNAPSHOT)
            self._take(self._file.fileno(), waiting)
        except PermissionError:
            if not folder_locked:  # otherwise the file may just be another user's
                raise
        self._identity, self._thread = identity, threading.get_ident()
        _holders[identity] = self

    def release(self) -> None:
        """Let go of whatever is held. It is safe to call again."""
        if _holders.get(self._identity) is self:
            del _holders[self._identity]
        for descriptor in self._descriptors:
            with suppress(OSError):  # closing is not enough while a forked child has a copy
                _unlock(descriptor)
        self._close()

    def after_fork(self) -> None:
        """Drop the child's copies, and leave the lock with the parent."""
        _holders.pop(self._identity, None)
        self._close()

    def _take(self, descriptor: int, waiting: Waiting) -> None:
        self._descriptors.append(descriptor)
        while not _try_lock(descriptor):
            waiting.go_on("another process", self._folder)
            time.sleep(_POLL)

    def _close(self) -> None:
        self._descriptors = []
        if self._file is not None:
            self._file.close()
        directory, self._directory = self._directory, None
        if directory is not None:
            os.close(directory)
