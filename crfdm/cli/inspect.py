"""Show how a model was trained, its transitions and strongest features, or why a token got its label."""

import argparse

import crfdm
from crfdm import io
from crfdm.base import CrfdmError, FileKind, check_range, open_output, printable
from crfdm.cli.flags import (
    add_encoder_flags,
    add_output_flag,
    add_reading_flags,
    loading_options,
    reading_options,
)
from crfdm.cli.guard import InputFile

EXAMPLES = """\
  crfdm inspect ner.crf
  crfdm inspect ner.crf --label PER --top 30
  crfdm inspect ner.crf train.conll
  crfdm inspect ner.crf --text "Ana flew to San Remo." --token Remo
  crfdm inspect ner.crf test.conll --line 120 --versus LOC
  crfdm inspect ner.crf --template -o ner.template
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=InputFile, metavar="MODEL", help="a crfdm or CRF++ model")
    add(
        "file",
        type=InputFile,
        nargs="?",
        metavar="FILE",
        help="a text whose rare features are listed too, or that --line or --token points into",
    )
    add("--top", type=int, default=10, metavar="N", help="the length of each list (default: 10)")
    add("--label", action="append", metavar="NAME", help="list only this type's or class's features")
    add("--template", action="store_true", help="only print the model's template")
    add_output_flag(parser, "with --template, the file to write (default: standard output)", FileKind.DATA)
    add("--json", action="store_true", help="print JSON")
    add = parser.add_argument_group("why a token got its label").add_argument
    add("--text", metavar="SENTENCE", help="plain text; without --token, each of its entities is explained")
    add("--token", metavar="WORD", help="explain the first token that is this word")
    add("--line", type=int, metavar="N", help="explain the token on this line of FILE, as eval gives it")
    add("--versus", metavar="NAME", help="compare with this type or class (default: the runner-up)")
    add_reading_flags(parser)
    add_encoder_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    check_range("--top", arguments.top, 1, whole=True)
    if arguments.output and not arguments.template:
        raise CrfdmError("-o saves only the template; add --template, or leave -o out")
    tagger = crfdm.load(arguments.model, **loading_options(arguments))
    if arguments.template:
        lines = "".join(f"{printable(line)}\n" for line in tagger.template)
        with open_output(arguments.output) as output:
            output.write(lines.encode())
    elif all(getattr(arguments, name) is None for name in ("text", "token", "line", "versus")):
        named = None if arguments.file is None else _read(tagger, arguments)
        overview = tagger.inspect(arguments.label or (), top=arguments.top, text=named)
        if arguments.json:
            io.print_json(overview.to_dict())
        else:
            print(overview)
    else:
        text = _text_to_explain(tagger, arguments)
        explanations = tagger.explain(
            text, arguments.token, line=arguments.line, versus=arguments.versus, top=arguments.top
        )
        if arguments.json:
            io.print_json([explanation.to_dict() for explanation in explanations])
        else:
            print(*explanations, sep="\n\n")


def _text_to_explain(tagger: "crfdm.Tagger", arguments: argparse.Namespace) -> "str | crfdm.Corpus":
    if (arguments.file is None) == (arguments.text is None):
        raise CrfdmError("to explain a label, give either --text SENTENCE, or a FILE with --line or --token")
    if arguments.text is not None:
        return str(arguments.text)
    if arguments.token is None and arguments.line is None:
        raise CrfdmError("say which token to explain, with --line or --token", arguments.file)
    return _read(tagger, arguments)


def _read(tagger: "crfdm.Tagger", arguments: argparse.Namespace) -> "crfdm.Corpus":
    return crfdm.read(arguments.file, like=tagger, labeled=False, **reading_options(arguments))
