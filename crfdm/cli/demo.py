"""Train, tag and score on a small built-in corpus, offline."""

import argparse
import sys
from importlib.resources import as_file, files
from pathlib import Path

import crfdm
from crfdm import io, jit
from crfdm.base import CrfdmError, atomic_write, log

EXAMPLES = """\
  crfdm demo
  crfdm demo --save playground
"""

_CORPUS = files("crfdm") / "demo_corpus"
_FILES = ("train.conll", "dev.conll", "test.conll", "text.txt")
_SHOWN_LINES = 5

_CLOSING = """
This score shows the workflow and is no benchmark: the corpus is tiny, and model-labelled.
To take the same steps yourself:

  crfdm demo --save playground
  cd playground
  crfdm train train.conll -o ner.crf --dev dev.conll
  crfdm tag -m ner.crf --text text.txt
  crfdm tag -m ner.crf test.conll -o tagged.conll
  crfdm eval tagged.conll"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--save", metavar="FOLDER", help="only write the corpus's files into this folder")


def run(arguments: argparse.Namespace) -> None:
    if arguments.save is not None:
        _save(Path(arguments.save))
        return

    jit.expect("demo")
    with as_file(_CORPUS / "train.conll") as train_path, as_file(_CORPUS / "test.conll") as test_path:
        training, test = crfdm.read(train_path), crfdm.read(test_path)
    tagger = crfdm.train(training)
    lines = (_CORPUS / "text.txt").read_text("utf-8").splitlines()[:_SHOWN_LINES]
    print("Plain text, tagged:\n")
    for tagged in tagger.tag_text(lines):
        line = io.terminal_line(
            tagged.text, tagged.entities, colour=io.wants_colour(sys.stdout), confidence=False
        )
        print(" ", line, end="")
    print(f"\nScores on {len(test)} sentences that training did not see:\n")
    print(crfdm.score(test, tagger.tag(test)))
    print(_CLOSING)


def _save(folder: Path) -> None:
    contents = {folder / name: (_CORPUS / name).read_bytes() for name in _FILES}
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise CrfdmError("the demo would replace this file; name another folder", path)
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        with atomic_write(path) as stream:
            stream.write(content)
    log.info("wrote %s to %s", ", ".join(_FILES), folder)
