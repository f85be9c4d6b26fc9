"""`crfdm.pycrfsuite` against python-crfsuite itself."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from crfdm import pycrfsuite
from tests.compat.crfsuite.dicts import DEV, TRAIN

peer = pytest.importorskip("pycrfsuite")

BOTH = (pycrfsuite, peer)
ALGORITHMS = ["lbfgs", "l2sgd", "ap", "passive-aggressive", "AROW"]
TOKENS = [
    {"a": 2, "b": "c", "d": False, b"e": b"f", "g": {"h": {"i": 0.5, "j": "k"}, "l": ["m"], "n": {"o"}}},
    ["a", "a", "g:h:j:k"],
    {},
]


def filled(module, *arguments, kind=None, verbose=False):
    trainer = (kind or module.Trainer)(*arguments, verbose=verbose)
    for number, (tokens, labels) in enumerate(zip(*TRAIN, strict=True)):
        trainer.append(tokens, labels, number % 4)
    return trainer


def opened(module, path):
    tagger = module.Tagger()
    tagger.open(str(path))
    return tagger


@pytest.fixture(scope="module")
def their_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "a.crfsuite"
    trainer = filled(peer, "lbfgs", {"max_iterations": 20})
    trainer.append(TOKENS, ["O", "B-PER", "O"])
    trainer.train(str(path))
    return path


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_parameters_and_their_defaults_are_the_peers(algorithm):
    ours, theirs = (module.Trainer(algorithm) for module in BOTH)
    assert ours.get_params() == theirs.get_params()
    assert all(ours.help(name) for name in theirs.params())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_defaults_that_are_shown_are_those_that_train(algorithm, tmp_path):
    for name, params in (("unset", {}), ("set", peer.Trainer(algorithm).get_params())):
        trainer = pycrfsuite.Trainer(algorithm, params, verbose=False)
        for tokens, labels in list(zip(*TRAIN, strict=True))[:8]:
            trainer.append(tokens, labels)
        trainer.train(tmp_path / name)
    assert (tmp_path / "set").read_bytes() == (tmp_path / "unset").read_bytes()


@pytest.mark.parametrize("module", BOTH)
def test_parameters_are_cast_and_a_new_algorithm_resets_them(module):
    trainer = module.Trainer(params={"c2": "0.5", "feature.possible_states": 1, "max_iterations": "7"})
    assert [trainer.get(name) for name in ("c2", "feature.possible_states", "max_iterations")] == [
        0.5,
        True,
        7,
    ]
    trainer.select("l2sgd")
    assert trainer.get("c2") == 1


@pytest.mark.parametrize("module", BOTH)
@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda module: module.Trainer("newton"), ValueError),
        (lambda module: module.Trainer().select("ap", "crf2d"), ValueError),
        (lambda module: module.Trainer("ap").set("c1", 1), ValueError),
        (lambda module: module.Trainer().get("min_freq"), ValueError),
        (lambda module: module.Trainer().append([["a"]], ["A", "B"]), ValueError),
        (lambda module: module.Tagger().open("no such file"), OSError),
        (lambda module: module.Tagger().open(__file__), ValueError),
    ],
)
def test_misuse_raises_the_peers_error(module, misuse, error):
    with pytest.raises(error):
        misuse(module)


def test_training_with_a_holdout_gives_the_peers_figures_and_a_file_that_it_opens(tmp_path):
    params = {"c1": 0.1, "c2": 0.01, "max_iterations": 12, "feature.possible_transitions": True}
    ours, theirs = trainers = [filled(module, "lbfgs", params) for module in BOTH]
    for trainer, name in zip(trainers, ("ours", "theirs"), strict=True):
        trainer.train(str(tmp_path / name), holdout=1)
    assert len(ours.logparser.iterations) == len(theirs.logparser.iterations) == 12
    for name in ("loss", "active_features", "item_accuracy_float"):
        assert ours.logparser.last_iteration[name] == pytest.approx(
            theirs.logparser.last_iteration[name], 1e-4
        )
    first, second = (opened(peer, tmp_path / name) for name in ("ours", "theirs"))
    assert list(map(first.tag, DEV[0])) == list(map(second.tag, DEV[0]))


@pytest.mark.parametrize("module", BOTH)
def test_a_subclass_hears_of_each_iteration_and_no_name_writes_no_file(module, tmp_path, monkeypatch):
    heard = []

    class Listening(module.Trainer):
        def on_iteration(self, log, info):
            heard.append(info["num"])

    monkeypatch.chdir(tmp_path)
    filled(module, "ap", {"max_iterations": 3}, kind=Listening, verbose=True).train("")
    assert heard == [1, 2, 3] and not list(tmp_path.iterdir())


@pytest.mark.parametrize("module", BOTH)
def test_a_sentence_is_learnt_as_it_was_when_it_was_appended(module, tmp_path, capsys):
    trainer, token = module.Trainer(verbose=False), {"near": {}}
    trainer.append([["cleared"]], ["C"])
    trainer.clear()
    for word in "ab":
        token["near"]["word"] = word
        trainer.append(iter([token]), (word.upper(),))
    trainer.train(str(tmp_path / "a"))
    assert set(opened(module, tmp_path / "a").info().state_features) == {
        ("near:word:a", "A"),
        ("near:word:b", "B"),
    }
    assert capsys.readouterr().out == ""


def test_an_item_sequence_spells_the_peers_attributes():
    ours, theirs = (module.ItemSequence(TOKENS) for module in BOTH)
    assert (ours.items(), len(ours), repr(ours)) == (theirs.items(), len(theirs), repr(theirs))
    assert pycrfsuite.ItemSequence(ours).items() == ours.items()
    assert pycrfsuite.ItemSequence([{"v": np.array([2, 3])}]).items() == [{"v:0": 2, "v:1": 3}]


@pytest.mark.parametrize("wrapped", [False, True])
def test_the_peers_model_gives_its_labels_and_probabilities(their_model, wrapped):
    ours, theirs = (opened(module, their_model) for module in BOTH)
    assert ours.labels() == theirs.labels() and ours.tag([]) == theirs.tag([]) == []
    for tokens in [TOKENS, *DEV[0]]:
        labels = theirs.tag(tokens)
        assert ours.tag(pycrfsuite.ItemSequence(tokens) if wrapped else tokens) == ours.tag() == labels
        assert ours.probability(labels) == pytest.approx(theirs.probability(labels), rel=1e-4)
        assert ours.marginal("O", 1) == pytest.approx(theirs.marginal("O", 1), rel=1e-4)


def test_threads_that_share_a_tagger_each_get_their_own_labels(their_model):
    tagger, interval = opened(pycrfsuite, their_model), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(tagger.tag, DEV[0] * 10))
    finally:
        sys.setswitchinterval(interval)
    assert found == list(map(tagger.tag, DEV[0])) * 10


@pytest.mark.slow
def test_a_program_that_only_tags_does_not_wait_for_scikit_learn():
    program = "import sys; from crfdm import pycrfsuite; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
