"""Random scores on small trees, a chain among them, and their answers by enumeration."""

import itertools
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from scipy.special import logsumexp

ITEMS = 3


class Problem(NamedTuple):
    parent: np.ndarray
    unary: np.ndarray  # (items, nodes, states)
    edge: np.ndarray  # (items, nodes, parent's state, state)
    shared: bool  # every edge has the same scores


def path(nodes, rng):
    return np.arange(nodes) - 1


def exact_in_float32(rng, size, scale):
    return np.round(rng.normal(size=size) * 64) / 64 * scale


def draw(shape, nodes, states, scale, forbid, shared, seed):
    """State 0 is never forbidden, so some labelling is always possible."""
    rng = np.random.default_rng(seed)
    unary = exact_in_float32(rng, (ITEMS, nodes, states), scale)
    edge = exact_in_float32(rng, (ITEMS, nodes, states, states), scale)
    for scores in (unary, edge) if forbid else ():
        flat = scores.reshape(ITEMS * nodes, -1)[:, 1:]
        flat[rng.random(flat.shape) < 0.4] = -np.inf
    if shared:
        edge[:] = edge[0, 0].copy()
    return Problem(shape(nodes, rng), unary, edge, shared)


def problems(shape):
    return st.builds(
        draw,
        st.just(shape),
        nodes=st.integers(1, 4),
        states=st.integers(1, 3),
        scale=st.sampled_from([1, 32, 8192]),
        forbid=st.booleans(),
        shared=st.booleans(),
        seed=st.integers(0, 2**16),
    )


def score(problem, item, y):
    edges = (problem.edge[item, v, y[above], y[v]] for v, above in enumerate(problem.parent) if above >= 0)
    return sum(problem.unary[item, v, state] for v, state in enumerate(y)) + sum(edges)


def enumerated(problem):
    """log Z of each item, and the marginals of the nodes and of the edges."""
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
    return total, unary.reshape(-1, states), edge.reshape(-1, states, states)
