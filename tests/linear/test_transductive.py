import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from crfdm.base.errors import CrfdmError
from crfdm.linear.descent import LinearObjective, LinearWeights, RowSide, run_epoch
from crfdm.linear.estimators import TransductiveClassifier, TransductiveRegressor
from crfdm.linear.training import FeatureTable, Sample
from crfdm.optim.mmd import Similarity, measure


def unit(features):
    centred = features - features.mean(axis=0)
    return centred / np.sqrt(np.square(centred).sum(axis=1).mean())


def classes(count, rows=300):
    features, labels = make_classification(rows, 8, n_informative=5, n_classes=count, random_state=1)
    return unit(features), labels


@parametrize_with_checks(
    [
        TransductiveClassifier(cv=2, epochs=8),
        TransductiveClassifier(loss="hinge", alpha=1e-3),
        TransductiveRegressor(cv=2, epochs=8),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_supervised_fit_finds_the_optimum_that_scikit_learn_does(loss, count):
    X, y = classes(count)
    C = 1 / (0.01 * len(y))
    svm = LinearSVC(
        C=C,
        loss="hinge",
        multi_class="crammer_singer" if count > 2 else "ovr",
        intercept_scaling=1,
        max_iter=10**5,
    )
    peer = (LogisticRegression(C=C) if loss == "logistic" else svm).fit(X, y)
    ours = TransductiveClassifier(loss=loss, alpha=0.01, epochs=300).fit(X, y)
    assert np.linalg.norm(ours.coef_ - peer.coef_) < 0.03 * np.linalg.norm(peer.coef_)


def test_regression_is_ridge_in_the_users_units():
    X, y = make_regression(200, 5, noise=5, bias=1000, random_state=0)
    X = 50 * unit(X) + 7
    peer = Ridge(alpha=0.01 * len(y) * 50**2).fit(X, y)
    ours = TransductiveRegressor(alpha=0.01).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), peer.predict(X), atol=0.02 * y.std())


def test_steps_are_algorithm_1():
    random = np.random.default_rng(0)
    X, U, y = random.normal(size=(6, 3)), random.normal(size=(6, 3)), random.integers(2, size=6)
    decay, radius, gamma, width, rate = 0.1, 0.4, 0.7, 0.8, 0.3
    steps = np.arange(6).reshape(3, 2)

    def equation_15(w, b, pair):
        (a1, a2), (u1, u2) = X[pair] @ w + b, U[pair] @ w + b
        k = [np.exp(-((p - q) ** 2) / (2 * width**2)) for p, q in [(a1, a2), (a1, u2), (a2, u1), (u1, u2)]]
        loss = np.logaddexp(0, (1 - 2 * y[pair]) * [a1, a2]).sum()
        return loss + decay * w @ w + gamma * (k[0] - k[1] - k[2] + k[3])

    w, b = np.zeros(3), 0.0
    for pair in steps:
        slope = [
            equation_15(w + h[:3], b + h[3], pair) - equation_15(w - h[:3], b - h[3], pair)
            for h in 1e-6 * np.eye(4)
        ]
        w, b = w - rate * np.array(slope[:3]) / 2e-6, b - 0.1 * rate * slope[3] / 2e-6
        w *= min(1, radius / np.linalg.norm(w))

    def side(features):
        return RowSide(
            FeatureTable.of(features, np.zeros(3), 1.0).rows, steps, Sample(*np.zeros((2, 2, 1), np.float32))
        )

    weights = LinearWeights(np.zeros((3, 1), np.float32), np.zeros(1, np.float32), np.ones(1), np.zeros(1))
    objective = LinearObjective(1, decay, radius, gamma, Similarity.named("rbf", width), False)
    draws, spare = np.array([[0, 1, 0, 1]], np.int32), np.zeros((2, 1), np.float32)
    run_epoch(weights, objective, side(X), np.float32(y), side(U), draws, np.full(3, rate), spare)
    assert np.linalg.norm(w) == pytest.approx(radius)
    np.testing.assert_allclose(weights.table[:, 0], w, atol=1e-5)


def shifted(count):
    X, y = classes(count)
    return X[:200], y[:200], X[200:] + 0.25


def test_weight_zero_gives_the_supervised_model():
    X, y, U = shifted(3)
    plain = TransductiveClassifier(alpha=1e-3).fit(X, y)
    np.testing.assert_array_equal(
        TransductiveClassifier(alpha=1e-3, mmd_weight=0).fit(X, y, U).coef_, plain.coef_
    )


