"""Keeps compiled kernels on disk. This is the one module that relies on numba's private cache interface.

numba's own cache watches only a kernel's own file, trusts what it reads, and fails when it cannot write. Here each
compiled kernel is one file, named for all that it was made from and checked before use. There is no index that
could disagree with it. Whatever goes wrong, the worst result is another compilation.
"""

import inspect
import logging
import os
import pickle
import stat
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import xxhash
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

from casebase.durable import replacing
from casebase.progress import notices
from retrievers.kernels.sources import sources_of

_TOOLS = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)
_CHECKSUM_BYTES = 16
_VERSIONS_KEPT = 4  # of each kernel, so that installations that share a folder do not evict each other

_COMPILING = "Compiling for this machine. This takes some seconds, and only the first time."
_CANNOT_KEEP = (
    "Compiled kernels cannot be saved, so every run spends some seconds compiling them. "
    "To keep them, set NUMBA_CACHE_DIR to a writable folder of your own."
)


def keep_on_disk(dispatcher: Any) -> None:
    """Have a numba function save what it compiles, and load it in later runs."""
    dispatcher._cache = _KernelCache(dispatcher.py_func)


class _KernelCache:
    """The files of one kernel. numba calls these methods, under its compiler lock."""

    cache_path = None  # numba shows this in a dispatcher's `stats`; here there may be several folders

    def __init__(self, function: Any) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._file = inspect.getfile(function)
        self._sources = sources_of(self._file)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The kernel compiled for these argument types, or None to have numba compile it."""
        context.refresh()
        name = self._file_name(signature, context)
        if name is None:
            return None
        folders = _folders(self._file)
        for folder in folders:
            saved_signature, parts = _read(folder / name)
            # The name cannot tell apart two classes that are called the same.
            if saved_signature == signature:
                return CompileResult._rebuild(context, *parts)
        if any(map(_is_writable, folders)):
            _say_once(logging.INFO, _COMPILING)
        else:
            _say_once(logging.WARNING, _CANNOT_KEEP)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Save a newly compiled kernel in the first folder that takes it."""
        name = self._file_name(signature, compiled.target_context)
        if name is None or compiled.library.has_dynamic_globals:  # addresses hold in this process only
            return
        content = serialize.dumps((signature, compiled._reduce()))
        for folder in _folders(self._file):
            with suppress(OSError):
                _write(folder / name, content)
                _remove_old_versions(folder / name)
                return
        _say_once(logging.WARNING, _CANNOT_KEEP)

    def _file_name(self, signature: Any, context: Any) -> str | None:
        """``kernel.variant.stamp.nbc``, or None if there is no telling which sources this process runs."""
        if self._sources is None or not self._sources.are_unchanged():
            return None
        processor = context.codegen().magic_tuple()
        variant = xxhash.xxh3_64_hexdigest(repr((signature, processor, _TOOLS)).encode())
        return f"{self._name}.{variant}.{self._sources.stamp}.nbc"


@cache
def _say_once(level: int, message: str) -> None:
    notices.log(level, message)


def _folders(source: str) -> list[Path]:
    """Where the kernels of a source file are looked for and saved, best first."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR)]
    beside_source = Path(source).parent / "__pycache__"
    personal = Path(user_cache_dir("numba", appauthor=False))
    # With no home, the path still begins with "~". Loading a kernel runs code, so a home like /tmp will not do.
    if not personal.is_absolute() or any(map(_is_open_to_all, (personal, *personal.parents[:2]))):
        return [beside_source]
    return [beside_source, personal]


def _is_open_to_all(folder: Path) -> bool:
    try:
        return os.name == "posix" and bool(folder.stat().st_mode & stat.S_IWOTH)
    except OSError:
        return False


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _checksum(path: Path, content: bytes) -> bytes:
    return xxhash.xxh3_128_digest(path.name.encode() + content)


def _read(path: Path) -> tuple[Any, Any]:
    """The signature and the parts of a saved kernel. Both are None unless the file is whole."""
    # Besides OSError, unpickling can raise anything, as when the class of an argument has since moved.
    with suppress(Exception):
        data = path.read_bytes()
        checksum, content = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
        if checksum == _checksum(path, content):
            return pickle.loads(content)
    return None, None


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # or the new file would take the permissions of an unreadable one
    with replacing(path, durably=False) as file:
        file.write(_checksum(path, content) + content)


def _remove_old_versions(path: Path) -> None:
    variant, _stamp, suffix = path.name.rsplit(".", 2)
    with suppress(OSError):  # another process may be doing the same, or own the files
        others = set(path.parent.glob(f"{variant}.*.{suffix}")) - {path}
        newest_first = sorted(others, key=lambda other: other.stat().st_mtime, reverse=True)
        for old in newest_first[_VERSIONS_KEPT - 1 :]:
            old.unlink()
