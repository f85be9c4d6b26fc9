"""Pretrained models with random weights and a few words, and what the tests of them share."""

import numpy as np

import crfdm
from crfdm.base.container import read_container, write_container

CORPUS = crfdm.Corpus.from_sentences([["a", "b", "ab"], ["b", "a"]], [["O", "B-X", "O"], ["B-X", "O"]])
PIECES = ["<s>", "<pad>", "</s>", "▁", "a", "b", "▁a", "▁b"]


def self_marking_tokenizer():
    """It puts its own mark before any text, as Llama 2's does."""
    from tokenizers import Tokenizer, models, normalizers

    ids = {piece: number for number, piece in enumerate(PIECES)}
    tokenizer = Tokenizer(models.BPE(ids, [("▁", "a"), ("▁", "b")]))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    return tokenizer


def save_table(folder, name="embed_tokens.weight"):
    from safetensors.numpy import save_file

    self_marking_tokenizer().save(str(folder / "tokenizer.json"))
    rows = np.random.default_rng(0).normal(size=(len(PIECES), 4)).astype(np.float32)
    save_file({name: rows}, folder / "model.safetensors")
    return rows


def rewrite_record(path, change):
    """Change what a model file says of its embedder."""
    old = read_container(path)
    metadata = old.metadata | {"embedder": change(old.metadata["embedder"])}
    write_container(changed := path.with_name("changed.crf"), old.kind, metadata, old.arrays)
    return changed


def without_switches(path):
    """The model as version 0.1.0 records it."""
    keys = ("kind", "origin", "splitter", "layer")
    return rewrite_record(path, lambda record: {key: record[key] for key in keys if key in record})
