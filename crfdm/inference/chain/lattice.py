"""Forward-backward on one sentence, for kernels to call.

Sizes: T tokens, L labels, P = L padded. `unary` is (T, P). `edges` is (1, L, P), shared by all tokens,
or (T, L, P), where edges[t, i, j] scores labels i, j at tokens t-1, t. Padding and forbidden scores
are -inf.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from crfdm.base.arrays import LANES, aligned, padded
from crfdm.jit.decorators import inlined, subkernel
from crfdm.jit.rows import add_rows, fill, largest, scale
from crfdm.jit.simd import exp, lane_max, lane_sum, load, maximum, rolled_loops, store

ScoreArray = NDArray[np.floating[Any]]

# `exp` drops terms below 4e-31. One dropped at token t is missed in the marginals by at most itself
# times beta[t] / scale[t], so while that ratio stays under this bound the loss is under 1e-8.
_SAFE_RATIO = 1e22


class Lattice(NamedTuple):
    """One thread's working memory."""

    factor: ScoreArray  # exp(edges - shift)
    transposed: ScoreArray
    shift: NDArray[np.float64]
    outer: ScoreArray  # Σ_t alpha[t-1, i] · message[t, j], still to be multiplied by the shared factor
    alpha: ScoreArray
    message: ScoreArray  # the emission, and then emission · beta / scale
    inverse_scale: ScoreArray
    log_alpha: NDArray[np.float64]
    log_beta: NDArray[np.float64]


def new_lattice(longest: int, labels: int, varying_edges: bool, dtype: DTypeLike) -> Lattice:
    """Room for sentences of up to `longest` tokens."""
    width, edges = padded(labels), max(longest, 1) if varying_edges else 1
    return Lattice(
        factor=aligned((edges, labels, width), dtype),
        transposed=aligned((edges, labels, width), dtype),
        shift=np.zeros(edges),
        outer=aligned((labels, width), dtype),
        alpha=aligned((longest, width), dtype, zeroed=False),
        message=aligned((longest, width), dtype, zeroed=False),
        inverse_scale=np.empty(longest, dtype),
        log_alpha=np.empty((longest, labels)),
        log_beta=np.empty((2, labels)),
    )


@subkernel
def exponentiate_edges(edges: ScoreArray, lattice: Lattice) -> None:
    """Prepare the lattice for these edges. Shared edges need it only when they change."""
    count, labels, width = edges.shape
    for e in range(count):
        shift = -1e30
        for i in range(labels):
            shift = max(shift, largest(edges[e, i]))
        lattice.shift[e] = shift
        for i in range(labels):
            factor = lattice.factor[e, i]
            for j in range(0, width, LANES):
                store(factor, j, exp(load(edges[e, i], j) - shift))
            for j in range(labels):
                lattice.transposed[e, j, i] = factor[j]


@subkernel
def forward_backward(
    unary: ScoreArray,
    edges: ScoreArray,
    lattice: Lattice,
    posterior: ScoreArray,
    edge_counts: ScoreArray,
    weight: float,
) -> float:
    """Return log Z, fill posterior[t, j] = p(y_t = j), and add weight · p(y_t-1 = i, y_t = j) to edge_counts.

    `edge_counts` has the shape of `edges`. Shared counts are complete only after `settle_edge_counts`.
    A sentence with no allowed path has log Z = -inf and zero marginals.
    """
    rolled_loops()
    if len(unary) == 0:
        return 0.0
    varying = len(edges) > 1
    log_z = _forward(unary, varying, lattice)
    if not (log_z > -np.inf and _backward(len(unary), varying, lattice, posterior)):
        return _in_log_space(unary, edges, lattice, posterior, edge_counts, weight)
    if weight != 0.0:
        _count_edges(len(unary), varying, lattice, edge_counts, weight)
    return log_z


@subkernel
def log_partition_above(
    least: float, unary: ScoreArray, edges: ScoreArray, lattice: Lattice, posterior: ScoreArray
) -> float:
    """Return log Z by the forward pass alone, unless that underflows and so loses a path of score `least`."""
    log_z = _forward(unary, len(edges) > 1, lattice)
    return log_z if log_z > least - 1e-3 else _in_log_space(unary, edges, lattice, posterior, edges, 0.0)


@subkernel
def settle_edge_counts(lattice: Lattice, edge_counts: ScoreArray) -> None:
    """Move what has gathered for shared edges into edge_counts[0], before the edges change."""
    labels, width = lattice.outer.shape
    for i in range(labels):
        counts, outer = edge_counts[0, i], lattice.outer[i]
        for j in range(0, width, LANES):
            store(counts, j, load(counts, j) + load(outer, j) * load(lattice.factor[0, i], j))
            store(outer, j, 0.0)


@inlined
def _multiply(out: ScoreArray, vector: ScoreArray, matrix: ScoreArray) -> None:
    """out = vector @ matrix"""
    fill(out, 0.0)
    add_rows(out, vector, matrix, None, len(matrix))


