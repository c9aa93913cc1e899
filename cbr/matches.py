"""What retrieval returns."""

from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np
from attrs import define, field, frozen, setters

from casebase.case import Case
from casebase.schema.attributes import Schema
from casebase.store.contents import Contents
from retrievers.queries import Hits


@define(eq=False, repr=False, on_setattr=setters.NO_OP)
class Match:
    """A case as it was when it was retrieved. It is parsed when first read."""

    id: int
    similarity: float
    _local: list[float]
    _case: Any
    _schema: Schema

    @property
    def case(self) -> Case:
        if not isinstance(self._case, Case):
            self._case = Case.from_document(self.id, self._case, self._schema)
        return self._case

    @property
    def local(self) -> dict[str, float]:
        """The similarity on each attribute that the query gives."""
        local = dict(zip(self._schema.problem_names, self._local, strict=True))
        return (
            {name: score for name, score in local.items() if score == score}
            if isnan(sum(self._local))
            else local
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "similarity": self.similarity,
            "case": self.case.to_json(),
            "local": self.local,
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Match) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        return f"Match(id={self.id}, similarity={self.similarity:.6g})"


@frozen(eq=False)
class Batch:
    """Arrays of shape (queries, k), best first. Where matches run out, ids are 0 and similarities NaN."""

    ids: np.ndarray
    similarities: np.ndarray = field(repr=False)

    def __len__(self) -> int:
        return len(self.ids)


def matches_json(matches: Sequence[Match]) -> dict[str, Any]:
    return {"matches": [match.to_json() for match in matches]}


def as_matches(hits: Hits, contents: Contents) -> list[list[Match]]:
    """The cases that a search found, as they are in the contents that it searched."""
    assert hits.local is not None
    schema, entry = contents.model.schema, contents.entry
    return [
        [
            Match(i, similarity, local, entry(i).data, schema)
            for i, similarity, local in zip(*row, strict=True)
            if i
        ]
        for row in zip(hits.ids.tolist(), hits.similarities.tolist(), hits.local.tolist(), strict=True)
    ]


def as_hits(rows: Sequence[Sequence[Match]], k: int, attributes: int) -> Hits:
    """The inverse of `as_matches`, for the first k of each row."""
    ids, similarities = np.zeros((len(rows), k), np.int64), np.full((len(rows), k), np.nan)
    local = np.full((len(rows), k, attributes), np.nan)
    for row, matches in enumerate(rows):
        for place, match in enumerate(matches[:k]):
            ids[row, place], similarities[row, place], local[row, place] = (
                match.id,
                match.similarity,
                match._local,
            )
    return Hits(ids, similarities, local)
