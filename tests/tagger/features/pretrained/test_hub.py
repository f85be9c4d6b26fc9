"""The real client of the hub, against a small hub on the loopback address."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

import crfdm
from crfdm.base.errors import CrfdmError
from crfdm.tagger.features.pretrained.hub import Origin, locate
from crfdm.tagger.features.pretrained.vector_tables import read_table
from tests.tagger.features.pretrained.tiny_models import CORPUS, PIECES, self_marking_tokenizer

client = pytest.importorskip("huggingface_hub")
save = pytest.importorskip("safetensors.numpy").save
pytest.importorskip("tokenizers")
pytestmark = pytest.mark.vectors

NAME, COMMIT = "own/model", "c0ffee" + "0" * 34
ROWS = np.random.default_rng(0).normal(size=(len(PIECES), 4)).astype(np.float32)
SHARDS = [f"model-0000{number}-of-00002.safetensors" for number in (1, 2)]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(path)
        if NAME not in path:
            self.answer(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif "/revision/" in path and not path.endswith(COMMIT):
            self.answer(404, b"", {"X-Error-Code": "RevisionNotFound"})
        elif path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in hub.files]
            self.answer(200, json.dumps({"id": NAME, "sha": COMMIT, "siblings": siblings}).encode(), {})
        elif hub.is_gated:
            self.answer(403, b"", {"X-Error-Code": "GatedRepo"})
        else:
            content = hub.files[path.split("/", 5)[5]]
            self.answer(200, content, {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha1(content).hexdigest()})

    do_HEAD = do_GET

    def answer(self, status, content, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.is_gated = static_model(), [], False
        address = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "constants.ENDPOINT": address,
            "constants.HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "constants.HF_HUB_CACHE": str(tmp_path / "hub"),
            "constants.HF_HUB_OFFLINE": False,
            "constants.HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "constants.HF_HUB_DISABLE_TELEMETRY": True,
            "hf_api.api.endpoint": address,
            "utils._cache_assets.HF_ASSETS_CACHE": str(tmp_path / "assets"),
        }.items():
            monkeypatch.setattr(f"huggingface_hub.{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        client.close_session()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
        client.close_session()


def static_model(tensors=None, added=(), special=()):
    tokenizer = self_marking_tokenizer()
    tokenizer.add_tokens(list(added))
    tokenizer.add_special_tokens(list(special))
    weights = save(tensors or {"embeddings": ROWS})
    return {"tokenizer.json": tokenizer.to_str().encode(), "model.safetensors": weights}


def in_shards():
    weights = dict(zip(SHARDS, (save({"other": ROWS + 1}), save({"embeddings": ROWS})), strict=True))
    return {"tokenizer.json": static_model()["tokenizer.json"], "config.json": b"{}", **weights}


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return Origin(str(folder))


def cache_only(*names):
    shutil.rmtree(client.constants.HF_HUB_CACHE, ignore_errors=True)
    for name in names:
        client.hf_hub_download(NAME, name)


def go_offline(monkeypatch):
    monkeypatch.setattr(client.constants, "HF_HUB_OFFLINE", True)


def test_only_safe_files_are_fetched_and_the_weights_come_last(hub):
    hub.files |= dict.fromkeys(
        ["pytorch_model.bin", "run.py", "onnx/x.model", "0_Old/model.safetensors"], b""
    )
    locate(Origin(NAME), "vectors")
    assert [*dict.fromkeys(Path(path).name for path in hub.requests[1:])] == [*static_model()]
    del hub.files["model.safetensors"], hub.files["0_Old/model.safetensors"]
    with pytest.raises(CrfdmError, match=r"it has no model\.safetensors"):
        locate(Origin(NAME), "vectors")


@pytest.mark.parametrize("is_listed", [False, True])
@pytest.mark.parametrize("absent", ["tokenizer.json", "config.json", *SHARDS])
def test_what_the_cache_lacks_is_fetched_and_then_nothing_is_asked(hub, absent, is_listed):
    hub.files = in_shards()
    if is_listed:
        locate(Origin(NAME), "vectors")
    cache_only(*hub.files.keys() - {absent})
    folder, origin = locate(Origin(NAME, COMMIT), "vectors")
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == hub.files
    hub.requests.clear()
    assert np.array_equal(read_table(origin, 1).rows, ROWS)
    assert hub.requests == []


@pytest.mark.parametrize("revision", [None, COMMIT])
@pytest.mark.parametrize(
    ("cached", "cause"),
    [
        ([], "it is not on this machine"),
        (["tokenizer.json"], "lacks its weights"),
        (SHARDS, "lacks its tokenizer"),
        (["tokenizer.json", SHARDS[0]], f"lacks {SHARDS[1]}"),
    ],
)
def test_with_no_network_the_missing_part_is_named(hub, monkeypatch, revision, cached, cause):
    hub.files = in_shards()
    cache_only(*cached)
    go_offline(monkeypatch)
    with pytest.raises(CrfdmError, match=f"{cause}, .*offline.* the network"):
        locate(Origin(NAME, revision), "vectors")


@pytest.mark.parametrize("revision", [None, COMMIT])
def test_another_programs_whole_copy_needs_no_network(hub, monkeypatch, revision):
    cache_only(*hub.files)
    go_offline(monkeypatch)
    assert read_table(Origin(NAME, revision), 1).origin[:2] == (NAME, COMMIT)


@pytest.mark.parametrize(
    ("origin", "cause"),
    [
        (Origin(NAME), "is gated; ask for access"),
        (Origin("own/typo"), "no such model"),
        (Origin("not/a/name", COMMIT), "no such model"),
        (Origin(NAME, "b" * 40), "no longer has the commit bbb"),
    ],
)
def test_a_refusal_of_the_hub_gets_its_own_cause(hub, origin, cause):
    hub.is_gated = True
    with pytest.raises(CrfdmError, match=cause):
        locate(origin, "vectors")


def test_a_static_model_may_lie_in_a_subfolder(hub, tmp_path, monkeypatch):
    files = static_model({"embedding.weight": ROWS})
    hub.files = {"modules.json": b"[]"} | {f"0_StaticEmbedding/{name}": files[name] for name in files}
    fetched = read_table(Origin(NAME), 1)
    assert fetched.origin[:2] == (NAME, COMMIT)
    go_offline(monkeypatch)
    for origin in (fetched.origin, Origin(NAME), written(tmp_path, hub.files)):
        assert np.array_equal(read_table(origin, 1).rows, ROWS)


BYTES, CLUSTERS, LENGTHS = (
    (ROWS * 40).astype(np.int8),
    np.arange(len(ROWS)) % 3,
    np.arange(1.0, len(ROWS) + 1),
)


@pytest.mark.parametrize(
    ("tensors", "expected"),
    [
        ({"embeddings": BYTES}, BYTES),
        ({"embeddings": ROWS[:3], "mapping": CLUSTERS}, ROWS[CLUSTERS]),
        ({"embeddings": BYTES[:3], "mapping": CLUSTERS, "weights": LENGTHS}, (BYTES[CLUSTERS].T * LENGTHS).T),
    ],
)
def test_quantised_static_models_are_read(tmp_path, tensors, expected):
    assert np.array_equal(read_table(written(tmp_path, static_model(tensors)), 1).rows, expected)


@pytest.mark.parametrize("kind", ["added", "special"])
def test_a_token_with_no_vector_is_split_as_any_word(tmp_path, kind):
    plain = crfdm.train(CORPUS, vectors=written(tmp_path / "plain", static_model()).name)
    spare = crfdm.train(CORPUS, vectors=written(tmp_path / "spare", static_model(**{kind: ["ab"]})).name)
    spare.save(tmp_path / "model.crf")
    assert crfdm.load(tmp_path / "model.crf").marginals([["ab", "b"]]) == plain.marginals([["ab", "b"]])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (static_model({"embeddings": ROWS[:5]}), "has 8 subwords, but its table has 5 vectors"),
        (static_model({"embeddings": ROWS * np.inf}), "not finite"),
        (static_model({"embed_tokens.weight": BYTES}), "quantised, as I8"),
        (static_model({"embeddings": BYTES.view(np.uint8)}), "quantised, as U8"),
        (static_model({"other": ROWS}), "no table"),
        ({name: content for name, content in in_shards().items() if name != SHARDS[0]}, f"lacks {SHARDS[0]}"),
    ],
)
def test_a_folder_that_cannot_be_used_gets_its_own_cause(tmp_path, files, cause):
    with pytest.raises(CrfdmError, match=cause):
        read_table(written(tmp_path, files), 1)


@pytest.mark.encoder
def test_an_encoder_with_a_spare_token_tags_from_a_cache_of_its_weights_alone(hub, transformers, tmp_path):
    pieces = ["[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "##b", "[PAD]"]
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(
        tmp_path / "bert"
    )
    tokenizer = transformers.BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})
    tokenizer.add_special_tokens({"pad_token": "<spare>"})
    tokenizer.save_pretrained(tmp_path / "bert")
    hub.files = {file.name: file.read_bytes() for file in (tmp_path / "bert").iterdir()}
    tagger, sentences = crfdm.train(CORPUS, encoder=NAME), [["a", "<spare>", "b"], ["b"]]
    tagger.save(tmp_path / "model.crf")
    cache_only("config.json", "model.safetensors")
    assert crfdm.load(tmp_path / "model.crf").marginals(sentences) == tagger.marginals(sentences)
