"""Texts and sets as bags of items, and the exact scores of a query's bag against them.

A score is worked out from the two bags and from how many cases have each item, as those are now. Nothing is stored
that a retain would outdate, apart from the counts of its own items.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import orjson

from casebase.arrays import with_room
from casebase.columns.keeper import Keeper
from casebase.columns.mirror import RESAVE
from casebase.progress import chunks
from retrievers.kernels.compiled import helper, inlined, kernel
from retrievers.measures.base import CompiledScorer

COSINE, BM25, JACCARD, CONTAINMENT = range(4)
_CHUNK = 20_000


class Rule(NamedTuple):
    """Which formula gives the score. ``k1`` and ``b`` are those of `BM25`."""

    kind: int
    k1: float = 0.0
    b: float = 0.0


class Bags(NamedTuple):
    """The distinct values of an attribute. An item's *rarity* is ``log_cases - logs[item]``."""

    rule: Rule
    starts: np.ndarray  # [value + 1] its first entry
    items: np.ndarray  # [entry]
    counts: np.ndarray  # [entry] how often its value has that item
    lengths: np.ndarray  # [value] the sum of its counts
    holding: np.ndarray  # [item] how many current cases have it
    logs: np.ndarray  # [item] the logarithm of that, smoothed
    log_cases: float
    mean_length: float


class Asked(NamedTuple):
    """The bags of some queries. Items that no value has ever had are only counted."""

    starts: np.ndarray  # [query + 1] its first place in `items`
    items: np.ndarray  # with repeats
    strange: np.ndarray  # [query, the sum of those items' counts | the sum of their squares]


class Room(NamedTuple):
    """Working memory for the query at hand."""

    weights: np.ndarray  # [item] what it is worth; 0 between queries
    items: np.ndarray  # its distinct items


@inlined
def smoothed_log(rule: Rule, cases: float) -> float:
    """The entry in `Bags.logs` of an item that this many ``cases`` have."""
    return math.log(cases + (0.5 if rule.kind == BM25 else 1.0))


@helper
def take_up(bags: Bags, asked: Asked, row: int, room: Room) -> tuple[int, float]:
    """Fill the ``room`` for one query. Returns how many distinct items it put there, and the size of its bag."""
    kind, weights, distinct = bags.rule.kind, room.weights, 0
    for place in range(asked.starts[row], asked.starts[row + 1]):
        item = asked.items[place]
        if not weights[item]:
            room.items[distinct] = item
            distinct += 1
        weights[item] += 1
    if kind >= JACCARD:
        return distinct, distinct + asked.strange[row, 0]
    rarest = bags.log_cases - smoothed_log(bags.rule, 0.0)
    size = asked.strange[row, 0] * rarest if kind == BM25 else asked.strange[row, 1] * rarest * rarest
    for item in room.items[:distinct]:
        weights[item] *= bags.log_cases - bags.logs[item]
        size += weights[item] if kind == BM25 else weights[item] * weights[item]
    size = size if kind == BM25 else math.sqrt(size)
    for item in room.items[:distinct]:
        weights[item] *= (1.0 if kind == BM25 else bags.log_cases - bags.logs[item]) / size
    return distinct, size


@inlined
def put_down(room: Room, distinct: int) -> None:
    """Leave the ``room`` ready for the next query."""
    for place in range(distinct):
        room.weights[room.items[place]] = 0


@inlined
def saturation(rule: Rule, length: float, mean_length: float) -> float:
    """The count at which an item gets half of its weight under `BM25`, in a value of this ``length``."""
    return rule.k1 * (1 - rule.b + rule.b * length / mean_length)


@helper
def similarity(bags: Bags, weights: np.ndarray, size: float, value: int) -> float:
    """The score of a ``value`` for the query that `take_up` gave these ``weights`` and this ``size``."""
    kind, shared, squares = bags.rule.kind, 0.0, 0.0
    half = saturation(bags.rule, bags.lengths[value], bags.mean_length)
    for entry in range(np.uint64(bags.starts[value]), np.uint64(bags.starts[value + 1])):
        item, count = np.uint64(bags.items[entry]), bags.counts[entry]
        shared += weights[item] * (count / (count + half) if kind == BM25 else count)
        if kind == COSINE:
            squares += (count * (bags.log_cases - bags.logs[item])) ** 2
    if kind == COSINE:
        return shared / math.sqrt(squares) if shared else 0.0
    if kind == BM25:
        return shared
    whole = size + bags.lengths[value] - shared if kind == JACCARD else size
    return shared / whole if whole else 1.0


@kernel
def _score(bags: Bags, asked: Asked, room: Room, values: np.ndarray, scores: np.ndarray) -> None:
    for row in range(len(scores)):
        distinct, size = take_up(bags, asked, row, room)
        for place in range(values.shape[1]):
            if values[row, place] >= 0:
                scores[row, place] = similarity(bags, room.weights, size, values[row, place])
        put_down(room, distinct)


@kernel
def _recount(bags: Bags, values: np.ndarray, gains: np.ndarray) -> None:
    """Each of the ``values`` has gained this many cases."""
    for place in range(len(values)):
        for item in bags.items[bags.starts[values[place]] : bags.starts[values[place] + 1]]:
            bags.holding[item] += gains[place]
            bags.logs[item] = smoothed_log(bags.rule, bags.holding[item])


