"""Column files as people save them."""

import bz2
import gzip
import lzma

import pytest

import crfdm
from crfdm.base.errors import CrfdmError, CrfdmWarning
from crfdm.data.corpus import Layout
from crfdm.io.reading import read

pytestmark = pytest.mark.filterwarnings("error::crfdm.errors.CrfdmWarning")

CLEAN = "Anna\tB-PER\nlives\tO\nin\tO\nKöln\tB-LOC\n\nSan\tB-LOC\nRemo\tI-LOC\n\n"
TOKENS = [["Anna", "lives", "in", "Köln"], ["San", "Remo"]]
LABELS = [["B-PER", "O", "O", "B-LOC"], ["B-LOC", "I-LOC"]]


@pytest.fixture
def save(tmp_path):
    def write(content, name="a.conll"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def observed(corpus):
    return [column.strings() for column in corpus.columns]


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed ends": CLEAN.replace("O\n", "O\r").replace("PER\n", "PER\r\n"),
    "bom": "\ufeff" + CLEAN,
    "bom and indent": "\ufeff  " + CLEAN,
    "joined with cat": "\ufeff" + CLEAN.replace("San", "\ufeffSan"),
    "no final newline": CLEAN.rstrip(),
    "blank lines": "\n\n" + CLEAN.replace("\n\n", "\n\n\n\n"),
    "trailing blanks": CLEAN.replace("\n", " \t\n"),
    "indented": "  " + CLEAN.replace("\n", "\n\t"),
    "tab as a break": CLEAN.replace("\n\n", "\n\t\n"),
    "spaces": CLEAN.replace("\t", " "),
    "aligned": CLEAN.replace("\t", " \t\t "),
    "comments": "# id = 7\n#\tsource\tdate\n#id=7\n" + CLEAN.replace("San", "# next one\n#\nSan"),
    "comments as wide as the rows": "#\t[2009-10-17]\n" + CLEAN.replace("San", "#\tsource\nSan"),
    "a comment as wide, with spaces": "# newdoc\n" + CLEAN.replace("\t", " "),
    "a comment apart": "# about this file\n\n" + CLEAN,
    "docstart": "-DOCSTART- -X- O\n\n" + CLEAN,
    "docstart as a break": CLEAN.replace("\n\nSan", "\n-DOCSTART-\tO\nSan"),
    "header": "word\ttag\n" + CLEAN,
    "header apart": "Token NER_tag\r\n\r\n" + CLEAN,
    "header as a comment": "# word\tlabel\n" + CLEAN,
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_saved_forms_give_the_clean_sentences(save, form):
    corpus = read(save(SAME_AS_CLEAN[form]))
    assert (corpus.tokens, corpus.labels) == (TOKENS, LABELS)


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a.gz", gzip.compress),
        ("ö b.TXT.GZ", gzip.compress),
        ("a.bz2", bz2.compress),
        ("a.xz", lzma.compress),
    ],
)
def test_compressed_files(save, name, pack):
    packed = pack(CLEAN.encode())
    assert read(save(packed, name)).tokens == TOKENS
    for broken in (packed[:-9], CLEAN.encode()):
        with pytest.raises(CrfdmError, match="not a whole"):
            read(save(broken, name))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("# # B-NP\n200 CD I-NP\n# # I-NP\n", ["#", "200", "#"]),
        ("#launch\tO\n#\tO\n", ["#launch", "#"]),
        ("# id = 7\nEU NNP B-NP B-ORG\n", ["EU"]),
        ("\u3000 O\na\xa0b O\n\x85 O\n\x0c\u2028 O\n", ["\u3000", "a\xa0b", "\x85", "\x0c\u2028"]),
        ("10 000\tNUM\n", ["10 000"]),
        ("10 000\tNUM\nNew York\tPROPN\nis\tAUX\n", ["10 000", "New York", "is"]),
        ("a DT\tB-NP\nb NN\tI-NP\nc NN\tI-NP\n", ["a", "b", "c"]),
        ("# #\n200 CD\n", ["#", "200"]),
        ("# sym\nten num\n", ["#", "ten"]),
        (", , O\n", [","]),
        ('"\tO\n"\tO\n', ['"', '"']),
        ("\ufeff\ufeff\tO\n-DOCSTART-s\tO\n", ["\ufeff", "-DOCSTART-s"]),
        ("text class\tO\n", ["text class"]),
        ("word NN\ntag NN\n", ["word", "tag"]),
    ],
)
def test_odd_tokens_are_tokens(save, text, tokens):
    assert read(save(text)).tokens == [tokens]


