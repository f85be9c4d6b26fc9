"""The compiled loop of SGD for hundreds of labels, on a lattice that is pruned to a few at each token.

A token's own scores pick its candidates: its label, and that label's strongest rivals. They fill K slots,
and the sentence becomes a chain of K states whose edges differ from token to token. So a step costs K², not
L², and moves only the weights of the candidates and of their parts.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import LANES, Indices
from crfdm.inference.chain.lattice import Lattice, ScoreArray, exponentiate_edges
from crfdm.jit.decorators import inlined, kernel, subkernel
from crfdm.jit.rows import add_scaled, dot, fill
from crfdm.jit.simd import lanes_at_least, load, lowest_bit, rolled_loops
from crfdm.tagger.learning.adagrad import NEGLIGIBLE, PRIOR_SQUARE, Squares, descend_dense
from crfdm.tagger.learning.likelihood import log_loss
from crfdm.tagger.learning.problem import Targets
from crfdm.tagger.learning.sgd_epoch import LEARNT, Accumulators, Rates, SgdScratch, drop_out
from crfdm.tagger.packed_rows import FULL, PackedRows, Sums, add_packed_rows
from crfdm.tagger.potentials import Batch, Grammar, SparseRows, Weights, score_tokens

SLOTS = LANES
# A rival that trails by this much beyond the margin has a probability of about 0.001.
_BEAM = 7.0
# A label has several parts, and each takes a smaller step than the label's own weight.
_PART_STEP = np.float32(0.5)


class PartLists(NamedTuple):
    """Label j's parts have the columns columns[starts[j] : starts[j + 1]]."""

    starts: Indices
    columns: NDArray[np.uint16]


class Pruning(NamedTuple):
    """Room for the longest sentence. An empty slot has the score -inf, and repeats the first's label."""

    labels: NDArray[np.uint32]  # (T, K)
    unary: ScoreArray  # (T, K)
    gradient: ScoreArray
    spare: ScoreArray
    targets: Targets  # in slots
    lattice: Lattice
    sums: Sums
    part_lists: PartLists


@kernel
def descend_pruned(
    order: NDArray[np.int64],
    data: tuple[Batch, Targets, Grammar],
    model: tuple[PackedRows, Weights, Accumulators],
    rates: Rates,
    scratch: SgdScratch,
    pruning: Pruning,
) -> float:
    """Take a step for each sentence in `order`, and return the sum of their losses.

    The packed rows move. The plain unary rows, if there are any, are added to them and stay as they are.
    A grammar that allows every edge may have no rows for them.
    """
    rolled_loops()
    batch, targets, grammar = data
    packed, weights, squares = model
    loss = 0.0
    for sentence in order:
        start, weight = batch.offsets[sentence], np.float64(targets.sentence_weights[sentence])
        length = batch.offsets[sentence + 1] - start
        if length == 0:
            continue
        scores, vectors = scratch.unary[:length], scratch.vectors[:length]
        drop_out(batch, start, length, rates, scratch)
        kept = SparseRows(scratch.kept.starts[: length + 1], scratch.kept.ids, scratch.kept.values)
        fixed = SparseRows(kept.starts[: length + 1 if len(weights.unary) else 0], kept.ids, kept.values)
        score_tokens(fixed, vectors, np.int64(0), weights, grammar, scores)
        add_packed_rows(kept, np.int64(0), packed, pruning.sums, scores)
        for t in range(length):
            _choose_candidates(scores[t], targets, start + t, rates.margin, t, pruning)
        unary, edges = pruning.unary[:length], scratch.edges[:length]
        _gather_edges(weights.transition, grammar.transition, pruning.labels, edges)
        exponentiate_edges(edges, pruning.lattice)
        gradients = (pruning.gradient, scratch.edge_gradient, pruning.spare)
        loss += weight * log_loss(
            (unary, edges), pruning.targets, np.int64(0), weight, rates.margin, pruning.lattice, gradients
        )
        fill(pruning.sums.columns, 0.0)
        for t in range(length):
            _descend_token(packed, squares.unary, kept, t, weight, rates.step, pruning)
            if t:
                _descend_edge(
                    weights.transition,
                    squares.transition,
                    pruning.labels[t - 1 :],
                    scratch.edge_gradient[t],
                    rates.transition_step,
                )
            if vectors.shape[1]:
                fill(scratch.gradient[t], 0.0)
                for slot in range(SLOTS):
                    scratch.gradient[t, pruning.labels[t, slot]] += pruning.gradient[t, slot]
        descend_dense(
            weights.dense,
            squares.dense,
            vectors,
            scratch.gradient,
            weight,
            rates.dense_step,
            scratch.spare[0],
        )
    return loss


