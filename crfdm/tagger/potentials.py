"""From attribute ids and weights to chain scores.

A token's scores are the sum of its attributes' weight rows, plus its dense vector times a matrix.
Sizes: A token attributes, B edge attributes, D dense dimensions, L labels, P = L padded.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from crfdm.base.arrays import aligned, gather_runs, offsets_of, padded, part_bounds
from crfdm.inference.chain.lattice import ScoreArray
from crfdm.inference.chain.passes import ChainScores, longest_sentence
from crfdm.jit.decorators import Index, inlined, kernel, subkernel
from crfdm.jit.rows import add_rows, add_scaled, copy
from crfdm.jit.simd import prefetch, rolled_loops

_TOKENS_AHEAD = 3
# A part's scores are about this many numbers, so that they are still in the cache when decoded.
_PART_SCORES = 2**18


class SparseRows(NamedTuple):
    """Token t has attributes ids[starts[t] : starts[t + 1]]. Empty `values` means that all are 1.

    Empty `starts` means that no token has any.
    """

    starts: NDArray[np.int64]
    ids: NDArray[np.int32]
    values: NDArray[np.float32]

    @classmethod
    def none(cls) -> "SparseRows":
        return cls(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))

    def take(self, tokens: NDArray[np.int64]) -> "SparseRows":
        if len(self.starts) == 0:
            return self
        positions, starts = gather_runs(self.starts, tokens)
        return SparseRows(
            starts, self.ids[positions], self.values[positions] if len(self.values) else self.values
        )

    def only(self, is_kept: NDArray[np.bool_]) -> "SparseRows":
        """The rows with some of their entries: those of `ids` that are kept."""
        if len(self.starts) == 0:
            return self
        values = self.values[is_kept] if len(self.values) else self.values
        return SparseRows(offsets_of(is_kept.astype(np.int64))[self.starts], self.ids[is_kept], values)

    @classmethod
    def join(cls, parts: Sequence["SparseRows"]) -> "SparseRows":
        if len(parts[0].starts) == 0:
            return parts[0]
        spans = [slice(part.starts[0], part.starts[-1]) for part in parts]
        return cls(
            offsets_of(np.concatenate([np.diff(part.starts) for part in parts])),
            np.concatenate([part.ids[span] for part, span in zip(parts, spans, strict=True)]),
            np.concatenate([part.values[span] for part, span in zip(parts, spans, strict=True)]),
        )


NO_ROWS = SparseRows.none()


class Batch(NamedTuple):
    """Sentences as a model sees them: `unary` attributes score a token, `pair` ones the edge into it."""

    offsets: NDArray[np.int64]
    unary: SparseRows
    pair: SparseRows
    dense: NDArray[np.float32]  # (tokens, D); D may be 0

    def part(self, first: int, last: int) -> "Batch":
        """A view of sentences `first` up to `last`."""
        if last - first == len(self.offsets) - 1:
            return self
        start, end = self.offsets[first], self.offsets[last]
        unary, pair = (rows._replace(starts=rows.starts[start : end + 1]) for rows in (self.unary, self.pair))
        return Batch(self.offsets[first : last + 1] - start, unary, pair, self.dense[start:end])

    def take(self, sentences: NDArray[np.int64]) -> "Batch":
        """A copy of the chosen sentences."""
        tokens, offsets = gather_runs(self.offsets, sentences)
        return Batch(offsets, self.unary.take(tokens), self.pair.take(tokens), self.dense[tokens])

    @classmethod
    def join(cls, parts: Sequence["Batch"]) -> "Batch":
        return cls(
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            SparseRows.join([part.unary for part in parts]),
            SparseRows.join([part.pair for part in parts]),
            np.concatenate([part.dense for part in parts]),
        )


class Features(NamedTuple):
    """What a featurizer makes of a text.

    With `dense_ids`, the dense columns are attributes too: column d is scored by the unary row dense_ids[d].
    """

    batch: Batch
    dense_ids: NDArray[np.int32] | None = None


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
            if source.any():  # untouched zeros take no memory
                target[...] = source
        return copied


class Grammar(NamedTuple):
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
    ) -> "Grammar":
        labels = len(allowed)
        masks = np.vstack([np.ones(labels, bool), can_start, can_end, can_start & can_end, allowed])
        scores = np.full((len(masks), padded(labels)), -np.inf, dtype)
        scores[:, :labels][masks] = 0
        return cls(scores[:4], scores[4:])

    @classmethod
    def free(cls, labels: int, dtype: DTypeLike = np.float32) -> "Grammar":
        """Allow every sequence."""
        return cls.of(np.ones((labels, labels), bool), np.ones(labels, bool), np.ones(labels, bool), dtype)


def check_batch(batch: Batch, weights: Weights, grammar: Grammar) -> int:
    """Return the longest sentence, after checking every index that a kernel will follow."""
    labels, tokens = len(weights.transition), len(batch.dense)
    row = (padded(labels),)
    shapes = [weights.unary.shape[1:], weights.dense.shape[1:], weights.transition.shape[1:]]
    shapes += [weights.pair.shape[1:], grammar.unary.shape, grammar.transition.shape]
    if shapes != [row, row, row, (labels, *row), (4, *row), (labels, *row)] or not labels:
        raise ValueError("the weights and the grammar must have padded rows for the same labels")
    if batch.dense.shape[1] not in (0, len(weights.dense)):
        raise ValueError(
            f"dense vectors have {batch.dense.shape[1]} values, the model's {len(weights.dense)}"
        )
    for (starts, ids, values), table in ((batch.unary, weights.unary), (batch.pair, weights.pair)):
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
        if len(values) not in (0, len(ids)) or (len(used) and used.max() >= len(table)):
            raise ValueError("an attribute has no value or no weights")
    return longest_sentence(batch.offsets, tokens)


def chain_scores(batch: Batch, weights: Weights, grammar: Grammar) -> ChainScores:
    """Score a whole batch. A batch with no dense vectors leaves the dense weights out."""
    check_batch(batch, weights, grammar)
    tokens, dtype = len(batch.dense), weights.unary.dtype
    if len(batch.pair.starts):
        edges = np.empty((tokens, *weights.transition.shape), dtype)
    else:
        edges = shared_edges(weights, grammar)
    scores = ChainScores(batch.offsets, aligned((tokens, edges.shape[2]), dtype, zeroed=False), edges)
    _score_batch(batch, weights, grammar, scores)
    return scores


def shared_edges(weights: Weights, grammar: Grammar) -> ScoreArray:
    """The edges of a chain that has no attributes on them."""
    edges = aligned((1, *weights.transition.shape), weights.transition.dtype, zeroed=False)
    np.add(weights.transition, grammar.transition, out=edges[0])
    return edges


def unary_scorer(weights: Weights, grammar: Grammar) -> Callable[[Batch, ScoreArray], None]:
    """For one thread: a function that fills in the tokens' scores. It does not check the batch."""
    edges = shared_edges(weights, grammar)
    return lambda batch, unary: _score_batch(
        batch, weights, grammar, ChainScores(batch.offsets, unary, edges)
    )


