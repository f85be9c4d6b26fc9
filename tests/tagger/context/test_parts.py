from itertools import product

import numpy as np
import pytest

from crfdm import Corpus
from crfdm.base import limits
from crfdm.data.passages import passage_bounds
from crfdm.inference.chain import ChainScores
from crfdm.tagger.context.abbreviations import definitions
from crfdm.tagger.context.descent import UnseenText, gradient
from crfdm.tagger.context.features import FEATURES, Candidates
from crfdm.tagger.context.mentions import ROLES
from crfdm.tagger.context.network import HIDDEN, Layers
from crfdm.tagger.context.words import WordForms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("with adenomatous polyposis coli ( APC ) too", [["adenomatous polyposis coli", "APC", 1]]),
        ("in myotonic dystrophy ( DM ) .", [["dystrophy", "DM", 0]]),
        ("the Wilms tumour ( WT , n = 3 )", [["Wilms tumour", "WT", 1]]),
        ("( APC ) first", []),
        ("some tumours ( see above )", []),
        ("split ( AB | ) apart", []),
    ],
)
def test_abbreviations_that_a_text_defines(text, expected):
    corpus = Corpus.from_sentences([part.split() for part in text.split("|")])
    words = corpus.columns[0].strings()
    found = definitions(WordForms.of(corpus.columns[0]), corpus.columns[0].ids, corpus.offsets)
    assert [[" ".join(words[a:b]), " ".join(words[b + 1 : c]), spelt] for a, b, c, spelt in found] == expected


def test_a_long_document_is_cut_into_passages_at_sentences(monkeypatch):
    monkeypatch.setattr(limits, "PASSAGE_TOKENS", 5)
    corpus = Corpus.from_sentences([["w"] * n for n in (2, 2, 2, 9, 1, 1, 1)], documents=list("aaaaabb"))
    assert passage_bounds(corpus).tolist() == [0, 2, 3, 4, 5, 7]


@pytest.mark.parametrize("states", [[0, 4, 1], [0, -1, 1]])
def test_the_gradient_is_that_of_the_enumerated_loss(states):
    """Five states: outside, and the four roles of one type. The choice allows the last two."""
    generator, roles = np.random.default_rng(0), np.array([[1, 2, 3, 4]])
    unary, edges = np.full((3, 8), -np.inf, "f"), np.full((1, 5, 8), -np.inf, "f")
    unary[:, :5], edges[0, :, :5] = generator.normal(size=(3, 5)), generator.normal(size=(5, 5))
    choices = np.full((1, 8), -np.inf, "f")
    choices[0, 3:5] = 0
    found = Candidates(np.array([1, 2]), np.zeros(2, int), generator.normal(size=(2, FEATURES)).astype("f"))
    layers = Layers(*(generator.normal(0, 0.1, (rows, HIDDEN)) for rows in (FEATURES, 1, ROLES)))

    def loss(hidden_weights, by_type, output_weights):
        scores = unary[:, :5].astype(float)
        scores[1:, 1:] += np.maximum(found.features @ hidden_weights + by_type, 0) @ output_weights.T
        for t, state in enumerate(states):
            scores[t, state] -= state >= 0
        paths = list(product(range(5), repeat=3))
        weights = np.exp(
            [scores[range(3), p].sum() + edges[0, p[0], p[1]] + edges[0, p[1], p[2]] for p in paths]
        )
        fits = [all(a == b or (b < 0 and a >= 3) for a, b in zip(p, states, strict=True)) for p in paths]
        return 0.5 * np.log(weights.sum() / weights[fits].sum())

    scores = ChainScores(np.array([0, 3]), unary, edges)
    text = UnseenText(scores, found, np.array(states, np.int32), choices, np.full(1, 0.5, "f"))
    slopes = gradient(layers, text, np.array([0, 2]), np.array([0]), roles)
    for name, slope in slopes._asdict().items():
        direction, table = generator.normal(0, 1e-6, slope.shape), getattr(layers, name)
        rise = loss(*layers._replace(**{name: table + direction})) - loss(*layers)
        assert (slope * direction).sum() == pytest.approx(rise, rel=2e-3)
