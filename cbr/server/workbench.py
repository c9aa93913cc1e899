"""The workbench's page and files. They hold no data, so they need no token."""

import base64
import hashlib
import re
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

_STATIC = Path(__file__).parent / "static"
_PAGE = (_STATIC / "index.html").read_text("utf-8")


def _inline_script_hash() -> str:
    (script,) = re.findall(r"<script>(.*?)</script>", _PAGE, re.DOTALL)
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


CONTENT_POLICY = (
    f"default-src 'self'; script-src 'self' 'sha256-{_inline_script_hash()}'; img-src 'self' data:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
)


def is_workbench(route: str) -> bool:
    """Whether a path within the application leads to the page or one of its files, and so to no call."""
    return route == "/" or route.startswith("/static/")


def add_workbench(app: FastAPI) -> None:
    """Serve the page and its files."""

    @app.get("/", include_in_schema=False)
    async def workbench() -> Response:
        return HTMLResponse(_PAGE)

    app.mount("/static", StaticFiles(directory=_STATIC))
