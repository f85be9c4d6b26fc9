"""Label column files, CoNLL-U or plain text with a trained model."""

import argparse
import sys
from contextlib import nullcontext

from crfdm.cli.flags import add_encoder_flags, add_reading_flags, add_threads_flag, reading_options
from crfdm.formats.atomic import atomic_write

EXAMPLES = """\
  crfdm tag -m ner.crf test.conll > tagged.conll
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="default: standard input")
    add("-m", "--model", required=True, metavar="MODEL")
    add("-o", "--output", metavar="FILE", help="default: standard output")
    add_reading_flags(parser)
    add_encoder_flags(parser)
    add_threads_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from crfdm.compiled.threads import ordered_map
    from crfdm.formats.blocks import RawBlock
    from crfdm.formats.reading import stream
    from crfdm.formats.source import is_live
    from crfdm.sequence.storage import load_model

    model = load_model(
        arguments.model, encoding=arguments.encoding, encoder=arguments.encoder, device=arguments.device
    )

    def tag(raw: RawBlock) -> bytes:
        block = raw.parse()
        return block.render([model.predict(block.corpus)])

    with atomic_write(arguments.output) if arguments.output else nullcontext(sys.stdout.buffer) as output:
        for path in arguments.files or ["-"]:
            blocks = stream(path, model.layout, **reading_options(arguments))
            for tagged in ordered_map(tag, blocks, 1 if is_live(path) else arguments.threads):
                output.write(tagged)
                output.flush()
