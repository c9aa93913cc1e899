"""What retrieval returns."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from math import isnan
from typing import Any, NamedTuple, Protocol

import numpy as np
from attrs import define, frozen, setters

from casebase.case import Case
from casebase.display import MOST_ROWS, html_table
from casebase.errors import InputError, counted, shown
from casebase.schema.schema import Schema
from casebase.store.contents import Contents
from cbr.options import Options
from retrievers.queries import Hits

Problem = Mapping[str, Any]


class Finder(Protocol):
    """What found some matches: an `Assembly`."""

    def reenter(self) -> AbstractContextManager[Any]:
        """A block whose value is its `Workspace`: the one that this thread is in, if there is one."""


class Origin(NamedTuple):
    """Where matches came from: their attributes, and a way back to the reasoner that found them."""

    schema: Schema
    finder: Finder | None

    def __reduce__(self) -> Any:
        return Origin, (self.schema, None)  # a copy or a pickle of a match leaves the reasoner behind


@define(eq=False, repr=False, on_setattr=setters.NO_OP)
class Match:
    """A case as it was when it was retrieved.

    Attributes:
        id: The case's id.
        similarity: From 0 to 1, over the attributes that the query gives.
    """

    id: int
    similarity: float
    _local: list[float]
    _case: Any  # its stored bytes, until it is first read
    _origin: Origin

    @property
    def case(self) -> Case:
        """The case, with its values and its history."""
        if not isinstance(self._case, Case):
            self._case = Case.from_document(self.id, self._case, self._origin.schema)
        return self._case

    @property
    def local(self) -> dict[str, float]:
        """The similarity on each attribute that the query gives."""
        local = dict(zip(self._origin.schema.problem_names, self._local, strict=True))
        if isnan(sum(self._local)):
            return {name: score for name, score in local.items() if score == score}
        return local

    def to_json(self) -> dict[str, Any]:
        """The match as plain JSON data."""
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

    def _repr_html_(self) -> str:
        return matches_html([self])


@define(eq=False, on_setattr=setters.NO_OP)
class Query:
    """What a list of matches was found for."""

    problem: Problem
    options: Options
    abstained: bool | None = None  # None unless a strategy found them
    skipped: int = 0  # the case that evaluation was leaving out


class Matches(list[Match]):
    """A list of the ``found`` matches that also remembers its ``query``.

    That lets `Reasoner.reuse` do with them just what `Reasoner.solve` would. Once the list is changed, and in any
    slice of it, they are simply the cases to use.
    """

    __slots__ = ("_found", "_query")

    def __init__(self, found: Iterable[Match] = (), query: Query | None = None) -> None:
        self.extend(found)
        self._found, self._query = self.copy(), query

    def query_for(self, problem: Problem) -> Query | None:
        """Its query, if that was for this parsed ``problem`` and the list is still as it was found."""
        query = self._query
        if query is None or self != self._found or _given(query.problem) != _given(problem):
            return None
        return query

    def to_frame(self) -> Any:
        """A polars frame with a row for each match: its ``case`` id, its ``similarity``, and the case's values."""
        from casebase.files.columnar import as_frame

        return as_frame(_as_columns(self))

    def _repr_html_(self) -> str:
        return matches_html(self)


def _as_columns(matches: Sequence[Match]) -> dict[str, list[Any]]:
    schema = matches[0]._origin.schema if matches else Schema()
    found: dict[str, list[Any]] = {
        "case": [match.id for match in matches],
        "similarity": [match.similarity for match in matches],
    }
    columns = {f"cbr_{name}" if name in schema else name: values for name, values in found.items()}
    return columns | {name: [match.case[name] for match in matches] for name in schema.names}


def matches_html(matches: Sequence[Match], caption: str = "") -> str:
    """``matches`` as a table for a notebook, under a ``caption``."""
    columns = _as_columns(matches[: MOST_ROWS + 1])
    return html_table(columns, zip(*columns.values(), strict=True), caption)


def _given(problem: Problem) -> Problem:
    return {name: value for name, value in problem.items() if value is not None}


@frozen(eq=False, repr=False)
class Batch:
    """The matches of many problems, best first.

    Attributes:
        ids: [problem, k], with 0 where matches run out.
        similarities: [problem, k], with NaN there.
    """

    ids: np.ndarray
    similarities: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def to_frame(self) -> Any:
        """A polars frame of the matches: ``problem`` from 0, ``rank`` from 1, ``case`` and ``similarity``."""
        import polars as pl

        return pl.DataFrame(self._columns(len(self)))

    def _columns(self, problems: int) -> dict[str, np.ndarray]:
        found = rows, places = np.nonzero(self.ids[:problems])
        return {
            "problem": rows,
            "rank": places + 1,
            "case": self.ids[found],
            "similarity": self.similarities[found],
        }

    def __repr__(self) -> str:
        return f"Batch({counted(len(self), 'problem')}, k={self.ids.shape[1]})"

    def _repr_html_(self) -> str:
        columns = self._columns(MOST_ROWS + 1)
        return html_table(columns, zip(*columns.values(), strict=True), repr(self))


def listed(matches: Any) -> list[Match]:
    """``matches`` as a list, each case once. Anything but matches is an error."""
    items: list[Any] = list(matches) if isinstance(matches, Iterable) else [None]
    if not all(isinstance(item, Match) for item in items):
        raise InputError(
            f"expected a list of the matches that retrieve gives, got {shown(matches)}", "matches"
        )
    return list({match.id: match for match in items}.values())


def origin_of(match: Match) -> Origin:
    """Where ``match`` came from."""
    return match._origin


def matches_json(matches: Sequence[Match]) -> dict[str, Any]:
    """``matches`` as the command line and the server give them."""
    return {"matches": [match.to_json() for match in matches]}


def as_matches(hits: Hits, contents: Contents, origin: Origin) -> list[list[Match]]:
    """The cases behind ``hits``, as they are in the ``contents`` that were searched."""
    assert hits.local is not None
    data_of, similarities, local = contents.data_of, hits.similarities.tolist(), hits.local.tolist()
    lists = []
    for row, ids in enumerate(hits.ids.tolist()):
        scores, parts = similarities[row], local[row]
        lists.append(
            [
                Match(case, scores[place], parts[place], data_of(case), origin)
                for place, case in enumerate(ids)
                if case
            ]
        )
    return lists


def as_hits(rows: Sequence[Sequence[Match]], k: int, attributes: int) -> Hits:
    """The inverse of `as_matches`, for the first ``k`` in each of ``rows``."""
    ids, similarities = np.zeros((len(rows), k), np.int64), np.full((len(rows), k), np.nan)
    local = np.full((len(rows), k, attributes), np.nan)
    for row, matches in enumerate(rows):
        for place, match in enumerate(matches[:k]):
            ids[row, place], similarities[row, place] = match.id, match.similarity
            local[row, place] = match._local
    return Hits(ids, similarities, local)
