import json
import pickle
import subprocess
import sys
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crfdm
from crfdm.base.container import read_container, write_container
from crfdm.base.errors import CrfdmError
from crfdm.tagger.features.pretrained.hub import Origin, locate
from crfdm.tagger.features.pretrained.static import StaticEmbedder
from crfdm.tagger.features.pretrained.vector_tables import read_table
from crfdm.tagger.tagger import chain_of
from tests.tagger.features.pretrained.conftest import MINILM

CLUSTERS = {
    "B-CITY": ["lima", "oslo", "kyiv", "bern", "riga", "doha"],
    "B-FOOD": ["tofu", "kale", "pear", "figs", "rice", "naan"],
    "O": ["that", "them", "this", "much", "more", "some"],
}
UNSEEN = [["see", words[-1], "now"] for words in CLUSTERS.values()]
EXPECTED = [["O", label, "O"] for label in CLUSTERS]


def corpus_of(*labels):
    """Neither context nor spelling gives the label away."""
    pairs = [(word, label) for label in labels for word in CLUSTERS[label][:-1]] * 4
    return crfdm.Corpus.from_sentences(
        [["see", word, "now"] for word, _ in pairs], [["O", label, "O"] for _, label in pairs]
    )


@pytest.fixture
def table(tmp_path):
    noise = np.random.default_rng(0)
    rows = [
        f"{word} " + " ".join(f"{x:.3f}" for x in np.repeat(np.eye(3)[k], 20) + noise.normal(0, 0.1, 60))
        for k, words in enumerate(CLUSTERS.values())
        for word in words
    ]
    (tmp_path / "words.txt").write_text("\n".join(rows))
    return tmp_path / "words.txt"


@pytest.fixture
def model(table, tmp_path):
    crfdm.train(corpus_of(*CLUSTERS), vectors=table).save(tmp_path / "model.crf")
    return tmp_path / "model.crf"


def test_a_saved_model_knows_unseen_words_without_the_file(model, table):
    table.unlink()
    tagger = crfdm.load(model)
    assert tagger.tag(UNSEEN) == pickle.loads(pickle.dumps(tagger)).tag(UNSEEN) == EXPECTED
    assert crfdm.train(corpus_of(*CLUSTERS)).tag(UNSEEN) != EXPECTED


def test_the_same_run_gives_the_same_bytes(model, table, tmp_path):
    crfdm.train(corpus_of(*CLUSTERS), vectors=table).save(tmp_path / "again.crf")
    crfdm.load(model).save(tmp_path / "copy.crf")
    assert model.read_bytes() == (tmp_path / "again.crf").read_bytes() == (tmp_path / "copy.crf").read_bytes()


def check_folding(embedder, sentences):
    corpus = crfdm.Corpus.from_sentences(sentences)
    for seed in (0, 1):
        weights = np.random.default_rng(seed).normal(size=(embedder.width, 16)).astype(np.float32)
        expected = embedder.vectors(corpus).astype(float) @ weights
        np.testing.assert_allclose(embedder.scores(corpus, weights), expected, rtol=1e-4, atol=5e-4)


def test_folded_rows_score_as_the_vectors_do(table):
    embedder = StaticEmbedder.fit(str(table), 100, corpus_of(*CLUSTERS))
    check_folding(embedder, [["lima"], [], ["Oslo", "unlisted", "pear", "that", "naan", "bern"], ["figs"]])
    check_folding(embedder, [["unlisted"]])


def test_words_past_the_limit_score_zero_and_neighbours_stop_at_the_sentence(table):
    embedder = StaticEmbedder.fit(str(table), 12, corpus_of(*CLUSTERS))
    vectors = embedder.vectors(crfdm.Corpus.from_sentences([["lima"], ["that"], ["tofu"]]))
    assert vectors.any(axis=1).tolist() == [True, False, True]


def test_init_learns_a_new_label_from_a_table_that_has_moved(table, tmp_path):
    crfdm.train(corpus_of("B-CITY", "O"), vectors=table).save(tmp_path / "first.crf")
    more = corpus_of(*CLUSTERS)
    assert crfdm.train(more, init=tmp_path / "first.crf").tag(UNSEEN) == EXPECTED
    moved = table.rename(tmp_path / "moved.txt")
    with pytest.raises(CrfdmError, match=r"words.txt: no such file; .* `vectors`"):
        crfdm.train(more, init=tmp_path / "first.crf")
    assert crfdm.train(more, init=tmp_path / "first.crf", vectors=moved).tag(UNSEEN) == EXPECTED
    moved.write_text(moved.read_text().replace("lima 1", "lima 2"))
    with pytest.raises(CrfdmError, match="other weights"):
        crfdm.train(more, init=tmp_path / "first.crf", vectors=moved)


def test_init_adds_vectors_to_a_plain_model(table):
    corpus = corpus_of(*CLUSTERS)
    assert crfdm.train(corpus, init=crfdm.train(corpus, epochs=1), vectors=table).tag(UNSEEN) == EXPECTED


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vectors": "a.txt", "encoder": "b"}, "cannot be combined"),
        ({"vectors": "a.txt", "layer": 3}, "`layer` applies to `encoder`"),
        ({"encoder": "b", "max_words": 3}, "`max_words` applies"),
        ({"max_words": 3}, "`max_words` applies"),
        ({"vectors": "a.txt", "max_words": 0}, "max_words must be"),
        ({"vectors": "glove.6B.50d.txt"}, "no such file"),
        ({"vectors": {"word": [1.0]}}, "name or a path"),
    ],
)
def test_options_that_cannot_work_are_named(options, message):
    with pytest.raises(CrfdmError, match=message):
        crfdm.train(corpus_of("O"), **options)


