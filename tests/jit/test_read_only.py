"""Models and data that joblib has mapped read-only give the same answers, with no second compile."""

import pickle

import joblib
import numpy as np
import pytest
from scipy import sparse

import crfdm
from crfdm.jit import cache

ROWS = np.random.default_rng(0).normal(size=(40, 3))
DICTS = [[{"word": "a"}, {"word": "b", "weight": 2.0}]]


@pytest.fixture
def mapped(tmp_path):
    def through_joblib(value):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        joblib.dump(value, path)
        return joblib.load(path, mmap_mode="r")

    return through_joblib


@pytest.fixture
def new_code(monkeypatch):
    """new_code(work) is its result, and the kernels that it compiled or took from the cache."""

    def watch(work):
        loaded, object_code = [], cache.object_code
        monkeypatch.setattr(cache, "object_code", lambda *asked: loaded.append(asked) or object_code(*asked))
        return work(), loaded

    return watch


def test_a_tagger_and_its_corpus(demo_folder, mapped, new_code):
    corpus = crfdm.read(demo_folder / "dev.conll")
    tagger = crfdm.train(corpus, epochs=2)

    def use(tagger, corpus):
        continued = crfdm.train(corpus, init=tagger, epochs=1)
        return tagger.tag(corpus), tagger.tag(corpus, min_confidence=0.5), continued.tag(corpus)

    expected = use(tagger, corpus)
    pickle.loads(pickle.dumps(tagger))  # Opening a model has kernels of its own.
    assert new_code(lambda: use(mapped(tagger), mapped(corpus))) == (expected, [])


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("CRF", (DICTS, [["P", "Q"]])),
        *(
            (kind, (form(ROWS.astype(dtype)), targets, form(ROWS.astype(dtype))))
            for form, dtype in ((np.array, np.float64), (sparse.csr_array, np.float32))
            for kind, targets in (
                ("MultiLabelCRF", (ROWS > 0).astype(int)),
                ("TransductiveClassifier", ROWS[:, 0] > 0),
                ("TransductiveRegressor", ROWS[:, 0].copy()),
            )
        ),
    ],
)
def test_an_estimator_and_its_data(kind, data, mapped, new_code):
    def use(handed_over):
        given = handed_over(data)
        return np.array(handed_over(getattr(crfdm, kind)().fit(*given)).predict(given[0])).tolist()

    expected = use(lambda value: value)
    assert new_code(lambda: use(mapped)) == (expected, [])
