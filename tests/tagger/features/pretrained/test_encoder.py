import json
import shutil
from contextlib import closing

import numpy as np
import pytest

import crfdm
from crfdm.base.errors import CrfdmError
from crfdm.data.corpus import Corpus
from crfdm.tagger.features.pretrained.encoder import Encoder
from crfdm.tagger.features.pretrained.hub import Origin
from crfdm.tagger.features.pretrained.vector_cache import VectorCache

pytestmark = [pytest.mark.slow, pytest.mark.encoder]

SENTENCES = [["Zbigniew", "flew", "to", "Ouagadougou", "."], ["Yes"], [], ["It", "isn't", "far"], ["Yes"]]


@pytest.fixture(scope="module")
def encoder(minilm, transformers):
    return Encoder(Origin(str(minilm)), None, None)


@pytest.fixture(scope="module")
def whole(minilm, transformers):
    return transformers.AutoTokenizer.from_pretrained(minilm), transformers.AutoModel.from_pretrained(minilm)


@pytest.fixture
def copied(minilm, transformers, tmp_path):
    return shutil.copytree(minilm, tmp_path / "copy")


def encoded(encoder, sentences, cache=None):
    corpus = Corpus.from_sentences(sentences)
    vectors = np.full((corpus.token_count, encoder.width), np.nan, np.float32)
    for tokens, states in encoder.encode(corpus.columns[0], corpus.offsets, cache):
        vectors[tokens] = states
    return vectors


def reference(whole, sentences, layer):
    """One sentence at a time through every layer, as transformers' own guide does it."""
    tokenizer, model = whole
    rows = []
    for words in filter(None, sentences):
        inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
        hidden = model(**inputs, output_hidden_states=True).hidden_states
        states = hidden[layer][0].detach().numpy()
        rows += [states[np.array(inputs.word_ids()) == word].mean(0) for word in range(len(words))]
    return np.array(rows)


def test_a_word_is_the_mean_of_its_subwords_two_thirds_of_the_way_up(encoder, whole):
    assert encoder.layer == len(encoder._model.encoder.layer) == 4
    expected = reference(whole, SENTENCES, encoder.layer)
    np.testing.assert_allclose(encoded(encoder, SENTENCES), expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("layer", [0, 6])
def test_a_chosen_layer(minilm, whole, layer):
    vectors = encoded(Encoder(Origin(str(minilm)), layer, "cpu"), SENTENCES)
    np.testing.assert_allclose(vectors, reference(whole, SENTENCES, layer), rtol=1e-3, atol=1e-5)


def test_a_long_sentence_loses_no_token(encoder, whole):
    words = ["the", "old", "man", "saw", "seven", "ships", "."] * 90
    vectors = encoded(encoder, [words])
    assert np.isfinite(vectors).all()
    np.testing.assert_allclose(
        vectors[:445], reference(whole, [words[:508]], encoder.layer)[:445], rtol=1e-3, atol=1e-5
    )
    np.testing.assert_allclose(
        vectors[445:], reference(whole, [words[382:]], encoder.layer)[63:], rtol=1e-3, atol=1e-5
    )


def test_odd_words_get_vectors(encoder):
    assert np.isfinite(encoded(encoder, [["\u200b", "", "a-" * 100_000, "10 000"], ["\u200b"]])).all()
    np.testing.assert_array_equal(encoded(encoder, [["[SEP]"]]), encoded(encoder, [["[ sep ]"]]))


def test_only_new_sentences_are_encoded(encoder, monkeypatch):
    with closing(VectorCache()) as cache:
        first = encoded(encoder, SENTENCES, cache)
        forward, seen = encoder._forward, []
        monkeypatch.setattr(encoder, "_forward", lambda batch: seen.extend(batch) or forward(batch))
        again = encoded(encoder, [*SENTENCES, ["new", "words"], ["new", "words"]], cache)
    np.testing.assert_array_equal(again[: len(first)], first)
    assert [len(ids) for ids in seen] == [2]


def test_a_copy_saved_by_transformers_is_accepted_and_changed_weights_are_not(encoder, whole, tmp_path):
    from safetensors.numpy import load_file, save_file

    for part in whole:
        part.save_pretrained(tmp_path)
    moved = encoder.origin.elsewhere(str(tmp_path))
    assert Encoder(moved, None, None).origin.fingerprint == encoder.origin.fingerprint
    tensors = load_file(tmp_path / "model.safetensors")
    tensors["encoder.layer.1.output.dense.bias"] += 0.01
    save_file(tensors, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(CrfdmError, match=r"other weights .* `encoder`"):
        Encoder(moved, None, None)


def test_a_repositorys_code_is_never_run(copied, tmp_path):
    (copied / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    (copied / "config.json").write_text(json.dumps({"model_type": "custom-kind", "auto_map": classes}))
    with pytest.raises(CrfdmError, match="custom code"):
        Encoder(Origin(str(copied)), None, None)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("removed", "message"),
    [
        (["model.safetensors"], "no model.safetensors"),
        (["tokenizer.json", "vocab.txt"], "tokenizer"),
        (["config.json"], "cannot load this model"),
    ],
)
def test_an_incomplete_folder_is_refused(copied, removed, message):
    for name in removed:
        (copied / name).unlink()
    with pytest.raises(CrfdmError, match=message):
        Encoder(Origin(str(copied)), None, None)


@pytest.mark.parametrize(
    ("layer", "device", "message"),
    [(7, None, "from 0 to 6"), (None, "abacus", "device 'abacus'"), (None, "meta", "`device='cpu'`")],
)
def test_a_bad_option_is_named(minilm, transformers, layer, device, message):
    with pytest.raises(CrfdmError, match=message):
        Encoder(Origin(str(minilm)), layer, device)


@pytest.mark.parametrize("context", [True, False])
def test_the_sentences_of_a_document_are_encoded_together(minilm, whole, tmp_path, context):
    sentences, labels = [["Ann", "left"], ["She", "ran"], ["Bo", "sat"]], [["B-PER", "O"]] * 3
    corpus = Corpus.from_sentences(sentences, labels, documents=[1, 1, 2])
    crfdm.train(corpus, encoder=minilm, layer=2, epochs=1, context=context).save(tmp_path / "model")
    model = crfdm.load(tmp_path / "model")._model
    read = [sentences[0] + sentences[1], sentences[2]] if context else sentences
    expected = model.embedder.standardiser.apply(reference(whole, read, 2))
    np.testing.assert_allclose(model.embedder.vectors(corpus), expected, atol=0.2)
    assert model.reads_passages is context
