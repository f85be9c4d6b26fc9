"""Cut a file into blocks of whole sentences, and settle from the first rows how all are read."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from crfdm.base import limits
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import (
    BLOCK_BYTES,
    BOM,
    ByteBlock,
    content_suffix,
    count_line_ends,
    is_live,
    line_blocks,
    source_name,
)
from crfdm.data.corpus import Layout
from crfdm.io.columns import sniffing
from crfdm.io.columns.blocks import Dialect, RawBlock, long_sentence
from crfdm.io.columns.choice import (
    choose_in_columns,
    choose_in_conllu,
    choose_in_declared,
    layout_of,
    reads_as_trained,
    with_declared_token,
    without_counter,
)
from crfdm.io.columns.declaration import CONLLU_FIELDS, declared_names
from crfdm.io.columns.scanning import Syntax
from crfdm.io.columns.sniffing import CONLLU_WIDTH, SAMPLE_ROWS, Line, Shape
from crfdm.io.formats import HEAD_BYTES, signed_format
from crfdm.io.options import ReadOptions

_TO_LAST_BLANK_LINE = re.compile(rb"(?s)(?:.*(?:\n|\r(?!\n)))?[ \t]*+(?:\r\n|\n|\r)")
_DOCUMENT_MARKS = (b"\n-DOCSTART-", b"\n# newdoc")


def raw_blocks(
    path: StrPath, options: ReadOptions, size: int = BLOCK_BYTES, *, patient: bool = False
) -> Iterator[RawBlock]:
    """Yield blocks of about `size` bytes. What they parse to does not depend on `size`.

    A pipe's sentences come as soon as they are finished, unless the caller is `patient`.
    """
    name, live = source_name(path), is_live(path) and not patient
    if options.input_format is None and content_suffix(path) == ".conllu":
        options = replace(options, input_format="conllu")
    lines = line_blocks(path, None if options.input_format == "crfpp" else options.encoding, size)
    blocks = _whole_sentences(
        _filled(lines, size) if patient and is_live(path) else lines, name, waits=not live
    )
    for block in blocks:
        head = _gather_sample(block, blocks, live)
        if options.input_format is None:
            _refuse_signed(head, name)
        first, settled = _first_block(head, name, options)
        yield first
        if settled:
            try:
                yield from (RawBlock(first.dialect, *later) for later in blocks)
            except CrfdmError as fault:
                yield RawBlock(first.dialect, 0, b"", fault=fault)


def _filled(blocks: Iterator[ByteBlock], size: int) -> Iterator[ByteBlock]:
    for line, first in blocks:
        data = bytearray(first)
        while len(data) < size and (more := next(blocks, None)):
            data += more.data
        yield ByteBlock(line, bytes(data))


def _refuse_signed(head: ByteBlock, name: str) -> None:
    """Only a stream comes this far with another format's signature, as it cannot be looked at first."""
    text = head.data[:HEAD_BYTES].decode(errors="replace")
    if format := signed_format(text):
        format = "jsonl" if text.lstrip().startswith('{"') else format
        message = f"this stream is not in columns; give `input_format='{format}'`, or save it as a file"
        raise CrfdmError(message, name, head.line)


def _whole_sentences(blocks: Iterator[ByteBlock], name: str, *, waits: bool) -> Iterator[ByteBlock]:
    """Cut again, after the last blank line of each block or, if it `waits`, the last before a document."""
    held: list[bytes] = []
    first = 1
    for line, data in blocks:
        if line - first > limits.SENTENCE_TOKENS + SAMPLE_ROWS or sum(map(len, held)) > limits.SENTENCE_BYTES:
            raise long_sentence(name, first)
        last_document = max(map(data.rfind, _DOCUMENT_MARKS)) if waits else -1
        match = _TO_LAST_BLANK_LINE.match(data, 0, last_document + 1) or _TO_LAST_BLANK_LINE.match(data)
        if match is None:
            held.append(data)
            continue
        whole, rest = memoryview(data)[: match.end()], data[match.end() :]
        block = ByteBlock(first, b"".join([*held, whole]))
        held, first = [rest], line + count_line_ends(data) - count_line_ends(rest)
        yield block
    if any(held):
        yield ByteBlock(first, b"".join(held))


def _gather_sample(head: ByteBlock, more: Iterator[ByteBlock], live: bool) -> ByteBlock:
    """Extend the first block until it holds enough rows to judge by. A pipe is not kept waiting."""
    while len(head.data) < BLOCK_BYTES:
        rows = sniffing.sample_rows(head)
        enough = len(rows) == SAMPLE_ROWS or (live and any(row.text[:2] != "# " for row in rows))
        if enough or (block := next(more, None)) is None:
            break
        head = ByteBlock(head.line, head.data + block.data)
    return head


def _first_block(head: ByteBlock, name: str, options: ReadOptions) -> tuple[RawBlock, bool]:
    """The block, and whether it had rows to settle the dialect by."""
    start, skipped_lines = len(BOM) * (head.line == 1 and head.data.startswith(BOM)), 0
    headings, marked, declared = list[str](), list[Line](), tuple[str, ...]()
    if options.input_format == "crfpp":
        rows = list(islice(sniffing.filled_lines(head), 1))
    else:
        rows = sniffing.sample_rows(head)
        if rows and (headings := sniffing.headings_in(rows[0].text)):
            header, *rows = rows
            start, skipped_lines = header.end, header.number - head.line
        declared = declared_names(line.text for line in sniffing.filled_lines(head))
        marked = [row for row in rows if row.text.startswith("#")]
        rows = [row for row in rows if not row.text.startswith("#")] or rows  # The others may be comments.
    if rows:
        dialect = _dialect(rows, headings, declared, name, options)
        shape = Shape(dialect.syntax.width, dialect.layout.separator or " ")
        dialect = replace(dialect, tabbed_comments=sniffing.has_tabbed_comments(marked, rows, shape))
    else:
        dialect, start = _dialect_without_rows(name, options), len(head.data)
    return RawBlock(dialect, head.line, head.data, start, skipped_lines), bool(rows)


