"""One attribute with an index of its values, and the search that it leads."""

from typing import NamedTuple

import numpy as np

from casebase.columns.holders import Holders
from casebase.columns.keeper import Keeper
from casebase.columns.matrix import Columns, Problems
from casebase.interrupts import Derived
from retrievers import terms
from retrievers.indexes.boxes.index import BoxIndex
from retrievers.indexes.boxes.jobs import Job
from retrievers.indexes.boxes.running import is_worth_threads, on_threads
from retrievers.indexes.boxes.value_tables import ValueTables
from retrievers.indexes.leading.contest import LEAST_FLOOR, Contest
from retrievers.indexes.leading.protocol import ValueIndex
from retrievers.measures.bags import BagScorer
from retrievers.measures.base import ValueMeasure
from retrievers.queries import Hits
from retrievers.similarity import Local
from retrievers.terms import PARTS

_NO_LOCAL = np.zeros((0, 0, 0))


class _Upkeep(NamedTuple):
    """An index of the values in some ``tables``, as they were at one ``revision`` of the columns."""

    value_index: ValueIndex
    tables: ValueTables
    revision: int
    holders: Holders  # the cases that the boxes hold, which in maintenance are not those of the columns
    noted: list[np.ndarray]  # the ids that have entered or left the boxes since


class Lead:
    """The attribute of this ``part``, which is at this ``place`` of the similarity, with the index of its values.

    It works beside the ``boxes`` of these ``columns``.

    Attributes:
        scored: How many values all searches so far have looked at. No clock disturbs this measure.
    """

    def __init__(self, columns: Columns, boxes: BoxIndex, part: Local, place: int) -> None:
        assert isinstance(part.measure, ValueMeasure)
        self.part, self.column, self.scored, self._as_typed = part, part.column, 0, part.measure.as_typed
        self.boxes, self._columns, self._place = boxes, columns, place
        self._upkeep: Derived[_Upkeep] = Derived()

    @property
    def tables(self) -> ValueTables:
        """The attribute's scorer and holders, up to date."""
        return self.boxes.tables_of(self.column)

    def index(self) -> ValueIndex:
        """The index of the attribute's values, up to date."""
        return self._current().value_index

    def note(self, ids: np.ndarray) -> None:
        """Learn that the cases with these ``ids`` have entered or left the boxes."""
        if self._upkeep.value is not None:
            self._upkeep.value.noted.append(ids)

    def search(self, job: Job, problems: Problems, probes: int) -> Hits:
        """Run a ``job`` for these ``problems``, which has deferred this attribute. ``probes`` is as in `ValueIndex`."""
        (index, tables, _, holders, _), asked = self._current(), problems.values[:, self.column]
        encoded = tables.encode(asked, problems.unseen.get(self.column, ()))
        contest = self._contest(job, holders, asked)
        if is_worth_threads(len(asked)):
            self.scored += on_threads(lambda rows: index.search(contest, encoded, rows, probes), len(asked))
        else:
            self.scored += index.search(contest, encoded, slice(0, len(asked)), probes)
        local = None if job.local is None else contest.local
        if min(contest.floors.tolist()) <= max(self.part.missing, LEAST_FLOOR):
            self._add_the_unlike(job, contest)
            local = None
        return Hits(contest.ids, (PARTS - contest.losses) / PARTS, local)

    def bounded(self, job: Job, problem: Problems) -> Job:
        """The ``job`` for one ``problem``, with a table of the least losses where it had deferred this attribute."""
        (index, tables, *_), asked = self._current(), problem.values[:, self.column]
        if np.isnan(asked[0]):
            return job
        start, rows = len(job.formula.tables), job.formula.terms.copy()
        numbers = np.empty(start + 2 * tables.size)
        numbers[:start], losses = job.formula.tables, numbers[start + tables.size :]
        ceilings = index.ceilings(tables.encode(asked, problem.unseen.get(self.column, ())))
        np.subtract(1, np.minimum(ceilings, 1), out=losses, dtype=float)
        if asked[0] >= 0 and not self._as_typed:
            losses[int(asked[0])] = 0
        # The least of all will do for every node of the segment tree.
        numbers[start : start + tables.size] = losses.min()
        rows["kind"][self._place], rows["size"][self._place] = terms.TABLE, tables.size
        job.queries[0, rows["source"][self._place]] = start
        return job._replace(formula=job.formula._replace(terms=rows, tables=numbers))

    def _contest(self, job: Job, holders: Holders, asked: np.ndarray) -> Contest:
        tree, size = self.boxes.layout.tree, len(asked)
        return Contest(
            self._columns.values,
            tree.limits,
            tree.origin,
            tree.coded,
            holders.first,
            holders.following,
            job.formula,
            self.column,
            job.queries,
            np.full(size, -1) if self._as_typed else asked.astype(np.int64),
            np.zeros(size, np.int64) if job.skipped is None else np.ascontiguousarray(job.skipped, np.int64),
            float(round(float(job.ceiling) * PARTS)),
            np.empty((size, job.k), np.int64),
            np.empty((size, job.k)),
            _NO_LOCAL if job.local is None else np.empty((size, job.k, job.local)),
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
        found = self.boxes.router.search(unlike)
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

    def _current(self) -> _Upkeep:
        kept = self._upkeep.value
        if (
            kept is None
            or kept.noted
            or kept.tables is not self.tables
            or kept.revision != self._columns.feed.revision
        ):
            kept = self._upkeep.update(self._followed)
        return kept

    def _followed(self, kept: _Upkeep | None) -> _Upkeep:
        tables, layout, revision = self.tables, self.boxes.layout, self._columns.feed.revision
        if kept is None or kept.tables is not tables:
            holders = Holders(self._columns, self.column)
            kept = _Upkeep(self._new_index(tables), tables, revision, holders, [layout.ids()])
        kept.value_index.follow()
        ids = np.unique(np.concatenate([np.zeros(0, np.int64), *kept.noted]))
        kept.holders.update(ids, layout.places_of(ids) > 0)
        return kept._replace(revision=revision, noted=[])

    def _new_index(self, tables: ValueTables) -> ValueIndex:
        """Each kind is imported only when it is used."""
        if isinstance(tables.scorer, BagScorer):
            from retrievers.indexes.words.index import WordIndex

            return WordIndex(tables.scorer)
        from retrievers.indexes.caps.index import CapIndex

        return CapIndex(tables, self._columns, Keeper(self._columns, self.column))
