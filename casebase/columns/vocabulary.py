"""The distinct values of an attribute that is not a number, each with a code."""

from functools import cached_property
from typing import Any

import numpy as np
import orjson
import xxhash

from casebase.schema.attributes import Attribute
from casebase.schema.values import jsonable


class Ledger:
    """A list of JSON pairs that only grows, and that can be cached."""

    def __init__(self, saved: np.ndarray | None = None) -> None:
        # Each pair with a comma after it. Parsed on first use: a column of row ids is large and seldom needed.
        self._log = bytearray(b"" if saved is None else saved.data)

    @cached_property
    def _pairs(self) -> list[list[Any]]:
        return orjson.loads(b"[%s]" % self._log[:-1])

    def _append(self, first: Any, second: Any) -> None:
        self._pairs.append([first, second])
        self._log += orjson.dumps([first, second]) + b","

    def state(self) -> np.ndarray:
        """The bytes to cache."""
        return np.frombuffer(bytes(self._log), np.uint8)

    def mark(self, length: int | None = None) -> tuple[int, int]:
        """Identifies the pairs so far. ``mark(old[0]) == old`` shows that those are still the first ones."""
        start = self._log[:length]
        return len(start), xxhash.xxh3_64_intdigest(start) >> 1


class Vocabulary(Ledger):
    """Pairs of key and value. Codes count from 0 in order of first appearance, and never change.

    It starts from the ``saved`` state of an ``attribute``'s vocabulary, which has this ``size``.

    Attributes:
        is_respelled: Whether some case has spelled a value otherwise than the first one did.
    """

    def __init__(self, attribute: Attribute, saved: np.ndarray | None = None, size: int = 0) -> None:
        super().__init__(saved)
        self._attribute, self._size, self.is_respelled = attribute, size, False

    @cached_property
    def keys(self) -> list[str]:
        """Each code's key, the text that equal values share."""
        return [key for key, _ in self._pairs]

    @cached_property
    def codes(self) -> dict[str, int]:
        """Each key's code."""
        return {key: code for code, key in enumerate(self.keys)}

    def __len__(self) -> int:
        return self._size

    def value(self, code: float) -> Any:
        """The value as it was first spelled."""
        key, spelled = self._pairs[int(code)]
        return self._attribute.parse(self._attribute.kind.from_key(key) if spelled is None else spelled)

    def sort_key(self, code: float) -> tuple[bool, Any]:
        """Whole-number codes sort by size, and before labels."""
        key, value = self._pairs[int(code)]
        return (False, value) if type(value) is int else (True, key)

    def add(self, key: str, value: Any) -> int:
        """The code of a value, which is new if its key is."""
        code, has_spellings = self.codes.get(key), self._attribute.kind.has_spellings
        if code is None:
            code = self.codes[key] = len(self.keys)
            self.keys.append(key)
            self._append(key, jsonable(value) if has_spellings else None)
            self._size += 1
        elif has_spellings and not self.is_respelled:
            self.is_respelled = repr(jsonable(value)) != repr(self._pairs[code][1])
        return code
