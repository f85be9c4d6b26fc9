"""What training reads beyond the contract: the marginals of the edges of chains and of trees."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfdm.inference import chain
from crfdm.inference.stars import tree
from tests.inference.padding import padded_scores
from tests.inference.trees import ITEMS, enumerated, path, problems


def of_chain(problem, dtype):
    _, nodes, states = problem.unary.shape
    edges = problem.edge[0, 0] if problem.shared else problem.edge
    unary = problem.unary.reshape(-1, states).astype(dtype)
    return chain.marginals(padded_scores(np.arange(ITEMS + 1) * nodes, unary, edges.astype(dtype)))


def of_tree(problem, dtype):
    edges = problem.edge[:1] if problem.shared else problem.edge
    return tree.marginals(tree.TreeScores(problem.parent, problem.unary, edges))


def star(nodes, rng):
    centre = rng.integers(nodes)
    return np.where(np.arange(nodes) == centre, -1, centre)


def any_tree(nodes, rng):
    order, parent = rng.permutation(nodes), np.full(nodes, -1)
    for rank in range(1, nodes):
        parent[order[rank]] = order[rng.integers(rank)]
    return parent


@pytest.mark.parametrize(
    ("marginals", "shape", "dtype", "tolerance"),
    [
        (of_chain, path, np.float64, 1e-9),
        (of_chain, path, np.float32, 2e-5),
        (of_tree, path, np.float64, 1e-9),
        (of_tree, star, np.float64, 1e-9),
        (of_tree, any_tree, np.float64, 1e-9),
    ],
)
@given(data=st.data())
def test_nodes_and_edges_agree_with_enumeration(marginals, shape, dtype, tolerance, data):
    problem = data.draw(problems(shape))
    total, unary, edge = enumerated(problem)
    found, states = marginals(problem, dtype), unary.shape[1]
    np.testing.assert_allclose(found.log_partition, total, rtol=tolerance, atol=tolerance)
    np.testing.assert_allclose(found.unary[:, :states], unary, atol=tolerance)
    summed = len(found.edges) < len(edge)  # a chain adds up the edges that share their scores
    np.testing.assert_allclose(
        found.edges[..., :states], edge.sum(axis=0, keepdims=True) if summed else edge, atol=tolerance
    )


@pytest.mark.parametrize("parent", [[0, 0], [-1, -1], [-1, 2, 1], [-1, 5]])
def test_parents_must_form_a_tree(parent):
    nodes = len(parent)
    with pytest.raises(ValueError, match="one tree"):
        tree.marginals(tree.TreeScores(np.array(parent), np.zeros((1, nodes, 2)), np.zeros((1, nodes, 2, 2))))
