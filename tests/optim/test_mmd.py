import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import pairwise

from crfdm.base.errors import CrfdmError
from crfdm.optim.mmd import (
    KERNELS,
    Sample,
    Similarity,
    add_block_gradient,
    block_estimate,
    measure,
    pairwise_estimate,
)

WIDTH = 1.3
DRAWS = np.array([[0, 1, 2, 0], [4, 2, 1, 2], [1, 3, 0, 1]], np.int32)


def gram(name, first, second):
    first, second = np.float64(first), np.float64(second)
    return {
        "rbf": lambda: pairwise.rbf_kernel(first, second, gamma=0.5 / WIDTH**2),
        "laplacian": lambda: np.exp(-np.linalg.norm(first[:, None] - second, axis=2) / WIDTH),
        "linear": lambda: first @ second.T / WIDTH**2,
        "polynomial": lambda: pairwise.polynomial_kernel(first, second, degree=2, gamma=WIDTH**-2),
    }[name]()


def off_diagonal_mean(matrix):
    return matrix[~np.eye(len(matrix), dtype=bool)].mean()


def reference(name, form, first, second):
    within, across, other = gram(name, first, first), gram(name, first, second), gram(name, second, second)
    if form == "block":
        return off_diagonal_mean(within) - 2 * across.mean() + off_diagonal_mean(other)
    return np.mean([within[a, b] - across[a, v] - across[b, u] + other[u, v] for a, b, u, v in DRAWS])


def estimate(name, form, first, second, weight=1.0, draws=DRAWS):
    samples = [
        Sample(np.float32(vectors), np.zeros(vectors.shape, np.float32)) for vectors in (first, second)
    ]
    similarity = Similarity.named(name, WIDTH)
    if form == "block":
        value = block_estimate(similarity, *samples, weight)
    else:
        value = pairwise_estimate(similarity, *samples, draws, weight)
    return value, [sample.gradients for sample in samples]


def two_sets(seed=0, sizes=(5, 3)):
    random = np.random.default_rng(seed)
    return [np.float64(np.float32(random.normal(shift, size=(n, 3)))) for shift, n in enumerate(sizes)]


@pytest.mark.parametrize("form", ["block", "paper"])
@pytest.mark.parametrize("name", KERNELS)
def test_value_and_gradient_match_finite_differences(name, form):
    sets = two_sets()
    value, gradients = estimate(name, form, *sets, weight=2.5)
    assert value == pytest.approx(reference(name, form, *sets), abs=1e-5)
    for vectors, gradient in zip(sets, gradients, strict=True):
        for place in np.ndindex(vectors.shape):
            ends = []
            for move in (1e-5, -2e-5):
                vectors[place] += move
                ends.append(reference(name, form, *sets))
            vectors[place] += 1e-5
            assert gradient[place] == pytest.approx(2.5 * (ends[0] - ends[1]) / 2e-5, abs=2e-5)


@pytest.mark.parametrize("name", KERNELS)
def test_mean_over_every_draw_is_the_exact_mmd(name):
    first, second = two_sets(sizes=(3, 2))
    exact = gram(name, first, first).mean() - 2 * gram(name, first, second).mean()
    exact += gram(name, second, second).mean()
    draws = np.array(list(itertools.product(range(3), range(3), range(2), range(2))), np.int32)
    assert estimate(name, "paper", first, second, draws=draws)[0] == pytest.approx(exact, rel=1e-5)
    blocks = [estimate(name, "block", first[draw[:2]], second[draw[2:]])[0] for draw in draws]
    assert np.mean(blocks) == pytest.approx(exact, rel=1e-5)


def test_measure_finds_the_mmd_of_two_sorted_gaussians_of_unequal_size():
    random = np.random.default_rng(0)
    first, second = np.sort(random.normal(size=(3000, 1)), 0), np.sort(random.normal(1, size=(7000, 1)), 0)
    first, second = first - first.mean(), second - second.mean() + 1
    exact = 2 / math.sqrt(3) * (1 - math.exp(-1 / 6))
    assert measure(Similarity.named("rbf", 1), first, second) == pytest.approx(exact, abs=0.015)
    assert abs(measure(Similarity.named("rbf", 1), first, second - 1)) < 0.003
    assert math.isnan(measure(Similarity.named("rbf", 1), first[:1], second))


@given(st.sampled_from(KERNELS), st.integers(0, 999), st.integers(2, 6), st.integers(2, 6))
def test_swapping_the_sets_swaps_the_gradients(name, seed, m, n):
    first, second = two_sets(seed, (m, n))
    value, gradients = estimate(name, "block", first, second)
    swapped, swapped_gradients = estimate(name, "block", second, first)
    assert value == pytest.approx(swapped, rel=1e-5, abs=1e-6)
    np.testing.assert_allclose(gradients[0], swapped_gradients[1], atol=1e-5)


@pytest.mark.parametrize("name", KERNELS)
def test_one_vectors_gradient_is_its_row_of_the_blocks(name):
    first, second = two_sets()
    sample = Sample(np.float32(second), np.zeros(second.shape, np.float32))
    add_block_gradient(Similarity.named(name, WIDTH), np.float32(first), sample, 1, 2.0)
    wanted = estimate(name, "block", first, second, weight=2.0)[1][1] * [[0], [1], [0]]
    np.testing.assert_allclose(sample.gradients, wanted, atol=1e-5)


def test_equal_vectors_have_a_finite_laplacian_gradient():
    value, gradients = estimate("laplacian", "block", np.ones((3, 2)), np.ones((2, 2)))
    assert value == pytest.approx(0) and not gradients[0].any()


@pytest.mark.parametrize(("name", "width"), [("cosine", 1), ("rbf", 0), ("rbf", math.nan), ("rbf", math.inf)])
def test_bad_kernels_are_refused(name, width):
    with pytest.raises(CrfdmError, match="MMD"):
        Similarity.named(name, width)
