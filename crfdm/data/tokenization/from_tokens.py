"""Learn how a corpus of tokens was cut, so that plain text can be cut alike.

A treebank says where its text had spaces. For any other corpus a text is made up, as people would type it.
"""

from collections import Counter
from dataclasses import replace
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from crfdm.data.corpus import AFTER_LINE, AFTER_NOTHING, AFTER_SPACE, Column, Corpus
from crfdm.data.labels.layers import scheme_of
from crfdm.data.labels.schemes import read_chunks
from crfdm.data.tokenization.characters import CASELESS, DIGIT, KIND, LOWER, MARK, OTHER, UPPER, kinds_of
from crfdm.data.tokenization.conventions import word_keys
from crfdm.data.tokenization.fitting import with_entities_whole, with_inner_cuts, with_joins
from crfdm.data.tokenization.joining import PHRASES, WORDS
from crfdm.data.tokenization.rules import CHARACTERS, TokenizerRules
from crfdm.data.tokenization.spacing import gaps_of, has_known_gaps, spelt_out

# Where spaces part the words there is little to learn. Segmenting gains from all the text that there is.
_SAMPLE_TOKENS, _UNSPACED_SAMPLE_TOKENS = 50_000, 1_000_000
_NEARLY_ALL, _MOSTLY = 0.998, 0.75
_CLOSED_UP_ONE_IN = 4
# Tokens with more spaces than this on average are lines. Vietnamese words have fewer, but many have one.
_SPACES_OF_A_LINE, _SHARE_OF_PHRASES = 1.2, 0.02
_LINES = r"/\S(?:[^\r\n]*\S)?/"
_SPELLINGS = {
    "(": ("-LRB-",),
    ")": ("-RRB-",),
    "[": ("-LSB-",),
    "]": ("-RSB-",),
    "{": ("-LCB-",),
    "}": ("-RCB-",),
    "“": ("``", '"'),
    "”": ("''", '"'),
    "‘": ("`", "'"),
    "—": ("--",),
    "–": ("-", "--"),
    "…": ("...",),
    "&": ("&amp;",),
}
# Names that no text has.
_MARK_OF = {names[0]: mark for mark, names in _SPELLINGS.items() if names[0].endswith("B-")}


def rules_for_tokens(corpus: Corpus, name: str | None = None) -> TokenizerRules:
    """Return the rules that made the corpus, or else learn them. A `name` settles all but the sentences."""
    carried: TokenizerRules | None = corpus.spacing and corpus.spacing.rules
    if name is None and carried is not None:
        return carried
    if not corpus.token_count:
        return TokenizerRules() if name is None else TokenizerRules.named(name)
    values, ids = corpus.columns[0]
    totals = np.bincount(ids, minlength=len(values))
    spaces = np.fromiter(map(str.count, values, repeat(" ")), np.int64, len(values))
    if name is None and spaces @ totals > _SPACES_OF_A_LINE * corpus.token_count:
        return TokenizerRules.named(_LINES).unsplit()
    has_phrases = totals[spaces > 0].sum() > _SHARE_OF_PHRASES * corpus.token_count
    apart, sample = _lone_characters(values, totals), _sample(corpus, _SAMPLE_TOKENS)
    gaps = gaps_of(sample, apart)
    if is_unspaced := not apart and (has_phrases or (gaps == AFTER_NOTHING).mean() > 0.5):
        gaps = gaps_of(sample := _sample(corpus, _UNSPACED_SAMPLE_TOKENS))
    gaps = np.minimum(gaps, np.uint8(AFTER_SPACE))
    gaps[sample.offsets[sample.offsets < len(gaps)]] = AFTER_LINE if has_phrases else AFTER_SPACE
    words = sample.columns[0]
    words = words._replace(values=list(map(_MARK_OF.get, words.values, words.values)))
    text, starts = spelt_out(words, gaps)
    if name is not None:
        rules = TokenizerRules.named(name)
        rules = replace(rules, apart=rules.apart and rules.apart | apart)
    elif apart & CHARACTERS == CHARACTERS:
        rules = TokenizerRules.atoms(apart)
    else:
        rules, typed, cuts = TokenizerRules(unit=PHRASES if has_phrases else WORDS, apart=apart), text, starts
        if has_known_gaps(sample):
            rules = with_inner_cuts(rules, text, starts)
        else:
            typed, cuts = spelt_out(words, _closed_up(words, gaps))
        if is_unspaced:  # While the chain learns, rare words stand for those that it will meet and not know.
            rules = with_joins(_knowing(rules, _common_words(words)), typed, cuts)
            rules = _knowing(rules, values)
        else:
            rules = with_joins(rules, typed, cuts)
    counts = Counter(dict(zip(values, totals.tolist(), strict=True)))
    rules = replace(rules, spellings=_spellings(counts), unsplit_tokens=_unsplit_tokens(sample))
    scheme = scheme_of(sample.layers[:1], sample.offsets) if sample.layers else None
    if scheme is None or rules.unsplit_tokens:
        return rules
    spans = read_chunks(sample.layers[0], sample.offsets, scheme).spans()
    return with_entities_whole(rules, text, starts[spans.starts], starts[spans.ends - 1] + 1)


