"""Find the labels that are most likely wrong, and suggest corrections, the most doubtful first.

Each sentence is judged by a model that did not see it, and by how the same words are labelled elsewhere.
"""

import argparse

import crfdm
from crfdm import base, evaluation, io
from crfdm.base import FileKind, check_range, counted, log
from crfdm.cli.flags import add_output_flag, add_reading_flags, reading_options
from crfdm.cli.guard import InputFile
from crfdm.cli.option_flags import add_option_flags, given_options

EXAMPLES = """\
  crfdm audit train.conll
  crfdm audit train.conll -o doubts.html
  crfdm audit train.conll dev.conll --format jsonl -n 200
"""

_TRAINING = ("template", "vectors", "seed")
_FORMATS = ("text", "jsonl", "html")
_SHOWN_AS_TEXT = 50


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=InputFile, nargs="+", metavar="FILE", help="labelled text")
    add("-n", "--count", type=int, metavar="N", help="how many to show (default: 50 as text, or else all)")
    add_output_flag(parser, "where the findings go (default: standard output)")
    add("--format", choices=_FORMATS, help="default: by the output's name, or else text")
    add_option_flags(parser, _TRAINING)
    add_reading_flags(parser, nested=True)


def run(arguments: argparse.Namespace) -> None:
    check_range("count", arguments.count, 1, whole=True)
    if arguments.output and not arguments.format:
        io.check_named_as(arguments.output, _FORMATS)
    named = io.promised_format(arguments.output or "")
    format = arguments.format or (named if named in _FORMATS else "text")
    kind = FileKind.PAGE if format == "html" else FileKind.REPORT
    if arguments.output not in (None, "-"):
        base.check_writable(arguments.output, kind=kind)
    corpus = crfdm.read(arguments.files, **reading_options(arguments))
    io.require_sentences(corpus, arguments.files[0])
    findings = crfdm.audit(corpus, **given_options(arguments, _TRAINING))
    shown = findings[: arguments.count or (_SHOWN_AS_TEXT if format == "text" else None)]
    if format == "html":
        names = ", ".join(map(base.source_name, arguments.files))
        text = evaluation.findings_page(shown, len(findings), f"Doubtful labels in {names}")
    elif format == "jsonl":
        text = "".join(finding.to_json() for finding in shown)
    else:
        text = "\n".join(f"{finding}\n" for finding in shown)
    with base.open_output(arguments.output, kind) as output:
        output.write(text.encode())
    summary = counted(len(findings), "doubtful label")
    if len(shown) < len(findings):
        summary += f"; these are the first {len(shown):,}, and `count` shows more"
    log.info("%s", summary)
