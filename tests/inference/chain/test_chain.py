"""What enumeration cannot reach (long chains, many labels), and the checks at the kernels' boundary."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from crfdm.inference import chain
from crfdm.inference.chain.structure import Chains
from crfdm.tagger.weights.batch import Batch, SparseRows
from crfdm.tagger.weights.potentials import TransitionMask, Weights, chain_scores
from tests.inference.padding import padded_scores


def random_scores(length, labels, spread, seed=0):
    generator = np.random.default_rng(seed)
    unary = generator.normal(0, spread, (length, labels)).astype(np.float32)
    return unary, generator.normal(0, 1, (labels, labels)).astype(np.float32)


def recursion(unary, edges, reduce):
    messages = [unary[0].astype(float)]
    for row in unary[1:]:
        messages.append(reduce(messages[-1][:, None] + edges, axis=0) + row)
    return np.array(messages)


@pytest.mark.parametrize(
    ("length", "labels", "spread"),
    [
        *((6, labels, 3) for labels in (1, 8, 9, 24, 25, 40, 41, 56, 64, 65, 131, 400)),
        (3000, 5, 3),
        (40, 70, 1e4),
    ],
)
def test_every_row_width_agrees_with_the_plain_recursions(length, labels, spread):
    unary, edges = random_scores(length, labels, spread)
    scores = padded_scores([0, length], unary, edges)
    forward = recursion(unary, edges, logsumexp)
    backward = recursion(unary[::-1], edges.T, logsumexp)[::-1]
    log_z = logsumexp(forward[-1])
    result = chain.marginals(scores)
    assert result.log_partition[0] == pytest.approx(log_z, rel=1e-6)
    assert result.unary[:, :labels] == pytest.approx(np.exp(forward + backward - unary - log_z), abs=2e-5)
    counts = np.exp(forward[:-1, :, None] + edges + backward[1:, None, :] - log_z).sum(axis=0)
    # pytest.approx compares in Python, which takes seconds for 400² numbers.
    assert np.max(np.abs(result.edges[0, :, :labels] - counts) / np.maximum(1e-4 * counts, 2e-5)) <= 1
    path = chain.argmax(scores)
    found = unary[np.arange(length), path].sum(dtype=float) + edges[path[:-1], path[1:]].sum(dtype=float)
    assert found == pytest.approx(recursion(unary, edges, np.max)[-1].max(), rel=1e-7)


def test_a_path_that_starts_far_behind_can_still_win():
    # Label 1 can only continue itself. It trails by 80 at first, then gains 30 at each token.
    unary = np.array([[0, -80], *[[0, 30]] * 4], np.float32)
    edges = np.array([[0, -np.inf], [-np.inf, 0]], np.float32)
    result = chain.marginals(padded_scores([0, 5], unary, edges))
    assert result.log_partition[0] == pytest.approx(40)
    assert result.unary[:, 1] == pytest.approx(1)


@given(
    st.lists(st.integers(0, 9), min_size=1, max_size=4),
    st.integers(1, 20),
    st.floats(0, 1e4),
    st.integers(0, 99),
)
def test_marginals_sum_to_one(lengths, labels, spread, seed):
    unary, edges = random_scores(sum(lengths), labels, spread, seed)
    result = chain.marginals(padded_scores(np.cumsum([0, *lengths]), unary, edges))
    assert result.unary.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert result.edges.sum() == pytest.approx(sum(max(length - 1, 0) for length in lengths), abs=1e-4)


def test_each_token_s_own_offsets_follow_it_across_parts():
    parts = [padded_scores([0, length], np.zeros((length, 3)), np.zeros((3, 3))) for length in (2, 3)]
    wanted = [2, 0, 1, 1, 2]
    assert Chains(parts).shifted(np.eye(3)[wanted]).argmax().labels.tolist() == wanted


def test_ties_take_the_lowest_label():
    scores = padded_scores([0, 3], np.zeros((3, 4), np.float32), np.zeros((4, 4), np.float32))
    assert chain.argmax(scores).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    "change",
    [
        {"offsets": np.array([0, 5])},
        {"offsets": np.array([0, 4, 2, 3])},
        {"offsets": np.array([1, 3])},
        {"unary": np.zeros((3, 2), np.float32)},
        {"edges": np.zeros((2, 2, 8), np.float32)},
        {"edges": np.zeros((1, 9, 8), np.float32)},
    ],
)
def test_inconsistent_scores_never_reach_a_kernel(change):
    scores = padded_scores([0, 3], *random_scores(3, 2, 1))._replace(**change)
    for function in (chain.argmax, chain.marginals):
        with pytest.raises(ValueError, match="must"):
            function(scores)


@pytest.mark.parametrize(
    ("starts", "ids"), [([0, 1], [4]), ([0, 1], [-1]), ([0, 2], [0]), ([1, 0], [0]), ([0], [])]
)
def test_attributes_out_of_range_never_reach_a_kernel(starts, ids):
    rows = SparseRows(np.array(starts), np.array(ids, np.int32), np.empty(0, np.float32))
    batch = Batch(np.array([0, 1]), rows, SparseRows.none(), np.empty((1, 0), np.float32))
    with pytest.raises(ValueError, match="attribute"):
        chain_scores(batch, Weights.zeros(2, 4), TransitionMask.free(2))


@pytest.mark.parametrize("forbidden", [0, 0.02])
@pytest.mark.parametrize("spread", [1, 20])
def test_viterbi_is_exact_where_half_of_many_labels_have_few_successors(spread, forbidden):
    """As under BIOES, where B and I lead only to the I and E of their own type."""
    generator, labels = np.random.default_rng(0), np.arange(100)
    goes_on, is_inner = labels % 4 < 2, np.isin(labels % 4, (1, 2))
    allowed = np.where(goes_on[:, None], is_inner & (labels[:, None] // 4 == labels // 4), ~is_inner)
    allowed &= generator.random(allowed.shape) >= forbidden
    edges = np.where(allowed, generator.normal(size=allowed.shape), -np.inf)
    unary = spread * generator.normal(size=(300, len(labels)))
    best = unary[0]
    for row in unary[1:]:
        best = (best[:, None] + edges).max(axis=0) + row
    scores = padded_scores([0, len(unary)], unary, edges)
    assert chain.path_score(scores, chain.argmax(scores)) == pytest.approx(best.max(), abs=1e-6)
