from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient

import cbr
from cbr.server.app import create_app
from tests.cbr.serving import CLOSE_CALL, PROBLEM, client_for

WRITES = [
    ("POST", "/api/cases", PROBLEM | {"species": "King"}),
    ("POST", "/api/revise", {"problem": PROBLEM}),
    ("PATCH", "/api/cases/1", {"year": 1}),
    ("DELETE", "/api/cases/1", None),
    ("POST", "/api/restore", {}),
    ("POST", "/api/maintain/apply", {"plan": "x"}),
]


def test_an_own_reusers_answer_is_served_with_its_numpy_evidence_and_no_confidence(penguins):
    def reuse(problem, matches):
        return cbr.Proposal(problem=problem, solution={"species": "King"}, evidence={"votes": np.int64(3)})

    with TestClient(create_app(cbr.Reasoner(penguins, reuse=reuse)), base_url="http://127.0.0.1") as client:
        answer = client.post("/api/solve", json={"problem": PROBLEM}).json()
    assert (answer["evidence"], answer["confidence"]) == ({"votes": 3}, None)


def test_answers_are_the_librarys(client, penguins):
    reasoner, options = (
        cbr.Reasoner(penguins, "sr"),
        {"k": 2, "weights": {"island": 3}, "where": {"year": {"min": 2008}}},
    )
    expected = reasoner.solve(PROBLEM, **options).to_json()
    body = options | {"retriever": "sr"}
    assert client.post("/api/solve", json=body | {"problem": PROBLEM}).json() == expected
    assert client.post("/api/retrieve", json=body | {"problem": PROBLEM}).json() == {
        "matches": expected["matches"]
    }
    assert client.post("/api/solve/batch", json=body | {"problems": [PROBLEM] * 2}).json() == {
        "results": [expected] * 2
    }
    assert client.post("/api/retrieve/batch", json={"problems": []}).json() == {"results": []}


def test_a_case_is_retained_read_edited_retired_and_restored(client):
    created = client.post("/api/cases", json=PROBLEM | {"species": "King"})
    assert (created.status_code, created.json()["id"]) == (201, 345)
    assert client.patch("/api/cases/345", json={"year": 2020, "island": None}).json()["case"]["year"] == 2020
    assert (
        client.get("/api/cases", params={"where": "year>2015"}).json()["cases"][0]["case"]["island"] is None
    )
    assert client.delete("/api/cases/345").json() == {"removed": [345], "batch": 4}
    assert client.get("/api/cases/345").json()["history"]["reason"] == "removed"
    assert client.post("/api/cases/345/restore").json() == {"restored": [345], "batch": 4}
    revised = client.post("/api/revise", json={"problem": PROBLEM, "solution": {"species": "Emperor"}})
    assert (revised.json()["verdict"], revised.json()["id"]) == ("corrected", 346)
    assert client.get("/api/stats").json()["cases"] == 346


def test_with_no_k_the_vote_is_wide_and_alternatives_are_served(client, penguins):
    expected = cbr.Reasoner(penguins).solve(PROBLEM).to_json()
    assert expected["evidence"]["votes"] >= 32 and len(expected["alternatives"]) > 1
    for body in ({}, {"k": None}):
        assert client.post("/api/solve", json=body | {"problem": PROBLEM}).json() == expected
        assert client.post("/api/solve/batch", json=body | {"problems": [PROBLEM]}).json() == {
            "results": [expected]
        }


@pytest.mark.parametrize("options", [{}, {"k": 5}])
def test_revise_judges_the_very_proposal_that_solve_gave(penguins, options):
    judged = []

    def accept(proposal):
        judged.append(proposal.to_json())
        return True

    client = TestClient(create_app(cbr.Reasoner(penguins, revise=accept)))
    query = {"problem": CLOSE_CALL} | options
    shown = client.post("/api/solve", json=query).json()
    revised = client.post("/api/revise", json=query | {"proposed": shown["solution"]}).json()
    assert (revised["verdict"], judged) == ("accepted", [shown])


def test_giving_folds_means_kfold(client):
    for body, method in (({}, "loo"), ({"folds": 2}, "kfold")):
        (report,) = client.post("/api/evaluate", json=body | {"sample": 10}).json()["reports"]
        assert report["method"] == method
    assert client.post("/api/evaluate", json={"method": "loo", "folds": 2}).json()["field"] == "folds"


