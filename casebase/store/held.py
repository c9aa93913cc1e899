"""The bytes of a file as it was when it was opened, read as they are needed.

Nothing is mapped: a mapped file that another program rewrites kills the process, and on Windows it cannot be
replaced. A file that is replaced stays readable here. One that is rewritten in place gives other bytes, so
whoever reads checks them against a hash.
"""

import os
import weakref
from pathlib import Path

from casebase import durable

SMALL = 64 << 20  # a file up to this size is read at once
_LONGEST_READ = 1 << 30


class HeldFile:
    """Sliced like bytes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._size = os.fstat(self._descriptor).st_size

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, end, _ = span.indices(self._size)
        if end - start <= _LONGEST_READ:
            return os.pread(self._descriptor, max(end - start, 0), start)
        return self[start : start + _LONGEST_READ] + self[start + _LONGEST_READ : end]


Content = bytes | HeldFile


def hold(path: Path) -> Content:
    """A large file stays open, except on Windows, where that would keep others from replacing it."""
    return path.read_bytes() if durable.WINDOWS or path.stat().st_size <= SMALL else HeldFile(path)
