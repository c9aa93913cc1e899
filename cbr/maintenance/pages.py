"""List the cases a page at a time. This needs no index, and so no kernel."""

from typing import Any

from attrs import frozen

from casebase.base import CaseBase, cases_of
from casebase.case import Case
from casebase.columns.conditions import Where
from casebase.keywords import checks_keywords
from casebase.selection import select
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
        where: Filters, as for `CaseBase.ids`.
        sort: A name that a filter takes, with a minus before it for descending order. By default, it is the id.
        limit: The most cases to give.
        offset: How many to pass over first.
        retired: Whether to list the retired cases instead.
    """
    check_number("limit", limit, 0, whole=True)
    check_number("offset", offset, 0, whole=True)
    table = RETIRED if retired else CASES
    if where or sort:
        with cases.mirror() as mirror:
            contents, ids = mirror.contents, select(mirror, where, sort, (table,))
    else:
        contents = cases.contents()
        ids = contents.ids(table)
    return Page(len(ids), offset, cases_of(contents, ids[offset : offset + limit].tolist(), table))
