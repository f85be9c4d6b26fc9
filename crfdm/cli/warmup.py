"""Compile the kernels ahead of time, for a container image or a read-only install.

They are kept inside the package if it is writable, or else in the user's cache folder, or in
NUMBA_CACHE_DIR if that is set. They suit this machine's processor: to share them between different
ones, set NUMBA_CPU_NAME=generic both now and when running.
"""

import argparse
import logging
import os
import random
import tempfile
import warnings
from contextlib import chdir, redirect_stdout
from pathlib import Path

import crfdm
from crfdm import jit
from crfdm.base import log
from crfdm.cli.main import command_parser
from crfdm.tagger import ALGORITHMS

EXAMPLES = """\
  crfdm warmup
  NUMBA_CACHE_DIR=/opt/kernels crfdm warmup --only tagger
"""

# Each group's jobs, under the names that `jit.expect` takes.
GROUPS = {
    "tagger": ("demo", "train", "tag", "nbest", "variants"),
    "trainers": ("trainers",),
    "estimators": ("estimators",),
}

# Small jobs that between them call every kernel, and so compile it.
_TRAIN = "train train.conll -o model --epochs 2"
_COMMANDS = {
    "demo": ["demo"],
    "train": [f"{_TRAIN} --dev dev.conll"],
    "tag": ["tag -m model test.conll -o out", "tag -m model --text text.txt -o out"],
    "nbest": [
        "tag -m model --text text.txt -o out --format jsonl",
        "tag -m model test.conll -o out --nbest 2 --marginals --confidence",
    ],
    "variants": [
        f"{_TRAIN} --init model",
        "train records.conll -o model --epochs 1",
        "tag -m model --text text.txt -o out.csv",
        f"{_TRAIN} --vectors vectors.txt",
        "tag -m model test.conll -o out",
    ],
    "trainers": [
        *(f"{_TRAIN} --algorithm {algorithm}" for algorithm in ALGORITHMS),
        *(
            f"{_TRAIN} --unlabeled test.conll --adapt mmd --mmd-form {form} --mmd-weight 1"
            for form in ("block", "paper")
        ),
        f"{_TRAIN} --unlabeled test.conll --unlabeled dev.conll",
        f"{_TRAIN} --weak dev.conll",
        f"{_TRAIN} --template edges",
        "train documents.conll -o model --epochs 1",
        "tag -m model documents.conll -o out",
        "train classes.conll -o model --epochs 1",
        *(
            f"crf_learn -m 2 -a {algorithm} template dev.conll model"
            for algorithm in ("CRF-L1", "MIRA", "CRF")
        ),
        "crf_test -m model -v2 -n2 -o out test.conll",
        "crf_test -m model -o out test.conll",
    ],
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--only",
        choices=GROUPS,
        help="tagger: default training and tagging; trainers: other algorithms, CRF++'s commands and "
        "adaptation; estimators: the scikit-learn classes",
    )


def run(arguments: argparse.Namespace) -> None:
    groups = [arguments.only] if arguments.only else GROUPS
    if folder := os.environ.get("NUMBA_CACHE_DIR"):  # The jobs run in another folder.
        os.environ["NUMBA_CACHE_DIR"] = os.fspath(Path(folder).absolute())
    jit.expect(*(job for group in groups for job in GROUPS[group]))
    for group in groups:
        log.info("compiling for the %s", group)
        warm_up(group)
    log.info("ready")


def warm_up(group: str) -> None:
    """Run one group's jobs quietly, in a folder of their own."""
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings(action="ignore"):
            for job in GROUPS[group]:
                run_job(job)
    finally:
        log.setLevel(level)


def run_job(job: str) -> None:
    if job == "estimators":
        _fit_estimators()
    else:
        _run_commands(["demo --save .", *_COMMANDS[job]])
    if job == "nbest":  # One short text from Python has kernels of its own.
        crfdm.load("model").tag_text("Ada ran off.")


def _run_commands(commands: list[str]) -> None:
    Path("template").write_text("U:%x[0,0]\nB\n")
    Path("edges").write_text("U:%x[0,0]\nB:%shape[0,0]\n")
    Path("documents.conll").write_text(
        "-DOCSTART- O\n\nAda B-PER\nran O\noff O\n\nAda B-PER\nsat O\ndown O\n\n" * 3
    )
    Path("records.conll").write_text("12 B-number\nElm B-street\nRoad I-street\n\n" * 12)
    Path("classes.conll").write_text(
        "".join(f"w{n} C{n % 9}|{n}\n" + "\n" * (n % 5 == 0) for n in range(200))
    )
    Path("vectors.txt").write_text("the 1 0\nin 0 1\nof 1 1\n")
    with Path("printed").open("w") as printed, redirect_stdout(printed):
        for command in commands:
            name, *words = command.split()
            arguments = command_parser(name).parse_args(words)
            arguments.run(arguments)


def _fit_estimators() -> None:
    sentences, labels = [[{"word": "a"}, {"word": "b"}]], [["P", "Q"]]
    for algorithm, c1 in (("lbfgs", None), ("lbfgs", 0.1), ("l2sgd", None), ("ap", None)):
        crf = crfdm.CRF(algorithm, c1=c1, max_iterations=2).fit(sentences, labels)
    crf.predict(sentences)
    crf.predict_marginals(sentences)
    crf.size_  # noqa: B018  (it writes the model in CRFsuite's format)
    normal = random.Random(0).gauss
    rows = [[normal() for _ in range(3)] for _ in range(40)]
    signs = [[int(value > 0) for value in row] for row in rows]
    crfdm.TransductiveClassifier().fit(rows, [row[0] for row in signs], rows).predict(rows)
    crfdm.MultiLabelCRF().fit(rows, signs, rows).predict(rows)
