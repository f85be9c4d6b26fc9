import pickle
import shutil

import numpy as np
import pytest

import crfdm
from crfdm.base.errors import CrfdmError
from crfdm.tagger.features.pretrained.encoder import Encoder
from crfdm.tagger.tagger import chain_of
from tests.tagger.features.pretrained.conftest import MINILM
from tests.tagger.features.pretrained.test_vectors import CLUSTERS, corpus_of

pytestmark = [pytest.mark.slow, pytest.mark.encoder, pytest.mark.usefixtures("minilm", "transformers")]

CORPUS = corpus_of(*CLUSTERS)
UNSEEN = [["see", word, "now"] for word in ("helsinki", "spinach", "those")]
EXPECTED = [["O", label, "O"] for label in CLUSTERS]


def test_tagging_stores_nothing_and_needs_no_network(vector_cache, tmp_path, monkeypatch):
    crfdm.train(CORPUS, encoder=MINILM).save(tmp_path / "model.crf")
    vector_cache.unlink()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    tagger = crfdm.load(tmp_path / "model.crf")
    assert tagger.tag(UNSEEN) == pickle.loads(pickle.dumps(tagger)).tag(UNSEEN) == EXPECTED
    assert not vector_cache.exists()


def test_training_scores_and_tagging_scores_agree():
    model = chain_of(crfdm.train(CORPUS, encoder=MINILM, layer=2))
    embedder, weights = model.embedder, model.weights.dense
    vectors = embedder.vectors(CORPUS)
    np.testing.assert_allclose([vectors.mean(0), vectors.std(0) - 1], 0, atol=1e-3)
    np.testing.assert_allclose(embedder.scores(CORPUS, weights), vectors @ weights, atol=1e-3)


def test_each_text_is_encoded_once_and_the_student_is_plain(monkeypatch):
    encoded, word_vectors = [], Encoder._word_vectors
    monkeypatch.setattr(
        Encoder, "_word_vectors", lambda self, batch: encoded.extend(batch) or word_vectors(self, batch)
    )
    teacher = crfdm.train(CORPUS, dev=CORPUS[:5], encoder=MINILM)
    teacher = crfdm.train(CORPUS, init=teacher)
    students = [crfdm.train(CORPUS, teacher=teacher, unlabeled=UNSEEN * 4, seed=seed) for seed in (0, 1)]
    assert len(encoded) == 15 + len(UNSEEN)
    assert chain_of(students[0]).embedder is None
    assert students[0].tag(UNSEEN) == EXPECTED


def test_an_encoder_that_has_moved_is_named_on_the_command_line(cli, minilm, tmp_path):
    model, folder = tmp_path / "model.crf", shutil.copytree(minilm, tmp_path / "here")
    crfdm.train(CORPUS, encoder=folder).save(model)
    moved = folder.rename(tmp_path / "there")
    lost = cli("tag", "-m", model, stdin="see\nhelsinki\nnow\n")
    assert lost.status == 1
    assert "say where it is with --encoder" in lost.err
    found = cli("tag", "-m", model, "--encoder", moved, "--device", "cpu", stdin="see\nhelsinki\nnow\n")
    assert found.out.split()[1::2] == EXPECTED[0]
    assert crfdm.train(CORPUS, init=model, encoder=moved).tag(UNSEEN) == EXPECTED
    with pytest.raises(CrfdmError, match="`vectors` cannot go on"):
        crfdm.train(CORPUS, init=model, vectors=moved)