def test_a_table_of_another_language_is_refused(table):
    with pytest.raises(CrfdmError, match="none of the training words"):
        crfdm.train(crfdm.Corpus.from_sentences([["東京"]], [["B-LOC"]]), vectors=table)


def test_commands_refuse_what_such_a_model_cannot_do(cli, model, tmp_path):
    exported = cli("export", model, "-o", tmp_path / "out.txt")
    tagged = cli("tag", "-m", model, "--encoder", tmp_path, stdin="lima\n")
    assert (exported.status, tagged.status) == (1, 1)
    assert "--vectors" in exported.err
    assert "trained with no encoder" in tagged.err


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("pretrained.scores", lambda rows: rows[:-1]),
        ("pretrained.scores", lambda rows: rows[:, :2]),
        ("pretrained.scores", lambda rows: rows * np.nan),
        ("pretrained.splitter", lambda text: np.append(text, np.uint8([10, 97]))),
        ("pretrained.components", lambda matrix: matrix[:, 1:]),
        ("pretrained.mean", lambda mean: mean[1:]),
    ],
)
def test_damage_under_a_valid_checksum_is_refused(model, name, change):
    old = read_container(model)
    write_container(model, old.kind, old.metadata, old.arrays | {name: change(old.arrays[name])})
    with pytest.raises(CrfdmError, match="damaged"):
        crfdm.load(model)


@pytest.mark.parametrize(("option", "module"), [("vectors", "tokenizers"), ("encoder", "torch")])
def test_a_missing_extra_gives_its_install_command(monkeypatch, option, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(CrfdmError, match=rf"pip install .*\[{option}\]"):
        crfdm.train(corpus_of("O"), **{option: MINILM})


@pytest.mark.slow
@pytest.mark.vectors
def test_a_downloaded_model_is_found_by_its_name_with_no_network(minilm, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert locate(Origin(MINILM), "vectors")[0] == minilm


@pytest.mark.slow
@pytest.mark.vectors
def test_a_word_is_the_mean_of_its_subwords_rows(minilm):
    from safetensors.numpy import load_file

    rows = load_file(minilm / "model.safetensors")["embeddings.word_embeddings.weight"]
    vocabulary = (minilm / "vocab.txt").read_text("utf-8").split("\n")
    corpus = crfdm.Corpus.from_sentences([["Embeddings", "in", "Oslo", "in"]])
    pieces = [["em", "##bed", "##ding", "##s"], ["in"], ["oslo"], ["in"]]
    means = np.array([rows[[vocabulary.index(piece) for piece in word]].mean(0) for word in pieces])
    embedder = StaticEmbedder.fit(str(minilm), 1, corpus)
    varying = means.std(0) > 0.1 * means.std(0).mean()
    expected = (means - means.mean(0)) / means.std(0)
    np.testing.assert_allclose(embedder.vectors(corpus)[:, :384][:, varying], expected[:, varying], atol=1e-4)
    check_folding(embedder, [["\u200b"], ["Zbigniew", "", "a-" * 999, "[SEP]", "10 000", "東京"]])
    with pytest.raises(CrfdmError, match="`max_words` applies to a file"):
        crfdm.train(corpus_of("O"), vectors=minilm, max_words=9)


@pytest.mark.slow
@pytest.mark.vectors
def test_words_are_split_as_the_tokenizer_splits_them(minilm):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(minilm / "tokenizer.json"))
    tokenizer.no_padding()
    subwords = read_table(Origin(str(minilm)), 1).splitter

    @given(
        st.lists(
            st.text(max_size=8) | st.text("aZ9é-東 ", max_size=8) | st.text("aZ9_$/ \t", max_size=8),
            max_size=20,
        )
    )
    def check(words):
        ids, offsets = subwords.split(words)
        composed = (unicodedata.normalize("NFC", word) for word in words)
        expected = [tokenizer.encode(word, add_special_tokens=False).ids for word in composed]
        assert [ids[start:end].tolist() for start, end in pairwise(offsets)] == expected

    check()


@pytest.mark.slow
@pytest.mark.vectors
def test_a_table_in_bfloat16_is_read(minilm, tmp_path):
    halves = np.zeros((30522, 2), "<u2")
    halves[7] = 0x3FC0, 0xC000
    entry = {"dtype": "BF16", "shape": halves.shape, "data_offsets": [0, halves.nbytes]}
    header = json.dumps({"model.embed_tokens.weight": entry}).encode()
    (tmp_path / "model.safetensors").write_bytes(
        len(header).to_bytes(8, "little") + header + halves.tobytes()
    )
    (tmp_path / "tokenizer.json").write_bytes((minilm / "tokenizer.json").read_bytes())
    assert read_table(Origin(str(tmp_path)), 1).rows[7].tolist() == [1.5, -2]


@pytest.mark.slow
@pytest.mark.vectors
def test_a_hub_models_table_tags_with_the_tokenizer_alone(minilm, tmp_path):
    tagger = crfdm.train(corpus_of(*CLUSTERS), vectors=MINILM)
    assert chain_of(tagger).embedder.origin.revision == minilm.name
    tagger.save(tmp_path / "model.crf")
    script = (
        "import sys; sys.modules.update(torch=None, transformers=None, huggingface_hub=None); import crfdm;"
        "print(crfdm.load(sys.argv[1]).tag([['see', 'Helsinki', 'now']]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model.crf"], text=True)
    assert printed == "[['O', 'B-CITY', 'O']]\n"
