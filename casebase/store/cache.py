"""The disposable cache: named sets of arrays, each checksummed and stamped with what it was built from."""

import math
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import xxhash

from casebase import durable
from casebase.arrays import aligned
from casebase.errors import CbrError
from casebase.store.names import CACHE, SNAPSHOT

Arrays = dict[str, np.ndarray]
_VERSION = 7  # raise it whenever the meaning of any cached array changes
_CHUNK = 1 << 18
_LONGEST_HEADER = 1 << 24
_DIGEST = 8


def digest(value: Any) -> str:
    """A short stamp for JSON data."""
    return xxhash.xxh3_64_hexdigest(orjson.dumps(value, default=repr, option=orjson.OPT_NON_STR_KEYS))


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The arrays under dotted names, so that several sets fit in one."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The inverse of `prefixed`."""
    return {name[len(prefix) + 1 :]: a for name, a in arrays.items() if name.startswith(prefix + ".")}


class Cache:
    """Held in memory. This is how built indexes travel to another process."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[str, Arrays]] = {}

    def load(self, name: str, stamp: Any) -> Arrays | None:
        """The arrays that were saved with this stamp, or None."""
        held, arrays = self._held.get(name, ("", {}))
        return {key: array.copy() for key, array in arrays.items()} if held == digest(stamp) else None

    def save(self, name: str, stamp: Any, arrays: Mapping[str, np.ndarray]) -> None:
        """Keep the arrays in place of any others of this name."""
        self._held[name] = digest(stamp), {key: array.copy() for key, array in arrays.items()}

    def take_from(self, other: Cache) -> None:
        """Keep all that an ``other`` cache holds in memory."""
        self._held |= other._held


class Overlay(Cache):
    """Held in memory, over another cache ``beneath`` that it reads and never writes."""

    def __init__(self, beneath: Cache) -> None:
        super().__init__()
        self._beneath = beneath

    def load(self, name: str, stamp: Any) -> Arrays | None:
        """The arrays that were saved here with this stamp, or else beneath."""
        return super().load(name, stamp) or self._beneath.load(name, stamp)


class FolderCache(Cache):
    """A file is a checksum, a line of JSON that lists the arrays, and their bytes.

    ``wanted`` says whether what is being saved may still be stored, which a purge can change at any time.
    """

    def __init__(self, base: Path, wanted: Callable[[], bool] = lambda: True) -> None:
        self._folder, self._like, self._wanted = base / CACHE, base / SNAPSHOT, wanted

    def load(self, name: str, stamp: Any) -> Arrays | None:
        """Read the arrays into memory. None if the file is missing, stale or damaged."""
        try:
            with (self._folder / name).open("rb") as file:
                expected, line = file.read(_DIGEST), file.readline(_LONGEST_HEADER)
                header, checksum = orjson.loads(line), xxhash.xxh3_64(line)
                if header["stamp"] != digest([_VERSION, stamp]):
                    return None
                arrays = {key: _read(file, checksum, *kind) for key, kind in header["arrays"].items()}
        except OSError, ValueError, KeyError, TypeError, AttributeError:
            return None
        return arrays if checksum.digest() == expected else None

    def save(self, name: str, stamp: Any, arrays: Mapping[str, np.ndarray]) -> None:
        """Store the arrays if the folder allows. A cache that cannot be written only costs time."""
        path = self._folder / name
        with suppress(OSError, CbrError):
            if not self._wanted():
                return
            try:
                self._write(path, stamp, arrays)
            finally:
                # A purge empties the cache after its commit. So either that is still to come, or we see it now.
                if not self._wanted():
                    durable.remove(path)

    def clear(self, keep: str = "") -> None:
        """Delete every file but one. Unlike `save`, it raises if it cannot."""
        with suppress(FileNotFoundError):
            for path in list(self._folder.iterdir()):
                if path.name != keep and not path.is_dir():
                    durable.remove(path)

    def _write(self, path: Path, stamp: Any, arrays: Mapping[str, np.ndarray]) -> None:
        listing = {key: (array.dtype.str, array.shape) for key, array in arrays.items()}
        header = orjson.dumps({"stamp": digest([_VERSION, stamp]), "arrays": listing}) + b"\n"
        durable.make_subfolder(self._folder)
        for leftover in self._folder.glob(f".{path.name}.*{durable.PARTIAL}"):
            leftover.unlink()
        with durable.replacing(path, durably=False, like=self._like) as file:
            checksum = xxhash.xxh3_64(header)
            file.write(bytes(_DIGEST) + header)
            for array in arrays.values():
                data = np.ravel(array).view(np.uint8).data
                checksum.update(data)
                file.write(data)
            file.seek(0)
            file.write(checksum.digest())


def _read(file: Any, checksum: xxhash.xxh3_64, dtype: str, shape: list[int]) -> np.ndarray:
    kind = np.dtype(dtype)
    if kind.hasobject or not 0 <= math.prod(shape) * kind.itemsize <= os.fstat(file.fileno()).st_size:
        raise ValueError("not an array of this file")
    array = aligned(tuple(shape), kind)
    data = array.reshape(-1).view(np.uint8).data
    for start in range(0, len(data), _CHUNK):  # each part is hashed while it is in the processor's cache
        part = data[start : start + _CHUNK]
        file.readinto(part)
        checksum.update(part)
    return array
