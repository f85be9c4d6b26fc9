"""Pick the sentences of a pool that are most worth labelling: uncertain, varied and typical.

They come out as they stand in the pool, the best first. Pipe them to `crfdm tag` for labels to correct.
"""

import argparse
import sys
from pathlib import Path

from crfdm.cli.flags import add_encoder_flags, add_reading_flags, reading_options
from crfdm.errors import CrfdmError
from crfdm.formats.atomic import check_writable
from crfdm.formats.sink import open_output
from crfdm.progress import log

EXAMPLES = """\
  crfdm select -m ner.crf pool.conll -n 50 --exclude train.conll > next.conll
  crfdm select -m ner.crf pool.conll -n 50 -o next.conll --rest pool.conll
  crfdm select -m ner.crf --text documents.txt | crfdm tag -m ner.crf --text --format jsonl
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "pool",
        nargs="?",
        default="-",
        metavar="POOL",
        help="its labels are never read (default: standard input)",
    )
    add("-m", "--model", required=True, metavar="MODEL")
    add("-n", "--count", type=int, default=50, metavar="N", help="how many sentences (default: 50)")
    add("-o", "--output", metavar="FILE", help="default: standard output")
    add("--exclude", action="append", default=[], metavar="FILE", help="skip this labelled file's sentences")
    add("--rest", metavar="FILE", help="write the sentences that were not picked; it may be the pool")
    add("--text", action="store_true", help="the pool is plain text, a sentence or a paragraph a line")
    add("--pretokenized", action="store_true", help="as --text, but a line is a sentence, split on spaces")
    add_reading_flags(parser)
    add_encoder_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from crfdm.formats.pool import read_pool, read_text_pool
    from crfdm.formats.reading import read
    from crfdm.sequence.selection import select
    from crfdm.sequence.tagger import load, model_of

    _check_outputs(arguments)
    tagger = load(
        arguments.model, encoding=arguments.encoding, encoder=arguments.encoder, device=arguments.device
    )
    layout, habits = tagger.layout, model_of(tagger).habits
    encoding = arguments.encoding or layout.encoding
    if arguments.text or arguments.pretokenized:
        pool = read_text_pool(arguments.pool, habits, encoding, pretokenized=arguments.pretokenized)
    else:
        pool = read_pool(arguments.pool, layout, habits, **reading_options(arguments))
    done = [
        words
        for path in arguments.exclude
        for words in read(path, like=layout, habits=habits, encoding=encoding, labeled=False).tokens
    ]
    chosen = select(tagger, pool.corpus, arguments.count, exclude=done)
    if arguments.output:
        with open_output(arguments.output) as output:
            output.write(pool.encoded(chosen, encoding))
    else:
        sys.stdout.buffer.write(pool.encoded(chosen, encoding))
        sys.stdout.flush()  # The pool must not lose them if they cannot be delivered.
    if arguments.rest:
        with open_output(arguments.rest) as rest:
            rest.write(pool.encoded(sorted(set(range(len(pool.corpus))) - set(chosen)), encoding))
    log.info("picked %s of %s sentences", f"{len(chosen):,}", f"{len(pool.corpus):,}")


def _check_outputs(arguments: argparse.Namespace) -> None:
    inputs = [arguments.model, *arguments.exclude]
    if arguments.output:
        check_writable(arguments.output, [*inputs, arguments.pool])
    if arguments.rest:
        check_writable(arguments.rest, inputs)
        if arguments.output and Path(arguments.output).resolve() == Path(arguments.rest).resolve():
            raise CrfdmError("-o and --rest are the same file; give them different names", arguments.rest)
