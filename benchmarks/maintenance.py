"""How well, and how fast, the maintenance methods work."""

import tempfile

import numpy as np
import polars as pl
from imblearn import under_sampling

import cbr
from benchmarks.common import ACCURACY_SUITE, CBR, command, folds, load, solution_of, timed
from cbr.maintenance.plan import TASKS


def condensing():
    yield ["method", "cases kept, %", "accuracy before, %", "after, %", "confidence after, %"]
    for method in TASKS["condense"]:
        scores = []
        for name in ACCURACY_SUITE:
            for known, tested in folds(name):
                cases = cbr.CaseBase.in_memory(known, solution=solution_of(name))
                before = cbr.evaluate(cases, test=tested).accuracy
                cbr.maintain(cases, "condense", method, apply=True, score=False)
                after = cbr.evaluate(cases, test=tested)
                scores.append((len(cases) / len(known), before, after.accuracy, after.confidence))
        yield [f"`{method}`", *(f"{100 * score:.1f}" for score in np.mean(scores, axis=0))]


def denoising():
    yield ["method", "flipped labels found", "good cases taken"]
    frame, random = load("segment"), np.random.default_rng(0)
    classes, labels = np.unique(frame["class"].to_numpy(), return_inverse=True)
    flipped = random.permutation(len(frame)) < len(frame) // 10
    labels[flipped] = (labels[flipped] + random.integers(1, len(classes), flipped.sum())) % len(classes)
    cases = cbr.CaseBase.in_memory(
        frame.with_columns(pl.Series("class", classes[labels].tolist())), solution="class"
    )
    for method in TASKS["denoise"]:
        taken = np.isin(cases.ids(), list(cbr.maintain(cases, "denoise", method, score=False).removals))
        yield [
            f"`{method}`",
            *(
                f"{taken[part].sum()} of {part.sum():,} ({taken[part].mean():.1%})"
                for part in (flipped, ~flipped)
            ),
        ]


def against_imblearn():
    yield ["on letter, Euclidean", "CoverCBR, s", "imbalanced-learn, s", "ratio"]
    frame = load("letter")
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(frame, solution="class"), aggregation="euclidean")
    cbr.maintain(cbr.CaseBase.in_memory(frame[:500], solution="class"), "condense", "cnn", score=False)
    x, y = frame.drop("class").to_numpy() / 15, np.unique(frame["class"].to_numpy(), return_inverse=True)[1]
    for name, ours, theirs in (
        (
            "RENN, k = 3",
            lambda: cbr.maintain(reasoner, "denoise", "renn", k=3, unanimous=True, score=False),
            under_sampling.RepeatedEditedNearestNeighbours(sampling_strategy="all"),
        ),
        (
            "CNN, k = 1",
            lambda: cbr.maintain(reasoner, "condense", "cnn", k=1, score=False),
            under_sampling.CondensedNearestNeighbour(random_state=0),
        ),
    ):
        our_time, their_time = timed(ours)[0], timed(lambda sampler=theirs: sampler.fit_resample(x, y))[0]
        yield [name, our_time, their_time, f"{their_time / our_time:.1f}×"]


def at_scale():
    yield ["`cbr maintain` on 100,000 covtype cases, with its held-out run", "seconds", "peak MB"]
    with tempfile.TemporaryDirectory() as folder:
        cbr.CaseBase.create(f"{folder}/b", load("covtype")[:100_000], solution="cover_type")
        for task, methods in TASKS.items():
            for method in methods:
                yield [
                    f"{task}, `{method}`",
                    *command(*CBR, "maintain", f"{folder}/b", task, "--method", method),
                ]


TABLES = [condensing, denoising, against_imblearn, at_scale]
