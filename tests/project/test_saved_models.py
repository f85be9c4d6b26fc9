"""Models saved in every released format still open, and give the answers that they gave then."""

import json
from pathlib import Path

import pytest

from crfdm.formats.container import FORMAT_VERSION
from tests.fixtures.make import answers

FIXTURES = Path(__file__).parents[1] / "fixtures"
KINDS = ["chain.crf", "adapted.crf", "vectors.crf", "multilabel.crf", "crf.pickle"]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize(
    "name", [*KINDS, pytest.param("encoder.crf", marks=[pytest.mark.slow, pytest.mark.encoder])]
)
def test_a_saved_model_gives_the_same_answers(version, name):
    if name == "encoder.crf":
        pytest.importorskip("transformers")
    path = FIXTURES / f"format-{version}" / name
    labels, probabilities = json.loads(path.with_suffix(".json").read_text())
    assert answers(path) == (labels, pytest.approx(probabilities, abs=1e-4))
