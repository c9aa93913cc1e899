"""Choose the index for each query. The matches are the same with any."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from casebase.columns.matrix import Columns
from retrievers.indexes.boxes.index import BoxIndex
from retrievers.indexes.checklist import Checklist, is_a_checklist, is_worth_bits
from retrievers.indexes.lead import Lead
from retrievers.indexes.protocol import Index
from retrievers.measures.base import CompiledScorer, ValueMeasure
from retrievers.queries import Queries
from retrievers.similarity import AGGREGATIONS, Similarity
from retrievers.terms import MAXIMUM

LEAST_VALUES = 256  # with fewer, a table over all of them costs next to nothing
_MOST_SHARING = (
    16  # cases for each value. With more, the boxes tell them apart sooner than a lead scores them
)
_LEAST_SHARE = 0.3  # of the weight. With less, the floor that a lead goes by stays too low


class Chooser:
    """The indexes of these ``columns`` under one ``similarity``, beside their ``boxes``."""

    def __init__(self, columns: Columns, similarity: Similarity, boxes: BoxIndex) -> None:
        self._columns, self._similarity, self._boxes = columns, similarity, boxes
        self._is_a_checklist = is_a_checklist(similarity, columns)
        # With the revision of the boxes that it was made at.
        self._checklist: tuple[int, Checklist] | None = None
        parts = similarity.parts
        self._leads = [
            Lead(columns, boxes, part, place)
            for place, part in enumerate(parts)
            if isinstance(part.measure, ValueMeasure) and part.measure.is_indexed
        ]
        self._compared = np.array([part.column for part in parts], np.int64)
        self._weights = np.zeros(len(columns.coded))
        self._weights[self._compared] = [part.weight for part in parts]
        is_maximum = AGGREGATIONS.find(similarity.aggregation, "aggregation") == MAXIMUM
        self._least_share = 1.0 if is_maximum else _LEAST_SHARE

    def leads(self) -> list[Lead]:
        """The attributes that have an index of their values as the cases now are."""
        return [lead for lead in self._leads if self._has_an_index(lead)]

    def groups(self, queries: Queries) -> Iterator[tuple[Any, Index]]:
        """The rows of ``queries`` that each index should search for. None stands for all."""
        leads = self.leads() if self._leads and queries.size else ()
        if not leads:
            yield None, self._for_a_table(queries)
            return
        weights, cells = self._weights, queries.problems.values
        if queries.weights:
            weights = weights.copy()
            weights[[column for column, _ in queries.weights]] = [weight for _, weight in queries.weights]
        heaviest = max(leads, key=lambda each: weights[each.part.column])
        total, asked = sum(weights.tolist()), cells[:, heaviest.part.column].tolist()
        if weights[heaviest.part.column] >= total * self._least_share > 0 and not math.isnan(sum(asked)):
            yield None, heaviest
        else:
            yield from self._by_what_is_given(leads, weights, cells == cells)

    def _by_what_is_given(
        self, leads: Sequence[Lead], weights: np.ndarray, is_given: np.ndarray
    ) -> Iterator[tuple[Any, Index]]:
        """Each query goes to the heaviest of the ``leads`` that it gives, if that weighs enough in it."""
        needed, is_left = (is_given @ weights) * self._least_share, np.ones(len(is_given), bool)
        for lead in sorted(leads, key=lambda each: -weights[each.part.column]):
            weight = weights[lead.part.column]
            is_led = is_left & is_given[:, lead.part.column] & (needed <= weight) & (weight > 0)
            if is_led.any():
                yield None if is_led.all() else np.flatnonzero(is_led), lead
                is_left &= ~is_led
        if is_left.any():
            yield None if is_left.all() else np.flatnonzero(is_left), self._boxes

    def _has_an_index(self, lead: Lead) -> bool:
        values = len(self._columns.vocabularies[lead.part.column])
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
