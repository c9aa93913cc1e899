"""Who may use the server. No test here opens a socket."""

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

import cbr
from cbr.cli import main
from tests.cbr.serving import BEARER, TOKEN, app_for, client_for, every_call


def client_with_scope(app, **changes):
    async def changed(scope, receive, send):
        await app(scope | changes, receive, send)

    return TestClient(changed, base_url="http://127.0.0.1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"public_url": "https://cases.example"}, "needs a token"),
        ({"public_url": "http://localhost:8080"}, "needs a token"),
        ({"allow_hosts": ["localhost", "cases.example"]}, "cases.example is open to other machines"),
        ({"allow_hosts": ["192.0.2.1"]}, "needs a token"),
        ({"allow_hosts": [""]}, "needs a token"),
        ({"token": ""}, "the token is empty"),
        ({"token": " \t\n", "public_url": "https://cases.example"}, "the token is empty"),
        ({"token": "a\nb"}, "cannot carry"),
        ({"token": "a\udc80"}, "cannot carry"),
    ],
)
def test_it_does_not_start_unprotected(stored, options, message):
    with pytest.raises(cbr.InputError, match=message):
        app_for(stored, **options)


@pytest.mark.parametrize(
    ("options", "environment", "message"),
    [
        (["--public-url", "https://cases.example"], None, "needs a token"),
        (["--allow-host", "cases.example"], None, "needs a token"),
        (["--token", ""], TOKEN, "the token is empty"),
        ([], "", "the token is empty"),
        ([], " ", "the token is empty"),
    ],
)
def test_nor_does_the_command(stored, monkeypatch, options, environment, message):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it started"))
    result = CliRunner().invoke(main, ["serve", str(stored), *options], env={"CBR_TOKEN": environment})
    assert result.exit_code != 0 and message in result.stderr


@pytest.mark.parametrize(
    "url",
    [
        "",
        "a.example",
        "ftp://a",
        "https://",
        "https://a:x",
        "https://u@a",
        "https://a?b",
        "https://a b",
        "https://a/../b",
    ],
)
def test_a_public_url_is_checked(stored, url):
    with pytest.raises(cbr.InputError, match="expected a public URL"):
        app_for(stored, token=TOKEN, public_url=url)


@pytest.mark.parametrize("header", ["Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP", "Via"])
def test_a_forwarded_request_needs_a_server_with_a_token(stored, client, header):
    refused = client.delete("/api/cases/1", headers={header: "127.0.0.1"})
    assert refused.status_code == 403
    assert all(part in refused.json()["error"] for part in (header.lower(), "CBR_TOKEN", "--public-url"))
    guarded = client_for(stored, token=TOKEN)
    assert guarded.delete("/api/cases/1", headers={header: "127.0.0.1"} | BEARER).json()["removed"] == [1]


@pytest.mark.parametrize(
    ("scope", "status"),
    [
        ({"client": ("127.0.0.2", 1)}, 204),
        ({"client": ("::1", 1)}, 204),
        ({"client": ("::ffff:127.0.0.1", 1)}, 204),
        ({"client": None}, 204),
        ({"client": ("192.0.2.1", 1)}, 403),
        ({"client": ("unknown", 1)}, 403),
        ({"http_version": "1.0"}, 403),
        ({"client": None, "http_version": "1.0"}, 403),
    ],
)
def test_with_no_token_only_direct_local_clients_are_answered(stored, scope, status):
    local = app_for(stored, allow_hosts=["LOCALHOST", "[::1]"])
    assert client_with_scope(local, **scope).get("/api/ping").status_code == status
    guarded = client_with_scope(app_for(stored, token=TOKEN), **scope)
    assert guarded.get("/api/ping", headers=BEARER).status_code == 204


def test_the_test_clients_host_is_for_it_alone(stored):
    app = app_for(stored)
    assert TestClient(app).get("/api/ping").status_code == 204
    real = client_with_scope(app, client=("127.0.0.1", 1))
    assert real.get("/api/ping", headers={"host": "testserver"}).status_code == 403


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("cases.example", "https://cases.example", 204),
        ("cases.example:443", "https://cases.example", 204),
        ("127.0.0.1:8000", "https://cases.example", 204),
        ("127.0.0.1:8000", "http://127.0.0.1:8000", 204),
        ("cases.example", "http://cases.example", 403),
        ("cases.example", "https://cases.example:8443", 403),
        ("127.0.0.1:8000", "https://cases.example.other.example", 403),
        ("other.example", "https://cases.example", 403),
    ],
)
def test_a_public_url_admits_its_own_host_and_origin(stored, host, origin, status):
    client = client_for(stored, token=TOKEN, public_url="https://Cases.example:443/")
    assert client.get("/api/ping", headers=BEARER | {"host": host, "origin": origin}).status_code == status


@pytest.mark.parametrize("prefix", ["", "/penguins", "/a/b%20c", "/api", "/static", "/api/cbr"])
def test_a_prefix_may_be_stripped_or_not_and_guards_every_call(stored, prefix):
    client = client_for(stored, token=TOKEN, public_url=f"https://cases.example{prefix}/")
    for start in ("", prefix):
        assert "CoverCBR" in client.get(f"{start}/").text
        assert client.get(f"{start}/static/main.js").status_code == 200
        assert client.get(f"{start}/api/cases/1", headers=BEARER).json()["id"] == 1
        servers = client.get(f"{start}/openapi.json", headers=BEARER).json()["servers"]
        assert servers == [{"url": f"https://cases.example{prefix}"}]
        statuses = {
            client.request(method, start + path).status_code for method, path in every_call(client.app)
        }
        assert statuses == {401}


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        ("Bearer sésame".encode(), 204),
        ("bearer  sésame".encode(), 204),
        ("Basic sésame".encode(), 401),
        (b"Bearer \xff\xfe", 401),
        (b"Bearer ", 401),
    ],
)
def test_a_token_is_compared_as_utf8(stored, sent, status):
    headers = [(b"host", b"localhost"), (b"authorization", sent)]
    client = client_with_scope(app_for(stored, token="sésame\n"), headers=headers)
    assert client.get("/api/ping").status_code == status


def test_a_websocket_is_closed(client):
    with pytest.raises(WebSocketDisconnect), client.websocket_connect("/static/main.js"):
        pass
