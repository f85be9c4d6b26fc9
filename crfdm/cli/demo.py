"""Train, tag and score on a small built-in corpus, offline."""

import argparse
import sys
from importlib.resources import as_file, files
from pathlib import Path

from crfdm.base.atomic import atomic_write
from crfdm.base.errors import CrfdmError
from crfdm.base.progress import log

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

  crfdm demo --save playground && cd playground
  crfdm train train.conll -o ner.crf --dev dev.conll
  crfdm tag -m ner.crf --text text.txt
  crfdm tag -m ner.crf test.conll > tagged.conll
  crfdm eval tagged.conll"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--save", metavar="FOLDER", help="only write the corpus's files into this folder")


def run(arguments: argparse.Namespace) -> None:
    if arguments.save is not None:
        _save(Path(arguments.save))
        return
    from crfdm.cli.rehearsal import compiling_sgd_beside
    from crfdm.data.tokenizer import Tokenizer
    from crfdm.evaluation.scores import score
    from crfdm.io.reading import read
    from crfdm.io.tagged_text import terminal_line, wants_colour
    from crfdm.tagger.entities import line_entities
    from crfdm.tagger.features.template_files import load_template
    from crfdm.tagger.learning.problem import Settings
    from crfdm.tagger.prediction import Wanted, decode
    from crfdm.tagger.run import TrainingRun
    from crfdm.tagger.tagger import model_of
    from crfdm.tagger.training import train

    with compiling_sgd_beside():
        with as_file(_CORPUS / "train.conll") as train_path, as_file(_CORPUS / "test.conll") as test_path:
            training, test = read(train_path), read(test_path)
        # Meanwhile, an untrained model takes this process through the other kernels and imports.
        TrainingRun(test, load_template("ner"), Settings()).model.predict(test)
        score(test, test)
    tagger = train(training)

    model = model_of(tagger)
    lines = (_CORPUS / "text.txt").read_text("utf-8").splitlines()[:_SHOWN_LINES]
    text = Tokenizer(model.habits).split(lines)
    print("Plain text, tagged:\n")
    for line, entities in zip(
        lines, line_entities(text, decode(model, text.corpus, Wanted()).best), strict=True
    ):
        print(" ", terminal_line(line, entities, colour=wants_colour(sys.stdout), confidence=False), end="")

    print(f"\nScores on {len(test)} sentences that training did not see:\n")
    print(score(test, tagger.tag(test)))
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
