"""Pick the sentences of a pool that are most worth labelling: uncertain, varied and typical.

They come out as they stand in the pool, the best first. Pipe them to `crfdm tag` for labels to correct.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import crfdm
from crfdm import io, tagger
from crfdm.base import CrfdmError, FileKind, counted, identity, log, open_output
from crfdm.cli import flags
from crfdm.cli.guard import InputFile, output_file
from crfdm.tagger import tools

EXAMPLES = """\
  crfdm select -m ner.crf pool.conll -n 50 --exclude train.conll -o next.conll
  crfdm select -m ner.crf pool.conll -n 50 -o round1.conll --rest pool.conll
  crfdm select -m ner.crf --text documents.txt | crfdm tag -m ner.crf --text --format jsonl
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    flags.add_input(parser, "pool", "POOL", "the text to pick from; its labels are never read")
    flags.add_model_flag(parser, "the model whose doubts guide the choice")
    add("-n", "--count", type=int, default=50, metavar="N", help="how many sentences to pick (default: 50)")
    flags.add_output_flag(
        parser,
        "the file to write (default: standard output). It replaces nothing that the pool lacks",
        FileKind.DATA,
    )
    add(
        "--exclude",
        type=InputFile,
        action="append",
        default=[],
        metavar="FILE",
        help="skip the sentences of this labelled file, or of earlier picks",
    )
    add(
        "--rest",
        type=output_file(FileKind.DATA, streams=True, may_replace="pool", takes_turns=True),
        metavar="FILE",
        help="write the pool less the picks. With -o, it may be the pool itself",
    )
    add("--text", action="store_true", help="the pool is plain text, a sentence or a paragraph a line")
    add("--pretokenized", action="store_true", help="as --text, but a line is a sentence, split on spaces")
    add(
        "--format",
        choices=io.TOOL_FORMATS,
        help="write them for this annotation tool, with the model's entities",
    )
    flags.add_reading_flags(parser)
    flags.add_encoder_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    is_text = arguments.text or arguments.pretokenized
    _check_picks_are_kept(arguments, is_text)
    model = tagger.load_model(arguments.model, **flags.loading_options(arguments))
    tokenizer = tagger.tagging_tokenizer([model], arguments.pretokenized)
    as_trained = io.ReadOptions(
        like=model.layout, tokenizer_rules=model.tokenizer_rules, labeled=False, encoding=arguments.encoding
    )
    if is_text:
        pool = io.read_text_pool(arguments.pool, tokenizer, as_trained.encoding)
    else:
        options = replace(as_trained, prose_remedy="`text=True`", **flags.reading_options(arguments))
        pool = io.read_pool(arguments.pool, options)
    if arguments.output and not arguments.format:
        io.check_named_as(arguments.output, pool.formats)
    if arguments.rest and pool.rest is None:
        raise CrfdmError(
            "the rest cannot be written in this pool's format; use --exclude, or convert the pool"
        )
    # Plain text has no format, so beside such a pool the flag can only mean the excluded files.
    format = arguments.input_format if is_text else None
    excluded = replace(as_trained, input_format=format, prose_remedy="a column file")
    done: list[list[str]] = []
    for path in arguments.exclude:
        picked = io.read_text_picks(path, pool, tokenizer, excluded) if is_text and not format else None
        done += picked or io.read_passages(path, excluded)
    chosen = crfdm.select(crfdm.Tagger(model), pool.corpus, arguments.count, exclude=done)
    if arguments.format:
        picks = tools.for_annotation(model, pool.corpus[chosen], arguments.format)
    else:
        picks = pool.encoded(chosen)
    # The picks come first, so that the pool keeps them if they cannot be written.
    outputs = [(arguments.output or "-", picks)]
    outputs += [(arguments.rest, pool.without(chosen))] if arguments.rest else []
    for path, data in outputs:
        if path != "-" and identity(path) not in (None, identity(arguments.pool)):
            pool.check_replaceable(path, data)
    for path, data in outputs:
        with open_output(path) as output:
            output.write(data)
            output.flush()
    log.info("picked %s of %s", f"{len(chosen):,}", counted(len(pool.corpus), "sentence"))


def _check_picks_are_kept(arguments: argparse.Namespace, is_text: bool) -> None:
    """Sentences leave the pool only for a file that holds them whole. A pipe's reader may fail unseen."""
    output, rest = arguments.output or "-", arguments.rest
    if rest == output == "-":
        raise CrfdmError("the picked sentences go to standard output; name a file for --rest or for -o")
    # A pool that comes through a pipe may be the very file that the rest replaces.
    if not (rest and identity(rest) and identity(arguments.pool) in (identity(rest), None)):
        return
    if Path(arguments.pool).is_dir():
        return
    if output == "-" or (Path(output).exists() and not Path(output).is_file()):
        raise CrfdmError("the picks would leave the pool and be in no file; name one with -o", rest)
    if arguments.format and not is_text:
        raise CrfdmError(
            "--format keeps only the text of the picks, which would leave the pool; "
            f"leave it out, and then run crfdm tag --format {arguments.format} on them",
            rest,
        )
