import json
import random

import pytest

from tests.pages import Page


@pytest.fixture
def scored(cli, tmp_path, monkeypatch):
    """Score two sets of records of (text, spans). Return the page, and the report as JSON."""
    monkeypatch.chdir(tmp_path)

    def run(gold, predicted):
        for name, records in (("gold.jsonl", gold), ("predicted.jsonl", predicted)):
            lines = (json.dumps({"text": text, "label": spans}) + "\n" for text, spans in records)
            (tmp_path / name).write_text("".join(lines))
        outcome = cli("eval", "gold.jsonl", "predicted.jsonl", "--html", "page.html", "--json", "--errors")
        return Page((tmp_path / "page.html").read_bytes().decode()), json.loads(outcome.out)

    return run


@pytest.mark.parametrize("types", [3, 60])
def test_the_matrix_s_rows_add_up_to_the_gold_counts_of_nested_entities(scored, types):
    chance, text = random.Random(0), "a b c d e f"

    def spans():
        places = {tuple(sorted(chance.choices(range(6), k=2))) for _ in range(3)}
        return [[2 * first, 2 * last + 1, f"T{chance.randrange(types)}"] for first, last in sorted(places)]

    page, _ = scored(*([(f"{text} {n}", spans()) for n in range(100)] for _ in range(2)))
    top = next(n for n, row in enumerate(page.rows) if row[-1] == "missed")
    gold = {row[0]: int(row[4]) for row in page.rows[1:top] if row[0].startswith("T")}
    sums = {row[0]: sum(int(cell or 0) for cell in row[1:]) for row in page.rows[top + 1 :][: min(types, 50)]}
    assert sums == {kind: gold[kind] for kind in sums}
    assert len(sums) == min(types, 50)


def test_nested_entities_are_separate_mistakes_and_repeat_no_words(scored):
    text = "the IL-2  gene,\r\nalone"
    page, report = scored([(text, [[4, 14, "DNA"], [4, 8, "protein"]])], [(text, [[4, 14, "RNA"]])])
    assert [one["kind"] for one in report["errors"]] == ["wrong type", "missed"]
    assert {one["context"] for one in report["errors"]} == set(page.texts("dd")) == {text}
    assert sorted(page.marks()) == [("IL-2", "protein"), ("IL-2  gene", "DNA"), ("IL-2  gene", "RNA")]
    assert sorted(page.marks("faint")) == sorted(page.marks())


def test_right_labels_beside_a_mistake_are_faint(scored):
    text = "我在北京见了李明"
    page, _ = scored([(text, [[2, 4, "LOC"], [6, 8, "PER"]])], [(text, [[2, 4, "LOC"]])])
    assert (page.marks(), page.marks("faint")) == ([("李明", "PER")], [("北京", "LOC")] * 2)
    assert page.texts("dd") == [text] * 2


def test_each_cause_links_to_its_examples(scored):
    page, _ = scored([("a b", [[0, 1, "X"]])], [("a b", [[2, 3, "Y"]])])
    targets = {f"#{one.get('id')}": one.text for tag in ("h2", "h3") for one in page.find(tag)}
    links = {link.text: targets[link.get("href")] for link in page.find("a")}
    assert (links["missed X"], links["spurious Y"]) == ("missed X (1)", "spurious Y (1)")


@pytest.mark.parametrize("predicted", ["New O\nYork O\n", "NewYork O\n"], ids=["alike", "cut otherwise"])
def test_the_mistakes_of_a_folder_name_their_files(cli, tmp_path, predicted):
    (tmp_path / "gold").mkdir()
    for name in "ab":
        (tmp_path / "gold" / f"{name}.conll").write_text("to B-X\nNew B-LOC\nYork I-LOC\n")
    (tmp_path / "predicted.conll").write_text(f"to B-X\n{predicted}\n" * 2)
    paths = (tmp_path / name for name in ("gold", "predicted.conll"))
    report = json.loads(cli("eval", *paths, "--html", tmp_path / "page.html", "--json", "--errors").out)
    files = [str(tmp_path / "gold" / f"{name}.conll") for name in "ab"]
    assert Page((tmp_path / "page.html").read_text("utf-8")).texts("p")[-2:] == [f"{one}:2" for one in files]
    assert [one["path"] for one in report["errors"]] == files
