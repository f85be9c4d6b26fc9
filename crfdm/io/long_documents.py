"""A long text file as one document in bounded memory: tagged in pieces, whose outputs a writer joins."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from crfdm.base.errors import StrPath
from crfdm.base.source import source_name, text_pieces
from crfdm.data.corpus import Corpus
from crfdm.data.documents import Document, Documents
from crfdm.data.matches import matches_among
from crfdm.data.passages import passage_bounds
from crfdm.data.tokenization.tokenizer import Tokenizer
from crfdm.io.document_files import file_document
from crfdm.io.formats.writer import Seam
from crfdm.io.text_blocks import DocumentBlock, TokenizedText, document_blocks

# Where a sentence ends depends on the text beside it, so this many passages are tokenised again later.
_PASSAGES_HELD = 2


@dataclass(frozen=True)
class DocumentPiece:
    """Whole passages of a long document, already tokenised."""

    corpus: Corpus
    seam: Seam

    def parse(self, tokenizer: Tokenizer, *, labeled: bool = False) -> TokenizedText:
        return TokenizedText.of_texts(self.corpus)


def file_blocks(
    paths: Iterable[StrPath], encoding: str, tokenizer: Tokenizer, block_bytes: int
) -> Iterator[DocumentBlock | DocumentPiece]:
    """Each file as a document. Short ones share a block, and a long one takes several."""
    found: Iterator[Any] = (
        one for path in paths for one in _whole_or_pieces(path, encoding, tokenizer, block_bytes)
    )
    for kind, run in groupby(found, type):
        if kind is DocumentPiece:
            yield from run
        else:
            yield from document_blocks(run, block_bytes)


def _whole_or_pieces(
    path: StrPath, encoding: str, tokenizer: Tokenizer, size: int
) -> Iterator[Document | DocumentPiece]:
    """`text` starts with one passage that is already written, `done` characters long, to split as before."""
    name, text, done, enough = source_name(path), "", 0, size
    for more in text_pieces(path, encoding, size):
        text += more
        if len(text) < enough:
            continue
        corpus = _from_character(tokenizer.split([text]), done)
        bounds = passage_bounds(corpus)[:-_PASSAGES_HELD]
        if len(bounds) < 2:
            enough = 2 * len(text)
            continue
        lead, end = corpus.required_documents().places()[0][corpus.offsets[bounds[-2:]]].tolist()
        yield DocumentPiece(_piece(corpus, int(bounds[-1]), name, text, done, end), Seam(not done, False))
        text, done, enough = text[lead:], end - lead, size
    if done:
        corpus = _from_character(tokenizer.split([text]), done)
        yield DocumentPiece(_piece(corpus, len(corpus), name, text, done, len(text)), Seam(False, True))
    else:
        yield file_document(name, text)


def _from_character(corpus: Corpus, start: int) -> Corpus:
    """The tokens of a corpus of one text, from a character on. A sentence starts there."""
    documents = corpus.required_documents()
    first = int(documents.places()[0].searchsorted(start))
    return _tokens(corpus, first, corpus.token_count, documents[0], 0)


def _piece(corpus: Corpus, sentences: int, name: str, text: str, start: int, end: int) -> Corpus:
    piece = _tokens(corpus, 0, int(corpus.offsets[sentences]), file_document(name, text[start:end]), start)
    return replace(piece, sources=((0, name),))


def _tokens(corpus: Corpus, first: int, after: int, document: Document, shift: int) -> Corpus:
    """Some tokens as one document, whose text starts `shift` characters later than the corpus's."""
    offsets = np.unique(corpus.offsets.clip(first, after)) - first
    starts, ends = (side[first:after] - shift for side in corpus.required_documents().places())
    tokens, documents = np.arange(first, after), Documents([document], offsets[[0, -1]], starts, ends)
    matches, spacing = matches_among(corpus, first, after), corpus.spacing and corpus.spacing.take(tokens)
    words = corpus.columns[0].take(tokens)
    return Corpus((words,), offsets, documents=documents, matches=matches, spacing=spacing)