@pytest.mark.parametrize("form", ["block", "paper"])
@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_mmd_falls_on_a_shifted_sample(kernel, form):
    X, y, U = shifted(3)

    def mismatch(weight):
        options = {"mmd_weight": weight, "mmd_kernel": kernel, "mmd_width": 1.5, "mmd_form": form}
        scores = TransductiveClassifier(alpha=1e-3, **options).fit(X, y, U).decision_function
        return measure(Similarity.named(kernel, 1.5), scores(X), scores(U))

    assert mismatch(3) < mismatch(0) / 2


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(
    ("match", "output"), [("scores", "decision_function"), ("probabilities", "predict_proba")]
)
def test_the_linear_kernel_matches_mean_scores_or_class_probabilities(match, output, count):
    X, y, U = shifted(count)

    def gap(weight):
        model = TransductiveClassifier(alpha=1e-3, mmd_weight=weight, mmd_kernel="linear", match=match)
        outputs = getattr(model.fit(X, y, U), output)
        return np.linalg.norm(outputs(X).mean(axis=0) - outputs(U).mean(axis=0))

    assert gap(10) < gap(0) / 3


def test_the_polynomial_kernel_matches_mean_and_variance():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 1)) + 0.2 * random.normal(size=(400, 2))
    y, U = X.sum(axis=1), X * [1, 2] + [0, 1]

    def gaps(weight):
        predict = TransductiveRegressor(alpha=1e-4, mmd_weight=weight).fit(X, y, U).predict
        return np.abs([predict(X).mean() - predict(U).mean(), predict(X).var() - predict(U).var()])

    assert (gaps(3) < gaps(0) / 3).all()


def test_matching_drops_a_feature_that_has_shifted():
    random = np.random.default_rng(0)
    y = random.integers(2, size=600)
    X = 2 * y[:, None] + random.normal(size=(600, 2))
    X[300:, 1] += 4
    plain, matched = (TransductiveClassifier(mmd_weight=w).fit(X[:300], y[:300], X[300:]) for w in (0, 3))
    assert matched.score(X[300:], y[300:]) > plain.score(X[300:], y[300:]) + 0.1


def test_cross_validation_penalises_noise_more_than_signal():
    X, y = make_regression(60, 30, n_informative=30, random_state=0)
    noise = np.random.default_rng(0).normal(size=60)
    assert TransductiveRegressor().fit(X, noise).alpha_ > 10 * TransductiveRegressor().fit(X, y).alpha_


@pytest.mark.parametrize("labelled", [np.array, sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize("unlabelled", [np.array, sparse.csc_array])
def test_dense_and_sparse_agree(labelled, unlabelled):
    X, y = classes(3)
    model = TransductiveClassifier(alpha=1e-2, mmd_weight=1)
    wanted = model.fit(X, y, X[:50]).coef_
    np.testing.assert_allclose(model.fit(labelled(X), y, unlabelled(X[:50])).coef_, wanted, atol=1e-3)


def test_a_splitter_chooses_both_settings():
    X, y, U = shifted(2)
    model = TransductiveClassifier(cv=StratifiedKFold(2), epochs=5).fit(X, np.array(["no", "yes"])[y], U)
    assert model.alpha_ > 0 and model.mmd_weight_ >= 0 and set(model.predict(X)) == {"no", "yes"}


@pytest.mark.parametrize("rows", [np.zeros((0, 8)), np.zeros((5, 7)), np.full((5, 8), np.nan), np.zeros(8)])
def test_bad_unlabelled_rows_are_named(rows):
    with pytest.raises(CrfdmError, match="X_unlabeled"):
        TransductiveClassifier().fit(*classes(2), rows)


def test_an_index_outside_the_matrix_never_reaches_a_kernel():
    X, y = classes(2)
    broken = sparse.csr_array(X)
    broken.indices[0] = 10**6
    with pytest.raises(ValueError, match="ind"):
        TransductiveClassifier().fit(X, y, broken)


@pytest.mark.parametrize(
    "option",
    [{"alpha": 0}, {"mmd_weight": -1}, {"epochs": 1.5}, {"loss": "l2"}, {"mmd_form": "x"}, {"match": None}],
)
def test_bad_options_are_named(option):
    with pytest.raises(CrfdmError, match=next(iter(option))):
        TransductiveClassifier(**option).fit(*classes(2))


def test_divergence_is_an_error():
    X, y, U = shifted(3)
    model = TransductiveClassifier(alpha=1e-6, mmd_weight=1e30, mmd_kernel="polynomial")
    with pytest.raises(CrfdmError, match="diverged"):
        model.fit(X, y, 1e15 * U)
