"""Column files as corpora and annotation tools publish them."""

import json
from pathlib import Path

import pytest

import crfdm


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(text, name="a.conll"):
        Path(name).write_text(text, "utf-8")
        return name

    return save


def entities(text):
    return [(one.text, one.label) for one in crfdm.load("a.crf").tag_text(text).entities]


@pytest.mark.parametrize("command", [["train", "-o", "a.crf", "--epochs", 1], ["convert"]])
@pytest.mark.parametrize(
    ("rows", "remedy"),
    [
        ("Oslo B-ORG B-LOC\nBank I-ORG O\nin O O\nSan B-LOC O\nRemo I-LOC O\n", "give --label-column 1 to"),
        ("Oslo B-LOC -\n. O +\n", "column 1 has the only entities; give --label-column 1"),
        ("O a\nB-Dish soup\n", "if the label comes first, use --label-column 0"),
        ("1 Ada B-PER -\n2 left O -\n", "give --label-column 2 to read those"),
    ],
)
def test_a_likelier_label_column_is_named(cli, saved, command, rows, remedy):
    assert remedy in cli(*command, saved(f"{rows}\n" * 2)).err


def test_phrases_beside_entities_get_no_warning(cli, saved):
    assert "warning" not in cli("convert", saved("The B-NP O\nold I-NP O\nOslo I-NP B-LOC\n")).err


def test_types_without_a_prefix_are_entities(cli, saved):
    gold = saved("Mira PER\nHolt PER\nhas O\nleft O\nus O\n. O\n\n" * 5)
    nothing = saved("Mira PER O\nHolt PER O\n" + "a O O\n" * 8, "nothing.conll")
    assert json.loads(cli("eval", "--json", nothing).out)["f1"] == 0
    cli("train", gold, "-o", "a.crf")
    assert entities("Mira Holt has left us.") == [("Mira Holt", "PER")]
    assert cli("tag", "-m", "a.crf", gold).out.startswith("Mira PER PER\nHolt PER PER\nhas O O\n")
    for named in ([], ["--from-scheme", "IO"]):
        assert cli("convert", gold, *named, "--scheme", "IOB2").out.startswith(
            "Mira B-PER\nHolt I-PER\nhas O"
        )


def test_parts_of_speech_with_an_o_among_them_stay_classes(cli, saved):
    assert "3 classes and no entities" in cli("convert", saved("I O\nsaw V\nrain N\nfall V\n")).err


def test_a_bare_inside_tag_continues_its_name(cli, saved):
    gold = saved("Mira B_PS\nHolt I\nleft O\nSan B_LC\nRemo I\n\n" * 5)
    assert "10 entities: LC 5, PS 5" in cli("train", gold, "-o", "a.crf").err
    assert entities("Mira Holt left San Remo") == [("Mira Holt", "PS"), ("San Remo", "LC")]
    scores = json.loads(cli("eval", "--json", "-m", "a.crf", gold).out)
    assert (scores["f1"], scores["accuracy"]) == (1, 1)


def test_chunks_with_no_type_are_scored_from_json_too(cli, saved):
    gold = saved("Mira B\nHolt I\nleft O\nOslo B\n\n" * 5)
    cli("train", gold, "-o", "a.crf")
    cli("tag", "-m", "a.crf", gold, "-o", "tagged.jsonl")
    assert json.loads(cli("eval", "--json", gold, "tagged.jsonl").out)["f1"] == 1


def test_placeholder_columns_are_no_features(cli, saved):
    gold = saved("Mira -X- _ B-PER\nleft -X- _ O\n\n" * 5)
    cli("train", gold, "-o", "a.crf")
    assert entities("Mira left") == [("Mira", "PER")]
    assert cli("tag", "-m", "a.crf", gold).out.startswith("Mira -X- _ B-PER B-PER\n")


def test_a_model_that_needs_a_column_says_how_to_do_without(cli, saved):
    cli("train", saved("Mira N B-PER\nleft V O\n"), "--epochs", 1, "-o", "a.crf")
    assert "as with --columns 0" in cli("tag", "-m", "a.crf", "--text", stdin="Mira left").err


def test_a_space_is_a_token_between_tabs(saved):
    corpus = crfdm.read(saved("ฉัน\tO\nมีรา\tB-PER\n \tI-PER\nโฮลต์\tI-PER\n"))
    assert (corpus.tokens[0][2], corpus.labels) == (" ", [["O", "B-PER", "I-PER", "I-PER"]])
    rows = "1\tHi\thi\tINTJ\t_\t_\t0\troot\t_\t_\n2\t \t \tSPACE\t_SP\t_\t1\tdep\t_\t_\n"
    assert crfdm.read(saved(rows, "a.conllu")).tokens == [["Hi", " "]]


def test_a_label_with_a_space_is_named_as_the_cause(saved):
    with pytest.raises(crfdm.CrfdmError, match=r":3: .*if the label is 'B-Job Title'"):
        crfdm.read(saved("Mira -X- _ B-PER\nis -X- _ O\nhead -X- _ B-Job Title\n"))


def test_comments_may_stand_below_a_header(saved):
    rows = "TOKEN\tNE-COARSE-LIT\tMISC\n# doc:id = one\nMira\tB-pers\t_\n\n# doc:id = two\nOslo\tB-loc\t_\n"
    corpus = crfdm.read(saved(rows), label_column=1)
    assert (corpus.tokens, corpus.labels) == ([["Mira"], ["Oslo"]], [["B-pers"], ["B-loc"]])
