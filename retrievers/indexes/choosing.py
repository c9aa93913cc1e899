"""Choose the index for each query. The matches are the same with any."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from casebase.columns.matrix import Columns
from retrievers.indexes.boxes.index import BoxIndex
from retrievers.indexes.checklist import Checklist, is_a_checklist, is_worth_bits
from retrievers.indexes.lead import Lead
from retrievers.indexes.led import Led
from retrievers.indexes.protocol import Index
from retrievers.measures.base import CompiledScorer
from retrievers.queries import Queries
from retrievers.similarity import AGGREGATIONS, Similarity
from retrievers.terms import MAXIMUM

LEAST_VALUES = 256  # with fewer, a table over all of them costs next to nothing
LEAST_TOGETHER = 6000  # of several attributes. A lead takes such queries one at a time, and tables do not
_MOST_SHARING = (
    16  # cases for each value. With more, the boxes tell them apart sooner than a lead scores them
)


class Chooser:
    """The indexes of these ``columns`` under one ``similarity``, beside their ``boxes``."""

    def __init__(self, columns: Columns, similarity: Similarity, boxes: BoxIndex) -> None:
        self._columns, self._similarity, self._boxes = columns, similarity, boxes
        self._is_a_checklist = is_a_checklist(similarity, columns)
        # With the revision of the boxes that it was made at.
        self._checklist: tuple[int, Checklist] | None = None
        parts = similarity.parts
        self._leads = [
            Lead(columns, boxes, part, place) for place, part in enumerate(parts) if part.measure.is_indexed
        ]
        self._is_maximum = AGGREGATIONS.find(similarity.aggregation, "aggregation") == MAXIMUM
        self._available: tuple[int, list[Lead]] = -1, []  # with the revision of the columns that they hold at

    def leads(self) -> list[Lead]:
        """The attributes that have an index of their values as the cases now are."""
        revision, leads = self._available
        if revision != self._columns.feed.revision:
            leads = [lead for lead in self._leads if self._has_an_index(lead)]
            self._available = self._columns.feed.revision, leads
        return leads

    def note(self, ids: np.ndarray) -> None:
        """Learn that the cases with these ``ids`` have entered or left the boxes."""
        for lead in self._leads:
            lead.note(np.array(ids, np.int64))

    def groups(self, queries: Queries) -> Iterator[tuple[Any, Index]]:
        """The rows of ``queries`` that each index should search for. None stands for all."""
        leads = self.leads() if self._leads and queries.size else []
        if not leads:
            yield None, self._for_a_table(queries)
        elif len(leads) == queries.size == 1 and not (
            queries.weights or self._is_maximum
        ):  # the commonest, in short
            cell = queries.problems.values.item(0, leads[0].column)
            yield None, Led(leads[0]) if cell == cell and leads[0].part.weight else self._boxes
        else:
            yield from self._by_what_is_given(leads, queries)

    def _by_what_is_given(self, leads: list[Lead], queries: Queries) -> Iterator[tuple[Any, Index]]:
        """Each query goes to the heaviest of the ``leads`` that it gives."""
        weights = {lead.column: lead.part.weight for lead in leads} | dict(queries.weights)
        leads = sorted(leads, key=lambda lead: -weights[lead.column])
        is_given, is_left = ~np.isnan(queries.problems.values), np.ones(queries.size, bool)
        # Under a maximum any other attribute may save a case, so there is no floor.
        may_be_led = (
            is_given[:, self._columns.schema.problem_positions].sum(axis=1) == 1 if self._is_maximum else True
        )
        for place, lead in enumerate(leads):
            is_led = is_left & is_given[:, lead.column] & may_be_led
            if weights[lead.column] and is_led.any():
                others = tuple(other for other in leads[place + 1 :] if is_given[is_led, other.column].any())
                is_small = others and sum(each.tables.size for each in (lead, *others)) < LEAST_TOGETHER
                yield (
                    None if is_led.all() else np.flatnonzero(is_led),
                    self._boxes if is_small else Led(lead, others),
                )
                is_left &= ~is_led
        if is_left.any():
            yield None if is_left.all() else np.flatnonzero(is_left), self._boxes

    def _has_an_index(self, lead: Lead) -> bool:
        values = len(self._columns.vocabularies[lead.column])
        if values < max(LEAST_VALUES, self._columns.count / _MOST_SHARING):
            return False
        scorer = lead.tables.scorer
        return isinstance(scorer, CompiledScorer) and scorer.can_lead

    def _for_a_table(self, queries: Queries) -> Index:
        if not (self._is_a_checklist and is_worth_bits(queries, self._similarity, self._columns)):
            return self._boxes
        layout, made = self._boxes.layout, self._checklist
        if made is None or made[0] != layout.revision:
            made = self._checklist = layout.revision, Checklist(self._columns, self._similarity, layout.ids())
        return made[1]
