"""See what is in a case base: one case in its setting, and totals."""

from collections import Counter
from typing import Any

import numpy as np
from attrs import frozen

from casebase.base import CaseBase, cases_of
from casebase.case import Case, to_json
from casebase.keywords import checks_keywords
from casebase.settings import check_number
from casebase.store.documents import RETIRED
from cbr.maintenance.competence import competence_of
from cbr.maintenance.pages import record
from cbr.matches import Match
from cbr.reasoner import Reasoner, assembly_of
from cbr.workspace import Workspace
from retrievers.network.network import CoveringNetwork
from retrievers.queries import Queries

_ASKED_FOR_HELP = 2000  # how many of a case's nearest are checked for depending on it


@frozen
class Profile:
    """``solves`` is the case's coverage set, and ``solved_by`` its reachability set."""

    case: Case
    neighbours: list[Match]
    solves: list[int]
    solved_by: list[int]

    def to_json(self) -> dict[str, Any]:
        """The profile as plain JSON data."""
        near = [match.to_json() for match in self.neighbours]
        return record(self.case) | {"neighbours": near, "solves": self.solves, "solved_by": self.solved_by}


@checks_keywords
def profile(reasoner: Reasoner | CaseBase, case_id: int, k: int = 5) -> Profile:
    """One case, retired or not, with its neighbours and what it helps to solve.

    ``reasoner``, or a case base, has the case with this ``case_id``, and finds its ``k`` neighbours.
    """
    check_number("k", k, 1, 1000, whole=True)
    with assembly_of(reasoner).workspace() as workspace:
        contents, space = workspace.contents, workspace.space
        if contents.table_of(case_id) == RETIRED:
            return Profile(cases_of(contents, case_id, RETIRED)[0], [], [], [])
        case, own = cases_of(contents, case_id)[0], np.array([case_id])
        near = workspace.matches(
            space.search(Queries(workspace.columns.problems(own), k, skipped=own, local=True))
        )[0]
        if not workspace.schema.solution:
            return Profile(case, near, [], [])
        around = space.neighbours(own, space.affordable(_ASKED_FOR_HELP)).ids[0]
        model = competence_of(space, workspace.tolerance, np.sort(np.append(own, around[around > 0])))
        return Profile(case, near, model.coverage(case_id), model.reachability(case_id))


@checks_keywords
def stats(reasoner: Reasoner | CaseBase) -> dict[str, Any]:
    """Counts of the cases of ``reasoner``: by class, with missing values, in covers, and confirmed in each month."""
    with assembly_of(reasoner).workspace() as workspace:
        columns, ids = workspace.columns, workspace.columns.ids()
        attributes, classes = {}, {}
        for column, attribute in enumerate(columns.schema):
            values = columns.values[ids, column]
            distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
            entry = {
                "type": attribute.type,
                "role": attribute.role,
                "missing": len(ids) - int(counts.sum()),
                "distinct": len(distinct),
            }
            if attribute.numeric and len(distinct):
                least, greatest = distinct[np.argsort(columns.sort_keys(column, distinct))[[0, -1]]]
                entry |= to_json(
                    {"min": columns.value(column, least), "max": columns.value(column, greatest)}
                )
            elif attribute.role == "solution":
                order = np.argsort(-counts, kind="stable")
                classes[attribute.name] = {
                    str(columns.value(column, distinct[i])): int(counts[i]) for i in order
                }
            attributes[attribute.name] = entry
        return {
            "cases": len(ids),
            "retired": len(workspace.contents.ids(RETIRED)),
            "attributes": attributes,
            "classes": classes,
            "covers": _cover_sizes(workspace),
            "growth": _growth(columns.values[ids, columns.confirmed]),
        }


def _cover_sizes(workspace: Workspace) -> dict[str, float] | None:
    fitted = workspace.retriever.fitted()
    if fitted is None or not isinstance(fitted.classifier, CoveringNetwork):
        return None
    sizes = fitted.classifier.covers.sizes
    sizes = sizes[sizes > 0]
    if not len(sizes):
        return None
    return {"count": len(sizes), "median": float(np.median(sizes)), "largest": int(sizes.max())}


def _growth(confirmed: np.ndarray) -> dict[str, int]:
    moments = confirmed[~np.isnan(confirmed)].astype(np.int64).astype("datetime64[us]")
    months = Counter(map(str, np.sort(moments.astype("datetime64[M]"))))
    return {"imported": len(confirmed) - len(moments), **months}
