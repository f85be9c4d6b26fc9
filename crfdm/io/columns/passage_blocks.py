"""Blocks of a column file that cut no passage, for models that read a passage's sentences together."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from crfdm.base.errors import CrfdmError
from crfdm.base.patterns import lazy_pattern
from crfdm.base.source import count_line_ends
from crfdm.data.passages import passage_bounds
from crfdm.io.columns.blocks import RawBlock

_TO_LAST_OPENING = lazy_pattern(rb"(?s).*\n\r?\n(?=-DOCSTART-\s|# newdoc\s)")
# A shorter run of sentences is held until more comes. A longer one is parsed, to find where it may be cut.
_BYTES_HELD_UNREAD = 2**16


def in_whole_passages(blocks: Iterable[RawBlock]) -> Iterator[RawBlock]:
    """The same bytes. Sentences before a file's first document mark are not kept waiting."""
    held: RawBlock | None = None
    for block in blocks:
        if held is not None and block.fault is not None:
            yield held
        elif held is not None:
            block = replace(held, data=held.data + block.data)
        held = None
        if not (block.in_document or block.may_open_documents):
            yield block
            continue
        if opening := _TO_LAST_OPENING.match(block.data, block.start):
            yield replace(block, data=block.data[: opening.end()])
            block = _rest(block, opening.end())
        cut = _last_passage_start(block) if len(block.data) > _BYTES_HELD_UNREAD else 0
        if cut is None:
            yield block
        elif cut:
            yield replace(block, data=block.data[:cut])
            held = _rest(block, cut)
        else:
            held = block
    if held is not None:
        yield held


def _rest(block: RawBlock, cut: int) -> RawBlock:
    line = block.line + count_line_ends(block.data[:cut])
    return RawBlock(block.dialect, line, block.data[cut:], in_document=True)


def _last_passage_start(block: RawBlock) -> int | None:
    """None if the block ends in no document, or has a fault, which is raised when its turn comes."""
    try:
        parsed = block.parse()
    except CrfdmError:
        return None
    corpus = parsed.in_documents()
    if not (block.in_document or parsed.document_starts()):
        return None
    if not len(corpus):
        return len(block.data)
    line = corpus.place(int(corpus.offsets[passage_bounds(corpus)[-2]]))[1] or block.line
    return sum(map(len, block.data.splitlines(keepends=True)[: line - block.line]))
