"""The HTTP API under load: 16 clients on loopback, on all of covtype."""

import asyncio
import re
import subprocess
import tempfile
import time

import numpy as np
import orjson

import cbr
from benchmarks.common import CBR, jittered, load

CLIENTS = 16


def _request(method, path, body=None):
    data = orjson.dumps(body) if body else b""
    return (
        f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data
    )


async def _load(port, requests, seconds):
    """Each answer's request number, status, body and latency. Raw sockets keep the client from being the limit."""
    answers, deadline = [], time.perf_counter() + seconds

    async def client(number):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (started := time.perf_counter()) < deadline:
            writer.write(requests[number % len(requests)])
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"content-length: (\d+)", head)
            body = await reader.readexactly(int(length[1]) if length else 0)
            status = int(head[9:12])
            kept = body if status == 201 else b""
            answers.append((number % len(requests), status, kept, time.perf_counter() - started))
            number += CLIENTS
        writer.close()

    await asyncio.gather(*map(client, range(CLIENTS)))
    return answers


def throughput():
    yield [
        "16 clients",
        "requests a second",
        "against the empty endpoint",
        "p50, ms",
        "p99, ms",
        "failed",
        "acknowledged cases lost",
    ]
    rows = jittered(load("covtype"), 100_000).to_dicts()
    solves = [_request("POST", "/api/solve", {"problem": row}) for row in rows]
    mixed = [
        _request("POST", "/api/cases", row) if number % 5 == 0 else solves[number]
        for number, row in enumerate(rows)
    ]
    with tempfile.TemporaryDirectory() as folder:
        cbr.CaseBase.create(f"{folder}/b", load("covtype"), solution="cover_type")
        with subprocess.Popen(
            [*CBR, "serve", f"{folder}/b", "--port", "0"], stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                port = next(int(found[1]) for line in server.stderr if (found := re.search(r":(\d+)/", line)))
                loads = {
                    "empty endpoint": ([_request("GET", "/api/ping")], 8),
                    "retrieve": ([request.replace(b"solve", b"retrieve") for request in solves], 8),
                    "solve": (solves, 8),
                    "four solves to one retain, 30 s": (mixed, 30),
                }
                runs = {name: (asyncio.run(_load(port, *each)), each[1]) for name, each in loads.items()}
            finally:
                server.kill()
        cases, empty = cbr.CaseBase.open(f"{folder}/b"), len(runs["empty endpoint"][0]) / 8
        for name, (answers, seconds) in runs.items():
            kept = {
                orjson.loads(body)["id"]: rows[number] for number, status, body, _ in answers if status == 201
            }
            lost = sum(case_id not in cases or cases[case_id] != row for case_id, row in kept.items())
            latencies = (np.quantile([answer[3] for answer in answers], [0.5, 0.99]) * 1e3).tolist()
            rate = len(answers) / seconds
            yield [
                name,
                rate,
                f"{rate / empty:.2f}×",
                *latencies,
                sum(answer[1] >= 300 for answer in answers),
                f"{lost} of {len(kept):,}" if kept else "",
            ]


TABLES = [throughput]
