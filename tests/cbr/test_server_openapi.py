"""The OpenAPI description, held against what the server answers."""

import re

import pytest
from fastapi.testclient import TestClient

import cbr
from cbr.server.app import create_app
from tests.cbr.serving import BEARER, PROBLEM, TOKEN, client_for

TYPES = {
    dict: {"object"},
    list: {"array"},
    str: {"string"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    type(None): {"null"},
}
# A call that succeeds for each operation, in an order in which they all do.
CALLS = [
    *[
        ("get", f"/api/{name}", None)
        for name in ("ping", "model", "stats", "check", "cases", "cases/{id}", "keys/{key}")
    ],
    *[
        ("post", f"/api/{name}", {"problem": PROBLEM, "k": 2})
        for name in ("solve", "retrieve", "contrast", "revise")
    ],
    ("post", "/api/questions", {"problem": {"island": "Dream"}, "n": 5}),
    *[("post", f"/api/{name}/batch", {"problems": [PROBLEM]}) for name in ("solve", "retrieve")],
    ("post", "/api/cases", PROBLEM | {"species": "King"}),
    ("post", "/api/undo", {}),
    ("post", "/api/revise", {"problem": PROBLEM, "reject": True}),
    ("get", "/api/rejections", None),
    ("delete", "/api/rejections/{id}", None),
    ("patch", "/api/cases/{id}", {"year": None}),
    ("delete", "/api/cases/{id}", None),
    ("post", "/api/restore", {"ids": [1]}),
    ("post", "/api/cases/{id}/restore", None),
    ("post", "/api/evaluate", {"sample": 10}),
    ("post", "/api/maintain", {"task": "dedupe"}),
    ("post", "/api/maintain/apply", {"plan": "from the preview"}),
]


def fits(value, schema, document):
    """Enough of JSON Schema for this document."""
    if "$ref" in schema:
        return fits(value, document["components"]["schemas"][schema["$ref"].split("/")[-1]], document)
    if "anyOf" in schema:
        return any(fits(value, choice, document) for choice in schema["anyOf"])
    if "enum" in schema:
        return value in schema["enum"]
    if TYPES[type(value)].isdisjoint([schema["type"]] if isinstance(schema["type"], str) else schema["type"]):
        return False
    if isinstance(value, list):
        return all(fits(item, schema["items"], document) for item in value)
    if isinstance(value, dict):
        properties = schema.get("properties", {})
        return set(schema.get("required", ())) <= set(value) and all(
            fits(value[name], properties[name], document) for name in properties.keys() & value.keys()
        )
    return True


class Checked:
    """A client that holds each answer against the description, and notes its status."""

    def __init__(self, client):
        self.client, self.statuses = client, set()
        self.document = client.get("/openapi.json", headers=BEARER).json()

    def send(self, method, path, case_id=1, headers=BEARER, **options):
        response = self.client.request(method, path.format(id=case_id, key="R-1"), headers=headers, **options)
        described = self.document["paths"][path][method]["responses"][str(response.status_code)]
        if "content" in described:
            assert fits(response.json(), described["content"]["application/json"]["schema"], self.document)
        else:
            assert not response.content
        self.statuses.add(response.status_code)
        return response


@pytest.fixture
def checked(stored):
    with cbr.CaseBase.open(stored) as cases:
        cases.set_model(cbr.Model(cases.model.text + "\n[attributes.ring]\nkey = true\n"))
        cases.update(1, {"ring": "R-1"})
    return Checked(client_for(stored, token=TOKEN))


def test_every_success_is_as_described(checked):
    paths, plan = checked.document["paths"], None
    assert {call[:2] for call in CALLS} == {(method, path) for path in paths for method in paths[path]}
    for method, path, body in CALLS:
        response = checked.send(method, path, json={"plan": plan} if path.endswith("apply") else body)
        plan = response.json()["plan"] if path == "/api/maintain" else None
        assert ("requestBody" in paths[path][method]) == (body is not None)
        if body is not None:
            schema = paths[path][method]["requestBody"]["content"]["application/json"]["schema"]
            assert fits(body, schema, checked.document)
    assert checked.statuses == {200, 201, 204}


def test_every_refusal_is_as_described(checked):
    for method, path, body in CALLS:
        checked.send(method, path, headers={})
        checked.send(method, path, headers={"origin": "https://other.example"})
        if "{id}" in path:
            checked.send(method, path, 999, json=body)
            checked.send(method, path, "x", json=body)
        if method != "get":
            checked.send(method, path, content="{")
            checked.send(method, path, json={"unheard of": 1})
            checked.send(method, path, content="{}", headers=BEARER | {"content-length": str(9 << 20)})
    checked.send("post", "/api/maintain/apply", json={"plan": "x"})
    assert checked.statuses == {400, 401, 403, 404, 409, 413, 422}


def test_a_body_is_required_where_the_server_requires_it(checked):
    checked.send("delete", "/api/cases/{id}", 2)
    checked.send("post", "/api/cases", json=PROBLEM | {"species": "King"})
    for method, path, body in CALLS:
        if body is not None:
            required = checked.document["paths"][path][method]["requestBody"]["required"]
            assert checked.send(method, path).status_code == (422 if required else 200), path


def test_a_case_that_is_let_go_and_a_closed_store_are_as_described(stored):
    cases = cbr.CaseBase.open(stored)
    checked = Checked(TestClient(create_app(cbr.Reasoner(cases, retain=lambda *_: None))))
    assert checked.send("post", "/api/cases", json=PROBLEM | {"species": "King"}).status_code == 200
    cases.close()
    assert checked.send("get", "/api/stats").status_code == 503


def test_the_bearer_scheme_is_there_only_with_a_token(checked, client):
    assert checked.document["components"]["securitySchemes"] == {
        "bearer": {"type": "http", "scheme": "bearer"}
    }
    assert checked.document["security"] == [{"bearer": []}]
    assert not re.search('security|"401"|servers', client.get("/openapi.json").text)


def test_the_document_is_whole(checked):
    references = set(re.findall(r"#/components/schemas/(\w+)", str(checked.document)))
    assert references == set(checked.document["components"]["schemas"])
    assert "detail" not in str(checked.document)
    assert checked.client.app.openapi() == checked.document
    parameters = checked.document["paths"]["/api/cases/{id}"]["delete"]["parameters"]
    assert [(each["name"], each["schema"]["type"]) for each in parameters] == [
        ("id", "integer"),
        ("Idempotency-Key", "string"),
    ]


def test_a_proposal_is_described_whole_with_alternatives_whose_chance_may_be_null(penguins):
    reasoner = cbr.Reasoner(penguins, reuse=lambda problem, matches: {"species": "King"})
    checked = Checked(TestClient(create_app(reasoner)))
    answer = checked.send("post", "/api/solve", json={"problem": PROBLEM}).json()
    assert answer["alternatives"] == [{"solution": {"species": "King"}, "chance": None}]
    assert checked.document["components"]["schemas"]["Proposal"]["required"] == list(answer)
