"""The search of the inverted index: add up a bound for a stretch of values at a time, and score those that pass."""

from typing import Any, NamedTuple

import numpy as np

from retrievers.indexes.boxes.screen import Scratch
from retrievers.indexes.leading.contest import Contest, Heat, admit, begin, finish, is_held, itemise, value_at
from retrievers.indexes.words.postings import Postings, weight_factor
from retrievers.kernels import lanes
from retrievers.kernels.compiled import helper, inlined, kernel
from retrievers.kernels.lanes import WIDTH
from retrievers.measures.bags import Asked, Bags, Room, put_down, similarity, take_up

STRETCH = 4096  # values, whose sums stay in the nearest cache
_SLACK = 1.001  # for sums in single precision
CURSOR = np.dtype([("place", "i8"), ("end", "i8"), ("weight", "f4")])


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
    sums: np.ndarray  # [value of the stretch]; zeros between stretches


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
    return rare, common


@inlined
def _add_rare(postings: Postings, cursor: Any, start: int, sums: np.ndarray) -> None:
    place, end, weight = np.uint64(cursor.place), np.uint64(cursor.end), cursor.weight
    while place < end and postings.values[place] < start + STRETCH:
        sums[np.uint64(postings.values[place] - start)] += weight * np.float32(postings.impacts[place])
        place += np.uint64(1)
    cursor.place = place


@inlined
def _add_common(postings: Postings, cursors: np.ndarray, count: int, first: int, sums: Any) -> Any:
    """The bounds of the block of values from ``first`` on, given the ``sums`` of their rare items."""
    for position in range(count):
        cursor = cursors[np.uint64(position)]
        impacts = lanes.load_bytes(postings.dense, cursor.place + first)
        sums = lanes.times_plus(impacts, lanes.repeat(cursor.weight), sums)
    return sums


@helper
def _consider(words: Words, contest: Contest, desk: Desk, heat: Heat, size: float, value: int) -> Heat:
    if not is_held(contest, heat, value):
        return heat
    return admit(contest, desk.work, heat, value, similarity(words.bags, desk.room.weights, size, value))


@kernel
def sweep(words: Words, contest: Contest, asked: Asked, desk: Desk, first_row: int, end_row: int) -> int:
    """Hold the ``contest`` for some rows of the queries ``asked``. Returns how many values were scored."""
    scored, nothing = 0, lanes.repeat(0.0)
    for row in range(first_row, end_row):
        heat = begin(contest, row, desk.work)
        distinct, size = take_up(words.bags, asked, row, desk.room)
        rare, common = _set_cursors(words.postings, desk, distinct, weight_factor(words.bags.rule.kind, size))
        indexed = (
            words.postings.size if size else 0
        )  # an empty set is in no list, and is contained in every set
        for value in range(indexed, words.size):
            heat = _consider(words, contest, desk, heat, size, value)
        scored += words.size - indexed
        for start in range(0, indexed if rare + common else 0, STRETCH):
            for position in range(rare):
                _add_rare(words.postings, desk.rare[position], start, desk.sums)
            for first in range(start, min(start + STRETCH, indexed), WIDTH):
                sums = lanes.load(desk.sums, first - start)
                bounds = _add_common(words.postings, desk.common, common, first, sums)
                lanes.store(desk.sums, first - start, nothing)
                hopeful = lanes.at_least(bounds, heat.floor)
                while hopeful:
                    heat = _consider(words, contest, desk, heat, size, first + lanes.first_bit(hopeful))
                    hopeful &= (hopeful - 1) & lanes.at_least(bounds, heat.floor)
                    scored += 1
        for place in range(finish(contest, heat)):
            score = similarity(words.bags, desk.room.weights, size, value_at(contest, heat, place))
            itemise(contest, desk.work, heat, place, score)
        put_down(desk.room, distinct)
    return scored
