"""Every format through every command that reads labels."""

import gzip
import json
from pathlib import Path

import pytest

import crfdm
from crfdm.base import limits
from tests.io.formats.samples import FILES, TAG_NAMES, TAGS, TOKENS, written


@pytest.fixture(scope="module")
def weak_model(tmp_path_factory):
    """It knows no person, so that its score is neither 0 nor 100."""
    path = tmp_path_factory.mktemp("model") / "weak.crf"
    tags = [[tag if "LOC" in tag else "O" for tag in sentence] for sentence in TAGS]
    crfdm.train(crfdm.Corpus.from_sentences(TOKENS * 5, tags * 5)).save(path)
    return path


@pytest.fixture(params=FILES)
def format(request):
    return request.param


@pytest.fixture
def gold(format, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return written(format, Path("gold"))


@pytest.fixture
def named(format):
    return ("--tag-names", ",".join(TAG_NAMES)) * (format == "numbered")


def sentences(path, **options):
    corpus = crfdm.read(path, tag_names=TAG_NAMES, **options)
    return corpus.tokens, corpus.labels


def test_it_is_read_as_it_is_and_as_windows_saves_it(format, gold):
    assert sentences(gold) == (TOKENS, TAGS)
    written(format, Path("gold"), lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert sentences(gold) == (TOKENS, TAGS)
    written(format, Path("gold"), lambda text: text.encode("utf-16"))
    assert sentences(gold, encoding="utf-16") == (TOKENS, TAGS)
    with pytest.raises(crfdm.CrfdmError, match="name the file's encoding"):
        sentences(gold)


@pytest.mark.parametrize("output", ["a.conll", "a.jsonl"])
def test_convert_keeps_its_entities_and_counts_them(cli, gold, named, output):
    assert "3 entities: LOC 2, PER 1" in cli("convert", gold, *named, "-o", output).err
    assert sentences(output) == (TOKENS, TAGS)


@pytest.mark.parametrize("tool", ["label-studio", "doccano"])
def test_it_goes_to_an_annotation_tool_and_back(cli, gold, named, tool):
    cli("convert", gold, *named, "--format", tool, "-o", "a.json")
    assert sentences("a.json", input_format=tool) == (TOKENS, TAGS)


def test_its_model_tags_plain_text_and_its_own_file(cli, gold, named):
    cli("train", gold, *named, "-o", "a.crf")
    assert [one.text for one in crfdm.load("a.crf").tag_text("Zoë Holt left Oslo.").entities] == [
        "Zoë Holt",
        "Oslo",
    ]
    assert json.loads(cli("eval", "--json", "-m", "a.crf", gold, *named).out)["f1"] == 1


@pytest.mark.parametrize("output", ["tagged.jsonl", "tagged"])
def test_eval_with_a_model_gives_what_tag_and_eval_give(cli, gold, named, weak_model, output):
    direct = cli("eval", "--json", "-m", weak_model, gold, *named)
    assert json.loads(direct.out)["f1"] == pytest.approx(0.8)
    assert cli("tag", "-m", weak_model, gold, "-o", output).status == 0
    afterwards = cli("eval", "--json", gold, output, *named)
    assert afterwards.out == direct.out, afterwards.err


def test_a_small_archive_of_a_huge_file_is_refused(format, tmp_path, monkeypatch):
    for limit in ("LINE_BYTES", "DOCUMENT_BYTES"):
        monkeypatch.setattr(limits, limit, 2**20)
    for name, text in FILES[format].items():
        start = text.removesuffix("</Note>\n</Notes>\n")  # Nothing may follow the end of XML.
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(start.encode() + b"a" * 2**22, 1))
    with pytest.raises(crfdm.CrfdmError, match="the limit of"):
        sentences(tmp_path)


def test_past_the_limit_a_given_sentence_is_refused_and_text_is_cut(format, gold, monkeypatch):
    monkeypatch.setattr(limits, "SENTENCE_TOKENS", 8)
    if format in ("csv", "tsv", "numbered", "gliner", "webanno", "seq", "iob"):
        with pytest.raises(crfdm.CrfdmError, match="limit of 8 tokens"):
            sentences(gold)
    else:
        assert list(map(len, sentences(gold)[0])) == [5, 8, 1]


@pytest.mark.parametrize("format", [name for name in FILES if name not in ("brat", "seq", "tsv")])
def test_standard_input_is_read_once_its_format_is_named(cli, format, gold, named):
    names = {
        "numbered": "jsonl",
        "doccano": "jsonl",
        "prodigy": "jsonl",
        "label-studio": "json",
        "spacy": "json",
        "label-studio-csv": "label-studio",
        "gliner": "jsonl",
    }
    name = names.get(format, format)
    assert f"--input-format {name}" in cli("convert", "-", stdin=gold.read_bytes()).err
    cli("convert", "-", "--input-format", name, *named, "-o", "a.conll", stdin=gold.read_bytes())
    assert sentences("a.conll") == (TOKENS, TAGS)


def test_its_signature_shows_the_format_under_any_name(gold):
    assert sentences(gold.rename("export")) == (TOKENS, TAGS)


@pytest.mark.parametrize("flags", [["--offsets", "utf16"], ["--tag-names", "O,B-PER"]])
def test_training_takes_an_option_of_json_only_if_some_input_is_json(cli, tmp_path, flags):
    (tmp_path / "a.conll").write_text("Ada B-PER\nleft O\n")
    (tmp_path / "dev.jsonl").write_text('{"tokens": ["Ada", "left"], "tags": ["B-PER", "O"]}\n')
    words = ["train", tmp_path / "a.conll", "-o", tmp_path / "a.crf", *flags]
    assert f"{flags[0]} is for JSON" in cli(*words).err and not (tmp_path / "a.crf").exists()
    assert cli(*words, "--dev", tmp_path / "dev.jsonl").status == 0
