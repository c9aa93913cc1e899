"""The best cases so far: a heap of exact losses, and a short list of candidates that await theirs."""

import math
from typing import Any

import numpy as np

from retrievers.kernels import lanes
from retrievers.kernels.compiled import helper, inlined
from retrievers.kernels.lanes import WIDTH


@inlined
def worse(loss_a: float, id_a: int, loss_b: float, id_b: int) -> bool:
    """Whether case a ranks after case b."""
    return (loss_a > loss_b) | ((loss_a == loss_b) & (id_a > id_b))


@inlined
def _sink(ids: np.ndarray, losses: np.ndarray, size: int, case: int, value: float) -> None:
    """Put a case in place of the worst, which the heap keeps on top."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += worse(losses[child + 1], ids[child + 1], losses[child], ids[child])
        if not worse(losses[child], ids[child], value, case):
            break
        ids[place], losses[place], place = ids[child], losses[child], child
    ids[place], losses[place] = case, value


@inlined
def offer(ids: np.ndarray, losses: np.ndarray, found: int, case: int, value: float) -> int:
    """Keep a case if it is among the best. Returns the heap's new size."""
    if found == len(ids):
        if worse(losses[0], ids[0], value, case):
            _sink(ids, losses, found, case, value)
        return found
    place = found
    while place and worse(value, case, losses[(place - 1) >> 1], ids[(place - 1) >> 1]):
        ids[place], losses[place] = ids[(place - 1) >> 1], losses[(place - 1) >> 1]
        place = (place - 1) >> 1
    ids[place], losses[place] = case, value
    return found + 1


@helper
def put_in_order(ids: np.ndarray, losses: np.ndarray, found: int) -> None:
    """Turn the heap into a list, best first, padded with 0 and NaN."""
    for place in range(found, len(ids)):
        ids[place], losses[place] = 0, math.nan
    is_falling = True  # as it is when the cases came worst first, which `settle` tries for
    for place in range(1, found):
        is_falling &= worse(losses[place - 1], ids[place - 1], losses[place], ids[place])
    for place in range(found // 2 if is_falling else 0):
        other = found - 1 - place
        ids[place], ids[other] = ids[other], ids[place]
        losses[place], losses[other] = losses[other], losses[place]
    for last in range(0 if is_falling else found - 1, 0, -1):
        case, value, ids[last], losses[last] = ids[last], losses[last], ids[0], losses[0]
        _sink(ids, losses, last, case, value)


@inlined
def _where_before(score_a: Any, id_a: Any, score_b: Any, id_b: Any, then: Any, otherwise: Any) -> Any:
    """``then`` in the lanes where case a ranks before case b, else ``otherwise``."""
    by_id = lanes.where_less(id_a, id_b, then, otherwise)
    return lanes.where_less(score_a, score_b, then, lanes.where_less(score_b, score_a, otherwise, by_id))


@inlined
def enlist(candidates: np.ndarray, scores: np.ndarray, size: int, case: int, score: float) -> None:
    """Add to a list in order of score and then id, whose last entry falls off. ``size`` is a multiple of `WIDTH`.

    Every lane decides at once what it will hold, so there is no branch for the processor to guess wrong.
    """
    new_score, new_case = lanes.repeat(score), lanes.repeat_bits(case)
    earlier_scores = earlier_cases = lanes.repeat(0.0)
    for start in range(0, size, WIDTH):
        old_scores, old_cases = lanes.load(scores, start), lanes.load(candidates, start)
        moved_scores = lanes.shifted(earlier_scores, old_scores)
        moved_cases = lanes.shifted(earlier_cases, old_cases)
        moved_cases = _where_before(new_score, new_case, moved_scores, moved_cases, moved_cases, new_case)
        lanes.store(scores, start, lanes.smaller(lanes.larger(moved_scores, new_score), old_scores))
        lanes.store(
            candidates,
            start,
            _where_before(new_score, new_case, old_scores, old_cases, moved_cases, old_cases),
        )
        earlier_scores, earlier_cases = old_scores, old_cases
