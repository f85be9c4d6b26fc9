"""CSV and TSV with a header."""

import json

import pytest

import crfdm
from crfdm import CrfdmError
from crfdm.base import limits

TOKENS, TAGS = [["Ada", ",", '"'], ["Oslo"]], [["B-per", "O", "O"], ["B-geo"]]


@pytest.fixture
def read(tmp_path):
    def from_text(text, name="a.csv", **options):
        (tmp_path / name).write_text(text, "utf-8")
        return crfdm.read(tmp_path / name, **options)

    return from_text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'Sentence #,Word,Tag\nSentence: 1,Ada,B-per\n,",",O\n,"""",O\nSentence: 2,Oslo,B-geo\n'),
        ("a.csv", ',sent,token,label\n0,7,Ada,B-per\n1,7,",",O\n2,7,",O\n3,8,Oslo,B-geo\n'),
        ("a.csv", 'sep=;\nword;tag;;\nAda;B-per;;\n,;O;;\n"""";O;;\n;;;\nOslo;B-geo;;\n'),
        ("a.csv", 'tag, id, word\nB-per, 1, Ada\nO, 1, ","\nO, 1, "\ntag, id, word\nB-geo, 2, Oslo\n'),
        ("a.tsv", '# Exported today\nsid\tword\ttag\n1\tAda\tB-per\n1\t,\tO\n1\t"\tO\n2\tOslo\tB-geo\n'),
        ("a.txt", 'word,tag\nAda,B-per\n",",O\n"""",O\n\nOslo,B-geo\n'),
    ],
)
def test_ids_or_empty_rows_part_the_sentences(read, name, text):
    corpus = read(text, name)
    assert (corpus.tokens, corpus.labels, len(corpus.columns)) == (TOKENS, TAGS, 1)


def test_columns_go_by_heading_and_a_model_finds_them_again(read):
    text = "sentence,w,pos,ner,note\n1,Ada,N,B-per,x\n1,left,V,O,y\n"
    corpus = read(text, columns=["w", "pos"], label_column="ner")
    assert ([column.strings() for column in corpus.columns], corpus.labels) == (
        [["Ada", "left"], ["N", "V"]],
        [["B-per", "O"]],
    )
    assert read(text, like=corpus.layout).labels == corpus.labels
    assert read("sentence,w,pos\n1,Oslo,N\n", like=corpus.layout, labeled=False).tokens == [["Oslo"]]


def test_a_model_of_a_column_file_goes_on_reading_such_rows_as_columns(read):
    text = "sid\tword\ttag\n1\tAda\tB-per\n2\tOslo\tB-geo\n"
    as_columns = read(text, "a.tsv", input_format="columns", columns=[1]).layout
    assert read(text, "a.tsv", like=as_columns).layout == as_columns
    assert read(text, "a.tsv", like=read("Ada\tB-per\n", "b.tsv").layout).tokens == [["Ada"], ["Oslo"]]


def test_a_document_id_joins_sentences_whose_ids_start_again(read):
    corpus = read("doc_id,sent_id,word,tag\na,1,Ada,B-per\na,2,We,O\nb,2,Oslo,B-geo\n")
    assert (len(corpus), [document.name for document in corpus.documents]) == (3, ["a", "b"])


def test_a_title_above_the_header_is_passed_over(read):
    assert read("My report,,\nsentence,word,tag\n1,Ada,B-per\n").tokens == [["Ada"]]


def test_words_that_a_spreadsheet_takes_for_gaps_are_words(read):
    assert read("word,tag\nNA,O\nnull,O\n007,B-x\n").tokens == [["NA", "null", "007"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,tag\nAda,B-per\n,,O\n", ":3: 3 cells, but the header has 2"),
        ("word,tag\nAda,B-per\nleft,\n", ":3: the cell under 'tag' is empty; write a label"),
        ("Ada,B-PER\nleft,O\n", ":1: a table starts with a header"),
        ("My report,,\na,b,c\n1,Ada,B-per\n", ":1: .*delete this line if it is a title"),
        ("a,tag\nAda,B-per\n", ":1: no heading says which column holds the token"),
        ("text,labels\nAda left,B-per O\nWe sang,O O\n", ":2: 'B-per O' is a whole sentence's labels"),
        ("tokens,ner_tags\n\"['Ada', 'left']\",\"[1, 0]\"\n", r":2: '\[1, 0\]' is a whole sentence's labels"),
        (
            "text,label\nAda left Oslo,travel\nWe sang,music\n",
            ":2: 'Ada left Oslo' is a whole text.*crfdm multilabel",
        ),
        ("text,label\n王小明昨天去了北京,travel\n", ":2: .* is a whole text"),
        ("word" + ",tag" * limits.COLUMNS + "\n", ":1: more columns than the limit"),
    ],
    ids=range(10),
)
def test_a_fault_is_named_at_its_line(read, text, message):
    with pytest.raises(CrfdmError, match=message):
        read(text)


