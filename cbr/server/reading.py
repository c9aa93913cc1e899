"""Read a request's body as JSON, within the limits, and with every digit of its whole numbers."""

import json
import re
from typing import Any

import orjson
from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from casebase.errors import InputError, shown

MAX_BODY = 8 << 20
MAX_DEPTH = 32

_LENGTH = re.compile(r"[0-9]{1,20}")
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_LONG_NUMBER = b"0" * 19  # the shortest run of digits that may not fit in 64 bits


async def read_bytes(request: Request) -> bytes:
    """The body as it was sent. One that is too large is refused before the rest of it arrives."""
    length = request.headers.get("content-length", "0")
    if not _LENGTH.fullmatch(length):
        raise HTTPException(400, f"Content-Length: expected a number of bytes, got {shown(length)}")
    data = bytearray()
    try:
        async for chunk in request.stream():
            data += chunk
            if max(int(length), len(data)) > MAX_BODY:
                raise HTTPException(413, f"the body is larger than the limit of {MAX_BODY >> 20} MB")
    except ClientDisconnect:
        raise HTTPException(400, "the connection closed before the end of the body") from None
    return bytes(data)


def json_object(data: bytes) -> dict[str, Any]:
    """Parse a body. No body counts as an empty object.

    >>> json_object(b'{"serial": 123456789012345678901234567890}')
    {'serial': 123456789012345678901234567890}
    """
    try:
        body = orjson.loads(data or b"{}")
    except orjson.JSONDecodeError as error:
        raise HTTPException(400, f"the body is not valid JSON: {error}") from None
    if not isinstance(body, dict):
        raise InputError(f"expected a JSON object, got {type(body).__name__}", "body")
    if data.count(b"[") + data.count(b"{") > MAX_DEPTH:  # most bodies have too few brackets to be deep
        _check_depth(body)
    if _LONG_NUMBER in data.translate(_DIGITS_TO_ZERO):
        # orjson rounds an integer beyond 64 bits. Python's parser is exact, but slower and less strict.
        return dict(json.loads(data))
    return body


def _check_depth(body: dict[str, Any]) -> None:
    for name, value in body.items():
        level, depth = [value], 1
        while containers := [item for item in level if isinstance(item, (dict, list))]:
            depth += 1
            if depth > MAX_DEPTH:
                raise InputError(
                    f"{name}: the body is nested deeper than the limit of {MAX_DEPTH} levels", name
                )
            level = []
            for container in containers:
                level.extend(container.values() if isinstance(container, dict) else container)
