"""No request holds up the others."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

import cbr
import cbr.retrieve
from cbr.server.app import create_app
from retrievers.measures.base import Pairwise

PROBLEM = {"bill_length_mm": 46, "island": "Dream"}
HANG = 60  # seconds after which a request counts as stuck


@pytest.fixture
def client(stored):
    reasoner = cbr.Reasoner(cbr.CaseBase.open(stored), measures={"island": cbr.EditDistance()})
    with TestClient(
        create_app(reasoner), base_url="http://127.0.0.1"
    ) as client:  # one event loop for all requests
        yield client


def others_go_on(client):
    solved = client.post("/api/solve", json={"problem": PROBLEM}).json()
    reads = [
        client.get(f"/api/{path}").status_code for path in ("ping", "cases", "cases/1", "model", "stats")
    ]
    return "species" in solved["solution"] and reads == [204, 200, 200, 200, 200]


@pytest.mark.parametrize(
    ("body", "owner", "step"),
    [
        ({"problem": PROBLEM, "k": 1000, "diversity": 0.5}, cbr.retrieve, "diversify"),
        ({"problem": {"island": "x" * 300_000}}, Pairwise, "scores"),
    ],
    ids=["diversity", "edit distance"],
)
def test_a_slow_query_holds_up_no_other_query_and_no_change(client, monkeypatch, body, owner, step):
    reached, go_on, original = threading.Event(), threading.Event(), getattr(owner, step)

    def slow_the_first_time(*arguments):
        if not reached.is_set():
            reached.set()
            assert go_on.wait(HANG)
        return original(*arguments)

    monkeypatch.setattr(owner, step, slow_the_first_time)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(client.post, "/api/retrieve", json=body)
        assert reached.wait(HANG) and others_go_on(client)
        assert client.post("/api/cases", json=PROBLEM | {"species": "King"}).status_code == 201
        assert others_go_on(client) and not slow.done()
        go_on.set()
        assert slow.result().status_code == 200


def test_changes_that_wait_for_the_lock_hold_up_no_query(client, stored):
    rows = [PROBLEM | {"year": year, "species": "King"} for year in range(50)]  # more than there are threads
    with ThreadPoolExecutor(len(rows) + 1) as pool, cbr.CaseBase.open(stored).transaction():
        waiting = [pool.submit(client.post, "/api/cases", json=row) for row in rows]
        assert all(pool.submit(others_go_on, client).result(HANG) for _ in range(3))
        assert not any(future.done() for future in waiting)
    assert sorted(future.result().json()["id"] for future in waiting) == list(range(345, 395))
