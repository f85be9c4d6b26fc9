"""crfdm beside the tools that it replaces: CRF++'s recorded results, and sklearn-crfsuite run here.

python -m benchmarks.peers [crfpp] [lbfgs] [online] [speed]
"""

import argparse
import gzip
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import sklearn_crfsuite

import crfdm
from benchmarks.common import CORPORA, data_path, mean_and_spread, print_table
from crfdm.base.threads import thread_count
from crfdm.utils import flatten

Rows = Iterator[list[object]]
ONLINE = ("l2sgd", "ap", "pa", "arow")
PROBABILITY = re.compile(rb"\d\.\d{6}")


def token_features(words: list[str], tags: list[str], t: int) -> dict[str, Any]:
    """The usual hand-written kind: a token's word, endings, case and tag, and some of its neighbours'."""
    word = words[t]
    features = {"bias": 1.0, "last3": word[-3:], "last2": word[-2:], "digit": word.isdigit()}
    for side, near in (("", t), ("-1:", t - 1), ("+1:", t + 1)):
        if 0 <= near < len(words):
            word, tag = words[near], tags[near]
            found = {
                "lower": word.lower(),
                "title": word.istitle(),
                "upper": word.isupper(),
                "tag": tag,
                "tag2": tag[:2],
            }
            features |= {sys.intern(side + name): value for name, value in found.items()}
        else:
            features[sys.intern(side + "edge")] = True
    return features


@cache
def conll2000(split: str) -> tuple[list[list[dict[str, Any]]], list[list[str]]]:
    corpus = crfdm.read(data_path(getattr(CORPORA["conll2000"], split)))
    sentences = zip(*(column.split(corpus.offsets) for column in corpus.columns), strict=True)
    return [
        [token_features(words, tags, t) for t in range(len(words))] for words, tags in sentences
    ], corpus.labels


def command(*words: object) -> bytes:
    return subprocess.run(
        [sys.executable, "-m", "crfdm", *map(str, words)], check=True, capture_output=True
    ).stdout


def crfpp_rows(folder: Path) -> Rows:
    root = data_path("corpora/crfpp")
    for name, case in json.loads((root / "expected.json").read_text())["cases"].items():
        log = command(
            *case["command"].split()[:-3], root / case["template"], root / case["train"], folder / "model"
        ).decode()
        weights = int(re.findall(r"Number of features: +(\d+)", log)[0])
        objectives = [float(number) for number in re.findall(r"obj=(\S+)", log)]
        gaps = []
        for path, words in case.get("outputs", {}).items():
            (folder / "theirs").write_bytes(gzip.decompress((root / case["binary_model"]).read_bytes()))
            texts = (
                command(*words.split()[:-2], folder / "theirs", root / case["test20"]),
                (root / path).read_bytes(),
            )
            gaps += abs(np.subtract(*(np.array(PROBABILITY.findall(text), float) for text in texts))).tolist()
        yield [
            name,
            f"{weights:,} / {case['num_features']:,}",
            f"{objectives[-1]:.5f} / {case['final_objective']:.5f}",
            f"{abs(objectives[-1] / case['final_objective'] - 1):.0e}",
            f"{max(gaps):.0e}" if gaps else "",
        ]


def entity_f1(crf: Any) -> float:
    sentences, labels = conll2000("test")
    return 100 * crfdm.score(labels, [list(path) for path in crf.predict(sentences)]).f1


def lbfgs_rows(iterations: int) -> Rows:
    for arguments in ({}, {"c1": 0.1, "c2": 0.1, "all_possible_transitions": True}):
        both = [
            cls(max_iterations=iterations, **arguments).fit(*conll2000("train"))
            for cls in (crfdm.CRF, sklearn_crfsuite.CRF)
        ]
        ours, theirs = (crf.training_log_.last_iteration["loss"] for crf in both)
        equal = np.mean(np.equal(*(flatten(crf.predict(conll2000("test")[0])) for crf in both)))
        yield [
            ", ".join(f"{name}={value}" for name, value in arguments.items()) or "defaults",
            f"{ours:.1f} / {theirs:.1f}",
            f"{abs(ours / theirs - 1):.0e}",
            f"{equal:.2%}",
        ]


