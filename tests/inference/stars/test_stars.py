import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from crfdm.inference.dual_decomposition import Bound, decode
from crfdm.inference.stars import enumeration, sum_product
from crfdm.inference.stars.pairwise import PairwiseScores, RowRules, gains
from crfdm.inference.stars.structure import Enumeration, Stars

K = 5
PAIRS = list(itertools.combinations(range(K), 2))
SETS = list(itertools.product([0, 1], repeat=K))
FREE = RowRules(0, K)
STRICT = RowRules(1, 3, np.array([[0, 1]]), np.array([[2, 3], [3, 4]]))


def random_scores(rows, shared=True, scale=1.0):
    rng = np.random.default_rng(rows)
    pair = rng.normal(size=(1 if shared else rows, 3, len(PAIRS)))
    return PairwiseScores(rng.normal(size=(rows, K)) * scale, pair)


def star_score(scores, row, y, centre):
    pair = scores.pair[row % len(scores.pair)]
    edges = [pair[:, i] @ [y[p], y[q], y[p] * y[q]] for i, (p, q) in enumerate(PAIRS) if centre in (p, q)]
    return scores.unary[row] @ y + sum(edges)


def row_score(scores, row, y):
    return np.mean([star_score(scores, row, y, centre) for centre in range(K)])


def obeys_strict(y):
    return 1 <= sum(y) <= 3 and not (y[0] and y[1]) and y[2] <= y[3] <= y[4]


def composite(scores, row):
    return np.mean([logsumexp([star_score(scores, row, y, centre) for y in SETS]) for centre in range(K)])


def exact(scores, row):
    return logsumexp([row_score(scores, row, y) for y in SETS])


@pytest.mark.parametrize(
    ("moments", "reference"), [(sum_product.moments, composite), (enumeration.moments, exact)]
)
@pytest.mark.parametrize("shared", [True, False])
def test_moments_are_the_log_partition_and_its_gradient(moments, reference, shared):
    scores, weights = random_scores(4, shared), np.array([1.0, 2.0, 0.5, 3.0])
    scores.unary[1] = [250, 240, 260, 0.5, -1]  # products that must be flushed
    scores.unary[2, :2] = [2000, -2000]  # beyond odds
    found = moments(scores, weights)
    np.testing.assert_allclose(found.value, [reference(scores, row) for row in range(4)], rtol=1e-12)
    rng = np.random.default_rng(0)
    along = [rng.normal(size=part.shape) for part in scores]
    ahead, behind = (
        moments(
            PairwiseScores(*(part + step * move for part, move in zip(scores, along, strict=True))), weights
        )
        for step in (1e-5, -1e-5)
    )
    slope = (weights[:, None] * found.unary * along[0]).sum() + (found.pair * along[1]).sum()
    assert slope == pytest.approx(weights @ (ahead.value - behind.value) / 2e-5, abs=1e-6)


def test_the_first_bound_is_the_mean_of_the_stars_best_scores():
    scores = random_scores(6)
    stars = Stars(scores, FREE, sweeps=1)
    stars.argmax()
    best = [[max(star_score(scores, row, y, k) for y in SETS) for k in range(K)] for row in range(6)]
    np.testing.assert_allclose(stars.search.state.bound, np.mean(best, axis=1))


def test_a_shifted_copy_goes_on_from_the_last_search():
    scores, none = random_scores(50), np.zeros(K + len(PAIRS))
    stars = Stars(scores, sweeps=1)
    slacks = [stars.shifted(none).argmax().slack for _ in range(20)]
    assert slacks[-1] < slacks[0] / 2


def test_gains_are_differences_of_scores():
    scores, labels = random_scores(2, shared=False), np.array([[1, 0, 1, 0, 0], [0, 1, 1, 1, 0]])
    expected = [row_score(scores, 1, [0, 1, 1, 1, 1]) - row_score(scores, 1, labels[1])]
    assert gains(scores, labels.astype(bool))[1, 4:] == pytest.approx(expected)


@pytest.mark.parametrize(("rules", "obeys"), [(FREE, lambda y: True), (STRICT, obeys_strict)])
@pytest.mark.parametrize("shared", [True, False])
def test_searches_find_the_optimum_and_never_claim_too_much(rules, obeys, shared):
    scores = random_scores(12, shared)
    optimum = np.array([max(row_score(scores, row, y) for y in SETS if obeys(y)) for row in range(12)])
    stars = Stars(scores, rules, sweeps=200)
    for best in (stars.argmax(), Enumeration(scores, rules).argmax()):
        found = [row_score(scores, row, y) for row, y in enumerate(best.labels.astype(int))]
        np.testing.assert_allclose(found, optimum, atol=1e-9)
        assert best.score == pytest.approx(optimum.sum())
    assert (stars.search.state.bound >= optimum - 1e-5).all()
    assert np.mean(stars.search.gaps == 0) > 0.5


def test_rules_hold_even_where_scores_outweigh_their_penalty():
    scores = random_scores(8, scale=1e9)
    best = Stars(scores, STRICT, sweeps=5).argmax()
    labels = best.labels.astype(int)
    assert all(map(obeys_strict, labels))
    assert best.score == pytest.approx(sum(row_score(scores, row, y) for row, y in enumerate(labels)))


def test_whole_set_bounds_and_row_rules_hold_together():
    scores = random_scores(300)
    bounds = [Bound("label 0", {0: 1.0}, 200, 220), Bound("0 with 4", {K + PAIRS.index((0, 4)): 1.0}, 20, 30)]
    result = decode(Stars(scores, STRICT, sweeps=2), bounds)
    assert result.violations == ()
    assert 200 <= result.labels[:, 0].sum() <= 220
    assert 20 <= (result.labels[:, 0] & result.labels[:, 4]).sum() <= 30
    assert all(map(obeys_strict, result.labels.astype(int)))
