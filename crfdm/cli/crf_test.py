"""Tag with a CRF++ model, with the flags and output of CRF++'s crf_test."""

import argparse
from functools import partial

from crfdm.base import open_output
from crfdm.cli.crfpp_conventions import adopt_manners, count, positive
from crfdm.cli.flags import add_inputs, add_model_flag, add_output_flag
from crfdm.compat import crfpp

EXAMPLES = """\
  crfdm crf_test -m model test.data
  crfdm crf_test -v1 -n 3 -m model test.data -o nbest.txt
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_inputs(parser)
    add_model_flag(parser, "a binary or text CRF++ model")
    add_count = partial(add, type=count, default=0, metavar="N")
    add_count("-v", "--verbose", help="1 adds probabilities, and 2 those of all labels")
    add_count("-n", "--nbest", help="print each sentence's N best paths")
    add("-c", "--cost-factor", type=positive, default=1.0, metavar="C", help="multiply all scores by this")
    add_output_flag(parser, "the file to write (default: standard output)")
    adopt_manners(parser, "--version")


def run(arguments: argparse.Namespace) -> None:
    test = crfpp.CrfTest(
        arguments.model, verbose=arguments.verbose, paths=arguments.nbest, cost_factor=arguments.cost_factor
    )
    with open_output(arguments.output) as output:
        test.write([path for path in arguments.files if path != "-"] or ["-"], output)
