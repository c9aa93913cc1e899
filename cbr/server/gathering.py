"""Answer the queries that arrive together as one batch, which costs about half as much for each."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

Json = dict[str, Any]
Waiting = list[tuple[Json, "asyncio.Future[Any]"]]
_LONG_TEXT = 2000  # a problem with a longer value may be slow, so it is answered on its own
# Seconds that the loop stands still for a batch. Most are done by then, and sooner if they need not share the GIL.
_QUICK = 0.005


class Gatherer:
    """No query waits for company: a batch is whatever one turn of the event loop has read.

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
            loop.call_soon(self._start, loop, key, options)
        result = await future
        if isinstance(result, Exception):
            raise result
        return result

    def _start(self, loop: asyncio.AbstractEventLoop, key: object, options: Json) -> None:
        batch = self._waiting.pop(key)
        work = self._threads.submit(self._results, [problem for problem, _ in batch], options)
        try:
            _deliver(batch, work.result(_QUICK))
        except TimeoutError:
            asyncio.wrap_future(work, loop=loop).add_done_callback(
                lambda done: _deliver(batch, done.result())
            )

    def _results(self, problems: list[Json], options: Json) -> list[Any]:
        try:
            return self._answer(problems, **options)
        except Exception as error:  # one client's mistake must reach that client alone
            if len(problems) == 1:
                return [error]
            return [self._results([problem], options)[0] for problem in problems]


def _deliver(batch: Waiting, results: list[Any]) -> None:
    for (_, future), result in zip(batch, results, strict=True):
        if not future.cancelled():
            future.set_result(result)
