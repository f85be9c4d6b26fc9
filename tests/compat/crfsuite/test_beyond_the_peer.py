"""What `CRF` gains from sharing the tagger's trainers and its prediction."""

import pickle

import numpy as np
import pytest

import crfdm

X = [[{"word": "Ana"}], [{"word": "San"}, {"word": "Remo"}], [{"word": "in"}]] * 10
Y = [["B-PER"], ["B-LOC", "I-LOC"], ["O"]] * 10
ODD = [{"word": "Ana"}, {"word": "Remo"}]


def test_a_scheme_forbids_ill_formed_sequences():
    crf = crfdm.CRF().fit(X, Y)
    assert crf.predict_single(ODD) == ["B-PER", "I-LOC"]
    crf = pickle.loads(pickle.dumps(crf.set_params(scheme="bio")))
    paths = crf.predict_nbest([ODD], 99)[0]
    well_formed = [[a, b] for a in ("B-PER", "B-LOC", "O") for b in ("B-PER", "B-LOC", "O")] + [
        ["B-LOC", "I-LOC"]
    ]
    assert sorted(labels for labels, _ in paths) == sorted(well_formed)
    assert sum(chance for _, chance in paths) == pytest.approx(1, abs=1e-5)
    assert crf.predict_single(ODD) == paths[0][0]
    assert crf.predict_marginals_single(ODD)[0]["I-LOC"] == 0


@pytest.mark.parametrize(
    ("scheme", "cause"), [("IOE2", "'B-PER' is no IOE2 label"), ("BOO", "no tagging scheme")]
)
def test_a_scheme_that_does_not_fit_is_refused_before_training(scheme, cause):
    with pytest.raises(crfdm.CrfdmError, match=cause):
        crfdm.CRF(scheme=scheme).fit(X, Y)


def test_sgd_learns_the_weights_that_train_does(tmp_path):
    (tmp_path / "template").write_text("U:%x[0,0]\nB\n")
    words, labels = [["a", "b", "c"], ["c", "a"]] * 5, [["P", "Q", "R"], ["R", "P"]] * 5
    crf = crfdm.CRF("sgd", c2=0.05, max_iterations=7).fit([[[word] for word in s] for s in words], labels)
    seed = np.random.RandomState(0).randint(2**31 - 1)
    corpus = crfdm.Corpus.from_sentences(words, labels)
    model = crfdm.train(corpus, template=tmp_path / "template", c=10, epochs=7, seed=seed)._model
    rows = dict(zip(model.featurizer.unary.names.to_list(), model.weights.tables().unary, strict=True))
    expected = {(w, label): rows[f"U:{w}"][k] for w in "abc" for k, label in enumerate(model.codec.states)}
    assert crf.state_features_ == pytest.approx(expected, abs=model.weights.unary.step / 2 + 1e-5)
    assert crf.training_log_.last_iteration["loss"] < crf.training_log_.iterations[0]["loss"]


def test_sgd_learns_from_vectors_and_scores_a_dev_set():
    sentences = [[{"v": np.array([sign, 1.0])}] for sign in (1, -1) * 10]
    crf = crfdm.CRF("sgd").fit(sentences, [["P"], ["Q"]] * 10, sentences[:2], [["P"], ["Q"]])
    assert crf.predict(sentences[:2]).tolist() == [["P"], ["Q"]]
    assert crf.training_log_.last_iteration["item_accuracy"] == 1


@pytest.mark.parametrize("argument", ["c1", "min_freq"])
def test_sgd_refuses_what_it_would_ignore(argument):
    with pytest.raises(crfdm.CrfdmError, match=f"does not take {argument}"):
        crfdm.CRF("sgd", **{argument: 2}).fit(X, Y)
