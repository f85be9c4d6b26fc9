"""Label column files, CoNLL-U, JSON lines or plain text with a trained model."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from crfdm.cli.flags import add_encoder_flags, add_reading_flags, add_threads_flag, reading_options
from crfdm.errors import CrfdmError
from crfdm.formats.atomic import atomic_write, check_writable
from crfdm.formats.terminal import printable

if TYPE_CHECKING:
    from crfdm.sequence.tagging import Block, TaggingJob

EXAMPLES = """\
  crfdm tag -m ner.crf test.conll > tagged.conll
  crfdm tag -m ner.crf --text news.txt --format jsonl --min-confidence 0.8
  crfdm tag -m ner.crf --text news.txt --format html -o news.html
  crfdm tag -m ner.crf test.conll --nbest 3
  crfdm tag -m pos.crf -m chunk.crf --text news.txt
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="default: standard input")
    add(
        "-m",
        "--model",
        action="append",
        required=True,
        metavar="MODEL",
        help="if repeated, each model adds a column for the next",
    )
    add("-o", "--output", metavar="FILE", help="default: standard output")
    add("--text", action="store_true", help="the input is plain text, a sentence or a paragraph a line")
    add("--pretokenized", action="store_true", help="as --text, but a line is a sentence cut at its spaces")
    add(
        "--format",
        choices=("conll", "jsonl", "html", "text"),
        help="default: conll; jsonl for JSON lines; highlighted text for --text on a terminal",
    )
    add("--keep-labels", action="store_true", help="keep the input's labels, and fill in those that are ?")
    add("--constraints", metavar="FILE", help="bounds on each type's share of all the input's tokens")

    add = parser.add_argument_group("probabilities").add_argument
    add("--confidence", action="store_true", help="add a column with the probability of each whole entity")
    add("--min-confidence", type=float, metavar="P", help="leave out entities that are less probable")
    add("--marginals", action="store_true", help="add every label's probability at each token")
    add("--nbest", type=int, metavar="N", help="add each sentence's N best labellings, with probabilities")

    add_reading_flags(parser)
    add_encoder_flags(parser)
    add_threads_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from crfdm.compiled.threads import ordered_map
    from crfdm.formats.source import is_live
    from crfdm.formats.tagged_text import PAGE_END, PAGE_START

    paths = arguments.files or ["-"]
    if arguments.output:
        check_writable(arguments.output, [*arguments.model, *arguments.files])
    on_terminal = arguments.output is None and sys.stdout.isatty()
    job = _job(arguments, paths, on_terminal)
    inputs: list[Iterable[Block]] = [_blocks(path, job, arguments) for path in paths]
    if arguments.constraints is not None:
        inputs = [list(blocks) for blocks in inputs]
        job = _constrained(job, [block for blocks in inputs for block in blocks], arguments.constraints)
    with atomic_write(arguments.output) if arguments.output else nullcontext(sys.stdout.buffer) as output:

        def write(data: bytes) -> None:
            output.write(_for_terminal(data) if on_terminal and job.format == "conll" else data)
            output.flush()

        if job.format == "html":
            write(PAGE_START.encode())
        for number, (path, blocks) in enumerate(zip(paths, inputs, strict=True), 1):
            last = b""
            for tagged in ordered_map(job, blocks, 1 if is_live(path) else arguments.threads):
                write(tagged)
                last = (last + tagged[-16:])[-16:]
            if job.format == "conll" and number < len(paths):
                write(_sentence_break(last, arguments.encoding or job.models[0].layout.encoding))
        if job.format == "html":
            write(PAGE_END.encode())


def _job(arguments: argparse.Namespace, paths: list[str], on_terminal: bool) -> "TaggingJob":
    from crfdm.formats.reading import is_jsonl
    from crfdm.formats.tagged_text import wants_colour
    from crfdm.sequence.decoding import Wanted
    from crfdm.sequence.storage import load_model
    from crfdm.sequence.tagging import TaggingJob

    wanted = Wanted(
        keep_labels=arguments.keep_labels,
        min_confidence=arguments.min_confidence,
        confidence=arguments.confidence,
        marginals=arguments.marginals,
        nbest=arguments.nbest,
    )
    is_text, detailed = arguments.text or arguments.pretokenized, wanted.marginals or wanted.nbest
    all_jsonl = all(map(is_jsonl, paths))
    usual = "jsonl" if all_jsonl else "text" if is_text and on_terminal and not detailed else "conll"
    format = arguments.format or usual
    if detailed and format in ("html", "text"):
        raise CrfdmError(
            f"--format {format} shows entities alone; for --marginals or --nbest use conll or jsonl"
        )
    if is_text and not all_jsonl and wanted.keep_labels:
        raise CrfdmError("plain text has no labels to keep; give --keep-labels a column or JSON lines file")
    if is_text and (arguments.columns is not None or arguments.label_column is not None):
        raise CrfdmError("plain text has no columns; leave out --columns and --label-column")
    models = tuple(
        load_model(path, encoding=arguments.encoding, encoder=arguments.encoder, device=arguments.device)
        for path in arguments.model
    )
    colour = on_terminal and wants_colour(sys.stdout)
    return TaggingJob(models, wanted, format, arguments.pretokenized, colour)


def _blocks(path: str, job: "TaggingJob", arguments: argparse.Namespace) -> Iterator["Block"]:
    from crfdm.formats.reading import is_jsonl, stream
    from crfdm.formats.source import CHUNK_BYTES
    from crfdm.formats.text_blocks import text_blocks

    # The more is written for each token, the fewer tokens a block holds.
    figures = (job.wanted.nbest or 0) + job.wanted.marginals * len(job.models[-1].codec.states)
    size = max(CHUNK_BYTES // (1 + figures), 4096)
    if arguments.text or arguments.pretokenized or is_jsonl(path):
        encoding = arguments.encoding or ("utf-8" if is_jsonl(path) else job.models[0].layout.encoding)
        return text_blocks(path, encoding, is_jsonl=is_jsonl(path), block_bytes=size)
    options = reading_options(arguments)
    return stream(path, job.models[0].layout, labeled=job.wanted.keep_labels, block_bytes=size, **options)


def _constrained(job: "TaggingJob", blocks: list["Block"], constraints: str) -> "TaggingJob":
    from crfdm.formats.corpus import Corpus
    from crfdm.sequence.adaptation import constrained_model

    parts = [corpus for corpus in map(job.corpus_of, blocks) if len(corpus)]
    model = constrained_model(job.models[-1], Corpus.join(parts or [Corpus.from_sentences([])]), constraints)
    return replace(job, models=(*job.models[:-1], model))


def _sentence_break(last: bytes, encoding: str) -> bytes:
    """What a file that ends in these bytes lacks, for the next file's rows to start a new sentence."""
    line_end = "\n".encode(encoding).removeprefix("".encode(encoding))
    ending = last.replace(b"\0", b"").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return line_end * max(2 - (len(ending) - len(ending.rstrip(b"\n"))), 0) if last else b""


def _for_terminal(data: bytes) -> bytes:
    return printable(data.decode(errors="backslashreplace").replace("\r\n", "\n")).encode()
