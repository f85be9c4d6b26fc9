"""Plain text to sentences of tokens that know their place in the text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from crfdm.base import limits
from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.expressions import compiled, matches
from crfdm.data.corpus import Corpus, Spacing
from crfdm.data.documents import Document, Documents
from crfdm.data.spans import Span
from crfdm.data.tokenization.characters import BLANK, BORDER, HELD, INVISIBLE, KIND, OTHER, Text
from crfdm.data.tokenization.joining import WORDS, Chain, join_pieces
from crfdm.data.tokenization.key_table import WEIGHTS
from crfdm.data.tokenization.pieces import Pieces, pieces_of
from crfdm.data.tokenization.placing import Spellings, Tokens, placed
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.sentences import SentenceEnds, end_sentences

# The kinds of characters in text that is tokenised already. The last is that of all the others.
_PRETOKENIZED = np.array(
    [BLANK if chr(code) in " \t\r\n" else OTHER for code in range(ord(" ") + 2)], np.int32
)


class Tokenizer:
    """Cuts text by some rules. If `pretokenized`, a text is a sentence, and only spaces split it."""

    def __init__(self, rules: TokenizerRules, *, pretokenized: bool = False) -> None:
        self.rules = rules = TokenizerRules.named("blanks").unsplit() if pretokenized else rules
        self._pretokenized = pretokenized
        self._expression = compiled(rules.expression) if rules.expression else None
        self.keeps_traits = not (pretokenized or rules.expression)  # of each character, in `text_of`
        self.chain = Chain(rules.table, rules.unit)
        self.ends = SentenceEnds(rules.table, rules.least_gap, rules.unsplit_tokens, rules.unit >= WORDS)
        self.spellings = Spellings.of(dict(rules.spellings))

    def split(self, texts: Sequence[str], spans: Sequence[Sequence[Span]] | None = None) -> Corpus:
        """Make each text a document of sentences.

        No token crosses an end of one of its `spans`, and no sentence ends inside one.
        """
        text = self.text_of(texts)
        if spans is not None and any(spans):
            starts, ends = places_in(text, spans)
            text.cut_at(np.append(starts, ends))
            text.traits[text.covered(np.minimum(starts + 1, ends), ends)] |= HELD
        tokens = self.tokens_of(text)
        lines = np.arange(1, len(texts) + 1, dtype=np.int32).repeat(tokens.bounds[1:] - tokens.bounds[:-1])
        return Corpus(
            (tokens.words,),
            tokens.offsets,
            lines=lines,
            documents=Documents(list(map(Document, texts)), tokens.bounds, tokens.starts, tokens.ends),
            spacing=None if self._pretokenized else Spacing(tokens.gaps, self.rules),
        )

    def text_of(self, texts: Sequence[str]) -> Text:
        text = Text.of(texts)
        if self._pretokenized:
            kinds = _PRETOKENIZED.take(text.codes, mode="clip")
            return text._replace(traits=np.where(text.traits == BORDER, text.traits, kinds))
        if self._expression is not None:
            found = [[one.span() for one in matches(self._expression, own) if one[0]] for own in texts]
            _keep_only(text, *places_in(text, found))
        return text

    def pieces_of(self, text: Text) -> Pieces:
        """Return the text's pieces, with those flagged that go on with a token or open a sentence."""
        pieces = pieces_of(text.traits, self.rules.apart, self.chain.table)
        join_pieces(pieces, self.chain, np.empty((len(pieces), WEIGHTS), np.float32))
        end_sentences(pieces, self.ends)
        return pieces

    def tokens_of(self, text: Text) -> Tokens:
        return placed(text, self.pieces_of(text), self.spellings, limits.SENTENCE_TOKENS)


@cache
def pretokenizer() -> Tokenizer:
    return Tokenizer(TokenizerRules(), pretokenized=True)


def places_in(text: Text, spans: Sequence[Sequence[Span | tuple[int, int]]]) -> tuple[Indices, Indices]:
    """Return where the spans of each text start and end among the characters of them all."""
    places = np.array([span[:2] for own in spans for span in own], np.int64).reshape(-1, 2)
    places += text.firsts[:-1].repeat(list(map(len, spans)))[:, None]
    return places[:, 0], places[:, 1]


def _keep_only(text: Text, starts: Indices, ends: Indices) -> None:
    """Make each of these spans one run, even if it holds blanks. All other characters become blanks."""
    kinds, is_kept = text.traits & KIND, text.covered(starts, ends)
    changed = np.where(
        is_kept, np.where(kinds < INVISIBLE, OTHER, kinds), np.where(kinds > INVISIBLE, BLANK, kinds)
    )
    text.traits[:] += changed.astype(np.int32) - kinds
    text.cut_at(starts)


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
