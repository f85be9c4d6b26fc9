import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest import SkipTest

import numpy as np
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import average_precision_score, f1_score, get_scorer, roc_auc_score
from sklearn.model_selection import cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from crfdm.base import limits
from crfdm.base.container import read_container, write_container
from crfdm.base.errors import CrfdmError, CrfdmWarning
from crfdm.data.rules import Exclusion, Implication, LabelsPerRow, Share
from crfdm.multilabel.estimator import MultiLabelCRF
from tests.multilabel.samples import sample

X, Y = sample(60)
UNLABELLED = sample(100, 1)[0]
DEV = sample(80, 2)
X_TEST, Y_TEST = sample(200, 3)


def quick(**options):
    return MultiLabelCRF(**{"C": 16, "schedule": (0.3, 1), **options})


def words(features):
    """Sparse features: which of 12 bins each value is in."""
    bins = np.clip(features * 3 + 6, 0, 11).astype(int)
    return sparse.csr_matrix(np.eye(12)[bins].reshape(len(features), -1))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"learner": "exact"},
        {"learner": "tsvm"},
        {"learner": "codl"},
        {"pairs": "input"},
        {"decoder": "exact"},
    ],
)
def test_every_learner_learns_in_every_round(options):
    model = quick(smoothing=False, **options).fit(X, Y, UNLABELLED, *DEV)
    assert [entry["weight"] for entry in model.history_] == [0, 0.3, 1]
    assert min(entry["score"] for entry in model.history_) > 0.8
    assert f1_score(Y_TEST, model.predict(X_TEST), average="macro") > 0.8
    assert np.mean((model.predict_proba(X_TEST) > 0.5) == Y_TEST) > 0.85


@pytest.mark.parametrize("smoothing", [False, True])
def test_the_final_model_scores_what_the_history_says(smoothing):
    model = quick(smoothing=smoothing).fit(X, Y, UNLABELLED, *DEV)
    (chosen,) = (entry for entry in model.history_ if entry["chosen"])
    assert chosen["score"] == max(entry["score"] for entry in model.history_)
    assert f1_score(DEV[1], model.predict(DEV[0]), average="macro") == pytest.approx(chosen["score"])
    assert model.smoothing_ == smoothing


def test_unlabelled_rows_teach_words_that_no_labelled_row_has():
    def documents(rows, seed):
        rng = np.random.default_rng(seed)
        topics = rng.random((rows, 3)) < 0.3
        return sparse.csr_array(
            (rng.random((rows, 300)) < 0.003 + 0.06 * topics.repeat(100, axis=1)) * 1.0
        ), topics

    labelled, (unlabelled, _), dev, (features, gold) = map(documents, (15, 500, 100, 300), range(4))
    alone, helped = (
        f1_score(
            gold,
            quick(metric="macro_f1", schedule=[0.3, 1, 1]).fit(*labelled, extra, *dev).predict(features),
            average="macro",
        )
        for extra in (None, unlabelled)
    )
    assert helped > alone + 0.05


