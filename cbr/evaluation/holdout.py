"""Answer stored cases from a copy of the case base that lacks them."""

from collections.abc import Callable, Iterable

import numpy as np

from casebase.arrays import deal_folds
from casebase.base import CaseBase
from casebase.columns.matrix import Columns, Problems
from casebase.errors import InputError
from casebase.store.documents import NOWHERE
from cbr.evaluation.report import Report, score_answers
from cbr.reasoner import Reasoner
from cbr.solver import Answers

_SMALL, _LARGEST_TEST = 3000, 5000


def on_copy(subject: Reasoner | CaseBase) -> Reasoner:
    """A reasoner on a copy in memory, so that long work neither writes nor holds up anyone else."""
    reasoner = subject if isinstance(subject, Reasoner) else Reasoner(subject)
    return reasoner.on(reasoner.cases.fork())


def hide(cases: CaseBase, ids: np.ndarray) -> None:
    """Take cases out of a copy. Their rows stay in the columns, to serve as queries."""
    cases.store.put(dict.fromkeys(ids.tolist(), NOWHERE))


def without(reasoner: Reasoner, ids: np.ndarray) -> Reasoner:
    trial = on_copy(reasoner)
    hide(trial.cases, ids)
    return trial


def solved_ids(columns: Columns, least: int = 2) -> np.ndarray:
    schema, ids = columns.schema, columns.ids()
    ids = ids[~np.isnan(columns.values[ids, schema.position(schema.main_solution.name)])]
    if len(ids) < least:
        raise InputError(f"this needs at least {least} solved cases, and there are {len(ids)}")
    return ids


def deal(columns: Columns, ids: np.ndarray, count: int, seed: int = 0) -> list[np.ndarray]:
    """Shuffled folds, each with its share of every class or stretch of the solution."""
    solutions = columns.values[ids, columns.schema.position(columns.schema.main_solution.name)]
    return [ids[rows] for rows in deal_folds(solutions, count, seed)]


def trial_folds(columns: Columns) -> list[np.ndarray]:
    """The cases to hold out when judging a change: five folds of a small base, or one of a large one."""
    ids = solved_ids(columns)
    return (
        deal(columns, ids, 5)
        if len(ids) <= _SMALL
        else deal(columns, ids, max(5, len(ids) // _LARGEST_TEST))[:1]
    )


def answer(reasoner: Reasoner, problems: Problems, skipped: np.ndarray | None = None) -> Answers:
    with reasoner.solving() as solver:
        return solver.answers(
            solver.configuration.settings.queries(solver.space.columns, problems, skipped=skipped)
        )


def together(parts: Iterable[Answers]) -> Answers:
    return Answers(*map(np.concatenate, zip(*parts, strict=True)))


def before_and_after(reasoner: Reasoner, change: Callable[[Reasoner], None]) -> tuple[Report, Report]:
    """Score a change on cases that it never saw. ``change`` works on a copy without them."""
    columns = reasoner.cases.columns()
    folds = trial_folds(columns)
    sides: tuple[list[Answers], list[Answers]] = [], []
    for fold in folds:
        trial = without(reasoner, fold)
        sides[0].append(answer(trial, columns.problems(fold)))
        change(trial)
        sides[1].append(answer(trial, columns.problems(fold)))
    truth = columns.problems(np.concatenate(folds))
    before, after = (
        score_answers(columns, truth, together(side), "held out", reasoner.retriever_name, 0.0)
        for side in sides
    )
    return before, after