@subkernel
def _choose_candidates(
    scores: ScoreArray, targets: Targets, token: int, margin: float, t: int, pruning: Pruning
) -> None:
    """The first slot gets the best label that the target allows, and the others the best of the rest."""
    labels, unary, state = pruning.labels[t], pruning.unary[t], targets.states[token]
    own, top = np.int64(max(state, 0)), -np.inf
    for j in range(len(scores) if state < 0 else 0):
        if scores[j] + targets.choices[-1 - state, j] > top:
            own, top = np.int64(j), scores[j]
    fill(unary, -np.inf)
    unary[0], scores[own] = scores[own], -np.inf
    for slot in range(SLOTS):
        labels[slot] = own
    bar = np.float32(unary[0] - margin - _BEAM)
    for first in range(0, len(scores), LANES):
        rivals = lanes_at_least(load(scores, first), bar)
        while rivals:
            label, slot = first + lowest_bit(rivals), SLOTS - 1
            rivals &= rivals - 1
            if scores[label] > bar:
                while slot > 1 and unary[slot - 1] < scores[label]:
                    unary[slot], labels[slot] = unary[slot - 1], labels[slot - 1]
                    slot -= 1
                unary[slot], labels[slot] = scores[label], label
                bar = max(bar, unary[SLOTS - 1])
    pruning.targets.states[t] = 0 if state >= 0 else -1 - t
    for slot in range(SLOTS if state < 0 else 0):
        pruning.targets.choices[t, slot] = targets.choices[-1 - state, labels[slot]]


@inlined
def _gather_edges(
    transition: ScoreArray, allowed: ScoreArray, labels: NDArray[np.uint32], edges: ScoreArray
) -> None:
    for t in range(1, len(edges)):
        for i in range(SLOTS):
            before, edge = labels[t - 1, i], edges[t, i]
            for j in range(SLOTS):
                edge[j] = transition[before, labels[t, j]]
            for j in range(SLOTS if len(allowed) else 0):
                edge[j] += allowed[before, labels[t, j]]


@subkernel
def _descend_token(
    packed: PackedRows,
    squares: Squares,
    rows: SparseRows,
    t: int,
    weight: float,
    step: float,
    pruning: Pruning,
) -> None:
    """AdaGrad in the rows of a token's attributes. The sums' columns are zero before and after."""
    rolled_loops()
    labels, slots, gradient = pruning.labels[t], pruning.gradient[t], pruning.sums.columns
    norm, lists = dot(slots, slots), pruning.part_lists
    if not norm > LEARNT:
        return
    first_part = (len(packed.parts.starts) - 1) * LANES
    for slot in range(SLOTS):
        label = labels[slot]
        gradient[label] += slots[slot]
        for k in range(np.uint64(lists.starts[label]), np.uint64(lists.starts[label + 1])):
            gradient[lists.columns[k]] += slots[slot] * _PART_STEP
    for k in range(np.uint64(rows.starts[t]), np.uint64(rows.starts[t + 1])):
        row, value = np.uint32(rows.ids[k]), np.float32(weight) * rows.values[k]
        squares[row] += value * value * norm
        factor = np.float32(-step) * value / math.sqrt(squares[row] + PRIOR_SQUARE)
        first, count = np.uint32(packed.spans[row, 0]), packed.spans[row, 1]
        if count == FULL:
            weights = packed.full[first]
            for slot in range(SLOTS):
                weights[labels[slot]] += factor * slots[slot]
            add_scaled(weights[first_part:], factor, gradient[first_part:])
        else:
            for entry in range(np.uint64(first), np.uint64(first + count)):
                packed.values[entry] += factor * gradient[packed.columns[entry]]
    fill(gradient[first_part:], 0.0)
    for slot in range(SLOTS):
        gradient[labels[slot]] = 0.0


@inlined
def _descend_edge(
    transition: ScoreArray, squares: Squares, labels: NDArray[np.uint32], gradient: ScoreArray, step: float
) -> None:
    """Descend the gradient between the slots of labels[0] and labels[1], and clear it."""
    for i in range(SLOTS):
        norm, before = dot(gradient[i], gradient[i]), labels[0, i]
        if norm > NEGLIGIBLE:
            squares[before] += norm
            factor = np.float32(-step) / math.sqrt(squares[before] + PRIOR_SQUARE)
            for j in range(SLOTS):
                transition[before, labels[1, j]] += factor * gradient[i, j]
        fill(gradient[i], 0.0)
