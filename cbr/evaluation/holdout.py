"""Answer stored cases from a copy of the case base that lacks them."""

from collections.abc import Callable

import numpy as np

from casebase.arrays import deal_folds
from casebase.base import CaseBase
from casebase.columns.matrix import Columns
from casebase.errors import InputError
from casebase.trials import hide, trial_copy
from cbr.assembly import Assembly
from cbr.evaluation.report import Report, score_answers
from cbr.reasoner import Reasoner, assembly_of
from cbr.reuse.answers import Answers, together

_SMALL, _LARGEST_TEST = 3000, 5000


def on_copy(subject: Reasoner | CaseBase) -> Assembly:
    """``subject`` on a copy in memory, so that long work neither writes nor holds up anyone else."""
    assembly = assembly_of(subject)
    return assembly.on(trial_copy(assembly.cases))


def without(assembly: Assembly, ids: np.ndarray) -> Assembly:
    """``assembly`` on a further copy, which lacks the cases with these ``ids``."""
    trial = assembly.on(trial_copy(assembly.cases))
    hide(trial.cases, ids)
    return trial


def solved_ids(columns: Columns, least: int = 2) -> np.ndarray:
    """The cases that have a value for the first solution attribute. Fewer than ``least`` is an error."""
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
    if len(ids) <= _SMALL:
        return deal(columns, ids, 5)
    return deal(columns, ids, max(5, len(ids) // _LARGEST_TEST))[:1]


def before_and_after(assembly: Assembly, change: Callable[[Assembly], None]) -> tuple[Report, Report]:
    """Score a change on cases that it never saw. ``change`` works on a copy without them."""
    columns = assembly.cases.columns()
    folds = trial_folds(columns)
    sides: tuple[list[Answers], list[Answers]] = [], []
    for fold in folds:
        trial = without(assembly, fold)
        sides[0].append(trial.answers(columns.problems(fold)))
        change(trial)
        sides[1].append(trial.answers(columns.problems(fold)))
    truth = columns.problems(np.concatenate(folds))
    before, after = (
        score_answers(columns, truth, together(side), "held out", assembly.configuration.retriever_name, 0.0)
        for side in sides
    )
    return before, after
