"""Odd input gets a clear refusal, and long whole numbers keep their digits."""

import asyncio

import pytest

from tests.cbr.serving import PROBLEM

HUGE = "9" * 5000
PLACES = [
    ("POST", "solve", '{"problem": {"year": 1}, "where": %s}', "where"),
    ("POST", "retrieve", '{"problem": {"year": 1}, "weights": {"year": %s}}', "weights"),
    ("POST", "solve", '{"problem": {"year": %s}}', "problem"),
    ("POST", "solve/batch", '{"problems": [{"year": %s}]}', "problems"),
    ("POST", "revise", '{"problem": {"year": 1}, "solution": {"species": %s}}', "solution"),
    ("POST", "restore", '{"ids": [%s]}', "ids"),
    ("POST", "cases", '{"species": "King", "island": %s}', "island"),
    ("PATCH", "cases/1", '{"year": %s}', "year"),
]


@pytest.mark.parametrize(("method", "path", "body", "field"), PLACES)
def test_deep_nesting_huge_numbers_and_lone_surrogates_are_refused_anywhere(
    client, method, path, body, field
):
    def send(value):
        return client.request(method, f"/api/{path}", content=body % value)

    for deep in ("[" * 300 + "]" * 300, '{"not":' * 300 + "1" + "}" * 300):
        response = send(deep)
        assert (response.status_code, response.json()["field"]) == (422, field)
        assert "limit of 32 levels" in response.json()["error"]
    for value in ("[" * 5000 + "]" * 5000, HUGE, r'"\ud800"', r'{"\udc00": 1}', "NaN"):
        assert send(value).status_code == 400


def test_the_depth_limit_is_exact_and_counts_no_brackets_in_text(client):
    def error(levels):
        body = '{"problem": {"year": %s}}' % ("[" * (levels - 2) + "]" * (levels - 2))
        return client.post("/api/solve", content=body).json()["error"]

    assert "levels" not in error(32) and "levels" in error(33)
    assert client.post("/api/solve", json={"problem": {"island": "[{" * 100}}).status_code == 200


@pytest.mark.parametrize(
    ("url", "field"),
    [
        (f"cases/{HUGE}", "id"),
        ("cases/%ed%a0%80", "id"),
        (f"cases?offset={HUGE}", "offset"),
        (f"cases?limit={HUGE}", "limit"),
        (f"cases?where=year>{HUGE}", "year"),
        ("cases?retired=perhaps", "retired"),
        ("cases?" + "where=year>1&" * 101, "where"),
    ],
    ids=lambda text: text[:20],
)
def test_an_odd_path_or_query_is_refused(client, url, field):
    response = client.get(f"/api/{url}")
    assert (response.status_code, response.json()["field"]) == (422, field)
    assert len(response.text) < 250


@pytest.mark.parametrize("length", ["x", "-1", "", "1, 1", HUGE], ids=lambda text: text[:5])
def test_a_bad_content_length_is_refused(client, length):
    response = client.post("/api/solve", json={"problem": PROBLEM}, headers={"content-length": length})
    assert response.status_code == 400 and "Content-Length" in response.json()["error"]


def test_a_client_that_leaves_in_mid_body_changes_nothing(client):
    arriving, sent = (
        [{"type": "http.request", "body": b"{}", "more_body": True}, {"type": "http.disconnect"}],
        [],
    )

    async def receive():
        return arriving.pop(0)

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "DELETE", "path": "/api/cases/1", "query_string": b""}
    asyncio.run(client.app(scope | {"headers": [(b"host", b"localhost")]}, receive, send))
    assert sent[0]["status"] == 400 and client.get("/api/model").json()["cases"] == 344


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ({"problm": PROBLEM}, "unknown field 'problm'; did you mean 'problem'?"),
        ({"problem": PROBLEM, "k": True}, "k: expected a whole number, got True"),
        ({"problem": PROBLEM, "k": 10**30}, "k: expected at most 1,000, got 1000000"),
        ({"problem": PROBLEM, "diversity": True}, "diversity: expected a number, got True"),
        ({"problem": PROBLEM, "where": 1}, "where: expected a JSON object, array or string, got 1"),
        ({"problem": PROBLEM, "where": ["year>1"] * 101}, "where: the limit is 100 conditions"),
        ({"problem": None}, "problem: expected a JSON object, got None"),
        ({"k": 1}, "problem is required"),
    ],
)
def test_a_refusal_says_what_was_expected(client, body, error):
    assert client.post("/api/solve", json=body).json()["error"].startswith(error)


def test_a_null_option_is_left_out(client):
    plain = client.post("/api/solve", json={"problem": PROBLEM}).json()
    assert client.post("/api/solve", json={"problem": PROBLEM, "k": None, "where": None}).json() == plain


@pytest.mark.parametrize("number", [-(2**63), 2**53 + 1, 2**64 - 1])
def test_a_long_whole_number_keeps_every_digit(client, number):
    assert client.post("/api/cases", json={"year": number, "species": "King"}).json()["id"] == 345
    assert client.get("/api/cases/345").json()["case"]["year"] == number


@pytest.mark.parametrize("number", [-(2**63) - 1, 2**64 + 1, 10**40 + 1])
def test_a_longer_one_is_never_rounded(client, number):
    for response in (
        client.patch("/api/cases/1", json={"year": number}),
        client.post("/api/solve", json={"problem": {"year": number}}),
        client.post("/api/solve", json={"problem": PROBLEM, "where": {"year": {"min": number}}}),
    ):
        assert response.status_code == 422 and "more digits than a number keeps" in response.json()["error"]
    assert client.patch("/api/cases/1", json={"island": number}).json()["case"]["island"] == str(number)
    query = {"problem": PROBLEM, "where": {"island": [number]}}
    assert [match["id"] for match in client.post("/api/retrieve", json=query).json()["matches"]] == [1]
    query = {"problem": PROBLEM, "weights": {"island": number * 10**200}}
    assert client.post("/api/retrieve", json=query).json()["field"] == "island"