@subkernel
def _forward(unary: ScoreArray, varying: bool, lattice: Lattice) -> float:
    """Fill the normalised forward messages and return log Z, or -inf if they underflow.

    alpha[t, j] = emission[t, j] · Σ_i alpha[t-1, i] · factor[i, j] / scale[t]

    log Z is Σ_t log scale[t], plus the shifts that keep every exponent at or below zero.
    """
    length, width = unary.shape
    log_z, product = 0.0, 1.0
    for t in range(length):
        alpha, emission, scores = lattice.alpha[t], lattice.message[t], unary[t]
        shift = largest(scores)
        log_z += shift
        if t == 0:
            fill(alpha, 1.0)
        else:
            e = t if varying else 0
            _multiply(alpha, lattice.alpha[t - 1], lattice.factor[e])
            log_z += lattice.shift[e]
        total = load(alpha, 0) * 0.0
        for j in range(0, width, LANES):
            emitted = exp(load(scores, j) - shift)
            reached = load(alpha, j) * emitted
            store(emission, j, emitted)
            store(alpha, j, reached)
            total = total + reached
        normaliser = lane_sum(total)
        if not normaliser > 1 / _SAFE_RATIO:
            return -np.inf
        lattice.inverse_scale[t] = np.float32(1) / normaliser
        scale(alpha, lattice.inverse_scale[t])
        product *= normaliser
        if not 1e-200 < product < 1e200:
            log_z += math.log(product)
            product = 1.0
    return log_z + math.log(product)


@subkernel
def _backward(length: int, varying: bool, lattice: Lattice, posterior: ScoreArray) -> bool:
    """Fill the posterior, and say whether probability space was wide enough.

    beta[t, i] = Σ_j factor[i, j] · message[t+1, j],  message[t] = emission[t] · beta[t] / scale[t],
    posterior[t] = alpha[t] · beta[t]
    """
    width = posterior.shape[1]
    widest = load(lattice.alpha[0], 0)
    for t in range(length - 1, -1, -1):
        beta, message = posterior[t], lattice.message[t]
        if t == length - 1:
            fill(beta, 1.0)
        else:
            _multiply(beta, lattice.message[t + 1], lattice.transposed[t + 1 if varying else 0])
        for j in range(0, width, LANES):
            ratio = load(beta, j) * lattice.inverse_scale[t]
            widest = maximum(ratio, widest)
            store(message, j, load(message, j) * ratio)
            store(beta, j, load(beta, j) * load(lattice.alpha[t], j))
    return lane_max(widest) < _SAFE_RATIO


@subkernel
def _count_edges(
    length: int, varying: bool, lattice: Lattice, edge_counts: ScoreArray, weight: float
) -> None:
    """p(y_t-1 = i, y_t = j) = alpha[t-1, i] · factor[i, j] · message[t, j]"""
    labels, width = lattice.outer.shape
    if varying:
        for t in range(1, length):
            for i in range(labels):
                counts, share = edge_counts[t, i], weight * lattice.alpha[t - 1, i]
                for j in range(0, width, LANES):
                    reach = load(lattice.factor[t, i], j) * load(lattice.message[t], j)
                    store(counts, j, load(counts, j) + reach * share)
        return
    if weight != 1.0:
        for t in range(1, length):
            scale(lattice.message[t], weight)
    for i in range(labels):
        add_rows(lattice.outer[i], lattice.alpha[:, i], lattice.message[1:], None, length - 1)


@subkernel
def _log_add(left: float, right: float) -> float:
    high, low = max(left, right), min(left, right)
    return high + math.log1p(math.exp(low - high)) if low > high - 40.0 else high


@subkernel
def _in_log_space(
    unary: ScoreArray,
    edges: ScoreArray,
    lattice: Lattice,
    posterior: ScoreArray,
    edge_counts: ScoreArray,
    weight: float,
) -> float:
    """The same recursions on float64 logarithms, for scores too far apart for probabilities."""
    rolled_loops()
    length, labels = len(unary), edges.shape[1]
    stride = 1 if len(edges) > 1 else 0
    log_alpha, log_beta = lattice.log_alpha, lattice.log_beta
    log_z = -np.inf
    for t in range(length):
        fill(posterior[t], 0.0)
        for j in range(labels):
            reach = -np.inf if t else 0.0
            for i in range(labels if t else 0):
                reach = _log_add(reach, log_alpha[t - 1, i] + edges[t * stride, i, j])
            log_alpha[t, j] = reach + unary[t, j]
            if t == length - 1:
                log_z = _log_add(log_z, log_alpha[t, j])
    if log_z == -np.inf:
        return log_z
    for t in range(length - 1, -1, -1):
        top = -np.inf
        for i in range(labels):
            rest = -np.inf if t + 1 < length else 0.0
            for j in range(labels if t + 1 < length else 0):
                e = (t + 1) * stride
                onward = log_beta[(t + 1) & 1, j] + edges[e, i, j] + unary[t + 1, j]
                rest = _log_add(rest, onward)
                if weight != 0.0:
                    edge_counts[e, i, j] += weight * math.exp(log_alpha[t, i] + onward - log_z)
            log_beta[t & 1, i] = rest
            top = max(top, log_alpha[t, i] + rest)
        # Each token is normalised by itself, since huge scores leave log Z with too few digits.
        total = 0.0
        for i in range(labels):
            posterior[t, i] = math.exp(log_alpha[t, i] + log_beta[t & 1, i] - top)
            total += posterior[t, i]
        scale(posterior[t], 1 / total)
    return log_z
