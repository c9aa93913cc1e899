import os
import re
import subprocess
import sys

import pytest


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
