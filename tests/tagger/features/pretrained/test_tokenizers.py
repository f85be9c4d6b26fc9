import json
import pickle
import sys

import numpy as np
import pytest

import crfdm
from crfdm.base.errors import CrfdmError
from crfdm.tagger.features.pretrained.hub import Origin
from crfdm.tagger.features.pretrained.pieces import Subwords
from crfdm.tagger.features.pretrained.vector_tables import read_table
from crfdm.tagger.tagger import chain_of
from tests.tagger.features.pretrained.tiny_models import (
    CORPUS,
    PIECES,
    rewrite_record,
    save_table,
    without_switches,
)

pytestmark = pytest.mark.vectors


@pytest.fixture(autouse=True)
def tokenizers():
    pytest.importorskip("safetensors")
    return pytest.importorskip("tokenizers")


@pytest.fixture
def model(tmp_path):
    save_table(tmp_path)
    crfdm.train(CORPUS, vectors=tmp_path).save(tmp_path / "model.crf")
    return tmp_path / "model.crf"


def pieces_of(tagger, word):
    return [PIECES[piece] for piece in chain_of(tagger).embedder.splitter.split([word]).ids]


def test_a_tokenizer_that_marks_words_itself_gets_no_second_mark(model):
    tagger = crfdm.load(model)
    for copy in (tagger, pickle.loads(pickle.dumps(tagger))):
        assert pieces_of(copy, "ab") == ["▁a", "b"]


def test_a_model_trained_with_the_second_mark_keeps_it(model):
    earlier = without_switches(model)
    crfdm.train(CORPUS, init=earlier).save(model)
    for path in (earlier, model):
        assert pieces_of(crfdm.load(path), "ab") == ["▁", "▁a", "b"]


def test_a_byte_level_tokenizer_gets_the_space_that_starts_a_word(tokenizers):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({"Ġ": 0, "a": 1, "Ġa": 2}, [("Ġ", "a")]))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    assert Subwords(tokenizer.to_str(), None).split(["a"]).ids.tolist() == [2]


def test_a_malformed_switch_is_damage(model):
    with pytest.raises(CrfdmError, match=r"damaged .*omits_space"):
        crfdm.load(rewrite_record(model, lambda record: record | {"omits_space": "no"}))


def test_xlnets_table_is_found(tmp_path):
    rows = save_table(tmp_path, "transformer.word_embedding.weight")
    np.testing.assert_array_equal(read_table(Origin(str(tmp_path)), 1).rows, rows)


@pytest.mark.parametrize("fault", ["missing", "too new", "failing"])
def test_a_librarys_fault_is_not_blamed_on_the_model(model, tokenizers, monkeypatch, fault):
    if fault == "missing":
        monkeypatch.setitem(sys.modules, "tokenizers", None)
        remedy = r"pip install .*\[vectors\]"
    elif fault == "too new":
        monkeypatch.setattr(tokenizers, "__version__", "1.0.1")
        remedy = 'tokenizers 1.0.1; run: pip install "tokenizers<1"'
    else:
        monkeypatch.setattr(tokenizers, "Tokenizer", object)
        remedy = "another version of tokenizers"
    for use in (lambda: crfdm.load(model), lambda: crfdm.train(CORPUS, vectors=model.parent)):
        with pytest.raises(CrfdmError, match=remedy) as caught:
            use()
        assert "damaged" not in str(caught.value)
        assert "fetch" not in str(caught.value)


def test_a_tokenizer_of_an_unknown_kind_points_to_the_library(tmp_path):
    save_table(tmp_path)
    file = tmp_path / "tokenizer.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"normalizer": {"type": "Future"}}))
    with pytest.raises(CrfdmError, match="another version of tokenizers"):
        crfdm.train(CORPUS, vectors=tmp_path)


@pytest.mark.parametrize("name", ["tokenizer.json", "model.safetensors"])
def test_a_file_that_is_cut_short_is_to_be_fetched_again(tmp_path, name):
    save_table(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:40])
    with pytest.raises(CrfdmError, match="fetch it again"):
        crfdm.train(CORPUS, vectors=tmp_path)
