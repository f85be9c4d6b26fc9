"""CRFsuite models: load, list and tag."""

import numpy as np

from crfdm.compat.crfsuite.model_file import FEATURE, STATE, TRANSITION, CrfsuiteModel, crfsuite_bytes
from crfdm.compat.crfsuite.tagger import CrfsuiteTagger
from tests.fuzz.common import overwrite_a_number

FEATURES = [(STATE, 0, 0, 1.5), (STATE, 1, 1, -0.5), (TRANSITION, 0, 1, 0.25), (TRANSITION, 1, 1, 2.0)]

mutate = overwrite_a_number


def seeds(folder):
    return [crfsuite_bytes(CrfsuiteModel(["B-人", "O"], ["w:Anna", "bias"], np.array(FEATURES, FEATURE)))]


def run(data, folder):
    tagger = CrfsuiteTagger()
    tagger.open_inmemory(data)
    tagger.info()
    labels = tagger.tag([{"w": "Anna", "bias": 1.0}, {"bias": 2.0}])
    assert len(labels) == 2 and 0 <= tagger.probability(labels) <= 1
    np.testing.assert_allclose(sum(tagger.marginal(label, 1) for label in tagger.labels()), 1, atol=1e-2)
