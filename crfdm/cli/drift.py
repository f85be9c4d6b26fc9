"""Say whether a text is unlike the one that a model was made for, how far, and what changed.

It needs no labels. A few hundred sentences are enough.
"""

import argparse

import crfdm
from crfdm import io, tagger
from crfdm.base import FileKind, log
from crfdm.cli import flags
from crfdm.cli.guard import InputFile, output_file

EXAMPLES = """\
  crfdm drift -m ner.crf new.conll
  crfdm drift -m ner.crf --text today.txt --json
  crfdm drift -m old.crf new.conll --reference dev.conll --plot drift.png
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=InputFile, nargs="+", metavar="FILE", help="the new text; - is standard input")
    flags.add_model_flag(parser, "a crfdm or CRF++ model")
    add("--text", action="store_true", help="the new text is plain text, a sentence or a paragraph a line")
    add("--pretokenized", action="store_true", help="as --text, but a line is a sentence, split on spaces")
    add(
        "--reference",
        type=InputFile,
        metavar="FILE",
        help="tokenised or annotated text to compare with, in place of the sample that the model keeps",
    )
    add("--json", action="store_true", help="print JSON")
    add(
        "--plot",
        type=output_file(FileKind.PICTURE),
        metavar="FILE",
        help="draw the comparison into a .png, .svg or .pdf file",
    )
    flags.add_reading_flags(parser)
    flags.add_encoder_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    model = crfdm.load(arguments.model, **flags.loading_options(arguments))
    reading = flags.reading_options(arguments)
    is_text = arguments.text or arguments.pretokenized
    if is_text:
        text = crfdm.read_text(
            arguments.files, like=model, encoding=arguments.encoding, pretokenized=arguments.pretokenized
        )
    else:
        text = crfdm.read(arguments.files, like=model, labeled=False, **reading)
    io.require_sentences(text, arguments.files[0])
    reference = arguments.reference
    if reference is not None:
        reference = crfdm.read(reference, like=model, labeled=False, **reading)
    drift = model.drift(text, reference=reference, plot=arguments.plot)
    if arguments.json:
        io.print_json(drift.to_dict())
    else:
        print(drift, flush=True)
    if drift.drifted and not arguments.json:
        flag = "--unlabeled-text" if is_text else "--unlabeled"
        if shortage := tagger.too_little_text(text):
            log.info("\n%s; gather more before you repair the model with %s", shortage, flag)
        else:
            log.info("\nto repair the model, train it again with this text as %s", flag)
