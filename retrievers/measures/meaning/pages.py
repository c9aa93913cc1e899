"""Embeddings on a shelf, in pages, so that a retain rewrites only the last."""

import secrets
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import xxhash

from casebase.store.cache import Arrays, Cache

PAGE = 512  # vectors


def hashes_of(texts: list[str]) -> np.ndarray:
    """What the vectors of these ``texts`` are found by."""
    return np.array([xxhash.xxh3_64_intdigest(text.encode()) for text in texts], np.uint64)


class Pages:
    """The vectors that one model, of this ``identity``, has made for the column of this ``name``, on a ``shelf``.

    A cover sheet names the pages' *edition*, so that all can be disowned at once.

    Attributes:
        edition: A random name.
        state: That of a user's function when it last made or confirmed the pages, or "" if unknown.
    """

    def __init__(self, shelf: Cache, name: str, identity: Any) -> None:
        self._shelf, self._identity = shelf, identity
        # So that two models can take turns on one column.
        self._name = f"{name}-{xxhash.xxh32_hexdigest(repr(identity).encode())}"
        sheet = shelf.load(self._name, identity)
        self.edition: str
        self.state: str
        self.edition, self.state = sheet["sheet"].tolist() if sheet else (secrets.token_hex(8), "")

    def __iter__(self) -> Iterator[Arrays]:
        """Each page, with the ``hashes`` of its texts and their ``vectors``."""
        for number in count():
            page = self._shelf.load(f"{self._name}-{number}", self.edition)
            if page is None:
                return
            yield page

    def disown(self) -> None:
        """Start a new edition, which has no pages."""
        self.edition, self.state = secrets.token_hex(8), ""

    def sign(self, state: str) -> None:
        """Write the cover sheet, with this ``state``."""
        self.state = state
        self._shelf.save(self._name, self._identity, {"sheet": np.array([self.edition, state])})

    def write(self, number: int, hashes: np.ndarray, vectors: np.ndarray) -> None:
        """Write the page with this ``number``, from the ``hashes`` and ``vectors`` of all texts."""
        own = slice(number * PAGE, min((number + 1) * PAGE, len(hashes)))
        self._shelf.save(
            f"{self._name}-{number}", self.edition, {"hashes": hashes[own], "vectors": vectors[own]}
        )
