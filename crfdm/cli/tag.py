"""Label column files, CoNLL-U, JSON lines or plain text with a trained model."""

import argparse
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

from crfdm.base.errors import CrfdmError
from crfdm.base.sink import open_output
from crfdm.base.terminal import printable
from crfdm.base.threads import ordered_map
from crfdm.cli.flags import add_encoder_flags, add_reading_flags, add_threads_flag, reading_options
from crfdm.cli.guard import InputFile, output_file

if TYPE_CHECKING:
    from crfdm.tagger.block_job import Block
    from crfdm.tagger.model import ChainModel

    Models = tuple[ChainModel, ...]

EXAMPLES = """\
  crfdm tag -m ner.crf test.conll > tagged.conll
  crfdm tag -m ner.crf --text news.txt --format jsonl --min-confidence 0.8
  crfdm tag -m ner.crf --text news.txt --format html -o news.html
  crfdm tag -m ner.crf test.conll --nbest 3
  crfdm tag -m pos.crf -m chunk.crf --text news.txt
"""

_FORMAT_BY_SUFFIX = {".html": "html", ".htm": "html"} | dict.fromkeys(
    (".conll", ".conllu", ".tsv", ".txt"), "conll"
)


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
    add(
        "-m",
        "--model",
        type=InputFile,
        action="append",
        required=True,
        metavar="MODEL",
        help="if repeated, each model adds a column for the next",
    )
    add("-o", "--output", type=output_file(streams=True), metavar="FILE", help="default: standard output")
    add("--text", action="store_true", help="the input is plain text, a sentence or a paragraph a line")
    add("--pretokenized", action="store_true", help="as --text, but a line is a sentence cut at its spaces")
    add(
        "--format",
        choices=("conll", "jsonl", "html", "text"),
        help="default: by the output's name, or conll; jsonl for JSON lines; text for --text on a terminal",
    )
    add("--keep-labels", action="store_true", help="keep the input's labels, and fill in those that are ?")
    add(
        "--constraints",
        type=InputFile,
        metavar="FILE",
        help="bounds on each type's share of all the input's tokens",
    )

    add = parser.add_argument_group("probabilities").add_argument
    add("--confidence", action="store_true", help="add a column with the probability of each whole entity")
    add("--min-confidence", type=float, metavar="P", help="leave out entities that are less probable")
    add("--marginals", action="store_true", help="add every label's probability at each token")
    add("--nbest", type=int, metavar="N", help="add each sentence's N best labellings, with probabilities")

    add_reading_flags(parser)
    add_encoder_flags(parser)
    add_threads_flag(parser)
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask scheduler, whose workers do the tagging"
    )


def run(arguments: argparse.Namespace) -> None:
    from crfdm.base.source import content_suffix, is_live
    from crfdm.tagger.storage import load_model

    paths = arguments.files
    on_terminal = arguments.output in (None, "-") and sys.stdout.isatty()
    format = _format(arguments, paths, on_terminal)
    models = tuple(
        load_model(path, encoding=arguments.encoding, encoder=arguments.encoder, device=arguments.device)
        for path in arguments.model
    )
    files_of_blocks: deque[int] = deque()
    promises_conllu = not arguments.format and content_suffix(arguments.output or "") == ".conllu"

    def read_blocks() -> Iterator["Block"]:
        for number, path in enumerate(paths):
            for block in _blocks(path, models, arguments):
                if promises_conllu:
                    _require_conllu(block, arguments.output)
                files_of_blocks.append(number)
                yield block

    # Constraints hold for the input as a whole, so it is read before anything is tagged.
    blocks = read_blocks() if arguments.constraints is None else list(read_blocks())
    job = _job(arguments, paths, models, format, blocks)
    # A pipe's writer may wait for an answer, and an encoder keeps all cores busy by itself.
    serial = any(map(is_live, paths)) or any(getattr(m.embedder, "runs_own_threads", False) for m in models)
    results = _mapped(job, blocks, 1 if serial else arguments.threads, arguments.scheduler)
    if format == "conll":
        results = _parted(results, files_of_blocks, arguments.encoding or models[0].layout.encoding)
    elif format == "html":
        from crfdm.io.tagged_text import PAGE_END, PAGE_START

        results = chain([PAGE_START.encode()], results, [PAGE_END.encode()])
    with open_output(arguments.output) as output:
        for data in results:
            output.write(_for_terminal(data) if on_terminal and format == "conll" else data)
            output.flush()


def _is_text(arguments: argparse.Namespace) -> bool:
    return bool(arguments.text or arguments.pretokenized)


