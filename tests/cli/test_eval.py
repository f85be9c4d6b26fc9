import json
import re

import pytest

from tests.pages import Page

# Token, gold, predicted. One mistake of each kind, and two entities that are right.
TAGGED = """\
-DOCSTART- O O

Ana B-PER B-PER
saw O O
San B-LOC B-LOC
Remo I-LOC O

Bo B-PER B-LOC
and O B-ORG
Cy B-PER O
left O O
Rome B-LOC B-LOC
"""


def side(*columns):
    return "".join(" ".join(row.split()[c] for c in columns if row) + "\n" for row in TAGGED.splitlines())


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(**texts):
        for name, text in texts.items():
            (tmp_path / name).write_text(text, "utf-8")

    write(tagged=TAGGED, gold=side(0, 1), predicted=side(0, 2), bare=side(2).split("\n", 2)[2])
    return write


@pytest.fixture
def report(cli):
    def run(*words, **options):
        outcome = cli("eval", "--json", *words, **options)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


@pytest.mark.parametrize(
    "words", [["tagged"], ["gold", "predicted"], ["gold", "tagged"], ["gold", "bare"], []]
)
def test_every_form_gives_the_same_scores(report, words):
    scores = report(*words, stdin=TAGGED)
    assert [scores[name] for name in ("precision", "recall", "f1", "accuracy")] == pytest.approx(
        [0.4] * 3 + [5 / 9]
    )
    assert scores["by_type"]["PER"] == {
        "precision": 1,
        "recall": 1 / 3,
        "f1": 0.5,
        "support": 3,
        "predicted": 1,
    }


def test_scores_equal_conllevals(report, shared):
    scores = report(shared("corpora/conlleval/output.txt"))
    expected = shared("corpora/conlleval/result.txt").read_text().splitlines()
    overall = [scores[name] for name in ("accuracy", "precision", "recall", "f1")]
    assert [f"{100 * value:.2f}" for value in overall] == re.findall(r"\d+\.\d\d", expected[1])
    for line in expected[2:]:
        row = scores["by_type"][line.split(":")[0].strip()]
        assert [f"{100 * row[name]:.2f}" for name in ("precision", "recall", "f1")] == re.findall(
            r"\d+\.\d\d", line
        )
        assert row["predicted"] == int(line.split()[-1])


def test_strict_mode(report):
    text = "a B-X I-X\nb I-X I-X\n"
    assert (report(stdin=text)["f1"], report("--strict", stdin=text)["f1"]) == (1, 0)


def test_other_columns(report):
    text = "1 Ana B-PER x B-PER 0.9\n2 Bo B-PER x O 0.8\n"
    scores = report("--columns", 1, "--label-column", 2, "--predicted-column", 4, "--errors", stdin=text)
    assert scores["errors"][0]["gold"] == [{"text": "Bo", "label": "PER"}]


def test_conllu_files(report, files):
    row = "{}\tw\t_\t{}\t_\t_\t0\t_\t_\tname={}\n".format
    files(a=row(1, "NOUN", "B-X") + row(2, "VERB", "O"), b=row(1, "NOUN", "B-X") + row(2, "NOUN", "O"))
    assert report("a", "b")["f1"] == 0.5
    assert report("a", "b", "--label-column", "misc:name")["f1"] == 1


def test_mistakes_are_listed_by_kind_in_context(cli, report):
    errors = report("tagged", "--errors")["errors"]
    kinds = [(5, "wrong boundary"), (8, "wrong type"), (9, "spurious"), (10, "missed")]
    assert [(error["line"], error["kind"]) for error in errors] == kinds
    assert cli("eval", "tagged", "--all-errors").out.startswith(
        "tagged:5: wrong boundary\n  gold       Ana saw [San Remo]LOC\n  predicted  Ana saw [San]LOC Remo\n"
    )


def test_mistakes_are_grouped_by_cause_and_the_costliest_come_first(cli, report, files):
    files(
        more=TAGGED + "\nDi B-PER O\n" * 2,
        mended=TAGGED.replace("PER O", "PER B-PER") + "\nDi B-PER B-PER\n" * 2,
    )
    scores = report("more", "--errors")
    causes = [(cause["cause"], cause["mistakes"]) for cause in scores["causes"]]
    assert causes == [("missed PER", 3), ("LOC too short", 1), ("PER taken for LOC", 1), ("spurious ORG", 1)]
    assert scores["causes"][0]["cost"] == pytest.approx(report("mended")["f1"] - scores["f1"])
    assert cli("eval", "more", "--errors").out.startswith(
        "missed PER: 3 mistakes, costing 33.33 of F1\n  more:14: [Di]PER  (2 times)\n"
    )


@pytest.mark.parametrize(
    ("gold", "predicted", "cause"),
    [
        ("O B-X O", "B-X I-X O", "X too long"),
        ("B-X I-X O", "O B-X I-X", "X shifted"),
        ("B-X I-X I-X", "B-X O B-X", "X cut into pieces"),
        ("B-X O B-X", "B-X I-X I-X", "X joined to another"),
    ],
)
def test_wrong_boundaries_are_told_apart(report, gold, predicted, cause):
    rows = "".join(map("w {} {}\n".format, gold.split(), predicted.split()))
    assert [one["cause"] for one in report("--errors", stdin=rows)["causes"]] == [cause]


def test_seen_and_unseen_entities(report, files):
    files(train="Ana B-PER\nin O\nSan B-LOC\nRemo I-LOC\n\nRome O\n")
    scores = report("tagged", "--train", "train")
    assert (scores["seen"]["precision"], scores["seen"]["recall"]) == (1, 0.5)
    assert (scores["unseen"]["precision"], scores["unseen"]["recall"]) == (1 / 4, 1 / 3)


