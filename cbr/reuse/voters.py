"""Find the cases that vote: the k nearest, and all that tie with the last of them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from casebase.arrays import equal_rows
from retrievers.queries import Hits, Queries
from retrievers.space import Space

Search = Callable[[Queries], Hits]
MOST_TIES = 4096  # past this many, an even sample of them votes
VOTERS = 32  # of the method auto, unless a k is given. How many of them really count is learned
_TWINS, _WIDENING = 8, 5
_CELLS = 1 << 21  # voters × columns in one poll, which bounds the working memory
_FIRST_SAMPLE = 1 << 14
_PROBED, _DEVIATIONS = 1000, 5  # cases that are scored to guess the number of ties, and how sure that must be
_GOLDEN = (5**0.5 - 1) / 2
_LEAST_SIMILARITY = 1e-12


class Poll(NamedTuple):
    """Some queries of a batch with their voters, who may be followed by cases that do not vote.

    Queries that are the same share one row, so ``rows`` says where in the batch each answer goes.
    """

    queries: Queries
    hits: Hits
    rows: np.ndarray  # of the batch
    sources: np.ndarray  # for each of those, its row here


def first_width(k: int) -> int:
    """How many cases to ask for at first, so that a few ties with the ``k``-th need no second search."""
    return k + k // 4 + 1


def with_ties(queries: Queries, k: int) -> Queries:
    """``queries`` as the first search for ``k`` voters, which also finds the matches that they ask for."""
    return queries._replace(k=first_width(k), enough=max(k, queries.k))


def polls_of(queries: Queries, hits: Hits, columns: int) -> Iterator[Poll]:
    """``queries`` with just these ``hits`` as voters, in parts that suit this many ``columns``."""
    for rows in _parts(np.arange(queries.size), hits.ids.shape[1] * columns):
        is_all = len(rows) == queries.size
        own = (queries, hits) if is_all else (queries.take(rows), hits.take(rows))
        yield Poll(*own, rows, np.arange(len(rows)))


class Canvass:
    """Finds voters by this ``search`` of a ``space``. Past ``most`` that tie, it samples them.

    With a ``panel`` of ids, the sample is of those alone. That is far quicker, and may find few or none.
    """

    def __init__(
        self, space: Space, search: Search, most: int = MOST_TIES, panel: np.ndarray | None = None
    ) -> None:
        self._space, self._search, self._most, self._panel = space, search, most, panel
        self._columns = len(space.columns.coded)

    def polls(self, queries: Queries, found: Hits | None = None) -> Iterator[Poll]:
        """The voters of each of ``queries``. ``found`` is a search at `first_width`, if one has been made."""
        if found is None:
            found = self._search(with_ties(queries, queries.k))
        is_open = self._may_tie_on(found, queries.k)
        if not is_open.any():
            yield from polls_of(queries, found, self._columns)
            return
        settled, rest = np.flatnonzero(~is_open), np.flatnonzero(is_open)
        for poll in polls_of(queries.take(settled), found.take(settled), self._columns):
            yield poll._replace(rows=settled[poll.rows])
        firsts, groups = self._alike(queries.take(rest))
        for members, hits in self._widened(queries, rest[firsts], found.take(rest[firsts])):
            places = np.full(queries.size, -1)
            places[members] = range(len(members))
            sources = places[rest[firsts]][groups]
            yield Poll(queries.take(members), hits, rest[sources >= 0], sources[sources >= 0])

    def _may_tie_on(self, hits: Hits, k: int) -> np.ndarray:
        last = hits.similarities[:, -1]
        return (last == hits.similarities[:, k - 1]) & (last > 0)

    def _alike(self, queries: Queries) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each set of equal queries, and each row's set. Equal cases are as good as one to skip."""
        columns, cells = self._space.columns, queries.problems.values
        if queries.skipped is not None:
            cells = np.column_stack(
                [cells, columns.values[queries.skipped], columns.support[queries.skipped]]
            )
        return equal_rows(cells)

    def _widened(
        self, queries: Queries, rows: np.ndarray, narrower: Hits
    ) -> Iterator[tuple[np.ndarray, Hits]]:
        """The voters of these ``rows``, whose ties go on past their ``narrower`` hits, a few rows at a time."""
        seen = narrower.ids.shape[1]
        most, width = max(self._most + queries.k, seen), seen * _WIDENING
        width = most if 2 * width > most else width
        bare = queries._replace(enough=queries.k, local=False, min_similarity=_least(queries))
        if width > _PROBED:
            is_crowded = self._has_far_too_many_ties(bare, rows, narrower.similarities[:, -1])
            for places in _parts(np.flatnonzero(is_crowded), most * self._columns):
                hits = _padded(narrower.take(places), most)
                yield rows[places], self._voters(queries.take(rows[places]), hits)
            rows = rows[~is_crowded]
        for part in _parts(rows, width * self._columns):
            hits = self._search(bare.take(part)._replace(k=width))
            is_open = self._may_tie_on(hits, queries.k) & (width < most)
            if is_open.any():
                yield from self._widened(queries, part[is_open], hits.take(is_open))
            if not is_open.all():
                yield part[~is_open], self._voters(queries.take(part[~is_open]), hits.take(~is_open))

    def _has_far_too_many_ties(self, queries: Queries, rows: np.ndarray, ties: np.ndarray) -> np.ndarray:
        """For these ``rows``, whether a few cases show that beyond doubt. That spares a search for thousands."""
        feed = self._space.columns.feed
        ids = _scattered(len(feed.fingerprints), _PROBED)
        ids, counts = ids[feed.holds(ids)], np.zeros(len(rows))
        for places in _parts(np.arange(len(rows)), _PROBED):
            scored = self._space.score(queries.take(rows[places]), np.tile(ids, (len(places), 1)))
            counts[places] = (scored.similarities == ties[places, None]).sum(axis=1)
        at_the_limit = len(ids) * (self._most + queries.k) / self._space.columns.count
        return counts > at_the_limit + _DEVIATIONS * (at_the_limit**0.5 + 1)

    def _voters(self, queries: Queries, hits: Hits) -> Hits:
        """``hits`` as far as any votes, with a sample in place of ties that go on past them."""
        for row in np.flatnonzero(self._may_tie_on(hits, queries.k)).tolist():
            query = queries.take([row])._replace(local=False, min_similarity=_least(queries))
            self._sample_ties(query, hits.ids[row], hits.similarities[row])
        voters = hits.similarities >= np.nan_to_num(hits.similarities[:, queries.k - 1, None])
        hits = hits.take(np.s_[:, : max(int(voters.sum(axis=1).max()), queries.k)])
        return self._space.with_local(queries, hits)

    def _sample_ties(self, query: Queries, ids: np.ndarray, similarities: np.ndarray) -> None:
        """Put an even sample in place of the ties among ``ids``, which are only those with the lowest ids."""
        tie = similarities[-1]
        first = int(np.argmax(similarities == tie))
        room = len(ids) - first
        if self._panel is None:
            ties = self._some_ties(query, tie, room)
        else:
            ties = self._ties_among(self._panel, query, tie)[:room]
        ids[first:], similarities[first + len(ties) :] = 0, np.nan
        ids[first : first + len(ties)] = np.sort(ties)

    def _some_ties(self, query: Queries, tie: float, room: int) -> np.ndarray:
        highest, size = len(self._space.columns.feed.fingerprints), _FIRST_SAMPLE
        while True:
            ties = self._ties_among(_scattered(highest, size), query, tie)
            if 2 * len(ties) >= room or size >= highest:
                break
            size = int(size * min(0.75 * room / (len(ties) + 1), 64))
        # An identical case must not be lost in the sample, since it may be the one correction among thousands.
        twins = self._ties_among(
            self._space.twins(query.problems, _TWINS, skipped=query.skipped)[0], query, tie
        )
        ties = np.setdiff1d(ties, twins)
        return np.append(twins, ties[np.argsort(ties * 2**0.5 % 1)])[:room]

    def _ties_among(self, ids: np.ndarray, query: Queries, tie: float) -> np.ndarray:
        ids = ids[self._space.columns.feed.holds(ids)]
        if query.skipped is not None:
            ids = ids[ids != query.skipped[0]]
        return ids[self._space.score(query, ids[None]).similarities[0] == tie]


def _scattered(highest: int, size: int) -> np.ndarray:
    """About ``size`` numbers below ``highest``, or all, in order. They are spread evenly, in no fixed rhythm."""
    if size >= highest:
        return np.arange(highest)
    places = np.arange(size)
    return ((places + np.modf(places * _GOLDEN)[0]) * (highest / size)).astype(np.int64)


def _padded(hits: Hits, width: int) -> Hits:
    """``hits`` at this ``width``, as if their last ties went on that far."""
    more = (0, 0), (0, width - hits.ids.shape[1])
    return Hits(np.pad(hits.ids, more), np.pad(hits.similarities, more, mode="edge"))


def _least(queries: Queries) -> float:
    return max(queries.min_similarity, _LEAST_SIMILARITY)


def _parts(rows: np.ndarray, cells_each: int) -> list[np.ndarray]:
    size = max(1, _CELLS // cells_each)
    return [rows[start : start + size] for start in range(0, len(rows), size)]
