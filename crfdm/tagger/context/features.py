"""What a passage says about whether a token has a type. Saved networks depend on every number made here.

A *candidate* is a token and a type for which there is some evidence. Its features are its belief and traits,
and the same pooled over each kind of kindred token: other mentions of the word, of the word with a neighbour,
of its stem and of its ending, and the other words of the passage and of the sentence.

About half of a token's pools are empty and give only zeros, so features are made as a list of the others.
"""

import math
from typing import NamedTuple

import numpy as np

from crfdm.base.arrays import LANES, Indices
from crfdm.jit.decorators import Index, inlined, subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.rows import fill
from crfdm.jit.simd import Lanes, load, lowest_bit, maximum, rolled_loops, store
from crfdm.tagger.context.mentions import (
    ANY,
    LAST_DEFINING,
    LEAST_EVIDENCE,
    ONE,
    Mentions,
    Passages,
    find_mentions,
)
from crfdm.tagger.context.pooling import MIXER, Counts, Numbers, add_up, find_groups, keep_largest

# The pools, in the order of a saved network's inputs. The first is the token's own row, and the next two are
# maxima over the other mentions of its word. The rest are sums, which become means.
_POOLS = 10
_OWN, _WORD_MAX, _SPELLING_MAX, _WORD, _WITH_PREVIOUS, _WITH_NEXT, _STEM, _ENDING, _PASSAGE, _SENTENCE = (
    range(_POOLS)
)
# Tables after the pools: all the word's mentions, as far as they are names; the two maxima's runners-up; and,
# for a long form's tokens, first token and last token, its short form's belief and then a 1.
_OWN_NAMES, _WORD_SECOND, _SPELLING_SECOND, _LONG_FORM = range(_POOLS, _POOLS + 4)
_OF_LONG_FORM = 6
_ODDS = _POOLS * 2 * LANES
# Each pool's belief and traits; their log-odds; those of a long form; the odds of any entity; a headline.
FEATURES = _ODDS + _POOLS + _OF_LONG_FORM + 2


class Pools(NamedTuple):
    """Working memory for one passage. In pool k, mention m has the row tables[k, firsts[k, m]]."""

    mentions: Mentions
    filled: Counts  # a bit for each table that has something for a mention
    firsts: Counts
    sizes: Counts
    tables: Numbers
    ones: Numbers
    numbers: Counts  # 0, 1, 2, …
    # One mention's features: those of its traits, and then those of one type. `inputs` says which they are.
    values: Numbers
    inputs: Counts
    scales: Numbers  # a row for each pool: what makes its sums means, and how full it is

    @classmethod
    def room_for(cls, tokens: int, types: int) -> "Pools":
        mentions, (firsts, sizes) = Mentions.room_for(tokens, types), np.empty((2, _POOLS, tokens), np.int32)
        tables = np.empty((_LONG_FORM + 1, *mentions.rows.shape), np.float32)
        return cls(
            mentions,
            np.empty(tokens, np.int32),
            firsts,
            sizes,
            tables,
            np.ones(tokens, np.float32),
            np.arange(FEATURES, dtype=np.int32),
            np.empty(FEATURES + 2, np.float32),
            np.empty(FEATURES + 2, np.int32),
            np.empty((_POOLS, 2), np.float32),
        )


class Candidates(NamedTuple):
    """In the order of their tokens."""

    tokens: Indices
    types: Indices
    features: Numbers


def candidates_in(text: Passages, pools: Pools) -> Candidates:
    def with_room(count: int) -> Candidates:
        tokens, types = np.empty((2, count), np.int64)
        return Candidates(tokens, types, np.zeros((count, FEATURES), np.float32))

    found = with_room(_list_candidates(text, pools, with_room(0)))
    _list_candidates(text, pools, found)
    return found


@kernel
def _list_candidates(text: Passages, pools: Pools, found: Candidates) -> int:
    """Return their number, and fill in those that there is room for."""
    rolled_loops()
    count = 0
    for p in range(len(text.bounds) - 1):
        for m in range(fill_pools(text, p, pools)):
            shared, size = describe_token(pools, m)
            for kind in range(len(text.states)):
                if not is_candidate(pools, m, kind):
                    continue
                if count < len(found.tokens):
                    describe_type(pools, m, kind, shared)
                    found.tokens[count], found.types[count] = pools.mentions.tokens[m], kind
                    for k in range(size):
                        found.features[count, pools.inputs[k]] = pools.values[k]
                count += 1
    return count