@pytest.mark.parametrize("encode", [np.asarray, words])
@pytest.mark.parametrize("options", [{}, {"smoothing": True, "pairs": "input"}])
def test_saving_and_copying_change_no_answer(tmp_path, encode, options):
    def fitted():
        model = quick(constraints=[LabelsPerRow(min=1)], schedule=[1], **options)
        return model.fit(encode(X), Y, encode(UNLABELLED), label_names="abc")

    model, rows = fitted(), encode(X_TEST)
    model.save(tmp_path / "first")
    fitted().save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    loaded = MultiLabelCRF.load(tmp_path / "first")
    for other in (loaded, pickle.loads(pickle.dumps(loaded)), copy.deepcopy(model)):
        assert (other.predict(rows) == model.predict(rows)).all()
        assert (other.predict_proba(rows) == model.predict_proba(rows)).all()
        assert (other.labels_, other.history_) == (["a", "b", "c"], model.history_)
    assert clone(loaded).get_params() == {**model.get_params(), "schedule": (1,)}


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("columns", lambda array: array + 1000),
        ("anchor_columns", lambda array: array + 1000),
        ("anchor_columns", lambda array: -array),
        ("anchor_starts", lambda array: array[::-1]),
        ("weights", lambda array: array[:, :2]),
        ("bias", lambda array: array * np.nan),
        ("offsets", lambda array: array[:2]),
        ("labels", lambda labels: ["a", "a", "b"]),
        ("rules", lambda rules: {"labels_per_row": [{"min": 9}]}),
        ("width", lambda width: 2),
        ("training", lambda training: []),
    ],
)
def test_a_damaged_model_with_a_valid_checksum_is_refused(tmp_path, name, change):
    quick(smoothing=True).fit(words(X), Y, None, words(X), Y).save(tmp_path / "model")
    file = read_container(tmp_path / "model")
    part = file.arrays if name in file.arrays else file.metadata
    part[name] = change(part[name])
    write_container(tmp_path / "model", file.kind, file.metadata, file.arrays)
    with pytest.raises(CrfdmError, match="damaged"):
        MultiLabelCRF.load(tmp_path / "model")


@pytest.mark.parametrize("encode", [sparse.csr_matrix, words])
def test_dense_and_sparse_storage_give_one_model(encode):
    found = [
        quick().fit(store(encode(X)), Y).predict_proba(store(encode(X_TEST)))
        for store in (sparse.coo_array, lambda m: m.toarray())
    ]
    np.testing.assert_allclose(*found, atol=1e-6)


@pytest.mark.parametrize("decoder", ["dual", "exact"])
def test_row_rules_hold_in_every_prediction(decoder):
    rules = [Exclusion([0, 1]), Implication(2, 0), LabelsPerRow(min=1)]
    model = quick(constraints=rules, decoder=decoder).fit(X, Y, UNLABELLED, *DEV)
    predicted = model.predict(np.vstack([X_TEST, X_TEST[:10] * 1e9]))
    assert set(map(tuple, predicted)) == {(1, 0, 0), (0, 1, 0), (1, 0, 1)}


def test_labels_never_on_or_always_on():
    labels = np.column_stack([Y, np.zeros(len(Y)), np.ones(len(Y))])
    predicted = MultiLabelCRF(schedule=[1]).fit(X, labels, UNLABELLED).predict(X_TEST)
    assert (predicted[:, 3:] == [0, 1]).all()


@pytest.mark.parametrize(("rows", "labels"), [(2, 3), (60, 1)])
def test_the_smallest_sets_train(rows, labels):
    model = quick().fit(X[:rows], Y[:rows, :labels], UNLABELLED[:1])
    assert model.predict(X_TEST).shape == (200, labels)
    assert model.predict(X_TEST[:0]).shape == (0, labels)


def test_huge_values_give_finite_probabilities():
    chances = quick().fit(X, Y).predict_proba(X_TEST * 1e4)
    assert ((chances >= 0) & (chances <= 1)).all()
    assert np.mean((chances > 0.5) == Y_TEST) > 0.7


