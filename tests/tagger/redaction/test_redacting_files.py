import gzip
import io
import json
import os
import threading
from pathlib import Path

import pytest

import crfdm
from crfdm import CrfdmError
from crfdm.io.readable import exact_text
from crfdm.tagger.redaction import files
from crfdm.tagger.redaction.redactor import Document

TEXT = "Lena Menon moved to Austin.\r\n\r\n café \ta@example.org\rend"
SAFE = "[PER] moved to [LOC].\r\n\r\n café \t[EMAIL]\rend"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(exact_text, "BLOCK_BYTES", 64)


def files_below(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("mark", "codec", "named"),
    [
        ("", "utf-8", None),
        ("", "utf-8", "utf-8-sig"),
        ("\ufeff", "utf-8", None),
        ("\ufeff", "utf-8", "cp1252"),
        ("\ufeff", "utf-16-be", "utf-16"),
        ("\ufeff", "utf-16-le", None),
        ("\ufeff", "utf-32-le", None),
        ("", "cp1252", "cp1252"),
    ],
)
@pytest.mark.parametrize("lines", [[], ["--lines"]])
def test_every_other_byte_is_kept(cli, model, mark, codec, named, lines):
    flags = ["--threshold", 0.5, *lines, *(["--encoding", named] if named else [])]
    assert cli("redact", "-m", model, *flags, stdin=(mark + TEXT).encode(codec)).data == (mark + SAFE).encode(
        codec
    )


def test_bytes_that_cannot_be_written_again_are_refused(cli):
    result = cli("redact", "--encoding", "cp932", stdin=b"\xfb\xfc\n")
    assert (result.status, result.data) == (1, b"") and "convert it to UTF-8" in result.err


@pytest.mark.parametrize("source", ["a.txt", "-"])
def test_a_name_on_the_last_line_is_hidden_on_the_first(cli, model, tmp_path, small_blocks, source):
    filler = "it rained .\n\n" * 40
    (tmp_path / "a.txt").write_text(text := f"so lena menon is ok\n\n{filler}Lena Menon moved.\n", newline="")
    words = ["redact", "-m", model, source, "--threshold", 0.5, "--style", "number"]
    assert cli(*words, stdin=text).out == f"so [PER-1] is ok\n\n{filler}[PER-1] moved.\n"
    assert cli(*words, "--lines", stdin=text).out == f"so lena menon is ok\n\n{filler}[PER-1] moved.\n"


@pytest.mark.skipif(os.name != "posix", reason="replaces a file that is open")
@pytest.mark.parametrize("later", ["a\n\n" * 50 + "b@example.org", "b\n\n" * 50, ""])
def test_a_file_that_changes_between_its_readings_is_refused(tmp_path, small_blocks, monkeypatch, later):
    (path := tmp_path / "a.txt").write_text("a\n\n" * 50)
    (other := tmp_path / "b.txt").write_text(later)
    monkeypatch.setattr(Document, "learn", lambda *_: other.exists() and other.replace(path))
    with pytest.raises(CrfdmError, match="changed while"):
        crfdm.redact_file(path, "out.txt")
    assert list(files_below(tmp_path)) == ["a.txt"]


UNREADABLE = {
    "a.docx": b"PK\x03\x04Secret",
    "b.txt": b"Secret caf\xe9",
    "c.txt": b"%PDF-1.4\n(Secret) Tj",
    "d.txt": b"{\\rtf1 Secret}",
    "e.eml": b"Content-Transfer-Encoding: base64\n\nSecret",
    "f.txt": "Secret".encode("utf-16-le"),
    "g.txt.gz": b"Secret",
    "h.txt": b"fine\n\n" * 50 + b"Secret\0",
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_file_that_is_not_plain_text_is_never_copied(cli, tmp_path, small_blocks, name):
    (tmp_path / "in/deep").mkdir(parents=True)
    (tmp_path / "in/deep" / name).write_bytes(UNREADABLE[name])
    (tmp_path / "in/Secret.txt.gz").write_bytes(gzip.compress(b"a@example.org"))
    (tmp_path / "in/.Secret").write_text("Secret")
    (tmp_path / "in/empty").touch()
    result = cli("redact", "in", "-o", "out/")
    assert result.status == 1 and name in result.err and "Se" not in result.err
    written = files_below(tmp_path / "out")
    assert gzip.decompress(written.pop("Secret.txt.gz")) == b"[EMAIL]" and written == {"empty": b""}
    assert not (tmp_path / "out/deep").exists()
    assert cli("redact", f"in/deep/{name}").data == b""
    assert cli("redact", "in", "-o", "all.txt").status == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]