@subkernel
def fill_pools(text: Passages, p: int, pools: Pools) -> int:
    """Return the number of a passage's mentions. A lone sentence has none."""
    rolled_loops()
    if text.bounds[p + 1] - text.bounds[p] < 2:
        return 0
    found, tables = pools.mentions, pools.tables
    count, start = find_mentions(text, p, found), text.offsets[text.bounds[p]]
    filled, words, mentioned = pools.filled[:count], pools.firsts[_WORD], pools.sizes[_WORD]
    for m in range(count):
        first = found.firsts[found.tokens[m] - start]
        words[m] = pools.firsts[_WORD_MAX, m] = found.places[first]
        mentioned[m] = found.sizes[first]
        filled[m] = 1 << _OWN | 1 << _OWN_NAMES | (1 << _WORD | 1 << _WORD_MAX) * (mentioned[m] > 1)
    for pool in range(_SPELLING_MAX, _POOLS):
        firsts, sizes = pools.firsts[pool], pools.sizes[pool]
        if pool != _WORD:
            for m in range(count):
                found.keys[m] = _key(text, pool, found.tokens[m], found.sentences[m], words[m])
            find_groups(found.keys[:count], found.slots, firsts, sizes)
            for m in range(count):
                filled[m] |= (sizes[firsts[m]] > (mentioned[m] if _STEM <= pool <= _PASSAGE else 1)) << pool
        if pool >= _WORD:  # Other words count as far as they are names.
            add_up(
                found.rows, found.entity if pool >= _STEM else pools.ones, firsts, filled, pool, tables[pool]
            )
    add_up(found.rows, found.entity, words, filled, _OWN_NAMES, tables[_OWN_NAMES])
    for pool in range(_WORD_MAX, _WORD):
        second = tables[pool - _WORD_MAX + _WORD_SECOND]
        keep_largest(found.rows, pools.firsts[pool], filled, pool, tables[pool], second)
    for d in range(text.cuts[p], text.cuts[p + 1]):
        if text.defined[d, 3]:
            opening = found.places[text.defined[d, 1] - start]
            _tell_long_form(pools, opening + text.defined[d, 0] - text.defined[d, 1], opening)
    return count


@inlined
def _key(text: Passages, pool: int, token: int, sentence: int, word: Index) -> int:
    """Tokens of a passage are pooled if their keys are equal. `word` is the same for any case."""
    own = text.words[token]
    if pool == _WITH_PREVIOUS or pool == _WITH_NEXT:  # noqa: SIM109
        other = token - 1 if pool == _WITH_PREVIOUS else token + 1
        is_inside = text.offsets[sentence] <= other < text.offsets[sentence + 1]
        return int((text.forms.folded[text.words[other]] if is_inside else 0) * MIXER + word)
    if pool == _STEM or pool == _ENDING:  # noqa: SIM109
        return int(text.forms.stem[own] if pool == _STEM else text.forms.ending[own])
    return int(own if pool == _SPELLING_MAX else sentence * (pool == _SENTENCE))


@inlined
def _largest(pools: Pools, pool: int, m: int, column: int) -> np.float32:
    """The largest number of a maximum's pool, with the mention's own."""
    if pools.filled[m] >> pool & 1:
        return np.float32(pools.tables[pool, pools.firsts[pool, m], column])
    return np.float32(pools.mentions.rows[m, column])


@subkernel
def _tell_long_form(pools: Pools, first: int, opening: int) -> None:
    rolled_loops()
    for m in range(first, opening):
        row = pools.tables[_LONG_FORM, m]
        if not pools.filled[m] >> _LONG_FORM & 1:
            fill(row, 0.0)
        pools.filled[m] |= 1 << _LONG_FORM
        for at in range(0, len(row) - LANES, LANES):
            for k in range(3):
                if k == 0 or m == (first if k == 1 else opening - 1):
                    row[at + k], row[at + 3 + k] = _largest(pools, _SPELLING_MAX, opening + 1, at + ANY), 1


