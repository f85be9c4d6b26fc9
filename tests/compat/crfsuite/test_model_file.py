import contextlib

import numpy as np
import pytest

from crfdm.base.errors import CrfdmError
from crfdm.compat.crfsuite.model_file import STATE, crfsuite_bytes, parse_crfsuite

pycrfsuite = pytest.importorskip("pycrfsuite")


@pytest.fixture(scope="module")
def peer_file(tmp_path_factory):
    trainer = pycrfsuite.Trainer(verbose=False)
    for length in range(1, 30):
        trainer.append([{"w": "é" * (length // 2) + "x" * length}, {"bias": 1.0}], ["人", "AB"[length % 2]])
    path = tmp_path_factory.mktemp("crfsuite") / "model"
    trainer.train(str(path))
    return path


def test_reads_what_crfsuite_reads(peer_file):
    tagger = pycrfsuite.Tagger()
    tagger.open(str(peer_file))
    model = parse_crfsuite(peer_file.read_bytes())
    states = {
        (model.attributes[source], model.labels[label]): weight
        for kind, source, label, weight in model.features.tolist()
        if kind == STATE
    }
    assert model.labels == tagger.labels()
    assert states == pytest.approx(tagger.info().state_features, abs=1e-6)


def test_writes_what_crfsuite_writes_byte_for_byte(peer_file):
    assert crfsuite_bytes(parse_crfsuite(peer_file.read_bytes())) == peer_file.read_bytes()


def test_a_truncated_model_is_refused(peer_file):
    content = peer_file.read_bytes()
    for size in [*range(60), *range(60, len(content), 211)]:
        with pytest.raises(CrfdmError):
            parse_crfsuite(content[:size])


def test_a_flipped_bit_is_refused_or_leaves_a_sound_model(peer_file):
    content = np.frombuffer(peer_file.read_bytes(), np.uint8)
    for place in [*range(200), *range(200, len(content), 13)]:
        flipped = content.copy()
        flipped[place] ^= 1 << place % 8
        with contextlib.suppress(CrfdmError):
            model = parse_crfsuite(flipped.tobytes())
            assert np.all(model.features["label"] < len(model.labels))
            assert np.all(model.features["source"] < len(model.attributes))
            assert np.isfinite(model.features["weight"]).all()
