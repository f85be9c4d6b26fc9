"""Our multi-label models: load and predict."""

import numpy as np
from scipy import sparse

from crfdm.data.rules import Exclusion, LabelsPerRow
from crfdm.multilabel.estimator import MultiLabelCRF
from tests.fuzz import containers

FEATURES = np.random.default_rng(0).normal(size=(20, 4)).clip(0)

mutate = containers.mutate


def seeds(folder):
    labels, rules = FEATURES[:, :3] > 0.5, [LabelsPerRow(max=2), Exclusion(("0", "1"))]
    models = [
        MultiLabelCRF(C=1.0, smoothing=False, constraints=rules).fit(FEATURES, labels),
        MultiLabelCRF(C=1.0, smoothing=True, schedule=[0.1]).fit(
            sparse.csr_array(FEATURES), labels, sparse.csr_array(FEATURES[:12])
        ),
    ]
    return [containers.as_input(model, folder) for model in models]


def run(data, folder):
    model = MultiLabelCRF.load(containers.as_file(data, folder))
    if model.n_features_in_ == FEATURES.shape[1]:
        probabilities = model.predict_proba(FEATURES[:3])
        assert model.predict(FEATURES[:3]).shape == probabilities.shape
        assert np.isfinite(probabilities).all()
