"""For each item, the values that have it, and the most that it can add to their scores: its *impact*.

A score is at most the sum, over the query's items, of weight × impact. Impacts depend on all the cases. So they are
worked out for the worst that a few changes could do, and stay true until those have happened.
"""

import math
from typing import NamedTuple

import numpy as np

from casebase.arrays import aligned
from retrievers.kernels.compiled import helper, inlined, kernel
from retrievers.kernels.lanes import WIDTH
from retrievers.measures.bags import BM25, CONTAINMENT, COSINE, JACCARD, Bags, saturation, smoothed_log

_LEVELS = 127  # of an impact, which is rounded up into a byte
_COMMON, _LEAST_COMMON = 32, 64  # a common item is in this fraction of the values, and in this many at least


class Worst(NamedTuple):
    """How far things may drift before the impacts are void."""

    recounts: int  # cases that may come or go
    log_cases: float  # the least that `Bags.log_cases` may then be
    mean_length: float  # the most


class Postings(NamedTuple):
    """Of the first ``size`` values. A common item has an impact for every value, and a rare one has a list."""

    size: int
    steps: np.ndarray  # [item] what one level of its impacts stands for
    rows: np.ndarray  # [item] its row of `dense`, or -1
    dense: np.ndarray  # [row, value], in as many values as fill whole pairs of blocks
    starts: np.ndarray  # [item + 1] its first entry
    values: np.ndarray  # [entry], rising within an item
    impacts: np.ndarray  # [entry]


def postings_of(bags: Bags, size: int, item_count: int, worst: Worst) -> Postings:
    """The postings of the first ``size`` of these ``bags``, which have ``item_count`` items, at the ``worst``."""
    spread = np.bincount(bags.items[: bags.starts[size]], minlength=item_count)
    is_common = spread >= max(size // _COMMON, _LEAST_COMMON)
    rows, starts = (
        np.where(is_common, np.cumsum(is_common) - 1, -1),
        np.append(0, np.cumsum(spread * ~is_common)),
    )
    dense = aligned((int(is_common.sum()), size + -size % (2 * WIDTH)), np.dtype(np.int8))
    dense[:] = 0
    entries = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.int8)
    postings = Postings(size, np.empty(item_count), rows, dense, starts, *entries)
    _fill(bags, worst, postings, np.ones(item_count), starts.copy())
    return postings


@inlined
def weight_factor(kind: int, size: float) -> float:
    """What the weights of a query of this ``size`` are multiplied by, before they meet the impacts."""
    if kind == JACCARD:  # which never exceeds the cosine of two sets
        return 1 / math.sqrt(size)
    return 1 / size if kind == CONTAINMENT else 1.0


@helper
def _least_norm(bags: Bags, rarities: np.ndarray, value: int) -> float:
    squares = 0.0
    for entry in range(np.uint64(bags.starts[value]), np.uint64(bags.starts[value + 1])):
        squares += (bags.counts[entry] * rarities[np.uint64(bags.items[entry])]) ** 2
    return 1.0 if bags.rule.kind == CONTAINMENT else math.sqrt(squares)


@kernel
def _fill(bags: Bags, worst: Worst, postings: Postings, rarities: np.ndarray, ends: np.ndarray) -> None:
    """``rarities`` are ones, and ``ends`` a copy of the starts."""
    rule = bags.rule
    for each in range(len(rarities)):
        if rule.kind == COSINE:
            rarities[each] = max(
                worst.log_cases - smoothed_log(rule, bags.holding[each] + worst.recounts), 1.0
            )
        postings.steps[each] = 1 / (_LEVELS * rarities[each])
    for value in range(postings.size):
        half = saturation(rule, bags.lengths[value], worst.mean_length)
        scale = 0.0 if rule.kind == BM25 else 1 / _least_norm(bags, rarities, value)
        for entry in range(np.uint64(bags.starts[value]), np.uint64(bags.starts[value + 1])):
            item, count = np.uint64(bags.items[entry]), bags.counts[entry]
            impact = count / (count + half) if rule.kind == BM25 else count * rarities[item] * scale
            level = min(int(impact * _LEVELS) + 1, _LEVELS)
            if postings.rows[item] >= 0:
                postings.dense[postings.rows[item], value] = level
            else:
                postings.values[ends[item]], postings.impacts[ends[item]] = value, level
                ends[item] += 1
