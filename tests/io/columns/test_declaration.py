"""Files that declare their columns, number their rows or have tabs in their comments."""

import json
from pathlib import Path

import pytest

import crfdm
from crfdm.base.errors import CrfdmError

WORDS = [["Mira", "ging", "zu", "dem", "Rhein"], ["Oslo", "schlief"]]
TAGS = [["B-PER", "O", "O", "O", "B-LOC"], ["B-LOC", "O"]]
POS = [["PROPN", "VERB", "ADP", "DET", "PROPN"], ["PROPN", "VERB"]]
TEN = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC"


@pytest.fixture(autouse=True)
def _inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(names, name="a.conllup", *, declares=True, gap="\t", tags=TAGS, ranges=True, copies=1):
    """The sentences under these names. Where ids and tabs allow, `zum` stands above its two words."""
    lines, names = [f"# global.columns = {names}"] * declares, names.split()
    for sentence in list(zip(WORDS, POS, tags, strict=True)) * copies:
        for number, (word, pos, tag) in enumerate(zip(*sentence, strict=True), 1):
            rows = [{"ID": "3-4", "FORM": "zum"}] * (
                word == "zu" and "ID" in names and gap == "\t" and ranges
            )
            rows += [{"ID": str(number), "FORM": word, "UPOS": pos, "MY:NE": tag, "B": tag, "A": tag}]
            lines += [gap.join((row | {"STEM": word[:3]}).get(key, "_") for key in names) for row in rows]
        lines.append("")
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def read(path, **options):
    corpus = crfdm.read(path, **options)
    return corpus.tokens, corpus.labels


@pytest.mark.parametrize("gap", ["\t", " "])
@pytest.mark.parametrize(
    "names",
    ["ID FORM UPOS MY:NE", f"{TEN} MY:NE", "FORM UPOS MY:NE STEM", "A STEM FORM ID", "UPOS FORM A MY:NE"],
)
def test_the_declaration_gives_the_words_and_the_chunk_tags(names, gap):
    assert read(saved(names, gap=gap)) == (WORDS, TAGS)


@pytest.mark.parametrize("declared", ["UPOS FORM STEM", "UPOS FORM STEM A B C"])
def test_the_words_are_found_in_rows_that_have_gained_or_lost_columns(declared):
    path = Path(saved("UPOS FORM STEM A"))
    path.write_text(path.read_text().replace("UPOS FORM STEM A", declared))
    assert read(path) == (WORDS, TAGS)


def test_a_treebank_may_have_further_fields_that_it_does_not_declare():
    path = saved(f"{TEN} A", "a.conllu", declares=False)
    assert read(path) == read(path, label_column="extra1") == (WORDS, TAGS)
    assert read(saved(TEN, "b.conllu")) == (WORDS, POS)


@pytest.mark.parametrize("names", ["ID FORM UPOS A B", "FORM UPOS A B"])
def test_columns_go_by_their_declared_names_and_rivals_need_a_choice(names):
    with pytest.raises(CrfdmError, match="any of A, B may hold the labels"):
        read(saved(names))
    assert read("a.conllup", label_column="b") == (WORDS, TAGS)
    assert read("a.conllup", columns="upos", label_column="A") == (POS, TAGS)


def test_a_model_finds_its_fields_by_name_and_fills_only_its_own(cli):
    cli("train", saved("ID FORM UPOS MY:NE", copies=9), "--columns", "form,upos", "-o", "a.crf")
    blank = saved("ID MY:NE STEM UPOS FORM", "blank.conllup", tags=[["_"] * 5, ["_"] * 2])
    assert cli("tag", "-m", "a.crf", blank, "-o", "out.conllup").status == 0
    gold = saved("ID MY:NE STEM UPOS FORM", "gold.conllup")
    assert Path("out.conllup").read_text() == Path(gold).read_text()
    for words in ((gold, "out.conllup"), ("-m", "a.crf", gold)):
        assert json.loads(cli("eval", *words, "--json").out)["f1"] == 1
    assert "go to MISC, which this file lacks" in cli("tag", "-m", "a.crf", blank, "--confidence").err
    cli("tag", "-m", "a.crf", saved(TEN, "b.conllu"), "-o", "out.conllu")
    assert read("out.conllu", label_column="misc:NE") == (WORDS, TAGS)
    assert read("out.conllu") == (WORDS, POS)


