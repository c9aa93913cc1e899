import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from tests.cbr.serving import client_for, needed

BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def client(stored):
    return client_for(stored)


@pytest.fixture
def serve(stored):
    """Start ``cbr serve`` on a free loopback port, and give its address."""
    servers = []

    def start(*options, **environment):
        command = [sys.executable, "-m", "cbr", "serve", stored, "--port", "0", *options]
        servers.append(
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment)
        )
        return next(found[0] for line in servers[-1].stderr if (found := re.search(r"http://\S+:\d+", line)))

    yield start
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture
def host():
    """Run an ASGI application under uvicorn in a thread, on a free loopback port, and give its address."""
    import uvicorn

    with ExitStack() as stack:

        def start(app, **options):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, **options))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start


@pytest.fixture
def page():
    """A page in a headless Chromium. A script's error fails the test, and so does a request beyond loopback."""
    from playwright.sync_api import expect, sync_playwright

    found = os.environ.get("CBR_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)
    program = needed(found, "Chromium on PATH, or CBR_BROWSER")
    expect.set_options(timeout=60_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=QUIET) as browser,
    ):
        page, faults, urls = browser.new_page(ignore_https_errors=True), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: urls.append(request.url))
        yield page
        assert not faults
        assert {urlsplit(url).hostname for url in urls} <= {"127.0.0.1", "cases.localhost"}
