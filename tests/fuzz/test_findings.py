"""What fuzzing has found."""

import contextlib

import pytest

import crfdm
from crfdm.base.container import read_container, write_container
from tests.fuzz.common import CORPUS, check_tagging, saved


@pytest.mark.parametrize("weight", [1e5, 1e10, 1e16, 2.0**63])
def test_a_huge_transition_is_refused_or_leaves_marginals_that_sum_to_one(tmp_path, weight):
    path = tmp_path / "model"
    crfdm.train(CORPUS, template=saved(b"U:%x[0,0]\nB\n", tmp_path), epochs=1, threads=1).save(path)
    file = read_container(path)
    states = file.metadata["labels"]["states"]
    file.arrays["weights.transition"][states.index("E-LOC"), states.index("O")] = weight
    write_container(path, file.kind, file.metadata, file.arrays)
    with contextlib.suppress(crfdm.CrfdmError):
        check_tagging(crfdm.load(path))
