"""Each harness on its seeds and on a few blind changes to them, without atheris."""

import importlib
import random

import pytest

from tests.fuzz.common import HARNESSES, accepts, overwrite_a_number


@pytest.mark.filterwarnings("ignore::crfdm.CrfdmWarning")
@pytest.mark.parametrize("name", HARNESSES)
def test_seeds_are_accepted_and_their_mutants_do_no_harm(name, tmp_path):
    harness = importlib.import_module(f"tests.fuzz.{name}")
    seeds = harness.seeds(tmp_path)
    for seed in seeds:
        harness.run(seed, tmp_path)
    chooser, mutate = random.Random(0), getattr(harness, "mutate", overwrite_a_number)
    assert not all([accepts(harness, mutate(chooser.choice(seeds), chooser), tmp_path) for _ in range(60)])  # noqa: C419
