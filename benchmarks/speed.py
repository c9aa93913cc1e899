"""Retrieval against the peers, with k = 5. Our time runs from the user's pandas frame to the result."""

import os
import sys
import tempfile
import tomllib

import numba
import numpy as np
import polars as pl
from matplotlib.figure import Figure
from sklearn.neighbors import NearestNeighbors

import cbr
from benchmarks import peers
from benchmarks.common import (
    CBR,
    ROOT,
    SPEED_SUITE,
    command,
    figure,
    geometric_mean,
    jittered,
    load,
    race,
    reasoner_on,
    solution_of,
    timed,
    verdict,
)
from tests.shared_data import PENGUINS

QUERIES = 2000
_WHOLE_SUITE = [*SPEED_SUITE, "mushroom", "tic_tac_toe"]


def split(name, cases=None):
    frame, solution = load(name).fill_null("?"), solution_of(name)  # the peers know no missing values
    held = QUERIES if len(frame) > 2 * QUERIES else len(frame) // 5
    queries = frame[:held].sample(QUERIES, with_replacement=True, seed=0) if held < QUERIES else frame[:held]
    return frame[held:][:cases], queries.drop(solution), solution


def batches():
    yield [
        "table",
        "cases",
        "CoverCBR, µs",
        "cKDTree",
        "KDTree",
        "brute",
        "faiss flat",
        "against the fastest",
        "two threads",
    ]
    ratios, gains = [], []
    for name in _WHOLE_SUITE:
        cases, queries, solution = split(name)
        reasoner, frame = reasoner_on(cases, solution), queries.to_pandas()
        distances = (1 - reasoner.retrieve_many(frame).similarities) * queries.width
        works, counts = [lambda: reasoner.retrieve_many(frame)], [QUERIES]
        for search, asked in peers.exact_peers(*peers.vectors(cases.drop(solution), queries)).values():
            asked = peers.within_a_second(search, asked)
            # They may differ only where a query lies outside the range, where our similarity stops at 0.
            assert np.isclose(search(asked), distances[: len(asked)], atol=1e-4).all(axis=1).mean() > 0.995
            works.append(lambda search=search, asked=asked: search(asked))
            counts.append(len(asked))
        ours, *theirs = (race(*works, rounds=3) / counts * 1e6).tolist()
        ours = min(ours, race(works[0])[0] / QUERIES * 1e6)
        ratios.append(min(theirs) / ours)
        gains.append(
            _thread_gain(
                reasoner, pl.concat([queries] * 50).sample(fraction=1, shuffle=True, seed=0).to_pandas()
            )
        )
        yield [name, len(cases), ours, *theirs, f"{figure(ratios[-1])}×", f"{gains[-1]:.2f}×"]
    yield [
        "geometric mean",
        *[""] * 6,
        *(f"**{figure(geometric_mean(each))}×**" for each in (ratios, gains)),
    ]
    others = [ratio for name, ratio in zip(_WHOLE_SUITE, ratios, strict=True) if name != "adult"]
    yield ["without adult", *[""] * 6, f"**{figure(geometric_mean(others))}×**", ""]
    _draw(ratios)


def _thread_gain(reasoner, frame):
    def run(threads):
        numba.config.NUMBA_NUM_THREADS = threads
        reasoner.retrieve_many(frame)
        numba.config.NUMBA_NUM_THREADS = 1

    one, two = race(lambda: run(1), lambda: run(2), rounds=5)
    return one / two


def _draw(ratios):
    picture = Figure(figsize=(7, 3.2), layout="constrained")
    axes = picture.add_subplot(
        xscale="log",
        xlim=(1, 2 * max(ratios)),
        xlabel="times as fast as the fastest exact peer (one thread, k = 5)",
    )
    axes.bar_label(
        axes.barh(_WHOLE_SUITE[::-1], ratios[::-1], color="#0b6e75"),
        [f"{figure(r)}×" for r in ratios[::-1]],
        padding=3,
    )
    axes.spines[["top", "right"]].set_visible(False)
    picture.savefig(ROOT / "docs" / "speed.png", dpi=110)


def targets():
    yield ["measure", "CoverCBR", "other", "ratio", "target", ""]
    for part in (_covertype, _used_cars, _uniform, _start_up):
        for what, ours, other, unit, target in part():
            ours, other = float(ours), float(other)
            yield [
                what,
                f"{figure(ours)} {unit}",
                f"{figure(other)} {unit}",
                f"{figure(other / ours)}×",
                f"≥ {figure(target)}×",
                verdict(other / ours >= target),
            ]


