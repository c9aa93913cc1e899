"""Listen, and serve until stopped."""

import socket
from collections.abc import Iterable

from casebase.errors import InputError, require
from casebase.progress import listening, notices
from cbr.reasoner import Reasoner
from cbr.server.app import create_app
from cbr.server.guard import is_address

MAX_CONNECTIONS = 512


def serve(
    reasoner: Reasoner,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    token: str | None = None,
    allow_hosts: Iterable[str] = (),
    read_only: bool = False,
) -> None:
    uvicorn = require("uvicorn", "serve")
    if not token and not is_address(host, loopback=True):
        raise InputError(
            f"{host} is open to other machines, so it needs a token. Set CBR_TOKEN, or pass --token", "token"
        )
    app = create_app(reasoner, token=token, allow_hosts=[host, *allow_hosts], read_only=read_only)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=MAX_CONNECTIONS
        )
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}", "port") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reasoner.warm_up()
        shown = f"[{host}]" if ":" in host else host
        notices.info(f"Serving on http://{shown}:{listener.getsockname()[1]}/ (Ctrl+C stops it)")
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, limit_concurrency=MAX_CONNECTIONS, proxy_headers=False
        )
        with listening(lambda *_: None):
            uvicorn.Server(config).run([listener])
