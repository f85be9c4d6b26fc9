import json
from itertools import product

import pytest

import crfdm
from tests.pages import Page

PEOPLE, PLACES = ["Ana Silva", "Bo Lind", "Cy Young", "Di Wang"], ["Oslo", "Rome", "San Remo", "Lima"]
# The labels that are spoilt, by sentence: the first token, the wrong tags, and the kind of finding.
SPOILT = {
    5: (4, ["O"], "missed"),
    12: (4, ["B-PER"], "wrong type"),
    18: (0, ["O", "B-PER"], "wrong boundary"),
    27: (2, ["B-LOC"], "spurious"),
}


def tags(name, label):
    return [f"B-{label}"] + [f"I-{label}"] * name.count(" ")


def sentences(spoilt=SPOILT):
    for number, (verb, person, place) in enumerate(product(("flew", "went", "ran"), PEOPLE, PLACES)):
        labels = [*tags(person, "PER"), "O", "O", *tags(place, "LOC"), "O"]
        start, wrong, _ = spoilt.get(number, (0, [], None))
        labels[start : start + len(wrong)] = wrong
        yield f"{person} {verb} to {place} .".split(), labels


def corpus(spoilt=SPOILT):
    return crfdm.Corpus.from_sentences(*zip(*sentences(spoilt), strict=True))


@pytest.fixture
def columns(write):
    blocks = ("".join(map("{} {}\n".format, *sentence)) for sentence in sentences())
    return write("train.conll", "\n".join(blocks))


def test_each_kind_of_wrong_label_is_found_and_put_right():
    findings = crfdm.audit(corpus())
    assert {one.sentence: one.kind for one in findings} == {n: kind for n, (*_, kind) in SPOILT.items()}
    assert {one.sentence: one.suggested for one in findings} == {
        5: [(4, 5, "LOC")],
        12: [(4, 5, "LOC")],
        18: [(0, 2, "PER")],
        27: [],
    }
    assert [one.doubt for one in findings] == sorted((one.doubt for one in findings), reverse=True)


def test_right_and_unknown_labels_are_left_alone():
    assert crfdm.audit(corpus({5: (4, ["?"], None)})) == []


def test_a_name_that_a_model_cannot_see_is_found_by_its_other_mentions(write):
    blind = write("blind.template", "U:%x[-1,0]\nB\n")
    tokens = [["to", "Oslo"]] * 10 + [["a", "Oslo"]] + [["a", f"w{n}"] for n in range(20)]
    text = crfdm.Corpus.from_sentences(tokens, [["O", "B-LOC"]] * 10 + [["O", "O"]] * 21)
    [found] = crfdm.audit(text, template=blind)
    assert (found.kind, found.sentence, found.suggested) == ("labelled in two ways", 10, [(1, 2, "LOC")])
    assert (found.as_given, found.as_suggested) == (0, 10)


def test_plain_classes_are_audited():
    labels = [["DET", "NOUN"]] * 15 + [["DET", "VERB"]]
    [found] = crfdm.audit(crfdm.Corpus.from_sentences([["the", "dog"]] * 16, labels))
    assert (found.sentence, found.given, found.suggested) == (15, [(1, 2, "VERB")], [(1, 2, "NOUN")])


def test_each_finding_names_its_line(cli, columns):
    found = map(json.loads, cli("audit", columns, "--format", "jsonl").out.splitlines())
    rows, lines = columns.read_text().splitlines(), {one["kind"]: one["line"] for one in found}
    assert {kind: rows[line - 1] for kind, line in lines.items()} == {
        "missed": "Rome O",
        "wrong type": "Oslo B-PER",
        "wrong boundary": "Ana O",
        "spurious": "went B-LOC",
    }
    outcome = cli("audit", columns, "-n", 3)
    assert outcome.out.count("  suggested  ") == 3
    assert f"{columns}:{lines['missed']}: missed" in outcome.out
    assert "  suggested  Bo Lind flew to [Rome]LOC ." in outcome.out
    assert "4 doubtful labels; these are the first 3, and --count shows more" in outcome.err


