"""Label plain text, whole documents, or files in any format that train reads, with a trained model."""

import argparse

import crfdm
from crfdm.cli import flags
from crfdm.cli.guard import InputFile
from crfdm.cli.option_flags import add_option_flags
from crfdm.io import output_formats

EXAMPLES = """\
  crfdm tag -m ner.crf test.conll -o tagged.conll
  crfdm tag -m ner.crf --text news.txt --format jsonl --min-confidence 0.8
  crfdm tag -m ner.crf --text news.txt --format html -o news.html
  crfdm tag -m ner.crf --text --documents letters/ -o letters.jsonl
  crfdm tag -m ner.crf corpus/ -o tagged/
  crfdm tag -m ner.crf test.conll --nbest 3
  crfdm tag -m addresses.crf --text addresses.txt -o addresses.csv
  crfdm tag -m ner.crf articles.parquet --columns body -o tagged.parquet
  crfdm tag -m pos.crf -m chunk.crf --text news.txt
"""
# The flags that `Tagger.tag_file` takes under the same names.
_PASSED = (
    "text pretokenized documents format keep_labels constraints confidence min_confidence marginals "
    "nbest map_types threads scheduler"
)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    flags.add_inputs(parser)
    flags.add_models_flag(parser)
    flags.add_output_flag(
        parser,
        "the file to write (default: standard output), or a folder that gets a file for each input. "
        "A second run skips the files that are finished",
        metavar="FILE|FOLDER/",
        may_be_folder=True,
    )
    add("--text", action="store_true", help="the input is plain text, a sentence or a paragraph a line")
    add("--pretokenized", action="store_true", help="as --text, but a line is a sentence cut at its spaces")
    add(
        "--documents",
        action="store_true",
        help="as --text, but a file is one document, whose lines are joined",
    )
    add(
        "--format",
        choices=output_formats("tag"),
        help="the output's format. By default its name decides. Failing that it is jsonl for documents, "
        "text for --text on a terminal, and otherwise conll",
    )
    add("--keep-labels", action="store_true", help="keep the input's labels, and fill in each ? among them")
    add_option_flags(parser, ["force", "map_types"])
    add(
        "--constraints",
        type=InputFile,
        metavar="FILE",
        help="a TOML file of bounds on each type's share of all the tokens, or on each record's fields",
    )

    add = parser.add_argument_group("probabilities").add_argument
    add("--confidence", action="store_true", help="add a column with the probability of each whole entity")
    add("--min-confidence", type=float, metavar="P", help="leave out entities that are less probable")
    add("--marginals", action="store_true", help="add every label's probability at each token")
    add("--nbest", type=int, metavar="N", help="add each sentence's N best labellings, with probabilities")

    flags.add_verbose_flag(parser)
    flags.add_reading_flags(parser)
    flags.add_encoder_flags(parser)
    add_option_flags(parser, ["threads"])
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask scheduler, whose workers do the tagging"
    )


def run(arguments: argparse.Namespace) -> None:
    *earlier, last = (crfdm.load(path, **flags.loading_options(arguments)) for path in arguments.model)
    last = last.forcing(arguments.force, encoding=arguments.encoding) if arguments.force else last
    options = {name: getattr(arguments, name) for name in _PASSED.split()} | flags.reading_options(arguments)
    last.tag_file(arguments.files, arguments.output or "-", after=earlier, **options)
