import pytest

import crfdm


@pytest.fixture(scope="session")
def tagger(demo_folder):
    return crfdm.train(demo_folder / "train.conll", threads=1)


@pytest.fixture(scope="session")
def model(tagger, tmp_path_factory):
    tagger.save(path := tmp_path_factory.mktemp("redaction") / "ner.crf")
    return path
