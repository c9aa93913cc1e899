"""Retaining, growing, starting and importing, on covtype."""

import tempfile
from pathlib import Path

import numpy as np
import tinydb

import cbr
from benchmarks.common import CBR, command, jittered, load, race, timed
from tests.shared_data import PENGUINS

SOLUTION = "cover_type"


def _stored(folder, frame):
    reasoner = cbr.Reasoner(cbr.CaseBase.create(Path(folder) / str(len(frame)), frame, solution=SOLUTION))
    reasoner.warm_up()
    return reasoner


def retains():
    yield [
        "cases",
        "solve and retain, mean ms",
        "p99",
        "worst",
        "against 5,000 cases",
        "stock TinyDB insert, ms",
        "against it",
    ]
    frame = load("covtype")
    arriving = jittered(frame, 10_001).to_dicts()
    with tempfile.TemporaryDirectory() as folder:
        reasoners = [_stored(folder, frame[:size]) for size in (5000, 100_000, len(frame))]

        def cycle(reasoner, row):
            return (
                timed(
                    lambda: reasoner.retain(reasoner.revise(reasoner.solve(row), {SOLUTION: row[SOLUTION]}))
                )[0]
                * 1e3
            )

        times = np.array([[cycle(reasoner, row) for reasoner in reasoners] for row in arriving])[1:].T
        with tinydb.TinyDB(f"{folder}/stock.json") as stock:
            stock.insert_multiple(frame[:100_000].to_dicts())
            insert = float(race(lambda: stock.insert(arriving[0]), rounds=3)[0] * 1e3)
    for size, own in zip((5000, 100_000, len(frame)), times, strict=True):
        against = [insert, f"{insert / own.mean():.0f}×"] if size == 100_000 else ["", ""]
        yield [
            size,
            float(own.mean()),
            float(np.quantile(own, 0.99)),
            float(own.max()),
            f"{own.mean() / times[0].mean():.2f}×",
            *against,
        ]


def growth():
    yield [
        "grown from 50,000 by single retains to",
        "µs a query",
        "on a fresh build",
        "ratio",
        "same results",
    ]
    frame = load("covtype")
    queries = frame[-2000:].drop(SOLUTION)
    with tempfile.TemporaryDirectory() as folder:
        grown = _stored(folder, frame[:50_000])
        for size in (62_000, 100_000):  # the first is just short of a repack
            for row in frame[len(grown.cases) : size].iter_rows(named=True):
                grown.retain(row)
            fresh = _stored(folder, frame[:size])
            same = (grown.retrieve_many(queries).ids == fresh.retrieve_many(queries).ids).all()
            ours, theirs = (
                race(lambda: grown.retrieve_many(queries), lambda f=fresh: f.retrieve_many(queries)) * 500
            ).tolist()
            yield [size, ours, theirs, f"{ours / theirs:.2f}×", "yes" if same else "**no**"]


def processes():
    yield [
        "cases",
        "`cbr init`, s",
        "its peak MB",
        "`cbr solve`, s",
        "against penguins",
        "its peak MB",
        "folder, MB",
    ]
    frame = load("covtype")
    problem = [f"{name}={value}" for name, value in frame.drop(SOLUTION).row(0, named=True).items()]
    with tempfile.TemporaryDirectory() as folder:
        command(*CBR, "init", f"{folder}/p", PENGUINS, "--solution", "species")
        for size in (100_000, len(frame), 1_000_000):
            (frame[:size] if size <= len(frame) else jittered(frame, size)).write_csv(f"{folder}/in.csv")
            base = Path(folder) / str(size)
            made = command(*CBR, "init", base, f"{folder}/in.csv", "--solution", SOLUTION)
            command(*CBR, "retain", base, *problem, f"{SOLUTION}=new")
            runs = [
                (
                    *command(*CBR, "solve", base, *problem),
                    command(*CBR, "solve", f"{folder}/p", "bill_length_mm=46")[0],
                )
                for _ in range(5)
            ]
            seconds, memory, small = np.min(runs, axis=0).tolist()
            yield [
                size,
                *made,
                seconds,
                f"{seconds / small:.2f}×",
                memory,
                sum(path.stat().st_size for path in base.rglob("*")) / 2**20,
            ]


TABLES = [retains, growth, processes]
