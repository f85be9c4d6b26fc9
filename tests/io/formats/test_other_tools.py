"""What Presidio, GLiNER, spaCy and Label Studio save, beyond the samples that every command is given."""

import csv
import io
import json

import pytest

import crfdm
from crfdm.base.errors import CrfdmError, CrfdmWarning

TEXT = "😀 Ada left New York."
SPANS = [(2, 5, "PER"), (11, 19, "LOC")]
OBJECTS = [{"start": start, "end": end, "label": label} for start, end, label in SPANS]
PRESIDIO = [
    {"entity_type": label, "entity_value": TEXT[start:end], "start_position": start, "end_position": end}
    for start, end, label in SPANS
]
TOKENS = ["😀", "Ada", "left", "New", "York", "."]
TAGS = ["O", "B-PER", "O", "B-LOC", "I-LOC", "O"]
GLINER = {"tokenized_text": TOKENS, "ner": [[1, 1, "PER"], [3, 4, "LOC"]]}


@pytest.fixture
def read(tmp_path):
    def read_file(content, name="a.json", **options):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_bytes(text.encode())
        return crfdm.read(tmp_path / name, **options)

    return read_file


def written(corpus):
    crfdm.write(corpus, out := io.BytesIO(), "jsonl")
    return list(map(json.loads, out.getvalue().splitlines()))


@pytest.mark.parametrize(
    "record",
    [
        {"full_text": TEXT, "masked": "{{person}}", "spans": PRESIDIO, "template_id": 3},
        {"full_text": TEXT, "spans": PRESIDIO, "tokens": [], "tags": []},
        {"text": TEXT, "spans": [{"entity_type": c, "start": a, "end": b} for a, b, c in SPANS]},
        {"full_text": "Another spelling", "tokens": TOKENS, "labels": TAGS},
        {"text": TEXT, "ents": OBJECTS, "tokens": [{"id": 0, "start": 0, "end": 1}]},
        {"text": TEXT, "spans": {"sc": OBJECTS[:1], "ruler": OBJECTS[1:], "none": []}},
        {"text": TEXT, "ents": OBJECTS, "spans": {"coref": [{"start": 2, "end": 10, "label": ""}]}},
        GLINER,
        GLINER | {"text": "Another spelling", "label": ["PER", "LOC", "ORG"]},
    ],
)
def test_each_form_gives_the_same_sentence(read, record):
    corpus = read([record])
    assert (corpus.tokens, corpus.labels) == ([TOKENS], [TAGS])
    assert read([record], labeled=False).tokens == [TOKENS]


def test_spacy_s_documents_without_entities_are_learnt_and_those_never_annotated_are_not(read):
    empty = [{"text": "", "ents": [], "tokens": []}, {"text": "Rain", "spans": {"sc": []}}]
    with pytest.warns(CrfdmWarning, match="left out 1 record"):
        corpus = read([{"text": TEXT, "ents": OBJECTS}, *empty, {"text": "Oslo", "tokens": [{"id": 0}]}])
    assert corpus.labels == [TAGS, ["O"]]


def test_the_spans_that_were_read_are_not_written_back_under_their_old_keys(read):
    [record] = written(read([{"full_text": TEXT, "spans": PRESIDIO, "template_id": 3}]))
    assert record["entities"][0] == {"start": 2, "end": 5, "label": "PER", "text": "Ada"}
    assert record.keys() == {"full_text", "template_id", "text", "entities"}
    assert written(read([{"text": TEXT, "ents": OBJECTS}]))[0].keys() == {"text", "entities"}
    assert written(read([GLINER]))[0].keys() == {"tokenized_text", "tokens", "tags", "text", "entities"}


def test_presidio_s_quotation_is_checked(read):
    with pytest.raises(CrfdmError, match="holds 'Ada', not 'Eve'"):
        read([{"full_text": TEXT, "spans": [PRESIDIO[0] | {"entity_value": "Eve"}]}])


def test_gliner_s_spans_may_nest_or_be_none(read):
    records = [GLINER | {"ner": [[3, 4, "place name"], [4, 4, "city"]]}, GLINER | {"ner": []}]
    first, second = written(read(records, nested=True, columns="tokenized_text", label_column="ner"))
    assert {(one["text"], one["label"]) for one in first["entities"]} == {
        ("New York", "place name"),
        ("York", "city"),
    }
    assert second["entities"] == []


