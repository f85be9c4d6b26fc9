"""The decoder of records, held to an enumeration of every path."""

from collections import Counter
from dataclasses import replace
from itertools import groupby, pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp
from seqeval.metrics.sequence_labeling import get_entities

from crfdm import Exclusion, Implication, LabelsPerRow
from crfdm.data.labels.codec import LabelCodec
from crfdm.data.labels.schemes import IOB2
from crfdm.data.rules import HIGHEST_COST
from crfdm.inference import chain
from crfdm.inference.chain.path_probabilities import path_log_probabilities
from crfdm.inference.chain.record_rules import Reach, entity_counts
from crfdm.inference.chain.records import decode_records, shifted_blocks
from crfdm.tagger.model.records import record_rules
from tests.inference.padding import padded_scores

CODECS = {
    "classes": LabelCodec(["a", "b", "c"]),
    "bio": LabelCodec(["O", "B-a", "I-a", "B-b", "I-b", "B-c"], IOB2, "bio"),
    "bioes": LabelCodec(["O", "B-a", "I-a", "E-a", "S-a", "S-b", "S-c"], IOB2, "bioes"),
}
RULES = {
    "once": [LabelsPerRow(label=kind, max=1) for kind in "abc"],
    "costs": [
        LabelsPerRow(label="a", max=1, cost=2),
        LabelsPerRow(label="b", min=1, max=1, cost=1.5),
        LabelsPerRow(max=2, cost=0.7),
        Implication("a", "c", cost=3),
        Exclusion(("b", "c"), cost=1),
    ],
    "choices": [Exclusion(("a", "b", "c")), Implication("b", "a", cost=2)],
}
LENGTHS = [4, 0, 1, 3, 4] * 12


def counts_of(codec, path):
    labels = [codec.states[state] for state in path]
    return Counter(kind for kind, *_ in (get_entities(labels) if codec.scheme else groupby(labels)))


def penalty(rules, counts):
    total = 0
    for rule in rules:
        if isinstance(rule, Implication):
            missed = bool(counts[rule.label]) and not counts[rule.implies]
        elif isinstance(rule, Exclusion):
            missed = sum(min(counts[a], counts[b]) for a in rule.labels for b in rule.labels if a < b)
        else:
            count = counts[rule.label] if rule.label else counts.total()
            missed = max((rule.min or 0) - count, count - rule.max, 0)
        total += missed * (rule.cost or HIGHEST_COST)
    return total


def random_scores(codec, varying):
    generator, offsets, labels = np.random.default_rng(0), np.cumsum([0, *LENGTHS]), len(codec.states)
    unary = 2 * generator.normal(size=(offsets[-1], labels))
    edges = np.where(
        codec.allowed, generator.normal(size=(offsets[-1] if varying else 1, labels, labels)), -np.inf
    )
    for start, end in pairwise(offsets):
        if end > start:
            unary[start, ~codec.can_start] = unary[end - 1, ~codec.can_end] = -np.inf
    return padded_scores(offsets, unary.astype(np.float32), edges.astype(np.float32))


def every_path(scores, sentence):
    start, end = scores.offsets[sentence : sentence + 2]
    paths = np.array(list(product(range(scores.edges.shape[1]), repeat=end - start)), int)
    tokens = np.arange(start, end)
    later = tokens[1:] if len(scores.edges) > 1 else 0
    totals = scores.unary[tokens, paths].sum(1) + scores.edges[later, paths[:, :-1], paths[:, 1:]].sum(1)
    return {
        tuple(path): float(total)
        for path, total in zip(paths.tolist(), totals, strict=True)
        if total > -np.inf
    }


def path_of(labels, scores, sentence):
    return tuple(labels[slice(*scores.offsets[sentence : sentence + 2])].tolist())


@pytest.mark.parametrize("varying", [False, True])
@pytest.mark.parametrize("rules", RULES.values(), ids=RULES)
@pytest.mark.parametrize("codec", CODECS.values(), ids=CODECS)
def test_the_path_is_proved_and_is_the_best(codec, rules, varying):
    scores, table, prices = random_scores(codec, varying), record_rules(rules, codec), {}
    found, plain = decode_records(scores, table), chain.argmax(scores)
    for sentence in np.flatnonzero(LENGTHS):
        paths = every_path(scores, sentence)
        prices |= {path: penalty(rules, counts_of(codec, path)) for path in paths.keys() - prices.keys()}
        path, first = path_of(found.labels, scores, sentence), path_of(plain, scores, sentence)
        value, best = paths[path] - prices[path], max(paths[one] - prices[one] for one in paths)
        assert value >= best - 2e-3
        assert prices[path] < HIGHEST_COST
        assert (found.calls[sentence] == 1) == (prices[first] == 0)
    assert (found.labels != plain).any()
    assert found.is_proved.all()

    blocks = list(shifted_blocks(scores, table, found))
    assert np.concatenate([chain.argmax(block) for block, _ in blocks]).tolist() == found.labels.tolist()
    assert np.concatenate([np.diff(block.offsets) for block, _ in blocks]).tolist() == LENGTHS


@pytest.mark.parametrize("codec", CODECS.values(), ids=CODECS)
def test_counts_and_breaches(codec):
    scores, table = random_scores(codec, False), record_rules(RULES["costs"], codec)
    labels = chain.argmax(scores)
    counts = entity_counts(labels, scores.offsets, table.counting)
    expected = [counts_of(codec, path_of(labels, scores, sentence)) for sentence in range(len(LENGTHS))]
    assert counts.tolist() == [[*(one[kind] for kind in "abc"), one.total()] for one in expected]
    prices = table.breaches(counts) @ [rule.cost for rule in RULES["costs"]]
    assert prices == pytest.approx([penalty(RULES["costs"], one) for one in expected])


@pytest.mark.parametrize(("varying", "temperature"), [(False, 1.0), (True, 1.7), (False, 0.01)])
def test_a_paths_probability(varying, temperature):
    scores = random_scores(CODECS["bio"], varying)
    labels = decode_records(scores, record_rules(RULES["once"], CODECS["bio"])).labels
    logs = path_log_probabilities(scores, labels, temperature)
    for sentence in np.flatnonzero(LENGTHS):
        paths = {path: score / temperature for path, score in every_path(scores, sentence).items()}
        expected = paths[path_of(labels, scores, sentence)] - logsumexp(list(paths.values()))
        assert logs[sentence] == pytest.approx(expected, abs=1e-4 / temperature)


def test_rules_that_no_path_can_keep_give_the_nearest():
    codec = CODECS["classes"]
    scores = padded_scores([0, 2], np.array([[9, 0, 0]] * 2, np.float32), np.zeros((3, 3), np.float32))
    found = decode_records(scores, record_rules([LabelsPerRow(label="b", min=3)], codec))
    assert sorted(found.labels.tolist()) == [0, 1]


@pytest.mark.parametrize(
    ("reach", "path"), [(Reach(3, 6), [0, 1, 1]), (Reach(3, 4), [0, 1, 0]), (Reach(2, 6), [0, 1, 0])]
)
def test_rules_give_way_past_their_reach(reach, path):
    unary = np.array([[9, 0, 0], [0, 9, 0], [5, 0, -1]], np.float32)
    rules = record_rules([replace(rule, cost=6) for rule in RULES["once"]], CODECS["classes"], reach)
    assert (
        decode_records(padded_scores([0, 3], unary, np.zeros((3, 3), np.float32)), rules).labels.tolist()
        == path
    )
