"""Score texts by the cosine of their embeddings, each of which is made once."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from casebase.arrays import with_room
from casebase.columns.keeper import Keeper
from casebase.errors import InputError
from casebase.progress import chunks
from casebase.store.cache import Cache
from retrievers.measures.meaning.functions import identity_of, state_of
from retrievers.measures.meaning.onnx_model import OnnxModel
from retrievers.measures.meaning.pages import PAGE, Pages, hashes_of
from retrievers.measures.vectors import Directions, VectorScorer, require_one_length

Embed = Callable[[list[str]], Any]
_KEPT_QUERIES = 12_000  # a batch is scored several times, and the problem just solved is often retained next
_PROBES, _LEAST_AGREEMENT = 3, 0.9999
_FIXED = "fixed"  # the state of a model whose identity says all


class TextScorer(VectorScorer):
    """Its values are texts, and ``embed`` turns a list of those into vectors."""

    def __init__(self, embed: Embed) -> None:
        super().__init__()
        self._embed = embed
        self._identity = embed.identity if isinstance(embed, OnnxModel) else identity_of(embed)
        self._numbers: dict[str, int] = {}
        self._hashes = np.zeros(0, np.uint64)  # [value]
        self._recent: dict[str, np.ndarray] = {}

    @property
    def stamp(self) -> str:
        """The edition of its pages."""
        return self._pages.edition

    def start(self, keeper: Keeper) -> int:
        self._name, self._pages = keeper.name, Pages(keeper.shelf, keeper.name, self._identity)
        return 0

    def extend(self, values: list[Any]) -> None:
        first, hashes = self.size, hashes_of(values)
        shelved, sound_pages = self._shelved(values, hashes) if not first else ({}, set())
        self._hashes = with_room(self._hashes, first + len(values))
        self._hashes[first : first + len(values)] = hashes
        is_slow = len(values) - len(shelved) > _PROBES
        starts = range(0, len(values), PAGE)
        parts = chunks("Embedding", len(values), PAGE) if is_slow else (slice(s, s + PAGE) for s in starts)
        for part in parts:
            known = [shelved.get(each) for each in hashes[part].tolist()]
            matrix, before = np.array(self._completed(values[part], known)), self.size
            self._append(matrix, matrix.shape[1], len(values) - part.start)
            # At once, so that an interrupt loses little.
            self._write(self._pages, set(range(before // PAGE, (self.size - 1) // PAGE + 1)) - sound_pages)
        self._numbers.update(zip(values, range(first, self.size), strict=True))

    def encode(self, queries: list[Any]) -> Directions:
        rows, numbers = self.vectors.rows, map(self._numbers.get, queries)
        vectors = self._completed(queries, [None if number is None else rows[number] for number in numbers])
        if len(self._recent) + len(queries) > _KEPT_QUERIES:
            self._recent = {}
        self._recent.update(zip(queries[:_KEPT_QUERIES], vectors, strict=False))
        return super().encode(vectors)

    def copy_to(self, cache: Cache) -> None:
        pages = Pages(cache, self._name, self._identity)
        pages.edition = self._pages.edition
        pages.sign(_FIXED)
        self._write(pages, set(range(-(-self.size // PAGE))))

    def _write(self, pages: Pages, numbers: set[int]) -> None:
        for number in numbers:
            pages.write(number, self._hashes[: self.size], self.vectors.rows)

    def _shelved(self, texts: list[str], hashes: np.ndarray) -> tuple[dict[int, np.ndarray], set[int]]:
        """The vectors on the shelf by hash, and the pages that already hold just what they should."""
        pages, sound = self._pages, set()
        vectors: dict[int, np.ndarray] = {}
        for number, page in enumerate(pages):
            vectors.update(zip(page["hashes"].tolist(), page["vectors"], strict=True))
            if np.array_equal(page["hashes"], hashes[number * PAGE : (number + 1) * PAGE]):
                sound.add(number)
        state = _FIXED if isinstance(self._embed, OnnxModel) else state_of(self._embed)
        if pages.state != _FIXED and (pages.state != state or not state):
            if vectors and not self._still_makes(vectors, texts, hashes):
                pages.disown()
                vectors, sound = {}, set()
            pages.sign(state)
        return vectors, sound

    def _still_makes(self, vectors: dict[int, np.ndarray], texts: list[str], hashes: np.ndarray) -> bool:
        """Whether a function that may have changed gives what it gave, for the longest text and a few others."""
        held = {
            text: vectors[key] for text, key in zip(texts, hashes.tolist(), strict=True) if key in vectors
        }
        by_length = sorted(held, key=len, reverse=True)
        probes = by_length[:: len(by_length) // _PROBES + 1]
        return bool(probes) and all(
            map(_agree, self._embedded(probes), map(held.__getitem__, probes), strict=True)
        )

    def _completed(self, texts: list[str], known: list[Any]) -> list[np.ndarray]:
        """A vector for each of the ``texts``: the one ``known`` for it, or a recent one, or a new one."""
        recent = self._recent
        known = [recent.get(text) if each is None else each for text, each in zip(texts, known, strict=True)]
        new = list(dict.fromkeys(text for text, each in zip(texts, known, strict=True) if each is None))
        if not new:
            return known
        parts = chunks("Embedding", len(new), PAGE) if len(new) > PAGE else [slice(None)]
        made = dict(zip(new, (each for part in parts for each in self._embedded(new[part])), strict=True))
        vectors = [made[text] if each is None else each for text, each in zip(texts, known, strict=True)]
        require_one_length(self._usual | set(map(len, vectors)))
        return vectors

    def _embedded(self, texts: list[str]) -> np.ndarray:
        vectors, matrix = self._embed(texts), np.zeros(0)
        with suppress(TypeError, ValueError):
            matrix = np.array(vectors, np.float32 if np.asarray(vectors).dtype == np.float32 else float)
        if matrix.ndim != 2 or len(matrix) != len(texts) or not (matrix.size and np.isfinite(matrix).all()):
            raise InputError(
                "the embedding function must give one vector of finite numbers for each text, all of one length"
            )
        return matrix


def _agree(new: np.ndarray, old: np.ndarray) -> bool:
    """But for the noise of a model that sums in another order."""
    return new.shape == old.shape and new @ old >= _LEAST_AGREEMENT * max(new @ new, old @ old)