def online_rows(epochs: int, runs: int) -> Rows:
    """The peer takes no seed, but shuffles differently each time that it runs in a process."""
    for algorithm in ONLINE:
        ours = [
            entity_f1(crfdm.CRF(algorithm, max_iterations=epochs, random_state=run).fit(*conll2000("train")))
            for run in range(runs)
        ]
        theirs = [
            entity_f1(sklearn_crfsuite.CRF(algorithm, max_iterations=epochs).fit(*conll2000("train")))
            for _ in range(runs)
        ]
        difference = statistics.fmean(ours) - statistics.fmean(theirs)
        yield [algorithm, mean_and_spread(ours, 2), mean_and_spread(theirs, 2), f"{difference:+.2f}"]


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def speed_rows(iterations: int, epochs: int) -> Rows:
    def row(work: str, ours: float, theirs: float) -> list[object]:
        return [work, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f} ×"]

    train, test = conll2000("train"), conll2000("test")[0]
    for algorithm in ("lbfgs", *ONLINE):  # load the kernels
        crfdm.CRF(algorithm, max_iterations=2).fit(train[0][:50], train[1][:50]).predict(test[:5])
    peer = sklearn_crfsuite.CRF(max_iterations=iterations)
    theirs, training = seconds(peer.fit, *train), []
    for threads in sorted({1, thread_count()}):
        crf = crfdm.CRF(max_iterations=iterations, n_jobs=threads)
        work = f"`fit`, {iterations} L-BFGS iterations, {threads} thread{'s' * (threads > 1)}"
        yield row(work, seconds(crf.fit, *train), theirs)
        training.append(crf.training_log_.training_seconds)
    yield row(f"The iterations alone: {threads} threads against crfdm on 1", training[-1], training[0])
    for name, work in (
        ("predict", lambda model: model.predict(test)),
        ("predict_single", lambda model: list(map(model.predict_single, test))),
        ("predict_marginals", lambda model: model.predict_marginals(test)),
    ):
        yield row(f"`{name}`", *(min(seconds(work, model) for _ in range(3)) for model in (crf, peer)))
    for algorithm in ONLINE:
        models = (cls(algorithm, max_iterations=epochs) for cls in (crfdm.CRF, sklearn_crfsuite.CRF))
        yield row(
            f"`fit`, {epochs} epochs of `{algorithm}`", *(seconds(model.fit, *train) for model in models)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables", nargs="*", metavar="TABLE", help="crfpp, lbfgs, online or speed (default: all)"
    )
    parser.add_argument(
        "--iterations", type=int, default=100, help="of L-BFGS, on both sides; 0 runs to convergence"
    )
    parser.add_argument("--epochs", type=int, default=10, help="of the online trainers, on both sides")
    parser.add_argument("--runs", type=int, default=3, help="of each online trainer, for its F1")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tables = {
            "crfpp": (
                ["Case", "Weights: crfdm / CRF++", "Objective", "Relative gap", "`crf_test`: largest gap"],
                crfpp_rows(Path(folder)),
            ),
            "lbfgs": (
                ["Arguments", "Loss: crfdm / peer", "Relative gap", "Test labels equal"],
                lbfgs_rows(arguments.iterations),
            ),
            "online": (
                ["Algorithm", "F1, crfdm", "F1, peer", "Difference"],
                online_rows(arguments.epochs, arguments.runs),
            ),
            "speed": (
                ["Work", "crfdm, s", "Peer, s", "Speed"],
                speed_rows(arguments.iterations, arguments.epochs),
            ),
        }
        if unknown := set(arguments.tables) - set(tables):
            parser.error(f"there is no table {unknown.pop()}")
        for name in arguments.tables or tables:
            print_table(*tables[name])


if __name__ == "__main__":
    main()
