"""Plain text to sentences of tokens that know their place in the text."""

import re
import struct
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from crfdm.base import limits
from crfdm.base.arrays import offsets_of
from crfdm.base.checks import without_surrogates
from crfdm.base.memory import WordMemo
from crfdm.data.corpus import Column, Corpus
from crfdm.data.documents import Document, Documents
from crfdm.data.spans import Span
from crfdm.data.tokenization.offsets import MAY_END, WhitespaceTokens, placed, traits_of
from crfdm.data.tokenization.rules import ADDRESS, LONGEST_WORD, SHAPES, TokenizerRules

_UNBROKEN = re.compile("([^\\s\x00-\x1f\x7f\u200b\ufeff]+)")
_PRETOKENIZED = re.compile("([^ \t\r\n]+)")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|\u2029")
_PIECE = struct.Struct("3q")


class Sentence(NamedTuple):
    """Tokens as the corpus would spell them, and the characters at which each starts and ends."""

    words: list[str]
    places: list[tuple[int, int]]


class Tokenizer:
    """Tokenises text as a corpus is. If `pretokenized`, a line is a sentence and only spaces split it.

    A run is a whitespace token: all that stands between two blanks.
    """

    def __init__(self, rules: TokenizerRules, *, pretokenized: bool = False) -> None:
        self._rules = rules
        self._pretokenized = pretokenized
        self._pattern = rules.shape_pattern()
        self._spellings = dict(rules.spellings)
        self._words = frozenset(rules.words)
        lengths: dict[str, set[int]] = {}
        for word in rules.words:
            lengths.setdefault(word[:2], set()).add(len(word))
        self._word_lengths = {start: sorted(found, reverse=True) for start, found in lengths.items()}
        self._clitic = re.compile(f"(?:{_any_of(rules.clitics)})$", re.IGNORECASE)
        self._elision = re.compile(_any_of(rules.elisions), re.IGNORECASE)
        self._splits_sentences = rules.splits_sentences and not pretokenized
        self._unsplit = rules.unsplit_tokens if self._splits_sentences else limits.SENTENCE_TOKENS
        self._splitter = _PRETOKENIZED if pretokenized else _UNBROKEN
        self._tokenized = WordMemo(self._pieces)

    def split(self, texts: Sequence[str], spans: Sequence[Sequence[Span]] | None = None) -> Corpus:
        """Make each text a document of sentences.

        No token crosses an end of one of its `spans`, and no sentence ends inside one.
        """
        if spans is None:
            return self._split(texts, None)
        corpus = self._split(texts, [[end for span in own for end in span[:2]] for own in spans])
        documents, inside = corpus.required_documents(), np.zeros(corpus.token_count + 1, bool)
        for own, low, high in zip(spans, documents.bounds, documents.bounds[1:], strict=False):
            for span in own:
                first, after = low + documents.places()[0][low:high].searchsorted(span[:2])
                inside[first + 1 : after] = True
        return replace(corpus, offsets=corpus.offsets[~inside[corpus.offsets]])

    def _split(self, lines: Sequence[str], breaks: Sequence[Iterable[int]] | None) -> Corpus:
        joined, splitter = "\n".join(lines), self._splitter
        runs = splitter.split(joined) if breaks is None else _split_at(splitter, lines, breaks)
        distinct = Column.of(runs[1::2])
        tokenized = list(map(self._tokenized.__getitem__, distinct.values))
        counts = [len(words) for words, _ in tokenized]
        words = Column.of(chain.from_iterable([words for words, _ in tokenized]))
        paragraphs = [gap.end() for gap in _BLANK_LINE.finditer(joined)] if self._splits_sentences else []
        text = WhitespaceTokens(
            np.fromiter(map(len, runs), np.int64, len(runs)),
            distinct.ids,
            offsets_of(counts),
            np.frombuffer(bytearray().join([pieces for _, pieces in tokenized]), np.int64),
            words.ids,
            offsets_of([len(line) + 1 for line in lines]),
            np.array([*paragraphs, len(joined) + 1], np.int64),
        )
        tokens = placed(text, self._unsplit, limits.SENTENCE_TOKENS)
        documents = Documents(list(map(Document, lines)), tokens.line_offsets, tokens.starts, tokens.ends)
        return Corpus(
            (Column(words.values, tokens.words),), tokens.offsets, lines=tokens.lines, documents=documents
        )

    def lone_sentence(self, line: str, longest: int) -> Sentence | None:
        """The line's tokens, if there are at most `longest` and `split` surely makes one sentence of them."""
        words: list[str] = []
        places, traits, earlier_traits = [], 0, 0
        for run in self._splitter.finditer(line):
            (own, pieces), at = self._tokenized[run[0]], run.start()
            words += own
            if len(words) > longest:
                return None
            for start, end, following in _PIECE.iter_unpack(pieces):
                places.append((at + start, at + end))
                earlier_traits, traits = earlier_traits | traits, following
        may_break = (earlier_traits & MAY_END and len(words) > self._unsplit) or _BLANK_LINE.search(line)
        return Sentence(words, places) if words and not may_break else None

    def _pieces(self, run: str) -> tuple[Sequence[str], bytes]:
        """A run's tokens as the corpus would spell them, and the start, end and traits of each."""
        run = without_surrogates(run)
        if self._pretokenized or (run.isascii() and run.isalnum() and not self._rules.characters):
            return (run,), _PIECE.pack(0, len(run), traits_of(run))
        spans = list(self._spans(run))
        words = [self._spell(run, start, end) for start, end in spans]
        packed = (_PIECE.pack(*span, traits_of(word)) for span, word in zip(spans, words, strict=True))
        return words, b"".join(packed)

    def _spans(self, run: str) -> Iterable[tuple[int, int]]:
        shape, plain = run.translate(SHAPES), run.replace("’", "'")
        may_be_address = self._rules.addresses and ("@" in run or "/" in run or "w." in run.lower())
        start = 0
        while start < len(run):
            if may_be_address and (address := ADDRESS.match(run, start)):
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
        """The end of the longest known word from `start`, if it passes `least` and splits no word."""
        for length in self._word_lengths.get(text[start : start + 2], ()):
            end = start + length
            if least < end <= len(text) and text[start:end] in self._words:
                around = shape[end - 1 : end + 1]
                if around.strip("Aa0") or len(around) < 2:
                    return end
        return least

    def _spell(self, run: str, start: int, end: int) -> str:
        token = run[start:end]
        if token == '"' and token in self._spellings and end < len(run) and run[start - 1 : start] in "([":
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


def _split_at(splitter: re.Pattern[str], lines: Sequence[str], breaks: Sequence[Iterable[int]]) -> list[str]:
    """As splitting the joined lines, but with an empty gap at each break inside a run."""
    runs = [""]
    for line, places in zip(lines, breaks, strict=True):
        start = 0
        for end in sorted({*places, len(line) + 1}):
            gap, *rest = splitter.split(line[start:end])
            runs[-1] += gap
            runs += rest
            start = end
        runs[-1] += "\n"
    return runs
