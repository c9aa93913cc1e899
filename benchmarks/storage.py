"""Retaining, growing, starting and importing, on covtype."""

import itertools
import subprocess
import sys
import tempfile
import time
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


_WRITER = """
import sys, cbr, polars
cases = cbr.CaseBase.open(sys.argv[1])
write = cases.add if sys.argv[3] == "add" else cbr.Reasoner(cases).retain
for number, row in enumerate(polars.read_parquet(sys.argv[2]).iter_rows(named=True)):
    write(row)
    if number == 10:
        print(flush=True)
"""


def _median_ms(ask, problems, seconds=4):
    times, deadline = [], time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        times.append(timed(lambda: ask(problems[len(times) % len(problems)]))[0])
    return float(np.median(times) * 1e3)


def beside_a_writer():
    yield [
        "cases",
        "the other process",
        "its writes a second",
        "median solve alone, ms",
        "beside it, ms",
        "ratio",
    ]
    frame = load("covtype")
    problems = frame[-2000:].drop(SOLUTION).to_dicts()
    for size, write in itertools.product((5000, 100_000), ("add", "retain")):
        with tempfile.TemporaryDirectory() as folder:
            reasoner = _stored(folder, frame[:size])
            frame[size : size + 200_000].write_parquet(rows := f"{folder}/rows.parquet")
            alone = _median_ms(reasoner.solve, problems, 2)
            arguments = [sys.executable, "-c", _WRITER, reasoner.cases.path, rows, write]
            with subprocess.Popen(arguments, stdout=subprocess.PIPE) as writer:
                writer.stdout.readline()
                seconds, beside = timed(lambda: _median_ms(reasoner.solve, problems))
                writer.kill()
            rate = (len(reasoner.cases) - size) / seconds
            yield [size, f"`{write}` in a loop", rate, alone, beside, f"{beside / alone:.1f}×"]


TABLES = [retains, beside_a_writer, growth, processes]
