"""Take the rare names and numbers of its training text out of a model, as train now does by default."""

import argparse

import crfdm
from crfdm import base
from crfdm.base import CrfdmError, log
from crfdm.cli.flags import add_model_output_flag, add_reading_flags, reading_options
from crfdm.cli.guard import InputFile

EXAMPLES = """\
  crfdm clean ner.crf train.conll -o clean.crf
  crfdm clean ner.crf -o nameless.crf
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=InputFile, metavar="MODEL", help="a tagger or a multi-label model")
    help = "a tagger's training text, which shows what is common; without it no feature keeps its name"
    add("files", type=InputFile, nargs="*", metavar="FILE", help=help)
    add_model_output_flag(parser, may_replace="model")
    add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    if base.is_container(arguments.model) and base.read_container(arguments.model).kind == "multilabel":
        if arguments.files:
            raise CrfdmError("a multi-label model is cleaned without its text; leave out the files")
        crfdm.MultiLabelCRF.load(arguments.model).cleaned().save(arguments.output)
    else:
        tagger, text = crfdm.load(arguments.model, encoding=arguments.encoding), None
        if arguments.files:
            text = crfdm.read(arguments.files, like=tagger, labeled=False, **reading_options(arguments))
        tagger.cleaned(text).save(arguments.output)
    log.info("saved %s", arguments.output)
