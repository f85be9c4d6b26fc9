"""Chains and trees give the same three answers as enumeration does."""

import itertools
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from crfdm.inference import chain
from crfdm.inference.stars import tree
from tests.inference.padding import padded_scores

ITEMS = 3


class Problem(NamedTuple):
    parent: np.ndarray
    unary: np.ndarray  # (items, nodes, states)
    edge: np.ndarray  # (items, nodes, parent's state, state)
    shared: bool  # every edge has the same scores


def as_chain(problem, dtype):
    _, nodes, states = problem.unary.shape
    edges = problem.edge[0, 0] if problem.shared else problem.edge.reshape(-1, states, states)
    unary = problem.unary.reshape(-1, states)
    return padded_scores(np.arange(ITEMS + 1) * nodes, unary.astype(dtype), edges.astype(dtype))


def as_tree(problem, dtype):
    return tree.TreeScores(
        problem.parent, problem.unary, problem.edge[:1] if problem.shared else problem.edge
    )


def path(nodes, rng):
    return np.arange(nodes) - 1


def star(nodes, rng):
    centre = rng.integers(nodes)
    return np.where(np.arange(nodes) == centre, -1, centre)


def any_tree(nodes, rng):
    order, parent = rng.permutation(nodes), np.full(nodes, -1)
    for rank in range(1, nodes):
        parent[order[rank]] = order[rng.integers(rank)]
    return parent


def draw(shape, nodes, states, scale, forbid, shared, seed):
    """Scores are exact in float32. State 0 is never forbidden, so some labelling is always possible."""
    rng = np.random.default_rng(seed)
    unary, edge = (
        np.round(rng.normal(size=size) * 64) / 64 * scale
        for size in [(ITEMS, nodes, states), (ITEMS, nodes, states, states)]
    )
    for scores in (unary, edge) if forbid else ():
        flat = scores.reshape(ITEMS * nodes, -1)[:, 1:]
        flat[rng.random(flat.shape) < 0.4] = -np.inf
    if shared:
        edge[:] = edge[0, 0].copy()
    return Problem(shape(nodes, rng), unary, edge, shared)


def score(problem, item, y):
    edges = (problem.edge[item, v, y[above], y[v]] for v, above in enumerate(problem.parent) if above >= 0)
    return sum(problem.unary[item, v, state] for v, state in enumerate(y)) + sum(edges)


def enumerated(problem):
    _, nodes, states = problem.unary.shape
    labellings = list(itertools.product(range(states), repeat=nodes))
    scores = np.array([[score(problem, item, y) for y in labellings] for item in range(ITEMS)])
    total = logsumexp(scores, axis=1)
    unary, edge = np.zeros_like(problem.unary), np.zeros_like(problem.edge)
    for y, chance in zip(labellings, np.exp(scores.T - total), strict=True):
        for v, above in enumerate(problem.parent):
            unary[:, v, y[v]] += chance
            if above >= 0:
                edge[:, v, y[above], y[v]] += chance
    return total, unary.reshape(-1, states), edge.reshape(-1, states, states), scores.max(axis=1)


@pytest.mark.parametrize(
    ("module", "pose", "shape", "dtype", "tolerance"),
    [
        (chain, as_chain, path, np.float64, 1e-9),
        (chain, as_chain, path, np.float32, 2e-5),
        (tree, as_tree, path, np.float64, 1e-9),
        (tree, as_tree, star, np.float64, 1e-9),
        (tree, as_tree, any_tree, np.float64, 1e-9),
    ],
)
@given(
    nodes=st.integers(1, 4),
    states=st.integers(1, 3),
    scale=st.sampled_from([1, 32, 8192]),
    forbid=st.booleans(),
    shared=st.booleans(),
    seed=st.integers(0, 2**16),
)
def test_contract(module, pose, shape, dtype, tolerance, nodes, states, scale, forbid, shared, seed):
    problem = draw(shape, nodes, states, scale, forbid, shared, seed)
    total, unary, edge, best = enumerated(problem)
    scores = pose(problem, dtype)
    np.testing.assert_allclose(module.log_partition(scores), total, rtol=tolerance, atol=tolerance)
    found = module.marginals(scores)
    np.testing.assert_allclose(found.log_partition, total, rtol=tolerance, atol=tolerance)
    np.testing.assert_allclose(found.unary[:, :states], unary, atol=tolerance)
    summed = len(found.edges) < len(edge)  # a chain adds up the edges that share their scores
    np.testing.assert_allclose(
        found.edges[..., :states], edge.sum(axis=0, keepdims=True) if summed else edge, atol=tolerance
    )
    labels = module.argmax(scores)
    assert labels.dtype == np.int32
    assert [score(problem, item, y) for item, y in enumerate(labels.reshape(ITEMS, nodes))] == list(best)


@pytest.mark.parametrize("parent", [[0, 0], [-1, -1], [-1, 2, 1], [-1, 5]])
def test_parents_must_form_a_tree(parent):
    nodes = len(parent)
    with pytest.raises(ValueError, match="one tree"):
        tree.argmax(tree.TreeScores(np.array(parent), np.zeros((1, nodes, 2)), np.zeros((1, nodes, 2, 2))))
