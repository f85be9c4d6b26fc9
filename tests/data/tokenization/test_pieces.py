"""The one rule that needs no guess, held to a regular expression."""

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from crfdm.data.corpus import GAPS
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.tokenizer import Tokenizer

ATOM = regex.compile(
    r"[京ก]\p{M}*|(?:\p{Lu}\p{M}*)+(?:\p{Ll}\p{M}*)*|(?:\p{Ll}\p{M}*)+|(?:[한א]\p{M}*)+|(?:\d\p{M}*)+|\S\p{M}*"
)
TEXTS = st.lists(st.text("aéZ9٣ \t\n.'(京ก한א\u0301😀", max_size=40), max_size=4)


def atoms(*texts):
    return Tokenizer(TokenizerRules.atoms()).split(texts)


@given(TEXTS)
def test_atoms_and_their_gaps_are_those_of_the_rule(texts):
    places, gaps = [], []
    for text in texts:
        end = None
        for atom in ATOM.finditer(text):
            between = "\n" if end is None else text[end : atom.start()]
            gaps.append("line" if "\n" in between else "space" if between else "none")
            places.append(atom.span())
            end = atom.end()
    corpus = atoms(*texts)
    assert list(zip(*corpus.documents.places(), strict=True)) == places
    assert corpus.columns[0].strings() == corpus.documents.surface()
    assert [GAPS[gap] for gap in corpus.spacing.gaps] == gaps


@given(st.lists(st.text(max_size=30), max_size=4), st.sampled_from(["blanks", "characters", r"/\w+ \w+|\S/"]))
def test_each_text_is_cut_as_it_would_be_alone(texts, name):
    for rules in (TokenizerRules(), TokenizerRules.named(name)):
        tokenizer = Tokenizer(rules)
        alone = [sentence for text in texts for sentence in tokenizer.split([text]).tokens]
        assert tokenizer.split(texts).tokens == alone


@pytest.mark.parametrize(
    ("text", "words", "surface"),
    [
        ("to \u202aOslo\u202c.", ["to", "Oslo", "."], ["to", "Oslo", "."]),
        ("London\u200f now", ["London", "now"], ["London", "now"]),
        ("Rosen\xadheim", ["Rosenheim"], ["Rosen\xadheim"]),
        ("to Lon-\ndon", ["to", "London"], ["to", "Lon-\ndon"]),
        ("to Lon- \r\n don", ["to", "London"], ["to", "Lon- \r\n don"]),
        ("Baden-\nBaden", ["Baden", "-", "Baden"], ["Baden", "-", "Baden"]),
        ("a-\n\nb", ["a", "-", "b"], ["a", "-", "b"]),
        ("AT&amp;T", ["AT", "&", "T"], ["AT", "&amp;", "T"]),
        ("می\u200cرود", ["می\u200cرود"], ["می\u200cرود"]),
    ],
)
def test_what_a_reader_passes_over_is_in_no_word(text, words, surface):
    corpus = atoms(text)
    assert (corpus.columns[0].strings(), corpus.documents.surface()) == (words, surface)


def test_a_word_is_not_joined_across_two_texts():
    assert atoms("to Lon-", "don").tokens == [["to", "Lon", "-"], ["don"]]


@pytest.mark.parametrize(
    ("name", "tokens"),
    [
        ("blanks", ["Kè\u0301,", "3.5", "m²"]),
        ("characters", ["K", "è\u0301", ",", "3", ".", "5", "m", "²"]),
        (r"/[0-9.]+ \w|K/", ["K", "3.5 m"]),
        (r"/[0-9]*/", ["3", "5"]),
    ],
)
def test_a_named_tokenizer(name, tokens):
    assert Tokenizer(TokenizerRules.named(name)).split(["Kè\u0301, 3.5 m²"]).tokens == [tokens]
