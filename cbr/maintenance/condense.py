"""Keep few cases that still solve the rest."""

import numpy as np

from casebase.errors import InputError
from casebase.progress import report_progress
from cbr.maintenance.competence import competence_of, inverted, neighbours
from cbr.maintenance.denoise import renn
from cbr.maintenance.job import Job, Removals
from retrievers.features import Features
from retrievers.network.network import CoveringNetwork
from retrievers.queries import Queries

_SOLVED = "the kept cases solve it"


def _grow(job: Job, order: np.ndarray) -> np.ndarray:
    """Go through the cases again and again, keeping each that most of its k nearest kept cases fail."""
    space, kept = job.working_space(order[:0]), np.zeros(len(order), bool)
    columns, before = space.columns, -1
    while kept.sum() > before:
        before = int(kept.sum())
        waiting, start, size = np.flatnonzero(~kept), 0, 1
        while start < len(waiting):
            # A batch is good only up to its first failure, since keeping that case changes the rest.
            ids = order[waiting[start : start + size]]
            near = space.search(Queries(columns.problems(ids), job.k)).ids
            failed = np.flatnonzero(2 * job.tolerance.solves(near, ids[:, None]).sum(axis=1) <= job.k)
            if len(failed):
                kept[waiting[start + failed[0]]] = True
                space.add(ids[failed[:1]])
            step = int(failed[0]) + 1 if len(failed) else len(ids)
            start, size = start + step, min(2 * step + 4, 4096)
            report_progress("Condensing", start, len(waiting))
    return order[kept]


def cnn(job: Job, shuffle: bool = True) -> Removals:
    """Condensed nearest neighbour (Hart). Shuffling, the same on every run, undoes a file sorted by class."""
    order = np.random.default_rng(0).permutation(job.ids) if shuffle else job.ids
    return job.all_but(_grow(job, order), _SOLVED)


def footprint(job: Job) -> Removals:
    """Relative cover (Smyth and McKenna): as CNN, with first the cases that cover what few others do."""
    merit = competence_of(job.working_space(), job.tolerance, job.ids).relative_coverage()
    return job.all_but(_grow(job, job.ids[np.argsort(-merit, kind="stable")]), _SOLVED)


def icf(job: Job) -> Removals:
    """Iterative case filtering (Brighton and Mellish).

    After one pass against noise, drop each case that is reached by more cases than it covers.
    """
    removals = renn(job, rounds=1)
    ids = np.setdiff1d(job.ids, list(removals))
    space = job.working_space(ids)
    while True:
        reach, coverage = competence_of(space, job.tolerance, ids).sizes()
        if not (redundant := reach > coverage).any():
            return removals
        removals |= dict.fromkeys(ids[redundant].tolist(), "more cases solve it than it solves")
        space.remove(ids[redundant])
        ids = ids[~redundant]


def crr(job: Job) -> Removals:
    """Conservative redundancy reduction (Delany and Cunningham): keep first the cases that cover least."""
    near = neighbours(job.working_space(), job.ids, job.k)
    agrees = job.tolerance.solves(near, job.ids[:, None])
    coverage = inverted(
        near
        * (agrees & (2 * agrees.sum(axis=1, keepdims=True) > np.count_nonzero(near, axis=1, keepdims=True)))
    )
    ids, kept = job.ids.tolist(), set()
    removals: Removals = {}
    for case_id in sorted(ids, key=lambda case_id: len(coverage.get(case_id, ()))):
        if case_id not in removals:
            kept.add(case_id)
            for row in coverage.get(case_id, ()):
                if ids[row] not in kept:
                    removals.setdefault(ids[row], f"case {case_id} covers it")
    return removals


def boundary(job: Job) -> Removals:
    """Of each cover keep the k cases nearest to another class, and those nearest rivals."""
    features = Features(job.space)
    if not features.positions:
        raise InputError(
            "boundary needs a number, date or category attribute; choose another method", "method"
        )
    network = CoveringNetwork()
    network.fit(features.training(job.ids))
    rivals, distances = network.nearest_rivals(job.ids)
    order = np.lexsort((distances, network.owners[job.ids]))
    owners = network.owners[job.ids[order]]
    edge = order[np.arange(len(order)) - np.searchsorted(owners, owners) < job.k]
    return job.all_but(
        np.append(job.ids[edge], rivals[edge]), "it lies inside its cover, away from other classes"
    )
