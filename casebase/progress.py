"""How long work reports its progress. The library is silent unless a listener is set."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Called with a label, the work done and the total.
Listener = Callable[[str, int, int], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)

notices = logging.getLogger("cbr")


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of all work inside the block to ``listener``."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(label: str, done: int, total: int) -> None:
    """Tell the listener, if there is one, that the work called ``label`` has ``done`` of its ``total`` steps."""
    if listener := _listener.get():
        listener(label, done, total)


def chunks(label: str, total: int, size: int) -> Iterator[slice]:
    """Cut ``total`` items into slices of ``size``, and report progress under ``label`` after each."""
    for start in range(0, total, size):
        yield slice(start, min(start + size, total))
        report_progress(label, min(start + size, total), total)