def opening_block(data: bytes, options: ReadOptions) -> RawBlock:
    """Whole sentences in memory, read as the start of a file is."""
    return _first_block(ByteBlock(1, data), "", options)[0]


def empty_block(path: StrPath, options: ReadOptions) -> RawBlock:
    return RawBlock(_dialect_without_rows(source_name(path), options), 1, b"")


def _dialect_without_rows(name: str, options: ReadOptions) -> Dialect:
    count = len(options.columns or (options.like and options.like.columns) or (0,))
    layout = Layout("columns", options.encoding, tuple(range(count)), count, count + 1)
    return Dialect(name, layout, Syntax(count + 1), "\t", options.labeled, 0)


def _has_token_lines(rows: list[Line], shape: Shape, options: ReadOptions) -> bool:
    """Whether each line is one token: the model's were such, or seeming prose is said to be columns."""
    like = options.like or Layout()
    if options.labeled or 2 * sum("\t" in row.text for row in rows) >= len(rows):
        return False
    is_named = options.input_format == "columns" and like.separator == "\t" and like.width == 2
    return like.line_tokens or (is_named and sniffing.looks_like_prose(rows, shape, like.width))


def _conllu_fields(
    rows: list[Line], shape: Shape, declared: tuple[str, ...], options: ReadOptions
) -> tuple[str, ...]:
    """The names of the fields, if the file is CoNLL-U. Without ids, CoNLL-U Plus is a column file."""
    like, is_plus = options.like or Layout(), {"id", "form"} < set(declared)
    if options.input_format == "conllu":
        extra = range(1, shape.width - CONLLU_WIDTH + 1) if shape.separator == "\t" else ()
        return declared if is_plus else (*CONLLU_FIELDS, *(f"extra{number}" for number in extra))
    if options.input_format is not None:
        return ()
    if is_plus and shape == (len(declared), "\t"):
        return () if reads_as_trained(declared, like) else declared
    as_trained = like.format == "columns" and like.width == CONLLU_WIDTH
    return CONLLU_FIELDS if not as_trained and sniffing.is_conllu(rows, shape) else ()


def _dialect(
    rows: list[Line], headings: list[str], declared: tuple[str, ...], name: str, options: ReadOptions
) -> Dialect:
    like = options.like or Layout()
    if options.input_format == "crfpp":
        kind, shape = "crfpp", Shape(len(Shape(0, " ").fields(rows[0].text)), " ")
    else:
        kind, shape = options.input_format or "columns", sniffing.shape_of(rows)
    if fields := _conllu_fields(rows, shape, declared, options):
        kind, shape = "conllu", Shape(len(fields), "\t")
    usual = next((row for row in rows if len(shape.fields(row.text)) == shape.width), rows[0])
    if kind == "columns" and _has_token_lines(rows, shape, options):
        shape, usual = Shape(1, "\t"), rows[0]
    elif kind == "columns":
        sniffing.refuse_other_tables(rows, shape, name)
        if options.labeled and sniffing.has_sentence_lines(rows, shape):
            message = (
                "this looks like a sentence on each line; put a token and its label on each line, "
                "or name the file's format with `input_format`"
            )
            raise CrfdmError(message, name, usual.number, usual.text)
        refuses_prose = options.prose_remedy and not options.labeled
        if refuses_prose and sniffing.looks_like_prose(rows, shape, like.width):
            message = f"this looks like plain text, not a token on each line; use {options.prose_remedy}"
            raise CrfdmError(message, name, usual.number, usual.text)
        if not options.labeled and like.separator == "\t" and sniffing.holds_only_tokens(rows):
            shape = Shape(1, "\t")
    cells = [shape.fields(row.text) for row in rows] if declared or fields[CONLLU_WIDTH:] else []
    try:
        if shape.width > limits.COLUMNS:
            raise CrfdmError(f"more columns than the limit of {limits.COLUMNS:,}; put a token on each line")
        if kind == "conllu":
            choice = choose_in_conllu(options, fields, cells)
        elif len(declared) == shape.width:
            choice = choose_in_declared(options, declared, cells)
        else:
            is_numbered = kind == "columns" and not headings and sniffing.opens_with_counter(rows, shape)
            chosen = without_counter(options, shape.width) if is_numbered else options
            chosen = with_declared_token(chosen, declared[: shape.width - options.labeled])
            choice = choose_in_columns(chosen, shape.width, headings)
    except CrfdmError as error:
        raise CrfdmError(str(error), name, usual.number, usual.text) from None
    layout = layout_of(kind, options, choice, shape.width, shape.separator)
    layout = layout if fields == CONLLU_FIELDS else replace(layout, keys=fields)
    if kind == "crfpp" and not options.labeled and like.columns is not None:
        syntax = Syntax(max(choice[0]) + 1, markup=False, extra_fields=True)
    else:
        capital_tags = sniffing.has_capital_tags(rows, shape)
        syntax = Syntax(shape.width, shape.separator == "\t", kind != "crfpp", capital_tags=capital_tags)
    separator = "\t" if shape.width == 1 or "\t" in usual.text else " "
    return Dialect(name, layout, syntax, separator, options.labeled, usual.number)
