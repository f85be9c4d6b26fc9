"""Whole processes on CoNLL-2000 with CRF++'s chunking template, beside the peers. Use an idle machine."""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import CRFPP_TEMPLATE, column_text, data_path
from benchmarks.figures import ratio, rough
from benchmarks.pages import MEASUREMENTS, RESULTS, Benchmark, Rows
from benchmarks.processes import Cost, measure

CRFDM = [sys.executable, "-m", "crfdm"]
CRFSUITE = [sys.executable, "-m", "benchmarks.crfsuite_peer"]
RELEASE = "331995f"
COST = ("Seconds", "Memory, MiB")

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--sentences", type=int, help="use only this many of the corpus")


class Tool(NamedTuple):
    """In its commands, TEXT, TEMPLATE and MODEL stand for those files."""

    trainer: str
    train: list[str]
    tag: list[str]
    copies_to_tag: int = 10


CRFSUITE_TAG = [*CRFSUITE, "tag", "TEXT", "MODEL"]
SLOW_CRFSUITE = "CRFsuite, by default"
TOOLS = {
    "crfdm": Tool(
        "its default",
        [*CRFDM, "train", "TEXT", "-t", "TEMPLATE", "-o", "MODEL"],
        [*CRFDM, "tag", "-m", "MODEL", "TEXT"],
    ),
    "CRFsuite": Tool("10 epochs of `pa`", [*CRFSUITE, "train", "TEXT", "MODEL", "pa"], CRFSUITE_TAG),
    SLOW_CRFSUITE: Tool("`lbfgs`", [*CRFSUITE, "train", "TEXT", "MODEL", "lbfgs"], CRFSUITE_TAG),
    "CRF++": Tool(
        "5 epochs of MIRA",
        ["crf_learn", "-a", "MIRA", "-m", "5", "TEMPLATE", "TEXT", "MODEL"],
        ["crf_test", "-m", "MODEL", "TEXT"],
        copies_to_tag=1,
    ),
    "Wapiti": Tool(
        "5 epochs of `sgd-l1`",
        ["wapiti", "train", "-a", "sgd-l1", "-i", "5", "-c", "-p", "TEMPLATE", "TEXT", "MODEL"],
        ["wapiti", "label", "-m", "MODEL", "TEXT"],
    ),
}


class Workspace:
    """The texts and models that the tables share, so that each tool is trained once."""

    def __init__(self, sentences: int | None) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        self.folder, self._text = Path(self._scratch.name), column_text("train", sentences)
        self.tokens = sum(map(bool, self._text.splitlines()))
        self.test, self.sentence = self.folder / "test", self.folder / "sentence"
        self.test.write_bytes(column_text("test", sentences))
        self.sentence.write_bytes(column_text("train", 1))
        self._trained: dict[str, Cost] = {}
        for command in (TOOLS["crfdm"].train, TOOLS["crfdm"].tag):  # compiles any kernels that are missing
            measure(*self.filled(command, self.copies(1), "spare"))

    def copies(self, count: int) -> Path:
        path = self.folder / f"{count} copies"
        if not path.exists():
            with path.open("wb") as file:
                file.writelines([self._text] * count)
        return path

    def filled(self, command: list[str], text: Path, model: str) -> list[object]:
        files = {"TEXT": text, "TEMPLATE": data_path(CRFPP_TEMPLATE), "MODEL": self.folder / model}
        return [files.get(word, word) for word in command]

    def train(self, name: str) -> Cost:
        if name not in self._trained:
            command = self.filled(TOOLS[name].train, self.copies(1), name)
            self._trained[name] = measure(*command, runs=_runs(name))
        return self._trained[name]

    def tagging(self, name: str, text: Path) -> list[object]:
        """The command, once its model has been trained."""
        self.train(name)
        return self.filled(TOOLS[name].tag, text, name)

    def f1(self, name: str) -> float:
        measure(*self.tagging(name, self.test), output=self.folder / "tagged")
        measure(*CRFDM, "eval", "--json", self.folder / "tagged", output=self.folder / "scores")
        return 100 * json.loads((self.folder / "scores").read_text())["f1"]


_workspace = cache(Workspace)


def _runs(name: str) -> int:
    return 5 if name == "crfdm" else 1


def _installed() -> list[str]:
    return [name for name, tool in TOOLS.items() if shutil.which(tool.train[0])]


def _taggers() -> list[str]:
    return [name for name in _installed() if name != SLOW_CRFSUITE]


def _cells(cost: Cost) -> list[str]:
    return [rough(cost.seconds), f"{cost.mebibytes:,.0f}"]


@benchmark.table(
    RESULTS, "Training", ["Tool", "Trainer", *COST, "F1", "File, MB", "Time, as a multiple of crfdm's"]
)
def training(flags: argparse.Namespace) -> Rows:
    """Each tool trains on the 212,000 tokens of CoNLL-2000 with CRF++'s chunking template, and its whole
    process is timed. crfdm's figures are medians of five runs, and a peer runs once. CRFsuite is
    python-crfsuite with features built in plain Python, and `pa` is its quickest trainer. CRF++ and Wapiti
    are run if they are on the `PATH`, with a short run of an online trainer in place of their slower default.
    """
    space = _workspace(flags.sentences)
    for name in _installed():
        cost = space.train(name)
        multiple = ratio(cost.seconds / space.train("crfdm").seconds)
        size = rough((space.folder / name).stat().st_size / 1e6)
        yield [name, TOOLS[name].trainer, *_cells(cost), f"{space.f1(name):.2f}", size, multiple]


