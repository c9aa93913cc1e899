"""A quick look at whether a file may have changed. What it then holds is judged by its content."""

import io
import os
import time

_TAIL = 4096
# A file's times move in steps: of milliseconds on most disks, and of up to two seconds where they are whole.
_FINE_STEP, _COARSE_STEP = 25_000_000, 2_500_000_000
Status = tuple[int, int, int, int] | None


def _status(path: str) -> Status:
    try:
        status = os.stat(path)  # noqa: PTH116 - runs before every query, and Path.stat costs twice as much
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError:  # reading the file will say why
        return 0, 0, 0, 0
    # The time of the last change to the inode gives away a copy that keeps the other three.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Watch:
    """A file as it was at one moment.

    While it is so new that a rewrite could leave its times the same, its last bytes are compared too.
    """

    def __init__(self, path: str) -> None:
        self.path, self.status = path, _status(path)
        self._tail = self._read_tail() if self._is_new() else None

    @property
    def size(self) -> int:
        """In bytes; 0 if the file was missing."""
        return self.status[1] if self.status else 0

    @property
    def modified(self) -> int:
        """The time of the last write, in nanoseconds."""
        return self.status[2] if self.status else 0

    def unchanged(self) -> bool:
        """Whether the file is still the same."""
        if _status(self.path) != self.status:
            return False
        tail = self._tail
        if tail is not None:
            new = self._is_new()
            if self._read_tail() != tail:
                return False
            if not new:
                self._tail = None
        return True

    def _is_new(self) -> bool:
        if self.status is None:
            return False
        changed = max(self.status[2:])
        return abs(time.time_ns() - changed) < (_FINE_STEP if changed % 10**9 else _COARSE_STEP)

    def _read_tail(self) -> bytes:
        try:
            with io.FileIO(self.path) as file:
                file.seek(max(self.size - _TAIL, 0))
                return file.read(min(self.size, _TAIL))
        except OSError:
            return b""
