"""Unlabelled text whose sentences can be written out again exactly as they stand in their file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from crfdm.base.errors import StrPath
from crfdm.base.source import decoded_lines
from crfdm.data.corpus import Corpus, Layout
from crfdm.data.habits import Habits
from crfdm.data.tokenizer import Tokenizer
from crfdm.io.columns.blocks import RawBlock
from crfdm.io.reading import is_jsonl, read, stream


class Pool(NamedTuple):
    """`passages[s]` is sentence s of the corpus as its file has it, with the line ends that close it."""

    corpus: Corpus
    passages: list[str]

    def encoded(self, sentences: Iterable[int], encoding: str) -> bytes:
        """These sentences as a file. One read as CRF++ reads it was never decoded."""
        text = "".join(self.passages[sentence] for sentence in sentences)
        return text.encode("utf-8" if self.corpus.layout.format == "crfpp" else encoding, "surrogateescape")


def read_pool(path: StrPath, like: Layout, habits: Habits, **options: Any) -> Pool:
    """A column, CoNLL-U or JSON lines file, with the options of `read`. A JSON line counts as a sentence."""
    if is_jsonl(path):
        corpus = read(path, like=like, habits=habits, labeled=False, **options)
        assert corpus.lines is not None
        numbers, starts = np.unique(corpus.lines, return_index=True)
        lines = dict(decoded_lines(path, corpus.layout.encoding))
        whole_lines = replace(corpus, offsets=np.append(starts, corpus.token_count))
        return Pool(whole_lines, [f"{lines[number]}\n" for number in numbers.tolist()])
    parts: list[Corpus] = []
    passages: list[str] = []
    for block in stream(path, like, **options):
        if len(part := block.parse().corpus):
            parts.append(part)
            passages += _passages(block, part)
    return Pool(Corpus.join(parts) if parts else Corpus.from_sentences([]), passages)


def read_text_pool(path: StrPath, habits: Habits, encoding: str, *, pretokenized: bool = False) -> Pool:
    """Plain text, whose sentences come out one a line."""
    lines = [line for _, line in decoded_lines(path, encoding)]
    text = Tokenizer(habits, pretokenized=pretokenized).split(lines)
    offsets = text.corpus.offsets
    homes = np.repeat(np.arange(len(lines)), np.diff(text.firsts))
    places = np.column_stack([homes, text.starts[offsets[:-1]], text.ends[offsets[1:] - 1]]).tolist()
    return Pool(text.corpus, [f"{lines[line][start:end]}\n" for line, start, end in places])


def _passages(block: RawBlock, corpus: Corpus) -> Iterator[str]:
    """Each sentence's rows, with the comments above them and CoNLL-U's empty nodes below."""
    assert corpus.lines is not None
    lines = [line.decode(errors="surrogateescape") for line in block.data[block.start :].splitlines()]
    rows = (corpus.lines - block.line - block.skipped_lines).tolist()
    is_conllu, floor = corpus.layout.format == "conllu", 0
    for start, end in pairwise(corpus.offsets.tolist()):
        first, last = rows[start], rows[end - 1] + 1
        while first > floor and lines[first - 1].strip(" \t"):
            first -= 1
        while is_conllu and last < len(lines) and lines[last].strip(" \t"):
            last += 1
        yield "\n".join([*lines[first:last], "", ""])
        floor = last
