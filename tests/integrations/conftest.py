import pytest

import crfdm


@pytest.fixture(scope="session")
def ner_model(demo_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "ner.crf"
    crfdm.train(crfdm.read(demo_folder / "train.conll")).save(path)
    return path


@pytest.fixture(scope="session")
def tagger(ner_model):
    return crfdm.load(ner_model)
