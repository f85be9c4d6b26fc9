import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfdm.tagger.training.asking.llm.alignment import Mention, Sentence, aligned

TYPES = {"per": "PER", "loc": "LOC"}


def align(text, *mentions, tokens=r"\w+|\S"):
    sentence = Sentence(text, [match.span() for match in re.finditer(tokens, text)])
    labels, fates = aligned(sentence, [Mention(*one.rsplit("/", 1)) for one in mentions], TYPES)
    return " ".join(labels), " ".join(sorted(fates.elements()))


@pytest.mark.parametrize(
    ("text", "mentions", "labels", "fates"),
    [
        ("Ann Lee left", ["Ann Lee/PER"], "B-PER I-PER O", "placed"),
        ("Ann Lee left", [], "O O O", ""),
        ("Ann left", [" ann /per "], "B-PER O", "placed"),
        ("O ’ Neil left", ["O'Neil/PER"], "B-PER I-PER I-PER O", "placed"),
        ("in Köln", ["Ko\u0308ln/LOC"], "O B-LOC", "placed"),
        ("Ann and Annual", ["Ann/PER"], "B-PER O O", "placed"),
        ("US told us", ["US/LOC"], "B-LOC O O", "placed"),
        ("Ann met Ann", ["Ann/PER", "Ann/PER"], "B-PER O B-PER", "placed placed"),
        ("Ann left", ["Ann/PER", "Ann/PER"], "B-PER O", "placed placed"),
        ("Paris saw Paris", ["Paris/PER", "Paris/LOC"], "B-PER O B-LOC", "placed placed"),
        ("York , New York", ["York/PER", "New York/LOC"], "B-PER O B-LOC I-LOC", "placed placed"),
        ("New York", ["York/PER", "New York/LOC"], "B-LOC I-LOC", "inner placed"),
        # What is in doubt is unknown.
        ("Will Will come", ["Will/PER"], "? ? O", "in doubt"),
        ("see Paris", ["Paris/PER", "Paris/LOC"], "O B-LOC|B-PER", "placed placed"),
        ("an Annual fee", ["Ann/PER"], "O ? O", "in doubt"),
        ("to Ann Lee Park", ["Ann Lee/PER", "Lee Park/LOC"], "O ? ? ?", "in doubt placed"),
        ("Ann left", ["Ann/PERSON"], "? O", "unknown type"),
        ("Obama left", ["Barack Obama/PER"], "? O", "absent"),
        ("w Warszawie", ["Warszawa/LOC"], "O ?", "absent"),
        # What is not there is dropped.
        ("Ann left", ["Ann/PER", "Tokyo/LOC"], "B-PER O", "absent placed"),
        ("Ann left", ["/PER", " /LOC"], "O O", "absent absent"),
        ("Ann left", ["\ud800/PER"], "O O", "absent"),
    ],
)
def test_strings_become_labels(text, mentions, labels, fates):
    assert align(text, *mentions) == (labels, fates)


def test_characters_as_tokens():
    assert (
        align("我在北京见Ann", "北 京/LOC", "Ann/PER", tokens=r"\S")[0]
        == "O O B-LOC I-LOC O B-PER I-PER I-PER"
    )
    assert align("Al Ale", "Al/PER", tokens=r"\S")[0] == "B-PER I-PER O O O"
    assert align("Ale", "Al/PER", tokens=r"\S")[0] == "B-PER I-PER O"


def test_a_piece_of_a_japanese_word_is_unknown():
    assert align("東京都へ", "東京/LOC", tokens="東京都|へ")[0] == "? O"


@given(st.text("aAb ,北\u200bß", max_size=12), st.lists(st.text("aAb ,北s", max_size=4), max_size=5))
def test_any_reply_gives_well_formed_labels_and_one_fate_a_mention(text, strings):
    sentence = Sentence(text, [match.span() for match in re.finditer(r"[aAb]+|\S", text)])
    labels, fates = aligned(sentence, [Mention(string, "PER") for string in strings], TYPES)
    assert (len(labels), fates.total()) == (len(sentence.places), len(strings))
    assert re.fullmatch(r"(?:O|\?|BI*)*", "".join(label[0] for label in labels))
