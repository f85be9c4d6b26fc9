"""What a passage says about whether a token has a type. Saved networks depend on every number made here.

The first pass gives each token a *belief* for each type, and *traits* that hold whatever the type. A
*candidate* is a token and a type for which there is some evidence. Its features are its belief and traits,
and the same pooled over each kind of kindred token: other mentions of the word, of the word with a neighbour,
of its stem and of its ending, and the other words of the passage and of the sentence.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import LANES, Indices
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.schemes import Flags
from crfdm.jit.decorators import inlined
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import load, rolled_loops, store
from crfdm.tagger.context.abbreviations import definitions
from crfdm.tagger.context.pooling import MIXER, KeyGroups, Numbers
from crfdm.tagger.context.words import WordForms

ROLES = 4  # inside, first, last and alone
# A belief: the probability of each role, of any, and of any in a longer name. For an abbreviation where it is
# defined, it also has the probability of the type at the long form's last word, and over all its words.
_ANY, _LONGER, _LAST_DEFINING, _ALL_DEFINING = range(ROLES, LANES)
# Traits: 1, to count by; the probability of any entity; case, where it is telling; and being defined here.
_ONE, _ENTITY, _LOWER, _CAPITAL, _UPPER, _DEFINED, _SPELT_OUT, _UNTELLING = range(LANES)
# The pools, in the order of a saved network's inputs. The first is the token's own row, and the next two are
# maxima over the other mentions of its word. The rest are sums, which become means.
_POOLS = 10
_OWN, _WORD_MAX, _SPELLING_MAX, _WORD, _WITH_PREVIOUS, _WITH_NEXT, _STEM, _ENDING, _PASSAGE, _SENTENCE = (
    range(_POOLS)
)
# A table after the pools has the word's other mentions, as far as they are names.
_OWN_NAMES = _POOLS
_OF_LONG_FORM = 6
# Each pool's belief, traits and log-odds; those of a long form; the odds of any entity; being in a headline.
FEATURES = _POOLS * (2 * LANES + 1) + _OF_LONG_FORM + 2
_LEAST_EVIDENCE = 0.05


class Passages(NamedTuple):
    """Some sentences' words. Passage p has the sentences from bounds[p] up to bounds[p + 1]."""

    forms: WordForms
    words: NDArray[np.int32]
    offsets: Indices
    bounds: Indices


class _Mentions(NamedTuple):
    """Some of the tokens of `Passages`: their places and words, and the sentence and passage of each."""

    tokens: Indices
    words: NDArray[np.int32]
    sentence: Indices
    passage: Indices
    same_word: KeyGroups  # in one passage, whatever its case


class Candidates(NamedTuple):
    """In the order of their tokens."""

    tokens: Indices
    types: Indices
    features: Numbers


def role_states(codec: LabelCodec) -> Indices:
    """Each type's state for each role, or -1 if it has none."""
    table, inside = np.full((len(codec.types), ROLES), -1), np.flatnonzero(codec.state_type >= 0)
    table[codec.state_type[inside], (codec.state_begins + 2 * codec.state_ends)[inside]] = inside
    return table


def candidates_in(text: Passages, marginals: Numbers, states: Indices, outside: int) -> Candidates:
    """Find the candidates and their features, from the first pass's `marginals` and the `role_states`."""
    entity = np.maximum(1 - marginals[:, outside], 0)
    defined = definitions(text.forms, text.words, text.offsets)
    mentions = _near_names(text, entity, defined)
    tokens = mentions.tokens
    if not len(tokens):
        return Candidates(tokens, tokens, np.empty((0, FEATURES), np.float32))
    is_first = tokens == text.offsets[mentions.sentence]
    is_headline = _headlines(text)[mentions.sentence]
    defined = _among(tokens, defined)

    # Each token has a belief for each type, and then its traits.
    pools = np.empty((_POOLS + 1, len(tokens), len(states) + 1, LANES), np.float32)
    rows = pools[_OWN]
    rows.fill(0)
    _fill_beliefs(rows[:, :-1], marginals[tokens], states)
    _fill_traits(rows[:, -1], text.forms, mentions.words, entity[tokens], is_first | is_headline)
    _fill_definitions(rows, defined)

    same_spelling = KeyGroups.of(mentions.same_word.numbers * len(text.forms.folded) + mentions.words)
    word_max = mentions.same_word.of_others(rows, pools[_WORD_MAX], largest=True)
    spelling_max = same_spelling.of_others(rows, pools[_SPELLING_MAX], largest=True)
    long_forms = _long_form_features(rows, spelling_max, defined)
    evidence = np.maximum(rows[:, :-1, _ANY], word_max[:, :-1, _ANY])
    for more in (rows[:, :-1, _LAST_DEFINING], spelling_max[:, :-1, _LAST_DEFINING], long_forms[:, :, 0]):
        np.maximum(evidence, more, out=evidence)
    chosen, types = np.divmod(np.flatnonzero(evidence > _LEAST_EVIDENCE), len(states))

    _fill_sums(pools, text, mentions)
    features = np.empty((len(chosen), FEATURES), np.float32)
    _lay_out(pools, long_forms, is_headline, chosen, types, features)
    return Candidates(tokens[chosen], types, features)


