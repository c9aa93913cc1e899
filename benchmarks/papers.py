"""Each paper's experiment beside ours, and each strategy beside its usual counterpart."""

import numpy as np
import polars as pl
from scipy.spatial import cKDTree
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.model_selection import ShuffleSplit

import cbr
from benchmarks.common import (
    ACCURACY_SUITE,
    folds,
    load,
    pipeline,
    predicted,
    reasoner_on,
    solution_of,
    timed,
    verdict,
)
from cbr.estimators import BpcClassifier, CloudClassifier, CoverClassifier, PiecewiseClassifier, SrClassifier
from retrievers.features import Features

STRATEGIES = {
    "cover-route": (CoverClassifier, "1-NN", neighbors.KNeighborsClassifier(1)),
    "sr": (SrClassifier, "CART", tree.DecisionTreeClassifier(random_state=0)),
    "cloud": (CloudClassifier, "Gaussian naive Bayes", naive_bayes.GaussianNB()),
    "piecewise": (PiecewiseClassifier, "logistic regression", linear_model.LogisticRegression(max_iter=1000)),
    "bpc": (BpcClassifier, "nearest centroid", neighbors.NearestCentroid()),
}


def percent(share):
    return f"{100 * np.mean(share):.1f}"


def xy(frame, solution):
    return frame.drop(solution).to_pandas(), frame[solution].to_numpy()


def covering():
    yield [
        "cases",
        "tested on",
        "rivals",
        "covers",
        "network, %",
        "1-NN, %",
        "commonest class, %",
        "build, s",
        "query, ms",
        "published",
    ]
    published = {5000: "smallest run: 58.32%, 2.0 s, 0.21 ms", 100_000: "largest run: 83.25%, 698 s, 2.49 ms"}
    runs = [("covtype54", size, False, "all") for size in (5000, 20_000, 50_000, 100_000)]
    runs += [
        ("covtype54", 100_000, True, "all"),
        ("covtype", 100_000, True, "all"),
        ("covtype", 100_000, True, "uncovered"),
    ]
    CoverClassifier().fit(*xy(load("iris"), "class")).predict(xy(load("iris"), "class")[0])
    for name, size, shuffled, rivals in runs:
        frame = load(name, shuffled)
        known, tested = frame[:size], frame[size : size + 20_000]
        (x, y), (asked, truth) = xy(known, "cover_type"), xy(tested, "cover_type")
        build, model = timed(lambda: CoverClassifier(rivals).fit(x, y))
        query, answers = timed(lambda: model.predict(asked))
        nearest = cbr.evaluate(
            cbr.CaseBase.in_memory(known, solution="cover_type", model=cbr.Model("[retrieve]\nk = 1")),
            test=tested,
        ).accuracy
        where = f"{name}, {'random rows' if shuffled else 'the next rows'}"
        yield [
            size,
            where,
            rivals,
            model.model_.covers.count,
            percent(answers == truth),
            percent(nearest),
            percent(truth == known["cover_type"].mode()[0]),
            build,
            query / 20,
            "" if shuffled else published.get(size, ""),
        ]


def base_points():
    yield [
        "classes",
        "BPC, %",
        "SVM, %",
        "published BPC / SVM",
        "unseen class flagged: BPC, %",
        "SVM, %",
        "known cases flagged, %",
    ]
    random = np.random.default_rng(0)
    for centres, count, published in (
        ([(0, 0), (6, 0), (3, 5), (11, 7)], 100, "98.33 / 100"),
        ([(0, 0, 0), (5, 0, 2), (2, 5, 3), (9, 8, -3)], 220, "97.73 / 99.09"),
    ):
        x, again = (
            np.concatenate([random.normal(centre, 1, (count, len(centre))) for centre in centres])
            for _ in range(2)
        )
        known, y = x[:-count], np.repeat(range(3), count)
        bpc = BpcClassifier(scale=1, parts=1).fit(known, y)
        scores = [percent(model.predict(known) == y) for model in (bpc, svm.SVC().fit(known, y))]
        yield [
            f"3 × {count} in {x.shape[1]}-D",
            *scores,
            published,
            percent(bpc.abstains(x[-count:])),
            "0 (it has no such answer)",
            percent(bpc.abstains(again[:-count])),
        ]


def set_rules():
    yield ["breast cancer, ten 9:1 splits", "accuracy, %", "fit, s", "rounds or leaves"]
    x, y = xy(load("breast_cancer_wisconsin").fill_null(0), "class")
    models = {
        "S&R as published (`min_support = 1`, categories)": SrClassifier(min_support=1, categorical=range(9)),
        "S&R with default settings": SrClassifier(),
        "CART": tree.DecisionTreeClassifier(random_state=0),
    }
    for name, model in models.items():
        runs = []
        for known, tested in ShuffleSplit(10, test_size=0.1, random_state=0).split(x):
            seconds = timed(lambda: model.fit(x.iloc[known], y[known]))[0]
            size = model.get_n_leaves() if name == "CART" else model.model_.rules.rounds[-1] + 1
            runs.append((model.score(x.iloc[tested], y[tested]), seconds, size))
        yield [name, percent(np.array(runs)[:, 0]), *np.median(runs, axis=0)[1:].tolist()]
    yield ["published", "on a par with C5.0", 0.323, "9 single, 3 pair"]


def counterparts():
    yield [
        "strategy",
        "alone, %",
        "with the fallback, %",
        "abstains, %",
        "counterpart",
        "its mean, %",
        "within a point",
    ]
    for name, (estimator, rival_name, rival) in STRATEGIES.items():
        scores = []
        for table in ACCURACY_SUITE:
            solution = solution_of(table)
            for known, tested in folds(table):
                report = cbr.evaluate(
                    cbr.Reasoner(cbr.CaseBase.in_memory(known, solution=solution), name), test=tested
                )
                alone = estimator().fit(*xy(known, solution)).score(*xy(tested, solution))
                theirs = (
                    predicted(pipeline(rival, known, solution), tested, solution)
                    == tested[solution].to_numpy()
                )
                scores.append((alone, report.accuracy, report.abstained / report.tested, theirs.mean()))
        alone, whole, abstains, theirs = np.mean(scores, axis=0)
        yield [
            f"`{name}`",
            percent(alone),
            percent(whole),
            percent(abstains),
            rival_name,
            percent(theirs),
            verdict(min(alone, whole) >= theirs - 0.01),
        ]


def fitting():
    yield [
        "seconds to fit",
        *(f"`{name}`" for name in STRATEGIES),
        "random forest",
        "cKDTree, each case's nearest",
    ]
    for table, size in (
        ("iris", 150),
        ("letter", 20_000),
        ("adult", 48_842),
        ("covtype", 25_000),
        ("covtype", 100_000),
    ):
        frame, solution = load(table)[:size], solution_of(table)
        with reasoner_on(frame, solution, "scan").workspace() as workspace:
            training = Features(workspace.space).training()
        ours = [
            timed(lambda e=estimator: e.strategy().fit(training))[0]
            for estimator, _, _ in STRATEGIES.values()
        ]
        points = frame.drop(solution).to_dummies(pl.selectors.string()).to_numpy().astype(float)
        points /= np.maximum(np.ptp(points, axis=0), 1e-9)
        forest = timed(lambda: ensemble.RandomForestClassifier().fit(points, training.labels))[0]
        nearest = timed(lambda: cKDTree(points).query(points, 2))[0] if size == 100_000 else ""
        if table != "iris":  # which only loads the kernels
            yield [f"{table}, {size:,}", *ours, forest, nearest]


TABLES = [covering, base_points, set_rules, counterparts, fitting]
