"""Write a model in CRF++'s text format. Its template must use %x macros alone."""

import argparse
import sys

from crfdm.base.errors import CrfdmError
from crfdm.base.sink import open_output
from crfdm.cli.guard import InputFile, output_file

EXAMPLES = """\
  crfdm export chunk.crf -o model.txt
  crfdm crf_learn -C model.txt model
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=InputFile, metavar="MODEL", help="a crfdm or CRF++ model")
    add(
        "-o",
        "--output",
        type=output_file(streams=True),
        metavar="FILE",
        help="default: standard output, unless that is a terminal",
    )


def run(arguments: argparse.Namespace) -> None:
    from crfdm.compat.crfpp.exporting import to_crfpp
    from crfdm.compat.crfpp.model_file import is_crfpp, read_crfpp, write_text
    from crfdm.tagger.storage import load_model

    path, output = arguments.model, arguments.output
    if output in (None, "-") and sys.stdout.isatty():
        raise CrfdmError("a model has a line for each weight; name a file with -o")
    model = read_crfpp(path) if is_crfpp(path) else to_crfpp(load_model(path))
    with open_output(output) as stream:
        write_text(model, stream)
