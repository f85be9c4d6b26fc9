import enum
import sys
from collections import Counter, OrderedDict
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfdm.base.errors import CrfdmError
from crfdm.compat.crfsuite.dicts import DictFeaturizer

Kind = enum.Enum("Kind", {"A": "a"}, type=str)


def known(encoder):
    return encoder.names(np.ones(encoder.size, bool))


def attributes(encoder, sentences, grow=True):
    """Each token's {name: value}."""
    batch, dense_ids, _ = encoder.features(sentences, grow=grow)
    names, (starts, ids, values) = known(encoder), batch.unary
    tokens = []
    for (first, last), dense in zip(pairwise(starts), batch.dense, strict=True):
        token = Counter()
        for id_, value in zip([*ids[first:last], *dense_ids], [*values[first:last], *dense], strict=True):
            token[names[id_]] += float(value)
        tokens.append(dict(token))
    return tokens


@pytest.mark.parametrize(
    ("token", "expected"),
    [
        ({"k": "v", b"b": b"w", "n": "3.5", "l": "a\nb"}, {"k:v": 1, "b:w": 1, "n:3.5": 1, "l:a\nb": 1}),
        ({"a": 2.5, "b": -3, "c": np.float16(2), "d": Decimal(4)}, {"a": 2.5, "b": -3, "c": 2, "d": 4}),
        ({"yes": True, "no": False, "one": np.array([7.0])}, {"yes": 1, "no": 0, "one": 7}),
        ({"k": {"a": "b", "c": 0.5}, "z": "z"}, {"k:a:b": 1, "k:c": 0.5, "z:z": 1}),
        ({"k": {"a": {"b": 2}, "c": Kind.A, "d": {}}, "l": {b"e": 1}}, {"k:a:b": 2, "k:c:a": 1, "l:e": 1}),
        ({"k": ["a", "b"], "s": {"c"}}, {"k:a": 1, "k:b": 1, "s:c": 1}),
        (["a", "b", "a"], {"a": 2, "b": 1}),
        ([b"a", "a"], {"a": 2}),
        ({"a", "b"}, {"a": 1, "b": 1}),
        (OrderedDict(k="v"), {"k:v": 1}),
        ({"v": np.array([0.5, -1]), "w": "x"}, {"v:0": 0.5, "v:1": -1, "w:x": 1}),
        (
            {"é" * 500: "日" * 500, "raw": "\udcff", "n": -1},
            {"é" * 500 + ":" + "日" * 500: 1, "raw:\udcff": 1, "n": -1},
        ),
        ({}, {}),
        ({"k": Kind.A, Kind.A: "v", "m": {Kind.A: [Kind.A]}}, {"k:a": 1, "a:v": 1, "m:a:a": 1}),
    ],
)
def test_each_kind_of_feature_means_the_same_when_new_and_when_known(token, expected):
    encoder = DictFeaturizer()
    assert attributes(encoder, [[token]]) == [expected]
    assert attributes(encoder, [[token]], grow=False) == [expected]
    assert attributes(DictFeaturizer(known(encoder)), [[token]], grow=False) == [expected]


names = st.text("ab:", max_size=3)
leaves = names | st.booleans() | st.integers(-2, 2) | st.lists(names, max_size=2)
tokens = st.dictionaries(names, leaves | st.dictionaries(names.filter(bool), leaves, max_size=2), max_size=4)


@given(st.lists(tokens, max_size=8))
def test_agrees_with_python_crfsuite(sentence):
    peer = pytest.importorskip("pycrfsuite")
    found = attributes(DictFeaturizer(), [sentence * 3])[-len(sentence) :]
    assert list(map(set, found)) == list(map(set, peer.ItemSequence(sentence).items()))


def test_unknown_attributes_are_left_out_and_nothing_is_escaped():
    encoder = DictFeaturizer(["a:b:c"])
    sentence = [{"a": "b:c", "new": 1.0}, {"a:b": "c", "v": np.ones(2)}, {"a": "new"}]
    assert attributes(encoder, [sentence], grow=False) == [{"a:b:c": 1}, {"a:b:c": 1}, {}]
    assert known(encoder) == ["a:b:c"]


@pytest.mark.parametrize(
    "value",
    [
        None,
        "\ud800",
        np.nan,
        -np.inf,
        1e39,
        10**400,
        [0.5],
        {"x": np.nan},
        np.array([1, np.nan]),
        np.ones(3),
        np.ones(1),
        np.eye(2),
    ],
)
def test_a_bad_value_is_located(value):
    good = {"w": "a", "v": np.ones(2)}
    with pytest.raises(CrfdmError, match="sentence 1, token 2, feature 'v'"):
        DictFeaturizer().features([[good] * 2100, [good, good, {"v": value}]], grow=True)


@pytest.mark.parametrize("sentence", [{"w": "a"}, "abc", ["a", "b"], [{1: "a"}], [{1: 1.0}], [[1.5]], None])
def test_a_bad_shape_is_located(sentence):
    with pytest.raises(CrfdmError, match="sentence 1"):
        DictFeaturizer().features([[{"w": "a"}], sentence], grow=True)


def test_the_walk_leaves_reference_counts_as_they_were():
    text, members = "a" + str(id(DictFeaturizer)), ["x"]
    sentences = [[{"t": text, "m": members, "n": 2.5}] * 100]
    DictFeaturizer().features(sentences, grow=True)
    before = sys.getrefcount(text), sys.getrefcount(members)
    DictFeaturizer().features(sentences, grow=True)
    assert (sys.getrefcount(text), sys.getrefcount(members)) == before


def test_a_model_that_has_an_enum_as_it_prints_still_finds_it():
    assert attributes(DictFeaturizer(["k:Kind.A"]), [[{"k": Kind.A}]], grow=False) == [{"k:Kind.A": 1}]


@pytest.mark.parametrize(("trained", "given"), [(3, 1), (1, 3)])
def test_a_vector_keeps_the_length_that_it_was_trained_with(trained, given):
    encoder = DictFeaturizer()
    encoder.features([[{"v": np.ones(trained)}]], grow=True)
    with pytest.raises(CrfdmError, match=f"feature 'v': its length is {given}, but was {trained}"):
        encoder.features([[{"v": np.ones(given)}]])
