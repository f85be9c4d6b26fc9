import itertools

import numpy as np
import pytest

from crfdm.base.errors import CrfdmError
from crfdm.data.rules import Share, Together
from crfdm.inference.bounds import token_bounds
from crfdm.inference.chain.structure import Chains
from crfdm.inference.dual_decomposition import Bound, decode
from crfdm.optim.annealing import Round, anneal
from tests.inference.padding import padded_scores

STATES = {"PER": [1, 2], "LOC": [3]}


def independent(scores):
    """Sentences of one token, so that each takes its best state."""
    return Chains([padded_scores(np.arange(len(scores) + 1), scores, np.zeros((4, 4)))])


def mostly_outside(tokens, scale=1.0):
    return (np.random.default_rng(0).normal(size=(tokens, 4)) + np.array([3, 0, 0, 0])) * scale


@pytest.mark.parametrize("tokens", [300, 30_000])
@pytest.mark.parametrize("scale", [0.05, 1, 100])
def test_bounds_are_met_in_few_calls_at_any_scale(tokens, scale):
    rules = [Share("PER", min=0.1), Share("LOC", max=0.01), Share("*", min=0.2, max=0.3)]
    result = decode(independent(mostly_outside(tokens, scale)), token_bounds(rules, STATES, tokens))
    shares = np.bincount(result.labels, minlength=4) / tokens
    assert result.violations == ()
    assert shares[3] <= 0.01
    assert 0.2 <= shares[1:].sum() + 1e-12 <= 0.205
    assert result.calls <= 45


def test_bounds_that_already_hold_cost_one_call():
    scores = mostly_outside(500)
    result = decode(independent(scores), token_bounds([Share("*", max=0.5)], STATES, 500))
    assert (result.calls, result.gap) == (1, 0)
    assert (result.labels == scores.argmax(axis=1)).all()


def test_the_gap_covers_the_constrained_optimum():
    scores = mostly_outside(6)
    result = decode(independent(scores), [Bound("two", {1: 1.0}, 2, 4), Bound("one", {3: 1.0}, 1, 1)])
    feasible = [y for y in itertools.product(range(4), repeat=6) if 2 <= y.count(1) <= 4 and y.count(3) == 1]
    optimum = max(scores[range(6), y].sum() for y in feasible)
    found = scores[range(6), result.labels].sum()
    assert tuple(result.labels) in feasible
    assert found - 1e-9 <= optimum <= found + result.gap + 1e-9


def test_what_cannot_be_met_is_reported():
    scores = mostly_outside(100)
    scores[:, 3] = -np.inf
    result = decode(independent(scores), token_bounds([Share("LOC", min=0.1)], STATES, 100))
    assert list(map(str, result.violations)) == [
        "share (label = 'LOC', min = 0.1): the count is 0, but should be at least 10"
    ]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([Share("PERS", min=0.1)], "no label 'PERS'; did you mean 'PER'"),
        ([Together(("PER", "LOC"), max=0.1)], "together.*no such rule"),
        ([Share("PER", min=0.3), Share("PER", max=0.2)], "(?s)contradictory.*min = 0.3.*max = 0.2"),
        ([Share("PER", min=0.6), Share("LOC", min=0.6)], "(?s)contradictory.*PER.*LOC"),
        ([Share("PER", max=0.1), Share("LOC", max=0.1), Share("*", min=0.3)], "contradictory"),
    ],
)
def test_bad_rules_for_a_chain_are_named(rules, message):
    with pytest.raises(CrfdmError, match=message):
        token_bounds(rules, STATES, 100)


def test_annealing_refits_on_each_decoding_and_reuses_its_multipliers():
    scores, calls = mostly_outside(1000), []
    bounds = token_bounds([Share("*", min=0.3)], STATES, 1000)

    def decode_unlabelled(model, last, weight):
        decoding = decode(independent(scores), bounds, start=last and last.multipliers)
        calls.append(decoding.calls)
        return decoding

    def refit(model, decoding, weight):
        return [*model, (weight, np.mean(decoding.labels > 0) >= 0.3)]

    models, decodings, weights = zip(*anneal([], decode_unlabelled, refit, [0.1, 1.0]), strict=True)
    history = map(Round.of, weights, decodings, [None, *decodings])
    assert models[-1] == [(0.1, True), (1.0, True)]
    assert [(entry.weight, entry.changed) for entry in history] == [(0.1, 1.0), (1.0, 0.0)]
    assert calls[0] > calls[1] == 1
