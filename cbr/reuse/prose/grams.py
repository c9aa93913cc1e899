"""Texts as the hashes of their runs of characters, their words, and their pairs of words."""

from typing import NamedTuple

import numpy as np

from casebase.schema.words import words_of
from retrievers.kernels.compiled import inlined, kernel

BUCKETS = 1 << 20
MOST_CHARACTERS = 2000  # of a text. The rest is not read
_SHORTEST, _LONGEST = 2, 5
_SPACE, _PRIME, _WORD = 32, np.uint64(0x100000001B3), np.uint64(0x9E3779B97F4A7C15)


class Rows(NamedTuple):
    """A sparse matrix, with a row for each text."""

    starts: np.ndarray  # [row + 1] its first entry
    features: np.ndarray  # [entry]
    amounts: np.ndarray  # [entry]

    @property
    def owners(self) -> np.ndarray:
        """[entry] its row."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def grams_in(texts: list[str]) -> Rows:
    """How often each of ``texts`` has each bucket of grams. A text with no words has none."""
    spaced = [f" {' '.join(words)} " if (words := words_of(text[:MOST_CHARACTERS])) else "" for text in texts]
    letters = np.frombuffer(bytearray("".join(spaced).encode("utf-32-le")), np.uint32)
    ends, room = np.cumsum(list(map(len, spaced)), dtype=np.int64), len(letters) * (_LONGEST - _SHORTEST + 2)
    rows = Rows(np.zeros(len(texts) + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32))
    # Room to find a text's own buckets in, by their low bits.
    _count(
        letters, ends, rows, np.full(1 << (16 * max(map(len, spaced), default=1)).bit_length(), -1, np.int64)
    )
    return Rows(rows.starts, rows.features[: rows.starts[-1]], rows.amounts[: rows.starts[-1]])


@inlined
def _note(rows: Rows, entries: np.ndarray, first: int, end: int, hashed: np.uint64) -> int:
    """Count a gram in the row that has the entries from ``first`` to ``end``. Returns its new end."""
    bucket = np.int64((hashed * _WORD) >> np.uint64(44))
    place = bucket & (len(entries) - 1)
    while entries[place] >= first:
        if rows.features[entries[place]] == bucket:
            rows.amounts[entries[place]] += 1
            return end
        place = (place + 1) & (len(entries) - 1)
    entries[place], rows.features[end], rows.amounts[end] = end, bucket, 1
    return end + 1


@kernel
def _count(letters: np.ndarray, ends: np.ndarray, rows: Rows, entries: np.ndarray) -> None:
    for row in range(len(ends)):
        first = end = rows.starts[row]
        word = earlier = _WORD
        for start in range(ends[row - 1] if row else 0, ends[row]):
            run = np.uint64(0)
            for place in range(start, min(start + _LONGEST, ends[row])):
                run = (run ^ np.uint64(letters[place])) * _PRIME
                if place - start + 1 >= _SHORTEST:
                    end = _note(rows, entries, first, end, run)
            if letters[start] != _SPACE:
                word = (word ^ np.uint64(letters[start])) * _PRIME
            elif word != _WORD:
                end = _note(rows, entries, first, end, word)
                end = _note(rows, entries, first, end, word ^ (earlier * _WORD))
                word, earlier = _WORD, word
        rows.starts[row + 1] = end
