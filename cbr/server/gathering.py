"""Answer the queries that arrive together as one batch, which costs about half as much for each."""

import asyncio
from collections.abc import Callable
from typing import Any

import orjson
from fastapi.concurrency import run_in_threadpool

Json = dict[str, Any]
_LIGHT = 2000  # matches that may be found without leaving the event loop


class Gatherer:
    """No query waits for company: a batch is whatever one turn of the event loop has read."""

    def __init__(self, answer: Callable[..., list[Json]], lock: Any) -> None:
        self._answer, self._lock = answer, lock
        self._waiting: dict[bytes, list[tuple[Json, asyncio.Future[Any]]]] = {}

    async def __call__(self, problem: Json, **options: Any) -> Json:
        key, future = orjson.dumps(options), asyncio.get_running_loop().create_future()
        batch = self._waiting.setdefault(key, [])
        batch.append((problem, future))
        if len(batch) == 1:
            await asyncio.shield(self._run(key, options))
        result = await future
        if isinstance(result, Exception):
            raise result
        return result

    async def _run(self, key: bytes, options: Json) -> None:
        batch = self._waiting.pop(key)
        problems = [problem for problem, _ in batch]
        # Handing over to a thread costs more than answering, unless the work is heavy or would have to wait.
        light = "retriever" not in options and len(batch) * options.get("k", 1) <= _LIGHT
        if light and self._lock.acquire(blocking=False):
            try:
                results = self._results(problems, options)
            finally:
                self._lock.release()
        else:
            results = await run_in_threadpool(self._results, problems, options)
        for (_, future), result in zip(batch, results, strict=True):
            if not future.cancelled():
                future.set_result(result)

    def _results(self, problems: list[Json], options: Json) -> list[Any]:
        try:
            return self._answer(problems, **options)
        except Exception as error:  # one client's mistake must reach that client alone
            return (
                [error]
                if len(problems) == 1
                else [self._results([problem], options)[0] for problem in problems]
            )