def test_odd_labels_round_trip(save):
    labels = ["O|B-人名", "B-人名", "B-creative-work", "?", "B-PER|B-ORG"]
    assert read(save("".join(f"x {label}\n" for label in labels))).labels == [labels]
    assert read(save("-- :\nx NN\n")).labels == [[":", "NN"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a X O\nb X O\nYork B-LOC\n", r":3: 2 columns, but the rows before it have 3;.*\n  3 \| York B-LOC"),
        ("York B-LOC\na X O\nb X O\n", ":1: 2 columns, but the rows after it have 3"),
        (CLEAN + "10 000\n", ":9: 1 column, .*only tabs separate"),
        (CLEAN + "#launch\nnow\tO\n", ":9: 1 column"),
        ("a O\nb O\nNew York B-LOC\n", ":3: 3 columns.*tabs if a token holds a space"),
        ("My corpus\n\n" + CLEAN, ":1: .*title"),
        ("My corpus\n\n" + CLEAN.replace("\t", " "), ":1: .*title"),
        ("Wort\tKlasse\n" + CLEAN, ":1: .*header"),
        ("Wort Wortart\nder ART\nHund NN\nbellt VVFIN\n", ":1: .*header"),
        (CLEAN + "word\ttag\n" + CLEAN, ":9: .*header"),
        (CLEAN.replace("\t", ","), ":1: .*commas"),
        (CLEAN.replace("\t", ", "), ":1: .*commas"),
        (CLEAN.replace("\t", ";"), ":1: .*semicolons.*`input_format='csv'`"),
        ('"Anna"\t"B-PER"\n"lives"\t"O"\n', ":1: .*quotes"),
        ("Anna\nlives\n", ":1: 1 column, but a token and a label"),
    ],
)
def test_faults_are_named_with_their_line(save, text, message):
    with pytest.raises(CrfdmError, match="a.conll" + message):
        read(save(text))


@pytest.mark.parametrize(
    ("encoding", "word", "line"),
    [("latin-1", "Köln", 3), ("euc-jp", "東京", 3), ("utf-16", "Köln", 1), ("utf-16-le", "Bonn", 1)],
)
def test_other_encodings_need_the_flag(save, encoding, word, line):
    path = save(f"in O\r\n\r\n{word} B-LOC\r\n".encode(encoding))
    with pytest.raises(CrfdmError, match=rf"a.conll:{line}: .*`encoding`"):
        read(path)
    corpus = read(path, encoding=encoding)
    assert corpus.tokens == [["in"], [word]]
    assert read(save(f"{word} O\n".encode()), like=corpus.layout).tokens == [[word]]


@pytest.mark.parametrize("encoding", ["klingon", "base64", "idna", "unicode_escape"])
def test_what_is_no_file_encoding_is_refused(save, encoding):
    with pytest.raises(CrfdmError, match="unknown encoding"):
        read(save(CLEAN), encoding=encoding)


@pytest.mark.parametrize("slip", ["b-per", "B_PER", "B–PER", "B-ＰＥＲ", "B-PER.", "0", "PER"])
def test_a_stray_label_is_warned_of(save, slip):
    with pytest.warns(CrfdmWarning, match=f"a.conll:9: the label '{slip}' .once"):
        assert read(save(f"{CLEAN}Bo\t{slip}\n")).labels[-1] == [slip]