def test_documents_are_placed_by_character_and_their_text_stays_text(cli, write, tmp_path):
    def record(number):
        spans = [] if number == 7 else [{"start": 9, "end": 13, "label": "<img>"}]
        return json.dumps({"text": "<b>  to  Oslo", "entities": spans}) + "\n"

    path = write("notes.jsonl", "".join(map(record, range(12))))
    [found] = crfdm.audit(crfdm.read(path))
    assert (found.line, found.characters) == (8, (9, 13))
    assert cli("audit", path, "-o", tmp_path / "page.html").status == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    assert Page(page).marks() == [("Oslo", "<img>")]
    assert Page(page).texts("dd") == ["<b>  to  Oslo"] * 2
    assert "<img>" not in page


def test_the_sentence_s_other_labels_are_shown(cli, write, tmp_path):
    rows = ["Bohr B-PER\nspoke O\n"] * 12 + ["Niels B-PER\nBohr O\nspoke O\n"]
    path = write("train.conll", "\n".join(rows))
    [found] = [one for one in crfdm.audit(crfdm.read(path)) if one.suggested == [(1, 2, "PER")]]
    assert found.others == [(0, 1, "PER")]
    assert "\n  beside     [Niels]PER" in str(found)
    cli("audit", path, "-o", tmp_path / "page.html")
    assert Page((tmp_path / "page.html").read_text("utf-8")).marks("faint") == [("Niels", "PER")] * 2


def test_opposite_corrections_of_one_name_are_one_finding(cli, write, tmp_path):
    rows = [f"in O\nplace{n} B-LOC\n\nfor O\nfirm{n} B-ORG\n" for n in range(10)]
    path = write("train.conll", "\n".join(["in O\nAjax B-ORG\n", "for O\nAjax B-LOC\n", *rows]))
    [found] = crfdm.audit(crfdm.read(path))
    [other] = found.conflicts
    assert found.kind == "labelled in two ways"
    assert {(one.line, one.given[0].label) for one in (found, other)} == {(2, "ORG"), (5, "LOC")}
    assert f"\n  conflict   {path}:{other.line}: " in str(found)
    assert found.to_dict()["conflicts"][0]["line"] == other.line
    cli("audit", path, "-o", tmp_path / "page.html")
    assert Page((tmp_path / "page.html").read_text("utf-8")).texts("dt") == ["given", "suggested", "given"]


def test_the_page_counts_the_findings_that_it_leaves_out(cli, columns):
    page = Page(cli("audit", columns, "-n", 3, "--format", "html").out)
    assert page.texts("p")[0].startswith("4 labels to check, the most doubtful first. These are the first 3")
    assert len(page.find("dl")) == 3


def test_text_without_spaces_gets_none(cli, write):
    def record(number):
        return json.dumps({"text": "我们去了北京。", "label": [[4, 6, "LOC"]] * (number != 7)}) + "\n"

    [found] = crfdm.audit(crfdm.read(write("notes.jsonl", "".join(map(record, range(12))))))
    assert "  suggested  我们去了[北京]LOC。" in str(found)
    fields = found.to_dict()
    assert (fields["context"], fields["suggested"][0]["text"]) == ("我们去了北京。", "北京")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no sentences"),
        ("Oslo B-LOC\n\nRome B-LOC\n", "needs entities in 5 sentences, but they are in 2"),
    ],
)
def test_too_little_text_is_refused(cli, write, text, message):
    outcome = cli("audit", write("few.conll", text))
    assert outcome.status == 1
    assert message in outcome.err


@pytest.mark.parametrize("name", ["doubts.xlsx", "doubts.csv", "doubts.conll"])
def test_a_name_of_another_format_is_refused(cli, demo, tmp_path, name):
    outcome = cli("audit", demo / "dev.conll", "-o", tmp_path / name)
    assert outcome.status == 1 and not (tmp_path / name).exists()
    assert "end its name with .txt or .jsonl or .html" in outcome.err
