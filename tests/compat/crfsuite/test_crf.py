import copy
import enum
import multiprocessing
import pickle
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import RandomizedSearchCV, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from crfdm import CRF, CrfdmWarning, metrics, scorers
from crfdm.utils import flatten
from tests.compat.crfsuite.dicts import DEV, TRAIN

X, Y = TRAIN
ALGORITHMS = ["lbfgs", "l2sgd", "ap", "pa", "arow"]


@pytest.fixture(scope="module")
def fitted():
    return CRF(max_iterations=30).fit(X, Y)


@pytest.mark.parametrize(
    ("sentences", "labels", "index"),
    [
        ([], [], 0),
        ([[]], [[]], 0),
        (X[:2], [Y[0], Y[1][:-1]], 1),
        (X[:3], Y[:2], 2),
        (X[0], Y[0], 0),
        (X[:2], ["O", "O"], 0),
        ([["a", "b"]], [["O", "O"]], 0),
        ([X[0], [{"v": np.nan}]], [Y[0], ["O"]], 1),
        ([X[0], [{"v": None}]], [Y[0], ["O"]], 1),
        ([X[0], [{"v": 1}]], [Y[0], [None]], 1),
    ],
)
def test_bad_data_is_a_value_error_with_the_sentence(sentences, labels, index):
    with pytest.raises(ValueError, match=rf"sentence {index}\b"):
        CRF().fit(sentences, labels)


@pytest.mark.parametrize(
    "arguments",
    [{"algorithm": "ap", "c2": 1}, {"algorithm": "crf"}, {"c1": -1}, {"c2": np.nan}, {"max_iterations": 1.5},
     {"linesearch": "x"}, {"algorithm": "pa", "pa_type": 3}, {"num_memories": 0},
     {"c1": "much"}, {"all_possible_states": "true"}, {"n_jobs": 0}],
)  # fmt: skip
def test_a_bad_argument_is_named(arguments):
    with pytest.raises(ValueError, match=list(arguments)[-1].replace("n_jobs", "threads")):
        CRF(**arguments).fit(X, Y)


def test_before_fitting():
    crf = CRF()
    with pytest.raises(NotFittedError):
        crf.predict(X)
    names = "classes attributes num_attributes size state_features transition_features training_log tagger"
    assert [getattr(crf, f"{name}_") for name in names.split()] == [None] * 8
    with pytest.raises(ValueError, match="X_dev and y_dev"):
        crf.fit(X, Y, X_dev=X)


def test_a_huge_value_gives_marginals_that_sum_to_one(fitted):
    for token in fitted.predict_marginals_single([{"title": 1e4}, {"bias": -1e4}, {"bias": 1e4}]):
        assert sum(token.values()) == pytest.approx(1)


def test_a_run_that_learns_nothing_says_so():
    with pytest.warns(CrfdmWarning, match="every weight is zero"):
        CRF(c1=1e6).fit(X, Y)
    with pytest.raises(ValueError, match="diverged in iteration 1"):
        CRF("l2sgd", c2=0, calibration_eta=1e30, calibration_max_trials=1).fit(X, Y)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "tokens",
    [
        ({"v": -1.0, "b": 1.3}, {"v": -2.0, "b": 1.3}),
        ({"v": np.array([0.1, 0.2])}, {"v": np.array([0.2, -0.1])}),
        ({"w": "a\nb"}, {"w": "a"}),
    ],
)
def test_negative_values_vectors_line_breaks_integers_and_generators(algorithm, tokens):
    sentences = [[token] for token in tokens]
    crf = CRF(algorithm, max_iterations=30).fit(iter(sentences * 30), iter([[7], [np.int64(8)]] * 30))
    assert pickle.loads(pickle.dumps(crf)).predict(iter(sentences)).tolist() == [[7], [8]]
    assert crf.classes_ == [7, 8]


def test_a_vector_is_its_numbered_features():
    vectors = np.random.default_rng(0).normal(size=(40, 5, 3))
    labels = [["AB"[int(v[0] > v[1])] for v in sentence] for sentence in vectors]
    dense = [[{"v": v} for v in sentence] for sentence in vectors]
    spelt = [[{"v": dict(zip("012", v, strict=True))} for v in sentence] for sentence in vectors]
    first, second = (CRF(max_iterations=5).fit(sentences, labels) for sentences in (dense, spelt))
    assert first.state_features_ == pytest.approx(second.state_features_, abs=1e-4)
    assert second.predict(dense).tolist() == first.predict(spelt).tolist()


