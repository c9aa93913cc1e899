"""Listen, and serve until stopped."""

import socket
from collections.abc import Iterable

from casebase.errors import InputError, require
from casebase.progress import listening, notices
from cbr.reasoner import Reasoner
from cbr.server.access import in_url
from cbr.server.app import create_app

MAX_CONNECTIONS = 512


def serve(
    reasoner: Reasoner,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    token: str | None = None,
    allow_hosts: Iterable[str] = (),
    public_url: str | None = None,
    read_only: bool = False,
) -> None:
    """Serve a case base until interrupted.

    A ``host`` other than loopback needs a token, and ``port`` 0 takes any free port. The other parameters are those
    of `create_app`.
    """
    uvicorn = require("uvicorn", "serve")
    app = create_app(
        reasoner, token=token, allow_hosts=[host, *allow_hosts], public_url=public_url, read_only=read_only
    )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=MAX_CONNECTIONS
        )
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}", "port") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reasoner.warm_up()
        address = f"http://{in_url(host)}:{listener.getsockname()[1]}/"
        if public_url:
            address += f" for {public_url}"
        notices.info(f"Serving on {address} (Ctrl+C stops it)")
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, limit_concurrency=MAX_CONNECTIONS, proxy_headers=False
        )
        with listening(lambda *_: None):
            uvicorn.Server(config).run([listener])
