import pytest

from crfdm.data.spans import Span
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.tokenizer import Tokenizer

FULL = "The committee met again in the spring and it heard from Ada"


def sentences(text, spans=None):
    corpus = Tokenizer(TokenizerRules()).split([text], spans and [spans])
    starts, ends = corpus.documents.places()
    return [text[a:b] for a, b in zip(starts[corpus.offsets[:-1]], ends[corpus.offsets[1:] - 1], strict=True)]


@pytest.mark.parametrize(
    "lines",
    [
        ["Best regards,", "Tom Ortiz", "Head of Sales", "Leeds"],
        ["Attendees", "- Anna Berg", "• Omar Chen", "3. Ida Lund."],
        ["Name: Anna Berg", "Town: Oslo", "Note: She left."],
        ["Anna Berg\tOslo", "Omar Chen    Leeds."],
        ["Results", f"{FULL} Lovelace."],
        [f"{FULL} {FULL} {FULL}", "Lovelace left."],
        ["It rained.", "12 came."],
        ["apples", "pears"],
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_lines_that_are_not_wrapped_prose_stay_apart(lines, line_end):
    assert sentences(line_end.join(lines)) == lines


@pytest.mark.parametrize(
    "text",
    [
        f"{FULL}\nLovelace",
        "Marie\nCurie was born in Warsaw.",
        "We met Ada\nLovelace in the\nold town. ",
        "We flew to\nthe north",
        f"{FULL} and Dr.\nLee",
    ],
)
def test_wrapped_prose_is_one_sentence(text):
    assert sentences(text) == [text.strip()]


def test_the_marks_of_a_quoted_mail_are_apart_from_its_words():
    assert sentences("I asked Rosa\n> > Diaz to call.") == ["I asked Rosa", "> >", "Diaz to call."]


@pytest.mark.parametrize("stop", "۔।։።。")
def test_other_scripts_end_sentences_with_their_own_stops(stop):
    assert sentences(f"وہ گیا{stop} ہم آئے{stop}") == [f"وہ گیا{stop}", f"ہم آئے{stop}"]


@pytest.mark.parametrize("between", ["! ", "\n- ", "\n\n"])
def test_no_sentence_ends_inside_a_span(between):
    text = f"Ask Yahoo{between}Japan"
    assert len(sentences(text)) == 2
    assert sentences(text, [Span(4, len(text), "ORG")]) == [text]


def test_a_span_that_opens_with_an_invisible_mark_joins_no_two_texts():
    corpus = Tokenizer(TokenizerRules()).split(["Ada left", "\ufeffBo sang"], [[], [Span(0, 3, "PER")]])
    assert corpus.tokens == [["Ada", "left"], ["Bo", "sang"]]
