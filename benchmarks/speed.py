"""Whole processes on CoNLL-2000 with CRF++'s chunking template, beside the peers, on an idle machine."""

import argparse
import gzip
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import CORPORA, data_path, print_table

CRFDM = [sys.executable, "-m", "crfdm"]
PEER = [sys.executable, "-m", "benchmarks.crfsuite_peer"]
TOKENS = 211_727
Rows = Iterator[list[str]]


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(*command: object, runs: int = 1, output: Path | str = os.devnull, **environment: str) -> Cost:
    """The median wall time and peak resident memory."""
    costs = []
    for _ in range(runs):
        with Path(output).open("wb") as sink:
            start = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)), stdout=sink, stderr=subprocess.DEVNULL, env=os.environ | environment
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = time.perf_counter() - start, status
        if status:
            raise SystemExit(f"failed: {' '.join(map(str, command))}")
        costs.append((seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)))
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder, self.template = folder, data_path("corpora/crfpp/chunking/template")
        splits = CORPORA["conll2000"]
        text = gzip.decompress(data_path(splits.train).read_bytes())
        for copies in (1, 10, 100):
            with (folder / f"x{copies}").open("wb") as file:
                file.writelines([text] * copies)
        (folder / "test").write_bytes(gzip.decompress(data_path(splits.test).read_bytes()))
        (folder / "one").write_bytes(text[: text.index(b"\n\n") + 2])
        self.model, self.peer_model = folder / "model", folder / "peer"
        self.train("x1")
        self.tag("one")

    def train(self, data: str, *flags: object, runs: int = 1, model: str = "model") -> Cost:
        return measure(
            *CRFDM,
            "train",
            self.folder / data,
            "-t",
            self.template,
            "-o",
            self.folder / model,
            *flags,
            runs=runs,
        )

    def tag(self, data: str, *flags: object, runs: int = 1) -> Cost:
        return measure(*CRFDM, "tag", "-m", self.model, self.folder / data, *flags, runs=runs)

    def f1(self, *tag_command: object) -> str:
        measure(*tag_command, output=self.folder / "tagged")
        measure(*CRFDM, "eval", "--json", self.folder / "tagged", output=self.folder / "scores")
        return f"F1 {100 * json.loads((self.folder / 'scores').read_text())['f1']:.2f}"

    def against_crfsuite(self, algorithms: list[str]) -> Rows:
        folder = self.folder
        ours = self.train("x1", runs=5)
        f1 = self.f1(*CRFDM, "tag", "-m", self.model, folder / "test")
        for algorithm in algorithms:
            theirs = measure(*PEER, "train", folder / "x1", self.peer_model, algorithm)
            peer_f1 = self.f1(*PEER, "tag", folder / "test", self.peer_model)
            yield [
                f"Train; the peer with `{algorithm}`",
                f"{ours}, {f1}",
                f"{theirs}, {peer_f1}",
                ratio(theirs, ours),
            ]
        for name, data, runs in (("Tag 2.1 million tokens", "x10", 1), ("Tag one sentence", "one", 9)):
            ours, theirs = (
                self.tag(data, runs=9),
                measure(*PEER, "tag", folder / data, self.peer_model, runs=runs),
            )
            yield [name, str(ours), str(theirs), ratio(theirs, ours)]

    def against_itself(self) -> Rows:
        def row(name: str, first: Cost, second: Cost, result: str | None = None) -> list[str]:
            return [name, str(first), str(second), result or ratio(first, second)]

        yield row(
            "Tag one sentence; `import numba`",
            self.tag("one", runs=9),
            measure(sys.executable, "-c", "import numba", runs=9),
        )
        one, two = (self.tag("x100", "--threads", threads, runs=3) for threads in (1, 2))
        yield row("Tag 21 million tokens: one thread; two", one, two)
        less = self.tag("x10", "--threads", 2, runs=3)
        yield row(
            "Tag 21 million tokens; 2.1 million",
            two,
            less,
            f"{two.megabytes / less.megabytes:.2f} × the memory",
        )
        self.train("one", "--algorithm", "lbfgs", model="other")
        flags = ("--algorithm", "lbfgs", "--epochs", 100, "--threads")
        one, two = (self.train("x1", *flags, threads, model="other") for threads in (1, 2))
        yield row("100 L-BFGS iterations: one thread; two", one, two)
        more, less = (self.train(data, model="other") for data in ("x10", "x1"))
        each = (more.megabytes - less.megabytes) * 2**20 / (9 * TOKENS)
        yield row(
            "Train on 2.1 million tokens; 0.21 million",
            more,
            less,
            f"{ratio(more, less)}; {each:.0f} bytes a further token",
        )
        cold, warm = (measure(*CRFDM, "demo", NUMBA_CACHE_DIR=str(self.folder / "cache")) for _ in range(2))
        yield row("`crfdm demo`: first run; second", cold, warm)

    def against_others(self) -> Rows:
        folder, model = self.folder, self.folder / "other"
        commands = {
            "CRF++": (["crf_learn", self.template, folder / "x1", model], ["crf_test", "-m", model]),
            "Wapiti": (
                ["wapiti", "train", "-p", self.template, folder / "x1", model],
                ["wapiti", "label", "-m", model],
            ),
        }
        for name, (train, tag) in commands.items():
            if shutil.which(str(train[0])) is None:
                yield [name, "not on the PATH", "", ""]
                continue
            trained, tagged = measure(*train), measure(*tag, folder / "x10")
            ratios = f"{ratio(trained, self.train('x1'))}; {ratio(tagged, self.tag('x10'))}"
            yield [name, f"{trained}, {self.f1(*tag, folder / 'test')}", str(tagged), ratios]


def ratio(slower: Cost, faster: Cost) -> str:
    return f"{slower.seconds / faster.seconds:.2f} ×"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("crfsuite", "itself", "others"), help="one of the three tables")
    parser.add_argument("--quick", action="store_true", help="leave out CRFsuite's slow L-BFGS")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        tables = {
            "crfsuite": (
                ["Work", "crfdm", "python-crfsuite", "crfdm's speed"],
                bench.against_crfsuite(["pa"] if arguments.quick else ["lbfgs", "pa"]),
            ),
            "itself": (["Work", "First", "Second", "First over second"], bench.against_itself()),
            "others": (["Peer", "Train", "Tag 2.1 million tokens", "crfdm's speed"], bench.against_others()),
        }
        for name in [arguments.only] if arguments.only else tables:
            print_table(*tables[name])
