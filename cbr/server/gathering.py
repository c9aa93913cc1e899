"""Answer the queries that arrive together as one batch, which costs a fraction as much for each."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

Json = dict[str, Any]
Waiting = list[tuple[Json, "asyncio.Future[Any]"]]
_LONG_TEXT = 2000  # a problem with a longer value may be slow, so it is answered on its own
# Seconds that the loop stands still for a batch. Most are done by then, and sooner if they need not share the GIL.
QUICK = 0.01
_CALM_TURNS, _LONGEST_GATHERING = 3, 0.004  # a request takes a few turns from its socket to its batch


def when_gathered(loop: asyncio.AbstractEventLoop, batch: Waiting, start: Callable[[], None]) -> None:
    """Have the ``loop`` call ``start`` once it has read all that has arrived, and the ``batch`` has stopped growing."""
    deadline = loop.time() + _LONGEST_GATHERING

    def look(size: int, calm: int) -> None:
        calm = calm + 1 if len(batch) == size else 0
        if calm == _CALM_TURNS or loop.time() > deadline:
            start()
        else:
            loop.call_soon(look, len(batch), calm)

    loop.call_soon(look, len(batch), 0)


class Gatherer:
    """No query waits for company: a batch is whatever has arrived by the time that the event loop has read it.

    Every batch runs on one of the ``threads``, since any query can turn out slow and the loop must stay free.
    ``answer`` takes a list of problems and their options, and gives a result for each problem.
    """

    def __init__(self, answer: Callable[..., list[Json]], threads: Executor) -> None:
        self._answer, self._threads = answer, threads
        self._waiting: dict[object, Waiting] = {}

    async def __call__(self, problem: Json, **options: Any) -> Json:
        """The answer to one ``problem``. It shares a batch only with problems that have the same ``options``."""
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        long = any(type(value) is str and len(value) > _LONG_TEXT for value in problem.values())
        key = future if long else repr(options)
        batch = self._waiting.setdefault(key, [])
        batch.append((problem, future))
        if len(batch) == 1:
            when_gathered(loop, batch, partial(self._start, loop, key, options))
        result = await future
        if isinstance(result, Exception):
            raise result
        return result

    def _start(self, loop: asyncio.AbstractEventLoop, key: object, options: Json) -> None:
        batch = self._waiting.pop(key)
        work = self._threads.submit(self._results, [problem for problem, _ in batch], options)
        try:
            deliver(batch, work.result(QUICK))
        except TimeoutError:
            asyncio.wrap_future(work, loop=loop).add_done_callback(lambda done: deliver(batch, done.result()))

    def _results(self, problems: list[Json], options: Json) -> list[Any]:
        try:
            return self._answer(problems, **options)
        except Exception as error:  # one client's mistake must reach that client alone
            if len(problems) == 1:
                return [error]
            return [self._results([problem], options)[0] for problem in problems]


def deliver(batch: Waiting, results: list[Any]) -> None:
    """Hand each of the ``results`` to the request in the ``batch`` that waits for it."""
    for (_, future), result in zip(batch, results, strict=True):
        if not future.cancelled():
            future.set_result(result)
