import pickle
from contextlib import closing

import numpy as np
import pytest

import crfdm
from crfdm.base.errors import CrfdmError
from crfdm.tagger.features.pretrained.encoder import Encoder
from crfdm.tagger.features.pretrained.hub import Origin
from crfdm.tagger.features.pretrained.vector_cache import VectorCache
from crfdm.tagger.tagger import chain_of
from tests.tagger.features.pretrained.test_encoder import encoded
from tests.tagger.features.pretrained.tiny_models import (
    CORPUS,
    PIECES,
    self_marking_tokenizer,
    without_switches,
)

pytestmark = [pytest.mark.slow, pytest.mark.encoder]

SIZES = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 16}
IDS = {"vocab_size": len(PIECES), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
FAMILIES = {
    "bert": {},
    "gpt2": {},
    "llama": {"num_key_value_heads": 2},
    "longformer": {"attention_window": [4, 4, 4]},
    "megatron-bert": {},
    "modernbert": {"cls_token_id": 0, "sep_token_id": 2},
}
SENTENCE = ["b", "a"]


@pytest.fixture
def save_encoder(transformers, tmp_path):
    def save(family):
        transformers.set_seed(0)
        config = transformers.AutoConfig.for_model(family, **SIZES, **IDS, **FAMILIES[family])
        whole = transformers.AutoModel.from_config(config).eval()
        whole.save_pretrained(tmp_path)
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_object=self_marking_tokenizer(), pad_token="<pad>"
        )
        tokenizer.save_pretrained(tmp_path)
        return whole

    return save


def states_of(model, pieces, layer):
    import torch

    ids = torch.tensor([[PIECES.index(piece) for piece in pieces]])
    return model(input_ids=ids, output_hidden_states=True).hidden_states[layer][0].detach().numpy()


def assert_gives(encoder, expected, cache=None):
    np.testing.assert_allclose(encoded(encoder, [SENTENCE], cache), expected, rtol=1e-3, atol=1e-5)


def encoder_of(tagger):
    return chain_of(tagger).embedder.with_encoder().encoder


@pytest.mark.parametrize("family", FAMILIES)
def test_every_layer_is_that_of_the_whole_model(save_encoder, tmp_path, family):
    whole = save_encoder(family)
    for layer in range(4):
        assert_gives(Encoder(Origin(str(tmp_path)), layer, None), states_of(whole, ["▁b", "▁a"], layer))


def test_a_saved_model_reads_as_it_did_in_training(save_encoder, tmp_path):
    expected = states_of(save_encoder("gpt2"), ["▁b", "▁a"], 2)
    tagger = crfdm.train(CORPUS, encoder=tmp_path)
    tagger.save(tmp_path / "model.crf")
    for copy in (crfdm.load(tmp_path / "model.crf"), pickle.loads(pickle.dumps(tagger))):
        assert_gives(encoder_of(copy), expected)


def test_a_model_trained_on_the_final_norm_and_the_second_mark_keeps_them(
    save_encoder, transformers, tmp_path
):
    save_encoder("gpt2")
    cut = transformers.AutoModel.from_pretrained(tmp_path, n_layer=2)
    expected = states_of(cut, ["▁", "▁b", "▁", "▁a"], 2).reshape(2, 2, -1).mean(1)
    crfdm.train(CORPUS, encoder=tmp_path).save(tmp_path / "model.crf")
    earlier = without_switches(tmp_path / "model.crf")
    crfdm.train(CORPUS, init=earlier).save(tmp_path / "later.crf")
    for path in (earlier, tmp_path / "later.crf"):
        assert_gives(encoder_of(crfdm.load(path)), expected)


def test_the_cache_keeps_states_with_and_without_the_final_norm_apart(save_encoder, tmp_path):
    expected = states_of(save_encoder("gpt2"), ["▁b", "▁a"], 2)
    plain = Encoder(Origin(str(tmp_path)), 2, None)
    normed = Encoder(plain.origin, 2, None, plain.reading._replace(runs_next_layer=False))
    with closing(VectorCache()) as cache:
        assert not np.allclose(encoded(normed, [SENTENCE], cache), expected, atol=0.1)
        assert_gives(plain, expected, cache)


def test_a_tokenizer_written_in_python_is_named_as_the_cause(save_encoder, transformers, tmp_path):
    save_encoder("bert")
    (tmp_path / "tokenizer.json").unlink()
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\n")
    tokenizer = transformers.BertJapaneseTokenizer(str(tmp_path / "vocab.txt"), word_tokenizer_type="basic")
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(CrfdmError, match="BertJapaneseTokenizer, which is written in Python"):
        Encoder(Origin(str(tmp_path)), None, None)


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (ImportError("no fugashi"), "install the package"),
        (TypeError("odd"), "another version of transformers"),
    ],
)
def test_a_fault_in_transformers_is_not_blamed_on_the_model(
    save_encoder, transformers, tmp_path, monkeypatch, error, remedy
):
    def fail(*_, **__):
        raise error

    save_encoder("bert")
    monkeypatch.setattr(transformers.AutoTokenizer, "from_pretrained", fail)
    with pytest.raises(CrfdmError, match=rf"transformers \d.*\({error}\); .*{remedy}"):
        Encoder(Origin(str(tmp_path)), None, None)