def _format(arguments: argparse.Namespace, paths: list[str], on_terminal: bool) -> str:
    """The output's format, after checking that the flags go together."""
    from crfdm.base.source import content_suffix
    from crfdm.io.reading import is_jsonl

    output = arguments.output or ""
    asked = arguments.format or (
        "jsonl" if is_jsonl(output) else _FORMAT_BY_SUFFIX.get(content_suffix(output))
    )
    is_text, all_jsonl = _is_text(arguments), all(map(is_jsonl, paths))
    detailed = arguments.marginals or arguments.nbest is not None
    if detailed and asked in ("html", "text"):
        raise CrfdmError(
            f"the format {asked} shows entities alone; for --marginals or --nbest use conll or jsonl"
        )
    if is_text and not all_jsonl and arguments.keep_labels:
        raise CrfdmError("plain text has no labels to keep; give --keep-labels a column or JSON lines file")
    if arguments.keep_labels and arguments.constraints is not None:
        raise CrfdmError("kept labels could break the constraints; give --keep-labels or --constraints")
    if is_text and (arguments.columns is not None or arguments.label_column is not None):
        raise CrfdmError("plain text has no columns; leave out --columns and --label-column")
    usual = "jsonl" if all_jsonl else "text" if is_text and on_terminal and not detailed else "conll"
    return str(asked or usual)


def _require_conllu(block: "Block", output: str) -> None:
    from crfdm.io.columns.blocks import RawBlock

    if not isinstance(block, RawBlock) or (block.dialect.layout.format != "conllu" and block.sample()):
        raise CrfdmError(
            "only CoNLL-U input is tagged as CoNLL-U; write a .conll file, then run crfdm convert on it",
            output,
        )


def _blocks(path: str, models: "Models", arguments: argparse.Namespace) -> Iterator["Block"]:
    from crfdm.base.source import CHUNK_BYTES
    from crfdm.io.reading import is_jsonl, stream

    # The more is written for each token, the fewer tokens a block holds.
    figures = max(arguments.nbest or 0, 0) + arguments.marginals * len(models[-1].codec.states)
    size, layout = max(CHUNK_BYTES // (1 + figures), 4096), models[0].layout
    if _is_text(arguments) or is_jsonl(path):
        from crfdm.io.text_blocks import text_blocks

        encoding = arguments.encoding or ("utf-8" if is_jsonl(path) else layout.encoding)
        return text_blocks(path, encoding, is_jsonl=is_jsonl(path), block_bytes=size)
    return stream(
        path,
        layout,
        labeled=arguments.keep_labels,
        block_bytes=size,
        model_labels=models[0].codec.states,
        **reading_options(arguments),
    )


def _job(
    arguments: argparse.Namespace, paths: list[str], models: "Models", format: str, blocks: Iterable["Block"]
) -> Callable[[Any], bytes]:
    from crfdm.io.reading import is_jsonl

    names = ("keep_labels", "min_confidence", "confidence", "marginals", "nbest")
    asked = {
        name: value
        for name in names
        if (value := getattr(arguments, name)) is not None and value is not False
    }
    rows_to_rows = format == "conll" and not (_is_text(arguments) or any(map(is_jsonl, paths)))
    if rows_to_rows and len(models) == 1 and not asked and arguments.constraints is None:
        from crfdm.tagger.plain_job import PlainJob

        return PlainJob(models[0])
    from crfdm.io.tagged_text import wants_colour
    from crfdm.tagger.block_job import TaggingJob
    from crfdm.tagger.prediction import Wanted

    colour = arguments.output in (None, "-") and wants_colour(sys.stdout)
    job = TaggingJob(models, Wanted(**asked), format, arguments.pretokenized, colour)
    return job if arguments.constraints is None else job.constrained(blocks, arguments.constraints)


def _mapped(
    job: Callable[[Any], bytes], blocks: Iterable["Block"], threads: int | None, scheduler: str | None
) -> Iterator[bytes]:
    if scheduler is not None:
        from crfdm.base.cluster import cluster_map

        return cluster_map(job, blocks, scheduler)
    return ordered_map(job, blocks, threads)


def _parted(results: Iterable[bytes], files: deque[int], encoding: str) -> Iterator[bytes]:
    """Put a blank line after a file that lacks one, so that no sentence runs on into the next file."""
    previous, ending = 0, b"\n\n"
    for data in results:
        file = files.popleft()
        if file != previous:
            missing = max(2 - len(ending) + len(ending.rstrip(b"\n")), 0)
            yield ("\n" * missing).encode(encoding).removeprefix("".encode(encoding))
            previous, ending = file, b"\n\n"
        ending = ending[-2:] + data[-16:].replace(b"\0", b"").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield data


def _for_terminal(data: bytes) -> bytes:
    return printable(data.decode(errors="backslashreplace").replace("\r\n", "\n")).encode()
