import pytest

import crfdm
from crfdm import CrfdmError, CrfdmWarning
from crfdm.data.labels.layers import spans_by_layer

ARTICLE = "101|t|Asthma in rowers.\n101|a|We studied asthma.\n101\t0\t6\tAsthma\tDisease\tD1\n"


def entities(corpus):
    return [(one.text[start:end], label) for one in corpus.documents for start, end, label in one.spans]


@pytest.fixture
def brat(tmp_path):
    def save(text, annotations, name="doc"):
        (tmp_path / f"{name}.txt").write_bytes(text.encode())
        (tmp_path / f"{name}.ann").write_bytes(annotations.encode())
        return tmp_path / f"{name}.ann"

    return save


def test_brat_gives_each_token_its_line_of_the_text(brat):
    brat("Mira\nleft\r\n\r\nOslo\n", "T1\tPER 0 4\tMira\n", "a")
    corpus = crfdm.read(brat("\nJon sings", "T1\tPER 1 4\tJon\n", "b").parent)
    assert corpus.lines.tolist() == [1, 2, 4, 2, 2]


def test_brat_reads_entities_and_passes_over_other_annotations(brat):
    others = (
        "R1\tIn Arg1:T1 Arg2:T2\nN1\tReference T2 Geo:1\tOslo\n#1\tAnnotatorNotes T1\tsure\n*\tEquiv T1 T2\n"
    )
    path = brat("Mira Holt left Oslo.\n", f"T1\tPER 0 9\tMira Holt\n{others}T2\tLOC 15 19\tOslo\n")
    text = path.with_suffix(".txt")
    for paths in (path, text, [path, text], path.parent):
        corpus = crfdm.read(paths)
        assert corpus.labels == [["B-PER", "I-PER", "O", "B-LOC", "O"]]
        assert [document.name for document in corpus.documents] == ["doc"]


@pytest.mark.parametrize(
    ("text", "offsets"),
    [
        ("Hi\r\nOslo\r\n", "4 8"),
        ("Hi\r\nOslo\r\n", "3 7"),
        ("😀 Oslo.", "2 6"),
        ("😀 Oslo.", "3 7"),
        ("😀 Oslo.", "5 9"),
        ("\ufeffHi Oslo.", "3 7"),
        ("\ufeffHi Oslo.", "4 8"),
    ],
)
def test_the_quoted_text_shows_what_offsets_count(brat, text, offsets):
    assert entities(crfdm.read(brat(text, f"T1\tLOC {offsets}\tOslo\n"))) == [("Oslo", "LOC")]


def test_a_quotation_may_compose_its_accents_otherwise(brat):
    assert entities(crfdm.read(brat("Zoë left", "T1\tPER 0 3\tZoe\u0308\n"))) == [("Zoë", "PER")]


def test_pieces_are_joined_over_a_line_break_but_not_over_words(brat):
    assert entities(crfdm.read(brat("San\nRemo", "T1\tLOC 0 3;4 8\tSan Remo"))) == [("San\nRemo", "LOC")]
    with pytest.warns(CrfdmWarning, match=r"doc\.ann:1: 1 entity is discontinuous"):
        corpus = crfdm.read(brat("North and South Pole", "T1\tLOC 0 5;16 20\tNorth Pole"))
    assert entities(corpus) == [("North", "LOC"), ("Pole", "LOC")]


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        ("T1\tLOC 2 6\tOslo", "the span 2-6 holds ' Osl', not 'Oslo'"),
        ("T1\tLOC 3 70\tOslo", "the span 3-70 is not a part of the text's 8 characters"),
        ("T1\tLOC 3\tOslo", "not a brat annotation"),
    ],
)
def test_a_wrong_annotation_is_refused_at_its_line(brat, annotation, message):
    with pytest.raises(CrfdmError, match=rf"doc\.ann:2: {message}"):
        crfdm.read(brat("Hi Oslo.", f"\n{annotation}\n"))


def test_an_entity_has_a_limited_number_of_pieces(brat):
    def read(count):
        pieces = ";".join(f"{2 * piece} {2 * piece + 1}" for piece in range(count))
        return crfdm.read(brat("a " * count, f"T1\tX {pieces}\n"))

    assert read(100).labels == [["B-X"] + ["I-X"] * 99]
    with pytest.raises(CrfdmError, match=":1: this entity has more pieces than the limit of 100"):
        read(101)


def test_half_a_pair(brat, tmp_path):
    brat("Oslo", "T1\tLOC 0 4\tOslo")
    brat("Turin", "", "unread").unlink()
    with pytest.warns(CrfdmWarning, match=r"unread\.txt: left out 1 text with no \.ann"):
        assert crfdm.read(tmp_path).tokens == [["Oslo"]]
    with pytest.raises(CrfdmError, match=r"needs unread\.ann beside"):
        crfdm.read(tmp_path / "unread.txt", input_format="brat")
    assert crfdm.read(tmp_path / "unread.txt", input_format="brat", labeled=False).tokens == [["Turin"]]
    (tmp_path / "doc.txt").unlink()
    with pytest.raises(CrfdmError, match=r"needs doc\.txt beside"):
        crfdm.read(tmp_path / "doc.ann")


def test_pubtator_counts_on_into_the_abstract_and_passes_over_relations(tmp_path):
    more = "101\t29\t35\tasthma\tDisease\n101\tCID\tD1\tD2\n\n102|t|Nothing here.\n102|a|\n"
    (tmp_path / "a.txt").write_text(ARTICLE + more)
    corpus = crfdm.read(tmp_path / "a.txt")
    assert [document.name for document in corpus.documents] == ["101", "102"]
    assert entities(corpus) == [("Asthma", "Disease"), ("asthma", "Disease")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("101\t28\t34\tasthma\tDisease", "the span 28-34 holds"),
        ("102\t29\t35\tasthma\tDisease", "this line stands in the article 101"),
        ("101 29 35 asthma Disease", "not a PubTator line"),
        ("101\t29\t35\tasthma", "not a PubTator line"),
    ],
)
def test_a_wrong_mention_is_refused_at_its_line(tmp_path, line, message):
    (tmp_path / "a.txt").write_text(ARTICLE + line)
    with pytest.raises(CrfdmError, match=rf"a\.txt:4: {message}"):
        crfdm.read(tmp_path / "a.txt")


@pytest.mark.filterwarnings("ignore:.*an end inside a word")
@pytest.mark.parametrize(("folder", "documents", "mentions"), [("pubtator", 793, 6892), ("brat", 10, 89)])
def test_ncbi_disease(shared, folder, documents, mentions):
    corpus = crfdm.read(shared(f"corpora/ncbi_disease/{folder}"), nested=True)
    assert (len(corpus.documents), sum(map(len, spans_by_layer(corpus)))) == (documents, mentions)