@pytest.mark.parametrize(
    ("inputs", "output", "message"),
    [
        (["in/a.txt"], "in/a.txt", "would replace this input"),
        (["in"], "in/a.txt", "would replace this input"),
        (["in"], "in/", "may not be this input"),
        (["in"], "in/out/", "lie inside it"),
        (["in/a.txt"], "in/", "not empty"),
        (["in"], "other/", "not empty"),
        (["in", "other"], "out/", "the same name"),
    ],
)
def test_no_input_is_replaced_or_left_among_the_outputs(tmp_path, inputs, output, message):
    for folder in ("in", "other"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.txt").write_text("a@example.org")
    before = files_below(tmp_path)
    with pytest.raises(CrfdmError, match=message):
        crfdm.redact_file(inputs, output)
    assert files_below(tmp_path) == before


def test_a_long_page_is_read_whole(tmp_path, small_blocks):
    (tmp_path / "a.html").write_text(page := "<img\n\nalt='a&#64;example.org'\n\n>" * 20, newline="")
    crfdm.redact_file("a.html", stream := io.BytesIO())
    assert stream.getvalue().decode() == page.replace("a&#64;example.org", "[EMAIL]")


def test_tag_takes_the_builtin_rules(cli, model):
    result = cli(
        "tag", "-m", model, "--text", "--force", "builtin", "--format", "jsonl", stdin="to a@example.org"
    )
    assert [(one["text"], one["label"]) for one in json.loads(result.out)["entities"]] == [
        ("a@example.org", "EMAIL")
    ]


def test_a_model_keeps_the_builtin_rules(tagger):
    tagger.forcing("builtin:card").save("a.crf")
    assert (
        crfdm.load("a.crf").redact("it is 4111 1111 1111 1111", builtin=False, threshold=0.9)
        == "it is [CARD]"
    )


def test_eval_counts_entities_wholly_hidden_and_other_characters(cli, model, tmp_path):
    # One entity is hidden, one only in part and one not at all. Oslo is hidden, but is not marked.
    record = {
        "text": "We met Anna Berg in Oslo. We met Lena Menon in it.",
        "label": [[7, 16, "A"], [33, 46, "B"], [0, 2, "C"]],
    }
    (tmp_path / "gold.jsonl").write_text(json.dumps(record))
    scores = json.loads(cli("eval", "-m", model, "gold.jsonl", "--redaction", "--json").out)
    assert (scores["entities"], scores["other_characters"]) == (3, 18)
    assert scores["thresholds"][0] == {
        "threshold": 0.5,
        "entities_hidden": 1 / 3,
        "other_characters_hidden": 4 / 18,
    }


def test_eval_scores_a_file_of_tokens(cli, model, demo_folder):
    table = cli("eval", "-m", model, demo_folder / "train.conll", "--redaction").out
    assert "0.1 (default) 100.0% 0" in " ".join(table.split())
    assert "needs probabilities" in cli("eval", demo_folder / "train.conll", "--redaction").err


def test_eval_counts_only_the_types_that_are_kept(cli, model, demo_folder):
    words = ["eval", "-m", model, demo_folder / "train.conll", "--redaction", "--json", "--map-types"]
    people = (demo_folder / "train.conll").read_text().count("B-PER")
    assert json.loads(cli(*words, "LOC=,ORG=").out)["entities"] == people
    assert "--map-types drops every type" in cli(*words, "*=").err


@pytest.mark.parametrize("lines", [[], ["--lines"]])
@pytest.mark.parametrize("title", ["", "Phone list;;\r\n"])
def test_a_column_of_phones_is_known_throughout_its_file(cli, tmp_path, small_blocks, lines, title):
    table = title + "name;order;Phone number\r\n" + '"a;b";712345678;612345678\r\nc;;\r\n' * 20
    (tmp_path / "a.csv").write_bytes(table.encode())
    assert cli("redact", "a.csv", *lines).data.decode() == table.replace("612345678", "[PHONE]")


def test_joined_files_share_an_encoding_and_outlast_a_bad_one(cli, tmp_path):
    (tmp_path / "in").mkdir()
    for name, data in {"a": "é a@ex.org".encode("utf-16"), "b": b"ok\n\xff", "c": "é\n".encode()}.items():
        (tmp_path / "in" / name).write_bytes(data)
    result = cli("redact", "in")
    assert (result.status, result.data.decode()) == (1, "é [EMAIL]\né\n") and "left out 1 file" in result.err


@pytest.mark.parametrize("bad", [b"a@ex.org\xff\n", b"a@ex.org\0\n"])
@pytest.mark.parametrize("source", ["a.log", "-"])
def test_the_lines_before_a_bad_one_are_written(cli, tmp_path, source, bad):
    (tmp_path / "a.log").write_bytes(data := b"ok\nbob@ex.org\n" + bad)
    result = cli("redact", "--lines", "--threads", 2, source, stdin=data)
    assert (result.status, result.data) == (1, b"ok\n[EMAIL]\n") and ":3" in result.err


def test_a_long_file_of_a_folder_can_be_interrupted(cli, tmp_path, monkeypatch):
    def learn(self, view, found):
        if len(view.text) > 10 and threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt

    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("long " * 10)
    (tmp_path / "in/b.txt").write_text("short")
    monkeypatch.setattr(files, "_SHORT_BYTES", 10)
    monkeypatch.setattr(Document, "learn", learn)
    result = cli("redact", "in", "-o", "out/", "--threads", 2)
    assert result.status == 130 and "out is incomplete" in result.err
    assert files_below(tmp_path / "out") == {"b.txt": b"short"}


def test_a_threshold_needs_a_model(cli):
    assert "--threshold needs a --model" in cli("redact", "--threshold", 0.1, stdin="a").err


@pytest.mark.skipif(not (os.name == "posix" and Path("/dev/full").exists()), reason="needs a full device")
def test_a_full_disk_is_named(cli):
    assert "/dev/full: No space left" in cli("redact", "-o", "/dev/full", stdin="a").err
