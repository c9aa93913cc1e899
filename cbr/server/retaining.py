"""Retain the cases that arrive together under one lock and one fsync. Each is still a change of its own."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial

from cbr.server.gathering import QUICK, Json, Waiting, deliver, when_gathered

_MOST_AT_ONCE = 64  # so that other writers get their turn


class RetainQueue:
    """One group is written at a time, on one of the ``threads``. What arrives meanwhile is the next group.

    ``retain_all`` takes the fields of each request, and a function to call before it waits for the disk. It gives
    for each request a result or an exception.
    """

    def __init__(
        self,
        retain_all: Callable[[list[Json], Callable[[], None]], list[Json | Exception]],
        threads: Executor,
    ) -> None:
        self._retain_all, self._threads = retain_all, threads
        self._waiting: dict[asyncio.AbstractEventLoop, Waiting] = {}  # for the loops with a group under way

    async def __call__(self, fields: Json) -> Json:
        """The answer to the request with these ``fields``, once its change is durable."""
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        if loop not in self._waiting:
            self._waiting[loop] = []
            when_gathered(loop, self._waiting[loop], partial(self._start, loop))
        self._waiting[loop].append((fields, future))
        result = await future
        if isinstance(result, Exception):
            raise result
        return result

    def _start(self, loop: asyncio.AbstractEventLoop) -> None:
        waiting = self._waiting[loop]
        group, waiting[:] = waiting[:_MOST_AT_ONCE], waiting[_MOST_AT_ONCE:]
        only_the_disk_is_left = threading.Event()

        def write() -> list[Json | Exception]:
            try:
                return self._retain_all([fields for fields, _ in group], only_the_disk_is_left.set)
            except Exception as error:  # none of them was written
                return [error] * len(group)
            finally:
                only_the_disk_is_left.set()

        def finished(work: asyncio.Future[list[Json | Exception]]) -> None:
            deliver(group, work.result())
            if waiting:
                when_gathered(loop, waiting, partial(self._start, loop))
            else:
                del self._waiting[loop]

        loop.run_in_executor(self._threads, write).add_done_callback(finished)
        only_the_disk_is_left.wait(QUICK)
