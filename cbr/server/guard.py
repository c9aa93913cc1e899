"""Whether a request may pass: checks on the way it came, its Host, its origin and its token."""

import hmac

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cbr.server.access import Access, host_name, is_address, is_loopback
from cbr.server.prefix import route_of
from cbr.server.responses import refusal
from cbr.server.workbench import CONTENT_POLICY, is_workbench

Headers = dict[bytes, bytes]

_RESPONSE_HEADERS = [
    (b"content-security-policy", CONTENT_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]
# How the names of the headers that proxies and tunnels add begin.
_PROXY_HEADERS = (
    b"forwarded",
    b"via",
    b"x-forwarded",
    b"x-real-ip",
    b"x-original-",
    b"x-client-ip",
    b"x-cluster-client-ip",
    b"x-envoy-",
    b"true-client-ip",
    b"fastly-client-ip",
    b"cf-connecting-ip",
    b"cdn-loop",
)
# Starlette's TestClient calls the application directly, under these names. Older ones name no peer.
_TEST_PEER, _TEST_HOST = "testclient", "testserver"


class Guard:
    """ASGI middleware that keeps out other sites' pages, and other machines unless they have the token."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._hosts, self._public = app, access.hosts, access.public
        self._token = access.token.encode() if access.token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse a request or pass it on, and add the security headers to either answer. Close any WebSocket."""

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_RESPONSE_HEADERS]
            await send(message)

        if scope["type"] == "http":
            answer = self._refusal(scope) or self._app
            await answer(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await self._app(scope, receive, send)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers: Headers = dict(scope["headers"])
        peer = scope["client"][0] if scope.get("client") else None  # a Unix socket has none
        if self._token is None and (sign := _sign_of_another_machine(scope, headers, peer)):
            return refusal(
                403,
                f"this server has no token, so it answers only direct requests from its own machine, and {sign}. "
                "Start it with CBR_TOKEN set, and behind a proxy also with --public-url URL",
            )

        host = headers.get(b"host", b"").decode("latin-1").lower()
        name = host_name(host)
        direct = self._answers_to(name) or (name == _TEST_HOST and peer in (_TEST_PEER, None))
        if not direct and not (self._public and name == self._public.name):
            return refusal(
                403,
                "this Host is not allowed; start the server with a token, and --public-url URL or --allow-host NAME",
            )

        private = not is_workbench(route_of(scope))
        cross_site = headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin")
        if (private and cross_site) or not self._is_own(headers.get(b"origin"), host if direct else None):
            return refusal(
                403,
                "requests from another origin are not allowed; behind a proxy, start the server with --public-url URL",
            )

        if private and self._token and not hmac.compare_digest(_bearer_token(headers), self._token):
            message = "send the token as: Authorization: Bearer TOKEN"
            return refusal(401, message, headers={"www-authenticate": "Bearer"})
        return None

    def _answers_to(self, name: str) -> bool:
        # A name can be pointed at this machine by its owner; an address cannot.
        return name in self._hosts or is_loopback(name) or (self._token is not None and is_address(name))

    def _is_own(self, origin: bytes | None, direct_host: str | None) -> bool:
        if origin is None:
            return True
        own = [f"http://{direct_host}", f"https://{direct_host}"] if direct_host else []
        if self._public:
            own.append(self._public.origin)
        return origin.decode("latin-1").lower() in own


def _sign_of_another_machine(scope: Scope, headers: Headers, peer: str | None) -> str | None:
    for name in headers:
        if name.startswith(_PROXY_HEADERS):
            return f"this one has a proxy's header, {name.decode('latin-1')}"
    # A bare proxy_pass in nginx adds no header, and this is all that gives it away.
    if scope.get("http_version") in ("1.0", "1"):
        return "this one is in HTTP/1.0, as a proxy's are"
    if peer and peer != _TEST_PEER and not is_loopback(peer):
        return f"this one comes from {peer}"
    return None


def _bearer_token(headers: Headers) -> bytes:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    return token.strip() if scheme.lower() == b"bearer" else b""
