"""Score predictions by type, with an interval, and show their mistakes.

crfdm eval TAGGED           one file, with the gold and the predicted label last, as for conlleval
crfdm eval GOLD PREDICTED   two files of the same sentences
crfdm eval -m MODEL GOLD    tag the gold file first
"""

import argparse
import sys
from functools import partial

from crfdm import base, evaluation, io, tagger
from crfdm.cli import flags
from crfdm.cli.guard import InputFile, output_file
from crfdm.cli.option_flags import add_option_flags
from crfdm.tagger import tools

EXAMPLES = """\
  crfdm eval tagged.conll
  crfdm eval gold.conllu predicted.conllu --json
  crfdm eval -m ner.crf test.conll --errors
  crfdm eval -m ner.crf test.conll --train train.conll --html report.html
  crfdm eval -m new.crf test.conll --against old.crf
  crfdm eval -m ner.crf other.conll --map-types person=PER,location=LOC,product=
"""

_FEWEST_MISSES_FOR_ADVICE = 20


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    flags.add_input(parser, "file", "TAGGED|GOLD", "the file with the gold labels")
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
    add("--errors", action="store_true", help="group the mistakes by cause, the costliest first")
    add("--all-errors", action="store_true", help="list every mistake in context, in the order of the text")
    add(
        "--redaction",
        action="store_true",
        help="score what crfdm redact hides at each threshold, in place of the other scores",
    )
    add(
        "--html",
        type=output_file(base.FileKind.PAGE),
        metavar="FILE",
        help="also write a page with a confusion matrix and the mistakes",
    )
    add(
        "--train",
        type=InputFile,
        metavar="FILE",
        action="append",
        default=[],
        help="give separate scores for entities that are in this training file, and for the rest",
    )
    add(
        "--against",
        type=InputFile,
        metavar="OTHER",
        help="compare with another model or file of predictions: by type, and what was fixed or broken",
    )
    add(
        "--predicted-column",
        metavar="LIST",
        type=flags.list_of(int),
        default=[],
        help="the predictions' column (default: the last, or a table's predicted)",
    )
    add_option_flags(parser, ["map_types"])
    flags.add_reading_flags(parser, nested=True)
    flags.add_encoder_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    load = partial(tagger.load_model, **flags.loading_options(arguments))
    files = tools.FileScoring(
        arguments.file,
        arguments.predicted,
        arguments.model,
        arguments.predicted_column,
        flags.reading_options(arguments),
        load,
    )
    if arguments.redaction:
        if any(getattr(arguments, name) for name in ("errors", "all_errors", "html", "train", "against")):
            raise base.CrfdmError("`redaction` gives one table; run eval again without it for other reports")
        hidden = tools.redaction_report(files, arguments.map_types)
        if arguments.json:
            io.print_json(hidden.to_dict())
        else:
            print(hidden)
        return
    report = files.report(
        strict=arguments.strict,
        against=arguments.against,
        training=arguments.train,
        by_words=bool(arguments.html),
        map_types=arguments.map_types,
        mistakes=bool(arguments.html or arguments.errors or arguments.all_errors),
    )
    if arguments.html:
        title = f"{arguments.model or arguments.predicted or 'Scores'} on {base.source_name(arguments.file)}"
        with base.atomic_write(arguments.html) as page:
            page.write(evaluation.report_page(report, title).encode())
    _print(report, arguments)
    sys.stdout.flush()
    _advise(report, files.chain)


def _print(report: "evaluation.Report", arguments: argparse.Namespace) -> None:
    if arguments.json:
        fields = report.to_dict(errors=arguments.errors or arguments.all_errors)
        if arguments.errors:
            fields["causes"] = [cause.to_dict() for cause in evaluation.causes_of(report)]
        io.print_json(fields)
        return
    causes = list(evaluation.cause_paragraphs(report)) if arguments.errors else []
    if arguments.errors and not arguments.all_errors:
        causes.append(report.tally() + (". --all-errors lists each one." if report.mistakes else ""))
    print(*causes, *report.paragraphs(errors=arguments.all_errors), sep="\n\n")


def _advise(report: "evaluation.Report", model: "tagger.TemplateModel | None") -> None:
    """Where unseen words cause most misses, name the first remedy that the model does not have yet."""
    if report.unseen_misses < _FEWEST_MISSES_FOR_ADVICE:
        return
    if model is None or model.embedder is None:
        remedy = "crfdm train --vectors NAME"
    else:
        remedy = "crfdm select" if model.runs_own_threads else "crfdm train --encoder NAME"
    correct, _, gold = report.sums.totals
    base.log.info(
        "\n%s of the %s %s a word that training did not teach; for those, try: %s",
        f"{report.unseen_misses:,}",
        f"{gold - correct:,}",
        "wrong tokens are" if report.scores.mode == "classes" else "missed entities hold",
        remedy,
    )
