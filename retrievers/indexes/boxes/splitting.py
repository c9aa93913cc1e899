"""Search in legs, where a category such as a shop or a customer splinters the cases into many small groups.

No one tree suits such a query. One that is cut by shop must visit every other shop as soon as the query's own has
too few cases. One that is not cannot rule out any group, since each may hold a case of that shop. So one leg looks
among the cases of the query's shop, and a last leg among all, as if the query's shop were one that no case has.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from retrievers.indexes.boxes.jobs import Job
from retrievers.indexes.boxes.layout import Layout
from retrievers.indexes.boxes.walk import Results
from retrievers.terms import BAND, PARTS, TERM, term

_SAMPLE = 2048
_MANY_GROUPS = 24  # two cases share their category less often than once in this many times
_NO_CASES_CODE = -1.0


def splinters(layout: Layout, column: int) -> bool:
    """Whether the codes in this ``column`` part the cases of a ``layout`` into many groups."""
    codes = layout.points.values[layout.sample(_SAMPLE, 0), column]
    counts = np.unique(codes[~np.isnan(codes)], return_counts=True)[1]
    return bool((counts * (counts - 1)).sum() * _MANY_GROUPS < counts.sum() * (counts.sum() - 1))


def legs_of(job: Job, columns: Sequence[int]) -> Iterator[Job]:
    """A ``job`` as a leg for each of the splintering ``columns``, and a last one for the other cases."""
    terms = job.formula.terms
    for column in columns:
        # Joined as bytes, since numpy is slow to join arrays of records.
        within_the_group = bytearray(terms.tobytes() + _same_code(column))
        yield job.with_terms(np.frombuffer(within_the_group, TERM))
    if columns:
        queries = job.queries.copy()
        queries[:, list(columns)] = _NO_CASES_CODE
        job = job._replace(queries=queries)
    yield job


def in_legs(job: Job, columns: Sequence[int], main: Layout, run: Callable[[int, Job], Results]) -> Results:
    """The results of a ``job`` on the cases of the ``main`` layout. ``run`` is given each leg's number, and the leg.

    A case counts only in the first leg whose one of the ``columns`` it shares with the query.
    """
    if not columns:
        return run(0, job)
    legs = legs_of(job._replace(local=None), columns)
    best = run(0, next(legs))
    for number, leg in enumerate(legs, 1):
        to_beat = best.losses[:, min(job.enough or job.k, job.k) - 1] / PARTS
        found = run(number, leg._replace(ceiling=np.fmin(to_beat, job.ceiling)))
        for column in columns[:number]:
            is_counted = main.points.values[found.ids, column] == job.queries[:, column, None]
            found.ids[is_counted], found.losses[is_counted] = 0, np.nan
        best = _merged(best, found)
    return best if job.local is None else main.score(job.formula, job.queries, best.ids, job.local)


def _merged(first: Results, second: Results) -> Results:
    """For each query, the best of the cases in both."""
    # Complex numbers sort by one part, and then by the other.
    keys = np.empty((len(first.ids), 2 * first.ids.shape[1]), complex)
    keys.real, keys.imag = np.hstack([first.losses, second.losses]), np.hstack([first.ids, second.ids])
    keys.sort(axis=1, kind="stable")  # quick on runs that are in order
    best = keys[:, : first.ids.shape[1]]
    return Results(best.imag.astype(np.int64), best.real.copy(), first.local)


@cache
def _same_code(column: int) -> bytes:
    return np.array([term(BAND, column)], TERM).tobytes()
