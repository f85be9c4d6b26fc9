import gzip
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pytest

from crfdm import Corpus, CrfdmError
from crfdm.data.terms import Terms, read_terms


def found(terms: Any, *sentences: str, any_case: bool = False) -> list[tuple[int, int, str]]:
    corpus = Corpus.from_sentences([sentence.split() for sentence in sentences])
    return Terms(read_terms(terms).entries, any_case=any_case).spans(corpus)


def test_the_longest_match_from_the_left_wins() -> None:
    terms = {"New York": "LOC", "New York Times": "ORG", "Times Square": "LOC", "York": "PER"}
    assert found(terms, "New York Times Square in New York") == [(0, 3, "ORG"), (5, 7, "LOC")]


def test_a_match_keeps_to_whole_tokens_of_one_sentence() -> None:
    assert found({"New York": "LOC", "ham": "FOOD"}, "hamlet in New", "York Newark") == []


@pytest.mark.parametrize(
    ("term", "text", "matches"),
    [
        ("1,2-DMH", "1,2 - DMH", True),
        ("17beta - estradiol", "17beta-estradiol", True),
        ("Crohn's disease", "Crohn 's disease", True),
        ("don't", "do n't", True),
        ("東京都", "東京 都", True),
        ("IBM", "I B M", True),
        ("café", "cafe\u0301", True),
        ("aspirin", "Aspirin", True),
        ("Ghent", "GHENT", True),
        ("Bush", "bush", False),
        ("US", "us", False),
        ("asa", "as a", False),
        ("body weight", "bodyweight", True),
        ("O’Keane", "O'Keane", True),
        ("izmir", "İzmir", True),
    ],
)
def test_spelling(term: str, text: str, matches: bool) -> None:
    assert found({term: "X"}, text) == ([(0, len(text.split()), "X")] if matches else [])


@pytest.mark.parametrize(
    ("term", "text", "expected"),
    [
        ("art", "a party, art2 and art.", ["art"]),
        ("Crohn", "Crohn’s and anti-Crohn", ["Crohn", "Crohn"]),
        ("Don", "Don't go", []),
        ("5", "3.5 or 5,000 or 5.", ["5"]),
        ("London", "London¹ and London™", ["London", "London"]),
        ("cafe", "cafe\u0301", []),
        ("café", "cafe\u0301s, cafe\u0301", ["cafe\u0301"]),
        ("O'Keane", "O’Keane OʼKeane O´Keane", ["O’Keane", "OʼKeane", "O´Keane"]),
        ("Buy-Write", "Buy\u2011Write Buy–Write", ["Buy\u2011Write", "Buy–Write"]),
        ("Sheffield", "Sheﬃeld\u200f and \u202aShef\xadfield", ["Sheﬃeld", "Shef\xadfield"]),
        ("Shef\xadﬁeld", "Sheffield", ["Sheffield"]),
        ("Rosenheim", "Rosen\u200bheim to\u200bRosenheim", ["Rosen\u200bheim", "Rosenheim"]),
        ("heim", "Rosen\xadheim", []),
        ("IBM", "ＩＢＭ ibm", ["ＩＢＭ"]),
        ("izmir", "İzmir'de I\u0307ZMİR ızmır", ["İzmir", "I\u0307ZMİR"]),
        ("Iğdır", "IĞDIR Iğdir", ["IĞDIR"]),
        ("οδος", "ΟΔΟΣ", ["ΟΔΟΣ"]),
        ("Straße", "STRASSE", ["STRASSE"]),
        ("New York", "New\xa0York New\r\n York New\n\nYork", ["New\xa0York", "New\r\n York"]),
        ("17beta - estradiol", "17beta-estradiol", ["17beta-estradiol"]),
        ("US", "U S", []),
        ("12", "1 2", []),
        ("do n't", "don't", ["don't"]),
        ("東京", "私は東京都に住む", ["東京"]),
        ("IBM", "日本IBMの IBM은", ["IBM", "IBM"]),
        ("タイ", "タイトルはタイです", ["タイ"]),
        ("กา", "ไปเกาะดูกาบิน", ["กา"]),
        ("서울", "서울에서는 서울대학교 동서울 서울.", ["서울", "서울"]),
        ("서울", normalize("NFD", "서울의 서울대"), [normalize("NFD", "서울")]),
        ("भारत", "भारती भारत", ["भारत"]),
    ],
)
def test_a_term_matches_whole_words_of_a_text(term: str, text: str, expected: list[str]) -> None:
    spans = Terms([(term, "X")]).find(["", text])[1]
    assert [text[start:end] for start, end, _ in spans] == expected


def test_no_match_runs_on_into_the_next_text() -> None:
    assert Terms([("New York", "X")]).find(["New", "York", " New York"]) == [[], [], [(1, 9, "X")]]


def test_any_case_spares_abbreviations() -> None:
    assert found({"Asthma": "X", "ALL": "X"}, "all asthma ALL", any_case=True) == [(1, 2, "X"), (2, 3, "X")]


def test_a_refused_long_match_leaves_the_short_one() -> None:
    assert found({"red": "A", "red Sea": "B"}, "red sea") == [(0, 1, "A")]


def test_an_invisible_token_is_passed_over_but_ends_no_match() -> None:
    assert found({"New York": "LOC"}, "\u200e New \u200e York \u200e") == [(1, 4, "LOC")]


def test_two_types_make_a_choice() -> None:
    assert found([("Paris", "PER"), ("Paris", "LOC"), ("Paris", "LOC")], "Paris") == [(0, 1, "LOC|PER")]


def test_files_of_both_kinds(tmp_path: Path) -> None:
    (tmp_path / "a=b.tsv").write_bytes("\ufeffNew York \t LOC\r\n\r\nAda\tPER\t\r\n".encode())
    (tmp_path / "firms.gz").write_bytes(gzip.compress(b"Acme\n"))
    terms = read_terms([str(tmp_path / "a=b.tsv"), f"ORG={tmp_path / 'firms.gz'}"])
    assert terms.entries == [("Acme", "ORG"), ("Ada", "PER"), ("New York", "LOC")]
    assert terms.types == ["LOC", "ORG", "PER"]


@pytest.mark.parametrize(
    ("prefix", "content", "message"),
    [
        ("", "Ada\tPER\nYork,LOC\n", r"list:2: a line is a term, one tab and a type.*TYPE=FILE"),
        ("", "Ada\tPER\t12\n", "list:1: a line is a term"),
        ("", "Ada\tA|B\n", r"list:1: 'A\|B' cannot be a type"),
        ("", "Ada\tO\n", "list:1: 'O' cannot be a type"),
        ("", "\n", "has no terms"),
        ("PER=", "Ada\tPER\n", "list:1: .*leave out PER="),
        ("=", "Ada\n", "'' cannot be a type"),
        ("PER=nowhere", "Ada\n", "no such list"),
    ],
)
def test_a_bad_file_is_refused(tmp_path: Path, prefix: str, content: str, message: str) -> None:
    (tmp_path / "list").write_text(content)
    with pytest.raises(CrfdmError, match=message):
        read_terms(f"{prefix}{tmp_path / 'list'}")


@pytest.mark.parametrize("terms", [{"Ada": ["PER"]}, {" ": "PER"}, [("Ada",)], 3])
def test_bad_entries_are_refused(terms: Any) -> None:
    with pytest.raises(CrfdmError, match="not a term and its type"):
        read_terms(terms)
