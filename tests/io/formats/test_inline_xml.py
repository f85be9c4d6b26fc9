import io
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import crfdm
from crfdm.base import limits
from crfdm.data.documents import Document
from crfdm.data.spans import Span
from crfdm.io.formats import inline_xml, signed_format
from crfdm.io.formats.writer import writer_of
from crfdm.io.options import ReadOptions

ADDRESSES = """<AddressCollection>
  <AddressString><No>12</No> <Street>Old</Street> <Street>Mill,</Street> <City>Bath</City></AddressString>
  <AddressString><No>7</No><Unit>b</Unit> <Street>Quay</Street>, <Street>Pier</Street></AddressString>
</AddressCollection>
"""
CITATION = ["<author>Lee, A. &amp; Ng, B.</author>", "<date>(2009).</date>", "<title>On mills.</title>"]
CITED = [
    (
        "Lee, A. & Ng, B. (2009). On mills.",
        [("author", "Lee, A. & Ng, B."), ("date", "(2009)."), ("title", "On mills.")],
    )
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.xml"


def records(path, text=None, **options):
    if text is not None:
        path.write_text(text, encoding="utf-8")
    return [
        (one.text, [(label, one.text[start:end]) for start, end, label in one.spans])
        for one in crfdm.read(path, **options).documents
    ]


def written(format, *documents):
    writer = writer_of(format)
    return b"".join(writer.whole_file(writer.record(one, None).encode() for one in documents))


def test_parserators_neighbours_with_one_tag_are_one_field(path):
    assert records(path, ADDRESSES) == [
        ("12 Old Mill, Bath", [("No", "12"), ("Street", "Old Mill,"), ("City", "Bath")]),
        ("7b Quay, Pier", [("No", "7"), ("Unit", "b"), ("Street", "Quay"), ("Street", "Pier")]),
    ]


@pytest.mark.parametrize("between", ["", " ", "\n    ", "\r\n\t<!-- checked --><note/>\n"])
def test_anystyles_fields_have_one_space_between_them_however_they_are_laid_out(path, between):
    fields = between.join(["", *CITATION, ""])
    assert records(path, f"<dataset><sequence>{fields}</sequence><sequence/></dataset>")[:1] == CITED


def test_an_editors_wrapping_and_padding_are_no_part_of_the_text(path):
    fields = "".join(CITATION).replace("<date>", "<date>\n  ").replace("mills.", "\n    <![CDATA[mills.]]> ")
    assert records(path, f"<!DOCTYPE dataset><dataset><sequence>{fields}</sequence></dataset>") == CITED


def test_a_record_may_cross_the_pieces_in_which_its_file_is_read(path, monkeypatch):
    whole = records(path, ADDRESSES.replace("Bath", "Århus &amp; 😀"))
    monkeypatch.setattr(inline_xml, "_PIECE_BYTES", 3)
    assert records(path) == whole


@pytest.mark.parametrize("text", ["", "\n", "<dataset/>"])
def test_an_empty_file_has_no_records(path, text):
    path.write_text(text)
    assert len(crfdm.read(path)) == 0


def test_records_with_no_fields_can_be_tagged_but_not_learnt(path):
    assert records(path, "<a><b>7 Quay</b></a>", labeled=False) == [("7 Quay", [])]
    with pytest.raises(crfdm.CrfdmError, match="no record of this XML has a field"):
        records(path)


def test_a_type_in_an_attribute_is_not_passed_over_in_silence(path):
    with pytest.warns(crfdm.CrfdmWarning, match="its tag, ENAMEX; attributes such as TYPE"):
        records(path, '<a><s><ENAMEX TYPE="PER">Ada</ENAMEX> sang</s></a>')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY b "cc"><!ENTITY d "&b;&b;">]><a><r><f>&d;</f></r></a>', "declares entities"),
        ('<!DOCTYPE a [<!ENTITY b SYSTEM "other.txt">]><a><r><f>&b;</f></r></a>', "declares entities"),
        ('<!DOCTYPE a SYSTEM "other.dtd"><a><r><f>b</f></r></a>', "refers to another file"),
        ('<a xmlns:xi="urn:x"><xi:include href="other.xml"/></a>', "attribute href in place of text"),
        ('<a><TEXT>Ada</TEXT><TAGS><NAME start="0" end="3"/></TAGS></a>', "attribute end in place of text"),
        ("<a><document><passage>\n<text>Ada</text>", "a.xml:2: <text> is inside the field <passage>"),
        ("<a>Dear <PER>Ada</PER></a>", "'Dear' is in no record"),
        (
            "<a>\n<r><f>Lee & Ng</f></r></a>",
            "a.xml:2: this is not valid XML at column 12: .*write & as &amp;",
        ),
        ("<a><r><f>&nbsp;</f></r></a>", "undefined entity"),
        ("<a>\n<r><f>b</f>\n</a>", "mismatched tag; close <r>, which line 2 opens"),
        ("<a><r><f>b</f></r>", "close <a>"),
        ("<a><r><f>b</f></r></a><a/>", "put all the records inside one element"),
        ("Ada B-PER\n", "not valid XML"),
    ],
)
def test_other_xml_is_refused_with_its_cause(path, text, message):
    with pytest.raises(crfdm.CrfdmError, match=message):
        records(path, text)