@pytest.mark.parametrize("sentences", [[X[0], X[0]], [[], X[0]], [[]], []])
def test_predictions_are_a_flat_array_of_lists(fitted, sentences):
    for result in (fitted.predict(sentences), fitted.predict_marginals(sentences)):
        assert (result.dtype, result.shape) == (object, (len(sentences),))
        assert [(type(item), len(item)) for item in result] == [(list, len(s)) for s in sentences]


def test_one_label_and_empty_sentences_and_tokens_train():
    assert CRF().fit([[], [{}, {"a": 1}]], [[], ["O", "O"]]).predict_single([{}]) == ["O"]


def test_threads_give_the_same_answers(fitted):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fitted.predict_single, X)) == fitted.predict(X).tolist()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this platform cannot fork")
def test_a_fork_gives_the_same_answers(fitted):
    expected = fitted.predict(X).tolist()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(fitted.predict, [X]).tolist() == expected


def test_scikit_learns_tools_work_and_leave_no_file(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert repr(fitted) == "CRF(max_iterations=30)"
    assert clone(fitted).classes_ is None
    for twin in (copy.deepcopy(fitted), pickle.loads(pickle.dumps(fitted))):
        assert twin.predict_marginals_single(X[0]) == fitted.predict_marginals_single(X[0])
    scoring = {name: getattr(scorers, name) for name in scorers.__all__}
    results = cross_validate(fitted, X, Y, cv=2, scoring=scoring, error_score="raise")
    assert all(0.1 < results[f"test_{name}"].min() < 1 for name in scoring)
    assert list(map(len, cross_val_predict(fitted, X, Y, cv=2))) == list(map(len, Y))
    pipeline = make_pipeline(FunctionTransformer(list), clone(fitted)).fit(X, Y)
    assert pipeline.score(*DEV) == fitted.score(*DEV) > 0.8
    assert not list(tmp_path.iterdir())


def test_a_pickle_names_no_class_of_crfdm_but_the_estimator():
    crf = CRF(max_iterations=2).fit(X, Y, *DEV)
    content = pickle.dumps(crf, protocol=0)
    assert re.findall(rb"c(crfdm.*)\n(.*)\n", content) == [(CRF.__module__.encode(), b"CRF")]
    twin = pickle.loads(content)
    assert twin.state_features_ == crf.state_features_
    assert (
        twin.training_log_.last_iteration["scores"]["O"].f1
        == crf.training_log_.last_iteration["scores"]["O"].f1
    )
    with pytest.raises(ValueError, match="upgrade"):
        pickle.loads(content.replace(b"I1\nsVmodel\n", b"I2\nsVmodel\n"))


@pytest.mark.slow
def test_a_search_in_spawned_processes(fitted):
    search = RandomizedSearchCV(
        fitted, {"c2": [0.1, 1000]}, n_iter=2, cv=2, n_jobs=2, scoring=scorers.entity_f1
    )
    assert search.fit(X, Y).best_params_ == {"c2": 0.1}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_warm_start_grows_the_model(algorithm):
    crf = CRF(algorithm, max_iterations=3, warm_start=True).fit(X, Y)
    labels, cold_loss = crf.classes_, crf.training_log_.iterations[0]["loss"]
    crf.fit([*X, *[[{"new": "word"}]] * 20], [*Y, *[["B-NEW"]] * 20])
    assert crf.classes_ == [*labels, "B-NEW"]
    assert crf.state_features_["new:word", "B-NEW"] > 0
    assert crf.training_log_.iterations[0]["loss"] < cold_loss


def test_a_sentence_weight_is_as_many_copies():
    weights = np.arange(30) % 3
    copies = np.repeat(np.arange(30), weights)
    weighted = CRF(max_iterations=8).fit(X[:30], Y[:30], sample_weight=weights)
    repeated = CRF(max_iterations=8).fit([X[s] for s in copies], [Y[s] for s in copies])
    assert weighted.training_log_.featgen_num_features <= repeated.training_log_.featgen_num_features
    assert weighted.state_features_ == pytest.approx(repeated.state_features_, abs=1e-3)
    with pytest.raises(ValueError, match="sentence 1"):
        CRF().fit(X[:2], Y[:2], sample_weight=[1, -1])


def test_nbest_lists_every_path_in_order(fitted):
    (paths,) = fitted.predict_nbest([X[0][:2]], 100)
    probabilities = [probability for _, probability in paths]
    assert len(paths) == len(fitted.classes_) ** 2
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) == pytest.approx(1, abs=1e-5)
    assert paths[0][0] == fitted.tagger_.tag(X[0][:2])
    assert paths[3][1] == pytest.approx(fitted.tagger_.probability(paths[3][0]), rel=1e-4)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_same_seed_gives_the_same_file_on_any_threads(algorithm, tmp_path):
    for n_jobs in (1, 3):
        CRF(algorithm, max_iterations=2, n_jobs=n_jobs, model_filename=tmp_path / str(n_jobs)).fit(
            X * 4, Y * 4
        )
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_a_missing_folder_or_a_damaged_file_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="does not exist"):
        CRF(model_filename=tmp_path / "no" / "model").fit(X, Y)
    (tmp_path / "model").write_bytes(b"lCRF" + bytes(100))
    with pytest.raises(ValueError, match="damaged"):
        CRF(model_filename=tmp_path / "model").predict(X)


