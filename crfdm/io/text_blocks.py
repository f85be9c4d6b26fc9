"""Plain text and documents, a block at a time, for tagging. A block can be pickled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from crfdm.base import limits
from crfdm.base.errors import StrPath
from crfdm.base.source import BOM, count_line_ends, line_blocks, source_name
from crfdm.data.assembling import (
    join_tokens,
    tokenize_at_spans,
    tokenize_documents,
    warn_of_cut_words,
    with_own_text,
)
from crfdm.data.corpus import Corpus
from crfdm.data.documents import Document, Documents
from crfdm.data.tokenization.tokenizer import Tokenizer
from crfdm.io.options import ReadOptions

_BYTES_A_TOKEN = 8
_BLOCK_LINES = 2**16  # Tagging holds some hundreds of bytes for a line, even an empty one.


class TokenizedText(NamedTuple):
    """A corpus whose documents have text. If it `has_spans`, labels came as spans, among unknown tokens.

    `together` is the same as a model should read it, with the records of one document joined.
    """

    corpus: Corpus
    has_spans: bool
    together: Corpus

    @classmethod
    def of_texts(cls, corpus: Corpus) -> "TokenizedText":
        return cls(corpus, True, corpus)


@dataclass(frozen=True)
class DocumentBlock:
    documents: Sequence[Document]  # all with text, or all with tokens

    def parse(self, tokenizer: Tokenizer, *, labeled: bool = False) -> TokenizedText:
        if self.documents and self.documents[0].text is None:
            together = join_tokens(self.documents, labeled=labeled)
            corpus = with_own_text(together)
            if any(goes_on := list(map(_goes_on, self.documents, self.documents[1:]))):
                homes, bounds = np.cumsum(~np.array([False, *goes_on])), corpus.required_documents().bounds
                together = replace(corpus, documents=Documents.named(homes.tolist(), bounds, "record"))
            return TokenizedText(corpus, False, together)
        if not labeled:
            return TokenizedText.of_texts(tokenize_documents(self.documents, tokenizer))
        warn_of_cut_words(self.documents)
        unfinished = [document._replace(is_complete=False) for document in self.documents]
        return TokenizedText.of_texts(tokenize_at_spans([unfinished], tokenizer, nested=True)[0])


@dataclass(frozen=True)
class TextBlock:
    """Whole lines of plain text or of JSON as UTF-8, from line `line` on. Each is a document."""

    name: str
    line: int
    data: bytes
    is_jsonl: bool
    options: ReadOptions

    def lines(self) -> list[str]:
        data = self.data.removeprefix(BOM) if self.line == 1 else self.data
        return list(map(bytes.decode, data.splitlines()))

    def parse(self, tokenizer: Tokenizer, *, labeled: bool = False) -> TokenizedText:
        lines = self.lines()
        if self.is_jsonl:
            from crfdm.io.formats import json_records

            documents = json_records.documents_of(enumerate(lines, self.line), self.name, self.options)
            return DocumentBlock(list(documents)).parse(tokenizer, labeled=labeled)
        corpus = tokenizer.split(lines)
        numbers = np.asarray(corpus.lines) + np.int32(min(self.line, 2**30) - 1)
        return TokenizedText.of_texts(replace(corpus, lines=numbers, sources=((0, self.name),)))


def text_blocks(
    path: StrPath, options: ReadOptions, block_bytes: int, *, is_jsonl: bool
) -> Iterator[TextBlock]:
    for line, data in line_blocks(path, options.encoding, block_bytes):
        for number, part in enumerate(_in_runs_of_lines(data)):
            yield TextBlock(source_name(path), line + number * _BLOCK_LINES, part, is_jsonl, options)


def _in_runs_of_lines(data: bytes) -> list[bytes]:
    if count_line_ends(data) <= _BLOCK_LINES:
        return [data]
    lines = data.splitlines(keepends=True)
    return [b"".join(lines[first : first + _BLOCK_LINES]) for first in range(0, len(lines), _BLOCK_LINES)]


def with_records_together(
    blocks: Iterator[TextBlock], block_bytes: int
) -> Iterator[TextBlock | DocumentBlock]:
    """From the first block of JSON lines that may name a document, they are parsed, to cut no passage."""
    for block in blocks:
        if b'"document"' in block.data:
            lines = (line for one in chain([block], blocks) for line in enumerate(one.lines(), one.line))
            from crfdm.io.formats import json_records

            documents = json_records.documents_of(lines, block.name, block.options)
            yield from document_blocks(documents, block_bytes)
            return
        yield block


def document_blocks(documents: Iterable[Document], block_bytes: int) -> Iterator[DocumentBlock]:
    """Whole passages in blocks of about this size, so that many small ones cost no more than a large one."""
    held: list[Document] = []
    size = passage = 0
    for document in documents:
        tokens = document.token_count
        if not (held and _goes_on(held[-1], document) and passage + tokens <= limits.PASSAGE_TOKENS):
            passage = 0
            if size >= block_bytes:
                yield DocumentBlock(held)
                held, size = [], 0
        held.append(document)
        passage += tokens
        size += 1 + _BYTES_A_TOKEN * tokens + len(document.text or "")
        if size >= block_bytes and not (document.text is None and "document" in (document.fields or ())):
            yield DocumentBlock(held)
            held, size = [], 0
    if held:
        yield DocumentBlock(held)


def _goes_on(earlier: Document, later: Document) -> bool:
    return later.text is None and later.name is not None and later.name == earlier.name
