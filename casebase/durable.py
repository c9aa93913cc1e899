"""File operations that survive a crash. Every write of the store goes through these."""

import functools
import io
import os
import secrets
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from casebase.errors import StoreError

if sys.platform != "win32":
    import fcntl

PARTIAL = ".partial"
WINDOWS = sys.platform == "win32"  # where a file that any process has open cannot be replaced or deleted
_PATIENCE = 10  # seconds to wait there for such a file to be closed
_BYSTANDERS = {".git", ".DS_Store", "lost+found"}  # a folder that has only these counts as empty


def _partial_name(name: str) -> str:
    return f".{name}.{secrets.token_hex(4)}{PARTIAL}"


def sync(descriptor: int) -> None:
    """Put what was written on the disk. On macOS, fsync alone leaves it in the drive's own memory."""
    if not WINDOWS and hasattr(fcntl, "F_FULLFSYNC"):
        with suppress(OSError):  # some network drives have no such call
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Make renames in the folder durable. Windows has no such call, and needs none."""
    if not WINDOWS:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)


def patiently(change: Callable[[], object]) -> None:
    """Replace or delete a file. On Windows, wait for a reader or a virus scanner that has it open."""
    deadline = time.monotonic() + _PATIENCE
    while WINDOWS and time.monotonic() < deadline:
        with suppress(PermissionError):
            change()
            return
        time.sleep(0.005)
    change()


def remove(path: Path) -> None:
    """Delete a file, if it is there."""
    patiently(lambda: path.unlink(missing_ok=True))


def share_access(descriptor: int, like: Path) -> None:
    """Give a new file or folder the owner, group and permissions of ``like``, as far as this user may.

    So a write by root does not lock the owner out, and a private base gets no public files.
    """
    if WINDOWS:
        return
    with suppress(FileNotFoundError):
        model = like.stat()
        for owner, group in ((-1, model.st_gid), (model.st_uid, -1)):
            with suppress(OSError):
                os.fchown(descriptor, owner, group)
        with suppress(OSError):  # some file systems have no permissions
            os.fchmod(descriptor, stat.S_IMODE(model.st_mode) | stat.S_IRUSR | stat.S_IWUSR)


def _open(path: Path, mode: str) -> io.FileIO:
    # A bare descriptor would stay open if Ctrl-C came just then, and on Windows its file could never be replaced.
    return io.FileIO(path, mode, opener=functools.partial(os.open, mode=0o666))


def open_or_create(path: Path, like: Path) -> io.FileIO:
    """A file to read and write. One that is not there is made with the access of ``like``."""
    with suppress(FileNotFoundError):
        return _open(path, "r+")
    with suppress(FileExistsError), _open(path, "x") as file:
        share_access(file.fileno(), like)
    return _open(path, "r+")


def make_subfolder(path: Path) -> None:
    """Make a folder, if it is not there, with the access of its parent. A missing parent is an error."""
    with suppress(FileExistsError):
        path.mkdir()
        _share_folder_access(path, path.parent)


def _share_folder_access(folder: Path, like: Path) -> None:
    if not WINDOWS:
        descriptor = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
        try:
            share_access(descriptor, like)
            os.fchmod(descriptor, os.fstat(descriptor).st_mode | stat.S_IXUSR)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path, *, durably: bool = True, like: Path | None = None) -> Iterator[BinaryIO]:
    """Write a new file that takes the place of ``path`` only once it is whole.

    It gets the access of the file that it replaces or, where there is none, of ``like``. Without ``durably``
    nothing is synced, so a power cut may lose it.
    """
    partial = path.with_name(_partial_name(path.name))
    try:
        with io.BufferedWriter(_open(partial, "x")) as file:
            share_access(file.fileno(), like if like and not path.exists() else path)
            yield file
            file.flush()
            if durably:
                sync(file.fileno())
        patiently(lambda: partial.replace(path))
        if durably:
            sync_folder(path.parent)
    finally:
        remove(partial)


def write(path: Path, data: bytes, *, durably: bool = True, like: Path | None = None) -> None:
    """`replacing`, for content that is ready."""
    with replacing(path, durably=durably, like=like) as file:
        file.write(data)


@contextmanager
def new_folder(path: Path, *, last: str, like: Path | None = None) -> Iterator[Path]:
    """Fill a folder whose files appear at ``path`` only once all are whole.

    An empty folder that is there already stays: it may be a mount point, or someone's working directory.
    The files then move into it one by one, with the one named ``last`` at the end.
    """
    path = path.absolute()
    try:
        existing = path.exists()
        if existing:
            _require_empty(path)
        partial = path / _partial_name("new") if existing else path.with_name(_partial_name(path.name))
        try:
            partial.mkdir(parents=True)
            if like:
                with suppress(OSError):
                    _share_folder_access(partial, like)
            yield partial
            if existing:
                _move_files(partial, path, last)
            else:
                patiently(lambda: partial.rename(path))
            sync_folder(partial.parent)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise StoreError(f"cannot create {path}: {error.strerror}") from error


def _require_empty(path: Path) -> None:
    if not path.is_dir() or any(
        entry.name not in _BYSTANDERS and entry.suffix != PARTIAL for entry in path.iterdir()
    ):
        raise StoreError(f"{path} already exists; choose a new folder, or an empty one")


def _move_files(source: Path, target: Path, last: str) -> None:
    moved = []
    try:
        for file in sorted(source.iterdir(), key=lambda file: (file.name == last, file.name)):
            if file.name != last:  # of two programs that fill one folder, the second stops here
                (target / file.name).touch(exist_ok=False)
            moved.append(target / file.name)
            patiently(lambda: file.replace(moved[-1]))  # noqa: B023 - called at once
    except BaseException:
        for path in moved:
            remove(path)
        raise


def append(path: Path, end: int, data: bytes, like: Path) -> None:
    """Write ``data`` at ``end``, in place of any torn tail. A failure leaves the file ending there."""
    with open_or_create(path, like) as file:
        descriptor = file.fileno()
        if os.lseek(descriptor, 0, os.SEEK_END) != end:
            os.ftruncate(descriptor, end)
            os.lseek(descriptor, end, os.SEEK_SET)
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            sync(descriptor)
        except BaseException:
            os.ftruncate(descriptor, end)
            raise