class BagScorer(CompiledScorer):
    """Scores by a ``rule``. ``items_of`` takes a value apart, and ``method`` names how it does that.

    Attributes:
        bags: The values as the kernels read them.
        item_count: How many different items there are.
        recounts: By how many cases the counts have changed, in all.
    """

    uses_counts = True

    def __init__(self, rule: Rule, items_of: Callable[[Any], Iterable[str]], method: str) -> None:
        self._items_of, self._method = items_of, method
        self._numbers: dict[str, int] = {}
        self._counted = np.zeros(0, np.int64)  # [value] the cases that `holding` counts for it
        self._cases = self._total_length = self.recounts = self.size = 0
        entries = np.zeros(0, np.int32), np.zeros(0, np.int32)
        self.bags = Bags(
            rule, np.zeros(1, np.int64), *entries, np.zeros(0), np.zeros(0), np.zeros(0), 1.0, 1.0
        )

    @property
    def item_count(self) -> int:
        """How many different items the values have."""
        return len(self._numbers)

    def start(self, keeper: Keeper) -> int:
        self._keeper = keeper
        if saved := keeper.load("bags", self._method):
            self._numbers = {item: number for number, item in enumerate(orjson.loads(saved["names"].data))}
            self._append(np.diff(saved["starts"]), saved["items"], saved["counts"])
        return self.size

    def extend(self, values: list[Any]) -> None:
        numbers = self._numbers
        for part in chunks("Reading words", len(values), _CHUNK):
            bags = [
                [numbers.setdefault(item, len(numbers)) for item in self._items_of(v)] for v in values[part]
            ]
            owners = np.repeat(np.arange(len(bags)), list(map(len, bags)))
            items = np.fromiter(chain.from_iterable(bags), np.int64, len(owners))
            pairs, counts = np.unique(owners << 32 | items, return_counts=True)
            self._append(np.bincount(pairs >> 32, minlength=len(bags)), pairs & 0xFFFFFFFF, counts)
        if len(values) > RESAVE:
            bags_now, entries = self.bags, self.bags.starts[self.size]
            arrays = {"items": bags_now.items[:entries], "counts": bags_now.counts[:entries]}
            arrays["starts"] = bags_now.starts[: self.size + 1]
            arrays["names"] = np.frombuffer(orjson.dumps(list(numbers)), np.uint8)
            self._keeper.save("bags", self._method, arrays)

    def weigh(self, counts: np.ndarray, changed: np.ndarray) -> None:
        gains, bags = counts[changed] - self._counted[changed], self.bags
        _recount(bags, changed, gains)
        self._counted[changed] = counts[changed]
        self._cases += int(gains.sum())
        self._total_length += int(gains @ bags.lengths[changed])
        self.recounts += int(np.abs(gains).sum())
        mean_length = max(self._total_length, 1) / max(self._cases, 1)
        self.bags = bags._replace(log_cases=self.log_cases(0), mean_length=mean_length)

    def log_cases(self, fewer: int) -> float:
        """What `Bags.log_cases` would be with this many ``fewer`` cases."""
        return math.log(max(self._cases - fewer, 0) + 1) + (self.bags.rule.kind == COSINE)

    def encode(self, queries: list[Any]) -> Asked:
        number_of, starts, items = self._numbers.get, [0], []
        strange = np.zeros((len(queries), 2))
        for row, query in enumerate(queries):
            bag = list(self._items_of(query))
            numbers = list(map(number_of, bag))
            if None in numbers:
                counts = Counter(item for item in bag if item not in self._numbers).values()
                strange[row] = sum(counts), sum(count * count for count in counts)
                numbers = [number for number in numbers if number is not None]
            items += numbers
            starts.append(len(items))
        return Asked(np.array(starts, np.int64), np.array(items, np.int64), strange)

    def room_for(self, asked: Asked) -> Room:
        """Working memory for any of the queries ``asked``."""
        return Room(np.zeros(self.item_count), np.empty(len(asked.items), np.int64))

    def scores_of(self, encoded: Asked, numbers: np.ndarray) -> np.ndarray:
        scores = np.zeros(numbers.shape)
        _score(self.bags, encoded, self.room_for(encoded), numbers, scores)
        return scores

    def _append(self, sizes: np.ndarray, items: np.ndarray, counts: np.ndarray) -> None:
        """Take in values that have ``sizes`` entries each."""
        old, first, end = self.bags, self.size, self.size + len(sizes)
        begin, ends = old.starts[first], np.cumsum(sizes)
        bags = old._replace(
            starts=with_room(old.starts, end + 1),
            items=with_room(old.items, begin + len(items)),
            counts=with_room(old.counts, begin + len(items)),
            lengths=with_room(old.lengths, end),
            holding=with_room(old.holding, self.item_count),
            logs=with_room(old.logs, self.item_count, math.log(0.5 if old.rule.kind == BM25 else 1.0)),
        )
        bags.starts[first + 1 : end + 1] = begin + ends
        bags.items[begin : begin + len(items)], bags.counts[begin : begin + len(items)] = items, counts
        bags.lengths[first:end] = np.bincount(np.repeat(np.arange(len(sizes)), sizes), counts, len(sizes))
        self.bags, self._counted, self.size = bags, with_room(self._counted, end), end
