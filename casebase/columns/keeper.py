"""Keep what has been worked out from the values of one column, for the next process."""

from typing import Any

import numpy as np

from casebase.columns.matrix import Columns
from casebase.store.cache import Arrays, Cache


class Keeper:
    """Caches arrays that go by the codes of one ``column`` of these ``columns``.

    Attributes:
        name: What the column's entries in a cache begin with.
    """

    def __init__(self, columns: Columns, column: int) -> None:
        self._columns, self._vocabulary = columns, columns.vocabularies[column]
        self.name = f"values{column}"

    @property
    def shelf(self) -> Cache:
        """Where to keep what is too costly to work out twice, even in memory."""
        return self._columns.shelf

    def load(self, part: str, stamp: Any) -> Arrays | None:
        """What was saved as this ``part`` with this ``stamp``, if its codes still stand for the same values."""
        cache = self._columns.cache
        saved = cache.load(f"{self.name}-{part}", stamp) if cache else None
        if saved is None or "mark" not in saved:
            return None
        mark = tuple(saved.pop("mark").tolist())
        return saved if self._vocabulary.mark(mark[0]) == mark else None

    def save(self, part: str, stamp: Any, arrays: Arrays) -> None:
        """Cache ``arrays`` as this ``part``. The ``stamp`` stands for all that they depend on but the values."""
        if self._columns.are_committed and (cache := self._columns.cache):
            cache.save(f"{self.name}-{part}", stamp, arrays | {"mark": np.array(self._vocabulary.mark())})
