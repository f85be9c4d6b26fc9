"""Train a tagger from labelled files: columns, CoNLL-U, tables, JSON, brat and others."""

import argparse
from pathlib import Path

import crfdm
from crfdm import tagger
from crfdm.base import log
from crfdm.cli.flags import add_model_output_flag, add_reading_flags, add_verbose_flag, reading_options
from crfdm.cli.guard import InputFile
from crfdm.cli.option_flags import OPTIONS, add_option_flags, given_options, options_under
from crfdm.cli.saving import save_or_rescue

EXAMPLES = """\
  crfdm train train.conll -o ner.crf --dev dev.conll
  crfdm train en_ewt-ud-train.conllu -t pos -o pos.crf
  crfdm train train.conll -o ner.crf --unlabeled target.conll
  crfdm train -o ner.crf --terms names.tsv --unlabeled-text news.txt
  crfdm train export.jsonl -o ner.crf --incomplete
  crfdm train few.conll -o slow.crf --encoder FacebookAI/roberta-base
  crfdm train few.conll -o fast.crf --teacher slow.crf --unlabeled pool.conll --ask 50000
  crfdm train -o ner.crf --llm MODEL --llm-url URL --types types.tsv --unlabeled-text news.txt
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [FILE ...] -o MODEL [options]"
    add = parser.add_argument
    add("files", type=InputFile, nargs="*", metavar="FILE", help="labelled text; - is standard input")
    add_model_output_flag(parser, may_replace="init")
    add_option_flags(parser, options_under(None))
    add_reading_flags(parser, nested=True)
    for title, note in tagger.GROUPS.items():
        group = parser.add_argument_group(title, note)
        add_option_flags(group, options_under(title))
        if title == tagger.ADVANCED:
            add_verbose_flag(group)


def run(arguments: argparse.Namespace) -> None:
    output = Path(arguments.output)
    options = tagger.TrainOptions(**given_options(arguments, OPTIONS))
    try:
        trained = tagger.train_on(arguments.files or None, options, reading_options(arguments))
    except crfdm.TrainingInterrupted as interruption:
        beside = output.with_name(f"{output.name}.interrupted")
        save_or_rescue(interruption.tagger.save, beside)
        log.warning("interrupted; the last finished epoch is saved as %s, and --init goes on from it", beside)
        raise
    save_or_rescue(trained.save, output)
    log.info("saved %s", output)
