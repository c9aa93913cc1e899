"""Confirmations, replacements, weights, rejections and undo over HTTP."""

import pytest

import cbr
from tests.cbr.serving import PROBLEM, client_for

KING = PROBLEM | {"species": "King"}


def revise(client, **verdict):
    return client.post("/api/revise", json={"problem": PROBLEM, **verdict})


@pytest.mark.parametrize(("choice", "retired"), [({}, [345]), ({"replace": False}, [])])
def test_a_correction_replaces_unless_told_not_to_and_is_undone(client, stored, choice, retired):
    client.post("/api/cases", json=KING)
    retention = revise(client, solution={"species": "Emperor"}, **choice).json()["retention"]
    assert (retention["added"], retention["retired"]) == ([346], retired)
    stale = client.post("/api/undo", json={"change": retention["change"] - 1})
    assert stale.status_code == 409 and "only the latest" in stale.json()["error"]
    assert client.post("/api/undo", json={"change": retention["change"]}).json() == retention
    assert cbr.CaseBase.open(stored).ids()[344:] == [345] and client.post("/api/undo").status_code == 409


def test_a_case_is_retained_with_choices_and_weighed_again(client):
    client.post("/api/cases", json=KING)
    answer = client.post(
        "/api/cases", json=KING | {"species": "Emperor", "_cbr": {"weight": 3, "replace": True}}
    )
    assert answer.json()["retention"]["retired"] == [345]
    assert client.get("/api/cases/346").json()["history"]["weight"] == 3
    assert client.patch("/api/cases/346", json={"_cbr": {"weight": 0}}).json()["history"]["weight"] == 0
    assert revise(client, solution={"species": "Emperor"}, weight=2).json()["retention"]["confirmed"] == [346]
    history = client.get("/api/cases/346").json()["history"]
    assert (history["weight"], history["confirmations"]) == (2, 2)


@pytest.mark.parametrize(
    ("method", "path", "body", "field"),
    [
        ("POST", "cases", KING | {"_cbr": 3}, "_cbr"),
        ("POST", "cases", KING | {"_cbr": {"weight": -1}}, "weight"),
        ("POST", "cases", KING | {"_cbr": {"replace": 1}}, "replace"),
        ("PATCH", "cases/1", {"year": 1, "_cbr": {"replace": True}}, "replace"),
        ("POST", "revise", {"problem": PROBLEM, "reject": True, "weight": 2}, "weight"),
        ("POST", "revise", {"problem": PROBLEM, "proposed": {"year": 2}}, "year"),
        ("POST", "undo", {"change": None}, "change"),
    ],
)
def test_a_bad_choice_is_named_and_changes_nothing(client, stored, method, path, body, field):
    response = client.request(method, f"/api/{path}", json=body)
    assert (response.status_code, response.json()["field"]) == (422, field)
    assert not (stored / "journal.jsonl").read_bytes()


def test_a_rejection_is_listed_and_erased(client, stored):
    answer = revise(client, reject=True, proposed={"species": "Chinstrap"}).json()
    assert (answer["id"], answer["retention"]["rejections"]) == (None, [1])
    (listed,) = client.get("/api/rejections").json()["rejections"]
    assert (listed["problem"], listed["solution"], listed["count"]) == (PROBLEM, {"species": "Chinstrap"}, 1)
    read_only = client_for(stored, read_only=True)
    assert read_only.delete("/api/rejections/1").status_code == read_only.post("/api/undo").status_code == 403
    assert client.delete("/api/rejections/1").json() == {"erased": [1]}
    assert client.delete("/api/rejections/1").status_code == 404


def test_a_verdict_does_not_fall_on_an_answer_that_the_client_never_saw(client, stored):
    seen = client.post("/api/solve", json={"problem": PROBLEM}).json()["solution"]
    client.post("/api/cases", json=KING | {"_cbr": {"weight": 100}})
    assert revise(client, reject=True, proposed=seen).status_code == 409
    assert revise(client, solution=seen, proposed=seen).json()["retention"]["retired"] == []
    assert cbr.CaseBase.open(stored).rejections() == []
