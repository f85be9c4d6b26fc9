import inspect

import numpy as np
import pytest

from crfdm import CRF
from crfdm.utils import flatten
from tests.compat.crfsuite.dicts import DEV, TRAIN

peer = pytest.importorskip("sklearn_crfsuite")


def losses(crf):
    return [iteration["loss"] for iteration in crf.training_log_.iterations]


def test_the_arguments_are_the_peers_in_its_order():
    ours, theirs = (
        [(p.name, p.default) for p in inspect.signature(cls).parameters.values()] for cls in (CRF, peer.CRF)
    )
    assert ours[: len(theirs)] == theirs


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "all_possible_transitions": True},
        {"all_possible_states": True, "linesearch": "Backtracking", "num_memories": 3},
        {"min_freq": 3, "all_possible_states": True, "linesearch": "StrongBacktracking", "c2": 0.3},
    ],
)
def test_lbfgs_finds_the_peers_model(arguments):
    ours, theirs = (cls(**arguments).fit(*TRAIN) for cls in (CRF, peer.CRF))
    assert ours.classes_ == theirs.classes_
    assert ours.training_log_.featgen_num_features == theirs.training_log_.featgen_num_features
    assert losses(ours)[:15] == pytest.approx(losses(theirs)[:15], rel=1e-6)
    assert losses(ours)[-1] == pytest.approx(losses(theirs)[-1], rel=1e-3)
    assert np.mean(np.equal(*(flatten(crf.predict(DEV[0])) for crf in (ours, theirs)))) >= 0.995


@pytest.mark.parametrize(
    "arguments",
    [
        {"algorithm": "averaged-perceptron"},
        {"algorithm": "PA"},
        {"algorithm": "pa", "pa_type": 0, "error_sensitive": False},
        {"algorithm": "pa", "pa_type": 1, "c": 0.01, "averaging": False},
        {"algorithm": "pa", "pa_type": 2, "c": 0.01},
        {"algorithm": "arow", "variance": 0.5, "gamma": 2},
    ],
)
def test_on_one_sentence_order_cannot_matter_so_the_weights_are_the_peers(arguments):
    random = np.random.default_rng(0)
    sentence = [{f"f{k}": random.uniform(0.1, 1) for k in random.choice(9, 3)} for _ in range(12)]
    ours, theirs = (
        cls(max_iterations=3, **arguments).fit([sentence], [list("ABCABBCACCAB")]) for cls in (CRF, peer.CRF)
    )
    assert losses(ours) == pytest.approx(losses(theirs), abs=1e-4)
    assert ours.state_features_ == pytest.approx(theirs.state_features_, abs=1e-4)
    assert ours.transition_features_ == pytest.approx(theirs.transition_features_, abs=1e-4)


def test_l2sgd_nears_the_same_minimum():
    best = losses(CRF().fit(*TRAIN))[-1]
    assert best < min(losses(CRF("l2sgd", max_iterations=60).fit(*TRAIN))) < 1.02 * best


def test_the_dev_figures_are_the_peers(capsys):
    ours, theirs = (
        cls(max_iterations=12, verbose=cls is CRF).fit(*TRAIN, *DEV).training_log_.last_iteration
        for cls in (CRF, peer.CRF)
    )
    assert set(ours) == set(theirs)
    for name in set(ours) - {"time", "scores"}:
        assert ours[name] == pytest.approx(theirs[name], rel=1e-2)
    assert {k: v[:3] for k, v in ours["scores"].items()} == {k: v[:3] for k, v in theirs["scores"].items()}
    assert "Iter 12 " in capsys.readouterr().out


@pytest.mark.parametrize("writer", [CRF, peer.CRF])
def test_either_opens_the_others_file(writer, tmp_path):
    path = str(tmp_path / "model.crfsuite")
    writer(c1=0.1, max_iterations=20, model_filename=path).fit(*TRAIN)
    ours, theirs = CRF(model_filename=path), peer.CRF(model_filename=path)
    for name in (
        "classes_",
        "attributes_",
        "num_attributes_",
        "size_",
        "state_features_",
        "transition_features_",
    ):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.predict(DEV[0]).tolist() == theirs.predict(DEV[0]).tolist()
    sentence, labels = DEV[0][0], DEV[1][0]
    for found, expected in zip(
        *(crf.predict_marginals_single(sentence) for crf in (ours, theirs)), strict=True
    ):
        assert found == pytest.approx(expected, abs=1e-5)
    answers = []
    for name, tagger in (("ours", ours.tagger_), ("theirs", theirs.tagger_)):
        tagger.set(sentence)
        answers.append([tagger.probability(labels), tagger.marginal("O", 1)])
        tagger.dump(str(tmp_path / name))
    assert answers[0] == pytest.approx(answers[1], abs=1e-5)
    assert (tmp_path / "ours").read_text() == (tmp_path / "theirs").read_text()
    assert ours.tagger_.info().header == theirs.tagger_.info().header
