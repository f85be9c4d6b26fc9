"""The tokens of a passage that may be in names, and what the first pass says of each.

The first pass gives each token a *belief* for each type, and *traits* that hold whatever the type. Each is a
vector of LANES numbers. Saved networks depend on every number made here.
"""

from typing import NamedTuple

import numpy as np

from crfdm.base.arrays import LANES, Indices
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.schemes import Flags
from crfdm.jit.decorators import subkernel
from crfdm.jit.simd import rolled_loops, store
from crfdm.tagger.context.abbreviations import definitions
from crfdm.tagger.context.pooling import Counts, Numbers, find_groups
from crfdm.tagger.context.words import Hashes, WordForms

ROLES = 4  # inside, first, last and alone
# A belief: the probability of each role, of any, and of any in a longer name. For an abbreviation where it is
# defined, it also has the probability of the type at the long form's last word, and over all its words.
ANY, _LONGER, LAST_DEFINING, _ALL_DEFINING = range(ROLES, LANES)
# Traits: 1, to count by; the probability of any entity; case, where it is telling; and being defined here.
ONE, ENTITY, _LOWER, _CAPITAL, _UPPER, _DEFINED, _SPELT_OUT, _UNTELLING = range(LANES)
LEAST_EVIDENCE = 0.05


class Passages(NamedTuple):
    """Some sentences' words and marginals. Passage p has the sentences from bounds[p] up to bounds[p + 1].

    It has the abbreviations from defined[cuts[p]] up to defined[cuts[p + 1]]. `states` are `role_states`.
    """

    forms: WordForms
    words: Counts
    offsets: Indices
    bounds: Indices
    defined: Indices
    cuts: Indices
    marginals: Numbers
    states: Indices
    outside: int

    @classmethod
    def of(
        cls,
        forms: WordForms,
        words: Counts,
        offsets: Indices,
        bounds: Indices,
        marginals: Numbers,
        codec: LabelCodec,
    ) -> "Passages":
        defined, outside = definitions(forms, words, offsets), int(codec.state_type.argmin())
        cuts = defined[:, 1].searchsorted(offsets[bounds])
        return cls(forms, words, offsets, bounds, defined, cuts, marginals, role_states(codec), outside)


class Mentions(NamedTuple):
    """Working memory for one passage. A mention's row has its belief for each type, and then its traits."""

    tokens: Indices
    sentences: Indices
    in_headline: Flags
    entity: Numbers
    rows: Numbers
    places: Counts  # of each token among the mentions
    is_near: Flags
    keys: Hashes
    slots: Counts
    firsts: Counts
    sizes: Counts

    @classmethod
    def room_for(cls, tokens: int, types: int) -> "Mentions":
        places, firsts, sizes = np.empty((3, tokens), np.int32)
        numbers, sentences, keys = np.empty((3, tokens), np.int64)
        in_headline, is_near = np.empty((2, tokens), bool)
        entity, rows = np.empty(tokens, np.float32), np.empty((tokens, (types + 1) * LANES), np.float32)
        slots = np.empty(4 * tokens + 2, np.int32)
        return cls(numbers, sentences, in_headline, entity, rows, places, is_near, keys, slots, firsts, sizes)


def role_states(codec: LabelCodec) -> Indices:
    """Each type's state for each role, or -1 if it has none."""
    table, inside = np.full((len(codec.types), ROLES), -1), np.flatnonzero(codec.state_type >= 0)
    table[codec.state_type[inside], (codec.state_begins + 2 * codec.state_ends)[inside]] = inside
    return table


@subkernel
def find_mentions(text: Passages, p: int, found: Mentions) -> int:
    """Return their number. A word that is nowhere near a name in any of its mentions is left out."""
    rolled_loops()
    first, after = text.bounds[p], text.bounds[p + 1]
    start, length, count = text.offsets[first], text.offsets[after] - text.offsets[first], 0
    words, defined, forms = (
        text.words[start : start + length],
        text.defined[text.cuts[p] : text.cuts[p + 1]],
        text.forms,
    )
    for t in range(length):
        found.keys[t], found.is_near[t] = forms.folded[np.uint32(words[t])], False
    find_groups(found.keys[:length], found.slots, found.firsts, found.sizes)
    for t in range(length):
        entity = np.float32(1) - text.marginals[start + t, text.outside]
        found.is_near[np.uint32(found.firsts[t])] |= entity > np.float32(LEAST_EVIDENCE)
    for d in range(len(defined)):
        for t in range(defined[d, 0] - start, defined[d, 2] - start):
            found.is_near[found.firsts[t]] = True
    for s in range(first, after):
        earlier, has_lower = count, False
        for t in range(text.offsets[s] - start, text.offsets[s + 1] - start):
            has_lower |= forms.is_lower[np.uint32(words[t])]
            found.places[t], found.tokens[count] = count, start + t
            count += found.is_near[np.uint32(found.firsts[t])]
        for m in range(earlier, count):
            found.sentences[m], found.in_headline[m] = s, not has_lower
    _fill_rows(text, count, found)
    for d in range(len(defined)):
        opening = found.places[defined[d, 1] - start]
        _tell_short_form(
            found.rows,
            opening + defined[d, 0] - defined[d, 1],
            opening,
            opening + defined[d, 2] - defined[d, 1],
            defined[d, 3],
        )
    return count


@subkernel
def _fill_rows(text: Passages, count: int, found: Mentions) -> None:
    rolled_loops()
    forms, states = text.forms, text.states
    for m in range(count):
        token, row = found.tokens[m], found.rows[m]
        marginals, word = text.marginals[token], np.uint32(text.words[token])
        for kind in range(len(states)):
            at, total = kind * LANES, np.float32(0)
            store(row, at, 0.0)
            for role in range(ROLES):
                row[at + _LONGER] = total
                row[at + role] = (
                    marginals[np.uint64(states[kind, role])] if states[kind, role] >= 0 else np.float32(0)
                )
                total += row[at + role]
            row[at + ANY] = total
        at = len(states) * LANES
        must_be_capital = found.in_headline[m] | (token == text.offsets[found.sentences[m]])
        store(row, at, 0.0)
        row[at + ENTITY] = found.entity[m] = max(np.float32(1) - marginals[text.outside], np.float32(0))
        row[at + ONE], row[at + _LOWER], row[at + _UPPER] = 1, forms.is_lower[word], forms.is_upper[word]
        row[at + _CAPITAL], row[at + _UNTELLING] = forms.has_capital[word] > must_be_capital, must_be_capital


@subkernel
def _tell_short_form(rows: Numbers, first: int, opening: int, closing: int, matches: int) -> None:
    """Tell the mentions between two brackets about the long form before them."""
    rolled_loops()
    traits = rows.shape[1] - LANES
    for m in range(opening + 1, closing):
        rows[m, traits + _DEFINED], rows[m, traits + _SPELT_OUT] = 1, matches
        for at in range(0, traits, LANES):
            total = 0.0
            for long in range(first, opening):
                total += rows[long, at + ANY]
            rows[m, at + LAST_DEFINING] = rows[opening - 1, at + ANY]
            rows[m, at + _ALL_DEFINING] = total * matches / (opening - first)
