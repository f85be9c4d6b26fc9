"""Unlabelled text whose sentences can be taken out of their file, leaving the rest exactly as it stands."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import filterfalse, pairwise
from typing import NamedTuple

import numpy as np

from crfdm.base.archives import is_folder
from crfdm.base.atomic import reserving
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import BOM, ByteBlock, is_live, line_blocks
from crfdm.data.corpus import Corpus
from crfdm.data.tokenization.tokenizer import Tokenizer
from crfdm.io.columns import sniffing
from crfdm.io.columns.blocks import DOCUMENT_MARK, RawBlock
from crfdm.io.columns.declaration import DECLARATION
from crfdm.io.columns.passage_blocks import in_whole_passages
from crfdm.io.detection import format_of, has_columns
from crfdm.io.folders import files_in
from crfdm.io.formats import JSON_FORMATS
from crfdm.io.formats.jsonl import document_line, sentence_lines
from crfdm.io.options import ReadOptions
from crfdm.io.reading import read_corpus, stream

_BOM = BOM.decode()
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Pool(NamedTuple):
    """`passages[s]` is sentence s of the corpus as its file has it, with the line ends that close it.

    `rest` gives the file's text less some sentences. It is None if the passages are not the file's own.
    An `encoding` of None stands for bytes that were never decoded, as CRF++ reads them. Any file of its
    sentences opens with the `declaration` of the columns.
    """

    corpus: Corpus
    passages: list[str]
    encoding: str | None = "utf-8"
    rest: Callable[[Set[int]], str] | None = None
    declaration: str = ""

    @property
    def formats(self) -> list[str]:
        """The formats that a file of its sentences may be named as."""
        format = self.corpus.layout.format
        if self.rest is None or format in JSON_FORMATS:
            return ["jsonl", "text"]
        return ["conllu", "conll"] if format == "conllu" else ["conll", "text"]

    def encoded(self, sentences: Iterable[int]) -> bytes:
        """These sentences as a file."""
        return self._bytes(self.declaration + "".join(self.passages[sentence] for sentence in sentences))

    def without(self, sentences: Iterable[int]) -> bytes:
        """The pool's own bytes, less these sentences."""
        assert self.rest is not None
        return self._bytes(self.rest(set(sentences)))

    def check_replaceable(self, path: StrPath, output: bytes) -> None:
        """Refuse to replace a file that holds anything which is neither in the pool nor in the output.

        Such a file may have corrections, or the only copy of sentences that have left the pool.
        """
        with suppress(CrfdmError, UnicodeError), reserving(()):
            earlier = self._units(_text(path, self.encoding))
            written = output.decode(self.encoding or "utf-8", "surrogateescape")
            earlier -= self._units("".join(self.passages)) | self._units(written)
            if not earlier or (self.rest is not None and earlier <= self._units(self.rest(set()))):
                return
        message = "this file holds what the pool lacks, such as corrections or earlier picks"
        raise CrfdmError(f"{message}; give the output another name", path)

    def _units(self, text: str) -> set[str]:
        """A file's sentences, if blank lines separate them, or else its lines."""
        lines = filterfalse(DECLARATION.match, _LINE.findall(text.removeprefix(_BOM)))
        text = "\n".join(line.rstrip(" \t\r\n") for line in lines)
        has_rows = self.rest is not None and self.passages and self.passages[0].endswith("\n\n")
        return {unit.strip() for unit in text.split("\n\n" if has_rows else "\n")} - {""}

    def _bytes(self, text: str) -> bytes:
        return text.encode(self.encoding or "utf-8", "surrogateescape")


def read_pool(path: StrPath, options: ReadOptions) -> Pool:
    """Read a file or a folder as a pool. A JSON line counts as a sentence.

    Formats that cannot be written back as they are come out as JSON lines.
    """
    format, is_many = format_of(path, options), is_folder(path)
    if has_columns(format) and not is_many:
        blocks = in_whole_passages(stream(path, options))
        return _column_pool(blocks, None if format == "crfpp" else options.encoding)
    corpus = read_corpus(path, options)
    if format != "jsonl" or is_many or path == "-" or is_live(path):  # A pipe cannot be read twice.
        return _rewritten(corpus)
    numbers, starts = np.unique(np.asarray(corpus.lines), return_index=True)
    opening, lines = _lines(_text(path, options.encoding))
    records = [range(number - 1, number) for number in numbers.tolist()]
    return Pool(
        replace(corpus, offsets=np.append(starts, corpus.token_count)),
        [_bare(lines[record.start]) + "\n" for record in records],
        options.encoding,
        partial(_less_lines, opening, lines, records),
    )


def read_text_pool(path: StrPath, tokenizer: Tokenizer, encoding: str) -> Pool:
    """Read plain text as a pool, whose sentences come out one a line."""
    opening, lines = "", list[str]()
    for file in files_in(path, as_text=True):
        if lines and _bare(lines[-1]) == lines[-1]:
            lines[-1] += "\n"
        mark, own = _lines(_text(file, encoding))
        opening = opening or mark
        lines += own
    corpus = tokenizer.split(list(map(_bare, lines)))
    documents, firsts = corpus.required_documents(), corpus.offsets[:-1]
    starts, ends = documents.places()
    places = np.column_stack([documents.homes(firsts), starts[firsts], ends[corpus.offsets[1:] - 1]]).tolist()
    passages = [f"{lines[line][start:end]}\n" for line, start, end in places]
    return Pool(corpus, passages, encoding, partial(_less_sentences, opening, lines, places))


def read_passages(path: StrPath, options: ReadOptions) -> list[list[str]]:
    """Return the tokens of all that could be one sentence of a pool: each sentence, and each whole text."""
    return _sentences_and_texts(read_corpus(path, options))


