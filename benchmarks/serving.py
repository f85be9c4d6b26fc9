"""A load test of `crfdm serve`, which it starts on the loopback address. It needs Linux."""

import argparse
import asyncio
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import crfdm
from benchmarks.common import corpus
from benchmarks.figures import rough
from benchmarks.pages import RESULTS, Benchmark, Rows

LOOPBACK = "127.0.0.1"
ROUNDS = 10
SENTENCE = "Mutations in this gene cause breast cancer in some families."

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--requests", type=int, default=50_000)
benchmark.flag("--clients", type=int, default=16)
benchmark.flag("--seconds", type=int, default=600, help="give up on a row after this long")


class Exchange(NamedTuple):
    request: bytes
    answer: bytes


class Burst(NamedTuple):
    seconds: float
    waits: list[float]
    failures: int


HEALTH = Exchange(f"GET /health HTTP/1.1\r\nHost: {LOOPBACK}\r\n\r\n".encode(), b'{"status": "ok"}')


def tagging(tagger: crfdm.Tagger, text: str) -> Exchange:
    body = json.dumps({"text": text})
    request = f"POST /tag HTTP/1.1\r\nHost: {LOOPBACK}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    return Exchange(request.encode(), tagger.tag_text(text).to_json().encode())


@contextmanager
def running(model: Path) -> Iterator[tuple[int, int]]:
    """A server's process and port."""
    command = [sys.executable, "-m", "crfdm", "serve", "-m", str(model), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            ready = next((line for line in server.stderr or () if line.startswith("ready")), None)
            if ready is None:
                raise SystemExit("the server did not start; install the serve extra")
            yield server.pid, int(ready.rpartition(":")[2])
        finally:
            server.kill()


def resident_mebibytes(process: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 2**10


async def burst(port: int, exchanges: Iterator[Exchange], clients: int) -> Burst:
    """The clients are bare sockets, so that the server sets the pace. A broken connection ends the test."""
    waits, failures = [], 0

    async def client() -> None:
        nonlocal failures
        reader, writer = await asyncio.open_connection(LOOPBACK, port)
        for request, answer in exchanges:
            sent = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
            waits.append(time.perf_counter() - sent)
            failures += not head.startswith(b"HTTP/1.1 200") or body != answer
        writer.close()

    started = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(clients)))
    return Burst(time.perf_counter() - started, waits, failures)


async def loaded(
    process: int, port: int, exchanges: Sequence[Exchange], flags: argparse.Namespace
) -> list[str]:
    count, endless = flags.requests // ROUNDS, cycle(exchanges)
    tagged, empty, memory = [], [], []
    async with asyncio.timeout(flags.seconds):
        for _ in range(ROUNDS):
            empty.append(await burst(port, islice(cycle([HEALTH]), count), flags.clients))
            tagged.append(await burst(port, islice(endless, count), flags.clients))
            memory.append(resident_mebibytes(process))
    shares = [idle.seconds / busy.seconds for idle, busy in zip(empty, tagged, strict=True)]
    waits = [wait for one in tagged for wait in one.waits]
    return [
        *(rough(count / statistics.median(one.seconds for one in side)) for side in (tagged, empty)),
        f"{statistics.median(shares):.2f}",
        f"{rough(1000 * statistics.quantiles(waits, n=100)[-1])} ms",
        f"{sum(one.failures for one in tagged + empty):,}",
        f"{memory[0]:.0f} MiB",
        f"{memory[-1]:.0f} MiB",
    ]


@benchmark.table(
    RESULTS,
    "Under load",
    [
        "Text",
        "Requests a second",
        "Of `/health`",
        "Ratio",
        "99% within",
        "Failed",
        "Memory at first",
        "At last",
    ],
)
def load(flags: argparse.Namespace) -> Rows:
    """Sixteen clients on the same machine send 50,000 requests of one sentence each to a model of NCBI
    disease. They do so in ten rounds, which alternate with as many requests to `/health`, a route that does
    nothing. Rates are medians of the rounds. A request fails unless its answer is that of `tag_text`, byte
    for byte. The server's memory is read after the first round and the last.
    """
    tagger = crfdm.train(corpus("ncbi"))
    cases = {"The same sentence of 11 tokens": [SENTENCE]}
    cases["NCBI's test sentences, of 26 tokens on average"] = list(
        map(" ".join, corpus("ncbi", "test").tokens)
    )
    with tempfile.TemporaryDirectory() as folder:
        tagger.save(model := Path(folder, "ncbi.crf"))
        for name, texts in cases.items():
            exchanges = [tagging(tagger, text) for text in texts]
            with running(model) as server:
                yield [name, *asyncio.run(loaded(*server, exchanges, flags))]


if __name__ == "__main__":
    benchmark.main()
