"""Solutions that are free text: nearly every one is different, so they are judged by how alike they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from casebase.arrays import spread
from casebase.columns.matrix import Columns
from casebase.schema.words import words_of
from retrievers.indexes.boxes.value_tables import TableSource
from retrievers.measures import TfIdf, measure_for
from retrievers.measures.base import ValueMeasure
from retrievers.similarity import Local

_LEAST_DISTINCT = 0.8  # of the cases' solutions
_LEAST_WORDS, _SAMPLE = 3, 200  # on average, for a category to be free text all the same


def is_free_text(columns: Columns, column: int) -> bool:
    """Whether the solutions in this ``column`` of the ``columns`` are sentences that seldom repeat."""
    kind = columns.schema.attributes[column].type
    if kind not in ("text", "category"):
        return False
    counts = columns.counts(column)
    codes = np.flatnonzero(counts)
    if len(codes) < max(_LEAST_DISTINCT * counts.sum(), 1):
        return False
    keys = columns.vocabularies[column].keys
    lengths = [len(words_of(keys[code])) for code in spread(codes, _SAMPLE)]
    return kind == "text" or sum(lengths) >= _LEAST_WORDS * len(lengths)


class Likeness:
    """Compares the solutions in one ``column`` of the ``columns``: by its own measure if it has one, else `TfIdf`."""

    def __init__(self, columns: Columns, column: int) -> None:
        attribute = columns.schema.attributes[column]
        settings = {
            key: value for key, value in attribute.settings.items() if key not in ("weight", "missing")
        }
        measure = measure_for(attribute, settings)
        local = Local(attribute, column, measure if isinstance(measure, ValueMeasure) else TfIdf())
        self._tables = TableSource(local, columns)

    def between(self, truths: np.ndarray, others: np.ndarray, unseen: Sequence[Any] = ()) -> np.ndarray:
        """[row, place]: how like each of the ``truths`` the stored solutions in its row of ``others`` are.

        Both are cells, and ``unseen`` lists the truths that no case has. It is 0 where either is missing.
        """
        others = np.where(others >= 0, others, np.nan)
        is_known = ~np.isnan(others) & ~np.isnan(truths[:, None])
        return (1 - self._tables.current().losses(truths, unseen, others)) * is_known
