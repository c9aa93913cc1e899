"""Find cases whose solution is probably wrong."""

import numpy as np

from cbr.judging import Verdicts, judged, vouched_for
from cbr.maintenance.competence import inverted, neighbours
from cbr.maintenance.job import Job, Removals

_SPARE = 12  # further neighbours, which move up as nearer ones are removed
_SURE, _FAIRLY_SURE = 0.8, 0.6  # the confidence in another class at which a case goes
_WIDTHS, _USUAL_ERRORS = 1.5, 6  # how far off a number must be: in widths of its interval, and in mean errors


def auto(job: Job) -> Removals:
    """Drop a case when the reuse, with that case left out, is confident of another solution.

    A case that people vouch for stays, since a correction is just what the others would get wrong.
    """
    with job.assembly.workspace() as workspace:
        columns, ids = job.space.columns, job.ids[workspace.space.by_place(job.ids)]
    verdicts = judged(job.assembly, columns, job.tolerance, ids, left_out=True)
    answers, errors = verdicts.answers, verdicts.errors
    widths = answers.intervals[:, :, 1] - answers.intervals[:, :, 0]
    is_far = errors > np.fmax(_WIDTHS * widths, _USUAL_ERRORS * errors.mean(axis=0))
    is_sure = verdicts.confidence[:, None] >= _least_confidence(verdicts)
    positions = columns.schema.solution_positions
    noisy = verdicts.wrong & ~np.isnan(answers.values) & np.where(columns.coded[positions], is_sure, is_far)
    noisy[vouched_for(columns, ids)] = False
    removals: Removals = {}
    for row, place in np.argwhere(noisy).tolist():
        answer = columns.value(positions[place], answers.values[row, place])
        removals[int(ids[row])] = f"the other cases give {columns.schema.solution[place].name} = {answer}"
    return removals


def _least_confidence(verdicts: Verdicts) -> float:
    """Where classes overlap, unsure mistakes abound and teach the reuse its doubt. Mostly sure ones mean bad labels."""
    mistaken = verdicts.confidence[verdicts.wrong.any(axis=1)]
    return _FAIRLY_SURE if 2 * np.count_nonzero(mistaken >= _SURE) > len(mistaken) else _SURE


def renn(job: Job, unanimous: bool = False, rounds: int = 100) -> Removals:
    """Repeated edited nearest neighbour (Tomek): drop every case that its neighbours outvote, until none is."""
    space, ids, removals = job.working_space(), job.ids, {}
    near, due = np.zeros((len(ids), job.k), np.int64), np.ones(len(ids), bool)
    for _ in range(rounds):
        near[due] = neighbours(space, ids[due], job.k)
        agreeing, found = job.tolerance.solves(near, ids[:, None]).sum(axis=1), np.count_nonzero(near, axis=1)
        noisy = agreeing < found if unanimous else 2 * agreeing < found
        if not noisy.any():
            break
        for case_id, agree, count in zip(
            ids[noisy].tolist(), agreeing[noisy].tolist(), found[noisy].tolist(), strict=True
        ):
            removals[case_id] = f"{count - agree} of its {count} nearest cases have another solution"
        space.remove(ids[noisy])
        due = np.isin(near[~noisy], ids[noisy]).sum(axis=1) > 0  # only these have new neighbours
        ids, near = ids[~noisy], near[~noisy]
    return removals


def bbnr(job: Job) -> Removals:
    """Blame-based noise reduction (Delany and Cunningham).

    A case that helps to get others wrong goes, worst first, if all that it helps to get right stay right.
    Its going must also put a case right; otherwise all the good neighbours of a wrong case would be blamed.
    """
    ids, k = job.ids, job.k
    near = neighbours(job.working_space(), ids, k + _SPARE)
    agrees = job.tolerance.solves(near, ids[:, None])
    voters, listed = inverted(near), ids.tolist()
    gone = np.zeros(len(job.space.columns.values), bool)
    gone[0] = True

    def outcomes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For these cases: who votes now, and whether the vote is right."""
        voting = ~gone[near[rows]]
        voting &= voting.cumsum(axis=1) <= k
        return voting, 2 * (voting & agrees[rows]).sum(axis=1) > voting.sum(axis=1)

    voting, right = outcomes(np.arange(len(ids)))
    blame = np.bincount(near[voting & ~agrees & ~right[:, None]], minlength=len(gone))
    removals: Removals = {}
    for case_id in np.argsort(-blame, kind="stable")[: np.count_nonzero(blame)].tolist():
        rows = np.array([row for row in voters[case_id] if listed[row] not in removals], np.int64)
        voting, right = outcomes(rows)
        involved = (voting & (near[rows] == case_id)).any(axis=1)
        gone[case_id] = True
        after = outcomes(rows[involved])[1]
        mended, broken = rows[involved][after & ~right[involved]], (right[involved] & ~after).any()
        gone[case_id] = len(mended) and not broken
        if gone[case_id]:
            removals[case_id] = f"it misleads case {listed[mended[0]]}, and no case needs it"
    return removals
