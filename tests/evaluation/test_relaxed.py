"""The relaxed scores against nervaluate, and against a search of all pairings."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crfdm

Evaluator = pytest.importorskip("nervaluate").Evaluator

pytestmark = pytest.mark.filterwarnings("ignore::crfdm.CrfdmWarning")

LENGTH = 8
SPAN = st.tuples(st.integers(0, LENGTH - 1), st.integers(1, 4), st.sampled_from("XY")).map(
    lambda span: (span[0], min(span[0] + span[1], LENGTH), span[2])
)
NESTED = st.lists(SPAN, min_size=1, max_size=5, unique=True)


def overlap(one, other):
    return one[0] < other[1] and other[0] < one[1]


def flat(spans):
    return sorted(one for n, one in enumerate(spans) if not any(overlap(one, other) for other in spans[:n]))


def tags(spans):
    labels = ["O"] * LENGTH
    for start, end, kind in spans:
        labels[start:end] = [f"B-{kind}", *[f"I-{kind}"] * (end - start - 1)]
    return labels


def right(scores):
    return {name: round(row.recall * row.support) for name, row in scores.relaxed.items()}


def most_pairs(gold, predicted, fits):
    if not gold:
        return 0
    paired = (1 + most_pairs(gold[1:], predicted - {one}, fits) for one in predicted if fits(gold[0], one))
    return max([most_pairs(gold[1:], predicted, fits), *paired])


def searched(gold, predicted):
    fitting = {
        "overlap": lambda one, other: overlap(one, other) and one[2] == other[2],
        "untyped": lambda one, other: one[:2] == other[:2],
        "untyped_overlap": overlap,
    }
    exact = set(gold) & set(predicted)
    missed, spurious = [*set(gold) - exact], set(predicted) - exact
    return {name: len(exact) + most_pairs(missed, spurious, fits) for name, fits in fitting.items()}


def nervaluates(gold, predicted):
    return Evaluator([tags(gold)], [tags(predicted)], ["X", "Y"], loader="list").evaluate()["overall"]


@settings(max_examples=200)
@given(NESTED.map(flat), NESTED.map(flat))
def test_flat_chunks_score_as_in_nervaluate(gold, predicted):
    scores, theirs = crfdm.score([tags(gold)], [tags(predicted)]), nervaluates(gold, predicted)
    ours = right(scores)
    assert ours == searched(gold, predicted)
    assert ours["untyped_overlap"] == theirs["partial"].correct + theirs["partial"].partial
    untyped, loosest = scores.relaxed["untyped"], scores.relaxed["untyped_overlap"]
    assert untyped[:3] == pytest.approx(
        (theirs["exact"].precision, theirs["exact"].recall, theirs["exact"].f1)
    )
    assert (untyped.f1 + loosest.f1) / 2 == pytest.approx(theirs["partial"].f1)
    # Its pairing by type is greedy, which can lose a pair only where a gold chunk has two predictions.
    assert ours["overlap"] >= theirs["ent_type"].correct
    if all(sum(overlap(one, other) for other in predicted) < 2 for one in gold):
        assert scores.relaxed["overlap"].f1 == pytest.approx(theirs["ent_type"].f1)


def test_a_piece_of_the_wrong_type_does_not_use_up_a_gold_chunk():
    gold, predicted = [(0, 2, "X")], [(0, 1, "Y"), (1, 2, "X")]
    assert right(crfdm.score([tags(gold)], [tags(predicted)]))["overlap"] == 1
    assert nervaluates(gold, predicted)["ent_type"].correct == 0


@given(gold=NESTED, predicted=NESTED)
def test_nested_spans_of_characters_get_the_most_pairs(tmp_path_factory, gold, predicted):
    path, sides = tmp_path_factory.getbasetemp() / "relaxed.jsonl", []
    for spans in (gold, predicted):
        path.write_text(json.dumps({"text": "ABCDEFGH", "spans": spans}))
        sides.append(crfdm.read(path, nested=True))
    assert right(crfdm.score(*sides)) == searched(gold, predicted)


def test_no_pair_is_made_across_sentences_or_of_plain_classes():
    assert set(right(crfdm.score([["O", "B-X"], ["O"]], [["O", "O"], ["B-X"]])).values()) == {0}
    assert crfdm.score([["N", "V"]], [["N", "N"]]).to_dict()["relaxed"] is None
