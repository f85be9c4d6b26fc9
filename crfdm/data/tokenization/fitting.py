"""Teach the tokeniser from a text in which the right cuts are known.

The chain of `joining.py` is a CRF, and its log-loss is lowered by SGD. It starts from the usual conventions
and moves only where the text disagrees with them, so a small corpus leaves most of them as they are.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, Vector, gather_runs
from crfdm.data.corpus import AFTER_LINE, AFTER_NOTHING, AFTER_SPACE
from crfdm.data.tokenization.characters import CASELESS, DIGIT, KIND, LOWER, MARK, UPPER, Text
from crfdm.data.tokenization.context import mark_context
from crfdm.data.tokenization.joining import (
    FORBIDDEN,
    PHRASES,
    TEMPLATES,
    WORDS,
    Chain,
    feature_key,
    is_open,
    score_run,
)
from crfdm.data.tokenization.key_table import WEIGHTS, KeyTable, slot_of
from crfdm.data.tokenization.pieces import (
    AFTER_PARAGRAPH,
    CONTEXT,
    END,
    FLAGS,
    GAP,
    IS_ENDING,
    LONGEST_ENDING,
    OPENS,
    SHAPE,
    START,
    TEXT,
    Pieces,
    ending_key,
    pieces_of,
)
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.sentences import short_form_key
from crfdm.data.tokenization.tokenizer import Tokenizer
from crfdm.jit.decorators import subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.simd import rolled_loops

# Kinds of character, and the share of cuts inside their runs past which each character is a piece. Cutting
# words with capitals into letters costs a model most, and their endings can mostly be learnt.
_TELLING_SHARES = {(UPPER, LOWER): 0.05, (CASELESS,): 0.01, (DIGIT,): 0.005, (MARK,): 0.005}
_SHARE_FOR_ENDINGS = 0.001
_STEP, _LEAST_GRADIENT = 0.15, 0.03
_PLACES_A_FIT, _FEWEST_EPOCHS, _MOST_EPOCHS = 40_000, 4, 30
_LEAST_ROOM, _LONG_RUN, _LONGEST_RUN = 2**13, 64, 1000
# These learn faster, so that a few words such as `co-op` teach a rule, and not only themselves.
_PACES = tuple(4.0 if template in ("c|c", "cc|c", "c|cc") else 1.0 for template in TEMPLATES)
# A shape that stands inside entities before this share of its stops ends no sentence, whatever the word.
_SHARE_OF_A_SHAPE = 0.02


def with_inner_cuts(rules: TokenizerRules, text: Text, cuts: Indices) -> TokenizerRules:
    """Return rules that can also make those of these cuts that fall inside pieces, if they are many."""
    inner, _ = _inner_cuts(rules, text, cuts)
    kinds = text.traits[inner] & KIND
    for group, share in _TELLING_SHARES.items():
        if np.isin(kinds, group).sum() > max(share * len(cuts), 1):
            rules = replace(rules, apart=rules.apart | sum(1 << kind for kind in group))
    inner, ends = _inner_cuts(rules, text, cuts) if len(inner) else (inner, inner)
    if len(inner) <= _SHARE_FOR_ENDINGS * len(cuts):
        return rules
    pairs = zip(inner.tolist(), ends.tolist(), strict=True)
    endings = [ending_key(text.traits, start, end) for start, end in pairs if end - start <= LONGEST_ENDING]
    keys, counts = np.unique(np.array(endings, np.uint32), return_counts=True)
    return replace(rules, learnt=rules.table.with_keys(keys[counts > 1]))


def _inner_cuts(rules: TokenizerRules, text: Text, cuts: Indices) -> tuple[Indices, Indices]:
    """Return the cuts that lie inside a piece, and where each of those pieces ends."""
    pieces = pieces_of(text.traits, rules.apart, rules.table)
    ends = np.append(0, pieces[:, END])[pieces[:, START].searchsorted(cuts)]
    return cuts[cuts < ends], ends[cuts < ends]


def with_joins(rules: TokenizerRules, text: Text, cuts: Indices) -> TokenizerRules:
    """Return rules whose chain has learnt to cut at these characters, and to join pieces elsewhere."""
    pieces = pieces_of(text.traits, rules.apart, rules.table)
    is_first = pieces[:, FLAGS] & GAP > (AFTER_SPACE if rules.unit == PHRASES else AFTER_NOTHING)
    is_decided = ~is_first if rules.unit >= WORDS else pieces[:, FLAGS] & IS_ENDING != 0
    if not is_decided.any():
        return rules
    is_cut = np.zeros(len(text.codes) + 1, bool)
    is_cut[cuts] = True
    is_joined = is_decided & ~is_cut[pieces[:, START]]
    bounds = _run_bounds(is_first, is_joined)
    runs = np.flatnonzero(np.add.reduceat(is_decided, bounds[:-1]) * (np.diff(bounds) <= _LONGEST_RUN))
    if not len(runs):
        return rules
    runs = _few_of_each(pieces, is_joined, bounds, runs)
    lengths, random = np.diff(bounds)[runs], np.random.default_rng(0)
    scratch = np.empty((2, lengths.max() + 1, WEIGHTS), np.float32)
    epochs = int(np.clip(_PLACES_A_FIT // lengths.sum(), _FEWEST_EPOCHS, _MOST_EPOCHS))
    chain = Chain(rules.table, rules.unit)
    left = np.concatenate([random.permutation(runs) for _ in range(epochs)])
    steps = np.linspace(_STEP, 0, len(left), endpoint=False)
    while len(left):
        room = max(len(chain.table.keys) // 2, len(TEMPLATES) * int(lengths.max()), _LEAST_ROOM)
        chain = Chain(chain.table.with_keys(np.empty(0, np.uint32), room), rules.unit)
        done = _descend(pieces, is_joined, bounds, left, steps, chain, room, scratch)
        left, steps = left[done:], steps[done:]
    keys, weights = chain.table.entries()
    # A model file has half the precision, and a saved model must cut as this one does.
    return replace(rules, learnt=KeyTable.of(keys, weights.astype(np.float16).astype(np.float32)))


def _run_bounds(is_first: NDArray[np.bool_], is_joined: NDArray[np.bool_]) -> Indices:
    """Return where the runs start and end. A very long one is parted at some cuts, since it gets one step."""
    bounds, cuts = (np.append(np.flatnonzero(flags), len(flags)) for flags in (is_first, ~is_joined))
    long = np.flatnonzero(np.diff(bounds) > 2 * _LONG_RUN).tolist()
    more = [place for run in long for place in range(bounds[run], bounds[run + 1], _LONG_RUN)]
    return np.union1d(bounds, cuts[cuts.searchsorted(more)]) if more else bounds


def _few_of_each(pieces: Pieces, is_joined: NDArray[np.bool_], bounds: Indices, runs: Indices) -> Indices:
    """Thin out the copies of a run: of n, about 1 + log n stay. The rare ones say most about new text."""
    members, offsets = gather_runs(bounds, runs)
    places = np.arange(len(members)) - np.repeat(offsets[:-1], np.diff(offsets))
    parts = pieces[members, TEXT].astype(np.int64) * 4096 + pieces[members, SHAPE] * 2 + is_joined[members]
    keys = np.add.reduceat(parts * (2 * places + 1) ** 5, offsets[:-1])
    order = keys.argsort(kind="stable")
    ranks = np.arange(1, len(keys) + 1) - keys[order].searchsorted(keys[order])
    return runs[np.sort(order[ranks & (ranks - 1) == 0])]


def with_entities_whole(rules: TokenizerRules, text: Text, starts: Indices, ends: Indices) -> TokenizerRules:
    """Return rules that end no sentence inside these spans, nor at places like those."""
    is_inside = text.covered(np.minimum(starts + 1, ends), ends)
    while True:
        pieces = Tokenizer(rules).pieces_of(text)
        breaks = np.flatnonzero(pieces[:, FLAGS] & OPENS)
        is_wrong, is_by_stop = is_inside[pieces[breaks, START]], pieces[breaks, CONTEXT] > 0
        if not (is_wrong & ~is_by_stop).any():
            break
        gap = (pieces[breaks[is_wrong & ~is_by_stop], FLAGS] & GAP).max()
        rules = replace(rules, least_gap=int(np.clip(gap, AFTER_LINE, AFTER_PARAGRAPH)) + 1)
    if not is_wrong.any():
        return rules
    stops, is_wrong = (breaks - pieces[breaks, CONTEXT])[is_by_stop], is_wrong[is_by_stop]
    _, shapes = np.unique(pieces[stops - 1, SHAPE], return_inverse=True)
    is_telling = (np.bincount(shapes, is_wrong) > _SHARE_OF_A_SHAPE * np.bincount(shapes))[shapes]
    wrong = zip(stops[is_wrong].tolist(), is_telling[is_wrong].tolist(), strict=True)
    keys = np.array([short_form_key(pieces, stop, by_shape) for stop, by_shape in wrong], np.uint32)
    return replace(rules, learnt=rules.table.with_keys(keys))


@subkernel
def _to_marginals(length: int, scores: NDArray[np.float32], forward: NDArray[np.float32]) -> None:
    """Replace each row of scores with the probabilities of its four pairs of choices."""
    forward[0, 0], forward[0, 1] = 1, 0
    for p in range(1, length):
        top = max(scores[p, 0], scores[p, 1], scores[p, 2], scores[p, 3])
        for w in range(WEIGHTS):
            is_possible = scores[p, w] > FORBIDDEN
            scores[p, w] = forward[p - 1, w // 2] * math.exp(max(scores[p, w] - top, -30)) * is_possible
        apart, together = scores[p, 0] + scores[p, 2], scores[p, 1] + scores[p, 3]
        forward[p, 0], forward[p, 1] = apart / (apart + together), together / (apart + together)
    # Going back, P(earlier, this) = P(this) · P(earlier | this, and the text up to here).
    for p in range(length - 1, 0, -1):
        for this in range(2):
            total = max(scores[p, this] + scores[p, 2 + this], 1e-37)
            for earlier in range(2):
                scores[p, 2 * earlier + this] = scores[p, 2 * earlier + this] / total * forward[p, this]
        forward[p - 1, 0], forward[p - 1, 1] = scores[p, 0] + scores[p, 1], scores[p, 2] + scores[p, 3]


@subkernel
def _step(run: Pieces, p: int, chain: Chain, gradient: NDArray[np.float32], step: float, room: int) -> int:
    """Move the weights of one place. Half of each step is shared, whatever the choice at the place before."""
    for number in range(len(chain.templates)):
        key = feature_key(run, p, chain.templates, number)
        slot = slot_of(chain.table, key)
        if key:
            room -= chain.table.keys[slot] == 0
            chain.table.keys[slot] = key
            for w in range(WEIGHTS):
                chain.table.weights[slot, w] -= step * _PACES[number] * (gradient[w] + gradient[w ^ 2] / 2)
    return room


@kernel
def _descend(
    pieces: Pieces,
    is_joined: NDArray[np.bool_],
    bounds: Indices,
    runs: Indices,
    steps: Vector,
    chain: Chain,
    room: int,
    scratch: NDArray[np.float32],
) -> int:
    """Take a step on each run, while the table has `room`. Return the number of runs done."""
    rolled_loops()
    scores = scratch[0]
    for done, r in enumerate(runs):
        run, gold = pieces[bounds[r] : bounds[r + 1]], is_joined[bounds[r] : bounds[r + 1]]
        if room < len(chain.templates) * len(run):
            return done
        mark_context(run, chain.table)
        score_run(run, chain, scores)
        _to_marginals(len(run), scores, scratch[1])
        for p in range(1, len(run)):
            right = 2 * gold[p - 1] + gold[p]
            scores[p, right] -= 1
            if -scores[p, right] > _LEAST_GRADIENT and is_open(run[p], chain.unit):
                room = _step(run, p, chain, scores[p], steps[done], room)
    return len(runs)
