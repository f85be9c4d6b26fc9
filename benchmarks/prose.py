"""From a file of real prose to JSON, in whole processes, beside CRFsuite and spaCy. Use an idle machine."""

import argparse
import gzip
import json
import string
import sys
import tempfile
from functools import cache
from pathlib import Path

import crfdm
from benchmarks import crfsuite_entities
from benchmarks.common import data_path, dutch
from benchmarks.figures import ratio, rough
from benchmarks.pages import MEASUREMENTS, RESULTS, Benchmark, Rows
from benchmarks.processes import Cost, measure

PYTHON = [sys.executable, "-m"]
ROUNDS, PEERS_SHARE = 5, 10

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--articles", type=int, help="use only this many of the articles")


class Workspace:
    def __init__(self, articles: int | None) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        with gzip.open(data_path("corpora/wikipedia/leads.jsonl.gz"), "rt", encoding="utf-8") as records:
            self.lines = [" ".join(json.loads(one)["text"].splitlines()) + "\n" for one in records][:articles]
        self.model = self.folder / "model.crf"
        crfdm.train(dutch("train")).save(self.model)
        self.text = self.written("text", self.lines)
        measure(*self.tagging(self.text))  # compiles any kernels that are missing

    def written(self, name: str, lines: list[str]) -> Path:
        (self.folder / name).write_text("".join(lines), "utf-8")
        return self.folder / name

    def tagging(self, text: Path, *flags: object) -> list[object]:
        return [*PYTHON, "crfdm", "tag", "-m", self.model, "--text", "--format", "jsonl", text, *flags]


_workspace = cache(Workspace)


def _tokens(lines: list[str]) -> int:
    return sum(len(crfsuite_entities.TOKEN.findall(line)) for line in lines)


@benchmark.table(
    RESULTS,
    "From a file of prose to JSON",
    [
        "Tool",
        "Million tokens",
        "Seconds",
        "Memory, MiB",
        "Tokens a second",
        "Time a token, as a multiple of crfdm's",
    ],
)
def tagging(flags: argparse.Namespace) -> Rows:
    """Each tool learns Dutch CoNLL-2002, and tags the openings of 15,000 articles of Wikipedia, one on each
    line, as a whole process. The peers tag a tenth of them, on one thread. crfdm has no flags, so it reads
    each article twice and gives every entity's confidence. CRFsuite is python-crfsuite with a regular
    expression for tokens, and nearly crfdm's features built in plain Python. spaCy has the settings of
    `spacy init config --pipeline ner --optimize efficiency`, and trains for only 200 steps, since only its
    speed is measured. crfdm's and CRFsuite's figures are medians of five runs, which take turns.
    """
    from benchmarks import spacy_peer

    space, training = _workspace(flags.articles), dutch("train")
    some = space.lines[::PEERS_SHARE]
    sample, peer = space.written("sample", some), space.folder / "crfsuite"
    crfsuite_entities.train(training.tokens, training.labels, peer)
    spacy_peer.trained("nl", training, dutch("dev")[:200], space.folder, "--training.max_steps 200")
    commands = {
        "crfdm, two threads": (space.lines, space.tagging(space.text, "--threads", 2)),
        "crfdm, one thread": (space.lines, space.tagging(space.text, "--threads", 1)),
        "CRFsuite": (some, [*PYTHON, "benchmarks.crfsuite_entities", sample, peer]),
    }
    rounds = [[measure(*command) for _, command in commands.values()] for _ in range(ROUNDS)]
    costs = [Cost.median(own) for own in zip(*rounds, strict=True)]
    rows = [(name, lines, cost) for (name, (lines, _)), cost in zip(commands.items(), costs, strict=True)]
    rows.append(
        ("spaCy", some, measure(*PYTHON, "benchmarks.spacy_entities", sample, space.folder / "model-best"))
    )
    best = _tokens(space.lines) / costs[0].seconds
    for name, lines, (seconds, memory) in rows:
        tokens = _tokens(lines)
        pace = tokens / seconds
        yield [name, rough(tokens / 1e6), rough(seconds), f"{memory:,.0f}", rough(pace), ratio(best / pace)]


@benchmark.table(MEASUREMENTS, "Ever new words", ["Million tokens", "Seconds", "Memory, MiB"])
def growth(flags: argparse.Namespace) -> Rows:
    """crfdm tags [that prose](results.md#from-a-file-of-prose-to-json) to JSON, and then ten copies of it.
    Each copy has its small letters moved on in the alphabet by another number of places, so nearly all its
    words are new.
    """
    space, letters = _workspace(flags.articles), string.ascii_lowercase
    for copies in (1, 10):
        shifts = (str.maketrans(letters, letters[n:] + letters[:n]) for n in range(copies))
        text = space.written("copies", ["".join(space.lines).translate(shift) for shift in shifts])
        seconds, memory = measure(*space.tagging(text))
        yield [rough(copies * _tokens(space.lines) / 1e6), rough(seconds), f"{memory:,.0f}"]


if __name__ == "__main__":
    benchmark.main()