def test_metrics():
    gold, predicted = [["B-A", "I-A"], ["B-A", "O"]], [["B-A", "O"], ["B-A", "O"]]
    assert flatten(gold) == ["B-A", "I-A", "B-A", "O"]
    assert metrics.flat_accuracy_score(gold, predicted) == 0.75
    assert metrics.sequence_accuracy_score(gold, predicted) == 0.5
    assert metrics.sequence_accuracy_score([], []) == 0
    assert metrics.entity_f1_score(gold, predicted) == 0.5
    outside = {"labels": ["O"], "average": "micro"}
    assert metrics.flat_precision_score(gold, predicted, **outside) == 0.5
    assert metrics.flat_recall_score(gold, predicted, **outside) == 1
    assert metrics.flat_f1_score(gold, predicted, **outside) == pytest.approx(2 / 3)
    assert metrics.flat_fbeta_score(gold, predicted, 2, **outside) == pytest.approx(5 / 6)
    assert metrics.flat_classification_report(gold, predicted, ["O"], output_dict=True)["O"]["support"] == 1


def test_numbers_may_be_given_as_text():
    spelt = CRF(c1="0.1", max_iterations="5", all_possible_transitions="1").fit(X, Y)
    plain = CRF(c1=0.1, max_iterations=5, all_possible_transitions=True).fit(X, Y)
    assert spelt.transition_features_ == plain.transition_features_


def test_a_string_enum_label_is_its_value_in_files_and_scores(tmp_path):
    tag = enum.Enum("Tag", {"BEGIN": "B-X", "OUT": "O"}, type=str)
    CRF(model_filename=tmp_path / "model").fit([[{"a": 1}, {"b": 1}]], [list(tag)])
    assert CRF(model_filename=tmp_path / "model").classes_ == ["B-X", "O"]
    assert metrics.entity_f1_score([list(tag)], [["B-X", "O"]]) == 1


@pytest.mark.parametrize("labels", [np.array([0, 1]), ["B-X", "O"]])
@pytest.mark.parametrize("name", ["flat_classification_report", "sequence_accuracy_score", "entity_f1_score"])
def test_metrics_refuse_flat_lists(name, labels):
    with pytest.raises(ValueError, match=r"gold sentence 0 is .*, not a list of labels"):
        getattr(metrics, name)(labels, labels)


@pytest.mark.parametrize("second", ["I-X", "O"])
def test_padding_labels_get_a_warning(second):
    gold, predicted = [["B-X", second, "O", "<PAD>", "<PAD>"]] * 5, [["O", "O", "O", "<PAD>", "<PAD>"]] * 5
    with pytest.warns(CrfdmWarning, match="'<PAD>' is no chunk tag.*F1 is token accuracy"):
        metrics.entity_f1_score(gold, predicted)


def test_a_pipeline_scores_with_routing_and_with_weights():
    words, tags = [[{"w": "Mira"}, {"w": "left"}], [{"w": "left"}]], [["B-PER", "O"], ["O"]]
    gold = [["B-PER", "O"], ["B-PER"]]
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(CRF(c2=0.01).set_score_request(sample_weight=True)).fit(words, tags)
        assert pipeline.score(words, gold) == pytest.approx(2 / 3)
        assert pipeline.score(words, gold, sample_weight=[2, 1]) == pytest.approx(4 / 5)
        assert make_pipeline(CRF(c2=0.01)).fit(words, tags).score(words, tags) == 1
    with pytest.raises(ValueError, match="a number for each of 2 sentences"):
        pipeline[-1].score(words, gold, [1, 1, 1])
