import pytest

from crfdm import CrfdmError
from crfdm.tagger.training.asking.llm.descriptions import read_descriptions

DESCRIBED = {"PER": 'a person, real or "not"', "LOC": "a café; a town"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", '#ORG\ta firm\nPER\ta person, real or "not"\nLOC\ta café; a town'),
        (
            "a.txt",
            '\ufeffTag\tMeaning\r\nPER \t"a person, real or ""not"""\t\r\n\t\r\nLOC\t\ta café; a town',
        ),
        ("a.csv", 'type,description\n"PER","a person, real or ""not"""\n,\nLOC,a café; a town,,\n'),
        ("a.csv", 'sep=;\nPER;a person, real or "not"\nLOC;"a café; a town"\n'),
    ],
)
def test_files_as_users_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_descriptions(tmp_path / name, "utf-8") == DESCRIBED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("PER\ta person\nLOC a town\n", "a.tsv:2: a line is a type, a tab and its description"),
        ("PER\t \n", "a.tsv:1: the type PER has no description"),
        ("PER\ta person\nper\ta man\n", "a.tsv:2: the type per is described twice"),
        ("a person\tPER\n", "'a person' cannot be a type"),
        ("B-PER\ta person\n", "'B-PER' is a tag"),
        ("\n", "has no types"),
        ("PER\t" + "a" * 50_000, "limit of 50,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "a.tsv").write_text(content)
    with pytest.raises(CrfdmError, match=message):
        read_descriptions(tmp_path / "a.tsv", "utf-8")


def test_a_mapping_is_checked_too():
    assert read_descriptions(DESCRIBED, "utf-8") == DESCRIBED
    with pytest.raises(CrfdmError, match="maps names to descriptions"):
        read_descriptions({"PER": None}, "utf-8")


@pytest.mark.parametrize("given", ["PER,LOC", ["PER", "LOC"]])
def test_names_alone_are_refused(given):
    with pytest.raises(CrfdmError, match="describes them"):
        read_descriptions(given, "utf-8")
