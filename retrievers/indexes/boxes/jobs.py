"""One search for a batch of planned queries, whichever layout it runs on."""

from typing import Any, NamedTuple

import numpy as np

from retrievers.indexes.boxes.layout import Layout
from retrievers.indexes.boxes.walk import Results
from retrievers.terms import Formula


class Job(NamedTuple):
    """The arguments of `Layout.search`."""

    formula: Formula
    queries: np.ndarray
    k: int
    skipped: np.ndarray | None
    ceiling: float | np.ndarray
    enough: int
    local: int | None
    prune: bool = True

    def take(self, rows: Any) -> "Job":
        """The job for the queries in these ``rows``. They must share one ceiling."""
        skipped = None if self.skipped is None else self.skipped[rows]
        return self._replace(queries=self.queries[rows], skipped=skipped)

    def on(self, layout: Layout, terms: np.ndarray | None = None) -> tuple[Results, int]:
        """What a ``layout`` finds, and how many groups it opened. ``terms`` replace those of the formula."""
        formula, queries, k, skipped, ceiling, enough, local, prune = self
        if terms is not None:
            formula = Formula(terms, formula.tables, formula.aggregation, formula.normalise)
        before = layout.opened
        found = layout.search(
            formula, queries, k, skipped=skipped, ceiling=ceiling, enough=enough, prune=prune, local=local
        )
        return found, layout.opened - before
