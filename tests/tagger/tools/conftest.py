from pathlib import Path

import pytest

import crfdm

DEMO = Path(crfdm.__file__).parent / "demo_corpus"


@pytest.fixture(scope="session")
def demo():
    return DEMO


@pytest.fixture(scope="session")
def demo_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "ner.crf"
    crfdm.train(crfdm.read(DEMO / "train.conll"), epochs=4).save(path)
    return path


@pytest.fixture
def write(tmp_path):
    def to_file(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return to_file