def _sample(corpus: Corpus, tokens: int) -> Corpus:
    step = -(-corpus.token_count // tokens)
    bare = Corpus(corpus.columns[:1], corpus.offsets, corpus.label_column, spacing=corpus.spacing)
    return bare if step == 1 else bare[::step]


def _knowing(rules: TokenizerRules, words: list[str]) -> TokenizerRules:
    return replace(rules, learnt=rules.table.with_keys(word_keys(words, rules.apart, rules.table)))


def _common_words(words: Column) -> list[str]:
    """Return the words that have several pairs of neighbours. A sentence that is repeated adds none."""
    size = len(words.values)
    around = (np.roll(words.ids, 1) * 1_000_003 + np.roll(words.ids, -1)).astype(np.int64) % 2**31
    counts = np.bincount(np.unique(around * size + words.ids) % size, minlength=size)
    return [words.values[word] for word in np.flatnonzero(counts > 1).tolist()]


def _lone_characters(words: list[str], counts: NDArray[np.int64]) -> int:
    """Return the kinds of character that never make runs, in a corpus with mostly a character to a token."""
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    kinds, homes = kinds_of("".join(words)), np.repeat(np.arange(len(words)), lengths)
    is_lone = np.bincount(homes[kinds != MARK], minlength=len(words)) <= 1
    if counts[is_lone].sum() <= _MOSTLY * counts.sum():
        return 0
    marks, lone_marks = (
        counts[homes[(kinds == MARK) & among]].sum() for among in (True, lengths[homes] == 1)
    )
    apart = 1 << MARK if lone_marks > _MOSTLY * marks else 0
    if counts[is_lone].sum() >= _NEARLY_ALL * counts.sum():
        return apart | CHARACTERS
    for group in ((UPPER, LOWER), (CASELESS,), (DIGIT,)):
        own = homes[np.isin(kinds, group)]
        if counts[own[is_lone[own]]].sum() > _NEARLY_ALL * counts[own].sum():
            apart |= sum(1 << kind for kind in group)
    return apart


def _closed_up(words: Column, gaps: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Leave out the spaces around some punctuation, and all between numbers, to show that it is still cut."""
    firsts = kinds_of("".join([word[:1] or " " for word in words.values])) & KIND
    is_number = (firsts == DIGIT)[words.ids]
    is_mark = ((firsts == OTHER) & (np.fromiter(map(len, words.values), np.int64) == 1))[words.ids]
    is_closed = is_mark & (np.arange(len(gaps)) % _CLOSED_UP_ONE_IN == 0)
    is_closed |= is_mark & np.roll(is_number, 1) & np.roll(is_number, -1)
    return np.where(is_closed | np.roll(is_closed, 1), AFTER_NOTHING, gaps).astype(np.uint8)


def _unsplit_tokens(sample: Corpus) -> int:
    """Return the length of nearly the longest sentence, if many hold what looks like a sentence break."""
    words, lengths = sample.columns[0], np.diff(sample.offsets)
    follows = np.roll(words.ids == (words.values.index(".") if "." in words.values else -1), 1)
    follows[sample.offsets[:-1][lengths > 0]] = False
    breaks = sum(words.values[word][:1].isupper() for word in words.ids[follows].tolist())
    return int(np.quantile(lengths, 0.99)) if breaks > 0.1 * len(lengths) else 0


def _spellings(counts: Counter[str]) -> tuple[tuple[str, str], ...]:
    pairs = [
        (mark, name)
        for mark, names in _SPELLINGS.items()
        if counts[name := max(names, key=counts.__getitem__)] > counts[mark]
    ]
    if "’" not in "".join(counts):
        pairs.append(("’", "'"))
    if counts["``"] > counts['"']:
        pairs.append(('"', "''"))
    return tuple(pairs)
