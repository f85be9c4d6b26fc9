"""Plain text to sentences of tokens that know their place in the text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from crfdm.base import limits
from crfdm.base.arrays import gather_runs, offsets_of, rolled
from crfdm.data.corpus import Column, Corpus
from crfdm.data.documents import Document, Documents
from crfdm.data.habits import ADDRESS, LONGEST_WORD, SHAPES, TITLES, Habits

Piece = tuple[int, int, str]  # start, end, and the token as the corpus would spell it

_CHUNK = re.compile("([^\\s\x00-\x1f\x7f\u200b\ufeff]+)")
_PRETOKENIZED_CHUNK = re.compile("([^ \t\r\n]+)")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|\u2029")
_STOP = re.compile("[.!?…]+")
_WIDE_STOP = re.compile("[。！？｡।؟]+")  # needs neither a space nor a capital after it
_QUOTE = re.compile("[\"'»«“]")
_CLOSER = re.compile("[”’)\\]」』）]|''|-R[RSC]B-")
_SHORTENED = re.compile("|".join(["[A-Z]", *(title[:-1] for title in TITLES)]))
_CACHED_CHUNKS = 200_000


class Tokenizer:
    """Cuts text as a corpus does. If `pretokenized`, a line is a sentence and only spaces cut it."""

    def __init__(self, habits: Habits, *, pretokenized: bool = False) -> None:
        self._habits = habits
        self._pretokenized = pretokenized
        self._pattern = habits.shape_pattern()
        self._spellings = dict(habits.spellings)
        self._words = frozenset(habits.words)
        lengths: dict[str, set[int]] = {}
        for word in habits.words:
            lengths.setdefault(word[:2], set()).add(len(word))
        self._word_lengths = {start: sorted(found, reverse=True) for start, found in lengths.items()}
        self._clitic = re.compile(f"(?:{_any_of(habits.clitics)})$", re.IGNORECASE)
        self._elision = re.compile(_any_of(habits.elisions), re.IGNORECASE)
        self._cache: dict[str, list[Piece]] = {}

    def split(self, lines: Sequence[str], cuts: Sequence[Iterable[int]] | None = None) -> Corpus:
        """Each line, which may hold line breaks, as a document of sentences. No token crosses `cuts`."""
        # Gaps and chunks alternate, so their lengths add up to the places. Each distinct chunk is cut once.
        splitter = _PRETOKENIZED_CHUNK if self._pretokenized else _CHUNK
        joined = "\n".join(lines)
        parts = splitter.split(joined) if cuts is None else _split_at(splitter, lines, cuts)
        chunk_starts = offsets_of(np.fromiter(map(len, parts), np.int64))[1:-1:2]
        chunks = Column.of(parts[1::2])
        if len(self._cache) > _CACHED_CHUNKS:
            self._cache = {}
        cut_chunks = list(map(self._pieces, chunks.values))
        pieces = [piece for chunk in cut_chunks for piece in chunk]
        chosen, bounds = gather_runs(offsets_of(list(map(len, cut_chunks))), chunks.ids.astype(np.int64))
        shifts = np.repeat(chunk_starts, np.diff(bounds))
        starts = np.array([piece[0] for piece in pieces], np.int64)[chosen] + shifts
        ends = np.array([piece[1] for piece in pieces], np.int64)[chosen] + shifts
        spelt = Column.of(piece[2] for piece in pieces)
        words = Column(spelt.values, spelt.ids[chosen])

        line_starts = offsets_of([len(line) + 1 for line in lines])
        line_tokens = np.searchsorted(starts, line_starts)
        line_lengths = np.diff(line_tokens)
        line_of = np.repeat(np.arange(len(lines)), line_lengths)
        opens = (np.arange(len(starts)) - line_tokens[line_of]) % limits.SENTENCE_TOKENS == 0
        if not self._pretokenized and self._habits.splits_sentences:
            paragraphs = starts.searchsorted([gap.end() for gap in _BLANK_LINE.finditer(joined)])
            opens[paragraphs[paragraphs < len(starts)]] = True
            lengths = np.diff(np.append(np.flatnonzero(opens), len(starts)))
            is_long = np.repeat(lengths > self._habits.unsplit_tokens, lengths)
            opens |= is_long & _sentence_starts(words, starts > rolled(ends, 1), rolled(opens, -1))
        shifts = line_starts[line_of]
        documents = Documents(list(map(Document, lines)), line_tokens, starts - shifts, ends - shifts)
        offsets = np.append(np.flatnonzero(opens), len(starts))
        return Corpus((words,), offsets, lines=(line_of + 1).astype(np.int32), documents=documents)

    def _pieces(self, chunk: str) -> list[Piece]:
        if self._pretokenized or (chunk.isascii() and chunk.isalnum() and not self._habits.characters):
            return [(0, len(chunk), chunk)]
        if (pieces := self._cache.get(chunk)) is None:
            pieces = [(start, end, self._spell(chunk, start, end)) for start, end in self._spans(chunk)]
            if len(chunk) <= LONGEST_WORD:
                self._cache[chunk] = pieces
        return pieces

    def _spans(self, chunk: str) -> Iterable[tuple[int, int]]:
        shape, plain = chunk.translate(SHAPES), chunk.replace("’", "'")
        may_be_address = self._habits.addresses and ("@" in chunk or "/" in chunk or "w." in chunk.lower())
        start = 0
        while start < len(chunk):
            if may_be_address and (address := ADDRESS.match(chunk, start)):
                end = address.end()
            elif (elision := self._elision.match(plain, start)) and shape.startswith(
                ("a", "A"), elision.end()
            ):
                end = elision.end()
            else:
                match = self._pattern.match(shape, start)
                assert match is not None
                end = self._known_word_end(plain, shape, start, match.end())
                clitic = end - start > 1 and self._clitic.search(plain, max(start, end - LONGEST_WORD), end)
                if clitic and clitic.start() > start:
                    yield start, clitic.start()
                    start = clitic.start()
            yield start, end
            start = end

    def _known_word_end(self, text: str, shape: str, start: int, least: int) -> int:
        """The end of the longest known word from `start`, if it passes `least` and cuts no word."""
        for length in self._word_lengths.get(text[start : start + 2], ()):
            end = start + length
            if least < end <= len(text) and text[start:end] in self._words:
                around = shape[end - 1 : end + 1]
                if around.strip("Aa0") or len(around) < 2:
                    return end
        return least

    def _spell(self, chunk: str, start: int, end: int) -> str:
        token = chunk[start:end]
        if (
            token == '"'
            and token in self._spellings
            and end < len(chunk)
            and chunk[start - 1 : start] in "(["
        ):
            token = "“"
        token = self._spellings.get(token, token)
        return token.replace("’", "'") if "’" in self._spellings else token


def with_text(corpus: Corpus) -> Corpus:
    """The corpus with a text for each document, or else each sentence: its tokens, with spaces between."""
    documents = corpus.documents or Documents([Document()] * len(corpus), corpus.offsets)
    if documents.has_text:
        return corpus
    words, bounds = corpus.columns[0], documents.bounds
    lengths = np.array(list(map(len, words.values)), np.int64)[words.ids]
    places = offsets_of(lengths + 1)
    starts = places[:-1] - np.repeat(places[bounds[:-1]], np.diff(bounds))
    items = [
        one._replace(text=" ".join(own)) for one, own in zip(documents, words.split(bounds), strict=True)
    ]
    return replace(corpus, documents=Documents(items, bounds, starts, starts + lengths))


def _any_of(strings: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(strings, key=len, reverse=True))) or "(?!)"


def _split_at(splitter: re.Pattern[str], lines: Sequence[str], cuts: Sequence[Iterable[int]]) -> list[str]:
    """As splitting the joined lines, but with an empty gap at each cut inside a chunk."""
    parts = [""]
    for line, places in zip(lines, cuts, strict=True):
        start = 0
        for end in sorted({*places, len(line) + 1}):
            gap, *rest = splitter.split(line[start:end])
            parts[-1] += gap
            parts += rest
            start = end
        parts[-1] += "\n"
    return parts


def _sentence_starts(words: Column, spaced: NDArray[np.bool_], last: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The tokens that follow a full stop and its closing quotes, and that could open a sentence.

    `spaced` tokens have a gap before them, and `last` ones end a line. When in doubt there is no
    break, since a wrong one may cut an entity in two.
    """

    def where(pattern: re.Pattern[str]) -> NDArray[np.bool_]:
        return np.array([pattern.fullmatch(word) is not None for word in words.values], bool)[words.ids]

    stop, wide_stop = where(_STOP) & ~rolled(where(_SHORTENED), 1), where(_WIDE_STOP)
    trailing = where(_CLOSER) | (where(_QUOTE) & (last | ~spaced))
    # The last token before each that is not a closing quote or bracket.
    previous = rolled(np.maximum.accumulate(np.where(trailing, 0, np.arange(len(last)))), 1)
    opener = np.array([not (w[0].islower() or w[0].isdigit() or w[0] in ",;:)") for w in words.values], bool)
    after_stop = stop[previous] & spaced & opener[words.ids]
    return (after_stop | wide_stop[previous]) & ~(trailing | stop | wide_stop)
