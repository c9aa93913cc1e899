"""The search of the inverted index: add up a bound for a stretch of values at a time, and score those that pass."""

from typing import Any, NamedTuple

import numpy as np

from retrievers.indexes.boxes.screen import Scratch
from retrievers.indexes.leading.contest import (
    Contest,
    Heat,
    admit,
    begin,
    finish,
    is_worth_scoring,
    itemise,
    value_at,
)
from retrievers.indexes.words.postings import Postings, weight_factor
from retrievers.kernels import lanes
from retrievers.kernels.compiled import helper, inlined, kernel
from retrievers.kernels.lanes import WIDTH
from retrievers.measures.bags import Asked, Bags, Room, put_down, similarity, take_up

STRETCH = 8192  # values, whose sums stay in the nearest cache
_AHEAD = 6  # lines of the processor's cache, each of 16 values
_DENSE_AHEAD = 512  # values
_GROUP, _GROUP_LEVELS = 12, 500  # common items that are added up in 16 bits, which hold this many impacts
_SLACK = 1.001  # for sums in single precision
CURSOR = np.dtype([("place", "i8"), ("end", "i8"), ("weight", "f4"), ("level", "i4")])


class Words(NamedTuple):
    """The index. Values from ``postings.size`` up to ``size`` came later, and are all scored."""

    bags: Bags
    size: int
    postings: Postings


class Desk(NamedTuple):
    """One thread's working memory."""

    room: Room
    work: Scratch
    rare: np.ndarray  # a `CURSOR` into the entries of each rare item of the query
    common: np.ndarray  # and one at the start of each common item's row
    sums: np.ndarray  # [value of the stretch]
    hopeful: np.ndarray  # the places there of the pairs of blocks that reach the floor


@inlined
def _round_up(cursors: np.ndarray) -> None:
    """Give the ``cursors`` of a group one small weight, and each as many levels of that as reach its own."""
    total = 1e-30
    for position in range(len(cursors)):
        total += cursors[position].weight
    unit = total / (_GROUP_LEVELS - _GROUP)
    for position in range(len(cursors)):
        cursors[position].level, cursors[position].weight = int(cursors[position].weight / unit) + 1, unit


@helper
def _set_cursors(postings: Postings, desk: Desk, distinct: int, factor: float) -> tuple[int, int]:
    """Returns how many rare items and common items the query has."""
    rare = common = 0
    for item in desk.room.items[:distinct]:
        if item >= len(postings.rows):
            continue
        if postings.rows[item] >= 0:
            cursor = desk.common[common]
            cursor.place = postings.rows[item] * postings.dense.shape[1]
            common += 1
        else:
            cursor = desk.rare[rare]
            cursor.place, cursor.end = postings.starts[item], postings.starts[item + 1]
            rare += 1
        cursor.weight = desk.room.weights[item] * postings.steps[item] * factor * _SLACK
    for group in range(0, common, _GROUP):
        _round_up(desk.common[group : min(group + _GROUP, common)])
    return rare, common


@inlined
def _add_rare(postings: Postings, cursor: Any, start: int, sums: np.ndarray) -> None:
    place, end, weight = np.uint64(cursor.place), np.uint64(cursor.end), cursor.weight
    while place < end and postings.values[place] < start + STRETCH:
        sums[np.uint64(postings.values[place] - start)] += weight * np.float32(postings.impacts[place])
        place += np.uint64(1)
    cursor.place = place
    for ahead in range(_AHEAD):  # for the next stretch
        lanes.prefetch(postings.values, cursor.place + 16 * ahead)
    lanes.prefetch(postings.impacts, cursor.place + 64)


@inlined
def _consider(
    words: Words, contest: Contest, desk: Desk, heat: Heat, size: float, value: int, ceiling: float
) -> Heat:
    if not is_worth_scoring(contest, desk.work, heat, value, ceiling):
        return heat
    return admit(contest, desk.work, heat, value, similarity(words.bags, desk.room.weights, size, value))