def test_whole_texts_with_tabs_are_refused_too(read):
    with pytest.raises(CrfdmError, match="crfdm multilabel"):
        read("text\tlabel\nAda left Oslo\ttravel\nWe sang\tmusic\n", "a.tsv")


def test_a_sentence_of_too_many_bytes_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "SENTENCE_BYTES", 20)
    assert len(read("word,tag\n" + "Ada,B-per\n\n" * 9)) == 9
    with pytest.raises(CrfdmError, match=":2: the sentence that starts here passes the limit"):
        read("word,tag\n" + "Ada,B-per\n" * 9)


def test_predictions_are_the_labels_of_a_table_that_has_no_others(read):
    corpus = read("Sentence,Word,predicted,confidence\n1,Ada,B-per,0.9\n1,left,O,0.8\n")
    assert (corpus.tokens, corpus.labels, len(corpus.columns)) == ([["Ada", "left"]], [["B-per", "O"]], 1)


@pytest.mark.parametrize("heading", ["Tag", "original_predicted"])
def test_predictions_beside_other_labels_need_a_choice(read, heading):
    text = f"Word,{heading},predicted\nAda,B-geo,B-per\n"
    with pytest.raises(CrfdmError, match=f"both '{heading}' and 'predicted'.*label_column"):
        read(text)
    for name, label in ((heading, "B-geo"), ("predicted", "B-per")):
        corpus = read(text, label_column=name)
        assert (corpus.labels, len(corpus.columns)) == ([[label]], 1)


def test_a_table_keeps_tokens_that_a_column_file_takes_for_comments(read):
    assert read("word,tag\n# x = 1,code\ny,code\n").tokens == [["# x = 1", "y"]]
    assert read("# x = 1\tcode\ny\tcode\n", "a.tsv").tokens == [["y"]]


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        ("Sentence,Word,Tag,predicted", []),
        ("Sentence,Word,Tag,predicted", ["--label-column", "2", "--predicted-column", "3"]),
        ("Sentence,w,mine,theirs", ["--columns", "w", "--label-column", "mine", "--predicted-column", "3"]),
    ],
)
def test_a_tagged_table_is_scored_alone(cli, tmp_path, header, flags):
    (tmp_path / "a.csv").write_text(f"{header}\n1,Ada,B-PER,B-PER\n1,met,O,O\n2,Bo,B-PER,O\n")
    scores = json.loads(cli("eval", tmp_path / "a.csv", "--json", *flags).out)
    assert (scores["precision"], scores["recall"]) == (1, 0.5)


def test_convert_writes_a_table_that_reads_back(cli, read, tmp_path):
    given = read(
        '-DOCSTART- O O\n\nAda N B-per\n, P O\n\n" P O\n\n-DOCSTART- O O\n\nOslo N B-geo\n', "a.conll"
    )
    assert cli("convert", tmp_path / "a.conll", "-o", tmp_path / "b.csv").status == 0
    assert (tmp_path / "b.csv").read_text().splitlines() == [
        "document,sentence,word,column1,tag",
        "1,1,Ada,N,B-per",
        '1,1,",",P,O',
        '1,2,"""",P,O',
        "2,3,Oslo,N,B-geo",
    ]
    back = crfdm.read(tmp_path / "b.csv")
    assert (back.tokens, back.labels, len(back.columns)) == (given.tokens, given.labels, 2)
    assert "cannot be written as .xlsx" in cli("convert", tmp_path / "a.conll", "-o", tmp_path / "b.xlsx").err


def test_a_bare_id_beside_blank_lines_is_not_guessed_at(read):
    text = "word\ttag\tid\nWe\tO\t-\nall\tO\t-\nsaw\tO\t-\nAda\tB-per\tQ7\n\nIt\tO\t-\nis\tO\t-\nso\tO\t-\n"
    with pytest.raises(CrfdmError, match=r"both blank lines and the column id.*input_format='columns'"):
        read(text, "a.tsv")
    assert len(read(text, "a.tsv", input_format="columns", label_column="tag")) == 2
    assert len(read(text, "a.tsv", input_format="csv")) == 3
