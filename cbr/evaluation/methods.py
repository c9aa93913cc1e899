"""Leave-one-out, k-fold, a test file, and a replay in arrival order."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypedDict, Unpack

import numpy as np
from attrs import evolve

from casebase.arrays import spread
from casebase.base import CaseBase
from casebase.columns.matrix import Columns, Problems
from casebase.errors import InputError, unknown
from casebase.keywords import checks_keywords
from casebase.progress import chunks, notices, report_progress
from casebase.settings import check_number
from casebase.trials import reveal
from cbr.assembly import Assembly
from cbr.batches import run
from cbr.evaluation.dialogues import USUAL_SAMPLE, Asked, answers_after_questions
from cbr.evaluation.holdout import deal, on_copy, solved_ids, without
from cbr.evaluation.judgements import judged_ranking
from cbr.evaluation.report import Report, score_answers
from cbr.likeness import is_free_text
from cbr.reasoner import Reasoner
from cbr.reuse.answers import Answers, together
from retrievers.registry import retriever_names

METHODS = ("loo", "kfold", "test", "replay")
_FOLDS = 5
_PARTITION = 10_000
_REPLAY_STEPS = 200  # a replay learns case by case up to this size, and then in steps of this fraction


class EvaluationKeywords(TypedDict, total=False):
    """The keywords that `compare` shares with `evaluate`."""

    folds: int | None
    test: Any
    judgements: Any
    dialogue: bool
    sample: int | None
    seed: int
    client: Any
    read: Mapping[str, Any] | None


@checks_keywords
def evaluate(
    subject: Reasoner | CaseBase, method: str | None = None, **options: Unpack[EvaluationKeywords]
) -> Report:
    """Score the answers to problems that they were not learned from. The case base is not changed.

    Args:
        subject: A reasoner, or a case base to answer from as its model says.
        method: ``loo``, ``kfold``, ``test`` or ``replay``. The default is ``test`` if there are test cases, and
            ``kfold`` if ``folds`` is given or the retriever is a strategy. Otherwise it is ``loo``.
        options: ``folds`` for ``kfold``, 5 by default, and the ``seed`` that deals them; ``test``, a source of test
            cases, with ``read``, a dict of the options for reading it; ``sample``, the most stored cases to test;
            and ``client``, a Dask client to do the work on. With ``judgements``, a source of problems with their
            relevant cases, only the ranking is measured, and there is no method. With ``dialogue``, each problem
            gives only what `Reasoner.questions` asks; that takes ``kfold`` or ``test``, and 1,000 cases by default.

    >>> rows = [{"size": size, "kind": "big" if size > 5 else "small"} for size in (1, 2, 3, 7, 8, 9)]
    >>> evaluate(Reasoner(CaseBase.in_memory(rows, solution="kind"), k=1)).accuracy
    1.0
    """
    return evaluated(on_copy(subject), method, **options)


def evaluated(
    assembly: Assembly,
    method: str | None = None,
    *,
    folds: int | None = None,
    test: Any = None,
    judgements: Any = None,
    dialogue: bool = False,
    sample: int | None = None,
    seed: int = 0,
    client: Any = None,
    read: Mapping[str, Any] | None = None,
) -> Report:
    """`evaluate`, for an ``assembly`` whose cases nobody else changes."""
    if judgements is not None:
        if dialogue or any(each is not None for each in (method, folds, test, sample)):
            raise InputError(
                "judgements bring their own problems, and take no method, folds, test, dialogue or sample",
                "judgements",
            )
        return judged_ranking(assembly, judgements, read or {})
    started, columns, steps = time.perf_counter(), assembly.cases.columns(), assembly.configuration
    if method is None and test is not None:
        method = "test"
    method = method or ("loo" if steps.exact and folds is None and not dialogue else "kfold")
    if method not in METHODS:
        raise InputError(unknown("method", method, METHODS), "method")
    if (method == "test") != (test is not None):
        raise InputError(
            "the method test needs test cases (--test FILE), and no other method takes them", "test"
        )
    if folds is not None and method != "kfold":
        raise InputError(f"folds is for the method kfold, and not for {method}", "folds")
    if method == "loo" and not steps.exact:
        raise InputError(
            f"{steps.retriever_name} learns from every case, so none can be left out; use kfold", "method"
        )
    if dialogue and method not in ("kfold", "test"):
        raise InputError(f"a dialogue is evaluated by kfold or on test cases, and not by {method}", "method")
    if dialogue and sample is None:
        sample = USUAL_SAMPLE
    folds = _FOLDS if folds is None else folds
    check_number("folds", folds, 2, 1000, whole=True)
    check_number("sample", 1 if sample is None else sample, 1, whole=True)
    check_number("seed", seed, 0, whole=True)
    solved = solved_ids(columns, 1 if method == "test" else 2)
    if method != "test":
        _tell_of_lone_classes(columns, solved)
    ids = solved if method == "replay" else spread(solved, sample or len(solved))
    if method == "kfold":
        parts = [(fold, np.intersect1d(fold, ids)) for fold in deal(columns, solved, folds, seed)]
        ids = np.concatenate([tested for _, tested in parts])
    truth = _test_cases(assembly, test, read or {}) if method == "test" else columns.problems(ids[:sample])
    if dialogue and method == "test":
        truth = truth.take(spread(np.arange(len(truth.values)), sample or 0))
    asked = None
    answers: Iterable[Answers]
    if dialogue:
        answers, asked = _in_dialogues(assembly, parts if method == "kfold" else None, truth, client)
    elif method == "kfold":
        answers = run(assembly, _fold, parts, client)
    elif method == "replay":
        answers = _replay(assembly, ids, len(truth.values))
    else:
        stretches = chunks("Evaluating", len(truth.values), _PARTITION)
        answers = run(
            assembly,
            Assembly.answers,
            ((truth.take(p), ids[p] if method == "loo" else None) for p in stretches),
            client,
        )
    answered, seconds = together(answers), time.perf_counter() - started
    return evolve(
        score_answers(columns, truth, answered, method, steps.retriever_name, seconds), dialogue=asked
    )


@checks_keywords
def compare(
    subject: Reasoner | CaseBase,
    retrievers: list[str] | None = None,
    method: str | None = None,
    **options: Unpack[EvaluationKeywords],
) -> list[Report]:
    """Evaluate several ``retrievers`` on the same folds: by default, all that can take these cases.

    ``subject``, ``method`` and ``options`` are as for `evaluate`, but the default method is ``kfold``.
    """
    assembly, reports = on_copy(subject), []
    if options.get("judgements") is None:
        method = method or ("kfold" if options.get("test") is None else "test")
    names = retrievers or [name for name in retriever_names() if name != "scan"]
    for done, name in enumerate(names, 1):
        try:
            reports.append(evaluated(assembly.using(name), method, **options))
        except InputError as error:
            if retrievers or error.field != "retriever":
                raise
            notices.warning(str(error))
        report_progress("Comparing", done, len(names))
    return reports


def _tell_of_lone_classes(columns: Columns, solved: np.ndarray) -> None:
    column = columns.schema.solution_positions[0]
    if (
        columns.coded[column]
        and 2 * np.count_nonzero(columns.counts(column) == 1) > len(solved)
        and not is_free_text(columns, column)
    ):
        notices.warning(
            "Most classes have one case, so a case that is held out cannot be answered right. To measure such a "
            "case base, give test cases with --test."
        )


def _test_cases(assembly: Assembly, source: Any, read: Mapping[str, Any]) -> Problems:
    from casebase.files.read import read_table

    columns = assembly.cases.columns()
    truth, solution = (
        columns.encode(read_table(source, columns.schema, **read)),
        columns.schema.solution[0].name,
    )
    truth = truth.take(~np.isnan(truth.values[:, columns.schema.position(solution)]))
    if not len(truth.values):
        raise InputError(f"no test case has a value for {solution}", "test")
    return truth


def _fold(assembly: Assembly, fold: np.ndarray, tested: np.ndarray) -> Answers:
    return without(assembly, fold).answers(assembly.cases.columns().problems(tested))


def _in_dialogues(
    assembly: Assembly, parts: list[tuple[np.ndarray, np.ndarray]] | None, truth: Problems, client: Any
) -> tuple[Iterable[Answers], Asked]:
    """For the tested cases of each fold among the ``parts``, or with none for the test cases, ``truth``."""
    columns = assembly.cases.columns()
    tasks: list[tuple[np.ndarray | None, Problems]] = [(None, truth)]
    if parts is not None:
        tasks = [(fold, columns.problems(tested)) for fold, tested in parts if len(tested)]
    answers, counts = zip(*run(assembly, _talk, tasks, client), strict=True)
    asked = np.concatenate(counts)
    return answers, Asked(float(asked.mean()), int(asked.max()), len(columns.schema.problem))


def _talk(assembly: Assembly, fold: np.ndarray | None, whole: Problems) -> tuple[Answers, np.ndarray]:
    """The answers after a dialogue about each problem, from the cases outside the ``fold``; and its length."""
    return answers_after_questions(assembly if fold is None else without(assembly, fold), whole)


def _replay(assembly: Assembly, ids: np.ndarray, count: int) -> Iterator[Answers]:
    """Each case is answered from those before it."""
    learner, start = without(assembly, ids), 0
    while start < count:
        arriving = ids[start : min(start + max(1, start // _REPLAY_STEPS), count)]
        yield learner.answers(assembly.cases.columns().problems(arriving))
        reveal(learner.cases, assembly.cases, arriving)
        start += len(arriving)
        report_progress("Replaying", start, count)
