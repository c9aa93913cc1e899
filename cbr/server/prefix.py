"""Serve under a path prefix, whether a mount, the ASGI server or a proxy puts it there."""

from starlette.types import ASGIApp, Receive, Scope, Send

from cbr.server.workbench import is_workbench


class Prefix:
    """ASGI middleware. Behind it, ``root_path`` is the prefix that clients see, and ``path`` begins with it.

    Servers and proxies differ on both, and the guard must judge the very path that the router matches.
    """

    def __init__(self, app: ASGIApp, public_prefix: str) -> None:
        self._app, self._public_prefix = app, public_prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on, with its ``root_path`` and ``path`` in that form."""
        root = scope.get("root_path", "")
        if scope["type"] == "http" and (root or self._public_prefix):
            # A parent application's own root_path may be absent from the path, while its mount is there.
            mount = root.removeprefix(scope.get("app_root_path", ""))
            route = _without(scope["path"], root, mount)
            # A proxy may have stripped the prefix already, and a prefix such as /api also begins our routes.
            shorter = _without(route, self._public_prefix)
            if is_workbench(shorter) or shorter.startswith(("/api/", "/openapi.json")):
                route = shorter
            prefix = self._public_prefix or root.rstrip("/")
            scope = {**scope, "root_path": prefix, "path": prefix + route}
        await self._app(scope, receive, send)


def route_of(scope: Scope) -> str:
    """The path within this application, of a request that has passed `Prefix`."""
    return str(scope["path"].removeprefix(scope.get("root_path", "")))


def _without(path: str, *prefixes: str) -> str:
    """Take off the first of the prefixes that the path begins with."""
    for prefix in prefixes:
        if path == prefix or path.startswith(f"{prefix}/"):
            return path.removeprefix(prefix) or "/"
    return path
