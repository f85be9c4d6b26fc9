"""The formats with a sentence on each line: `seq.in` with `seq.out`, and spaCy's IOB."""

from pathlib import Path

import pytest

import crfdm
from crfdm import CrfdmError


@pytest.fixture(autouse=True)
def _pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("seq.in").write_text("fly to  oslo \n\nstop\n")
    Path("seq.out").write_text("O O B-city\n\nO")
    Path("label").write_text("flight\n\nstop\n")


@pytest.mark.parametrize("paths", ["seq.in", "seq.out", ["seq.in", "seq.out"], "."])
def test_a_pair_is_read_once_however_it_is_named(paths):
    corpus = crfdm.read(paths)
    assert (corpus.tokens, corpus.labels) == (
        [["fly", "to", "oslo"], ["stop"]],
        [["O", "O", "B-city"], ["O"]],
    )


@pytest.mark.parametrize(
    ("tags", "message"),
    [("O O\n\nO\n", ":1: 3 tokens, but .* 2 labels"), ("O O B-city\n", ":3: 1 token, but .* 0 labels")],
)
def test_a_pair_must_agree_line_by_line(tags, message):
    Path("seq.out").write_text(tags)
    with pytest.raises(CrfdmError, match=message):
        crfdm.read("seq.in")


def test_only_text_to_tag_may_lack_its_labels():
    Path("seq.out").unlink()
    assert len(crfdm.read("seq.in", labeled=False)) == 2
    with pytest.raises(CrfdmError, match=r"needs seq\.out beside this file"):
        crfdm.read("seq.in")


def test_an_iob_token_may_have_a_part_of_speech_and_bars_of_its_own():
    Path("a.iob").write_text("Ada|NNP|B-PER ||SYM|O\na|b|NN|O\n")
    corpus = crfdm.read("a.iob")
    assert [column.strings() for column in corpus.columns] == [["Ada", "|", "a|b"], ["NNP", "SYM", "NN"]]
    assert corpus.labels == [["B-PER", "O"], ["O"]]


@pytest.mark.parametrize(
    ("line", "message"), [("We|O sang", "'sang' is not written as word"), ("We|PRP|O", "write these alike")]
)
def test_an_iob_token_of_another_form_is_named(line, message):
    Path("a.iob").write_text(f"Ada|B-PER left|O\n{line}\n")
    with pytest.raises(CrfdmError, match=f":2: .*{message}"):
        crfdm.read("a.iob")
