"""Test F1 with and without unlabelled text, which is the test text itself.

python -m benchmarks.adaptation [main] [shares] [small] [full] [halves] [cost] [--seeds N] [--splits N]
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

import crfdm
from benchmarks.common import CORPORA, data_path, mean_and_spread, print_table
from crfdm.tagger.adapt import Options
from crfdm.tagger.adapt.matching import MatchingSgd
from crfdm.tagger.learning.problem import Settings
from crfdm.tagger.run import TrainingRun
from crfdm.tagger.trainers import sgd
from crfdm.tagger.training import template_for

Task = tuple[crfdm.Corpus, crfdm.Corpus]

METHODS: dict[str, dict[str, Any]] = {
    "bias alone": {"adapt": "mmd", "mmd_weight": 1e-9},
    "mmd": {"adapt": "mmd"},
    "mmd, paper": {"adapt": "mmd", "mmd_form": "paper"},
    "constraints": {"adapt": "constraints"},
    "auto": {},
}


@cache
def corpus(name: str) -> Task:
    return crfdm.read(data_path(CORPORA[name].train)), crfdm.read(data_path(CORPORA[name].test))


@cache
def pooled(folder: str) -> crfdm.Corpus:
    files = [data_path(f"corpora/crfpp/{folder}/{part}.data.gz") for part in ("train", "test")]
    return crfdm.read(files, encoding="euc-jp" if folder == "JapaneseNE" else "utf-8")


def split(text: crfdm.Corpus, sentences: int, seed: int) -> Task:
    order = np.random.default_rng(seed).permutation(len(text))
    return text[np.sort(order[:sentences])], text[np.sort(order[sentences:])]


def sampled(name: str, sentences: int, seed: int) -> Task:
    train, test = corpus(name)
    return split(train, sentences, seed)[0], test


def thinned(task: Task, seed: int) -> Task:
    """The task without three quarters of the test sentences that have entities."""
    train, test = task
    bearing = np.flatnonzero([set(labels) != {"O"} for labels in test.labels])
    dropped = np.random.default_rng(seed).permutation(bearing)[: 3 * len(bearing) // 4]
    return train, test[np.delete(np.arange(len(test)), dropped)]


def true_shares(text: crfdm.Corpus) -> list[crfdm.Share]:
    """What a user who knows the text might give: each type's share, to within a tenth."""
    counts = Counter(label[2:] for labels in text.labels for label in labels if label != "O")
    shares = {kind: count / text.token_count for kind, count in counts.items()}
    return [crfdm.Share(kind, min=0.9 * share, max=1.1 * share) for kind, share in shares.items()]


def f1(task: Task, seed: int, method: str | None = None, **options: Any) -> float:
    train, test = task
    if method is not None:
        options |= {"constraints": true_shares(test)} if method == "auto, shares given" else METHODS[method]
        options["unlabeled"] = crfdm.Corpus(test.columns, test.offsets)
    return 100 * crfdm.score(test, crfdm.train(train, seed=seed, **options).tag(test)).f1


def row(name: str, tasks: list[Task], methods: list[str], **options: Any) -> list[str]:
    """Task n is trained with seed n. A cell is the mean F1 and spread, then the mean gain."""
    plain = [f1(task, seed, **options) for seed, task in enumerate(tasks)]
    cells = [name, mean_and_spread(plain)]
    for method in methods:
        scores = [f1(task, seed, method, **options) for seed, task in enumerate(tasks)]
        cells.append(f"{mean_and_spread(scores)} ({np.mean(scores) - np.mean(plain):+.1f})")
    return cells


def first_of_ncbi(seed: int) -> Task:
    return corpus("ncbi")[0][:270], corpus("ncbi")[1]


# Each table's methods, and for each row the task of a seed.
TABLES: dict[str, tuple[list[str], dict[str, Callable[[int], Task]]]] = {
    "main": (
        ["bias alone", "mmd", "constraints", "auto"],
        {"NCBI, first 270": first_of_ncbi, "WNUT-17": lambda seed: corpus("wnut")},
    ),
    "shares": (["auto, shares given"], {"NCBI, first 270": first_of_ncbi}),
    "small": (
        ["auto"],
        {
            "WNUT-17, 300 at random": lambda seed: sampled("wnut", 300, seed),
            "NCBI, 200 at random": lambda seed: sampled("ncbi", 200, seed),
            "Japanese NE, 200 at random": lambda seed: split(pooled("JapaneseNE"), 200, seed),
        },
    ),
    "full": (
        ["mmd", "auto"],
        {
            "NCBI": lambda seed: corpus("ncbi"),
            "NCBI, thinned": lambda seed: thinned(corpus("ncbi"), seed),
            "WNUT-17, thinned": lambda seed: thinned(corpus("wnut"), seed),
            "CoNLL-2000": lambda seed: corpus("conll2000"),
        },
    ),
}


def halves(methods: list[str], splits: int) -> Iterator[list[str]]:
    """The paper's two chain tasks, with CRF++'s templates."""
    for folder in ("basenp", "JapaneseNE"):
        tasks = [split(pooled(folder), len(pooled(folder)) // 2, seed) for seed in range(splits)]
        yield row(folder, tasks, methods, template=data_path(f"corpora/crfpp/{folder}/template"))


def epoch_costs() -> Iterator[list[object]]:
    """CPU time of an epoch with matching over one without, on halves of a training set."""
    for name in ("wnut", "ncbi", "conll2000"):
        labelled, pool = split(corpus(name)[0], len(corpus(name)[0]) // 2, 0)
        run = TrainingRun(labelled, template_for(labelled, None), Settings())
        run.add_attributes(pool)
        matching = MatchingSgd(run.problem, run.settings, run.encode(pool), Options("mmd"), 0.5)
        medians = []
        for epochs in (sgd.train(run.problem, run.settings), matching.epochs()):
            medians.append(np.median(np.diff([time.process_time() for _ in epochs])))
        yield [name, f"{medians[1] / medians[0]:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=[*TABLES, "halves"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--splits", type=int, default=10)
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    for name in arguments.tables:
        if name == "halves":
            methods = ["mmd, paper", "mmd", "auto"]
            print_table(["Halves of", "Supervised", *methods], halves(methods, arguments.splits))
        elif name == "cost":
            print_table(["Corpus", "An epoch with matching, in supervised epochs"], epoch_costs())
        else:
            methods, rows = TABLES[name]
            cells = (row(title, [*map(task, seeds)], methods) for title, task in rows.items())
            print_table(["Training text", "Supervised", *methods], cells)


if __name__ == "__main__":
    main()
