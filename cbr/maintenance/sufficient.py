"""The default condensing: grow a sample of the cases until the reasoner does about as well on it as on all.

Cases near a boundary are not enough, since reuse learns its trend and its confidence again from what is kept.
So it starts from an even sample, and adds the cases that the kept ones answer worse than the whole base does.
"""

import numpy as np

from cbr.assembly import Assembly
from cbr.evaluation.holdout import without
from cbr.judging import Verdicts, judged, vouched_for
from cbr.maintenance.job import Job, Removals
from cbr.reuse.survey import Sample
from retrievers.space import Space

_SAMPLED, _LEAST_SAMPLE = 7, 10  # one case in this many starts it, and a tiny base gives more
_GROWTH, _LARGEST_STEP = 0.25, 0.09  # of the kept cases, and of all
_DISCOUNT = 0.8  # of what the whole base gets wrong too. Without it, noise would come first
_SMALL_DISCOUNT, _SMALL_SIZES = 0.4, (300, 700)  # in a small base, what looks like noise is often just rare
_LOST_CLASSES, _LOST_NUMBERS, _LOST_SURENESS = 0.004, 0.01, 0.02  # the bounds, in the units of `_Scale`
_LARGE, _PANEL, _LARGE_STEP, _SCREEN = 12_000, 4000, 0.12, 6
_HELD_OUT_CLASSES, _HELD_OUT_NUMBERS = 0.004, 0.015


def auto(job: Job) -> Removals:
    """Keep an even sample, and as many more of the cases as the reasoner's own reuse needs."""
    ids = _shuffled(job)
    if not len(ids):
        return {}
    grow = _grown if len(ids) <= _LARGE else _grown_by_screening
    return job.all_but(ids[grow(job, ids)], "the kept cases do as well without it")


class _Scale:
    """Measures errors as shares: of the answers for a class, and of the ``whole`` base's error for a number."""

    def __init__(self, job: Job, whole: Verdicts) -> None:
        columns = job.space.columns
        positions = columns.schema.solution_positions
        self.is_class = columns.coded[positions]
        least = [job.tolerance.of(column) / 25 or 1e-12 for column in positions]  # for a perfect fit
        self._units = np.where(self.is_class, 1, np.maximum(whole.errors.mean(axis=0), least))

    def errors(self, verdicts: Verdicts) -> np.ndarray:
        """[case, solution attribute]."""
        return verdicts.errors / self._units

    def losses(self, verdicts: Verdicts) -> np.ndarray:
        """As `errors`, but a class goes from 0 for right and sure, by a half for unsure, to 1 for wrong and sure."""
        sure = verdicts.confidence[:, None]
        of_class = np.where(verdicts.wrong, (1 + sure) / 2, np.minimum(1 - sure, 0.5))
        return np.where(self.is_class, of_class, self.errors(verdicts))


def _grown(job: Job, ids: np.ndarray) -> np.ndarray:
    """Which of ``ids`` to keep, with every other one answered in each round.

    Answers that got better are not set against those that got worse, since the choice of cases flatters them.
    """
    whole = _judged(job, job.assembly, ids, left_out=True)
    scale, shares = _Scale(job, whole), _shares(job, ids)
    errors, losses = scale.errors(whole), scale.losses(whole)
    bounds = np.where(scale.is_class, _LOST_CLASSES, _LOST_NUMBERS)
    kept, vouched = _even_sample(job, ids), vouched_for(job.space.columns, ids)
    discount = np.interp(len(ids), _SMALL_SIZES, (_SMALL_DISCOUNT, _DISCOUNT))
    while len(rest := np.flatnonzero(~kept)):
        now = _judged(job, without(job.assembly, job.others(ids[kept])), ids[rest])
        lost = shares[rest] @ np.maximum(scale.errors(now) - errors[rest], 0)
        less_sure = shares[rest] @ np.maximum(scale.losses(now) - losses[rest], 0)
        if (lost > bounds).any() or (less_sure[scale.is_class] > _LOST_SURENESS).any():
            need = (scale.losses(now) - discount * losses[rest]).sum(axis=1) * shares[rest]
            step = min(_GROWTH * kept.sum(), _LARGEST_STEP * len(ids))
            kept[_neediest(rest, need, step)] = True
            continue
        owed = rest[vouched[rest] & now.wrong.any(axis=1)]
        if not len(owed):
            break
        kept[owed] = True
    return kept