def test_the_limit_is_on_a_record_and_not_on_its_file(path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 200)
    monkeypatch.setattr(inline_xml, "_PIECE_BYTES", 16)
    assert len(records(path, "<a>" + "<r><f>b</f></r>" * 50 + "</a>")) == 50
    with pytest.raises(crfdm.CrfdmError, match="this record passes the limit"):
        records(path, "<a><r>" + "<f>b</f> " * 50 + "</r></a>")


def test_a_column_file_whose_tokens_look_like_tags_is_no_xml():
    assert signed_format("<doc>\n<s>\n<b>\nAda\n</b>\n") is None
    assert signed_format("<s>\tO\n<b>\tO\n") is None


def test_convert_writes_what_both_tools_read_as_every_word_with_its_label(cli, path):
    path.write_text(ADDRESSES)
    cli("convert", path, "-o", output := path.with_name("b.xml"))
    root = ElementTree.parse(output).getroot()
    assert root.tag == "dataset"
    assert [[(word.text, word.tag) for word in record] for record in root.findall("sequence")] == [
        [("12", "No"), ("Old", "Street"), ("Mill,", "Street"), ("Bath", "City")],
        [("7", "No"), ("b", "Unit"), ("Quay", "Street"), (",", "O"), ("Pier", "Street")],
    ]
    assert records(output) == records(path)


def test_anystyles_own_layout_comes_back_as_it_was(cli, path):
    body = "\n    ".join(["<dataset>\n  <sequence>", *CITATION]) + "\n  </sequence>\n</dataset>\n"
    path.write_text(body)
    assert cli("convert", path, "--format", "anystyle").out.partition("\n")[2] == body


@pytest.mark.parametrize("format", ["xml", "anystyle"])
def test_a_model_of_xml_tags_lines_as_xml(cli, path, format):
    path.write_text(f"<dataset>{('<sequence>' + ''.join(CITATION) + '</sequence>') * 5}</dataset>")
    cli("train", path, "-o", model := path.with_name("a.crf"))
    tagged = cli("tag", "-m", model, "--text", "--format", format, stdin=f"{CITED[0][0]}\n\n")
    assert records(path, tagged.out) == CITED


_WORD = st.text("a<&é😀", min_size=1, max_size=2)
_GAP = st.sampled_from(["", " ", " ", " ", "  ", "\r\n", "\t", "\xa0"])
_FIELD = st.tuples(_GAP, _WORD, _GAP, _WORD, st.sampled_from(["A", "b.c-d", None]))


@pytest.mark.parametrize("format", ["xml", "anystyle"])
@given(fields=st.lists(_FIELD, min_size=1, max_size=4), ending=_GAP)
def test_any_text_and_spans_come_back_exactly(tmp_path_factory, format, fields, ending):
    text, spans = "", []
    for gap, *words, label in fields:
        start, text = len(text + gap), text + gap + "".join(words)
        spans += [Span(start, len(text), label)] if label else []
    path = tmp_path_factory.getbasetemp() / "round_trip.xml"
    path.write_bytes(written(format, Document(text + ending, spans)))
    [back] = inline_xml.read(path, ReadOptions())
    assert (back.text, back.spans) == (text + ending, spans)


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([Span(0, 3, "?")], "a label is unknown"),
        ([Span(0, 7, "A"), Span(4, 7, "B")], "overlap, as 'Lee'"),
        *(([Span(0, 3, label)], "name of an XML element") for label in ("PRP$", "a:b", 'a b="c"', "a/><b")),
    ],
)
def test_what_xml_cannot_say_is_not_written(spans, message):
    with pytest.raises(crfdm.CrfdmError, match=message):
        written("xml", Document("Ada Lee", spans))


def test_control_characters_are_replaced_with_a_warning():
    with pytest.warns(crfdm.CrfdmWarning, match="control characters"):
        data = written("xml", Document("A\x1b\fB", [Span(3, 4, "X")]))
    assert "".join(ElementTree.parse(io.BytesIO(data)).getroot()[0].itertext()) == "A\ufffd B"
