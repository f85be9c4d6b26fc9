"""A column file's blocks as one corpus, whole or in blocks, with the documents that the file marks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import offsets_of
from crfdm.data.corpus import Column, Corpus, Spacing
from crfdm.data.corpus_blocks import CorpusBlocks
from crfdm.data.documents import Document, Documents
from crfdm.io.columns.blocks import ParsedBlock, marked_documents


class _GrowingColumn:
    """Joins blocks' columns as they come, so that only one block's words are ever held twice."""

    def __init__(self) -> None:
        self._index: dict[str, int] = {}
        self._ids: list[NDArray[np.int32]] = []

    def extend(self, column: Column) -> None:
        index = self._index
        renumbered = np.array([index.setdefault(value, len(index)) for value in column.values], np.int32)
        self._ids.append(renumbered[column.ids])

    def finish(self) -> Column:
        ids, self._ids = np.concatenate(self._ids), []
        return Column(list(self._index), ids)


def join_blocks(blocks: Iterable[ParsedBlock]) -> Corpus:
    growing: list[_GrowingColumn] = []
    lengths, lines, spacings, tokens = [], [], [], 0
    names: dict[int, str | None] = {}  # of the document that starts at a token
    last = Corpus.from_sentences([], [])
    for block in blocks:
        names |= {tokens + token: name for token, name in block.document_starts()}
        if not len(corpus := block.corpus):
            continue
        columns = [*corpus.columns, *corpus.layers]
        growing = growing or [_GrowingColumn() for _ in columns]
        for whole, column in zip(growing, columns, strict=True):
            whole.extend(column)
        lengths.append(np.diff(corpus.offsets))
        lines.append(np.asarray(corpus.lines))
        spacings.append(corpus.spacing)
        last, tokens = corpus, tokens + corpus.token_count
    if not growing:
        return last
    columns, observed = [whole.finish() for whole in growing], len(last.columns)
    corpus = replace(
        last,
        columns=tuple(columns[:observed]),
        offsets=offsets_of(np.concatenate(lengths)),
        lines=np.concatenate(lines),
        spacing=Spacing.join(spacings),
        documents=marked_documents(names, tokens, last.place(0)[0]) if names else None,
    )
    return corpus.with_layers(columns[observed:])


def corpus_blocks(blocks: Iterable[ParsedBlock]) -> CorpusBlocks:
    """Return the corpus of each block that has sentences."""
    is_marked = False

    def corpora() -> Iterator[Corpus]:
        nonlocal is_marked
        current, names = None, dict[int, str | None]({0: None})
        for block in blocks:
            corpus, starts = block.corpus, block.document_starts()
            loose = () if is_marked or 0 in dict(starts) else (0,)
            is_marked, names = is_marked or bool(starts), names | dict(starts)
            opened = {
                token: Document(
                    name=name, path=corpus.place(0)[0], line=corpus.place(token)[1], is_loose=token in loose
                )
                for token, name in names.items()
                if token < corpus.token_count
            }
            # A mark at the block's very end opens the next block's first document.
            names = {0: names[corpus.token_count]} if corpus.token_count in names else {}
            if len(corpus):
                held = {0: current} | opened if current else opened
                current = held[max(held)]
                yield replace(
                    corpus, documents=Documents([*held.values()], np.array([*held, corpus.token_count]))
                )
        if current is None:
            yield Corpus.from_sentences([], [])

    found = CorpusBlocks(corpora())
    return found if is_marked else found.map(lambda corpus: replace(corpus, documents=None))