def _near_names(text: Passages, entity: Numbers, defined: Indices) -> _Mentions:
    """Leave out the words that are nowhere near a name in any of their mentions, as most words are."""
    sizes, lengths = np.diff(text.bounds), np.diff(text.offsets)
    sentence = np.arange(len(lengths)).repeat(lengths)
    passage = np.arange(len(sizes)).repeat(sizes).repeat(lengths)
    same_word = KeyGroups.of(text.forms.folded[text.words] * MIXER + passage)
    is_near = np.zeros(same_word.size, bool)
    is_near[same_word.numbers[entity > _LEAST_EVIDENCE]] = True
    is_near[same_word.numbers[_runs(defined[:, 0], defined[:, 2])[0]]] = True
    tokens = np.flatnonzero(is_near[same_word.numbers] & (sizes > 1)[passage])
    return _Mentions(
        tokens, text.words[tokens], sentence[tokens], passage[tokens], KeyGroups.of(same_word.numbers[tokens])
    )


def _headlines(text: Passages) -> Flags:
    """Tell which sentences have no word in lower case."""
    lower_before = np.append(0, text.forms.is_lower[text.words].cumsum())[text.offsets]
    return np.asarray(lower_before[1:] == lower_before[:-1])


def _among(tokens: Indices, defined: Indices) -> Indices:
    """Keep the definitions whose opening bracket is among these tokens, and count their places in those."""
    openings = defined[:, 1]
    defined = defined[tokens.take(tokens.searchsorted(openings), mode="clip") == openings]
    defined[:, :3] = tokens.searchsorted(defined[:, :3])
    return defined


def _fill_sums(pools: Numbers, text: Passages, mentions: _Mentions) -> None:
    forms, same_word, rows = text.forms, mentions.same_word, pools[_OWN]

    def same_pair(step: int, is_edge: Flags) -> KeyGroups:
        neighbour = forms.folded[text.words.take(mentions.tokens + step, mode="clip")]
        return KeyGroups.of(np.where(is_edge, 0, neighbour) * MIXER + same_word.numbers)

    same_word.of_others(rows, pools[_WORD])
    is_first = mentions.tokens == text.offsets[mentions.sentence]
    same_pair(-1, is_first).of_others(rows, pools[_WITH_PREVIOUS])
    is_last = mentions.tokens + 1 == text.offsets[mentions.sentence + 1]
    same_pair(1, is_last).of_others(rows, pools[_WITH_NEXT])

    # Other words count as far as they are names.
    names = rows * rows[:, -1, _ENTITY, None, None]
    same_word.of_others(names, pools[_OWN_NAMES])
    stems, endings = forms.stem[mentions.words], forms.ending[mentions.words]
    for pool, key in ((_STEM, stems), (_ENDING, endings), (_PASSAGE, 0)):
        KeyGroups.of(key * MIXER + mentions.passage).of_others(names, pools[pool])
    KeyGroups.of(mentions.sentence).of_others(names, pools[_SENTENCE])