def _grown_by_screening(job: Job, ids: np.ndarray) -> np.ndarray:
    """`_grown` for a base too large to answer in every round.

    Plain neighbours say which cases come next. The reuse says when to stop, on a panel of cases that is held out.
    """
    panel, pool = ids[:_PANEL], ids[_PANEL:]
    whole = _judged(job, without(job.assembly, panel), panel)
    scale, shares = _Scale(job, whole), _shares(job, panel)
    bounds = np.where(scale.is_class, _HELD_OUT_CLASSES, _HELD_OUT_NUMBERS)
    dissent, support = _dissent(job, job.working_space(pool), pool), _shares(job, pool)
    kept = _even_sample(job, pool)
    while True:
        for _ in range(2):  # screening is cheap, and small steps choose better
            rest = np.flatnonzero(~kept)
            need = _dissent(job, job.working_space(pool[kept]), pool[rest]) - _DISCOUNT * dissent[rest]
            kept[_neediest(rest, need * support[rest], _LARGE_STEP / 2 * len(pool))] = True
        if kept.all():
            return np.ones(len(ids), bool)
        trial = without(job.assembly, job.others(pool[kept]))
        now = _judged(job, trial, panel)
        if (shares @ (scale.errors(now) - scale.errors(whole)) <= bounds).all():
            break
    kept = np.append(now.wrong.any(axis=1) & ~whole.wrong.any(axis=1), kept)
    vouched = np.flatnonzero(~kept & vouched_for(job.space.columns, ids))
    if len(vouched):
        kept[vouched] = _judged(job, trial, ids[vouched]).wrong.any(axis=1)
    return kept


def _judged(job: Job, assembly: Assembly, ids: np.ndarray, left_out: bool = False) -> Verdicts:
    return judged(assembly, job.space.columns, job.tolerance, ids, left_out=left_out)


def _shuffled(job: Job) -> np.ndarray:
    """The cases that have any support, in an order that follows from their values and not from their ids."""
    columns = job.space.columns
    keys = Sample(columns, np.array(columns.schema.problem_positions, np.int64), (), None).keys
    ids = job.ids[columns.support[job.ids] > 0]
    # From the far end, since reuse learns from the cases with the lowest keys.
    return ids[np.argsort(keys[ids])[::-1]]


def _even_sample(job: Job, ids: np.ndarray) -> np.ndarray:
    """Marks some of ``ids``, with a fair share of every class or stretch of the solution."""
    columns = job.space.columns
    column = columns.schema.position(columns.schema.main_solution.name)
    solutions = columns.sort_keys(column, columns.values[ids, column])
    stride = int(np.clip(len(ids) // _LEAST_SAMPLE, 2, _SAMPLED))
    marked = np.zeros(len(ids), bool)
    marked[np.argsort(solutions, kind="stable")[::stride]] = True
    if columns.coded[column]:
        marked[np.unique(solutions, return_index=True)[1]] = True
    return marked


def _shares(job: Job, ids: np.ndarray) -> np.ndarray:
    support = job.space.columns.support[ids]
    return support / support.sum()


def _neediest(rows: np.ndarray, need: np.ndarray, step: float) -> np.ndarray:
    return rows[np.argsort(-need, kind="stable")[: int(step) + 1]]


def _dissent(job: Job, space: Space, ids: np.ndarray) -> np.ndarray:
    """For each of ``ids``, the share of its neighbours in ``space`` with another solution. Nearer ones count more."""
    weights = 1 / np.arange(1, _SCREEN + 1)
    return ~job.tolerance.solves(space.neighbours(ids, _SCREEN).ids, ids[:, None]) @ weights / weights.sum()
