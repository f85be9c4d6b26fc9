import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import crfdm
from crfdm.base.errors import CrfdmError, CrfdmWarning
from crfdm.data.corpus import Corpus
from crfdm.io.json_lines import json_line, sentence_lines

TEXT = "😀 Ada left New York."
TOKENS = ["😀", "Ada", "left", "New", "York", "."]
TAGS = ["O", "B-PER", "O", "B-LOC", "I-LOC", "O"]
SPANS = [[2, 5, "PER"], [11, 19, "LOC"]]


@pytest.fixture
def read(tmp_path):
    def read_lines(*records, **options):
        lines = [record if isinstance(record, str) else json.dumps(record) for record in records]
        (tmp_path / "a.jsonl").write_text("\n".join(lines))
        return crfdm.read(tmp_path / "a.jsonl", **options)

    return read_lines


@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "text": TEXT, "label": SPANS},
        {"data": TEXT, "labels": SPANS[::-1] * 2},
        {"text": TEXT, "entities": [{"start_offset": s, "end_offset": e, "label": t} for s, e, t in SPANS]},
        {
            "text": TEXT,
            "entities": [{"start": s, "end": e, "label": t, "text": TEXT[s:e]} for s, e, t in SPANS],
        },
        {
            "text": TEXT,
            "tokens": [{"text": token} for token in TOKENS],
            "spans": [{"start": s, "end": e, "label": t} for s, e, t in SPANS],
            "answer": "accept",
        },
        {"text": TEXT, "label": [[1, 6, "PER"], [10, 19, "LOC"]]},
        {"tokens": TOKENS, "tags": TAGS},
        {"text": TEXT, "tokens": TOKENS, "ner_tags": TAGS},
    ],
)
def test_every_form_gives_the_same_sentence(read, record):
    corpus = read("", record)
    assert (corpus.tokens, corpus.labels) == ([TOKENS], [TAGS])
    assert corpus.place(3)[1] == 2
    assert read(record, labeled=False).label_column is None


def test_a_document_is_split_into_sentences_but_never_inside_an_entity(read):
    corpus = read({"text": "I use Yahoo! Mail. So does Bo.", "label": [[6, 17, "ORG"]]}, {"text": "No"})
    assert corpus.labels == [["O", "O", "B-ORG", "I-ORG", "I-ORG", "O"], ["O"] * 4, ["O"]]


def test_a_span_that_cuts_a_word_is_kept_and_named(read):
    with pytest.warns(CrfdmWarning, match=r"a.jsonl:1: 1 span.* inside a word.*'London'"):
        corpus = read({"text": "Londoners", "label": [[0, 6, "LOC"]]})
    assert (corpus.tokens, corpus.labels) == ([["London", "ers"]], [["B-LOC", "O"]])


def test_the_longer_of_overlapping_spans_wins_with_a_warning(read):
    with pytest.warns(CrfdmWarning, match=r"left out 1 span.*\n.*8-13 LOC, 'Spain'"):
        corpus = read({"text": "Bank of Spain", "label": [[8, 13, "LOC"], [0, 13, "ORG"]]})
    assert corpus.labels == [["B-ORG", "I-ORG", "I-ORG"]]


def test_rejected_examples_are_left_out_with_a_warning(read):
    with pytest.warns(CrfdmWarning, match="a.jsonl:2: left out 1 line"):
        corpus = read({"text": "a", "spans": []}, {"text": "b", "spans": [], "answer": "reject"})
    assert corpus.tokens == [["a"]]


def test_spans_may_be_unknown_or_a_choice(read):
    corpus = read({"text": "a b c", "label": [[0, 1, "?"], [2, 5, "X|Y"]]})
    assert corpus.labels == [["?", "B-X|B-Y", "I-X|I-Y"]]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ("{", "not JSON"),
        ("[" * 100_000, "too deep"),
        ('[{"text": "a"}]', "not a JSON object"),
        ({"body": "a"}, 'needs a "text"'),
        ({"text": "a"}, "no line has labels"),
        ({"text": "\ud83d", "label": []}, "surrogate"),
        ({"text": "a", "label": ["positive"]}, "is not a span"),
        ({"text": "a", "label": [[0, 1, 7]]}, "is not a span"),
        ({"text": "a", "label": [[0, 2, "X"]]}, "not a part of the text"),
        ({"text": "a", "label": [[-1, 1, "X"]]}, "not a part of the text"),
        ({"text": "a b", "label": [[1, 2, "X"]]}, "only spaces"),
        ({"text": TEXT, "spans": [{"start": 3, "end": 6, "label": "X", "text": "Ada"}]}, "UTF-16"),
        ({"tokens": ["a"], "tags": []}, "1 token, but 0"),
        ({"tokens": ["a"], "ner_tags": [3]}, "names in place of any numbers"),
        ({"tokens": [""], "tags": ["O"]}, "is empty"),
        ({"tokens": ["a"]}, "without labels"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_line_is_named(read, record, cause):
    with pytest.raises(CrfdmError, match=f"a.jsonl:2: .*{cause}"):
        read("", record)


def test_an_empty_file_has_no_sentences(read):
    assert len(read()) == 0


words = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\n"), min_size=1, max_size=4)


@given(st.lists(st.lists(st.tuples(words, words, words), min_size=1, max_size=3), min_size=1, max_size=3))
def test_what_is_written_is_read_back(tmp_path_factory, rows):
    corpus = Corpus.from_sentences([[r[:2] for r in s] for s in rows], [[r[2] for r in s] for s in rows])
    path = tmp_path_factory.getbasetemp() / "round.jsonl"
    path.write_bytes("".join(sentence_lines(corpus)).encode())
    back = crfdm.read(path)
    assert (back.tokens, back.labels) == (corpus.tokens, corpus.labels)
    assert back.columns[1].strings() == corpus.columns[1].strings()


def test_chunks_are_written_with_character_offsets():
    (line,) = sentence_lines(Corpus.from_sentences([TOKENS], [TAGS]))
    assert json.loads(line)["entities"][1] == {"start": 11, "end": 19, "label": "LOC", "text": "New York"}


def test_a_line_holds_nothing_that_a_terminal_obeys():
    assert json_line({"text": "é\x1b\x9b\u2028"}) == '{"text": "é\\u001b\\u009b\\u2028"}\n'
