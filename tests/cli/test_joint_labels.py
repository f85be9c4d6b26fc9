"""What `tag` does with a label of several columns, besides predicting it."""

import pytest

ROWS = [("dogs", "NOUN", "Case=Nom|Number=Plur"), ("bark", "VERB", "Mood=Ind")]


def treebank(rows):
    lines = (
        f"{n}\t{word}\t_\t{upos}\t_\t{feats}\t0\t_\t_\t_\n" for n, (word, upos, feats) in enumerate(rows, 1)
    )
    return "".join(lines) + "\n"


def table(rows):
    return "".join("\t".join(row) + "\n" for row in rows) + "\n"


@pytest.fixture
def tag(cli, tmp_path):
    def run(text, *flags, write=treebank):
        (tmp_path / "train").write_text(write(ROWS) * 5)
        columns = "upos,feats" if write is treebank else "1,2"
        assert cli("train", tmp_path / "train", "--label-column", columns, "-o", tmp_path / "m").status == 0
        return cli("tag", "-m", tmp_path / "m", *flags, stdin=text)

    return run


def test_a_given_label_is_kept_in_each_of_its_columns(tag):
    given = [("dogs", "VERB", "Mood=Ind"), ("dogs", "X", "A=b|C=d"), ("bark", "?", "?")]
    assert tag(treebank(given), "--keep-labels").out == treebank([*given[:2], ROWS[1]])
    rows = tag(table(given), "--keep-labels", write=table).out.strip().splitlines()
    assert [row.split("\t")[-2:] for row in rows] == [
        ["VERB", "Mood=Ind"],
        ["X", "A=b|C=d"],
        ["VERB", "Mood=Ind"],
    ]


def test_half_a_label_cannot_be_kept(tag):
    outcome = tag(treebank([("dogs", "NOUN", "?")]), "--keep-labels")
    assert outcome.status == 1
    assert "kept as a whole" in outcome.err


@pytest.mark.parametrize(("flags", "key"), [(["--nbest", "2"], "Path1="), (["--marginals"], "")])
def test_alternatives_are_written_as_one_field(tag, flags, key):
    assert key + r"NOUN+Case=Nom\pNumber=Plur" in tag(treebank(ROWS), *flags).out
    assert "\tNOUN+Case=Nom|Number=Plur" in tag("dogs bark dogs bark\n", "--text", *flags).out
