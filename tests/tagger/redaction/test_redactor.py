import json
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

import crfdm
from crfdm import CrfdmError
from crfdm.data.spans import Span
from crfdm.tagger.redaction.names import Names

ANNA = {"Anna Berg": "PER", "José": "PER"}


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("type", "[PER] met [PER] in [LOC].\r\nWe saw [PER] at [EMAIL]."),
        ("mask", "********* met ********** in ****.\r\nWe saw ********* at *************."),
        ("number", "[PER-1] met [PER-2] in [LOC-1].\r\nWe saw [PER-1] at [EMAIL-1]."),
    ],
)
def test_styles(tagger, style, expected):
    text = "Anna Berg met Lena Menon in Oslo.\r\nWe saw ANNA BERG at a@example.org."
    assert tagger.redact(text, style=style, threshold=0.5) == expected


def test_each_string_is_a_document():
    texts = ["a@example.org b@example.org", None, "b@example.org"]
    assert crfdm.redact(texts, style="number") == ["[EMAIL-1] [EMAIL-2]", "", "[EMAIL-1]"]


@pytest.mark.parametrize("threshold", [0.002, 0.02, 0.1, 0.5, 0.9])
def test_a_token_is_hidden_when_its_probability_passes(tagger, threshold):
    tokens = ["Yesterday", "Zed", "quux", "spoke", "near", "Blorp", "Hill", "with", "them"]
    chances = [1 - row["O"] for row in tagger.marginals([tokens])[0]]
    masked = iter(tagger.redact(" ".join(tokens), threshold=threshold, style="mask"))
    hidden = [set("".join(next(masked, "") for _ in f"{token} ")[: len(token)]) == {"*"} for token in tokens]
    assert hidden == [chance > threshold for chance in chances]
    assert min(chances) < 0.1 < max(chances)


def test_a_name_is_hidden_where_the_model_misses_it(tagger):
    chat = "so menon said that lena menon is ok"
    assert "menon" in tagger.redact(chat, threshold=0.5)
    assert tagger.redact(f"{chat}\n\nLena Menon moved to Austin.", threshold=0.5).startswith(
        "so [PER] said that [PER] is"
    )


@pytest.mark.parametrize(
    ("likely", "doubtful", "text", "mentions"),
    [
        ("Li Wei", "", "li and Li, Wei's, Lisbon", ["Li", "Wei"]),
        ("Anna Berg", "", "berg42 myAnnaCV 7berg iceberg2", ["berg", "Anna", "berg"]),
        ("", "Will", "Will will WILL", ["Will", "WILL"]),
        ("", "the", "the", []),
        ("70", "A", "70 A", []),
        ("368503", "", "no. 368503, 3685031", ["368503"]),
        ("José.", "", "Jose\u0301 y JOSÉ", ["Jose\u0301", "JOSÉ"]),
        ("", "王伟", "我见了王伟的", ["王伟"]),
        ("सीता", "", "और सीता ने", ["सीता"]),
    ],
)
def test_what_counts_as_a_name(likely, doubtful, text, mentions):
    names = Names()
    names.add(likely, [Span(0, len(likely), "X")] * bool(likely), [])
    names.add(doubtful, [], [Span(0, len(doubtful), "X")] * bool(doubtful))
    assert [text[start:end] for start, end, _ in names.mentions(text)] == mentions


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "<p>Anna&nbsp;Berg &amp; Jos&eacute;, Jos&#233;&nbspAnna Berg</p>",
            "<p>[PER] &amp; [PER], [PER]&nbsp[PER]</p>",
        ),
        ("<p><b>A</b>nna <i>Berg</i> is</p>", "<p><b>[PER]</b><i></i> is</p>"),
        ("<p><a>Home</a><a>Anna Berg</a></p>", "<p><a>Home</a><a>[PER]</a></p>"),
        ("<p>Anna\r\n   Berg<br>is</p>", "<p>[PER]\r\n   [PER]<br>is</p>"),
        ("<p><Anna Berg> <José>a</José></p>", "<p><[PER]> <José>a</José></p>"),
        ("<p>Anna<br/>Berg</p>", "<p>[PER]<br/>[PER]</p>"),
        (
            "<img alt='a > Anna Berg' title=José class=\"José\">",
            "<img alt='a > [PER]' title=[PER] class=\"[PER]\">",
        ),
        ('<a href="mailto:a%40example.org?n=Anna%20Berg">', '<a href="mailto:[EMAIL]?n=[PER]">'),
        (
            "<!-- Anna Berg --><![CDATA[José]]><?x José?><!-- José",
            "<!-- [PER] --><![CDATA[[PER]]]><?x [PER]?><!-- [PER]",
        ),
        (
            '<script>a<b; x="Jos\\u00e9\\nAnna Berg" // José</script>',
            '<script>a<b; x="[PER]\\n[PER]" // [PER]</script>',
        ),
        ("<p>From <a@example.org> 1 < José <i title='José", "<p>From <[EMAIL]> 1 < [PER] <i title='[PER]"),
        ("<p>4111 <b>1111</b>&#32;1111 1111</p>", "<p>[CARD]<b></b></p>"),
    ],
)
def test_html(source, expected):
    assert crfdm.redact(source, force=ANNA, format="html") == expected


