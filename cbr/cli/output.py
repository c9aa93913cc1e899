"""Results go to standard output; progress and notices go to standard error."""

import logging
import math
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import click
import orjson

from casebase.progress import listening, notices

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_QUIET_SECONDS = 0.7
_SIDE_BY_SIDE = 6  # the usual matches, and the nearest with the answer's class
_UNBROKEN = 24  # a longer cell is prose, which may wrap


def plain(text: str) -> str:
    """Text from a case must not drive the terminal, so control characters are spelled out."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def cell(value: Any) -> str:
    """A value as a table shows it: a number rounded, a list cut to eight items, and None as nothing."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.0f}"
    if isinstance(value, frozenset):
        return "; ".join(map(cell, sorted(value, key=str)))
    if isinstance(value, list | tuple):
        return "; ".join(map(cell, value[:8]))
    return plain(str(value))


def listed(items: Iterable[Any], most: int = 20) -> str:
    """The first ``most`` items, with a mark if there are more.

    >>> listed(range(9), most=3), listed([])
    ('0, 1, 2, ...', 'none')
    """
    first = [str(item) for item in islice(items, most + 1)]
    if len(first) > most:
        first[most] = "..."
    return ", ".join(first) or "none"


def say(text: str = "") -> None:
    """Print a line for people, with its control characters spelled out."""
    clear_progress()
    click.echo(plain(text))


def emit(result: Any) -> None:
    """Print ``result`` as one line of JSON."""
    emit_all([result])


def emit_all(objects: Iterable[Any]) -> None:
    """Print a line of JSON for each of ``objects``, as they come."""
    write = sys.stdout.buffer.write
    for item in objects:
        clear_progress()
        write(orjson.dumps(item, option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.buffer.flush()


def done(as_json: bool, result: dict[str, Any], text: str) -> None:
    """Print a command's outcome: ``result`` with --json, and otherwise ``text``."""
    if as_json:
        emit(result)
    else:
        say(text)


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
    """Print ``rows`` in aligned columns under ``header``, each value as `cell` shows it."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    clear_progress()
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in header:
        grid.add_column(Text(cell(name)), overflow="fold", max_width=48)
    for row in rows:
        grid.add_row(*(Text(cell(value)) for value in row))
    console = Console(width=_width())
    with console.capture() as captured:
        console.print(grid)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def table_in_parts(header: Sequence[Any], rows: Sequence[Sequence[Any]], repeated: int) -> None:
    """Print a wide `table` in as few even parts as fit the terminal, each with the first ``repeated`` columns."""
    from rich.cells import cell_len

    widths = [
        min(max(cell_len(cell(value)) for value in column), _UNBROKEN) + 2  # with the gap after it
        for column in zip(header, *rows, strict=True)
    ]
    room, others = _width() + 2 - sum(widths[:repeated]), widths[repeated:]
    for parts in range(math.ceil(len(others) / _SIDE_BY_SIDE), len(others) + 1):
        size = math.ceil(len(others) / parts)
        if all(sum(others[start : start + size]) <= room for start in range(0, len(others), size)):
            break
    for start in range(repeated, len(header), size):
        if start > repeated:
            say()
        first, *rest = ([*row[:repeated], *row[start : start + size]] for row in (header, *rows))
        table(first, rest)


def _width() -> int:
    return (
        shutil.get_terminal_size().columns if sys.stdout.isatty() else 100_000
    )  # a pipe has no width to fit


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(plain(record.getMessage()), file=sys.stderr)


class _Bars:
    """Progress bars that appear only in a terminal, and only once work has taken a moment."""

    def __init__(self) -> None:
        self._started, self._shown = time.monotonic(), 0.0
        self._progress: Any = None
        self._tasks: dict[str, Any] = {}

    def __call__(self, label: str, finished: int, total: int) -> None:
        now = time.monotonic()
        if now - self._started < _QUIET_SECONDS or not sys.stderr.isatty():
            return
        if finished == total:
            if label in self._tasks:
                self._progress.remove_task(self._tasks.pop(label))
            if not self._tasks:
                self.close()
        elif now - self._shown > 0.1:
            self._shown = now
            self._show(label, finished, total)

    def _show(self, label: str, finished: int, total: int) -> None:
        from rich.console import Console
        from rich.progress import Progress

        if self._progress is None:
            self._progress = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._progress.start()
        if label not in self._tasks:
            self._tasks[label] = self._progress.add_task(label)
        self._progress.update(self._tasks[label], completed=finished, total=total or None)

    @property
    def showing(self) -> bool:
        return self._progress is not None

    def close(self) -> None:
        if self._progress:
            self._progress.stop()
        self._progress, self._tasks = None, {}


_bars: list[_Bars] = []


@contextmanager
def terminal_feedback() -> Iterator[None]:
    """Show the library's notices and progress on standard error for the block."""
    handler, bars, level = _Notices(), _Bars(), notices.level
    notices.addHandler(handler)
    notices.setLevel(logging.INFO)
    _bars.append(bars)
    try:
        with listening(bars):
            yield
    finally:
        _bars.pop().close()
        notices.removeHandler(handler)
        notices.setLevel(level)


def clear_progress() -> None:
    """Take down any running bar, so that results are not printed under it."""
    for bars in _bars:
        if bars.showing and sys.stdout.isatty():
            bars.close()
