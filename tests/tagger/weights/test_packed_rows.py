from itertools import pairwise

import numpy as np
import pytest

from crfdm.base.arrays import offsets_of, padded
from crfdm.data.labels.shared_parts import shared_parts
from crfdm.tagger.weights.batch import NO_ROWS, Batch, SparseRows
from crfdm.tagger.weights.packed_rows import FULL, Parts
from crfdm.tagger.weights.potentials import TransitionMask, Weights, chain_scores

ROWS = 60


def random_weights(labels):
    """Rows of every kind: empty, faint, with one weight, and with all."""
    generator, weights = np.random.default_rng(labels), Weights.zeros(labels, ROWS)
    weights.unary[20:, :labels] = generator.normal(size=(ROWS - 20, labels))
    weights.unary[20:30] *= 1e-3
    weights.unary[range(10, 20), generator.integers(labels, size=10)] = 2
    return weights


def random_batch(with_values):
    """One token has more attributes than are added at once."""
    generator = np.random.default_rng(1)
    starts = offsets_of([3, 0, 150, 9, 1, 20, 7])
    values = generator.normal(size=starts[-1] * with_values).astype("f")
    rows = SparseRows(starts, generator.integers(ROWS, size=starts[-1], dtype=np.int32), values)
    return Batch(np.array([0, 1, 1, 7]), rows, NO_ROWS, np.empty((7, 0), "f"))


def summed(batch, table):
    starts, ids, values = batch.unary
    rows = table[ids] * (values[:, None] if len(values) else 1)
    return [rows[first:after].sum(axis=0) for first, after in pairwise(starts)]


@pytest.mark.parametrize("labels", [3, 64, 70, 300])
def test_rounding_moves_a_weight_by_half_a_step_and_drops_faint_rows(labels):
    weights = random_weights(labels)
    packed = weights.quantized()
    assert packed.unary.step == pytest.approx(np.abs(weights.unary).max() / 127)
    assert np.abs(packed.tables().unary - weights.unary).max() <= packed.unary.step * 0.5001
    assert packed.used_rows().tolist() == [False] * 10 + [True] * 10 + [False] * 10 + [True] * 30
    assert np.array_equal(
        packed.unary.taken(np.flatnonzero(packed.used_rows())).table(),
        packed.tables().unary[packed.used_rows()],
    )
    assert np.array_equal(packed.tables().quantized(packed.unary.step).tables().unary, packed.tables().unary)


def test_wide_rows_with_few_weights_become_lists():
    assert (
        random_weights(300).quantized().unary.spans[:, 1].tolist()
        == [0] * 10 + [1] * 10 + [0] * 10 + [FULL] * 30
    )


@pytest.mark.parametrize("with_values", [False, True])
@pytest.mark.parametrize("labels", [3, 64, 70, 300])
def test_scores_are_the_sums_of_the_rounded_rows(labels, with_values):
    packed, batch = random_weights(labels).quantized(), random_batch(with_values)
    scores = chain_scores(batch, packed, TransitionMask.free(labels)).unary
    np.testing.assert_allclose(
        scores[:, :labels], summed(batch, packed.tables().unary[:, :labels]), atol=1e-4
    )


def test_a_labels_weight_includes_those_of_its_parts():
    has_part, columns = np.random.default_rng(0).random((70, 11)) < 0.2, random_weights(padded(70) + 11)
    rows = columns.quantized().unary._replace(parts=Parts.of(has_part))
    whole = columns.quantized().tables().unary
    expected = whole[:, :70] + whole[:, 72:83] @ has_part.T
    np.testing.assert_allclose(rows.table()[:, :70], expected, atol=1e-5)
    weights, batch = random_weights(70).quantized()._replace(unary=rows), random_batch(False)
    scores = chain_scores(batch, weights, TransitionMask.free(70)).unary
    np.testing.assert_allclose(scores[:, :70], summed(batch, expected), atol=1e-3)


def test_parts_are_what_some_labels_share_but_not_all():
    labels = ["W NOUN Case=Acc|Number=Sing", "W NOUN Case=Nom|Number=Sing", "W ADJ Case=Acc", "W X"]
    assert sorted(shared_parts(labels).T.astype(int).tolist()) == [[1, 0, 1, 0], [1, 1, 0, 0], [1, 1, 0, 0]]
