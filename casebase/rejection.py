"""A solution that was proposed for a problem, and that a person turned down."""

from collections.abc import Mapping
from typing import Any

import orjson
from attrs import evolve, frozen

from casebase.case import to_json
from casebase.schema.schema import Schema
from casebase.store.contents import Contents
from casebase.store.documents import Entry
from casebase.store.notes import REJECTIONS


@frozen(kw_only=True)
class Rejection:
    """One wrong answer to one problem. `CaseBase.rejections` lists them.

    Attributes:
        id: Its number among the rejections, which no other ever gets.
        problem: The values that were asked about.
        solution: The values that were rejected.
        count: How many times.
        last: When last, as ISO 8601 text in UTC.
        sources: The ids of the cases that the answer was made from.
    """

    id: int
    problem: Mapping[str, Any]
    solution: Mapping[str, Any]
    count: int = 1
    last: str = ""
    sources: tuple[int, ...] = ()

    @classmethod
    def from_document(cls, rejection_id: int, data: bytes) -> Rejection:
        """Read the JSON, ``data``, that is stored under ``rejection_id``. Its values stay as JSON has them."""
        document = orjson.loads(data)

        def part(name: str, default: Any) -> Any:
            value = document.get(name)
            return value if type(value) is type(default) else default  # an editor may have mangled it

        return cls(
            id=rejection_id,
            problem=part("problem", {}),
            solution=part("solution", {}),
            count=max(part("count", 1), 1),
            last=part("last", ""),
            sources=tuple(case_id for case_id in part("sources", []) if type(case_id) is int),
        )

    def parsed(self, schema: Schema) -> Rejection:
        """This rejection with its values in the types of ``schema``. Raises if one does not fit."""
        return evolve(self, problem=schema.parse(self.problem), solution=schema.parse(self.solution))

    def entry(self) -> Entry:
        """The document to store."""
        document = self.to_json()
        del document["id"]
        return Entry.of(REJECTIONS, document)

    def to_json(self) -> dict[str, Any]:
        """The rejection as plain JSON data."""
        return {
            "id": self.id,
            "problem": to_json(self.problem),
            "solution": to_json(self.solution),
            "count": self.count,
            "last": self.last,
            "sources": list(self.sources),
        }


def stored_rejections(contents: Contents) -> list[Rejection]:
    """Every rejection in ``contents``, in order, with its values as JSON has them."""
    return [Rejection.from_document(key, data) for key, (_, data) in contents.notes.table(REJECTIONS).items()]
