"""Write text again with its personal data replaced, and every other byte unchanged.

Built-in rules find e-mail addresses, phone numbers, IP addresses, cards and IBANs. A model finds the rest.
No tagger finds everything: crfdm eval --redaction measures what is missed.
"""

import argparse

import crfdm
from crfdm.base import CrfdmError
from crfdm.cli import flags
from crfdm.cli.guard import InputFile
from crfdm.cli.option_flags import add_option_flags
from crfdm.io import TEXT_FORMATS
from crfdm.tagger import STYLES, THRESHOLD

EXAMPLES = """\
  crfdm redact -m ner.crf letter.txt
  crfdm redact -m ner.crf tickets/ -o redacted/ --style number
  crfdm redact -m ner.crf page.html --threshold 0.02 -o safe.html
  tail -f server.log | crfdm redact --lines
"""
# The flags that `redact_file` takes under the same names.
_PASSED = "threshold style format builtin lines force encoding threads"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        type=InputFile,
        nargs="*",
        default=[InputFile("-")],
        metavar="FILE",
        help="text files, or folders of them (default: standard input)",
    )
    add("-m", "--model", type=InputFile, help="the model. Without one, only rules apply")
    flags.add_output_flag(
        parser,
        "the file to write (default: standard output), or a new folder that gets a file for each input",
        metavar="FILE|FOLDER/",
        may_be_folder=True,
    )
    add(
        "--threshold",
        type=float,
        metavar="P",
        help=f"hide a token whose probability of being in any entity is higher (default: {THRESHOLD})",
    )
    add(
        "--style",
        choices=STYLES,
        default=STYLES[0],
        help="write [PER], a star for each character, or [PER-1] for each mention of a name (default: type)",
    )
    add("--lines", action="store_true", help="each line is a document, and is written as soon as it is read")
    add(
        "--format",
        choices=TEXT_FORMATS,
        help="the kind of text, whose markup stays whole. By default a file's name or its start decides",
    )
    add("--no-builtin", action="store_false", dest="builtin", help="leave out the built-in rules")
    add_option_flags(parser, ["force", "threads"])
    add("--encoding", help="the encoding of files that have no byte order mark (default: utf-8)")
    flags.add_encoder_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.threshold is None:
        arguments.threshold = THRESHOLD
    elif arguments.model is None:
        raise CrfdmError("rules have no probabilities, so `threshold` needs a `model`")
    tagger = (
        None if arguments.model is None else crfdm.load(arguments.model, **flags.loading_options(arguments))
    )
    options = {name: getattr(arguments, name) for name in _PASSED.split()}
    crfdm.redact_file(arguments.files, arguments.output or "-", tagger=tagger, **options)