INDEXED = "1\tAnna\tB-PER\tO\n2\tlives\tO\tO\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\tB-PER\n2\tO\n", "only counts the rows"),
        ('a\tO\n""""\tO\n', ":2: .*spreadsheet"),
        ("a B-\xe9\nb B-e\u0301\n", ":2: .*misspelling"),
        ("a O\r\r\n" * 30, "every sentence has one token"),
    ],
)
def test_unlikely_files_are_warned_of(save, text, message):
    with pytest.warns(CrfdmWarning, match=message):
        read(save(text))


def test_chosen_columns(save):
    corpus = read(save(INDEXED), columns=[1], label_column=2)
    assert (observed(corpus), corpus.labels) == ([["Anna", "lives"]], [["B-PER", "O"]])
    assert observed(read(save("B-PER Anna N\n"), label_column=0)) == [["Anna"], ["N"]]
    assert observed(read(save("Anna B-PER N\n"), label_column="1")) == [["Anna"]]
    assert observed(read(save("N Anna B-PER\n"), columns="1,0")) == [["Anna"], ["N"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": [4]}, "columns are 0 to 3"),
        ({"label_column": "upos"}, "has no header"),
        ({"columns": [1, 3]}, "column 3 is the label"),
        ({"columns": []}, "no column is left"),
        ({"input_format": "yaml"}, "input_format must be one of"),
    ],
)
def test_bad_choices(save, options, message):
    with pytest.raises(CrfdmError, match=message):
        read(save(INDEXED), **options)


@pytest.mark.parametrize(
    ("training", "options", "inputs"),
    [
        ("Anna N B-PER", {}, ["Anna N", "Anna N B-PER", "Anna\tN\tB-PER\tO"]),
        ("B-PER Anna N", {"label_column": 0}, ["Anna N", "O Anna N"]),
        ("1 Anna B-PER N", {"columns": [1, 3], "label_column": 2}, ["1 Anna N", "1 Anna O N", "Anna N"]),
        ("N Anna B-PER", {"columns": [1, 0]}, ["N Anna", "N Anna O"]),
    ],
)
def test_the_gold_column_may_be_there_or_not(save, training, options, inputs):
    like = read(save(training), **options).layout
    for text in inputs:
        corpus = read(save(text), like=like, labeled=False)
        assert (observed(corpus), corpus.label_column) == ([["Anna"], ["N"]], None)


def test_a_token_keeps_its_space_without_the_gold_column(save):
    like = read(save(CLEAN)).layout
    assert read(save("10 000\nEuro\n"), like=like, labeled=False).tokens == [["10 000", "Euro"]]
    with pytest.raises(CrfdmError, match=":2: 1 column"):
        read(save("Anna B-PER\nlives\n"), like=like, labeled=False)


def test_a_missing_column_is_named(save):
    like = read(save("Anna N B-PER")).layout
    with pytest.raises(CrfdmError, match="column 1 is missing"):
        read(save("Anna\n"), like=like, labeled=False)
    with pytest.raises(CrfdmError, match="the label or one of them is missing"):
        read(save("Anna B-PER\n"), like=like)
    assert read(save("Anna N X B-LOC\n"), like=like).labels == [["B-LOC"]]


@pytest.mark.parametrize(
    "prose",
    [
        "Anna lives in Paris.\n",
        "Anna lives in Paris\nBob works at Acme\n",
        "Hello\nAnna lives here.\nShe has done so for years.\n",
        "It rained until 1999\n",
        "Anna works at IBM\n",
        "This text has a label\n",
        "我住在北京。\n他在上海工作。\n",
    ],
)
def test_prose_is_not_taken_for_columns(save, prose):
    like = read(save(CLEAN)).layout
    with pytest.raises(CrfdmError, match=r"plain text.*use crfdm.read_text"):
        read(save(prose), like=like, labeled=False)


