"""A column file's blocks as one corpus, with the documents that the file marks."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import offsets_of
from crfdm.data.corpus import Column, Corpus
from crfdm.data.documents import Document, Documents
from crfdm.io.columns.blocks import ParsedBlock


class _GrowingColumn:
    """Joins blocks' columns as they come, so that only one block's words are ever held twice."""

    def __init__(self) -> None:
        self._index: dict[str, int] = {}
        self._ids: list[NDArray[np.int32]] = []

    def extend(self, part: Column) -> None:
        index = self._index
        renumbered = np.array([index.setdefault(value, len(index)) for value in part.values], np.int32)
        self._ids.append(renumbered[part.ids])

    def finish(self) -> Column:
        ids, self._ids = np.concatenate(self._ids), []
        return Column(list(self._index), ids)


def join_blocks(blocks: Iterable[ParsedBlock]) -> Corpus:
    growing: list[_GrowingColumn] = []
    lengths, lines, tokens = [], [], 0
    names: dict[int, str | None] = {}  # of the document that starts at a token
    last = Corpus.from_sentences([], [])
    for block in blocks:
        names |= {tokens + token: name for token, name in block.document_starts()}
        if not len(part := block.corpus):
            continue
        columns = [*part.columns, *part.layers]
        growing = growing or [_GrowingColumn() for _ in columns]
        for whole, column in zip(growing, columns, strict=True):
            whole.extend(column)
        lengths.append(np.diff(part.offsets))
        lines.append(np.asarray(part.lines))
        last, tokens = part, tokens + part.token_count
    if not growing:
        return last
    columns, observed = [whole.finish() for whole in growing], len(last.columns)
    documents = None
    if names:
        names = {token: name for token, name in ({0: None} | names).items() if token < tokens}
        items = [Document(name=name, path=last.place(0)[0]) for name in names.values()]
        documents = Documents(items, np.array([*names, tokens]))
    offsets = offsets_of(np.concatenate(lengths))
    corpus = replace(
        last,
        columns=tuple(columns[:observed]),
        offsets=offsets,
        lines=np.concatenate(lines),
        documents=documents,
    )
    return corpus.with_layers(columns[observed:])