@helper
def _add_up(postings: Postings, desk: Desk, rare: int, common: int, start: int, floor: float) -> int:
    """Leave the bounds of the stretch from ``start`` in the desk's sums, and list the blocks that reach the ``floor``.

    Returns how many those are.
    """
    end, listed = min(STRETCH, postings.size - start), 0
    for first in range(0, STRETCH, WIDTH):
        lanes.store(desk.sums, first, lanes.repeat(0.0))
    for position in range(rare):
        _add_rare(postings, desk.rare[position], start, desk.sums)
    for first in range(0, end, 2 * WIDTH):
        left, right = lanes.load(desk.sums, first), lanes.load(desk.sums, first + WIDTH)
        for group in range(0, common, _GROUP):
            shorts = lanes.repeat(0.0)
            for position in range(group, min(group + _GROUP, common)):
                cursor = desk.common[np.uint64(position)]
                lanes.prefetch(postings.dense, cursor.place + start + first + _DENSE_AHEAD)
                shorts = lanes.plus_bytes(shorts, postings.dense, cursor.place + start + first, cursor.level)
            unit = lanes.repeat(desk.common[np.uint64(group)].weight)
            left = lanes.times_plus(lanes.half_of(shorts, False), unit, left)
            right = lanes.times_plus(lanes.half_of(shorts, True), unit, right)
        lanes.store(desk.sums, first, left)
        lanes.store(desk.sums, first + WIDTH, right)
        desk.hopeful[np.uint64(listed)] = first
        listed += lanes.at_least(lanes.larger(left, right), floor) != 0
    return listed


@kernel
def fill_ceilings(words: Words, asked: Asked, desk: Desk, ceilings: np.ndarray) -> None:
    """The bound of each value for the first query ``asked``, in ``ceilings``."""
    distinct, size = take_up(words.bags, asked, 0, desk.room)
    rare, common = _set_cursors(words.postings, desk, distinct, weight_factor(words.bags.rule.kind, size))
    for start in range(0, words.postings.size if size else 0, STRETCH):
        _add_up(words.postings, desk, rare, common, start, 1.0)
        for place in range(min(STRETCH, words.postings.size - start)):
            ceilings[np.uint64(start + place)] = desk.sums[np.uint64(place)]
    for value in range(words.postings.size if size else 0, words.size):
        ceilings[value] = similarity(words.bags, desk.room.weights, size, value) * _SLACK


@kernel
def sweep(words: Words, contest: Contest, asked: Asked, desk: Desk, first_row: int, end_row: int) -> int:
    """Hold the ``contest`` for some rows of the queries ``asked``. Returns how many values were scored."""
    scored = 0
    for row in range(first_row, end_row):
        heat = begin(contest, row, desk.work)
        distinct, size = take_up(words.bags, asked, row, desk.room)
        rare, common = _set_cursors(words.postings, desk, distinct, weight_factor(words.bags.rule.kind, size))
        # An empty set is in no list, and is contained in every set.
        indexed = words.postings.size if size else 0
        for value in range(indexed, words.size):
            heat = _consider(words, contest, desk, heat, size, value, 1.0)
        scored += words.size - indexed
        for start in range(0, indexed if rare + common else 0, STRETCH):
            for first in desk.hopeful[: _add_up(words.postings, desk, rare, common, start, heat.floor)]:
                reaching = lanes.at_least(lanes.load(desk.sums, first), heat.floor)
                reaching |= lanes.at_least(lanes.load(desk.sums, first + WIDTH), heat.floor) << WIDTH
                while reaching:
                    place = first + lanes.first_bit(reaching)
                    reaching &= reaching - 1
                    if desk.sums[place] >= heat.floor:  # which may have risen
                        heat = _consider(words, contest, desk, heat, size, start + place, desk.sums[place])
                        scored += 1
        for place in range(finish(contest, heat)):
            score = similarity(words.bags, desk.room.weights, size, value_at(contest, heat, place))
            itemise(contest, desk.work, heat, place, score)
        put_down(desk.room, distinct)
    return scored
