"""From attribute ids and weights to chain scores.

A token's scores are the sum of its attributes' weight rows, plus its dense vector times a matrix.
Sizes: A token attributes, B edge attributes, D dense dimensions, L labels, P = L padded.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from crfdm.base.arrays import Indices, aligned, block_bounds, is_zero, padded, taken_rows
from crfdm.base.container import Arrays
from crfdm.inference.chain.lattice import ScoreArray
from crfdm.inference.chain.passes import ChainScores, longest_sentence
from crfdm.jit.decorators import Index, inlined, subkernel
from crfdm.jit.kernels import kernel
from crfdm.jit.rows import add_rows, add_scaled, copy
from crfdm.jit.simd import prefetch, rolled_loops
from crfdm.tagger.weights.batch import Batch, SparseRows
from crfdm.tagger.weights.packed_rows import PackedRows, Sums, add_packed_rows

_TOKENS_AHEAD = 3
# A block's scores are about this many numbers, so that they are still in the cache when decoded.
_BLOCK_SCORES = 2**18
# But decoding reads all of the shared edges once for each block, which pays only over many tokens.
_LEAST_BLOCK_TOKENS = 2**9


# Fills in the scores of a batch's tokens, without checking the batch. Each thread needs one of its own.
UnaryScorer = Callable[[Batch, ScoreArray], None]


class Weights(NamedTuple):
    """A chain model's weights, all float32 or all float64, with zeros as padding."""

    unary: ScoreArray  # (A, P)
    transition: ScoreArray  # (L, P)
    pair: ScoreArray  # (B, L, P)
    dense: ScoreArray  # (D, P)

    @classmethod
    def zeros(
        cls, labels: int, unary: int, pair: int = 0, dense: int = 0, dtype: DTypeLike = np.float32
    ) -> "Weights":
        shapes = [(unary,), (labels,), (pair, labels), (dense,)]
        return cls(*(aligned((*shape, padded(labels)), dtype) for shape in shapes))

    def copy(self, dtype: DTypeLike = np.float32) -> "Weights":
        copied = Weights.zeros(len(self.transition), len(self.unary), len(self.pair), len(self.dense), dtype)
        for target, source in zip(copied, self, strict=True):
            if not is_zero(source):
                target[...] = source
        return copied

    @property
    def step(self) -> None:
        """Exact weights are rounded to no step."""

    @property
    def unary_shape(self) -> tuple[int, ...]:
        return self.unary.shape

    def tables(self) -> "Weights":
        return self

    def stored(self) -> list[NDArray[Any]]:
        """The arrays that hold the weights."""
        return list(self)

    def unary_rows(self, rows: NDArray[np.integer]) -> ScoreArray:
        return self.unary[rows]

    def used_rows(self) -> NDArray[np.bool_]:
        """Which unary attributes have any weight."""
        return np.asarray(self.unary.any(axis=1))

    def taken(self, unary: Indices, pair: Indices) -> "Weights":
        """Keep only the rows of these attributes, in this order."""
        return self._replace(unary=taken_rows(self.unary, unary), pair=taken_rows(self.pair, pair))

    def reverted(self, rows: NDArray[np.bool_], before: "Weights") -> "Weights":
        """Return a copy in which some unary rows are those of `before`."""
        copied = self.copy()
        np.copyto(copied.unary, before.unary, where=rows[:, None])
        return copied

    def quantized(self, step: float = 0.0) -> "QuantizedWeights":
        return QuantizedWeights.of(PackedRows.of(self.unary, len(self.transition)).rounded(step), self)

    def finished(self, step: float | None) -> "AnyWeights":
        """Return them in memory that no trainer overwrites, and quantised unless `step` is None."""
        return self.copy() if step is None else self.quantized(step)

    def unary_scorer(self, transition_mask: "TransitionMask") -> UnaryScorer:
        return lambda batch, unary: _score_batch(batch, self, transition_mask, unary)

    def to_container(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {f"weights.{name}": table for name, table in self._asdict().items()}


class QuantizedWeights(NamedTuple):
    """Finished weights whose unary rows are rounded to bytes. They never change."""

    unary: PackedRows
    transition: ScoreArray
    pair: ScoreArray
    dense: ScoreArray

    @classmethod
    def of(cls, unary: PackedRows, others: Weights) -> "QuantizedWeights":
        """With a copy of the other tables."""
        return cls(unary, *others._replace(unary=others.unary[:0]).copy()[1:])

    @property
    def step(self) -> float:
        return self.unary.step

    @property
    def unary_shape(self) -> tuple[int, ...]:
        return self.unary.size, self.unary.parts.first_column

    def tables(self) -> Weights:
        """The same weights as plain tables, which trainers go on from. They can take far more memory."""
        return Weights(self.unary.table(), self.transition, self.pair, self.dense)

    def stored(self) -> list[NDArray[Any]]:
        return [self.unary.full, self.unary.values, self.transition, self.pair, self.dense]

    def unary_rows(self, rows: NDArray[np.integer]) -> ScoreArray:
        return self.unary.table(rows)

    def used_rows(self) -> NDArray[np.bool_]:
        return self.unary.is_used()

    def taken(self, unary: Indices, pair: Indices) -> "QuantizedWeights":
        return self._replace(unary=self.unary.taken(unary), pair=taken_rows(self.pair, pair))

    def reverted(self, rows: NDArray[np.bool_], before: Weights) -> "AnyWeights":
        if is_zero(before.unary):
            return self._replace(unary=self.unary.cleared(rows))
        return self.tables().reverted(rows, before)

    def finished(self, step: float | None) -> "AnyWeights":
        return self

    def unary_scorer(self, transition_mask: "TransitionMask") -> UnaryScorer:
        rows, dense, sums = self.unary, self.dense, Sums.for_rows(self.unary)
        return lambda batch, unary: _score_packed(batch, rows, dense, transition_mask.unary, sums, unary)

    def to_container(self) -> tuple[dict[str, Any], Arrays]:
        others = {f"weights.{name}": getattr(self, name) for name in ("transition", "pair", "dense")}
        return {"weight_step": self.step}, self.unary.to_arrays() | others


AnyWeights = Weights | QuantizedWeights


class TransitionMask(NamedTuple):
    """The label sequences that are allowed, as scores of 0 and -inf."""

    unary: ScoreArray  # (4, P), for a token that is inside, first, last or alone
    transition: ScoreArray  # (L, P)

    @classmethod
    def of(
        cls,
        allowed: NDArray[np.bool_],
        can_start: NDArray[np.bool_],
        can_end: NDArray[np.bool_],
        dtype: DTypeLike = np.float32,
    ) -> "TransitionMask":
        labels = len(allowed)
        masks = np.vstack([np.ones(labels, bool), can_start, can_end, can_start & can_end, allowed])
        scores = np.full((len(masks), padded(labels)), -np.inf, dtype)
        scores[:, :labels][masks] = 0
        return cls(scores[:4], scores[4:])

    @classmethod
    def free(cls, labels: int, dtype: DTypeLike = np.float32) -> "TransitionMask":
        """Allow every sequence."""
        return cls.of(np.ones((labels, labels), bool), np.ones(labels, bool), np.ones(labels, bool), dtype)


def check_batch(batch: Batch, weights: AnyWeights, transition_mask: TransitionMask) -> int:
    """Return the longest sentence, after checking every index that a kernel will follow."""
    labels, tokens = len(weights.transition), len(batch.dense)
    row = (padded(labels),)
    attributes, *width = weights.unary_shape
    shapes = [tuple(width), weights.dense.shape[1:], weights.transition.shape[1:]]
    shapes += [weights.pair.shape[1:], transition_mask.unary.shape, transition_mask.transition.shape]
    if shapes != [row, row, row, (labels, *row), (4, *row), (labels, *row)] or not labels:
        raise ValueError("the weights and the transition mask must have padded rows for the same labels")
    if batch.dense.shape[1] not in (0, len(weights.dense)):
        raise ValueError(
            f"dense vectors have {batch.dense.shape[1]} values, the model's {len(weights.dense)}"
        )
    for (starts, ids, values), size in ((batch.unary, attributes), (batch.pair, len(weights.pair))):
        if len(starts) == 0:
            continue
        if (
            len(starts) != tokens + 1
            or starts[0] < 0
            or starts[-1] > len(ids)
            or (starts[1:] < starts[:-1]).any()
        ):
            raise ValueError("attribute offsets must rise, one a token, within the ids")
        used = ids[starts[0] : starts[-1]].view(np.uint32)
        if len(values) not in (0, len(ids)) or (len(used) and used.max() >= size):
            raise ValueError("an attribute has no value or no weights")
    return longest_sentence(batch.offsets, tokens)


def chain_scores(
    batch: Batch, weights: AnyWeights, transition_mask: TransitionMask, shared: ScoreArray | None = None
) -> ChainScores:
    """Score a whole batch. A batch with no dense vectors leaves the dense weights out.

    `shared` are the `shared_edges`, if they are at hand.
    """
    check_batch(batch, weights, transition_mask)
    (labels, width), dtype = weights.transition.shape, weights.transition.dtype
    unary = aligned((len(batch.dense), width), dtype, zeroed=False)
    weights.unary_scorer(transition_mask)(batch, unary)
    if len(batch.pair.starts):
        edges = np.empty((len(unary), labels, width), dtype)
        _score_all_edges(batch.pair, Weights(weights.dense, *weights[1:]), transition_mask, edges)
    else:
        edges = shared_edges(weights, transition_mask) if shared is None else shared
    return ChainScores(batch.offsets, unary, edges)


def shared_edges(weights: AnyWeights, transition_mask: TransitionMask) -> ScoreArray:
    """The edges of a chain that has no attributes on them."""
    edges = aligned((1, *weights.transition.shape), weights.transition.dtype, zeroed=False)
    np.add(weights.transition, transition_mask.transition, out=edges[0])
    return edges


def scores_in_blocks(
    batch: Batch, weights: AnyWeights, transition_mask: TransitionMask, cuts: NDArray[np.int64] | None = None
) -> Iterator[ChainScores]:
    """Score a batch a block of sentences at a time, in bounded memory. Blocks start only at any `cuts`."""
    (labels, width), edges = weights.transition.shape, None
    if len(batch.pair.starts):
        tokens = max(_BLOCK_SCORES // (width * (labels + 1)), 1)
    else:
        tokens = max(_BLOCK_SCORES // width, _LEAST_BLOCK_TOKENS)
    for first, last in block_bounds(batch.offsets, tokens, cuts):
        scores = chain_scores(batch.block(first, last), weights, transition_mask, edges)
        edges = scores.edges
        yield scores


@inlined
def _prefetch_rows(table: ScoreArray, ids: NDArray[np.int32], first: int, after: int) -> None:
    """Three cache lines are a whole row of up to 48 labels. The processor follows longer ones by itself."""
    rolled_loops()
    last = table.shape[1] - 1
    for k in range(first, after):
        row = ids[np.uint64(k)]
        prefetch(table, row, 0)
        prefetch(table, row, last >> 1)
        prefetch(table, row, last)


@subkernel
def score_tokens(
    rows: SparseRows,
    dense: NDArray[np.float32],
    start: Index,
    weights: Weights,
    transition_mask: TransitionMask,
    unary: ScoreArray,
) -> None:
    """Fill `unary` for the sentence of len(unary) tokens that begins at token `start`."""
    starts, ids, values = rows
    for t in range(len(unary)):
        token, scores = start + t, unary[t]
        copy(scores, transition_mask.unary[(t == 0) + 2 * (t == len(unary) - 1)])
        if token + _TOKENS_AHEAD + 1 < len(starts):
            _prefetch_rows(
                weights.unary, ids, starts[token + _TOKENS_AHEAD], starts[token + _TOKENS_AHEAD + 1]
            )
        if len(starts):
            first, count = starts[token], starts[token + 1] - starts[token]
            if len(values):
                add_rows(scores, values[first:], weights.unary, ids[first:], count)
            else:
                add_rows(scores, None, weights.unary, ids[first:], count)
        if dense.shape[1]:
            add_rows(scores, dense[token], weights.dense, None, dense.shape[1])


@subkernel
def score_edges(
    rows: SparseRows, start: Index, weights: Weights, transition_mask: TransitionMask, edges: ScoreArray
) -> None:
    """Fill `edges` for len(edges) tokens from `start`. With no rows, that is the one shared edge."""
    rolled_loops()
    for t in range(len(edges)):
        for i in range(edges.shape[1]):
            copy(edges[t, i], transition_mask.transition[i])
            add_scaled(edges[t, i], 1.0, weights.transition[i])
        if len(rows.starts):
            for k in range(rows.starts[start + t], rows.starts[start + t + 1]):
                value = rows.values[k] if len(rows.values) else 1.0
                for i in range(edges.shape[1]):
                    add_scaled(edges[t, i], value, weights.pair[rows.ids[k], i])


@kernel
def _score_batch(batch: Batch, weights: Weights, transition_mask: TransitionMask, unary: ScoreArray) -> None:
    rolled_loops()
    for s in range(len(batch.offsets) - 1):
        start, end = batch.offsets[s], batch.offsets[s + 1]
        score_tokens(batch.unary, batch.dense, start, weights, transition_mask, unary[start:end])


@kernel
def _score_packed(
    batch: Batch, packed: PackedRows, dense: ScoreArray, allowed: ScoreArray, sums: Sums, unary: ScoreArray
) -> None:
    rolled_loops()
    for s in range(len(batch.offsets) - 1):
        start, end = batch.offsets[s], batch.offsets[s + 1]
        for token in range(start, end):
            copy(unary[token], allowed[(token == start) + 2 * (token == end - 1)])
            if batch.dense.shape[1]:
                add_rows(unary[token], batch.dense[token], dense, None, batch.dense.shape[1])
        add_packed_rows(batch.unary, start, packed, sums, unary[start:end])


@kernel
def _score_all_edges(
    rows: SparseRows, weights: Weights, transition_mask: TransitionMask, edges: ScoreArray
) -> None:
    score_edges(rows, np.int64(0), weights, transition_mask, edges)
