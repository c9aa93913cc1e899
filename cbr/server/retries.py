"""Make a change once, however often its request is sent with the same Idempotency-Key."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from fastapi import Request, Response

from casebase.errors import InputError
from cbr.server.prefix import route_of

HEADER = "Idempotency-Key"
MAX_KEY_LENGTH = 255
MAX_KEYS = 10_000
MAX_KEPT_BYTES = 32 << 20


class _Kept(NamedTuple):
    request_digest: bytes
    status: int
    body: bytes


class Retries:
    """The answers to the latest changes that had a key. A refusal changes nothing, so it is not kept."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._kept_bytes = 0
        self._lock = threading.Lock()

    def once(self, request: Request, data: bytes, change: Callable[[], Response]) -> Response:
        """Make the change, or repeat the answer that its key got before. It may wait, so call it in a thread."""
        key = request.headers.get(HEADER)
        if key is None:
            return change()
        if not 0 < len(key) <= MAX_KEY_LENGTH:
            raise InputError(f"{HEADER}: expected 1 to {MAX_KEY_LENGTH} characters, got {len(key):,}", HEADER)
        digest = hashlib.sha256(f"{request.method} {route_of(request.scope)}\n".encode() + data).digest()
        # A repeat waits here for the first. One lock for all keys costs little, as changes take turns anyway.
        with self._lock:
            kept = self._kept.get(key)
            if kept is None:
                response = change()
                self._keep(key, _Kept(digest, response.status_code, bytes(response.body)))
                return response
        if kept.request_digest != digest:
            raise InputError(f"this {HEADER} was used for another request; give each change its own", HEADER)
        return Response(kept.body, kept.status, media_type="application/json")

    def _keep(self, key: str, kept: _Kept) -> None:
        self._kept_bytes += len(kept.body)
        while self._kept and (len(self._kept) >= MAX_KEYS or self._kept_bytes > MAX_KEPT_BYTES):
            _, oldest = self._kept.popitem(last=False)
            self._kept_bytes -= len(oldest.body)
        self._kept[key] = kept