@inlined
def is_candidate(pools: Pools, m: int, kind: int) -> bool:
    at = kind * LANES
    evidence = max(
        _largest(pools, _WORD_MAX, m, at + ANY), _largest(pools, _SPELLING_MAX, m, at + LAST_DEFINING)
    )
    if pools.filled[m] >> _LONG_FORM & 1:
        evidence = max(evidence, pools.tables[_LONG_FORM, m, at])
    return bool(evidence > np.float32(LEAST_EVIDENCE))


@inlined
def _of_others(pools: Pools, pool: int, m: int, at: int) -> Lanes:
    """One vector of a pool, without the mention itself, or without its word where other words are pooled."""
    own = load(pools.mentions.rows[np.uint64(m)], at)
    if pool == _OWN:
        return own
    first = np.uint32(pools.firsts[np.uint64(pool), np.uint64(m)])
    whole = load(pools.tables[np.uint64(pool), first], at)
    if pool < _WORD:
        second = load(pools.tables[np.uint64(pool - _WORD_MAX + _WORD_SECOND), first], at)
        return whole - maximum(own, second) + second
    if pool < _STEM:
        return whole - own
    if pool == _SENTENCE:
        return whole - own * pools.mentions.entity[np.uint64(m)]
    return whole - load(pools.tables[_OWN_NAMES, np.uint32(pools.firsts[_WORD, np.uint64(m)])], at)


@subkernel
def describe_token(pools: Pools, m: int) -> tuple[int, int]:
    """List the features that all of a mention's types share. Return their number, and that with a type's."""
    values, inputs, at = pools.values, pools.inputs, pools.mentions.rows.shape[1] - LANES
    left, count = pools.filled[m] & (1 << _POOLS) - 1, 0
    values[0], inputs[0] = _log_odds(pools.mentions.entity[m]), FEATURES - 2
    values[1], inputs[1] = pools.mentions.in_headline[m], FEATURES - 1
    while left:
        pool, left, k = lowest_bit(left), left & left - 1, 2 + count * LANES
        traits = _of_others(pools, pool, m, at)
        store(values, k, traits)
        store(inputs, k, load(pools.numbers, (2 * pool + 1) * LANES))
        weight, scale = values[k + ONE], np.float32(1)
        if pool >= _WORD:  # Sums become means.
            scale = np.float32(1) / (weight + np.float32(0.1))
            store(values, k, traits * scale)
            values[k + ONE] = weight = weight / (weight + np.float32(2))
        pools.scales[pool, 0], pools.scales[pool, 1] = scale, min(np.float32(3) * weight, np.float32(1))
        count += 1
    shared = 2 + count * LANES
    return shared, shared + count * (LANES + 1) + _OF_LONG_FORM * (pools.filled[m] >> _LONG_FORM & 1)


@subkernel
def describe_type(pools: Pools, m: int, kind: int, k: int) -> None:
    """List one type's features from place k on. A pool's odds fade as it empties."""
    values, inputs, at = pools.values, pools.inputs, kind * LANES
    left = pools.filled[m] & (1 << _POOLS) - 1
    while left:
        pool, left = lowest_bit(left), left & left - 1
        store(values, k, _of_others(pools, pool, m, at) * pools.scales[pool, 0])
        store(inputs, k, load(pools.numbers, 2 * pool * LANES))
        values[k + LANES], inputs[k + LANES] = (
            _log_odds(values[k + ANY]) * pools.scales[pool, 1],
            _ODDS + pool,
        )
        k += LANES + 1
    if pools.filled[m] >> _LONG_FORM & 1:
        store(values, k, load(pools.tables[_LONG_FORM, m], at))
        store(inputs, k, load(pools.numbers, _ODDS + _POOLS))


@inlined
def _log_odds(probability: np.float32) -> np.float32:
    """Bounded, and scaled to about the size of the other features."""
    sure = min(max(probability, np.float32(0)), np.float32(1))
    return np.float32(math.log((sure + np.float32(0.003)) / (np.float32(1.003) - sure)) * np.float32(0.25))
