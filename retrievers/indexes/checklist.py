"""The index of a checklist: a small table of categories that count alike, such as symptoms or answers to a survey.

Boxes prune little there. But with a bit for each value of each attribute, one count of the bits that a case shares
with the query stands for a dozen comparisons, and all cases take less time than a walk.
"""

import math
from typing import NamedTuple

import numpy as np

from casebase.columns.matrix import Columns
from retrievers.indexes.protocol import Candidates
from retrievers.kernels import lanes
from retrievers.kernels.compiled import helper, kernel
from retrievers.kernels.lanes import WIDTH
from retrievers.measures.base import ValueMeasure
from retrievers.queries import Queries
from retrievers.similarity import AGGREGATIONS, Similarity
from retrievers.terms import MEAN, PARTS

_WORD = 32  # bits
_MOST_WORDS = 16_000  # of all cases together. Past that, the boxes are quicker
_MOST_ATTRIBUTES = 64  # up to here, a share of them rounds to the same loss as the sum of their weights does
_LEAST_QUERIES = 100
_CASES_A_QUERY = 8  # making the bits for this many cases takes about as long as they save one query


class _Bits(NamedTuple):
    """The cases in order of id, in blocks of `WIDTH`."""

    words: np.ndarray  # [block, word, lane]
    ids: np.ndarray  # [block, lane], 0 in the lanes after the last case
    columns: np.ndarray  # [attribute]
    firsts: np.ndarray  # [attribute + 1] the bit of its code 0


def is_a_checklist(similarity: Similarity, columns: Columns) -> bool:
    """Whether this ``similarity`` is just the share of the attributes of ``columns`` in which two cases agree."""
    parts = similarity.parts
    return (
        0 < len(parts) <= _MOST_ATTRIBUTES
        and AGGREGATIONS.find(similarity.aggregation, "aggregation") == MEAN
        and all(columns.coded[part.column] and not isinstance(part.measure, ValueMeasure) for part in parts)
        and all(part.weight == parts[0].weight > 0 and not part.missing for part in parts)
    )


def is_worth_bits(queries: Queries, similarity: Similarity, columns: Columns) -> bool:
    """Whether a `Checklist` of ``columns`` under this ``similarity`` can answer ``queries``, and would pay."""
    if queries.size < max(_LEAST_QUERIES, columns.count / _CASES_A_QUERY):
        return False
    if queries.weights or queries.conditions or queries.bands:
        return False
    values = sum(len(columns.vocabularies[part.column]) for part in similarity.parts)
    return 0 < columns.count * math.ceil(values / _WORD) <= _MOST_WORDS


class Checklist:
    """An `Index` of the cases of ``columns`` with these ``ids``, under a ``similarity`` that `is_a_checklist`.

    It follows no change, since making it anew is quick.
    """

    def __init__(self, columns: Columns, similarity: Similarity, ids: np.ndarray) -> None:
        compared = np.array([part.column for part in similarity.parts], np.int64)
        firsts = np.cumsum([0, *(len(columns.vocabularies[column]) for column in compared)], dtype=np.int64)
        blocks, words = math.ceil(len(ids) / WIDTH), math.ceil(firsts[-1] / _WORD)
        cells = columns.values[ids[:, None], compared] + firsts[:-1]
        rows, attributes = np.nonzero(cells == cells)
        marks = np.zeros((blocks * WIDTH, words * _WORD), bool)
        marks[rows, cells[rows, attributes].astype(np.int64)] = True
        packed = np.packbits(marks, axis=1, bitorder="little").view("<i4").reshape(blocks, WIDTH, words)
        padded = np.pad(ids.astype(np.int32), (0, -len(ids) % WIDTH)).reshape(blocks, WIDTH)
        self._bits = _Bits(np.array(packed.transpose(0, 2, 1), np.int32, order="C"), padded, compared, firsts)

    def candidates(self, queries: Queries, count: int) -> Candidates:
        """The matches of ``queries``, exactly, whatever the ``count``."""
        blocks, words, _ = self._bits.words.shape
        ids = np.zeros((queries.size, queries.k), np.int64)
        losses = np.full(ids.shape, np.nan)
        skipped = np.zeros(queries.size, np.int64) if queries.skipped is None else queries.skipped
        ceiling, enough = float(round((1 - queries.min_similarity) * PARTS)), queries.enough or queries.k
        work = np.empty(words, np.int64), np.empty((blocks + 1, WIDTH), np.float32)
        _search(self._bits, queries.problems.values, skipped, ceiling, enough, *work, ids, losses)
        return Candidates(ids, (PARTS - losses) / PARTS, exact=True)


@helper
def _count_differences(bits: _Bits, query: np.ndarray, asked: np.ndarray, differences: np.ndarray) -> int:
    """Fill ``differences``, [block, lane], and give the least of each lane in its last row.

    Returns how many attributes the ``query`` gives. ``asked`` is room for its own words.
    """
    blocks, words, given = len(bits.ids), len(asked), 0
    for word in range(words):
        asked[word] = 0
    for attribute in range(len(bits.columns)):
        code = query[bits.columns[attribute]]
        given += code == code
        if 0 <= code < bits.firsts[attribute + 1] - bits.firsts[attribute]:
            bit = bits.firsts[attribute] + int(code)
            asked[bit // _WORD] |= 1 << bit % _WORD
    least = lanes.repeat(math.inf)
    for block in range(blocks):
        left = lanes.where_bits(bits.ids, block * WIDTH, -1, lanes.repeat(given), lanes.repeat(math.inf))
        for word in range(words):
            left = lanes.minus(
                left, lanes.shared_bits(bits.words, (block * words + word) * WIDTH, asked[word])
            )
        lanes.store(differences, block * WIDTH, left)
        least = lanes.smaller(left, least)
    lanes.store(differences, blocks * WIDTH, least)
    return given


@kernel
def _search(
    bits: _Bits,
    queries: np.ndarray,
    skipped: np.ndarray,
    ceiling: float,
    enough: int,
    asked: np.ndarray,
    differences: np.ndarray,
    ids: np.ndarray,
    losses: np.ndarray,
) -> None:
    """For each query, take the cases with the fewest differences, then those with one more, and so on."""
    blocks, k = len(bits.ids), ids.shape[1]
    for row in range(len(queries)):
        given, found = _count_differences(bits, queries[row], asked, differences), 0
        allowed = differences[blocks, lanes.least_lane(lanes.load(differences, blocks * WIDTH))] + 0.0
        while found < enough and allowed <= given and np.rint(allowed / given * PARTS) <= ceiling:
            for block in range(blocks):
                own = lanes.load(differences, block * WIDTH)
                chosen = lanes.at_most(own, allowed) & ~lanes.at_most(own, allowed - 1)
                while chosen and found < k:
                    case = bits.ids[block, lanes.first_bit(chosen)]
                    chosen &= chosen - 1
                    if case != skipped[row]:
                        ids[row, found], losses[row, found] = case, np.rint(allowed / given * PARTS)
                        found += 1
            allowed += 1
