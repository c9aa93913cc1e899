"""The server behind a real nginx, which each test starts on loopback with files of its own."""

import http.client
import os
import re
import shlex
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack, closing

import pytest

import cbr
from tests.cbr.serving import BEARER, TOKEN, app_for, every_call, needed, sign_in_solve_and_accept
from tests.shared_data import ROOT

MANUAL = (ROOT / "docs" / "server.md").read_text("utf-8")
NAME = "cases.localhost"  # Chromium takes it to loopback, while to the server it is a name like any other
TRICKS = [
    "/static/..{}",
    "/static/%2e%2e{}",
    "/static/..%2f..%2fpenguins{}",
    "/static/../../penguins{}",
    "/static/main.js/../..{}",
    "/{}",
    "/.{}",
    "/penguins{}",
    "{}/",
    "{}?/static/",
    "{}/../../static/x",
]


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def nginx(tmp_path, port):
    """Start nginx with one server block, which listens on ``port``."""
    program = needed(shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin"), "nginx")
    with ExitStack() as stack:

        def start(block):
            assert re.findall(r"listen ([^ ;]+)", block) == [f"127.0.0.1:{port}"]
            kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
            folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
            (tmp_path / "nginx.conf").write_text(
                "daemon off; master_process off; pid nginx.pid; lock_file nginx.lock; error_log stderr;"
                f"events {{}} http {{ access_log off; {folders}\n{block}\n}}"
            )
            process = stack.enter_context(subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf"]))
            stack.callback(process.kill)
            while not (tmp_path / "nginx.pid").exists():  # written once it listens
                assert process.poll() is None, "nginx did not start"
                time.sleep(0.01)

        yield start


@pytest.fixture
def documented(nginx, port, tmp_path):
    """Start the manual's nginx block in front of a server. Gives a function that sends a path as it is written."""
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout cases.key -out cases.pem"
    openssl = needed(shutil.which("openssl"), "openssl")
    subprocess.run(
        [openssl, *command.split(), "-subj", f"/CN={NAME}"], cwd=tmp_path, check=True, capture_output=True
    )
    trust = ssl.create_default_context(cafile=tmp_path / "cases.pem")
    trust.check_hostname = False

    def send(method, path, headers=None):
        connection = http.client.HTTPSConnection("127.0.0.1", port, context=trust)
        return status_and_body(connection, method, path, {"host": f"{NAME}:{port}"} | (headers or {}))

    def start(upstream):
        (block,) = re.findall(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)
        ours = {
            "listen 443": f"listen 127.0.0.1:{port}",
            "cases.example.org": NAME,
            "/etc/ssl": str(tmp_path),
            "http://127.0.0.1:8000": upstream,
        }
        for theirs, replacement in ours.items():
            assert theirs in block
            block = block.replace(theirs, replacement)
        nginx(block)
        return send

    return start


def status_and_body(connection, method, path, headers):
    with closing(connection):
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def plain_block(port, location):
    return f"server {{ listen 127.0.0.1:{port}; {location} }}"


def test_the_documented_set_up_works_and_gives_nothing_away(documented, page, serve, stored, port):
    command = re.search(r"^cbr serve penguins.cbr --port 8000 (--public-url .*)", MANUAL, re.MULTILINE)
    option, url = shlex.split(command[1].replace("cases.example.org", f"{NAME}:{port}"))
    send = documented(serve(option, url, CBR_TOKEN=TOKEN))
    calls = every_call(app_for(stored))
    assert {("DELETE", "/api/cases/1"), ("GET", "/openapi.json")} < set(calls)
    for method, path in calls:
        for headers in (
            {},
            {"authorization": "Bearer wrong"},
            {"host": "localhost", "x-forwarded-for": "::1"},
        ):
            assert send(method, f"/penguins{path}", headers)[0] == 401
        for trick in TRICKS:
            assert send(method, "/penguins" + trick.format(path))[0] in (401, 404, 405), (method, trick, path)
    for path in ("/static/../app.py", "/static/%2e%2e/app.py", f"/static/{stored}/cases.json"):
        assert send("GET", f"/penguins{path}")[0] == 404
    assert len(cbr.CaseBase.open(stored)) == 344
    assert send("GET", "/penguins/api/ping", BEARER) == (204, "")

    sign_in_solve_and_accept(page, url.removesuffix("/"))
    assert cbr.CaseBase.open(stored)[345]["species"] == "Gentoo"


def test_the_documented_block_is_refused_by_a_server_with_no_token(documented, host, stored):
    status, body = documented(host(app_for(stored)))("DELETE", "/penguins/api/cases/1", {"host": "localhost"})
    assert status == 403 and "x-forwarded-for" in body


def test_a_bare_proxy_pass_is_refused_by_a_server_with_no_token(nginx, host, stored, port):
    # The version is spelt out, as it is the default only in some releases of nginx.
    nginx(plain_block(port, f"location / {{ proxy_pass {host(app_for(stored))}; proxy_http_version 1.0; }}"))
    status, body = status_and_body(
        http.client.HTTPConnection("127.0.0.1", port), "DELETE", "/api/cases/1", {}
    )
    assert status == 403 and "HTTP/1.0" in body and "--public-url" in body
    assert 1 in cbr.CaseBase.open(stored)


@pytest.mark.parametrize(("prefix", "upstream_path"), [("", ""), ("/cbr", ""), ("/cbr/", "/")])
def test_a_bare_proxy_pass_works_with_a_public_url(nginx, page, host, stored, port, prefix, upstream_path):
    url = f"http://{NAME}:{port}{prefix}"
    upstream = host(app_for(stored, token=TOKEN, public_url=url))
    nginx(plain_block(port, f"location {prefix or '/'} {{ proxy_pass {upstream}{upstream_path}; }}"))
    sign_in_solve_and_accept(page, url)


@pytest.mark.parametrize("slash", ["", "/"])
def test_uvicorns_root_path_works_behind_a_proxy_that_strips_it(nginx, page, host, stored, port, slash):
    upstream = host(app_for(stored, token=TOKEN, allow_hosts=[NAME]), root_path="/cbr")
    rules = f"rewrite ^/cbr/?(.*) /$1 break; proxy_pass {upstream}; proxy_set_header Host $http_host;"
    nginx(plain_block(port, f"location /cbr {{ {rules} }}"))
    sign_in_solve_and_accept(page, f"http://{NAME}:{port}/cbr{slash}#ask")
    assert page.url == f"http://{NAME}:{port}/cbr/#ask"
