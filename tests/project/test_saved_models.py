"""Models saved in every released format still open, and give the answers that they gave then."""

import json
import pickle
from pathlib import Path

import pytest

import crfdm
from crfdm.base.container import FORMAT_VERSION
from tests.fixtures.make import answers

FIXTURES = Path(__file__).parents[1] / "fixtures"
pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")  # of another scikit-learn
KINDS = ["chain", "adapted", "vectors", "multilabel"]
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


@pytest.mark.parametrize("kind", ["chain", "adapted", "vectors"])
def test_a_pickled_tagger_opens_whole(kind, tmp_path):
    folder = FIXTURES / "format-1"
    pickle.loads((folder / f"{kind}.pickle").read_bytes()).save(tmp_path / "saved")
    crfdm.load(folder / f"{kind}.crf").save(tmp_path / "expected")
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
