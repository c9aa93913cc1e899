"""The application under a prefix that a parent application or the ASGI server gives it."""

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from starlette.applications import Starlette
from starlette.routing import Mount

from tests.cbr.serving import BEARER, TOKEN, app_for, every_call, sign_in_solve_and_accept


def site_with(app):
    site = FastAPI()
    site.mount("/tools/cbr", app)

    @site.get("/api/own")
    def own(number: int):
        return {"number": number}

    return site


@pytest.mark.parametrize("slash", ["", "/"])
def test_the_workbench_works_when_mounted(page, host, stored, slash):
    address = host(site_with(app_for(stored, token=TOKEN)))
    sign_in_solve_and_accept(page, f"{address}/tools/cbr{slash}#ask")
    assert page.url == f"{address}/tools/cbr/#ask"


def test_two_mounts_keep_their_tokens_apart(page, host, stored):
    mounts = [Mount("/a", app_for(stored, token=TOKEN)), Mount("/b", app_for(stored, token="other"))]
    address = host(Starlette(routes=mounts))
    sign_in_solve_and_accept(page, f"{address}/a")
    with page.expect_request("**/b/api/model") as sent:
        page.goto(f"{address}/b")
    assert "authorization" not in sent.value.headers


@pytest.mark.parametrize("root_path", ["", "/outer"])
def test_a_mount_is_guarded_and_describes_its_prefix(stored, root_path):
    app = app_for(stored, token=TOKEN)
    client = TestClient(site_with(app), root_path=root_path)
    assert [client.get(f"/tools/cbr{path}").status_code for path in ("/", "/static/ui.js")] == [200, 200]
    assert {client.request(method, f"/tools/cbr{path}").status_code for method, path in every_call(app)} == {
        401
    }
    servers = client.get("/tools/cbr/openapi.json", headers=BEARER).json()["servers"]
    assert servers == [{"url": f"{root_path}/tools/cbr"}]


def test_a_mount_may_have_a_public_url(stored):
    app = app_for(stored, token=TOKEN, public_url="https://cases.example/tools/cbr")
    client = TestClient(site_with(app), base_url="https://cases.example", headers=BEARER)
    assert client.get("/tools/cbr/openapi.json").json()["servers"] == [
        {"url": "https://cases.example/tools/cbr"}
    ]


def test_the_parents_routes_are_left_alone(stored):
    client = TestClient(site_with(app_for(stored, token=TOKEN)), base_url="http://other.example")
    own = client.get("/api/own?number=1", headers={"origin": "https://third.example", "via": "1.1 proxy"})
    assert own.json() == {"number": 1} and "content-security-policy" not in own.headers
    assert list(client.get("/api/own").json()) == ["detail"]
    assert list(client.get("/openapi.json").json()["paths"]) == ["/api/own"]


@pytest.mark.parametrize("start", ["", "/cbr"])
def test_a_root_path_may_be_in_the_path_or_not(stored, start):
    client = TestClient(app_for(stored, token=TOKEN), root_path="/cbr")
    paths = ("", "/static/ui.js", "/api/model")
    assert [client.get(start + path).status_code for path in paths] == [200, 200, 401]
    assert client.get(f"{start}/openapi.json", headers=BEARER).json()["servers"] == [{"url": "/cbr"}]
