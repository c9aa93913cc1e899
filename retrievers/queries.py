"""What a retriever is asked, and what it answers."""

from typing import Any, NamedTuple

import numpy as np

from casebase.columns.conditions import Condition
from casebase.columns.matrix import Problems

Evidence = dict[str, Any]  # plain JSON data, with a sentence under "text"


class Queries(NamedTuple):
    """A batch of problems with the options that they share."""

    problems: Problems
    k: int = 5
    weights: tuple[tuple[int, float], ...] = ()  # by column
    conditions: tuple[Condition, ...] = ()
    min_similarity: float = 0.0
    skipped: np.ndarray | None = None  # an id for each problem to pass over, as in leave-one-out
    local: bool = False  # whether similarities per attribute are wanted
    diversity: float = 0.0  # for the second stage; a retriever ignores it

    def take(self, rows: Any) -> "Queries":
        skipped = None if self.skipped is None else self.skipped[rows]
        return self._replace(problems=self.problems.take(rows), skipped=skipped)


class Hits(NamedTuple):
    """Arrays of shape (queries, k), best first. Where matches run out, ids are 0 and similarities NaN."""

    ids: np.ndarray
    similarities: np.ndarray
    local: np.ndarray | None = None  # (queries, k, problem attributes); NaN where the query has no value
    abstained: np.ndarray | None = None  # for a strategy: the queries that it does not stand by

    def take(self, rows: Any) -> "Hits":
        return Hits(*(array if array is None else array[rows] for array in self))  # type: ignore[arg-type]

    def put(self, rows: Any, other: "Hits") -> None:
        for mine, theirs in zip(self[:3], other[:3], strict=True):
            if mine is not None:
                mine[rows] = theirs


def joined(parts: list[Hits]) -> Hits:
    if len(parts) == 1:
        return parts[0]
    fields: Any = [None if each[0] is None else np.concatenate(each) for each in zip(*parts, strict=True)]
    return Hits(*fields)
