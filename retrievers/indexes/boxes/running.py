"""Run the search kernels from Python: their working memory, their results, and their threads."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache

import numba
import numpy as np

from retrievers.indexes.boxes.screen import Scratch, new_scratch
from retrievers.indexes.boxes.walk import Results

_NO_LOCAL = np.zeros((0, 0, 0))
_THREAD_BATCH = 128
_scratches = threading.local()


def scratch(terms: int) -> Scratch:
    """This thread's working memory, with room for this many ``terms``."""
    work = getattr(_scratches, "work", None)
    if work is None or len(work.terms) < terms:
        work = _scratches.work = new_scratch(terms + 16)
    return work


def results_for(ids: np.ndarray, local: int | None) -> Results:
    """Arrays for a kernel to fill beside ``ids``. ``local`` is the number of attributes to make room for."""
    return Results(ids, np.empty(ids.shape), _NO_LOCAL if local is None else np.empty((*ids.shape, local)))


def is_worth_threads(rows: int) -> bool:
    """Whether a batch with this many ``rows`` should be shared out."""
    return rows >= 2 * _THREAD_BATCH and numba.config.NUMBA_NUM_THREADS > 1


def on_threads(run: Callable[[slice], int], rows: int) -> int:
    """Call ``run`` with stretches of this many ``rows`` on all threads, and add up what it returns."""
    threads = numba.config.NUMBA_NUM_THREADS
    size = max(_THREAD_BATCH, rows // (8 * threads))
    futures: list[Future[int]] = []
    try:
        for start in range(0, rows, size):
            futures.append(_pool(os.getpid(), threads).submit(run, slice(start, start + size)))
        return sum(future.result() for future in futures)
    finally:  # after Ctrl-C, no kernel may still be reading a tree that the caller goes on to change
        wait([future for future in futures if not future.cancel()])


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool without its threads."""
    return ThreadPoolExecutor(threads)