def test_a_model_reads_attributes_comments_and_scripts(tagger):
    page = (
        '<html><p class="Wide Left" title="We met Lena Menon.">Hello</p><!-- We met Anna Berg. -->'
        '<script>var Total = "It rained in Denver.";</script><a href="/u/lena-menon"></a></html>'
    )
    result = tagger.redact(page, threshold=0.5)
    assert not any(name in result.lower() for name in ("lena", "menon", "anna", "berg", "denver"))
    assert 'class="Wide Left"' in result and "var Total = " in result


def tags_of(page):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda name, attributes: tags.append((name, [key for key, _ in attributes]))
    parser.handle_endtag = tags.append
    parser.feed(page)
    return tags


PARTS = [
    "Anna",
    " ",
    "Berg",
    "\r\n",
    "<b>",
    "</b>",
    "<p id='Oslo'>",
    "&amp;",
    "<br>",
    "<!-- x -->",
    "é",
    "%20",
    "\t",
]


@given(st.lists(st.sampled_from(PARTS)).map("".join))
def test_tags_and_line_ends_outlast_hiding_everything(tagger, page):
    result, masked = (tagger.redact(page, threshold=0, format="html", style=one) for one in ("type", "mask"))
    assert tags_of(result) == tags_of(page) and result.count("\r\n") == page.count("\r\n")
    assert all(new in (old, "*") for old, new in zip(page, masked, strict=True))
    assert not any(word in result + masked for word in ("Anna", "Berg", "Oslo"))


def test_json_stays_json():
    record = {"note": 'Hi\nJosé "Anna Berg"', "a@example.org": [4111111111111111, 1.5, None]}
    expected = {"note": 'Hi\n[PER] "[PER]"', "[EMAIL]": ["[CARD]", 1.5, None]}
    assert json.loads(crfdm.redact(json.dumps(record), force=ANNA)) == expected


def test_a_table_keeps_its_cells(tagger):
    assert tagger.redact('Anna Berg,"Oslo";Lena\tMenon\n', threshold=0, format="csv", style="mask") == (
        '*********,"****";****\t*****\n'
    )


def test_a_log_is_read_through_its_colours_and_escapes():
    assert (
        crfdm.redact("\x1b[31mAnna Berg\x1b[0m ?to=a%40example.org", force=ANNA)
        == "\x1b[31m[PER]\x1b[0m ?to=[EMAIL]"
    )


def test_an_escaped_line_end_parts_words_but_a_path_does_not():
    assert crfdm.redact(r"hi\nJosé C:\nancy", force={**ANNA, "nancy": "PER"}) == r"hi\n[PER] C:\[PER]"


@pytest.mark.parametrize("format", ["text", "json"])
def test_entities_are_read_outside_html_too(format):
    assert crfdm.redact('["Jos&eacute; &amp;"]', force=ANNA, format=format) == '["[PER] &amp;"]'


def test_a_type_cannot_break_the_markup():
    assert crfdm.redact("<a title='Ann'></a>", force={"Ann": "'><b>"}) == "<a title='[___b_]'></a>"


def test_every_chain_of_a_nested_model_hides(tmp_path):
    record = {"text": "at Bank of Oslo now", "label": [[3, 15, "ORG"], [11, 15, "LOC"]]}
    (tmp_path / "a.jsonl").write_text(f"{json.dumps(record)}\n" * 20)
    nested = crfdm.train(crfdm.read(tmp_path / "a.jsonl", nested=True), threads=1)
    assert nested.redact(record["text"], threshold=0.5) == "at [ORG] now"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 1}, "below 1"),
        ({"threshold": float("nan")}, "threshold"),
        ({"style": "stars"}, "type, mask, number"),
        ({"format": "pdf"}, "text, html, json, csv"),
        ({"builtin": False}, "nothing would be hidden"),
    ],
)
def test_options_that_would_hide_nothing_are_refused(options, message):
    with pytest.raises(CrfdmError, match=message):
        crfdm.redact("a", **options)