def test_warnings(monkeypatch):
    with pytest.warns(CrfdmWarning, match="every feature is constant"):
        assert quick().fit(np.ones((60, 2)), Y, np.ones((9, 2))).predict(np.ones((1, 2))).shape == (1, 3)
    with pytest.warns(CrfdmWarning, match="act on unlabelled rows"):
        quick(constraints=[Share(0, min=0.5)]).fit(X, Y)
    monkeypatch.setattr(limits, "MULTILABEL_CELLS", 9 * 50)
    with pytest.warns(CrfdmWarning, match="a sample of 50 of the 100"):
        quick().fit(X, Y, UNLABELLED, *DEV)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, (X, Y[:, 0]), "MultiLabelBinarizer"),
        ({}, (X, Y * 2), "row . holds 2"),
        ({}, (X, Y[1:]), "59 rows"),
        ({}, (X * np.nan, Y), "NaN"),
        ({}, (X, Y, X[:, 1:]), "7 features"),
        ({}, (X, Y, None, X), "together"),
        ({}, (X, Y, None, X, Y[:, 1:]), "Y_dev has 2 labels"),
        ({"learner": "svm"}, (X, Y), "learner must be one of"),
        ({"C": -1}, (X, Y), "C must be"),
        ({"estimate": "shares"}, (X, Y), "estimate must be"),
        ({"schedule": [0]}, (X, Y), "schedule must be"),
        ({"constraints": [{"label": "a"}]}, (X, Y), "list of rules"),
        ({"decoder": "exact"}, (X, np.tile(Y, 5)), "at most 14 labels"),
        ({"pairs": "input"}, (X, np.tile(Y, 300)), "too much memory"),
    ],
)
def test_bad_input_is_refused(options, arguments, message):
    model = quick(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_threads_and_cross_validation():
    model = quick().fit(X, Y)
    with ThreadPoolExecutor(8) as pool:
        assert all(
            (answer == model.predict(X_TEST)).all() for answer in pool.map(model.predict, [X_TEST] * 8)
        )
    scores = cross_validate(quick(), X, Y, cv=2, scoring=["f1_micro", "roc_auc"], error_score="raise")
    assert min(*scores["test_f1_micro"], *scores["test_roc_auc"]) > 0.75


NOT_APPLICABLE = {
    # These expect the shapes or the messages of a single column of classes.
    "check_classifier_not_supporting_multiclass",
    "check_classifiers_classes",
    "check_classifiers_one_label",
    "check_classifiers_regression_target",
    "check_classifiers_train",
    "check_estimator_sparse_array",
    "check_estimator_sparse_matrix",
    "check_supervised_y_no_nan",
    # This expects every threshold to be a probability of one half.
    "check_classifier_multioutput",
}


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(monkeypatch):
    """The checks draw one column of classes, so these are spread into indicator columns first."""
    monkeypatch.setattr(
        estimator_checks,
        "_enforce_estimator_tags_y",
        lambda _, y: y if np.ndim(y) == 2 else np.column_stack([y == np.min(y), y == np.max(y)]).astype(int),
    )
    checks = estimator_checks.estimator_checks_generator(quick(), mark=None)
    applicable = [(model, check) for model, check in checks if check.func.__name__ not in NOT_APPLICABLE]
    assert len(applicable) > 30
    for model, check in applicable:
        with suppress(SkipTest):  # those that need pandas, where it is absent
            check(model)


@pytest.mark.parametrize("labels", [1, 2, 3])
def test_scorers_of_probabilities_see_every_label(labels):
    model, gold = quick().fit(X=X, y=Y[:, :labels]), Y_TEST[:, :labels]
    for name, metric in (("roc_auc", roc_auc_score), ("average_precision", average_precision_score)):
        assert get_scorer(name)(model, X_TEST, gold) == metric(gold, model.predict_proba(X_TEST)) > 0.85
    assert get_scorer("f1_micro")(model, X_TEST, gold) == f1_score(
        gold, model.predict(X_TEST), average="micro"
    )
    assert cross_val_predict(model, X, Y[:, :labels], cv=2, method="predict_proba").shape == (len(X), labels)


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_missing_text_counts_as_an_empty_one(gap):
    def probabilities(nothing):
        texts = ["red apple", "green pear", nothing] * 20
        model = quick(schedule=[1]).fit(texts, np.tile(np.eye(3, 2), (20, 1)), texts[::-1])
        return [model.predict_proba(rows).tolist() for rows in (texts[:3], [nothing])]

    assert probabilities(gap) == probabilities("")


def test_a_pipeline_routes_the_unlabelled_rows():
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(quick().set_fit_request(X_unlabeled=True)).fit(X, Y, X_unlabeled=UNLABELLED)
        assert pipeline.score(X_TEST, Y_TEST) == quick().fit(X, Y, UNLABELLED).score(X_TEST, Y_TEST)
