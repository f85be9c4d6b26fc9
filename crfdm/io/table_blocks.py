"""A table, a block at a time, that tagging gives back with its own rows and further columns."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from crfdm.base.errors import StrPath
from crfdm.base.source import source_name
from crfdm.data.assembling import join_tokens
from crfdm.data.corpus import Column
from crfdm.io.columns.blocks import recoded
from crfdm.io.columns.sentence_rows import check_rows_are_tokens
from crfdm.io.formats import table
from crfdm.io.formats.table_files import table_lines
from crfdm.io.options import ReadOptions
from crfdm.io.text_blocks import DocumentBlock, document_blocks


@dataclass(frozen=True)
class TableBlock(DocumentBlock):
    """Documents, with all the numbered `lines` of their file since the block before."""

    lines: Sequence[tuple[int, str]]
    header: table.Header
    name: str
    encoding: str

    def render(self, headings: Sequence[str], columns: Sequence[Column]) -> bytes:
        rows = (
            line for document in self.documents for sentence in document.sentences for line in sentence.lines
        )
        added = dict(zip(rows, zip(*(column.strings() for column in columns), strict=True), strict=True))
        text = "".join(
            table.extended(line, self.header, added.get(number), headings) + "\n"
            for number, line in self.lines
        )
        return recoded(
            text.encode(), self.encoding, self.name, opens_file=self.lines[0][0] <= self.header.line
        )


def table_blocks(path: StrPath, options: ReadOptions, block_bytes: int) -> Iterator[TableBlock]:
    waiting = deque[tuple[int, str]]()

    def recorded() -> Iterator[tuple[int, str]]:
        for line in table_lines(path, options.encoding):
            waiting.append(line)
            yield line

    name = source_name(path)
    header, lines = table.header_below_titles(recorded(), name, options)
    documents = table.documents_under(header, lines, name, options)
    for number, block in enumerate(document_blocks(documents, block_bytes)):
        if number == 0:
            check_rows_are_tokens(join_tokens(block.documents, labeled=False))
        last = block.documents[-1].sentences[-1].lines[-1]
        own = [waiting.popleft() for _ in range(last + 1 - waiting[0][0])]
        yield TableBlock(block.documents, own, header, name, options.encoding)