@kernel
def _lay_out(
    pools: Numbers,
    long_forms: Numbers,
    is_headline: Flags,
    chosen: Indices,
    types: Indices,
    features: Numbers,
) -> None:
    """Write each candidate's features in a row. Sums become means, and a pool's odds fade as it empties."""
    rolled_loops()
    odds, last = _POOLS * 2 * LANES, pools.shape[2] - 1
    for c in range(len(chosen)):
        m, kind, row = chosen[c], types[c], features[c]
        for pool in range(_POOLS):
            belief, traits, at = (
                load(pools[pool, m, kind], 0),
                load(pools[pool, m, last], 0),
                pool * 2 * LANES,
            )
            count = pools[pool, m, last, _ONE]
            if _STEM <= pool <= _PASSAGE:  # The word's own mentions are taken out again.
                belief = belief - load(pools[_OWN_NAMES, m, kind], 0)
                traits = traits - load(pools[_OWN_NAMES, m, last], 0)
                count -= pools[_OWN_NAMES, m, last, _ONE]
            scale = np.float32(1 / (count + 0.1) if pool >= _WORD else 1)
            store(row, at, belief * scale)
            store(row, at + LANES, traits * scale)
            if pool >= _WORD:
                row[at + LANES + _ONE] = count / (count + 2)
            row[odds + pool] = _log_odds(row[at + _ANY]) * min(3 * row[at + LANES + _ONE], 1)
        for k in range(_OF_LONG_FORM):
            row[odds + _POOLS + k] = long_forms[m, kind, k]
        row[FEATURES - 2], row[FEATURES - 1] = _log_odds(row[LANES + _ENTITY]), is_headline[m]


def _fill_beliefs(beliefs: Numbers, marginals: Numbers, states: Indices) -> None:
    roles = marginals[:, states] * (states >= 0)
    beliefs[:, :, :ROLES] = roles
    beliefs[:, :, _LONGER] = roles[:, :, 0] + roles[:, :, 1] + roles[:, :, 2]
    beliefs[:, :, _ANY] = beliefs[:, :, _LONGER] + roles[:, :, 3]


def _fill_traits(
    traits: Numbers, forms: WordForms, words: NDArray[np.int32], entity: Numbers, must_be_capital: Flags
) -> None:
    traits[:, _ONE], traits[:, _ENTITY], traits[:, _LOWER] = 1, entity, forms.is_lower[words]
    traits[:, _CAPITAL] = forms.has_capital[words] & ~must_be_capital
    traits[:, _UPPER], traits[:, _UNTELLING] = forms.is_upper[words], must_be_capital


def _fill_definitions(rows: Numbers, defined: Indices) -> None:
    """Tell each short form about its long form."""
    if not len(defined):
        return
    first, opening, closing, matches = defined.T
    (short, of_short), (long, _) = _runs(opening + 1, closing), _runs(first, opening)
    lengths = opening - first
    means = np.add.reduceat(rows[long, :-1, _ANY], lengths.cumsum() - lengths) * (matches / lengths)[:, None]
    rows[short, :-1, _LAST_DEFINING] = rows[opening - 1, :-1, _ANY][of_short]
    rows[short, :-1, _ALL_DEFINING] = means[of_short]
    rows[short, -1, _DEFINED], rows[short, -1, _SPELT_OUT] = 1, matches[of_short]


def _long_form_features(rows: Numbers, most: Numbers, defined: Indices) -> Numbers:
    """For a long form's tokens, first token and last token: its short form's belief, and then a 1."""
    features = np.zeros((len(rows), rows.shape[1] - 1, _OF_LONG_FORM), np.float32)
    first, opening = defined[defined[:, 3] > 0, :2].T
    if len(first):
        belief = np.maximum(rows[opening + 1, :-1, _ANY], most[opening + 1, :-1, _ANY])
        long, of_long = _runs(first, opening)
        features[long, :, 0] = belief[of_long]
        features[first, :, 1] = features[opening - 1, :, 2] = belief
        features[long, :, 3] = features[first, :, 4] = features[opening - 1, :, 5] = 1
    return features


def _runs(firsts: Indices, afters: Indices) -> tuple[Indices, Indices]:
    """The places in some runs, and the run of each."""
    lengths = afters - firsts
    runs = np.arange(len(lengths)).repeat(lengths)
    return np.arange(len(runs)) + (afters - lengths.cumsum())[runs], runs


@inlined
def _log_odds(probability: np.float32) -> np.float32:
    """Bounded, and scaled to about the size of the other features."""
    sure = min(max(probability, np.float32(0)), np.float32(1))
    return np.float32(math.log((sure + np.float32(0.003)) / (np.float32(1.003) - sure)) * np.float32(0.25))
