"""Each test runs a program that uses a thread pool, forks, and works on in the child."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import cbr
from tests.shared_data import PENGUINS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="fork is the usual way only on Linux")

IN_A_WORKER = """
import multiprocessing
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(child))
"""
AFTER_OS_FORK = """
import os
if os.fork() == 0:
    print(child(), flush=True)
    os._exit(0)
os.wait()
"""
USES_POLARS = f"""
import polars as pl
frame = pl.read_csv({str(PENGUINS)!r}, null_values="NA")
frame.group_by("island").len()
frame.write_parquet("penguins.parquet")
"""


@pytest.fixture
def run(tmp_path):
    def runner(program):
        environment = os.environ | {
            "PYTHONPATH": str(Path(cbr.__file__).parents[1]),
            "POLARS_MAX_THREADS": "2",
            "OMP_NUM_THREADS": "2",
        }
        with subprocess.Popen(
            [sys.executable, "-c", program],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                return process.communicate(timeout=300)[0].strip()
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)  # with the child that hangs
                raise

    return runner


def test_a_pool_worker_exports_adds_and_solves_every_kind_of_source(run):
    program = f"""
import cbr, pandas as pd
cases = cbr.CaseBase.in_memory({str(PENGUINS)!r}, solution="species")
sources = [frame, frame.to_dicts(), pd.DataFrame(frame.to_dicts())]

def child():
    for suffix in "csv tsv csv.gz json jsonl jsonl.gz xlsx parquet".split():
        cases.export("out." + suffix)
        sources.append("out." + suffix)
    reasoner = cbr.Reasoner(cases)
    expected = [proposal.solution for proposal in reasoner.solve_many({str(PENGUINS)!r})]
    agreeing = 0
    for source in sources:
        copy = cbr.CaseBase.in_memory(model=cases.model)
        copy.add_many(source)
        answers = [proposal.solution for proposal in reasoner.solve_many(source)]
        agreeing += list(map(dict, copy)) == list(map(dict, cases)) and answers == expected
    return agreeing, len(expected), expected[0]
"""
    assert run(USES_POLARS + program + IN_A_WORKER) == "(11, 344, {'species': 'Adelie'})"


def test_a_child_may_be_the_first_to_import_the_reader(run):
    program = """
long = pl.concat([frame] * 100, rechunk=False).with_columns(pl.col("sex").cast(pl.Categorical))

def child():
    from casebase.files.read import read_table
    rows = read_table("penguins.parquet").records()
    return len(rows), rows[0]["body_mass_g"], read_table(long).records() == rows * 100
"""
    assert run(USES_POLARS + program + AFTER_OS_FORK) == "(344, 3750, True)"


def test_batches_and_errors_of_parquet_reach_the_child(run):
    program = """
from casebase.errors import InputError
from casebase.files.read import read_batches, read_table
from casebase.schema.schema import Schema

def child():
    next(read_batches("penguins.parquet", Schema(), 1))  # the rest is never asked for
    rows = [table.rows for table in read_batches("penguins.parquet", Schema(), 200)]
    try:
        read_table("penguins.parquet", types={"island": "number"})
    except InputError as error:
        return rows, error.field, str(error).split(": ")[1]
"""
    assert run(USES_POLARS + program + AFTER_OS_FORK) == "([200, 144], 'island', 'row 1, column island')"


def test_a_lazy_frame_is_read_in_the_parent_and_refused_in_the_child(run):
    program = """
from casebase.errors import InputError
from casebase.files.read import read_table
rows = read_table(frame.lazy()).rows

def child():
    try:
        read_table(frame.lazy())
    except InputError as error:
        return rows, "collect it first" in str(error)
"""
    assert run(USES_POLARS + program + AFTER_OS_FORK) == "(344, True)"


def test_only_parquet_loads_polars(run):
    program = f"""
import sys, cbr
cases = cbr.CaseBase.in_memory({str(PENGUINS)!r})
for name in ("a.csv", "a.json", "a.xlsx", "a.parquet"):
    cases.export(name)
    cases.add_many(name)
    print("polars" in sys.modules)
"""
    assert run(program).split() == ["False", "False", "False", "True"]


def test_a_child_clusters_after_its_parent_has(run):
    program = """
import numpy as np
from sklearn.cluster import KMeans
from retrievers.strategies.embedding import clusters
vectors = np.random.default_rng(0).normal(size=(900, 2)) + np.repeat([0, 50, 100], 300)[:, None]
KMeans(3, n_init=1).fit(vectors)

def child():
    return sorted((int(rows[0]), len(rows)) for rows in clusters(vectors, 3))

child()
"""
    assert run(program + IN_A_WORKER) == "[(0, 300), (300, 300), (600, 300)]"
