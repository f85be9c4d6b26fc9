"""The exact probability that some tokens of a chain form one whole chunk of a given type."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.inference.chain.lattice import (
    Lattice,
    ScoreArray,
    exponentiate_edges,
    forward_backward,
    new_lattice,
)
from crfdm.inference.chain.passes import ChainScores, checked
from crfdm.jit.decorators import kernel, subkernel


class AskedSpans(NamedTuple):
    """Span n is tokens starts[n] up to ends[n] of the batch, with type kinds[n]."""

    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    kinds: NDArray[np.int32]


class _Chunking(NamedTuple):
    kinds: NDArray[np.int32]
    joins: NDArray[np.bool_]


class _Work(NamedTuple):
    posterior: ScoreArray
    mass: NDArray[np.float64]
    joined: NDArray[np.float64]
    weight: NDArray[np.float64]


def span_probabilities(
    scores: ChainScores, spans: AskedSpans, label_kinds: NDArray[np.int32], joins: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """The probability of each span, summed over all the paths that spell it. Starts must not fall.

    Label i has the type label_kinds[i], and joins[i, j] says that j after i goes on in the same chunk.
    """
    scores, longest = checked(scores)
    labels, width = scores.edges.shape[1:]
    starts, ends = (np.require(bound, np.int64, ["C", "W"]) for bound in spans[:2])
    spans = AskedSpans(starts, ends, np.require(spans.kinds, np.int32, ["C", "W"]))
    chunking = _Chunking(np.require(label_kinds, np.int32, ["C", "W"]), np.require(joins, bool, ["C", "W"]))
    if (chunking.kinds.shape, chunking.joins.shape) != ((labels,), (labels, labels)):
        raise ValueError("every label needs a type, and every pair of labels a join")
    if not starts.shape == ends.shape == spans.kinds.shape or (np.diff(starts, prepend=0) < 0).any():
        raise ValueError("spans need a start, an end and a type each, in order")
    limits = scores.offsets.take(scores.offsets.searchsorted(starts, "right"), mode="clip")
    if ((ends <= starts) | (ends > limits)).any():
        raise ValueError("a span must lie within one sentence")
    lattice = new_lattice(longest, labels, len(scores.edges) > 1, scores.unary.dtype)
    work = _Work(np.empty((longest, width), scores.unary.dtype), *np.empty((3, labels)))
    result = np.zeros(len(starts))
    if len(scores.unary):  # Even with no spans, so that any text leaves a server warm.
        _all_spans(scores, spans, chunking, lattice, work, result)
    return result.clip(0, 1)


@kernel
def _all_spans(
    scores: ChainScores,
    spans: AskedSpans,
    chunking: _Chunking,
    lattice: Lattice,
    work: _Work,
    result: NDArray[np.float64],
) -> None:
    """Walk each span backwards, keeping mass[j] = p(y_t = j, and the chunk runs from t to the span's end)."""
    varying, n = len(scores.edges) > 1, 0
    if not varying:
        exponentiate_edges(scores.edges, lattice)
    for s in range(len(scores.offsets) - 1):
        start, end = scores.offsets[s], scores.offsets[s + 1]
        if n == len(result) or spans.starts[n] >= end:
            continue
        edges = scores.edges[start if varying else 0 : end if varying else 1]
        if varying:
            exponentiate_edges(edges, lattice)
        lattice.log_alpha[0, 0] = np.nan  # overwritten only if the pass has to work in logarithms
        forward_backward(scores.unary[start:end], edges, lattice, work.posterior[: end - start], edges, 0.0)
        while n < len(result) and spans.starts[n] < end:
            first, after = spans.starts[n] - start, spans.ends[n] - start
            # The chunk ends at its last token: take away the paths on which it goes on.
            for j in range(len(work.mass)):
                goes_on = after < end - start and chunking.kinds[j] == spans.kinds[n]
                work.mass[j] = work.posterior[after, j] if goes_on else 0.0
            _step_back(after, edges, chunking.joins, lattice, work)
            for j in range(len(work.mass)):
                fits = chunking.kinds[j] == spans.kinds[n]
                work.mass[j] = work.posterior[after - 1, j] - work.joined[j] if fits else 0.0
            for t in range(after - 1, first - 1, -1):
                _step_back(t, edges, chunking.joins, lattice, work)
                for j in range(len(work.mass)):
                    if t == first:  # and it begins at its first
                        result[n] += work.mass[j] - work.joined[j]
                    work.mass[j] = work.joined[j]
            n += 1


@subkernel
def _step_back(t: int, edges: ScoreArray, joins: NDArray[np.bool_], lattice: Lattice, work: _Work) -> None:
    """joined[i] = Σ_j mass[j] · joins[i, j] · p(y_t-1 = i | y_t = j)

    p(y_t-1 = i | y_t = j) ∝ alpha[t-1, i] · exp(edges[t, i, j])
    """
    labels, e = len(joins), t if len(edges) > 1 else 0
    in_logarithms = not math.isnan(lattice.log_alpha[0, 0])
    for i in range(labels):
        work.joined[i] = 0.0
    for j in range(labels if t else 0):
        if not work.mass[j] > 0.0:
            continue
        top, total = -np.inf, 0.0
        for i in range(labels if in_logarithms else 0):
            top = max(top, lattice.log_alpha[t - 1, i] + edges[e, i, j])
        for i in range(labels):
            if in_logarithms:
                work.weight[i] = math.exp(lattice.log_alpha[t - 1, i] + edges[e, i, j] - top)
            else:
                work.weight[i] = np.float64(lattice.alpha[t - 1, i]) * lattice.transposed[e, j, i]
            total += work.weight[i]
        for i in range(labels):
            if joins[i, j] and total > 0.0:
                work.joined[i] += work.mass[j] * work.weight[i] / total
