"""The compiled macros, held to a character-by-character reference."""

import unicodedata
from itertools import groupby

from hypothesis import given
from hypothesis import strategies as st

from crfdm.data.corpus import Column, Corpus
from crfdm.tagger.features.featurizer import TemplateFeaturizer
from crfdm.tagger.features.template import Template

KINDS = {
    "人": "C",
    "三": "N",
    "あ": "H",
    "ア": "K",
    "한": "G",
    "א": "L",
    "😀": "S",
    "\u0301": "",
    "½": "d",
    "7": "d",
}
WORDS = st.lists(
    st.text([*KINDS, *"aéİΣßZ-—\n \udc80\udcff"], max_size=8), min_size=1, max_size=4, unique=True
)


def kinds_of(word):
    cases = {"Lu": "X", "Ll": "x"}
    return "".join(KINDS.get(one, cases.get(unicodedata.category(one), one)) for one in word)


def shape(word, longest):
    return "".join("".join(run)[:longest] for _, run in groupby(kinds_of(word)))


MACROS = {
    "%shape[0,0]": lambda word: shape(word, 1),
    "%Shape[0,0,2]": lambda word: shape(word, 2).lower(),
    "%class[0,0]": lambda word: "".join(sorted({one if one.isalpha() else "p" for one in kinds_of(word)})),
    "%lower[0,0]": str.lower,
}


@given(WORDS)
def test_shapes_classes_and_lower_case(words):
    corpus = Corpus((Column.of(words),), Corpus.from_sentences([["w"] * len(words)]).offsets)
    template = Template.parse([f"U{number}:{macro}" for number, macro in enumerate(MACROS)])
    featurizer, batch = TemplateFeaturizer.empty(template, normalize=False).grown(corpus, 2)
    names = featurizer.unary.names.to_list()
    expected = [f"U{number}:{spell(word)}" for word in words for number, spell in enumerate(MACROS.values())]
    assert [names[row] for row in batch.unary.ids] == expected
