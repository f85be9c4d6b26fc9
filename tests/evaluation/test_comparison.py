import json

import pytest

# Token, gold, ours, and the other's.
ROWS = """\
Ana B-PER B-PER B-LOC
met O O B-ORG
us O O O
<Bo> B-PER O B-PER

San B-LOC O O
Remo I-LOC O B-LOC
or O B-ORG B-ORG
Rome B-LOC B-PER B-ORG
and O O O
Oslo B-LOC B-LOC O
"""


@pytest.fixture
def against(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*flags, times=1):
        rows = [row.split() for row in f"{ROWS}\n".splitlines() * times]
        for column, name in enumerate(("gold", "ours", "other"), 1):
            (tmp_path / name).write_text("".join(f"{r[0]} {r[column]}\n" if r else "\n" for r in rows))
        return cli("eval", "gold", "ours", "--against", "other", *flags).out

    return run


def test_only_what_one_system_has_right_is_fixed_or_broken(against):
    found = json.loads(against("--json"))["against"]
    fixed, broken = ([(one["line"], one["kind"]) for one in found[key]] for key in ("fixed", "broken"))
    assert fixed == [(1, "wrong type"), (2, "spurious"), (11, "missed")]
    assert broken == [(4, "missed")]
    assert found["fixed"][0]["predicted"] == [{"text": "Ana", "label": "LOC"}]
    assert found["by_type"] == {
        "LOC": {"f1": 0, "difference": 0.5, "fixed": 1, "broken": 0},
        "ORG": {"f1": 0, "difference": 0, "fixed": 1, "broken": 0},
        "PER": pytest.approx({"f1": 2 / 3, "difference": -1 / 6, "fixed": 1, "broken": 1}),
    }


def test_the_text_and_the_page_show_the_changes(against, tmp_path):
    text = against("--html", "page.html")
    assert "gold:1: fixed (wrong type)\n  gold       [Ana]PER met us <Bo>\n  the other  [Ana]LOC" in text
    assert ["PER", "50.00", "66.67", "-16.67", "1", "1"] in map(str.split, text.splitlines())
    page = (tmp_path / "page.html").read_text()
    assert all(part in page for part in ("fixed (3)", "broken (1)", "<td>-16.67</td>", "untyped overlap"))
    assert "<Bo>" not in page


def test_long_lists_are_cut_short_unless_all_errors_are_asked_for(against):
    short, whole = against(times=4), against("--all-errors", times=4)
    assert (short.count(": fixed"), whole.count(": fixed")) == (10, 12)
    assert "2 more fixed" in short
