"""Leave-one-out, k-fold, a test file, and a replay in arrival order."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from casebase.arrays import spread
from casebase.base import CaseBase
from casebase.columns.matrix import Problems
from casebase.errors import InputError, unknown
from casebase.progress import chunks, notices, report_progress
from casebase.settings import check_number
from cbr.evaluation.holdout import answer, deal, on_copy, solved_ids, together, without
from cbr.evaluation.report import Report, score_answers
from cbr.reasoner import Reasoner
from cbr.solver import Answers
from retrievers.registry import retriever_names

METHODS = ("loo", "kfold", "test", "replay")
_PARTITION = 10_000
_REPLAY_STEPS = 200  # a replay learns case by case up to this size, and then in steps of this fraction


def evaluate(
    subject: Reasoner | CaseBase,
    method: str | None = None,
    *,
    folds: int = 5,
    test: Any = None,
    sample: int | None = None,
    seed: int = 0,
    client: Any = None,
    read: Mapping[str, Any] | None = None,
) -> Report:
    """Score the answers to problems that they were not learned from. The case base is not changed.

    The default is ``test`` if a source of test cases is given, else ``loo`` for an exact retriever and ``kfold`` for a
    strategy. ``sample`` limits how many stored cases are tested. ``client`` is a Dask client.
    """
    reasoner, started = on_copy(subject), time.perf_counter()
    columns = reasoner.cases.columns()
    method = method or ("test" if test is not None else "loo" if reasoner.exact else "kfold")
    if method not in METHODS:
        raise InputError(unknown("method", method, METHODS), "method")
    if (method == "test") != (test is not None):
        raise InputError(
            "the method test needs test cases (--test FILE), and no other method takes them", "test"
        )
    if method == "loo" and not reasoner.exact:
        raise InputError(
            f"{reasoner.retriever_name} learns from every case, so none can be left out; use kfold", "method"
        )
    check_number("folds", folds, 2, 1000, whole=True)
    check_number("sample", 1 if sample is None else sample, 1, whole=True)
    check_number("seed", seed, 0, whole=True)
    solved = solved_ids(columns, 1 if method == "test" else 2)
    ids = solved if method == "replay" else spread(solved, sample or len(solved))
    if method == "kfold":
        parts = [(fold, np.intersect1d(fold, ids)) for fold in deal(columns, solved, folds, seed)]
        ids = np.concatenate([tested for _, tested in parts])
    truth = _test_cases(reasoner, test, read or {}) if method == "test" else columns.problems(ids[:sample])
    if method == "kfold":
        answers = reasoner.run(_fold, parts, client)
    elif method == "replay":
        answers = _replay(reasoner, ids, len(truth.values))
    else:
        stretches = chunks("Evaluating", len(truth.values), _PARTITION)
        answers = reasoner.run(
            answer, ((truth.take(p), ids[p] if method == "loo" else None) for p in stretches), client
        )
    return score_answers(
        columns, truth, together(answers), method, reasoner.retriever_name, time.perf_counter() - started
    )


def compare(
    subject: Reasoner | CaseBase,
    retrievers: list[str] | None = None,
    method: str | None = None,
    **options: Any,
) -> list[Report]:
    """Evaluate several retrievers on the same folds. By default all, leaving out any that cannot take these cases."""
    reasoner, reports = on_copy(subject), []
    method = method or ("kfold" if options.get("test") is None else "test")
    names = retrievers or [name for name in retriever_names() if name != "scan"]
    for done, name in enumerate(names, 1):
        try:
            reports.append(
                evaluate(reasoner.on(reasoner.cases, retriever=name, parameters=None), method, **options)
            )
        except InputError as error:
            if retrievers or error.field != "retriever":
                raise
            notices.warning(str(error))
        report_progress("Comparing", done, len(names))
    return reports


def _test_cases(reasoner: Reasoner, source: Any, read: Mapping[str, Any]) -> Problems:
    from casebase.files.read import read_table

    columns = reasoner.cases.columns()
    truth, solution = (
        columns.encode(read_table(source, columns.schema, **read)),
        columns.schema.solution[0].name,
    )
    truth = truth.take(~np.isnan(truth.values[:, columns.schema.position(solution)]))
    if not len(truth.values):
        raise InputError(f"no test case has a value for {solution}", "test")
    return truth


def _fold(reasoner: Reasoner, fold: np.ndarray, tested: np.ndarray) -> Answers:
    return answer(without(reasoner, fold), reasoner.cases.columns().problems(tested))


def _replay(reasoner: Reasoner, ids: np.ndarray, count: int) -> Iterator[Answers]:
    """Each case is answered from those before it."""
    contents, learner, start = reasoner.cases.store.current(), without(reasoner, ids), 0
    while start < count:
        arriving = ids[start : min(start + max(1, start // _REPLAY_STEPS), count)]
        yield answer(learner, reasoner.cases.columns().problems(arriving))
        learner.cases.store.put({case_id: contents.entry(case_id) for case_id in arriving.tolist()})
        start += len(arriving)
        report_progress("Replaying", start, count)
