"""File operations that survive a crash. Every write of the store goes through these."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from casebase.errors import StoreError

PARTIAL = ".partial"


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL}")


def sync_folder(folder: Path) -> None:
    """Make renames in the folder durable. Windows has no such call, and needs none."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path, *, sync: bool = True) -> Iterator[BinaryIO]:
    """Write a new file that takes the place of ``path`` only once it is whole."""
    partial = _partial(path)
    try:
        with partial.open("wb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            if sync:
                os.fsync(file.fileno())
        partial.replace(path)
        if sync:
            sync_folder(path.parent)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Fill a folder that appears at ``path`` only once it is whole."""
    path = path.absolute()
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise StoreError(f"{path} already exists; choose a new folder")
    partial = _partial(path)
    try:
        partial.mkdir(parents=True)
        if path.exists():
            shutil.copymode(path, partial)
        yield partial
        partial.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        raise StoreError(f"cannot create {path}: {error.strerror}") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def append(path: Path, end: int, data: bytes) -> None:
    """Write ``data`` at ``end``, in place of any torn tail. A failure leaves the file ending there."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o666)
    try:
        if os.lseek(descriptor, 0, os.SEEK_END) != end:
            os.ftruncate(descriptor, end)
            os.lseek(descriptor, end, os.SEEK_SET)
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            os.fsync(descriptor)
        except BaseException:
            os.ftruncate(descriptor, end)
            raise
    finally:
        os.close(descriptor)
