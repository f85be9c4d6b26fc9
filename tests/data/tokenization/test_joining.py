"""The tokeniser's chain, held to enumeration, and the keys that saved models depend on."""

from itertools import product

import numpy as np
import pytest

from crfdm.data.tokenization.characters import Text
from crfdm.data.tokenization.fitting import _descend
from crfdm.data.tokenization.joining import TEMPLATES, WORDS, Chain, feature_key
from crfdm.data.tokenization.key_table import KeyTable
from crfdm.data.tokenization.pieces import pieces_of
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.tokenizer import Tokenizer

PIECES = ["Ab", "-", "12", ".", "京", "x", "!"]
BIAS = TEMPLATES.index("|")


class RandomChain:
    def __init__(self, seed):
        empty = KeyTable.of(np.empty(0, np.uint32))
        self.pieces = pieces_of(Text.of(["".join(PIECES)]).traits, 0, empty)
        templates = Chain(empty, WORDS).templates
        self.keys = [
            [feature_key(self.pieces, p, templates, number) for number in range(len(TEMPLATES))]
            for p in range(1, len(PIECES))
        ]
        random = np.random.default_rng(seed)
        self.weights = {key: random.normal(0, 0.3, 4) for own in self.keys for key in own if key}

    def table(self, room=0):
        return KeyTable.of(
            np.array(list(self.weights), np.uint32), np.array(list(self.weights.values())), room
        )

    def scores(self):
        return {
            joins: sum(
                self.weights[key][2 * before + this]
                for own, before, this in zip(self.keys, (0, *joins), joins, strict=False)
                for key in own
                if key
            )
            for joins in product((0, 1), repeat=len(self.keys))
        }


@pytest.mark.parametrize("seed", range(10))
def test_the_best_cutting_is_found(seed):
    chain = RandomChain(seed)
    scores = chain.scores()
    best = "".join(
        ("" if joined else " ") + piece
        for joined, piece in zip((1, *max(scores, key=scores.get)), PIECES, strict=True)
    )
    assert Tokenizer(TokenizerRules(chain.table()).unsplit()).split(["".join(PIECES)]).tokens == [
        best.split()
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_step_follows_the_gradient_of_the_log_loss(seed):
    chain, gold = RandomChain(seed), (1, 0, 0, 1, 1, 0)
    chances = {joins: np.exp(score) for joins, score in chain.scores().items()}
    gradient, total = np.zeros((len(gold), 4)), sum(chances.values())
    for joins, chance in [*chances.items(), (gold, -total)]:
        for place, (before, this) in enumerate(zip((0, *joins), joins, strict=False)):
            gradient[place, 2 * before + this] += chance / total
    gradient = gradient[-gradient.min(axis=1) > 0.03].sum(axis=0)
    table, key = chain.table(room=1000), chain.keys[0][BIAS]
    one_run = np.array([0, len(PIECES)]), np.array([0]), np.array([1.0])
    scratch = np.empty((2, len(PIECES), 4), np.float32)
    _descend(chain.pieces, np.array([0, *gold], bool), *one_run, Chain(table, WORDS), 1000, scratch)
    moved = chain.weights[key] - table.weights[table.keys == key][0]
    assert moved == pytest.approx(gradient + gradient[[2, 3, 0, 1]] / 2, abs=1e-4)


def test_no_key_depends_on_which_digits_a_number_has():
    def keys(text):
        table = TokenizerRules().table
        pieces, templates = pieces_of(Text.of([text]).traits, 0, table), Chain(table, WORDS).templates
        return [feature_key(pieces, p, templates, n) for p in range(1, 3) for n in range(len(TEMPLATES))]

    assert keys("4111-1234") == keys("5500-9876") != keys("550-9876")