def test_a_model_with_no_outside_is_refused():
    tagger = crfdm.train(crfdm.Corpus.from_sentences([["a", "b"]], [["DET", "NOUN"]]), threads=1)
    with pytest.raises(CrfdmError, match="needs a model that finds entities"):
        tagger.redact("a b")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("c=4111+1111+1111+1111&n=Anna+Berg", "c=[CARD]&n=[PER]"),
        ("/?p=%2B44+20+7946+0958&q=020+7946+0958&r=%28415%29+555-2671", "/?p=[PHONE]&q=[PHONE]&r=[PHONE]"),
        ("?p=+44+20+7946+0958&to=a+b@ex.org 100+200+3000", "?p=[PHONE]&to=[EMAIL] 100+200+3000"),
        (r"bob\_smith@ex.org bob\@ex.org bob@ex\.org", "[EMAIL] [EMAIL] [EMAIL]"),
        (r"bob%2540ex.org bob\x40ex.org Jos%25C3%25A9 5%25", "[EMAIL] [EMAIL] [PER] 5%25"),
        (r"'Hi\nbob@ex.org\r\n\tann@ex.org'", r"'Hi\n[EMAIL]\r\n\t[EMAIL]'"),
        (r'["{\"a\": \"Hi\\nbob@ex.org\\tJos\\u00e9\"}"]', r'["{\"a\": \"Hi\\n[EMAIL]\\t[PER]\"}"]'),
        (
            '{"phone":"612345678","homeTel":[612345679],"phone_id":612345670,"n":"612345671"}',
            '{"phone":"[PHONE]","homeTel":["[PHONE]"],"phone_id":612345670,"n":"612345671"}',
        ),
    ],
)
def test_encoded_values_are_read(source, expected):
    assert crfdm.redact(source, force=ANNA) == expected


@pytest.mark.parametrize(
    "page",
    [
        '<a href="x">{}</a><span>Opening hours</span>',
        "<span>{}</span><span>2026-01-01</span>",
        "<span>Write {}</span><span>opening hours</span>",
        '<p>Contact<a href="x">{}</a></p>',
        "<p>Contact<b>{}</b>now</p>",
        '<?xml version="1.0"?><r><a>{}</a><code>Smith</code><b>12</b></r>',
    ],
)
@pytest.mark.parametrize(("item", "kind"), [("bob@ex.org", "[EMAIL]"), ("+44 20 7946 0958", "[PHONE]")])
def test_a_match_leaves_the_next_element_alone(page, item, kind):
    assert crfdm.redact(page.format(item)) == page.format(kind)


@pytest.mark.parametrize(
    "page", ["<b>b</b>ob@ex.org", "<span>bob</span><span>@ex.org</span>", "<a>4111 11</a><a>11 1111 1111</a>"]
)
def test_a_match_that_tags_have_cut_is_hidden_whole(page):
    assert set(re.sub("<.*?>", "", crfdm.redact(page, style="mask", format="html"))) == {"*"}


@pytest.mark.parametrize("declaration", ["", '<?xml version="1.0"?>'])
def test_a_doctype_stays_whole(tagger, declaration):
    page = declaration + '<!DOCTYPE r [<!ENTITY a "{0}"> <!-- {0} -->]><r>&a;</r>'
    assert tagger.redact(page.format("Anna"), threshold=0, style="mask") == page.format("****")


@pytest.mark.parametrize(
    ("format", "shape"),
    [
        ("text", "|{0}|{0}|\n|---|:-:|\n| {0} | {0} |"),
        ("csv", "|{0}|{0}|"),
        ("text", "## **{0}** {0}\n\n_{0}_ `{0}` [{0}]"),
        ("json", r'["{{\"{0}\":\"{0}\"}}"]'),
    ],
)
def test_a_models_span_leaves_cells_and_markdown(tagger, format, shape):
    assert tagger.redact(shape.format("Marie"), threshold=0, style="mask", format=format) == shape.format(
        "*****"
    )


def test_a_cell_does_not_take_its_neighbours_type(tagger):
    first, second = tagger.redact("a,b\n020 7946 0958,12\n", threshold=0).splitlines()[1].split(",")
    assert first == "[PHONE]" != second
    assert crfdm.redact("id,phone\n7,612345678\n") == "id,phone\n7,[PHONE]\n"