def test_it_sees_changes_made_by_others(client, stored):
    problem = PROBLEM | {"bill_length_mm": 46.05}  # no case has it yet, so the new one decides
    assert client.post("/api/solve", json={"problem": problem}).json()["solution"] == {"species": "Chinstrap"}
    with cbr.CaseBase.open(stored) as cases:
        cases.add(problem | {"species": "King"})
        cbr.add_attribute(cases, "tagged", "boolean")
    assert client.post("/api/solve", json={"problem": problem}).json()["solution"] == {"species": "King"}
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    assert "tagged" in schemas["Problem"]["properties"] and list(schemas["Solution"]["properties"]) == [
        "species"
    ]


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("solve", {}, "problem"),
        ("solve", [], "body"),
        ("solve", {"problem": "x"}, "problem"),
        ("solve", {"problem": {}}, "problem"),
        ("solve", {"problem": {"iland": "x"}}, "iland"),
        ("solve", {"problem": {"year": {"a": 1}}}, "year"),
        ("solve", {"problem": PROBLEM, "kk": 1}, "kk"),
        ("solve", {"problem": PROBLEM, "k": 1001}, "k"),
        ("solve", {"problem": PROBLEM, "weights": {"year": "x"}}, "year"),
        ("solve", {"problem": PROBLEM, "where": [1]}, "where"),
        ("solve", {"problem": PROBLEM, "retriever": "x"}, "retriever"),
        ("solve/batch", {"problems": [PROBLEM] * 101, "k": 1000}, "problems"),
        ("solve/batch", {"problems": [PROBLEM, {"year": "x"}]}, "year"),
        ("cases", PROBLEM, "species"),
        ("revise", {"problem": PROBLEM, "solution": {"year": 1}}, "year"),
        ("maintain", {"task": "x"}, "task"),
        ("evaluate", {"folds": 1}, "folds"),
    ],
)
def test_bad_input_gets_a_4xx_that_names_the_field(client, path, body, field):
    response = client.post(f"/api/{path}", json=body)
    assert (response.status_code, response.json()["field"]) == (422, field)


def test_other_refusals(client):
    assert client.get("/api/cases/999").status_code == client.get(f"/api/cases/{10**30}").status_code == 404
    assert client.get("/api/cases", params={"limit": 5000}).json()["field"] == "limit"
    assert (
        client.post("/api/solve", content=b"{").status_code
        == client.post("/api/solve", content=b"[" * 5000).status_code
        == 400
    )
    assert client.post("/api/solve", content=b" " * (9 << 20)).status_code == 413
    assert client.post("/api/solve", content=iter([b" " * (1 << 20)] * 9)).status_code == 413


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:9"},
        {"host": "other.example"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_another_origin_or_host_is_refused(client, headers):
    assert client.post("/api/cases", json=WRITES[0][2], headers=headers).status_code == 403
    own = client.post("/api/cases", json=WRITES[0][2], headers={"origin": "http://127.0.0.1"})
    assert own.json()["id"] == 345


def test_a_token_guards_the_data_but_not_the_empty_page(stored):
    client = client_for(stored, token="open sesame", allow_hosts=["cases.example"])
    assert [client.get(path).status_code for path in ("/", "/api/model", "/openapi.json")] == [200, 401, 401]
    assert client.get("/api/model", headers={"authorization": "Bearer wrong"}).status_code == 401
    assert (
        client.get(
            "/api/model", headers={"authorization": "Bearer open sesame", "host": "cases.example"}
        ).status_code
        == 200
    )


def test_read_only_refuses_every_write(stored):
    client = client_for(stored, read_only=True)
    assert {client.request(method, path, json=body).status_code for method, path, body in WRITES} == {403}
    assert client.post("/api/solve", json={"problem": PROBLEM}).status_code == 200


def test_concurrent_clients_get_their_own_answers_and_lose_no_case(serve, stored):
    with httpx.Client(base_url=serve(), trust_env=False, timeout=60) as client:

        def work(number):
            problem = {"island": f"isle {number}", "body_mass_g": 4000}
            if number % 4 == 0:
                return (
                    client.post("/api/solve", json={"problem": {f"bad{number}": 1}}).json()["field"]
                    == f"bad{number}"
                )
            case_id = client.post("/api/cases", json=problem | {"species": "King"}).json()["id"]
            return client.post("/api/solve", json={"problem": problem}).json()["matches"][0]["id"] == case_id

        with ThreadPoolExecutor(16) as pool:
            assert all(pool.map(work, range(200)))
    assert len(cbr.CaseBase.open(stored)) == 344 + 150


def test_the_list_is_filtered_and_sorted_by_id_and_history(client):
    for case_id in (3, 5, 9):
        client.delete(f"/api/cases/{case_id}")
    query = {"retired": True, "where": ["id<9", "retired>2020-01-01"], "sort": "-batch"}
    assert [record["id"] for record in client.get("/api/cases", params=query).json()["cases"]] == [5, 3]