@pytest.mark.parametrize("span", [[5, 6, "X"], [2, 1, "X"], [-1, 0, "X"], [0, 1], ["0", "1", "X"]])
def test_a_span_of_gliner_s_must_lie_among_the_tokens(read, span):
    with pytest.raises(CrfdmError, match="is not a span of this record's 6 tokens"):
        read([GLINER | {"ner": [span]}])


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"id": 1, "text": None, "label": []}], '"text" is null, not a string'),
        ([{"text": "王小明", "label": {"name": {"王小明": [[0, 2]]}}}], '{"王小明": .* is not a span'),
        ([{"text": "王小明", "label": [["王小明", 0]]}], '"王小明", 0. is not a span'),
        ([{"tokens": "王小明", "tags": []}], 'not "王小明"'),
        (["王小明"], '"王小明" is not a record'),
        ([{"id": 0, "paragraphs": [{"raw": "Ada", "sentences": []}]}], "format of spaCy 2"),
        ([GLINER, {"tokens": TOKENS, "tags": TAGS}], "use one form"),
    ],
)
def test_a_message_gives_the_cause_in_the_file_s_own_letters(read, records, message):
    with pytest.raises(CrfdmError, match=message):
        read(records, input_format="json")


@pytest.mark.parametrize("marks", [{"was_cancelled": True}, {}])
def test_a_null_result_is_no_annotation(read, marks):
    value = {"start": 0, "end": 3, "labels": ["PER"]}
    done = {"data": {"text": "Ada"}, "annotations": [{"result": [{"value": value}]}, {"result": None}]}
    skipped = {"data": {"text": "Eve"}, "annotations": [{"result": None, **marks}]}
    with pytest.warns(CrfdmWarning, match="left out 1 task"):
        assert read([done | {"predictions": [{"result": None}]}, skipped]).labels == [["B-PER"]]


def export(rows, delimiter=","):
    writer = csv.writer(out := io.StringIO(), delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["annotation_id", "annotator", "id", "ner", "body"])
    for number, (task, text, spans) in enumerate(rows):
        values = [{"start": a, "end": b, "text": text[a:b], "labels": [label]} for a, b, label in spans]
        writer.writerow([number, "1", task, json.dumps(values) if values else "", text])
    return out.getvalue()


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
def test_label_studio_s_table_is_read_as_its_json_min_is(read, name, delimiter):
    broken = 'He said, "Go";\r\n\nAda'
    rows = [(1, "Rain", []), (2, TEXT, SPANS[:1]), (2, TEXT, SPANS), (3, broken, [(17, 20, "PER")])]
    with pytest.warns(CrfdmWarning, match=f"{name}:3: annotations differ in 1 task"):
        corpus = read(export(rows, delimiter), name)
    found = [(one.name, one.text, list(one.spans)) for one in corpus.documents]
    assert found == [("1", "Rain", []), ("2", TEXT, SPANS), ("3", broken, [(17, 20, "PER")])]


def test_a_damaged_row_of_label_studio_s_table_is_named(read):
    text = export([(1, TEXT, SPANS)])
    for row, message in (
        ('2,1,2,"[{""start"": 0, ""en",Ada', "the cell under 'ner' is not a whole list"),
        ("2,1,2,,Ada, Eve", "6 cells, but the header has 5"),
        ('2,1,2,,"Ada', "this row is not valid CSV"),
    ):
        with pytest.raises(CrfdmError, match=f"a.csv:3: {message}"):
            read(text + row, "a.csv")


def test_a_line_break_in_a_table_of_tokens_is_named(read):
    with pytest.raises(CrfdmError, match=r"a\.csv:2: a cell in quotes holds a line break"):
        read('sentence,word,tag\n1,"Ada\nKing",B-PER\n1,left,O\n', "a.csv")


@pytest.mark.parametrize("gap", ["\t", " ", "    "])
def test_brat_s_fields_may_have_any_blanks_between_them(read, tmp_path, gap):
    (tmp_path / "a.txt").write_text(TEXT, "utf-8")
    lines = [["T1", "PER", "2", "5", "Ada"], ["T2", "LOC", "11", "19", "New York"], ["R1", "In", "Arg1:T1"]]
    assert read("\n".join(map(gap.join, lines)), "a.ann").labels == [TAGS]


def test_a_note_in_pubtator_is_passed_over_if_it_is_the_article_s_own(read):
    article = "7|t|Ada left\n7|a|Oslo\n7\t0\t3\tAda\tPER\n{}\tA note\ton the name\n7\t9\t13\tOslo\tLOC\n"
    assert list(read(article.format(7), "a.txt").documents[0].spans) == [(0, 3, "PER"), (9, 13, "LOC")]
    with pytest.raises(CrfdmError, match="stands in the article 7"):
        read(article.format(8), "a.txt")
