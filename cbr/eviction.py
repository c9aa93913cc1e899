"""Choose the cases that make room in a full case base. Looking at a sample keeps the cost constant."""

import numpy as np

from cbr.judging import Answerer, judged
from cbr.reuse.survey import FOLDS, fold_of
from cbr.workspace import Workspace
from retrievers.queries import Bands, Queries

_SAMPLE, _JUDGED = 64, 8  # judging more costs more, and keeps no better base
_MOST_BY_REUSE = 3
_LEAST_USE = 0.05  # so that support tells between cases that the others solve for certain


def least_useful(answerer: Answerer, workspace: Workspace, excess: int, newcomer: int) -> list[int]:
    """At least one and at most ``excess`` cases of ``workspace`` to retire, and never the ``newcomer``.

    The ``answerer`` judges them. Where many must go at once, it would have to learn again and again, so plain
    neighbours judge instead.
    """
    space, columns = workspace.space, workspace.columns
    wanted = _SAMPLE + 4 * excess
    ids = columns.ids() if columns.count <= 4 * wanted else space.sample(wanted, newcomer + columns.count)
    ids = np.random.default_rng(newcomer).permutation(np.unique(ids[ids != newcomer]))
    is_last = _is_last_of_its_class(workspace, ids)
    if not is_last.all():
        ids = ids[~is_last]
    if excess > _MOST_BY_REUSE or not (workspace.schema.solution and workspace.schema.problem):
        return _by_neighbours(workspace, ids, excess)
    return [_by_reuse(answerer, workspace, ids, newcomer)]


def _by_reuse(answerer: Answerer, workspace: Workspace, ids: np.ndarray, newcomer: int) -> int:
    columns = workspace.columns
    ids = ids[columns.support[ids] <= np.median(columns.support[ids])]
    # Leaving out a case needs the model of its fold. Folds take turns, so that one call learns one at most.
    turn = newcomer // max(columns.count // 16, 1)
    waits = (fold_of(ids) - turn) % FOLDS
    ids = ids[waits == waits.min()][:_JUDGED]
    verdicts = judged(answerer, columns, workspace.tolerance, ids, left_out=True)
    use = np.where(verdicts.wrong.any(axis=1), 1 + verdicts.confidence, 1 - verdicts.confidence)
    use[np.isnan(columns.values[ids[:, None], columns.schema.solution_positions]).all(axis=1)] = 0
    return int(ids[np.argmin((use + _LEAST_USE) * columns.support[ids])])


def _by_neighbours(workspace: Workspace, ids: np.ndarray, excess: int) -> list[int]:
    hits = workspace.space.neighbours(ids, 3)
    agreeing = workspace.tolerance.solves(hits.ids, ids[:, None])
    redundancy = agreeing @ [4.0, 2.0, 2.0] + np.nan_to_num(hits.similarities[:, 0])
    use = (10 - redundancy) * workspace.columns.support[ids]
    chosen: set[int] = set()
    needed: set[int] = set()
    for row in np.argsort(use, kind="stable")[:excess].tolist():
        if ids[row] not in needed and hits.ids[row, 0] not in chosen:  # two cases must not excuse each other
            chosen.add(int(ids[row]))
            needed.add(int(hits.ids[row, 0]))
    return sorted(chosen)


def _is_last_of_its_class(workspace: Workspace, ids: np.ndarray) -> np.ndarray:
    schema, columns = workspace.schema, workspace.columns
    if not schema.solution or schema.main_solution.numeric:
        return np.zeros(len(ids), bool)
    column = schema.position(schema.main_solution.name)
    classes = columns.values[ids, column, None]
    own_class = Bands(column, np.where(np.isnan(classes), [-np.inf, np.inf], classes))
    return (
        workspace.space.search(Queries(columns.problems(ids), 1, skipped=ids, bands=own_class)).ids[:, 0] == 0
    )
