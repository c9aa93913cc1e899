"""A change does what was meant, and once."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import cbr
from cbr.server import retries
from cbr.server.service import Service
from tests.cbr.serving import PROBLEM

CASE = PROBLEM | {"species": "King"}


def retire(client, *ids):
    return [client.delete(f"/api/cases/{case_id}").json()["batch"] for case_id in ids]


def retired(client):
    return [record["id"] for record in client.get("/api/cases?retired=true&limit=1000").json()["cases"]]


def keyed(key):
    return {"Idempotency-Key": key}


@pytest.mark.parametrize(
    ("method", "path", "body", "field"),
    [
        ("POST", "restore", {"ids": [True]}, "ids"),
        ("POST", "restore", {"ids": [1.0]}, "ids"),
        ("POST", "restore", {"ids": ["1"]}, "ids"),
        ("POST", "restore", {"ids": 1}, "ids"),
        ("POST", "restore", {"ids": None}, "ids"),
        ("POST", "restore", {"id": None}, "id"),
        ("POST", "restore", {"batch": True}, "batch"),
        ("POST", "restore", {"batch": 0}, "batch"),
        ("POST", "restore", {"batch": None}, "batch"),
        ("POST", "restore", {"ids": [1], "batch": 2}, "batch"),
        ("POST", "restore?batch=9", None, "batch"),
        ("POST", "cases/1/restore", {"batch": 9}, "batch"),
        ("DELETE", "cases/2?purge=true", None, "purge"),
        ("DELETE", "cases/2", {"purge": True}, "purge"),
        ("DELETE", "cases/1_0", None, "id"),
        ("PATCH", "cases/2", None, "body"),
        ("POST", "revise", {"problem": PROBLEM, "reject": 0}, "reject"),
        ("POST", "revise", {"problem": PROBLEM, "reject": True, "solution": {"species": "King"}}, "reject"),
        ("POST", "maintain/apply", {"plan": 1}, "plan"),
    ],
)
def test_an_unclear_change_is_refused(client, method, path, body, field):
    retire(client, 1)
    response = client.request(method, f"/api/{path}", json=body)
    assert (response.status_code, response.json()["field"]) == (422, field)
    assert retired(client) == [1] and client.get("/api/model").json()["cases"] == 343


def test_restoring_by_batch_or_ids_is_safe_to_repeat(client):
    def restore(**body):
        return client.post("/api/restore", json=body).json()

    assert retire(client, 1, 2, 3, 4, 5) == [2, 3, 4, 5, 6]
    assert restore(batch=3, ids=None) == {"restored": [2], "batch": 3}
    assert restore(batch=3) == {"restored": [], "batch": 3}
    assert restore(ids=[1, 2, 3, 3]) == {"restored": [1, 3], "batch": None}
    assert restore(ids=[1, 2, 3]) == restore(ids=[]) == {"restored": [], "batch": None}
    assert client.post("/api/cases/1/restore").json() == {"restored": [], "batch": None}
    assert restore(ids=[4, 999])["error"] == "case 999 does not exist"
    assert retired(client) == [4, 5]


def test_nothing_means_the_latest_batch(client):
    retire(client, 1, 2)
    assert client.post("/api/restore").json() == {"restored": [2], "batch": 3}
    assert client.post("/api/restore", json={}).json() == {"restored": [1], "batch": 2}
    assert client.post("/api/restore").status_code == 404


def test_a_plan_is_applied_once_even_after_an_undo(client):
    plan = {"plan": client.post("/api/maintain", json={"task": "condense"}).json()["plan"]}
    applied = client.post("/api/maintain/apply", json=plan, headers=keyed("a")).json()
    assert applied["removed"] == retired(client) != []
    assert (
        client.post("/api/restore", json={"batch": applied["batch"]}).json()["restored"] == applied["removed"]
    )
    again = client.post("/api/maintain/apply", json=plan)
    assert again.status_code == 409 and "applied already, as batch 2" in again.json()["error"]
    assert client.post("/api/maintain/apply", json=plan, headers=keyed("a")).json() == applied
    assert retired(client) == []


def test_a_plan_that_removes_nothing_names_no_batch(client):
    plan = client.post("/api/maintain", json={"task": "dedupe"}).json()["plan"]
    assert client.post("/api/maintain/apply", json={"plan": plan}).json() == {"removed": [], "batch": None}


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "restore", None, 200),
        ("POST", "cases", CASE, 201),
        ("POST", "revise", {"problem": PROBLEM}, 200),
        ("PATCH", "cases/3", {"year": 1}, 200),
        ("DELETE", "cases/3", None, 200),
        ("POST", "cases/1/restore", None, 200),
    ],
)
def test_a_repeat_under_a_key_gets_the_first_answer(client, stored, method, path, body, status):
    retire(client, 1, 2)
    first = client.request(method, f"/api/{path}", json=body, headers=keyed("a"))
    journal = (stored / "journal.jsonl").read_bytes()
    second = client.request(method, f"/api/{path}", json=body, headers=keyed("a"))
    assert first.status_code == second.status_code == status and first.json() == second.json()
    assert (stored / "journal.jsonl").read_bytes() == journal


def test_a_key_belongs_to_one_request_and_a_refusal_does_not_use_it_up(client):
    assert client.delete("/api/cases/999", headers=keyed("a")).status_code == 404
    assert client.delete("/api/cases/1", headers=keyed("a")).status_code == 200
    for key in ("a", "", "b" * 256):
        response = client.delete("/api/cases/2", headers=keyed(key))
        assert (response.status_code, response.json()["field"]) == (422, "Idempotency-Key")
    assert client.post("/api/cases", json=CASE, headers=keyed("c")).status_code == 201
    assert client.post("/api/cases", json=CASE | {"year": 1}, headers=keyed("c")).status_code == 422
    assert retired(client) == [1]


def test_a_repeat_that_arrives_during_the_first_does_not_run(client, stored, monkeypatch):
    arrivals, once, retain = threading.Semaphore(0), retries.Retries.once, Service.retain

    def counted(*arguments):
        arrivals.release()
        return once(*arguments)

    def after_both_arrive(*arguments, **fields):
        assert arrivals.acquire(timeout=30) and arrivals.acquire(timeout=30)
        return retain(*arguments, **fields)

    monkeypatch.setattr(retries.Retries, "once", counted)
    monkeypatch.setattr(Service, "retain", after_both_arrive)
    with ThreadPoolExecutor(2) as pool:
        sent = [pool.submit(client.post, "/api/cases", json=CASE, headers=keyed("a")) for _ in range(2)]
    assert [each.result().json()["retention"]["added"] for each in sent] == [[345]] * 2
    assert len(cbr.CaseBase.open(stored)) == 345


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_KEYS", 2), ("MAX_KEPT_BYTES", 2 * len('{"removed":[1],"batch":2}'))]
)
def test_the_oldest_key_is_forgotten(client, monkeypatch, limit, value):
    monkeypatch.setattr(retries, limit, value)
    statuses = [client.delete(f"/api/cases/{key}", headers=keyed(key)).status_code for key in "123231"]
    assert statuses == [200, 200, 200, 200, 200, 404]
