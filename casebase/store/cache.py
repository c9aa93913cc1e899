"""The disposable cache: named sets of arrays, each checksummed and stamped with what it was built from."""

import hashlib
import math
import mmap
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import xxhash

from casebase.durable import PARTIAL, replacing
from casebase.errors import StoreError

Arrays = dict[str, np.ndarray]
_VERSION = 1  # raise it whenever the meaning of any cached array changes
_ALIGN = 64
_DIGEST = 8


def digest(value: Any) -> str:
    """A short stamp for JSON data."""
    return xxhash.xxh3_64_hexdigest(orjson.dumps(value, default=repr, option=orjson.OPT_NON_STR_KEYS))


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The inverse of `prefixed`."""
    return {name[len(prefix) + 1 :]: a for name, a in arrays.items() if name.startswith(prefix + ".")}


class Cache:
    """Held in memory. This is how built indexes travel to another process."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[str, Arrays]] = {}

    def load(self, name: str, stamp: Any) -> Arrays | None:
        held, arrays = self._held.get(name, ("", {}))
        return {key: array.copy() for key, array in arrays.items()} if held == digest(stamp) else None

    def save(self, name: str, stamp: Any, arrays: Mapping[str, np.ndarray]) -> None:
        self._held[name] = digest(stamp), {key: array.copy() for key, array in arrays.items()}


class FolderCache(Cache):
    """A file is a line of JSON that lists the arrays, their bytes, and a checksum of both."""

    def __init__(self, folder: Path, guard: Callable[[], AbstractContextManager[bool]]) -> None:
        self.folder = folder
        self._guard = guard

    def load(self, name: str, stamp: Any) -> Arrays | None:
        """Map the arrays, copy-on-write. None if the file is missing, stale or damaged."""
        try:
            with (self.folder / name).open("rb") as file:
                expected = file.read(_DIGEST)
                # Read rather than mapped, so that checking does not pull every page into this process.
                if hashlib.file_digest(file, xxhash.xxh3_64).digest() != expected:
                    return None
                file.seek(_DIGEST)
                header = orjson.loads(file.readline())
                if header["stamp"] != digest([_VERSION, stamp]):
                    return None
                position = file.tell()
                memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            arrays = {}
            for key, (dtype, shape) in header["arrays"].items():
                position += -position % _ALIGN
                arrays[key] = np.frombuffer(memory, dtype, math.prod(shape), position).reshape(shape)
                position += arrays[key].nbytes
        except (OSError, ValueError, KeyError, TypeError):
            return None
        return arrays

    def save(self, name: str, stamp: Any, arrays: Mapping[str, np.ndarray]) -> None:
        """Store the arrays if the folder allows. A cache that cannot be written only costs time."""
        listing = {key: (array.dtype.str, array.shape) for key, array in arrays.items()}
        header = orjson.dumps({"stamp": digest([_VERSION, stamp]), "arrays": listing}) + b"\n"
        with suppress(OSError, StoreError), self._guard() as allowed:
            if not allowed:
                return
            self.folder.mkdir(exist_ok=True)
            for leftover in self.folder.glob(f".*{PARTIAL}"):
                leftover.unlink()
            with replacing(self.folder / name, sync=False) as file:
                checksum = xxhash.xxh3_64(header)
                file.write(bytes(_DIGEST) + header)
                for array in arrays.values():
                    for part in (bytes(-file.tell() % _ALIGN), np.ravel(array).view(np.uint8).data):
                        checksum.update(part)
                        file.write(part)
                file.seek(0)
                file.write(checksum.digest())
