"""Exact marginals of a batch of trees of one shape, in log space, so any scores will do."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.inference.stars.pairwise import Array


class TreeScores(NamedTuple):
    """score(y) = Σ_v unary[v, y_v] + Σ_{v but the root} edges[v, y_parent(v), y_v]. −inf forbids."""

    parent: NDArray[np.intp]  # (nodes,), −1 at the root
    unary: Array  # (items, nodes, states)
    edges: Array  # (items or 1, nodes, states, states); the root's entry is not read


class Marginals(NamedTuple):
    unary: Array  # (items · nodes, states)
    edges: Array  # (items · nodes, parent's state, state), zero at the roots
    log_partition: Array  # (items,)


def marginals(scores: TreeScores) -> Marginals:
    """P(parent = a, v = b) = P(parent = a) · softmax_b(edges[v, a, b] + inside[v, b])."""
    (root, *others), inside = _upward(scores)
    states = inside.shape[-1]
    unary, edge = np.empty_like(inside), np.zeros((*inside.shape, states))
    unary[:, root] = _softmax(inside[:, root])
    for node in others:
        given_parent = _softmax(scores.edges[:, node] + inside[:, node, None])
        edge[:, node] = unary[:, scores.parent[node], :, None] * given_parent
        unary[:, node] = edge[:, node].sum(axis=1)
    total = np.logaddexp.reduce(inside[:, root], axis=-1)
    return Marginals(unary.reshape(-1, states), edge.reshape(-1, states, states), total)


def _upward(scores: TreeScores) -> tuple[list[int], Array]:
    """inside[v, a] = unary[v, a] + Σ_{c child of v} log Σ_b exp(edges[c, a, b] + inside[c, b])."""
    order = _root_first(scores.parent)
    inside = np.array(scores.unary, np.float64)
    for node in reversed(order[1:]):
        options = scores.edges[:, node] + inside[:, node, None]
        inside[:, scores.parent[node]] += np.logaddexp.reduce(options, axis=-1)
    return order, inside


def _root_first(parent: NDArray[np.intp]) -> list[int]:
    children: dict[int, list[int]] = {}
    for node, above in enumerate(parent.tolist()):
        children.setdefault(above, []).append(node)
    order = children.get(-1, [])[:1]
    for node in order:
        order += children.get(node, [])
    if len(order) != len(parent):
        raise ValueError("the parents do not form one tree")
    return order


def _softmax(scores: Array) -> Array:
    """Along the last axis. Where every state is forbidden, each has probability 0."""
    top = scores.max(axis=-1, keepdims=True)
    weights = np.exp(scores - np.where(np.isfinite(top), top, 0.0))
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1.0)
