"""Exact and near duplicates. Of each group the latest confirmed case stays, or else the oldest.

It takes over the support of the others when they are retired.
"""

import numpy as np

from casebase.columns.matrix import Columns
from casebase.duplicates import Duplicate
from casebase.progress import chunks
from casebase.schema.attributes import Attribute
from cbr.maintenance.job import Job, Removals
from retrievers.queries import Queries

_FIRST_LOOK = 16


def equal_groups(columns: Columns, ids: np.ndarray, attributes: list[Attribute]) -> np.ndarray:
    """A number for each case, shared by those that are equal in these attributes."""
    if not attributes:
        return np.zeros(len(ids), np.int64)
    values = columns.values[
        ids[:, None], [columns.schema.position(attribute.name) for attribute in attributes]
    ]
    rows = np.ascontiguousarray(np.where(np.isnan(values), np.inf, values + 0.0))  # + 0.0 makes -0.0 plain
    return np.unique(rows.view(f"V{rows.shape[1] * 8}").ravel(), return_inverse=True)[1]


def _by_precedence(job: Job) -> np.ndarray:
    columns = job.space.columns
    confirmed = np.nan_to_num(columns.values[job.ids, columns.confirmed])
    weightless = columns.support[job.ids] == 0  # these come last, as they could carry no support
    return job.ids[np.lexsort((-confirmed, weightless))]


def exact(job: Job) -> Removals:
    """Cases that equal another in their problem and their solution."""
    columns, ids = job.space.columns, _by_precedence(job)
    groups = equal_groups(columns, ids, columns.schema.problem + columns.schema.solution)
    keepers = ids[np.unique(groups, return_index=True)[1]][groups]
    return {
        case_id: Duplicate.of(keeper, f"duplicate of case {keeper}")
        for case_id, keeper in zip(ids.tolist(), keepers.tolist(), strict=True)
        if case_id != keeper
    }


def near(job: Job, min_similarity: float = 0.99) -> Removals:
    """Also cases with the same solution that are this similar both ways round."""
    removals = exact(job)
    ids = _by_precedence(job)
    ids = ids[~np.isin(ids, list(removals))]
    space = job.working_space(ids)
    settled: set[int] = set()

    def close_to(keepers: np.ndarray, k: int) -> list[tuple[list[tuple[int, float]], bool]]:
        """For each case its near duplicates, and whether there may be more than the search returned."""
        found = space.search(
            Queries(space.columns.problems(keepers), k, min_similarity=min_similarity, skipped=keepers)
        ).ids
        rows, places = job.tolerance.solves(found, keepers[:, None]).nonzero()
        others = found[rows, places]
        back = space.score(Queries(space.columns.problems(others)), keepers[rows, None]).similarities[:, 0]
        lists: list[list[tuple[int, float]]] = [[] for _ in keepers]
        for row, other, similarity in zip(rows.tolist(), others.tolist(), back.tolist(), strict=True):
            if similarity >= min_similarity:
                lists[row].append((other, similarity))
        return list(zip(lists, (found[:, -1] > 0).tolist(), strict=True))

    for part in chunks("Finding duplicates", len(ids), 2000):
        for keeper, (others, crowded) in zip(
            ids[part].tolist(), close_to(ids[part], _FIRST_LOOK), strict=True
        ):
            k = _FIRST_LOOK
            while crowded and keeper not in removals:
                ((others, crowded),) = close_to(np.array([keeper]), k := 4 * k)
            settled.add(keeper)
            for other, similarity in () if keeper in removals else others:
                if other not in settled:
                    removals.setdefault(
                        other, Duplicate.of(keeper, f"{similarity:.3f} similar to case {keeper}")
                    )
    return removals
