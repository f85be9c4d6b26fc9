"""Tag with a CRF++ model, with the flags and output of CRF++'s crf_test."""

import argparse
import sys

from crfdm.base import limits
from crfdm.base.errors import CrfdmError
from crfdm.base.sink import open_output
from crfdm.base.terminal import printable
from crfdm.cli.crfpp_manners import adopt_manners, count, positive
from crfdm.cli.guard import InputFile, output_file

EXAMPLES = """\
  crfdm crf_test -m model test.data
  crfdm crf_test -v1 -n 3 -m model < test.data
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        type=InputFile,
        nargs="*",
        default=[InputFile("-")],
        metavar="FILE",
        help="default: standard input",
    )
    add("-m", "--model", type=InputFile, required=True, metavar="MODEL", help="a binary or text CRF++ model")
    add(
        "-v",
        "--verbose",
        type=count,
        default=0,
        metavar="N",
        help="1 adds probabilities, and 2 those of all labels",
    )
    add("-n", "--nbest", type=count, default=0, metavar="N", help="print each sentence's N best paths")
    add("-c", "--cost-factor", type=positive, default=1.0, metavar="C", help="multiply all scores by this")
    add("-o", "--output", type=output_file(streams=True), metavar="FILE", help="default: standard output")
    adopt_manners(parser, "--version")


def run(arguments: argparse.Namespace) -> None:
    from crfdm.base.source import is_live
    from crfdm.base.threads import ordered_map
    from crfdm.compat.crfpp.tagging import CrfppTagger
    from crfdm.io.reading import stream

    if arguments.nbest > limits.PATHS:
        raise CrfdmError(f"-n is limited to {limits.PATHS:,} paths")
    paths = [path for path in arguments.files if path != "-"] or ["-"]
    tagger = CrfppTagger(
        arguments.model, verbose=arguments.verbose, paths=arguments.nbest, cost_factor=arguments.cost_factor
    )
    # A block's output grows with the paths and the probabilities asked for.
    block_bytes = 2**20 // (max(arguments.nbest, 1) * (8 if arguments.verbose > 1 else 1))
    with open_output(arguments.output) as output:
        for path in paths:
            blocks = stream(path, tagger.layout, text_flag=None, block_bytes=block_bytes)
            for data in ordered_map(tagger, blocks, 1 if is_live(path) else None):
                if output.isatty():
                    data = printable(data.decode(sys.stdout.encoding, "surrogateescape")).encode(
                        sys.stdout.encoding
                    )
                output.write(data)
                output.flush()