def test_against_another_system(report, files):
    files(perfect=side(0, 1, 1) * 10, worse=TAGGED * 10)
    against = report("perfect", "--against", "worse")["against"]
    assert (against["f1"], against["difference"]) == pytest.approx((0.4, 0.6))
    assert against["p_value"] < 0.01
    assert report("worse", "--against", "worse")["against"]["p_value"] == 1


def test_one_text_in_two_tokenisations_is_compared_by_characters(cli, report, files):
    files(a="X B-G\n- I-G\nray I-G\n. O\n\nof O\nBo B-P\n's O\n", b="X-ray B-G\n. O\nof O\nBo's B-P\n")
    assert report("a", "b")["by_type"].keys() == {"G", "P"}
    assert report("a", "b")["f1"] == 0.5
    assert "compared by characters" in cli("eval", "a", "b").err


def test_the_page_has_a_confusion_matrix(cli, tmp_path):
    assert cli("eval", "tagged", "--html", "page.html", "--train", "gold").status == 0
    rows = Page((tmp_path / "page.html").read_text()).rows
    start = rows.index(["", "LOC", "ORG", "PER", "wrong boundary", "missed"])
    assert rows[start + 1 : start + 4] == [
        ["LOC", "1", "", "", "1", ""],
        ["ORG", "", "", "", "", ""],
        ["PER", "1", "", "1", "", "1"],
    ]
    assert rows[start + 4][:4] == ["spurious", "", "1", ""]
    assert rows[start - 2][0] == "seen in training"


def test_users_text_stays_text(cli, tmp_path):
    text = '<script> B-"><img> O\n\x1b[2J O B-\x1b[1m\n'
    outcome = cli("eval", "--errors", "--html", "page.html", stdin=text)
    page = Page((tmp_path / "page.html").read_text())
    assert not page.find("script") + page.find("img")
    assert "<script> \x1b[2J" in page.texts("dd")
    assert "\x1b" not in outcome.out
    assert "\\x1b[2J" in outcome.out


@pytest.mark.parametrize(
    ("words", "text", "message"),
    [
        (["gold"], "", "gold:3: the gold label here is 'Ana'"),
        (["-"], "", "no sentences"),
        (["-"], "a B-X B-X 0.9\n", "--predicted-column"),
        (
            ["gold", "-"],
            "Ana O\nsaw O\n",
            "<stdin>:1: this sentence has 2 tokens, but the one at gold:3 has 4",
        ),
        (["gold", "-"], side(0, 2).rsplit("\n\n", 1)[0], "1 sentence, but gold has 2"),
        (["tagged", "--label-column", "2"], "", "same column"),
        (["tagged", "--label-column", "7"], "", "no column 7"),
        (["tagged", "--html", "no/page.html"], "", "does not exist"),
        (["absent"], "", "No such file"),
    ],
)
def test_bad_input_gets_one_message(cli, words, text, message):
    outcome = cli("eval", *words, stdin=text)
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err


def test_other_words_get_a_warning(cli):
    outcome = cli("eval", "gold", "-", stdin=side(0, 2).replace("Cy", "Di"))
    assert "<stdin>:10: the token is 'Di', but at gold:10 it is 'Cy'" in outcome.err


@pytest.mark.parametrize(
    ("strays", "message"), [(1, "<stdin>:14: 'X' is no IOB2 label"), (5, "all labels count as plain classes")]
)
def test_labels_that_are_no_chunk_tags_get_a_warning(cli, strays, message):
    assert message in cli("eval", stdin=TAGGED.rstrip() + "\n\n" + "a X O\n" * strays).err


@pytest.mark.parametrize(("field", "old", "new"), [("xpos", "NNP", "NN"), ("misc:name", "B-PER", "B-LOC")])
def test_a_perfect_score_on_an_untouched_field_names_the_one_that_differs(cli, files, field, old, new):
    row = "1\tAna\t_\tPROPN\tNNP\t_\t0\troot\t_\tname=B-PER\n"
    files(gold=row, predicted=row.replace(old, new))
    assert f"--label-column {field}" in cli("eval", "gold", "predicted").err
    assert "differs" not in cli("eval", "gold", "predicted", "--label-column", field).err
    assert cli("eval", "gold", "gold").err == ""


def test_a_wrong_gold_column_gets_a_hint(cli, files):
    files(nested="1 Ana B-PER O B-PER\n2 saw O O O\n3 Rome B-LOC B-ORG B-LOC\n")
    assert "--label-column 2" in cli("eval", "nested").err
    assert cli("eval", "nested", "--label-column", "2").err == ""
    files(gold="Ana B-PER O\nsaw O O\n", predicted="Ana B-PER\nsaw O\n")
    assert "--label-column" in cli("eval", "gold", "predicted").err


@pytest.mark.parametrize(
    ("rows", "column"), [("B-PER Ana O\nO saw O\n", 0), ("1 Ana B-PER O\n2 saw O O\n", 2)]
)
def test_mistakes_show_words_wherever_their_column_is(report, rows, column):
    assert report("--errors", "--label-column", column, stdin=rows)["errors"][0]["context"] == "Ana saw"


def test_the_page_says_why_its_two_counts_of_wrong_boundaries_differ(cli, tmp_path):
    cli("eval", "--html", "page.html", stdin="Ana B-PER B-PER\nBo B-PER I-PER\n")
    assert "its 2 with a wrong boundary are 1 here" in (tmp_path / "page.html").read_text("utf-8")
