"""The protocol, against llama.cpp's server with a chat model that is too small to label well."""

import json
import logging
import re
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

import crfdm
from crfdm.data.labels.schemes import IOB2
from crfdm.tagger.training.asking.llm import client
from crfdm.tagger.training.asking.llm.teacher import LanguageModel
from crfdm.tagger.training.asking.questions import as_questions
from crfdm.tagger.training.training_data import LabelledText
from tests.tagger.training.semi.weak.stories import stories

pytestmark = pytest.mark.llama

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "sk-test-4f9a1c77e0b25d"
TYPES = {"PER": "a person", "LOC": "a town"}
QUESTION = as_questions(crfdm.Corpus.from_sentences([["Maria", "said", "that", "it", "was", "late"]]))


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    """llama.cpp reads only its own format."""
    gguf, hub, safetensors = map(pytest.importorskip, ("gguf", "huggingface_hub", "safetensors"))
    folder = Path(hub.snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"]))
    config, tokenizer = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "tokenizer")
    )
    path = tmp_path_factory.mktemp("llama") / "model.gguf"
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    vocabulary, special = tokenizer["model"]["vocab"], {one["id"] for one in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    kinds = gguf.TokenType
    writer.add_token_types(
        [kinds.CONTROL if one in special else kinds.NORMAL for one in range(len(vocabulary))]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in safetensors.deserialize((folder / "model.safetensors").read_bytes()):
        assert tensor["dtype"] == "BF16"  # which is the upper half of a float32
        weights = (
            (np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4").reshape(tensor["shape"])
        )
        if re.search("[qk]_proj", name):  # llama.cpp rotates neighbouring rows, and not a head's two halves.
            weights = (
                weights.reshape(-1, 2, head // 2, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
            )
        writer.add_tensor(
            names.get_name(name, (".weight",)), weights.astype("<f2") if weights.ndim > 1 else weights
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.fixture(scope="module")
def port(model_file):
    if not shutil.which("llama-server"):
        pytest.skip("llama-server is not on the PATH")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --api-key {KEY} --offline --threads 1".split()
    with subprocess.Popen(["llama-server", "-m", model_file, *flags], stderr=subprocess.PIPE) as server:
        try:
            assert any(b"server is listening" in line for line in server.stderr)
            threading.Thread(target=server.stderr.read, daemon=True).start()
            yield port
        finally:
            server.kill()


@pytest.fixture
def teacher(port, own_ports, monkeypatch):
    """teacher(N) gets replies of at most N tokens."""
    own_ports.add(port)

    def make(reply_tokens, key=KEY):
        monkeypatch.setenv("OPENAI_API_KEY", key)
        monkeypatch.setattr(client, "REPLY_TOKENS", reply_tokens)
        made = LanguageModel(MODEL, client.Address.named(f"http://127.0.0.1:{port}/v1"), TYPES)
        made.prepare(LabelledText("examples", stories(30), IOB2))
        return made

    return make


def test_a_reply_follows_the_schema_and_is_aligned(teacher, caplog):
    caplog.set_level(logging.INFO, "crfdm")
    model = teacher(200)
    ((_, labels),) = model.answers(QUESTION)
    model.report()
    assert labels is not None and labels[0] in ("B-PER", "B-LOC"), caplog.text
    assert re.search(r"sent 1 request; the server counted \d{3} tokens of prompts and \d+ of", caplog.text)


def test_a_reply_that_is_cut_off_is_no_answer(teacher, caplog):
    caplog.set_level(logging.INFO, "crfdm")
    model = teacher(3)
    assert list(model.answers(QUESTION)) == [(0, None)]
    model.report()
    assert "1 sentence got no answer: the reply was cut off" in caplog.text


def test_a_wrong_key_stops_the_run(teacher):
    with pytest.raises(crfdm.CrfdmError, match="wants another key"):
        list(teacher(200, "another").answers(QUESTION))
