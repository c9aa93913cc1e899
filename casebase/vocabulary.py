"""The distinct values of an attribute that is not a number, each with a code."""

from functools import cached_property
from typing import Any

import numpy as np
import orjson
import xxhash

from casebase.schema import Attribute
from casebase.values import jsonable


class Vocabulary:
    """Codes count from 0 in order of first appearance, and never change."""

    def __init__(self, attribute: Attribute, saved: np.ndarray | None = None) -> None:
        self._attribute = attribute
        # "[key, value]," for each code. Parsed on first use: a column of row ids is large and seldom needed.
        self._log = bytearray(b"" if saved is None else saved.data)

    @cached_property
    def _entries(self) -> list[list[Any]]:
        return orjson.loads(b"[%s]" % self._log[:-1])

    @cached_property
    def keys(self) -> list[str]:
        return [key for key, _ in self._entries]

    @cached_property
    def codes(self) -> dict[str, int]:
        return {key: code for code, key in enumerate(self.keys)}

    def __len__(self) -> int:
        return len(self.keys)

    def value(self, code: float) -> Any:
        """The value as it was first spelled."""
        return self._attribute.parse(self._entries[int(code)][1])

    def add(self, key: str, value: Any) -> int:
        code = self.codes.get(key)
        if code is None:
            code = self.codes[key] = len(self.keys)
            self.keys.append(key)
            self._entries.append([key, jsonable(value)])
            self._log += orjson.dumps(self._entries[-1]) + b","
        return code

    def state(self) -> np.ndarray:
        return np.frombuffer(bytes(self._log), np.uint8)

    def mark(self, length: int | None = None) -> tuple[int, int]:
        """Identifies the codes so far. ``mark(old[0]) == old`` shows that those codes still mean the same."""
        start = self._log[:length]
        return len(start), xxhash.xxh3_64_intdigest(start) >> 1
