"""Cut cases into blocks of near neighbours, each cut along the attribute that separates them most."""

import math

import numpy as np

from retrievers.kernels.compiled import helper, kernel
from retrievers.kernels.lanes import WIDTH

_SAMPLE = 64
_CROWD = 12
_LEAST = WIDTH // 4  # no cut leaves fewer cases on a side


def cut(
    keys: np.ndarray, anchors: np.ndarray, rows: np.ndarray, coded: np.ndarray, scales: np.ndarray, fill: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Order the rows, and give each the depth of the cut before it, or 0 inside a block.

    The last cut, between two blocks, goes by ``anchors`` instead of ``keys``, so rows that share an anchor
    stay together. With ``fill``, cuts along numbers favour full blocks over even halves.
    """
    order = rows.astype(np.int64)
    depths = np.zeros(len(order), np.int32)
    _cut(
        keys,
        anchors,
        coded,
        scales,
        order,
        depths,
        np.empty(max(len(order), _SAMPLE)),
        np.empty((64, 3), np.int64),
        fill,
    )
    return order, depths


@kernel
def _cut(
    keys: np.ndarray,
    anchors: np.ndarray,
    coded: np.ndarray,
    scales: np.ndarray,
    order: np.ndarray,
    depths: np.ndarray,
    values: np.ndarray,
    waiting: np.ndarray,
    fill: bool,
) -> None:
    start, end, depth, pending = 0, len(order), 1, 0
    while end - start > WIDTH or pending:
        size = end - start
        if size <= WIDTH:
            pending -= 1
            start, end, depth = waiting[pending, 0], waiting[pending, 1], waiting[pending, 2]
            continue
        column, pivot, single = _choose(keys, coded, scales, order, start, size, values)
        source = anchors if size <= 2 * WIDTH else keys
        before, edge, ties = 0, -math.inf, 0
        for position in range(start, end):
            value = source[order[position], column] if column >= 0 else float(order[position])
            if single:
                value = 0.0 if value == pivot else 1.0
            values[position] = value if value == value else math.inf
            before += int(value < (0.5 if single else pivot))
            if edge <= value < pivot:
                edge, ties = value, ties + 1 if value == edge else 1
        if column < 0:
            before = size // 2
        # Moving the cut to fill blocks is not worth it if that parts many equal values.
        if fill and not single and size <= 8 * WIDTH and 8 * ties < size:
            whole = (before + WIDTH // 2) // WIDTH * WIDTH
            before = WIDTH if whole == 0 else whole - WIDTH if whole >= size else whole
        before = _LEAST if before < _LEAST else size - _LEAST if before > size - _LEAST else before
        middle = start + before
        _select(values, order, start, end, middle)
        depths[middle] = depth
        depth += 1
        # The larger side waits, so at most log2(n) ever do.
        waiting[pending, 2] = depth
        if 2 * before < size:
            waiting[pending, 0], waiting[pending, 1], end = middle, end, middle
        else:
            waiting[pending, 0], waiting[pending, 1], start = start, middle, middle
        pending += 1


@helper
def _choose(
    keys: np.ndarray,
    coded: np.ndarray,
    scales: np.ndarray,
    order: np.ndarray,
    start: int,
    size: int,
    sample: np.ndarray,
) -> tuple[int, float, bool]:
    """The column of widest mean deviation, where to cut it, and whether that parts one code from the rest."""
    chosen, chosen_pivot, chosen_single, widest = -1, 0.0, False, 0.0
    taken = size if size < _SAMPLE else _SAMPLE
    for column in range(len(scales)):
        if scales[column] == 0:
            continue
        count, total = 0, 0.0
        for draw in range(taken):
            value = keys[order[start + draw * size // taken], column]
            if value == value:
                sample[count] = value
                count += 1
                total += value
        if not count:
            continue
        pivot, spread, single = total / count, 0.0, False
        for draw in range(count):
            spread += abs(sample[draw] - pivot) / taken
        if coded[column] and spread > 0:
            most, commonest = 0, 0.0
            for draw in range(0, count, 1 + count // 8):
                equal = 0
                for other in range(count):
                    equal += sample[other] == sample[draw]
                if equal > most:
                    most, commonest = equal, sample[draw]
            # Among many rare codes, parting one from the rest would barely halve anything.
            single = 8 * most >= taken
            pivot = commonest if single else pivot
            # Halving the codes pays in full once each has enough cases to answer a query by itself.
            crowded = not single and size > _CROWD * 4 * spread  # evenly spread codes span 4 deviations
            spread = 0.5 if crowded else 2.0 * most * (taken - most) / (taken * taken)
        if spread * scales[column] > widest:
            chosen, chosen_pivot, chosen_single, widest = column, pivot, single, spread * scales[column]
    return chosen, chosen_pivot, chosen_single


@helper
def _select(values: np.ndarray, order: np.ndarray, start: int, end: int, middle: int) -> None:
    """Quickselect: put the least values before ``middle``."""
    last = end - 1
    while start < last:
        pivot = values[start + (middle * 2654435761 + last) % (last - start + 1)]
        left, right = start, last
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                order[left], order[right] = order[right], order[left]
                left, right = left + 1, right - 1
        if right < middle:
            start = left
        if middle < left:
            last = right
