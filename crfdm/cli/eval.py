"""Score predictions by type, with an interval, and show their mistakes.

crfdm eval TAGGED           one file, with the gold and the predicted label last, as for conlleval
crfdm eval GOLD PREDICTED   two files of the same sentences
crfdm eval -m MODEL GOLD    tag the gold file first
"""

import argparse
import json
from dataclasses import replace
from typing import TYPE_CHECKING

from crfdm.base.errors import CrfdmError
from crfdm.cli.flags import add_encoder_flags, add_reading_flags, reading_options
from crfdm.cli.guard import InputFile, OutputFile

if TYPE_CHECKING:
    from crfdm.data.corpus import Corpus
    from crfdm.tagger.model import ChainModel

EXAMPLES = """\
  crfdm eval tagged.conll
  crfdm eval gold.conllu predicted.conllu --json
  crfdm eval -m ner.crf test.conll --errors
  crfdm eval -m ner.crf test.conll --train train.conll --html report.html
  crfdm eval -m new.crf test.conll --against old.crf
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "file",
        type=InputFile,
        nargs="?",
        default="-",
        metavar="TAGGED|GOLD",
        help="standard input by default",
    )
    add(
        "predicted",
        type=InputFile,
        nargs="?",
        metavar="PREDICTED",
        help="the predictions, if they are in a second file",
    )
    add("-m", "--model", type=InputFile, help="predict with this model")
    add("--strict", action="store_true", help="drop ill-formed chunks, where conlleval would mend them")
    add("--json", action="store_true", help="print one JSON object, with scores from 0 to 1")
    add("--errors", action="store_true", help="list every mistake in context")
    add(
        "--html",
        type=OutputFile,
        metavar="FILE",
        help="also write a page with a confusion matrix and the mistakes",
    )
    add(
        "--train",
        type=InputFile,
        metavar="FILE",
        action="append",
        default=[],
        help="score entities seen and unseen in this file apart",
    )
    add(
        "--against",
        type=InputFile,
        metavar="OTHER",
        help="test the difference from another model or file of predictions",
    )
    add("--predicted-column", metavar="N", type=int, help="default: the last")
    add_reading_flags(parser)
    add_encoder_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from crfdm.base.atomic import atomic_write
    from crfdm.base.source import source_name
    from crfdm.data.corpus import Corpus
    from crfdm.evaluation.page import report_page
    from crfdm.evaluation.pairing import paired
    from crfdm.evaluation.report import Report

    model = _load(arguments.model, arguments) if arguments.model else None
    gold, predicted = _sides(arguments, model)
    systems = [predicted, _other(arguments, gold)] if arguments.against else [predicted]
    sides = paired(gold, systems, recut=not arguments.strict)
    report = Report(*sides, strict=arguments.strict)
    if arguments.train:
        report.part_by_training(Corpus.join([_labelled(path, arguments, model) for path in arguments.train]))
    elif model and arguments.html:
        from crfdm.tagger.tools.inspection import known_words

        if (known := known_words(model, sides[0])) is not None:
            report.part_by_words(known)
    if arguments.html:
        title = f"{arguments.model or arguments.predicted or 'Scores'} on {source_name(arguments.file)}"
        with atomic_write(arguments.html) as page:
            page.write(report_page(report, title).encode())
    if arguments.json:
        print(json.dumps(report.to_json(errors=arguments.errors), indent=2))
    else:
        print(*report.paragraphs(errors=arguments.errors), sep="\n\n")


def _load(path: str, arguments: argparse.Namespace) -> "ChainModel":
    from crfdm.tagger.storage import load_model

    return load_model(path, encoding=arguments.encoding, encoder=arguments.encoder, device=arguments.device)


def _labelled(path: str, arguments: argparse.Namespace, model: "ChainModel | None") -> "Corpus":
    from crfdm.io.reading import read, require_sentences

    like, habits = (model.layout, model.habits) if model else (None, None)
    return require_sentences(read(path, like=like, habits=habits, **reading_options(arguments)), path)


def _sides(arguments: argparse.Namespace, model: "ChainModel | None") -> tuple["Corpus", "Corpus"]:
    from crfdm.evaluation.pairing import read_predicted, read_tagged, warn_if_untouched

    if model and arguments.predicted:
        raise CrfdmError("with -m, give only the gold file; to compare with predictions, use --against")
    if not (model or arguments.predicted):
        return read_tagged(arguments.file, arguments.predicted_column, **reading_options(arguments))
    gold = _labelled(arguments.file, arguments, model)
    if model:
        return gold, replace(gold, label_column=model.predict(gold))
    predicted = read_predicted(arguments.predicted, gold.layout, arguments.predicted_column)
    warn_if_untouched(gold, predicted, arguments.file, arguments.predicted)
    return gold, predicted


def _other(arguments: argparse.Namespace, gold: "Corpus") -> "Corpus":
    from crfdm.base.container import is_container
    from crfdm.base.source import is_live
    from crfdm.evaluation.pairing import read_predicted

    if arguments.against == "-" or is_live(arguments.against) or not is_container(arguments.against):
        return read_predicted(arguments.against, gold.layout, arguments.predicted_column)
    model = _load(arguments.against, arguments)
    # Another model may read other columns. A pipe cannot be read again, and a tagged file is no gold one.
    if (arguments.model or arguments.predicted) and arguments.file != "-" and not is_live(arguments.file):
        gold = _labelled(arguments.file, arguments, model)
    return replace(gold, label_column=model.predict(gold))
