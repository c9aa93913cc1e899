"""Who may reach the server: checks on the Host header, the origin and the token."""

import hmac
import ipaddress
from collections.abc import Iterable
from typing import Any

from starlette.responses import JSONResponse

_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


def is_address(host: str, loopback: bool = False) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback or not loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """ASGI middleware. A page on another site must not be able to use a server on the visitor's machine."""

    def __init__(self, app: Any, token: str | None, hosts: Iterable[str]) -> None:
        self._app, self._token = app, f"Bearer {token}".encode() if token else None
        self._hosts = {"localhost", "127.0.0.1", *(host.lower() for host in hosts)}

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        async def send_with_headers(message: Any) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        if refusal:
            status, error = refusal
            headers = {"www-authenticate": "Bearer"} if status == 401 else None
            await JSONResponse({"error": error, "field": None}, status, headers)(
                scope, receive, send_with_headers
            )
        else:
            await self._app(scope, receive, send_with_headers)

    def _refusal(self, scope: Any) -> tuple[int, str] | None:
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"").decode("latin-1").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        # A name can be pointed at this machine by its owner; an address cannot.
        if name not in self._hosts and not is_address(name, loopback=self._token is None):
            return 403, "this Host is not allowed; start the server with --allow-host NAME"
        origin = headers.get(b"origin")
        private = scope["path"] != "/" and not scope["path"].startswith("/static/")
        foreign = private and headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin")
        if foreign or (
            origin is not None
            and origin.decode("latin-1").lower() not in (f"http://{host}", f"https://{host}")
        ):
            return 403, "requests from another origin are not allowed"
        if (
            self._token
            and private
            and not hmac.compare_digest(headers.get(b"authorization", b""), self._token)
        ):
            return 401, "send the token as: Authorization: Bearer TOKEN"
        return None
