import re

import pytest

import crfdm
from crfdm.tagger.files import streaming
from tests.pages import Page


@pytest.fixture(scope="module")
def tagger():
    return crfdm.train(crfdm.Corpus.from_sentences([["to", "Oslo"]] * 20, [["O", "B-LOC"]] * 20))


def tagged(text, *spans):
    entities = [crfdm.Entity(start, end, text[start:end], label, 0.5) for start, end, label in spans]
    return crfdm.TaggedText(text, entities, [], [])


@pytest.mark.parametrize("fragment", [False, True])
def test_the_text_is_unchanged_and_labels_and_confidence_are_text(fragment):
    text = "Oslo\r\n\u2067שלום\u2069\x0c\x1b\x85 a\rb &#13; \\r <i>"
    page = Page(tagged(text, (0, 4, "LOC")).to_html(fragment=fragment))
    assert page.texts("div" if fragment else "p") == [text]
    assert page.texts("small")[0].split() == ["LOC", "0.50"]


def test_what_html_cannot_hold_becomes_the_replacement_character():
    assert Page(tagged("a\0b\ud83d").to_html()).texts("p") == ["a\ufffdb\ufffd"]


def test_eighteen_labels_all_look_different():
    page = Page(tagged("x" * 18, *((n, n + 1, f"type{n}") for n in range(18))).to_html())
    assert len({mark.get("style") for mark in page.find("mark")}) == 18


@pytest.mark.parametrize("mode", [{"text": True}, {"documents": True}])
def test_each_file_is_named_once_above_its_text(tagger, tmp_path, monkeypatch, mode):
    monkeypatch.setattr(streaming, "BLOCK_BYTES", 1)
    counts = {"a.txt": 1, "b&.txt": 3_000, "c.txt": 2}
    (tmp_path / "in").mkdir()
    for name, count in counts.items():
        (tmp_path / "in" / name).write_text("to Oslo .\n" * count)
    tagger.tag_file(tmp_path / "in", tmp_path / "page.html", **mode)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert Page(page).texts("h2") == [str(tmp_path / "in" / name) for name in counts]
    assert [part.count("Oslo") for part in re.split("<h2>", page)[1:]] == list(counts.values())