def read_text_picks(
    path: StrPath, pool: Pool, tokenizer: Tokenizer, options: ReadOptions
) -> list[list[str]] | None:
    """Return the sentences of a file of plain text, such as this pool's picks. Any other gives None."""
    if path == "-" or is_live(path) or is_folder(path):
        return None
    if not has_columns(format_of(path, options)):
        return None
    text = _text(path, options.encoding)
    lines = [line.strip() for line in _lines(text)[1] if line.strip()]
    own = {passage.strip() for passage in pool.passages}
    if 2 * sum(line in own for line in lines) <= len(lines):
        rows = sniffing.sample_rows(ByteBlock(1, text.encode(errors="surrogateescape")))
        width = options.like.width if options.like else None
        if not (rows and sniffing.looks_like_prose(rows, sniffing.shape_of(rows), width)):
            return None
    return _sentences_and_texts(tokenizer.split(lines))


def _sentences_and_texts(corpus: Corpus) -> list[list[str]]:
    if corpus.documents is None or not corpus.documents.has_text:
        return corpus.tokens
    return corpus.tokens + replace(corpus, offsets=np.unique(corpus.documents.bounds)).tokens


def _text(path: StrPath, encoding: str | None) -> str:
    return b"".join(block.data for block in line_blocks(path, encoding)).decode(errors="surrogateescape")


def _lines(text: str) -> tuple[str, list[str]]:
    """Any byte order mark, and the lines with their ends."""
    return _BOM * text.startswith(_BOM), _LINE.findall(text.removeprefix(_BOM))


def _bare(line: str) -> str:
    return line.rstrip("\r\n")


def _is_blank(line: str) -> bool:
    return not line.strip(" \t\r\n")


def _rewritten(corpus: Corpus) -> Pool:
    """Make a pool of JSON lines, in which a text counts as a sentence."""
    documents = corpus.required_documents()
    if not documents.has_text:
        return Pool(corpus, list(sentence_lines(corpus)))
    filled = (document for document, size in zip(documents, np.diff(documents.bounds), strict=True) if size)
    return Pool(replace(corpus, offsets=np.unique(documents.bounds)), list(map(document_line, filled)))


def _column_pool(blocks: Iterable[RawBlock], encoding: str | None) -> Pool:
    corpora, pieces, floor = list[Corpus](), list[bytes](), 0
    for block in blocks:
        pieces.append(block.data)
        if block.data[: block.start] not in (b"", BOM):  # A header belongs to no sentence.
            floor = block.line + block.skipped_lines
        if len(corpus := block.parse().in_documents()):
            corpora.append(corpus)
    opening, lines = _lines(b"".join(pieces).decode(errors="surrogateescape"))
    corpus = Corpus.join(corpora) if corpora else Corpus.from_sentences([])
    sentences = list(_sentence_lines(corpus, lines, floor)) if corpora else []
    above = lines[: corpus.lines[0] - 1] if corpora and corpus.lines is not None and encoding else []
    declaration = next(filter(DECLARATION.match, above), "")
    kept = ([_bare(lines[line]) for line in own if lines[line] != declaration] for own in sentences)
    passages = ["\n".join([*own, "", ""]) for own in kept]
    # A sentence goes with the blank line after it. To CRF++, no line is markup.
    closed = [
        range(own.start, own.stop + "".join(lines[own.stop : own.stop + 1]).isspace()) for own in sentences
    ]
    rest = partial(_less_rows if encoding else _less_lines, opening, lines, closed)
    return Pool(corpus, passages, encoding, rest, declaration and _bare(declaration) + "\n")


def _sentence_lines(corpus: Corpus, lines: Sequence[str], floor: int) -> Iterator[range]:
    """Each sentence's rows, with their comments and CoNLL-U's empty nodes. None lies above `floor`."""
    rows, is_conllu = (np.asarray(corpus.lines) - 1).tolist(), corpus.layout.format == "conllu"
    for start, end in pairwise(corpus.offsets.tolist()):
        first, last = rows[start], rows[end - 1] + 1
        while first > floor and not _is_blank(lines[first - 1]):
            first -= 1
        while is_conllu and last < len(lines) and not _is_blank(lines[last]):
            last += 1
        yield range(first, last)
        floor = last


def _less_lines(opening: str, lines: Sequence[str], records: Sequence[range], gone: Set[int]) -> str:
    return _joined(opening, lines, {line for record in gone for line in records[record]})


def _less_rows(opening: str, lines: Sequence[str], sentences: Sequence[range], gone: Set[int]) -> str:
    """Comments about the whole file stay, and so does the mark of a document that keeps a sentence."""
    dropped = {line for one in gone for line in sentences[one] if not lines[line].startswith("# global.")}
    mark, floor = None, 0
    for sentence, own in enumerate(sentences if gone else ()):
        for line in range(floor, own.stop):
            if DOCUMENT_MARK.match(lines[line].encode(errors="replace")):
                mark = line
        if mark is not None and sentence not in gone:
            dropped.discard(mark)
        floor = own.stop
    return _joined(opening, lines, dropped)


def _less_sentences(opening: str, lines: Sequence[str], places: Sequence[list[int]], gone: Set[int]) -> str:
    """A sentence goes with the blanks on one side of it, and with its line if it leaves that empty."""
    left = list(lines)
    for sentence in sorted(gone, reverse=True):
        line, start, end = places[sentence]
        text = _bare(left[line])
        before, after, ending = text[:start], text[end:], left[line][len(text) :]
        text = before + after.lstrip() if after.strip() else before.rstrip() + after
        left[line] = text + ending if text.strip() else ""
    return opening + "".join(left)


def _joined(opening: str, lines: Sequence[str], dropped: Set[int]) -> str:
    return opening + "".join(text for line, text in enumerate(lines) if line not in dropped)
