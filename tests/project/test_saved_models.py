"""Models saved in every released format still open, and give the answers that they gave then."""

import importlib
import json
import pickle
import pickletools
from pathlib import Path

import pytest

import crfdm
from crfdm.base.container import FORMAT_VERSION
from crfdm.old_pickles.names import Record
from crfdm.tagger.tagger import chain_of
from tests.fixtures.make import DEMO, answers, as_dicts

FIXTURES = Path(__file__).parents[1] / "fixtures"
pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")  # of another scikit-learn
KINDS = ["chain", "adapted", "vectors", "multilabel"]
TAGGERS = sorted(path for path in FIXTURES.glob("*/*.crf") if path.stem != "multilabel")
ENCODER = [pytest.mark.slow, pytest.mark.encoder]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize(
    "name",
    [
        "crf.pickle",
        *(f"{kind}.{suffix}" for kind in KINDS for suffix in ("crf", "pickle")),
        *(pytest.param(f"encoder.{suffix}", marks=ENCODER) for suffix in ("crf", "pickle")),
    ],
)
def test_a_saved_model_gives_the_same_answers(version, name):
    if name.startswith("encoder"):
        pytest.importorskip("transformers")
    path = FIXTURES / f"format-{version}" / name
    labels, probabilities = json.loads(path.with_suffix(".json").read_text())
    assert answers(path) == (labels, pytest.approx(probabilities, abs=1e-4))


@pytest.mark.parametrize("suffix", ["crf", "pickle"])
@pytest.mark.parametrize("kind", ["nested", "documents", "parts"])
@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_so_do_the_kinds_that_format_2_brought(version, kind, suffix):
    test_a_saved_model_gives_the_same_answers(version, f"{kind}.{suffix}")


@pytest.mark.parametrize("suffix", ["crf", "pickle"])
@pytest.mark.parametrize("kind", ["records", "words"])
@pytest.mark.parametrize("version", range(3, FORMAT_VERSION + 1))
def test_and_those_that_format_3_brought(version, kind, suffix):
    test_a_saved_model_gives_the_same_answers(version, f"{kind}.{suffix}")


@pytest.mark.parametrize("path", TAGGERS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_pickled_tagger_opens_whole(path, tmp_path):
    pickle.loads(path.with_suffix(".pickle").read_bytes()).save(tmp_path / "saved")
    crfdm.load(path).save(tmp_path / "expected")
    assert (tmp_path / "saved").read_bytes() == (tmp_path / "expected").read_bytes()


def test_the_other_pickled_objects_still_work():
    """Estimators with their rules and their predictions, a corpus, and the chain fixture's results."""
    saved = pickle.loads((FIXTURES / "format-1" / "others.pickle").read_bytes())
    for estimator, predicted in saved["estimators"]:
        assert estimator.predict(saved["rows"]) == pytest.approx(predicted)
    tagger, corpus = crfdm.load(FIXTURES / "format-1" / "chain.crf"), saved["corpus"]
    predicted = tagger.tag(corpus)
    assert (
        crfdm.score(corpus, predicted).f1 == saved["scores"].f1 == saved["metric"](corpus.labels, predicted)
    )
    assert crfdm.Corpus.join([corpus[:1], corpus[1:]]).labels == corpus.labels
    assert tagger.tag_text(saved["text"].text).to_conll() == saved["text"].to_conll()
    assert isinstance(saved["error"], crfdm.CrfdmError)


def test_so_do_those_of_the_second_release():
    folder, test = FIXTURES / "format-2", crfdm.read(DEMO / "test.conll")
    saved = pickle.loads((folder / "others.pickle").read_bytes())
    tagged = saved["forced"].tag_text([one.text for one in saved["texts"]])
    assert [one.to_conll() for one in tagged] == [one.to_conll() for one in saved["texts"]]
    assert {"ID", "ORG"} <= {entity.label for entity in saved["texts"][0].entities}
    corpus = saved["corpus"]
    assert [span.label for span in corpus.documents[0].spans] == ["PER", "LAST"]
    assert crfdm.score(corpus, crfdm.Corpus.join([corpus[:1], corpus[1:]])).macro.support == 2
    assert [str(result) for result, _ in saved["results"]] == [printed for _, printed in saved["results"]]
    for estimator, rows, probabilities in saved["estimators"]:
        assert estimator.predict_proba(rows) == pytest.approx(probabilities)
    crf, sentence = pickle.loads((folder / "crf.pickle").read_bytes()), as_dicts(test)[0]
    assert saved["crfsuite"].tag(sentence) == crf.predict_single(sentence)
    # This tagger held its table of vectors, and not yet the scores that follow from it.
    [found], [expected] = (
        saved["unfolded"].marginals(test[:1]),
        crfdm.load(folder / "vectors.crf").marginals(test[:1]),
    )
    assert found == [pytest.approx(token, abs=1e-5) for token in expected]


@pytest.mark.parametrize("kind", ["chain", "vectors", "encoder", "nested", "documents", "multilabel"])
def test_a_new_pickle_names_no_internal_class(kind):
    model = pickle.loads((FIXTURES / "format-2" / f"{kind}.pickle").read_bytes())
    steps = pickletools.genops(pickle.dumps(model, protocol=3))
    named = {name.split()[1] for step, name, _ in steps if step.name == "GLOBAL" and name.startswith("crfdm")}
    assert type(model).__name__ in named <= set(crfdm.__all__)


def test_a_pickle_keeps_the_device_of_its_encoder():
    tagger = crfdm.load(FIXTURES / "format-2" / "encoder.crf", device="cuda:1")
    assert chain_of(pickle.loads(pickle.dumps(tagger))).embedder.device == "cuda:1"


def test_an_old_pickle_opens_when_its_internal_classes_have_gone(monkeypatch):
    for name in ("context.network.Layers", "context.network.SecondPass", "features.template.Macro"):
        module, _, attribute = f"crfdm.tagger.{name}".rpartition(".")
        monkeypatch.delitem(vars(importlib.import_module(module)), attribute, raising=False)
    content = (FIXTURES / "format-2" / "documents.pickle").read_bytes()
    # Only the reading of the pickle may miss them, so its state is set once they are back.
    states = []
    monkeypatch.setattr(crfdm.Tagger, "__setstate__", lambda _, state: states.append(state))
    tagger = pickle.loads(content)
    monkeypatch.undo()
    assert isinstance(states[0]["_model"].context, Record)
    tagger.__setstate__(states[0])
    assert pickle.dumps(tagger) == pickle.dumps(crfdm.load(FIXTURES / "format-2" / "documents.crf"))
