"""Plain text and documents, a block at a time, for tagging. A block can be pickled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from crfdm.base.errors import StrPath
from crfdm.base.source import BOM, line_chunks, source_name, whole_text
from crfdm.data.assembling import TokenDocument, cut_at_spans, cut_documents, join_tokens, warn_of_cut_words
from crfdm.data.corpus import Corpus
from crfdm.data.documents import Document
from crfdm.data.tokenizer import Tokenizer, with_text
from crfdm.io.formats import json_records
from crfdm.io.request import Request

_BYTES_A_TOKEN = 8


class CutText(NamedTuple):
    """A corpus whose documents have text. If it `has_spans`, labels came as spans, among unknown tokens."""

    corpus: Corpus
    has_spans: bool


@dataclass(frozen=True)
class DocumentBlock:
    documents: Sequence[Any]  # all `Document`s, or all `TokenDocument`s

    def parse(self, tokenizer: Tokenizer, *, labeled: bool = False) -> CutText:
        if self.documents and isinstance(self.documents[0], TokenDocument):
            return CutText(with_text(join_tokens(self.documents, labeled=labeled)), False)
        if not labeled:
            return CutText(cut_documents(self.documents, tokenizer), True)
        warn_of_cut_words(self.documents)
        unfinished = [document._replace(is_complete=False) for document in self.documents]
        return CutText(cut_at_spans([unfinished], tokenizer, nested=False)[0], True)


@dataclass(frozen=True)
class TextBlock:
    """Whole lines of plain text or of JSON as UTF-8, from line `line` on. Each is a document."""

    name: str
    line: int
    data: bytes
    is_jsonl: bool
    request: Request = field(default_factory=Request)

    def parse(self, tokenizer: Tokenizer, *, labeled: bool = False) -> CutText:
        data = self.data.removeprefix(BOM) if self.line == 1 else self.data
        lines = list(map(bytes.decode, data.splitlines()))
        if self.is_jsonl:
            request = self.request._replace(labeled=labeled)
            documents = json_records.documents_of(enumerate(lines, self.line), self.name, request)
            return DocumentBlock(list(documents)).parse(tokenizer, labeled=labeled)
        corpus = tokenizer.split(lines)
        numbers = np.asarray(corpus.lines) + np.int32(min(self.line, 2**30) - 1)
        return CutText(replace(corpus, lines=numbers, sources=((0, self.name),)), True)


def text_blocks(path: StrPath, request: Request, block_bytes: int, *, is_jsonl: bool) -> Iterator[TextBlock]:
    for line, data in line_chunks(path, request.encoding, block_bytes):
        yield TextBlock(source_name(path), line, data, is_jsonl, request)


def text_documents(paths: Iterable[StrPath], encoding: str) -> Iterator[Document]:
    """Each file as a document, with its line ends as they are."""
    for path in paths:
        name = source_name(path)
        yield Document(whole_text(path, encoding), name=name, fields={"file": name}, path=name)


def document_blocks(
    documents: Iterable[Document | TokenDocument], block_bytes: int
) -> Iterator[DocumentBlock]:
    """Whole documents in blocks of about this size, so that many small ones cost no more than a large one."""
    held: list[Document | TokenDocument] = []
    size = 0
    for document in documents:
        held.append(document)
        if isinstance(document, TokenDocument):
            size += 1 + _BYTES_A_TOKEN * sum(len(sentence.lines) for sentence in document.sentences)
        else:
            size += 1 + len(document.text or "")
        if size >= block_bytes:
            yield DocumentBlock(held)
            held, size = [], 0
    if held:
        yield DocumentBlock(held)
