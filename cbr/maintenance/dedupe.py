"""Exact and near duplicates. Of each group the latest confirmed case stays, or else the oldest."""

import numpy as np

from casebase.columns import Columns
from casebase.schema import Attribute
from cbr.maintenance.job import Job, Removals
from retrievers.queries import Queries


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
    return job.ids[np.argsort(-np.nan_to_num(columns.values[job.ids, columns.confirmed]), kind="stable")]


def exact(job: Job) -> Removals:
    columns, ids = job.space.columns, _by_precedence(job)
    groups = equal_groups(columns, ids, columns.schema.problem + columns.schema.solution)
    keepers = ids[np.unique(groups, return_index=True)[1]][groups]
    return {
        case_id: f"duplicate of case {keeper}"
        for case_id, keeper in zip(ids.tolist(), keepers.tolist(), strict=True)
        if case_id != keeper
    }


def near(job: Job, min_similarity: float = 0.99) -> Removals:
    """Also cases with the same solution that are this similar both ways round."""
    removals = exact(job)
    ids = _by_precedence(job)
    ids = ids[~np.isin(ids, list(removals))]
    space = job.working_space(ids)
    waiting, settled = ids, set()
    while len(waiting):  # a crowd larger than one search returns takes several turns
        batch, gone = waiting[:2000], []
        close = space.search(
            Queries(space.columns.problems(batch), 16, min_similarity=min_similarity, skipped=batch)
        ).ids
        rows, places = job.judge.solves(close, batch[:, None]).nonzero()
        keepers, others = batch[rows], close[rows, places]
        back = space.score(Queries(space.columns.problems(others)), keepers[:, None]).similarities[:, 0]
        crowded = set()
        for keeper, other, full, similarity in zip(
            keepers.tolist(), others.tolist(), close[rows, -1].tolist(), back.tolist(), strict=True
        ):
            if (
                keeper not in removals
                and other not in removals
                and other not in settled
                and similarity >= min_similarity
            ):
                removals[other] = f"{similarity:.3f} similar to case {keeper}"
                settled.add(keeper)
                gone.append(other)
                crowded.update([keeper] if full else [])
        space.index.remove(np.array(gone, np.int64))
        waiting = np.append(np.array(sorted(crowded), np.int64), waiting[len(batch) :])
    return removals
