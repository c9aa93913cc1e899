"""Answers with no settings, and tuned, beside scikit-learn's default boosting and forest."""

import tempfile

import numpy as np
import polars as pl
from sklearn import ensemble

import cbr
from benchmarks.common import (
    ACCURACY_SUITE,
    ROOT,
    folds,
    jittered,
    load,
    path_of,
    pipeline,
    predicted,
    solution_of,
    timed,
)

LARGER = {
    "adult": 39_074,
    "letter": 16_000,
    "satimage": 5148,
    "covtype": 10_000,
}  # and how many cases of each
PRICES = {"diamonds": "price", "ames_housing": "saleprice", "mycbr_used_cars": "price"}


def split(name, size):
    return [(load(name)[:size], load(name)[size : size + 10_000])]


def half_of(frame, solution, seed):
    names = frame.drop(solution).columns
    return [*np.random.default_rng(seed).permutation(names)[: (len(names) + 1) // 2].tolist(), solution]


def boosted(known, tested, solution, numeric=False):
    """Histogram boosting, with categories and missing values given to it as such."""
    both = pl.concat([known, tested]).drop(solution).to_pandas()
    for name in both.select_dtypes(exclude="number"):
        both[name] = both[name].astype("category")
    boosting = ensemble.HistGradientBoostingRegressor if numeric else ensemble.HistGradientBoostingClassifier
    return (
        boosting(random_state=0)
        .fit(both[: len(known)], known[solution].to_numpy())
        .predict(both[len(known) :])
    )


def forested(known, tested, solution, numeric=False):
    forest = ensemble.RandomForestRegressor if numeric else ensemble.RandomForestClassifier
    return predicted(pipeline(forest(random_state=0), known, solution), tested, solution)


def outcomes(cases, tested, solution):
    """For each problem, whether the answer is right, and its confidence."""
    proposals = cbr.Reasoner(cases).solve_many(tested.drop(solution))
    pairs = zip(proposals, tested[solution], strict=True)
    return [
        (bool(each.solution) and each.solution[solution] == truth, each.confidence) for each, truth in pairs
    ]


def calibration_error(pairs):
    """The expected calibration error over ten bins of equal width."""
    right, confidence = np.array(pairs, float).T
    return np.abs(np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)).sum() / len(
        right
    )


def class_scores(splits, solution, halves):
    plain, tuned, partial, peers = [], [], [], []
    for place, (known, tested) in enumerate(splits):
        cases, truth = cbr.CaseBase.in_memory(known, solution=solution), tested[solution].to_numpy()
        plain += outcomes(cases, tested, solution)
        on_halves = []
        for seed in range(place * halves, (place + 1) * halves):
            half = half_of(known, solution, seed)
            partial.append(outcomes(cases, tested[half], solution))
            on_halves.append((boosted(known[half], tested[half], solution) == truth).mean())
        whole = [(peer(known, tested, solution) == truth).mean() for peer in (boosted, forested)]
        peers.append([*whole, np.mean(on_halves)])
        cbr.tune(cases, apply=True)
        tuned += outcomes(cases, tested, solution)
    pooled = [pair for each in partial for pair in each]
    right, (boosting, forest, half) = (
        [np.mean(each, axis=0)[0] for each in (plain, tuned, pooled)],
        np.mean(peers, axis=0),
    )
    # A small table's folds are too small to judge one by one.
    partial_error = calibration_error(pooled) if halves == 1 else np.mean([*map(calibration_error, partial)])
    errors = calibration_error(plain), calibration_error(tuned), partial_error
    return 100 * np.array([right[0], right[1], boosting, forest, right[2], half, *errors])


def classes():
    yield [
        "table",
        "no settings",
        "tuned",
        "boosting",
        "forest",
        "half",
        "boosting on that half",
        "calibration error",
        "tuned",
        "half",
    ]
    for group, tables, halves in (
        ("the suite", {name: folds(name) for name in ACCURACY_SUITE}, 1),
        ("the larger tables", {name: split(name, size) for name, size in LARGER.items()}, 3),
    ):
        rows = []
        for name, splits in tables.items():
            rows.append(class_scores(splits, solution_of(name), halves))
            yield [name, *(f"{score:.1f}" for score in rows[-1])]
        yield [f"**mean of {group}**", *(f"**{score:.1f}**" for score in np.mean(rows, axis=0))]


def numbers():
    yield [
        "table",
        "no settings",
        "tuned",
        "boosting",
        "forest",
        "half",
        "boosting on that half",
        "90% intervals hold, %",
        "tuned",
        "half",
    ]
    for name, solution in PRICES.items():
        frame, rows = load(name).drop("case_id", "car_code", strict=False), []
        for fold in range(5):
            is_tested = pl.int_range(pl.len()) % 5 == fold
            known, tested, half = (
                frame.filter(~is_tested),
                frame.filter(is_tested),
                half_of(frame, solution, fold),
            )
            cases, truth = cbr.CaseBase.in_memory(known, solution=solution), tested[solution].to_numpy()
            plain, partial = cbr.evaluate(cases, test=tested), cbr.evaluate(cases, test=tested[half])
            cbr.tune(cases, apply=True)
            tuned = cbr.evaluate(cases, test=tested)
            boosting, forest, on_half = (
                np.abs(peer(known[given], tested[given], solution, numeric=True) - truth).mean()
                for peer, given in ((boosted, frame.columns), (forested, frame.columns), (boosted, half))
            )
            held = [100 * report.main.within_interval for report in (plain, tuned, partial)]
            rows.append([plain.mae, tuned.mae, boosting, forest, partial.mae, on_half, *held])
        yield [name, *np.mean(rows, axis=0).tolist()]


def tuning():
    yield ["100,000 covtype cases", "right, %", "seconds"]
    ((known, tested),), solution = split("covtype", 100_000), "cover_type"
    cases = cbr.CaseBase.in_memory(known, solution=solution)
    yield ["no settings", 100 * cbr.evaluate(cases, test=tested).accuracy, ""]
    seconds = timed(lambda: cbr.tune(cases, apply=True))[0]
    yield ["tuned", 100 * cbr.evaluate(cases, test=tested).accuracy, seconds]
    seconds, answers = timed(lambda: forested(known, tested, solution))
    yield ["random forest", 100 * float((answers == tested[solution].to_numpy()).mean()), seconds]


def learning():
    yield ["table", "cases", "all that `init` learns, s", "the longest that one solve waits, s"]
    million = jittered(load("covtype"), 1_000_000)
    for name, frame, solution in (
        ("penguins", load("penguins"), "species"),
        ("ames_housing", load("ames_housing"), "saleprice"),
        ("mushroom", load("mushroom"), "class"),
        ("banking77", load("banking77").drop("split"), "category"),
        ("letter", load("letter"), "class"),
        ("adult", load("adult"), "income"),
        ("diamonds", load("diamonds"), "price"),
        ("covtype54", load("covtype54"), "cover_type"),
        ("covtype, with jittered copies", million, "cover_type"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            cases = cbr.CaseBase.create(f"{folder}/b", frame, solution=solution)
            at_once, lazily = cbr.Reasoner(cases), cbr.Reasoner(cases.fork())
            whole = [pair for pair in cases[1].problem.items() if pair[1] is not None]
            waits = []
            for reasoner in (at_once, lazily):
                reasoner.retrieve(dict(whole))
            for count in (1, (len(whole) + 1) // 2, len(whole)):
                waits.append(timed(lambda count=count: lazily.solve(dict(whole[:count])))[0])
            yield [name, len(frame), timed(at_once.assembly.learn)[0], max(waits)]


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


TABLES = [classes, numbers, tuning, learning, novelty, domain_models]