def test_a_model_of_another_format_spares_labels_that_are_not_its_own(cli):
    crfdm.train(crfdm.Corpus.from_sentences(WORDS * 9, POS * 9)).save("a.crf")
    assert "MY:NE does not hold this model's" in cli("tag", "-m", "a.crf", saved("ID FORM MY:NE")).err
    cli("tag", "-m", "a.crf", saved("ID FORM MY:NE MISC"), "-o", "out.conllup")
    assert read("out.conllup") == (WORDS, TAGS)
    assert read("out.conllup", label_column="misc:Label") == (WORDS, POS)


def test_the_declaration_goes_with_whatever_is_written(cli):
    path = saved("ID FORM MY:NE STEM")
    cli("train", path, "-o", "a.crf")
    assert cli("convert", path).out == Path(path).read_text()
    crfdm.write(crfdm.read(path), "copy.conllu")
    assert read("copy.conllu") == (WORDS, TAGS)
    for _ in range(2):  # The same picks may be written again.
        assert cli("select", "-m", "a.crf", path, "-n", "2", "-o", "picks.conllup").status == 0
    assert Path("picks.conllup").read_text().count("global.columns") == 1
    assert sorted(zip(*read("picks.conllup"), strict=True)) == list(zip(WORDS, TAGS, strict=True))


def test_a_model_of_declared_fields_reads_json_by_its_usual_keys(cli):
    cli("train", saved("ID FORM MY:NE", copies=9), "-o", "a.crf")
    Path("a.jsonl").write_text('{"id": "Oslo", "text": "Mira ging"}')
    assert json.loads(cli("tag", "-m", "a.crf", "a.jsonl").out)["entities"][0]["text"] == "Mira"


def test_a_first_column_that_numbers_the_rows_holds_no_tokens():
    path = saved("ID FORM UPOS A", "a.conll", declares=False, ranges=False)
    assert read(path) == (WORDS, TAGS) and crfdm.read(path).layout.columns == (1, 2)
    assert read(path, label_column=2) == (WORDS, POS)
    like = crfdm.read(saved("FORM A", "b.conll", declares=False))
    assert read(path, like=like) == (WORDS, TAGS)
    assert crfdm.read(path, like=like, labeled=False).tokens == WORDS


def test_numbers_that_do_not_count_the_rows_are_tokens():
    Path("a.conll").write_text("4 CD B-NO\n17 CD I-NO\n\n5 CD B-NO\n")
    assert read("a.conll")[0] == [["4", "17"], ["5"]]


@pytest.mark.parametrize(("mark", "end"), [("##", "\n"), ("#", "\r\n"), ("##", "\r")])
def test_a_comment_may_hold_a_tab(cli, mark, end):
    lines = ["@ columns : CHAR\tNE_TAG", "@ note", "@ a-0\tSK<서울:LC>", "서\tB-LC", " \tO", "#\tO", ""]
    lines += ["@ a-1\t<부산:LC>에 간다", "#\tO", "부\tB-LC", ""]
    text = end.join(lines).replace("@", mark)
    Path("a.tsv").write_bytes(text.encode("utf-8-sig"))
    assert read("a.tsv") == ([["서", " ", "#"], ["#", "부"]], [["B-LC", "O", "O"], ["O", "B-LC"]])
    assert cli("convert", "a.tsv").data == Path("a.tsv").read_bytes()


def test_markdown_s_headings_are_tokens_where_tokens_are_lines():
    Path("a.tsv").write_text("## Our terms\tHEADING\nPay in a week\tBODY\nThank you\tBODY\n")
    assert crfdm.read("a.tsv", labeled=False).tokens == [["## Our terms", "Pay in a week", "Thank you"]]
