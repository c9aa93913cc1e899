"""A local Dask cluster of two worker processes."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster

import cbr
from cbr.cli import main


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def problems(tmp_path):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"bill_length_mm": random.uniform(30, 60, 3000), "island": random.choice(["Dream", "Ross"], 3000)}
    )
    frame.write_parquet(tmp_path / "problems.parquet")
    return tmp_path / "problems.parquet"


def test_results_equal_the_local_ones(client, penguins, problems):
    penguins.remove([1, 2])
    reasoner = cbr.Reasoner(
        penguins, "sr", measures={"island": lambda query, case: 0.5 + 0.5 * (query == case)}
    )
    assert reasoner.solve_many(problems, client=client) == reasoner.solve_many(problems)
    assert (
        reasoner.retrieve_many(problems, 20, client=client).ids == reasoner.retrieve_many(problems, 20).ids
    ).all()
    for method in ("loo", "kfold"):
        assert cbr.evaluate(penguins, method, client=client).scores == cbr.evaluate(penguins, method).scores


def test_a_retriever_object_travels_even_when_built_unless_it_cannot_be_pickled(client, penguins, problems):
    class Plain(cbr.BaseRetriever):
        def retrieve(self, queries):
            return self.space.search(queries)

    retriever = Plain()
    reasoner = cbr.Reasoner(penguins, retriever)
    assert reasoner.solve_many(problems) == reasoner.solve_many(problems, client=client)
    assert cbr.evaluate(reasoner, client=client).scores == cbr.evaluate(reasoner).scores
    retriever.lock = threading.Lock()
    with pytest.raises(cbr.InputError, match="cannot be sent to a cluster"):
        reasoner.solve_many(problems, client=client)


def test_the_command_line_takes_a_cluster(client, stored, problems):
    arguments = ["retrieve", str(stored), "--from", str(problems), "--json"]
    local, remote = (
        CliRunner().invoke(main, arguments + more).stdout
        for more in ([], ["--cluster", client.scheduler.address])
    )
    assert local == remote and len(json.loads(remote.splitlines()[2999])["matches"]) == 5


def test_results_survive_a_worker_killed_midway(client, penguins, problems):
    reasoner, found = cbr.Reasoner(penguins), []
    victim = min(client.run(os.getpid).values())
    for matches in reasoner.iter_retrieve(problems, 100, client=client):  # 15 partitions
        found.append([match.id for match in matches])
        if len(found) == 500:
            os.kill(victim, signal.SIGKILL)
    assert found == reasoner.retrieve_many(problems, 100).ids.tolist()


def nothing_stays(client):
    """Whether the scheduler and the workers come to hold no data."""
    for _ in range(200):
        on_scheduler = client.run_on_scheduler(
            lambda dask_scheduler: [
                *dask_scheduler.tasks,
                *dask_scheduler.worker_plugins.keys() - {"shuffle"},
            ]
        )
        if not on_scheduler and not any(client.run(lambda dask_worker: len(dask_worker.data)).values()):
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_case_stays_on_the_cluster_after_a_command_is_cut_short(client, stored, problems, ending):
    arguments = [
        "retrieve",
        stored,
        "--from",
        problems,
        "-k",
        "100",
        "--json",
        "--cluster",
        client.scheduler.address,
    ]
    with subprocess.Popen([sys.executable, "-m", "cbr", *arguments], stdout=subprocess.PIPE) as command:
        assert command.stdout.readline()
        command.send_signal(ending)
        command.communicate()
    assert command.returncode and nothing_stays(client)


def test_no_case_stays_on_the_cluster_after_a_call(client, penguins, problems):
    results = cbr.Reasoner(penguins).iter_retrieve(problems, 100, client=client)
    assert len(next(results)) == 100
    del results
    assert nothing_stays(client)


def test_workers_embed_only_their_queries(client):
    def embed(texts):
        if os.getpid() != parent and not all(text.startswith("asked") for text in texts):
            raise AssertionError("a worker embedded a stored text")
        return [[text.count(digit) + 0.1 for digit in "0123456789"] for text in texts]

    parent = os.getpid()
    rows = [{"text": f"this is note {number} of many", "kind": "ab"[number % 2]} for number in range(600)]
    reasoner = cbr.Reasoner(
        cbr.CaseBase.in_memory(rows, solution="kind"), measures={"text": cbr.Cosine(embed)}
    )
    problems = [{"text": f"asked {number}"} for number in range(40)]
    assert (reasoner.retrieve_many(problems, client=client).ids == reasoner.retrieve_many(problems).ids).all()
    assert cbr.evaluate(reasoner, folds=2, client=client).scores == cbr.evaluate(reasoner, folds=2).scores
