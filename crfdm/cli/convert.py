"""Change a labelled file's format, scheme or types, and report or repair ill-formed sequences.

While a column file or CoNLL-U keeps its format, only its labels change. JSON lines keep each record's other
fields. Output is UTF-8.
"""

import argparse

from crfdm import io
from crfdm.base import identity, log, open_output, printable
from crfdm.cli.flags import add_input, add_output_flag, add_reading_flags, reading_options
from crfdm.cli.option_flags import add_option_flags

EXAMPLES = """\
  crfdm convert train.conll --scheme BILOU -o train.bilou
  crfdm convert export.jsonl -o train.conll
  crfdm convert treebank.conllu --label-column misc:name --format jsonl
  crfdm convert train.conll --map-types GPE=LOC,MISC= -o merged.conll
  crfdm convert train.conll --check
  crfdm convert train.conll --repair -o repaired.conll
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_input(parser, "file", "FILE", "the file or folder to convert")
    add_output_flag(
        parser,
        "the file to write, which may be the input if only its labels change (default: standard output)",
        may_replace="file",
    )
    add(
        "--format",
        choices=io.output_formats("convert"),
        help="the output's format (default: by its name, or as the input)",
    )
    add("--from-scheme", metavar="NAME", help="the input's scheme (default: detected)")
    add("--scheme", metavar="NAME", help="the new scheme: IOB1, IOB2, IOE1, IOE2, IOBES, BILOU, BMES or IO")
    add(
        "--output-label",
        metavar="FIELD",
        help="where labels go in CoNLL-U, as misc:name (default: where they were, or upos)",
    )
    add_option_flags(parser, ["map_types"])
    add = parser.add_argument_group("ill-formed sequences").add_mutually_exclusive_group().add_argument
    add("--check", action="store_true", help="only list them, and exit with 1 if there are any")
    add("--repair", action="store_true", help="mend them as conlleval reads them")
    add("--discard", action="store_true", help="give their tokens the outside label")
    add_reading_flags(parser, nested=True)


def run(arguments: argparse.Namespace) -> int:
    format = arguments.format or io.format_by_name(arguments.output or "", "convert")
    file = io.LabelledFile(
        arguments.file,
        format,
        scheme=arguments.from_scheme,
        map_types=arguments.map_types,
        **reading_options(arguments),
    )
    is_mapped = arguments.map_types and not arguments.check
    if not is_mapped:
        io.log_summary(file.text)
    if arguments.check:
        found = 0
        for flaw in file.flaws():
            print(printable(flaw))
            found += 1
        log.info("%s: %s ill-formed", file.scheme.name if file.scheme else "plain classes", found or "none")
        return 1 if found else 0
    if _is_in_place(arguments.file, arguments.output):
        file.check_replaceable()
    text = file.relabelled(arguments.scheme, repair=arguments.repair, discard=arguments.discard)
    if is_mapped:
        io.log_summary(text)
    with open_output(arguments.output) as out:
        file.write(text, out, output_label=arguments.output_label)
    return 0


def _is_in_place(path: str, output: str | None) -> bool:
    replaced = identity(output) if output and output != "-" else None
    return replaced is not None and replaced == identity(0 if path == "-" else path)
