"""Whole files and whole records, from `train` through `tag` to `eval`."""

import gzip
import io
import json
import re
import shutil
import tracemalloc
from itertools import product
from pathlib import Path

import pytest

import crfdm
from crfdm.base import limits
from crfdm.tagger.files import streaming
from crfdm.tagger.tagger import chain_of

LETTER = "Marie\nCurie was born in Warsaw. The United\nNations has its headquarters in\n  New York.\n"
NAMES = ["Marie Curie", "Warsaw", "United Nations", "New York"]


@pytest.fixture(scope="module")
def model(demo_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "ner.crf"
    crfdm.train(crfdm.read(demo_folder / "train.conll")).save(path)
    return path


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in/more").mkdir(parents=True)


@pytest.fixture
def scores(cli):
    return lambda *words: json.loads(cli("eval", "--json", *words).out)


@pytest.fixture
def citations(tmp_path):
    """Most of the journals' names hold what looks like the end of a sentence."""
    lines = []
    for author, year, journal in product(
        ["Lee, A.", "Kim, B.", "Diaz, C."], ["1999", "2009"], ["Phys. Rev. Lett.", "Nat. Comm.", "Science"]
    ):
        text = f"{author} ({year}). Neural tagging. {journal}, 52, 280-429."
        fields = {"author": author, "year": year, "title": "Neural tagging", "journal": journal}
        spans = [[text.index(part), text.index(part) + len(part), name] for name, part in fields.items()]
        lines.append(json.dumps({"text": text, "label": spans}) + "\n")
    (tmp_path / "citations.jsonl").write_text("".join(lines))
    return "citations.jsonl"


def records(outcome):
    assert outcome.status == 0, outcome.err
    return [json.loads(line) for line in outcome.data.splitlines()]


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_name_across_a_line_break_has_offsets_into_its_file(cli, model, tmp_path, mark, line_end):
    text = ("😀\n\n" + LETTER).replace("\n", line_end)
    (tmp_path / "a.txt").write_bytes((mark + text).encode())
    [found] = records(cli("tag", "-m", model, "--text", "--documents", "a.txt"))
    assert (found["file"], found["text"]) == ("a.txt", text)
    assert [" ".join(text[one["start"] : one["end"]].split()) for one in found["entities"]] == NAMES
    in_python = crfdm.load(model).tag_text(text).entities
    assert [one[:2] for one in in_python] == [(one["start"], one["end"]) for one in found["entities"]]


@pytest.mark.parametrize("gap", ["\n\n", "\r\n \r\n", "\r\r", "\n\f\n", "\n\xa0\n"])
def test_lines_are_joined_up_to_one_that_looks_blank(tmp_path, gap):
    (tmp_path / "a.txt").write_bytes(f"A heading{gap}over two\r\nlines".encode())
    assert crfdm.read_text("a.txt", documents=True).tokens == [["A", "heading"], ["over", "two", "lines"]]


def test_a_windows_file_is_shown_without_its_carriage_returns(cli, model, tmp_path):
    shown = []
    for line_end in ("\n", "\r\n"):
        (tmp_path / "a.txt").write_text(LETTER, newline=line_end)
        shown.append(cli("tag", "-m", model, "--documents", "a.txt", "--format", "text").out)
    assert shown[0] == shown[1]
    assert shown[0].startswith("[Marie\nCurie PER")


def test_a_folder_gives_a_line_for_each_file_in_order(cli, model, tmp_path):
    for name, data in {
        "b.txt": b"We flew to Oslo",
        "a.txt": b"",
        "more/c.txt.gz": gzip.compress(LETTER.encode()),
        ".DS_Store": b"\0",
    }.items():
        (tmp_path / "in" / name).write_bytes(data)
    found = records(cli("tag", "-m", model, "--documents", "in"))
    assert [(tmp_path / one["file"], len(one["entities"])) for one in found] == [
        (tmp_path / "in/a.txt", 0),
        (tmp_path / "in/b.txt", 1),
        (tmp_path / "in/more/c.txt.gz", 4),
    ]


def test_a_file_that_is_no_text_is_named_and_no_output_is_left(cli, model, tmp_path):
    (tmp_path / "in/a.txt").write_text(LETTER)
    (tmp_path / "in/b.png").write_bytes(b"\x89PNG\r\n")
    outcome = cli("tag", "-m", model, "--documents", "in", "-o", "out.jsonl")
    assert (outcome.status, (tmp_path / "out.jsonl").exists()) == (1, False)
    assert "b.png: this is a picture, and not plain text" in outcome.err


def test_every_command_takes_a_folder_as_it_takes_its_files(cli, scores, model, demo_folder, tmp_path):
    files = [shutil.copy(demo_folder / name, "in") for name in ("dev.conll", "test.conll")]
    (tmp_path / "both.conll").write_text("\n".join(Path(file).read_text() for file in files))
    for words in (["tag", "-m", model], ["convert"], ["features"], ["tune", "--folds", 2, "--epochs", "1,2"]):
        whole, joined = cli(*words, "in"), cli(*words, "both.conll")
        assert whole.status == 0, whole.err
        # `tune` ends with the command, as it was typed.
        assert whole.out.split("crfdm train")[0].split() == joined.out.split("crfdm train")[0].split()
    cli("tag", "-m", model, "in", "-o", "tagged.conll")
    assert scores("-m", model, "in") == scores("in", "tagged.conll") == scores("tagged.conll")
    assert "picked 1 of 90 sentences" in cli("select", "-m", model, "in", "-n", 1).err
    assert cli("train", "in", "--dev", "in", "--epochs", 1, "-o", "a.crf").status == 0
    assert crfdm.load("a.crf").record["sentences"] == 90


def test_memory_does_not_grow_with_the_number_of_documents(model, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "BLOCK_BYTES", 2**13)
    (tmp_path / "a.txt").write_text(LETTER * 50)
    tagger, peaks = crfdm.load(model), []
    for count in (4, 4, 40):
        tracemalloc.start()
        tagger.tag_file(["a.txt"] * count, "out.jsonl", documents=True, threads=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_memory_does_not_grow_with_the_length_of_a_document(model, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "BLOCK_BYTES", 2**13)
    monkeypatch.setattr(limits, "PASSAGE_TOKENS", 100)
    tagger, peaks = crfdm.load(model), []
    for count in (400, 400, 4000):
        (tmp_path / "a.txt").write_text(LETTER.replace("\n", " ") * count)
        tracemalloc.start()
        tagger.tag_file("a.txt", "out.jsonl", documents=True, threads=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


@pytest.fixture(scope="module")
def two_pass_model(demo_folder):
    corpus = crfdm.read(demo_folder / "train.conll")
    homes = [number // 5 for number in range(len(corpus))]
    tagger = crfdm.train(crfdm.Corpus.from_sentences(corpus.tokens, corpus.labels, documents=homes))
    assert chain_of(tagger).reads_passages
    return tagger


@pytest.mark.parametrize(
    "options",
    [{"format": name} for name in ("jsonl", "conll", "text", "html")] + [{"marginals": True, "nbest": 2}],
    ids=str,
)
def test_a_long_document_comes_out_as_if_it_were_read_whole(
    two_pass_model, demo_folder, tmp_path, monkeypatch, options
):
    monkeypatch.setattr(limits, "PASSAGE_TOKENS", 100)
    prose = (demo_folder / "text.txt").read_text("utf-8")
    text = "\ufeff \n" + ("😀 “" + prose + "”\n\n" + LETTER * 60).replace("\n", "\r\n") * 3 + " " * 5000
    (tmp_path / "long.txt").write_bytes(text.encode())
    (tmp_path / "short.txt").write_text(LETTER)
    outputs = []
    for size in (2**30, 1):
        monkeypatch.setattr(streaming, "BLOCK_BYTES", size)
        outputs.append(io.BytesIO())
        two_pass_model.tag_file(["short.txt", "long.txt"] * 2, outputs[-1], documents=True, **options)
    assert outputs[0].getvalue() == outputs[1].getvalue()


@pytest.mark.parametrize("command", [["train", "-o", "a.crf", "--epochs", 1], ["convert", "-o", "a.jsonl"]])
def test_train_and_convert_say_what_they_read(cli, tmp_path, command):
    rows = "-DOCSTART- X O\n\nOslo N B-LOC\n. P O\n\nAda N B-PER\n\n-DOCSTART- X O\n\nRome N B-LOC\n"
    (tmp_path / "a.conll").write_text(rows)
    assert cli(*command, "a.conll").err.splitlines()[:5] == [
        "read a.conll in the format columns",
        "  tokens from column 0, features from column 1, labels from column 2",
        "  first row: Oslo, N, B-LOC",
        "  2 documents, 3 sentences, 4 tokens",
        "  3 entities: LOC 2, PER 1",
    ]


def test_gold_spans_steer_no_score(cli, scores, citations):
    # Blanks cannot part a field from its comma, so many gold spans are out of reach.
    trained = cli("train", citations, "--dev", citations, "--tokenizer", "blanks", "-o", "a.crf")
    assert "of the 72 spans cannot be found exactly" in trained.err
    cli("tag", "-m", "a.crf", citations, "-o", "tagged.jsonl")
    direct = scores("-m", "a.crf", citations)
    assert direct == scores(citations, "tagged.jsonl")
    assert 0 < direct["f1"] < 0.9
    tagger, gold = crfdm.load("a.crf"), crfdm.read(citations)
    assert crfdm.score(gold, tagger.annotate(gold)).f1 == direct["f1"]
    assert tagger.record["dev_f1"] == pytest.approx(direct["f1"])
    tuned = cli("tune", citations, "--dev", citations, "--tokenizer", "blanks", "--epochs", "20,21").out
    assert float(tuned.splitlines()[1].split()[0]) < 90


def test_a_model_remembers_that_records_are_not_split(cli, scores, citations):
    assert "warning" not in cli("train", citations, "--no-split", "-o", "a.crf").err
    cli("train", citations, "--init", "a.crf", "--epochs", 1, "-o", "b.crf")
    text = "Kim, B. (2009). Neural tagging. Phys. Rev. Lett., 52, 280-429."
    for path in ("a.crf", "b.crf"):
        assert (crfdm.load(path).record["sentences"], scores("-m", path, citations)["f1"]) == (18, 1)
        assert len(crfdm.load(path).tag_text(text).tokens) == 1
        [found] = records(cli("tag", "-m", path, "--text", "--format", "jsonl", stdin=text))
        assert found["entities"][-1]["text"] == "Phys. Rev. Lett."


def test_a_brat_folder_scores_as_its_tagged_texts_do(cli, scores, model, tmp_path):
    for name, text, mark in [
        ("a", "We flew to Oslo.\r\n", "T1\tLOC 11 15\tOslo\n"),
        ("b", LETTER, "T1\tPER 6 11\tCurie\n"),
    ]:
        (tmp_path / f"in/{name}.txt").write_bytes(text.encode())
        (tmp_path / f"in/{name}.ann").write_text(mark)
    cli("tag", "-m", model, "--documents", "in", "-o", "tagged.jsonl")
    direct = scores("-m", model, "in")
    assert direct == scores("in", "tagged.jsonl")
    assert (direct["precision"], direct["recall"]) == (1 / 5, 1 / 2)


@pytest.mark.corpus
@pytest.mark.filterwarnings("ignore:.*an end inside a word")
def test_ncbi_abstracts_as_raw_text(cli, scores, shared, tmp_path):
    """As in the corpus's CoNLL copy, every mention is a Disease."""
    for part in ("train", "test"):
        packed = shared(f"corpora/ncbi_disease/pubtator/NCBI{part}set_corpus.txt.gz").read_bytes()
        untyped = re.sub(rb"(?m)^((?:\d+\t){3}[^\t]*\t)\w+", rb"\1Disease", gzip.decompress(packed))
        (tmp_path / part).write_bytes(untyped)
    assert "593 documents" in cli("train", "train", "-o", "a.crf").err
    found = scores("-m", "a.crf", "test")
    assert found["by_type"]["Disease"]["support"] == 960
    assert found["f1"] >= 0.81
