"""Tuned answers beside scikit-learn's default random forest. Tuning sees only the training cases."""

import numpy as np
import polars as pl
from sklearn import ensemble, feature_extraction, neighbors
from sklearn.pipeline import make_pipeline

import cbr
from benchmarks.common import (
    ACCURACY_SUITE,
    ROOT,
    folds,
    load,
    path_of,
    pipeline,
    predicted,
    solution_of,
    timed,
)


def before_and_after(known, tested, solution):
    cases = cbr.CaseBase.in_memory(known, solution=solution)
    plain = cbr.evaluate(cases, test=tested)
    seconds = timed(lambda: cbr.tune(cases, apply=True))[0]
    return plain, cbr.evaluate(cases, test=tested), seconds


def suite():
    yield [
        "table",
        "equal weights, %",
        "tuned, %",
        "random forest, %",
        "tuned: mean confidence, %",
        "tuned: flagged novel, %",
    ]
    rows = []
    for name in ACCURACY_SUITE:
        solution, scores = solution_of(name), []
        for known, tested in folds(name):
            plain, tuned, _ = before_and_after(known, tested, solution)
            forest = predicted(
                pipeline(ensemble.RandomForestClassifier(random_state=0), known, solution), tested, solution
            )
            scores.append(
                (
                    plain.accuracy,
                    tuned.accuracy,
                    (forest == tested[solution].to_numpy()).mean(),
                    tuned.confidence,
                    tuned.novel / tuned.tested,
                )
            )
        rows.append(100 * np.mean(scores, axis=0))
        yield [name, *(f"{score:.1f}" for score in rows[-1])]
    yield ["mean", *(f"**{score:.1f}**" for score in np.mean(rows, axis=0))]


def large():
    yield [
        "table",
        "cases",
        "equal weights",
        "tuned",
        "random forest",
        "tuning, s",
        "forest's fit, s",
        "90% intervals hold, %",
        "flagged novel, %",
    ]
    for name, solution, size, tests in (
        ("diamonds", "price", 43_152, 10_788),
        ("ames_housing", "saleprice", 2344, 586),
        ("covtype", "cover_type", 100_000, 20_000),
    ):
        known, tested = load(name)[:size], load(name)[size : size + tests]
        plain, tuned, seconds = before_and_after(known, tested, solution)
        numeric = name != "covtype"
        forest = (ensemble.RandomForestRegressor if numeric else ensemble.RandomForestClassifier)(
            random_state=0
        )
        fit, model = timed(lambda: pipeline(forest, known, solution))
        answers, truth = predicted(model, tested, solution), tested[solution].to_numpy()
        if numeric:
            scores = [f"MAE {mae:,.0f}" for mae in (plain.mae, tuned.mae, np.abs(answers - truth).mean())]
            held = f"{100 * plain.main.within_interval:.1f}, tuned {100 * tuned.main.within_interval:.1f}"
        else:
            scores, held = (
                [f"{share:.1%}" for share in (plain.accuracy, tuned.accuracy, (answers == truth).mean())],
                "",
            )
        yield [name, size, *scores, seconds, fit, held, f"{100 * tuned.novel / tuned.tested:.1f}"]


def novelty():
    yield [
        "table",
        "ordinary held-out problems flagged, %",
        "a held-out class flagged, % (mean over classes)",
    ]
    for name in ("penguins", "iris", "wine", "segment", "letter"):
        frame, solution, shares = load(name), solution_of(name), []
        for label in frame[solution].unique().sort()[:7]:
            others, absent = frame.filter(pl.col(solution) != label), frame.filter(pl.col(solution) == label)
            cases = cbr.CaseBase.in_memory(others, solution=solution)
            reports = cbr.evaluate(cases, "kfold"), cbr.evaluate(cases, test=absent)
            shares.append([report.novel / report.tested for report in reports])
        yield [name, *(f"{100 * share:.1f}" for share in np.mean(shares, axis=0))]


def domain_models():
    yield ["model file", "test", "result", "for comparison"]
    models = ROOT / "examples" / "models"
    for model, name, solution in (("used_cars", "cbrkit_cars", "price"), ("travel", "travel", "hotel")):
        stated, plain = (
            cbr.CaseBase.in_memory(path_of(name), **given)
            for given in ({"model": models / f"{model}.toml"}, {"solution": solution})
        )
        yield [
            f"`{model}.toml`",
            "leave-one-out",
            str(cbr.evaluate(stated).main),
            f"with no model file: {cbr.evaluate(plain).main}",
        ]
    known, tested = (load("banking77", False).filter(pl.col("split") == part) for part in ("train", "test"))
    ours = cbr.evaluate(cbr.CaseBase.in_memory(known, model=models / "banking.toml"), test=tested)
    peer = make_pipeline(
        feature_extraction.text.TfidfVectorizer(),
        neighbors.KNeighborsClassifier(10, metric="cosine", weights=lambda d: 1 - d),
    )
    theirs = peer.fit(known["text"].to_list(), known["category"].to_list()).score(
        tested["text"].to_list(), tested["category"].to_list()
    )
    yield [
        "`banking.toml`",
        "banking77's own split",
        str(ours.main),
        f"scikit-learn's TF-IDF neighbours, same k and vote: {theirs:.1%}",
    ]


TABLES = [suite, large, novelty, domain_models]