def scores_in_parts(batch: Batch, weights: Weights, grammar: Grammar) -> Iterator[ChainScores]:
    """Score a batch a run of sentences at a time, in bounded memory."""
    labels, width = weights.transition.shape
    scores_a_token = width * (labels + 1 if len(batch.pair.starts) else 1)
    for first, last in part_bounds(batch.offsets, max(_PART_SCORES // scores_a_token, 1)):
        yield chain_scores(batch.part(first, last), weights, grammar)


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
    grammar: Grammar,
    unary: ScoreArray,
) -> None:
    """Fill `unary` for the sentence of len(unary) tokens that begins at token `start`."""
    starts, ids, values = rows
    for t in range(len(unary)):
        token, scores = start + t, unary[t]
        copy(scores, grammar.unary[(t == 0) + 2 * (t == len(unary) - 1)])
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
def score_edges(rows: SparseRows, start: int, weights: Weights, grammar: Grammar, edges: ScoreArray) -> None:
    """Fill `edges` for len(edges) tokens from `start`. With no rows, that is the one shared edge."""
    rolled_loops()
    for t in range(len(edges)):
        for i in range(edges.shape[1]):
            copy(edges[t, i], grammar.transition[i])
            add_scaled(edges[t, i], 1.0, weights.transition[i])
        if len(rows.starts):
            for k in range(rows.starts[start + t], rows.starts[start + t + 1]):
                value = rows.values[k] if len(rows.values) else 1.0
                for i in range(edges.shape[1]):
                    add_scaled(edges[t, i], value, weights.pair[rows.ids[k], i])


@kernel
def _score_batch(batch: Batch, weights: Weights, grammar: Grammar, scores: ChainScores) -> None:
    rolled_loops()
    for s in range(len(batch.offsets) - 1):
        start, end = batch.offsets[s], batch.offsets[s + 1]
        score_tokens(batch.unary, batch.dense, start, weights, grammar, scores.unary[start:end])
        if len(batch.pair.starts):
            score_edges(batch.pair, start, weights, grammar, scores.edges[start:end])
