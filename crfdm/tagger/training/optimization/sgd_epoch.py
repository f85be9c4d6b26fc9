"""The compiled loop of averaged SGD: a sentence at a time, score, find the gradient, descend."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import aligned
from crfdm.inference.chain.lattice import Lattice, ScoreArray, exponentiate_edges, settle_edge_counts
from crfdm.jit.decorators import subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.random import new_state, uniform
from crfdm.jit.rows import add_rows, add_scaled, dot, fill
from crfdm.jit.simd import prefetch, rolled_loops
from crfdm.tagger.training.optimization.adagrad import (
    NEGLIGIBLE,
    Squares,
    descend_attributes,
    descend_dense,
    descend_row,
    descend_transitions,
)
from crfdm.tagger.training.optimization.likelihood import log_loss
from crfdm.tagger.training.optimization.problem import Targets
from crfdm.tagger.weights.batch import Batch, SparseRows
from crfdm.tagger.weights.potentials import TransitionMask, Weights, score_edges, score_tokens

_IDS_A_CACHE_LINE = 16


class Rates(NamedTuple):
    """`Sgd` explains these."""

    step: float
    transition_step: float
    dense_step: float
    dropout: float
    dense_dropout: float
    margin: float
    learnt: float
    transition_delay: float


class Accumulators(NamedTuple):
    """Σ |gradient|² for each row of `Weights`, but for each entry of the transitions."""

    unary: Squares
    transition: Squares  # (L, P)
    pair: Squares  # (B, L)
    dense: Squares

    @classmethod
    def of(cls, weights: Weights) -> "Accumulators":
        rows = cls(*(np.zeros(table.shape[:-1], np.float32) for table in weights))
        return rows._replace(transition=np.zeros_like(weights.transition))


class SgdScratch(NamedTuple):
    """Room for the longest sentence."""

    kept: SparseRows  # its attributes after dropout
    vectors: ScoreArray  # its dense vectors after dropout
    unary: ScoreArray
    edges: ScoreArray
    gradient: ScoreArray
    edge_gradient: ScoreArray
    spare: ScoreArray
    random: NDArray[np.uint64]

    @classmethod
    def of(
        cls,
        batch: Batch,
        weights: Weights,
        edge_shape: tuple[int, ...],
        longest: int,
        generator: np.random.Generator,
    ) -> "SgdScratch":
        starts = batch.unary.starts
        attributes = np.diff(starts[batch.offsets]).max(initial=0) if len(starts) else 0
        unary, gradient, spare = aligned((3, longest, weights.transition.shape[1]), np.float32)
        edges, edge_gradient = aligned((2, *edge_shape), np.float32)
        kept = SparseRows(
            np.zeros(longest + 1, np.int64), np.zeros(attributes, np.int32), np.zeros(attributes, np.float32)
        )
        vectors = np.zeros((longest, batch.dense.shape[1]), np.float32)
        return cls(kept, vectors, unary, edges, gradient, edge_gradient, spare, new_state(generator))


@kernel
def descend_sentences(
    order: NDArray[np.int64],
    data: tuple[Batch, Targets, TransitionMask, ScoreArray],
    model: tuple[Weights, Accumulators],
    rates: Rates,
    scratch: SgdScratch,
    lattice: Lattice,
) -> float:
    """Take a step for each sentence in `order`, and return the sum of their losses.

    The last of `data` is the matrix that ties the states, which has no rows if none are tied.
    """
    rolled_loops()
    batch, targets, transition_mask, tying = data
    weights, squares = model
    varying = len(batch.pair.starts) > 0
    loss, pending = 0.0, 0
    for k in range(len(order)):
        start, weight = batch.offsets[order[k]], np.float64(targets.sentence_weights[order[k]])
        length = batch.offsets[order[k] + 1] - start
        unary, vectors = scratch.unary[:length], scratch.vectors[:length]
        edges = scratch.edges[: length if varying else 1]
        if pending == 0:
            score_edges(batch.pair, start, weights, transition_mask, edges)
            exponentiate_edges(edges, lattice)
        drop_out(batch, start, length, rates, scratch)
        kept = SparseRows(scratch.kept.starts[: length + 1], scratch.kept.ids, scratch.kept.values)
        score_tokens(kept, vectors, np.int64(0), weights, transition_mask, unary)
        _fetch_ahead(batch, order[min(k + 1, len(order) - 1)], kept, squares.unary)
        gradients = (scratch.gradient, scratch.edge_gradient, scratch.spare)
        loss += weight * log_loss((unary, edges), targets, start, weight, rates.margin, lattice, gradients)
        for t in range(length):
            gradient = direction = scratch.gradient[t]
            if dot(gradient, gradient) > rates.learnt:
                if len(tying):
                    direction = scratch.spare[0]
                    fill(direction, 0.0)
                    add_rows(direction, gradient, tying, None, len(tying))
                # gᵀKg is the squared norm of the gradient in the tied weights.
                norm = dot(gradient, direction)
                descend_attributes(weights.unary, squares.unary, kept, t, direction, norm, weight, rates.step)
        descend_dense(
            weights.dense,
            squares.dense,
            vectors,
            scratch.gradient,
            weight,
            rates.dense_step,
            scratch.spare[0],
        )
        pending += length
        if varying:
            _descend_pairs(
                batch.pair, start, length, weights.pair, squares.pair, scratch.edge_gradient, rates.step
            )
        if varying or pending >= rates.transition_delay * len(weights.transition) or k == len(order) - 1:
            settle_edge_counts(lattice, scratch.edge_gradient)
            descend_transitions(
                weights.transition, squares.transition, scratch.edge_gradient[0], rates.transition_step
            )
            pending = 0
    return loss


@subkernel
def _fetch_ahead(batch: Batch, following: int, kept: SparseRows, squares: Squares) -> None:
    """Have this sentence's accumulators and the next one's ids arrive during forward-backward."""
    rolled_loops()
    starts, ids, _ = batch.unary
    for k in range(kept.starts[-1]):
        prefetch(squares, kept.ids[np.uint64(k)], 0)
    if len(starts):
        first, after = starts[batch.offsets[following]], starts[batch.offsets[following + 1]]
        for k in range(first, after, _IDS_A_CACHE_LINE):
            prefetch(ids, k, 0)


@subkernel
def drop_out(batch: Batch, start: int, length: int, rates: Rates, scratch: SgdScratch) -> None:
    """Copy a sentence's attributes and vectors, dropping some at random and scaling up the others."""
    rolled_loops()
    starts, ids, values = batch.unary
    kept, size = scratch.kept, np.uint64(0)
    gain, dense_gain = np.float32(1 / (1 - rates.dropout)), 1 / (1 - rates.dense_dropout)
    for t in range(length):
        if len(starts):
            for k in range(np.uint64(starts[start + t]), np.uint64(starts[start + t + 1])):
                kept.ids[size] = ids[k]
                kept.values[size] = values[k] * gain if len(values) else gain
                size += np.uint64(rates.dropout == 0 or uniform(scratch.random) >= rates.dropout)
        kept.starts[t + 1] = size
        vector, thinned = batch.dense[start + t], scratch.vectors[t]
        for d in range(len(vector)):
            thinned[d] = vector[d] * (dense_gain * (uniform(scratch.random) >= rates.dense_dropout))


@subkernel
def _descend_pairs(
    rows: SparseRows,
    start: int,
    length: int,
    table: ScoreArray,
    squares: Squares,
    edge_gradient: ScoreArray,
    step: float,
) -> None:
    """Descend each edge's gradient in its attributes' weights, and sum them all into edge_gradient[0]."""
    rolled_loops()
    for t in range(1, length):
        for i in range(edge_gradient.shape[1]):
            gradient = edge_gradient[t, i]
            norm = dot(gradient, gradient)
            if norm > NEGLIGIBLE:
                for k in range(rows.starts[start + t], rows.starts[start + t + 1]):
                    b, value = rows.ids[k], rows.values[k] if len(rows.values) else np.float32(1)
                    descend_row(table[b], squares[b], np.uint32(i), gradient, norm, value, np.float32(step))
            add_scaled(edge_gradient[0, i], 1.0, gradient)
            fill(gradient, 0.0)