def test_several_files(save):
    first, second = save(CLEAN), save("\nBo O\n", "b.conll")
    corpus = read([first, save("", "empty"), second])
    assert corpus.tokens == [*TOKENS, ["Bo"]]
    assert [corpus.place(token) for token in (5, 6)] == [(str(first), 7), (str(second), 2)]
    with pytest.raises(CrfdmError, match=r"c.conll:2: 3 columns, but .*a.conll has 2"):
        read([first, save("\nBo N O\n", "c.conll")])


@pytest.mark.parametrize("text", ["", "\ufeff", "\n \n", "# id = 1\n-DOCSTART- O\n", "word\ttag\n"])
def test_files_without_rows_give_an_empty_corpus(save, text):
    corpus = read(save(text), like=Layout("columns", columns=(0, 1), label=2, width=3))
    assert (corpus.tokens, corpus.labels, len(corpus.columns)) == ([], [], 2)


def test_json_lines_join_column_files(save):
    spans = save('{"text": "Bo sings", "entities": [[0, 2, "PER"]]}\n', "b.JSONL")
    assert read([save(CLEAN), spans]).labels == [*LABELS, ["B-PER", "O"]]
    assert observed(read(save("Bo B-PER"), like=read(spans).layout, labeled=False)) == [["Bo"]]
    with pytest.raises(CrfdmError, match="gives 1 column, but the model reads 2"):
        read(spans, like=read(save("Anna N B-PER")).layout)


def test_crfpp_mode_takes_every_line_for_a_row(save):
    corpus = read(save(b"word tag\r\n-DOCSTART- O\n\n# x\n \xc5\xec\t \tO\n"), input_format="crfpp")
    assert corpus.tokens == [["word", "-DOCSTART-"], ["#", "\udcc5\udcec"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sentences", "tokens"),
    [
        ("conll2000/train.txt.gz", 8936, 211727),
        ("wnut17/wnut17train.conll.gz", 3394, 62730),
        ("ncbi_disease/train.tsv.gz", 5432, 136086),
        ("ud_english_ewt/en_ewt-ud-dev.conllu.gz", 2001, 25147),
    ],
)
def test_public_corpora(shared, name, sentences, tokens):
    corpus = read(shared(f"corpora/{name}"))
    assert (len(corpus), corpus.token_count) == (sentences, tokens)


def test_like_takes_a_layout_a_corpus_or_a_tagger(tmp_path):
    rows = "1\tco-op\tB-ORG\n2\tre-run\tO\n3\tex-wife\tO\n\n" * 20
    (tmp_path / "rows").write_text(rows)
    (tmp_path / "text").write_text("A hand-out\n")
    (tmp_path / "spans.jsonl").write_text('{"text": "A hand-out", "entities": []}\n')
    corpus = read(tmp_path / "rows", columns=[1])
    tagger = crfdm.train(corpus, epochs=1)
    whole, split = [["A", "hand-out"]], [["A", "hand", "-", "out"]]
    for like, tokens in ((corpus.layout, split), (corpus, whole), (tagger, whole)):
        assert read(tmp_path / "rows", like=like).tokens == corpus.tokens
        assert read(tmp_path / "spans.jsonl", like=like).tokens == tokens
        assert crfdm.read_text(tmp_path / "text", like=like).tokens == tokens
    for reader in (read, crfdm.read_text):
        with pytest.raises(CrfdmError, match="like must be a corpus, a tagger or the layout of one"):
            reader(tmp_path / "rows", like="model.crf")


@pytest.mark.parametrize("keyword", ["format", "text_flag", "tokenizer_rules", "every_record"])
def test_only_the_declared_options_are_keywords(keyword):
    with pytest.raises(TypeError, match=f"unexpected keyword argument '{keyword}'"):
        read("a", **{keyword: None})
