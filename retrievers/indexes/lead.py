"""One attribute as the lead of a search: keep its index up, run the contest, and add the cases that it cannot find."""

import numpy as np

from casebase.columns.keeper import Keeper
from casebase.columns.matrix import Columns
from casebase.interrupts import Derived
from casebase.progress import chunks
from retrievers.indexes.boxes.index import BoxIndex
from retrievers.indexes.boxes.jobs import Job
from retrievers.indexes.boxes.running import is_worth_threads, on_threads
from retrievers.indexes.boxes.value_tables import ValueTables
from retrievers.indexes.leading.contest import LEAST_FLOOR, Contest
from retrievers.indexes.leading.protocol import ValueIndex
from retrievers.indexes.protocol import Candidates
from retrievers.measures.bags import BagScorer
from retrievers.measures.base import ValueMeasure
from retrievers.queries import Hits, Queries, joined
from retrievers.similarity import Local
from retrievers.terms import PARTS

_BATCH = 2048  # queries, whose encoded forms are held at once


class Lead:
    """An `Index` for queries that give the attribute of this ``part``, which is at this ``place`` of the similarity.

    It works beside the ``boxes`` of these ``columns``.

    Attributes:
        scored: How many values all searches so far have looked at one by one. No clock disturbs this measure.
    """

    def __init__(self, columns: Columns, boxes: BoxIndex, part: Local, place: int) -> None:
        assert isinstance(part.measure, ValueMeasure)
        self.part, self.scored, self._as_typed = part, 0, part.measure.as_typed
        self._columns, self._boxes, self._place = columns, boxes, place
        # With the tables that it was made for, and the revision of the columns that it has followed.
        self._index: Derived[tuple[ValueIndex, ValueTables, int]] = Derived()

    @property
    def tables(self) -> ValueTables:
        """The attribute's scorer and holders, up to date."""
        return self._boxes.tables_of(self.part.column)

    def index(self) -> ValueIndex:
        """The index of the attribute's values, up to date."""
        kept = self._index.value
        if kept is None or kept[1] is not self.tables or kept[2] != self._columns.feed.revision:
            kept = self._index.update(self._followed)
        return kept[0]

    def candidates(self, queries: Queries, count: int, probes: int = 0) -> Candidates:
        """The matches of ``queries``, whatever the ``count``. They are exact unless there are ``probes``."""
        size = min(_BATCH, self._boxes.batch_size(queries, (self.part.column,)))
        if queries.size <= size:
            hits = self._at_once(queries, probes)
        else:
            hits = joined(
                [
                    self._at_once(queries.take(rows), probes)
                    for rows in chunks("Searching", queries.size, size)
                ]
            )
        return Candidates(hits.ids, hits.similarities, True, hits.local)

    def _at_once(self, queries: Queries, probes: int) -> Hits:
        column, tables, index = self.part.column, self.tables, self.index()
        asked = queries.problems.values[:, column]
        encoded = tables.encode(asked, queries.problems.unseen.get(column, ()))
        job = self._boxes.job(queries, (column,))
        contest = self._contest(job, tables, asked)
        if is_worth_threads(queries.size):
            self.scored += on_threads(lambda rows: index.search(contest, encoded, rows, probes), queries.size)
        else:
            self.scored += index.search(contest, encoded, slice(0, queries.size), probes)
        local = contest.local if queries.local else None
        if contest.floors.min() <= max(self.part.missing, LEAST_FLOOR):
            self._add_the_unlike(job, contest)
            local = self._boxes.score(queries, contest.ids).local if queries.local else None
        return Hits(contest.ids, (PARTS - contest.losses) / PARTS, local)

    def _contest(self, job: Job, tables: ValueTables, asked: np.ndarray) -> Contest:
        tree, size = self._boxes.layout.tree, len(asked)
        return Contest(
            self._columns.values,
            tree.limits,
            tree.origin,
            tree.coded,
            tables.holders.first,
            tables.holders.following,
            job.formula,
            self.part.column,
            job.queries,
            np.full(size, -1) if self._as_typed else asked.astype(np.int64),
            np.zeros(size, np.int64) if job.skipped is None else np.ascontiguousarray(job.skipped, np.int64),
            float(np.rint(job.ceiling * PARTS)),
            np.empty((size, job.k), np.int64),
            np.empty((size, job.k)),
            np.empty((0, 0, 0)) if job.local is None else np.full((size, job.k, job.local), np.nan),
            np.empty(size),
        )

    def _add_the_unlike(self, job: Job, contest: Contest) -> None:
        """Where they could be among the best, add the cases that have no value, or one of similarity 0.

        The boxes find them, by taking every value for one of 0. A case that they wrong is in the contest's list, or
        has k better ones there.
        """
        rows = np.flatnonzero(contest.floors <= max(self.part.missing, LEAST_FLOOR))
        unlike = job.take(rows)._replace(local=None, enough=0)
        unlike.queries[:, job.formula.terms["source"][self._place]] = 1
        found = self._boxes.router.search(unlike)
        ids, losses = (
            np.hstack([contest.ids[rows], found.ids]),
            np.hstack([contest.losses[rows], found.losses]),
        )
        # Of a case's two entries, the contest's comes first. Ids are made to differ from row to row.
        _, firsts = np.unique(ids + np.arange(len(rows))[:, None] * (ids.max() + 1), return_index=True)
        is_first = np.zeros(ids.shape, bool)
        is_first.flat[firsts] = True
        ids, losses = ids * is_first, np.where(is_first, losses, np.nan)
        best = np.arange(len(rows))[:, None], np.lexsort((ids, losses), axis=1)[:, : job.k]
        contest.ids[rows], contest.losses[rows] = ids[best], losses[best]

    def _followed(
        self, kept: tuple[ValueIndex, ValueTables, int] | None
    ) -> tuple[ValueIndex, ValueTables, int]:
        tables = self.tables
        index = kept[0] if kept and kept[1] is tables else self._new_index(tables)
        index.follow()
        return index, tables, self._columns.feed.revision

    def _new_index(self, tables: ValueTables) -> ValueIndex:
        """Each kind is imported only when it is used."""
        if isinstance(tables.scorer, BagScorer):
            from retrievers.indexes.words.index import WordIndex

            return WordIndex(tables.scorer)
        from retrievers.indexes.caps.index import CapIndex

        return CapIndex(tables, self._columns, Keeper(self._columns, self.part.column))
