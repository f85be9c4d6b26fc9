"""Unlabelled text whose sentences can be written out again exactly as they stand in their file."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crfdm.base.errors import StrPath
from crfdm.base.source import decoded_lines
from crfdm.data.corpus import Corpus, Layout
from crfdm.data.habits import Habits
from crfdm.data.tokenizer import Tokenizer
from crfdm.io.columns.blocks import DOCUMENT_MARK, RawBlock
from crfdm.io.columns.passage_blocks import in_whole_passages
from crfdm.io.detection import format_of, has_columns
from crfdm.io.folders import files_in
from crfdm.io.json_lines import document_line, sentence_lines
from crfdm.io.reading import read, request_of, stream


class Pool(NamedTuple):
    """`passages[s]` is sentence s of the corpus as its file has it, with the line ends that close it.

    `marks` has the lines that open a document, by its first sentence.
    """

    corpus: Corpus
    passages: list[str]
    is_as_read: bool = True
    marks: Mapping[int, str] = {}

    def encoded(self, sentences: Iterable[int], encoding: str) -> bytes:
        """These sentences as a file. One read as CRF++ reads it was never decoded."""
        return self._bytes("".join(self.passages[sentence] for sentence in sentences), encoding)

    def without(self, sentences: Iterable[int], encoding: str) -> bytes:
        """The other sentences as a file, in their documents."""
        gone, pieces, mark = set(sentences), [], ""
        for sentence, passage in enumerate(self.passages):
            mark = self.marks.get(sentence, mark)
            if sentence not in gone:
                pieces += [passage] if mark.rstrip() in passage else [mark, passage]
                mark = ""
        return self._bytes("".join(pieces), encoding)

    def _bytes(self, text: str, encoding: str) -> bytes:
        return text.encode(
            "utf-8" if self.corpus.layout.format == "crfpp" or not self.is_as_read else encoding,
            "surrogateescape",
        )


def read_pool(path: StrPath, like: Layout, habits: Habits, **options: Any) -> Pool:
    """A file or a folder, with the options of `read`. A JSON line counts as a sentence.

    Formats that cannot be written back as they are come out as JSON lines.
    """
    format = format_of(path, request_of(like, labeled=False, **options))
    if not has_columns(format) or Path(path).is_dir():
        corpus = read(path, like=like, habits=habits, labeled=False, **options)
        if format != "jsonl":
            return _rewritten(corpus)
        numbers, starts = np.unique(np.asarray(corpus.lines), return_index=True)
        lines = dict(decoded_lines(path, corpus.layout.encoding))
        whole_lines = replace(corpus, offsets=np.append(starts, corpus.token_count))
        return Pool(whole_lines, [f"{lines[number]}\n" for number in numbers.tolist()])
    parts: list[Corpus] = []
    passages: list[str] = []
    marks: dict[int, str] = {}
    for block in in_whole_passages(stream(path, like, **options)):
        if len(part := block.parse().in_documents()):
            parts.append(part)
            for mark, passage in _passages(block, part):
                marks |= {len(passages): mark} if mark else {}
                passages.append(passage)
    return Pool(Corpus.join(parts) if parts else Corpus.from_sentences([]), passages, marks=marks)


def read_text_pool(path: StrPath, habits: Habits, encoding: str, *, pretokenized: bool = False) -> Pool:
    """Plain text, whose sentences come out one a line."""
    lines = [line for file in files_in(path, as_text=True) for _, line in decoded_lines(file, encoding)]
    corpus = Tokenizer(habits, pretokenized=pretokenized).split(lines)
    documents, firsts = corpus.required_documents(), corpus.offsets[:-1]
    starts, ends = documents.places()
    places = np.column_stack([documents.homes(firsts), starts[firsts], ends[corpus.offsets[1:] - 1]]).tolist()
    return Pool(corpus, [f"{lines[line][start:end]}\n" for line, start, end in places])


def read_passages(paths: Iterable[StrPath], like: Layout, habits: Habits, **options: Any) -> list[list[str]]:
    """The tokens of all that could be one sentence of a pool: each sentence, and each whole text."""
    found: list[list[str]] = []
    for path in paths:
        corpus = read(path, like=like, habits=habits, labeled=False, text_flag="a column file", **options)
        found += corpus.tokens
        if corpus.documents is not None and corpus.documents.has_text:
            found += replace(corpus, offsets=np.unique(corpus.documents.bounds)).tokens
    return found


def _rewritten(corpus: Corpus) -> Pool:
    """A text counts as a sentence."""
    documents = corpus.required_documents()
    if not documents.has_text:
        return Pool(corpus, list(sentence_lines(corpus)), is_as_read=False)
    filled = (document for document, size in zip(documents, np.diff(documents.bounds), strict=True) if size)
    return Pool(
        replace(corpus, offsets=np.unique(documents.bounds)),
        list(map(document_line, filled)),
        is_as_read=False,
    )


def _passages(block: RawBlock, corpus: Corpus) -> Iterator[tuple[str, str]]:
    """Each sentence's document mark, if any, and its rows with their comments and CoNLL-U's empty nodes."""
    assert corpus.lines is not None
    lines = [line.decode(errors="surrogateescape") for line in block.data[block.start :].splitlines()]
    rows = (corpus.lines - block.line - block.skipped_lines).tolist()
    is_conllu, may_open, floor = corpus.layout.format == "conllu", block.may_open_documents, 0
    for start, end in pairwise(corpus.offsets.tolist()):
        first, last = rows[start], rows[end - 1] + 1
        while first > floor and lines[first - 1].strip(" \t"):
            first -= 1
        while is_conllu and last < len(lines) and lines[last].strip(" \t"):
            last += 1
        above = lines[floor : rows[start]] if may_open else []
        mark = next((line for line in above[::-1] if DOCUMENT_MARK.match(line.encode(errors="replace"))), "")
        yield mark and mark + ("\n" if is_conllu else "\n\n"), "\n".join([*lines[first:last], "", ""])
        floor = last
