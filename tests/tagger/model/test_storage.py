import copy
import pickle
import struct

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import crfdm
from crfdm import Corpus, CrfdmError
from crfdm.base.container import FORMAT_VERSION, read_container, write_container


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model"
    sentences = [["Ada", "wrote"]] * 5 + [["Bo", "read"]]
    crfdm.train(Corpus.from_sentences(sentences, [["B-PER", "O"]] * 6)).save(path)
    return path


words = st.text("aBé人 \n", min_size=1, max_size=3)
labelled = st.lists(st.tuples(words, st.sampled_from(["O", "B-X", "B-Y"])), min_size=1, max_size=5)


@given(st.lists(labelled, min_size=1, max_size=4), st.lists(st.lists(words, max_size=5), max_size=3))
def test_saving_and_loading_changes_no_answer(tmp_path_factory, sentences, text):
    assume(any(label != "O" for sentence in sentences for _, label in sentence))
    tokens, labels = ([[pair[k] for pair in sentence] for sentence in sentences] for k in (0, 1))
    tagger, folder = (
        crfdm.train(Corpus.from_sentences(tokens, labels), epochs=2),
        tmp_path_factory.mktemp("m"),
    )
    tagger.save(folder / "first")
    loaded = crfdm.load(folder / "first")
    assert loaded.tag(text) == tagger.tag(text)
    assert loaded.marginals(text) == tagger.marginals(text)
    loaded.save(folder / "second")
    assert (folder / "second").read_bytes() == (folder / "first").read_bytes()


def test_a_loaded_model_can_be_copied_and_outlives_its_file(saved, tmp_path):
    (tmp_path / "model").write_bytes(saved.read_bytes())
    tagger = crfdm.load(tmp_path / "model")
    crfdm.train(Corpus.from_sentences([["x"]], [["Q"]])).save(tmp_path / "model")
    for same in (tagger, copy.deepcopy(tagger), pickle.loads(pickle.dumps(tagger))):
        assert same.tag([["Ada", "wrote"]]) == [["B-PER", "O"]]


def test_any_cut_or_flipped_bit_is_refused(saved, tmp_path):
    content = saved.read_bytes()
    places = [*range(32), *range(32, len(content), 211), len(content) - 1]
    flipped = [content[:k] + bytes([content[k] ^ 1 << k % 8]) + content[k + 1 :] for k in places]
    for damaged in [*(content[:k] for k in places), *flipped, content + b"\0"]:
        (tmp_path / "damaged").write_bytes(damaged)
        with pytest.raises(CrfdmError, match="damaged: "):
            crfdm.load(tmp_path / "damaged")


def test_a_newer_format_says_to_upgrade(saved, cli, tmp_path):
    content = saved.read_bytes()
    (tmp_path / "newer").write_bytes(content[:8] + struct.pack("<I", FORMAT_VERSION + 1) + content[12:])
    outcome = cli("tag", "-m", tmp_path / "newer")
    assert outcome.status == 1
    assert "upgrade crfdm" in outcome.err


def setting(name, value):
    return lambda metadata, arrays: arrays[name].fill(value)


def replacing(name, change):
    return lambda metadata, arrays: arrays.update({name: change(arrays[name])})


def check_refused(saved, tmp_path, change):
    container = read_container(saved)
    change(container.metadata, container.arrays)
    write_container(tmp_path / "changed", container.kind, container.metadata, container.arrays)
    with pytest.raises(CrfdmError, match="the model is damaged"):
        crfdm.load(tmp_path / "changed")


@pytest.mark.parametrize(
    "change",
    [
        setting("weights.unary", np.nan),
        replacing("weights.unary", lambda table: table[:-1]),
        replacing("weights.unary", lambda table: table.astype(float)),
    ],
)
def test_inconsistent_exact_weights_are_refused(tmp_path, change):
    crfdm.train(Corpus.from_sentences([["a", "b"]], [["P", "Q"]]), algorithm="ap").save(tmp_path / "exact")
    check_refused(tmp_path / "exact", tmp_path, change)


@pytest.mark.parametrize(
    "change",
    [
        setting("weights.transition", np.inf),
        setting("unary.starts", 0),
        setting("unary.names", ord("U")),
        setting("unary.fingerprints", 7),
        replacing("unary.fingerprints", lambda prints: prints[:-1]),
        replacing("packed.full", lambda table: table[:-1]),
        replacing("packed.full", lambda table: table[:, :-1]),
        replacing("packed.full", lambda table: table.astype(float)),
        replacing("packed.parts", lambda table: np.ones((len(table), 1), bool)),
        *(
            lambda metadata, arrays, step=step: metadata.update(weight_step=step)
            for step in (0, np.nan, 1e30)
        ),
        lambda metadata, arrays: arrays.pop("weights.pair"),
        lambda metadata, arrays: metadata["labels"]["states"].pop(),
        lambda metadata, arrays: metadata["features"]["lines"].append('U%lexicon[0,0,"/etc/passwd"]'),
        lambda metadata, arrays: metadata["features"]["lines"].append("U%x[0,*]"),
        lambda metadata, arrays: metadata["layout"].update(columns=[-1]),
        lambda metadata, arrays: metadata.update(temperature=0),
        lambda metadata, arrays: metadata.update(tokenizer=None),
    ],
)
def test_inconsistent_content_under_a_valid_checksum_is_refused(saved, tmp_path, change):
    check_refused(saved, tmp_path, change)


def test_attributes_whose_weights_stayed_zero_are_left_out():
    corpus = Corpus.from_sentences([["a"], ["b"], ["unlabelled"]], [["P"], ["Q"], ["?"]])
    names = crfdm.train(corpus, names="all")._model.featurizer.unary.names.to_list()
    assert "Uw:a" in names
    assert "Uw:unlabelled" not in names
