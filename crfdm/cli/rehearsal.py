"""Small jobs that between them call every kernel, and so compile it."""

import logging
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path

import numpy as np

from crfdm.base.progress import log
from crfdm.cli.main import command_parser
from crfdm.tagger.trainers import ALGORITHMS

_TRAIN = "train train.conll -o model --epochs 2"
_COMMANDS = {
    "tagger": [
        f"{_TRAIN} --dev dev.conll",
        "tag -m model test.conll -o out --nbest 2 --marginals --confidence",
        f"{_TRAIN} --vectors vectors.txt",
        "tag -m model test.conll -o out",
    ],
    "trainers": [
        *(f"{_TRAIN} --algorithm {algorithm}" for algorithm in ALGORITHMS),
        *(
            f"{_TRAIN} --unlabeled test.conll --adapt mmd --mmd-form {form} --mmd-weight 1"
            for form in ("block", "paper")
        ),
        f"{_TRAIN} --unlabeled test.conll",
        *(
            f"crf_learn -m 2 -a {algorithm} template dev.conll model"
            for algorithm in ("CRF-L1", "MIRA", "CRF")
        ),
        "crf_test -m model -v2 -n2 -o out test.conll",
        "crf_test -m model -o out test.conll",
    ],
}


def rehearse(part: str) -> None:
    """Run one part's jobs quietly, in a folder of their own."""
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings(action="ignore"):
            if part == "estimators":
                _fit_estimators()
            else:
                _run_commands(["demo --save .", *_COMMANDS[part]])
    finally:
        log.setLevel(level)


@contextmanager
def compiling_sgd_beside() -> Iterator[None]:
    """Have another process put the slowest kernel into the cache, since numba compiles on one core."""
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        yield


def _take_one_sgd_step() -> None:
    from crfdm.tagger.learning.problem import Problem, Settings, Targets
    from crfdm.tagger.potentials import Batch, Grammar, SparseRows, Weights
    from crfdm.tagger.trainers.sgd import AveragedSgd

    batch = Batch(np.arange(2), SparseRows.none(), SparseRows.none(), np.empty((1, 0), np.float32))
    targets = Targets.of(np.zeros(1, np.int32), 1, 1)
    AveragedSgd(Problem(batch, targets, Grammar.free(1), Weights.zeros(1, 0)), Settings()).epoch()


def _run_commands(commands: list[str]) -> None:
    Path("template").write_text("U:%x[0,0]\nB\n")
    Path("vectors.txt").write_text("the 1 0\nin 0 1\nof 1 1\n")
    with Path("printed").open("w") as printed, redirect_stdout(printed):
        for command in commands:
            name, *words = command.split()
            arguments = command_parser(name).parse_args(words)
            arguments.run(arguments)


def _fit_estimators() -> None:
    from crfdm.compat.crfsuite.estimator import CRF
    from crfdm.linear.estimators import TransductiveClassifier
    from crfdm.multilabel.estimator import MultiLabelCRF

    sentences, labels = [[{"word": "a"}, {"word": "b"}]], [["P", "Q"]]
    for algorithm, c1 in (("lbfgs", None), ("lbfgs", 0.1), ("l2sgd", None), ("ap", None)):
        crf = CRF(algorithm, c1=c1, max_iterations=2).fit(sentences, labels)
    crf.predict(sentences)
    crf.predict_marginals(sentences)
    crf.size_  # noqa: B018  (it writes the model in CRFsuite's format)
    rows = np.random.default_rng(0).normal(size=(40, 3))
    TransductiveClassifier().fit(rows, rows[:, 0] > 0, rows).predict(rows)
    MultiLabelCRF().fit(rows, (rows > 0).astype(int), rows).predict(rows)


if __name__ == "__main__":
    _take_one_sgd_step()