def _covertype():
    cases, queries, solution = split("covtype")
    reasoner, frame = reasoner_on(cases, solution), queries.to_pandas()
    euclidean = cbr.Reasoner(reasoner.cases, aggregation="euclidean")
    farthest = (1 - euclidean.retrieve_many(frame).similarities[:, -1]) * queries.width**0.5
    search, recall = peers.hnsw(*peers.vectors(cases.drop(solution), queries, 2), farthest)
    yield (
        f"Euclidean on covtype, against hnswlib at {recall:.1%} recall",
        *race(lambda: euclidean.retrieve_many(frame), search) / QUERIES * 1e6,
        "µs",
        1,
    )
    points, asked = peers.vectors(cases.drop(solution), queries)
    model, problems = (
        NearestNeighbors(n_neighbors=5, algorithm="kd_tree", metric="manhattan").fit(points),
        queries[:500].to_dicts(),
    )
    times = (
        race(
            lambda: [reasoner.retrieve(problem) for problem in problems],
            lambda: [
                [(match.case, match.local) for match in reasoner.retrieve(problem)] for problem in problems
            ],
            lambda: [model.kneighbors(asked[row : row + 1]) for row in range(500)],
        )
        / 500
        * 1e6
    )
    yield "one `retrieve` on covtype, against one `kneighbors`", times[0], times[2], "µs", 10
    yield "the same, also reading every match's `case` and `local`", times[1], times[2], "µs", 10
    tenth = reasoner_on(cases[:58_000], solution)
    yield (
        "covtype whole, against a tenth of it",
        *race(lambda: reasoner.retrieve_many(frame), lambda: tenth.retrieve_many(frame)) / QUERIES * 1e6,
        "µs",
        0.5,
    )


def _used_cars():
    cars = jittered(load("cbrkit_cars"), 100_020)
    model = tomllib.loads((ROOT / "examples" / "models" / "used_cars.toml").read_text())
    # cbrkit's own example has equal weights, and the ranges of all cases.
    for attribute in model["attributes"].values():
        attribute.pop("weight", None)
    model["attributes"] |= {name: {"type": "number", "measure": "linear"} for name in ("year", "miles")}
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(cars[20:], model=model))
    queries = cars[:20].drop("price").to_dicts()
    searches = peers.cbrkit_cars(cars[20:].drop("price"), model["attributes"]["manufacturer"]["tree"])
    assert np.allclose(
        searches[0](queries[0]), [match.similarity for match in reasoner.retrieve(queries[0])], atol=1e-6
    )
    reasoner.retrieve(queries[0])
    # Once, so no table is cached.
    ours = timed(lambda: [reasoner.retrieve(query) for query in queries[1:]])[0] / 19
    theirs = race(*(lambda search=search: search(queries[1]) for search in searches), rounds=2).min()
    yield "one query on 100,000 used cars, against cbrkit", ours * 1e3, theirs * 1e3, "ms", 2000


def _uniform():
    points = np.random.default_rng(0).random((50_200, 64))
    frame = pl.DataFrame(points).with_columns(y=pl.Series(["a", "b"] * 25_100))
    cover, asked = reasoner_on(frame[200:], "y"), frame[:200].drop("y").to_pandas()
    scan, flat, single = (
        cbr.Reasoner(cover.cases, retriever="scan"),
        peers.faiss_flat(points[200:]),
        points[:200].astype(np.float32),
    )
    times = (
        race(lambda: cover.retrieve_many(asked), lambda: scan.retrieve_many(asked), lambda: flat(single))
        / 200
        * 1e6
    )
    yield "64 uniform attributes, 50,000 cases: `cover` against `scan`", times[0], times[1], "µs", 1 / 1.2
    yield "the same: `scan` against faiss flat with L1", times[1], times[2], "µs", 1


def _start_up():
    with tempfile.TemporaryDirectory() as folder:
        empty = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/numba"}
        first = command(*CBR, "solve", PENGUINS, "--solution", "species", "bill_length_mm=46", env=empty)[0]
        command(*CBR, "init", f"{folder}/b", PENGUINS, "--solution", "species")
        runs = [
            (
                command(*CBR, "solve", f"{folder}/b", "bill_length_mm=46")[0],
                command(sys.executable, "-c", "import cbrkit")[0],
            )
            for _ in range(7)
        ]
    yield "`cbr solve` as a new process, against `import cbrkit`", *np.min(runs, axis=0), "s", 1
    yield "the very first `cbr solve`, which compiles, against 15 s", first, 15, "s", 1


TABLES = [batches, targets]
