"""List the cases a page at a time. This needs no index, and so no kernel."""

from typing import Any

import numpy as np
from attrs import frozen

from casebase.base import CaseBase, cases_of
from casebase.case import Case
from casebase.columns.conditions import Where, matching
from casebase.columns.matrix import Columns
from casebase.errors import InputError
from casebase.keywords import checks_keywords
from casebase.settings import check_number
from casebase.store.documents import CASES, RETIRED


def record(case: Case) -> dict[str, Any]:
    """A case as JSON, with its id and history."""
    return {"id": case.id, "case": case.to_json(), "history": case.history.to_json()}


@frozen
class Page:
    """Some ``cases``, from ``offset`` on, of the ``total`` that were asked for."""

    total: int
    offset: int
    cases: list[Case]

    def to_json(self) -> dict[str, Any]:
        """The page as plain JSON data."""
        return {"total": self.total, "offset": self.offset, "cases": [record(case) for case in self.cases]}


@checks_keywords
def page(
    cases: CaseBase,
    where: Where = None,
    *,
    sort: str | None = None,
    limit: int = 20,
    offset: int = 0,
    retired: bool = False,
) -> Page:
    """Some of the cases.

    Args:
        cases: The case base.
        where: Filters, as for `Reasoner.retrieve`.
        sort: An attribute's name, with a minus before it for descending order. By default, the order is by id.
        limit: The most cases to give.
        offset: How many to pass over first.
        retired: Whether to list the retired cases instead.
    """
    check_number("limit", limit, 0, whole=True)
    check_number("offset", offset, 0, whole=True)
    if retired and (where or sort):
        raise InputError("retired cases are listed by id, with no filter or sort", "retired")
    table = RETIRED if retired else CASES
    if where or sort:
        with cases.mirror() as mirror:
            contents, ids = mirror.contents, _ordered(mirror.columns, where, sort)
    else:
        contents = cases.contents()
        ids = contents.ids(table)
    return Page(len(ids), offset, cases_of(contents, ids[offset : offset + limit].tolist(), table))


def _ordered(columns: Columns, where: Where, sort: str | None) -> np.ndarray:
    ids = matching(where, columns)
    if not sort:
        return ids
    descending = sort.startswith("-") and sort not in columns.schema
    name = sort[1:] if descending else sort
    if name == "id" and name not in columns.schema:
        return ids[::-1] if descending else ids
    column = columns.schema.position(name)
    keys = columns.sort_keys(column, columns.values[ids, column])
    return ids[np.argsort(-keys if descending else keys, kind="stable")]