@benchmark.table(
    RESULTS, "Tagging", ["Tool", "Million tokens", *COST, "Time a token, as a multiple of crfdm's"]
)
def tagging(flags: argparse.Namespace) -> Rows:
    """Each tool tags copies of that corpus with the model that it trained. crfdm uses every core, and the
    peers use one.
    """
    space, paces = _workspace(flags.sentences), {}
    for name in _taggers():
        copies = TOOLS[name].copies_to_tag
        cost = measure(*space.tagging(name, space.copies(copies)), runs=_runs(name))
        paces[name] = cost.seconds / copies
        yield [name, rough(copies * space.tokens / 1e6), *_cells(cost), ratio(paces[name] / paces["crfdm"])]


@benchmark.table(RESULTS, "Starting", ["Work", *COST, "Time, as a multiple of the first row's"])
def start(flags: argparse.Namespace) -> Rows:
    """Each figure is the median of 15 whole processes, which take turns."""
    space = _workspace(flags.sentences)
    commands: dict[str, list[object]] = {"Python imports NumPy": [sys.executable, "-c", "import numpy"]}
    commands |= {f"{name} tags one sentence": space.tagging(name, space.sentence) for name in _taggers()}
    rounds = [[measure(*command) for command in commands.values()] for _ in range(15)]
    costs = [Cost.median(own) for own in zip(*rounds, strict=True)]
    for work, cost in zip(commands, costs, strict=True):
        yield [work, *_cells(cost), f"{cost.seconds / costs[0].seconds:.1f}"]


@benchmark.table(MEASUREMENTS, "The first run", ["Kernels", "Seconds", "Times as long"])
def compiling(flags: argparse.Namespace) -> Rows:
    """`train` learns 500 sentences with the default template, and `tag` labels them. Each figure is the
    median of three runs of the two together.
    """
    space = _workspace(flags.sentences)
    text, model = space.folder / "few", space.folder / "spare"
    text.write_bytes(column_text("train", min(flags.sentences or 500, 500)))

    def two_runs() -> list[float]:
        commands = ("train", text, "-o", model), ("tag", "-m", model, text)
        with tempfile.TemporaryDirectory() as kernels:
            return [
                sum(measure(*CRFDM, *words, NUMBA_CACHE_DIR=kernels).seconds for words in commands)
                for _ in range(2)
            ]

    cold, warm = map(statistics.median, zip(*(two_runs() for _ in range(3)), strict=True))
    yield ["Compiled before", rough(warm), 1]
    yield ["None compiled", rough(cold), ratio(cold / warm)]


@benchmark.table(MEASUREMENTS, "The demo with nothing compiled", ["Version", "Seconds", "Times as long"])
def demo(flags: argparse.Namespace) -> Rows:
    """`crfdm demo` starts with an empty cache, in this checkout and in the last release, which git provides.
    Each figure is the median of three runs, which take turns.
    """
    checkout = Path(__file__).parents[1]

    def seconds(tree: Path | str) -> float:
        with tempfile.TemporaryDirectory() as kernels:
            command = sys.executable, "-P", "-m", "crfdm", "demo"
            return measure(*command, NUMBA_CACHE_DIR=kernels, PYTHONPATH=str(tree)).seconds

    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=checkout)
        subprocess.run(["tar", "-x"], input=archive, cwd=release, check=True)
        rounds = [(seconds(checkout), seconds(release)) for _ in range(3)]
    ours, earlier = map(statistics.median, zip(*rounds, strict=True))
    yield ["This one", rough(ours), 1]
    yield [RELEASE, rough(earlier), f"{earlier / ours:.1f}"]


@benchmark.table(MEASUREMENTS, "More text and more threads", ["Work", "Million tokens", "Threads", *COST])
def growth(flags: argparse.Namespace) -> Rows:
    """crfdm trains on ten copies of CoNLL-2000 and tags a hundred, with CRF++'s template."""
    space = _workspace(flags.sentences)
    tag = space.tagging("crfdm", space.copies(100))
    train = space.filled(TOOLS["crfdm"].train, space.copies(10), "spare")
    jobs = ("Tagging", tag, 100, 1), ("Tagging", tag, 100, 2), ("Training", train, 10, 2)
    for work, command, copies, threads in jobs:
        cost = measure(*command, "--threads", threads)
        yield [work, rough(copies * space.tokens / 1e6), threads, *_cells(cost)]


@benchmark.table(MEASUREMENTS, "Scoring and converting", ["Command", "Million tokens", *COST])
def scoring(flags: argparse.Namespace) -> Rows:
    """crfdm scores and converts its own output for one copy of the corpus, and for ten."""
    space = _workspace(flags.sentences)
    for words in (["eval"], ["eval", "--errors"], ["convert", "--scheme", "BILOU"]):
        for copies in (1, 10):
            measure(*space.tagging("crfdm", space.copies(copies)), output=space.folder / "tagged")
            cost = measure(*CRFDM, *words, space.folder / "tagged")
            yield [f"`{' '.join(words)}`", rough(copies * space.tokens / 1e6), *_cells(cost)]


if __name__ == "__main__":
    benchmark.main()
