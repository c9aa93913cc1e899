"""The best cases so far: a heap of exact losses, and a short list of candidates that await theirs."""

import math

import numpy as np

from retrievers.kernels.compiled import helper, inlined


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
    for last in range(found - 1, 0, -1):
        case, value, ids[last], losses[last] = ids[last], losses[last], ids[0], losses[0]
        _sink(ids, losses, last, case, value)


@inlined
def enlist(candidates: np.ndarray, scores: np.ndarray, size: int, case: int, score: float) -> None:
    """Add to a list in order of score."""
    while size and scores[np.uint64(size - 1)] > score:
        candidates[np.uint64(size)], scores[np.uint64(size)] = (
            candidates[np.uint64(size - 1)],
            scores[np.uint64(size - 1)],
        )
        size -= 1
    candidates[np.uint64(size)], scores[np.uint64(size)] = case, score
