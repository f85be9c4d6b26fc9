"""usaddress and parserator, from PyPI, with only their import changed."""

import inspect
from types import ModuleType

import pytest

import crfdm

pytestmark = pytest.mark.usaddress


def switched(module):
    """A copy of the module that imports crfdm in place of python-crfsuite."""
    before, after = inspect.getsource(module).split("\nimport pycrfsuite\n")
    copy = ModuleType(module.__name__)
    vars(copy).update(__file__=module.__file__, __package__=module.__package__)
    exec(f"{before}\nfrom crfdm import pycrfsuite\n{after}", vars(copy))
    assert copy.pycrfsuite is crfdm.pycrfsuite
    return copy


@pytest.fixture(scope="module")
def usaddress():
    return pytest.importorskip("usaddress")


@pytest.fixture(scope="module")
def training():
    return pytest.importorskip("parserator.training")


@pytest.fixture(scope="module")
def corpus(shared):
    return lambda part: crfdm.read(shared(f"corpora/tasks/addresses/{part}.jsonl.gz"))


def answers(parser, texts):
    def answer(text):
        try:
            return parser.tag(text)
        except parser.RepeatedLabelError as error:
            return error.parsed_string

    return list(map(answer, texts))


def test_the_model_that_it_ships_gives_the_same_answers(usaddress, corpus):
    texts = ["", *(one.text for part in ("train", "test") for one in corpus(part).documents)]
    assert answers(switched(usaddress), texts) == answers(usaddress, texts)


def test_parserator_trains_a_model_that_gives_the_same_answers(usaddress, training, corpus, tmp_path):
    crfdm.write(corpus("train"), tmp_path / "labeled.xml")
    records = list(training.readTrainingData([tmp_path / "labeled.xml"], usaddress.GROUP_LABEL))
    texts, found = [one.text for one in corpus("test").documents], []
    for name, trainer in (("ours", switched(training)), ("theirs", training)):
        parser = switched(usaddress)
        trainer.trainModel(records, parser, str(tmp_path / name))
        parser.TAGGER = trainer.pycrfsuite.Tagger()
        parser.TAGGER.open(str(tmp_path / name))
        found.append(answers(parser, texts))
    assert found[0] == found[1]


def test_parserator_and_crfdm_read_each_others_xml(usaddress, training, tmp_path):
    words = (("12", "AddressNumber"), ("Old", "StreetName"), ("Mill,", "StreetName"), ("Åby", "PlaceName"))
    theirs, ours = tmp_path / "theirs.xml", tmp_path / "ours.xml"
    data = training.data_prep_utils.TrainingData(module=usaddress)
    data.append(words)
    data.write(str(theirs))
    corpus = crfdm.read(theirs)
    assert corpus.documents[0].spans == [
        (0, 2, "AddressNumber"),
        (3, 12, "StreetName"),
        (13, 16, "PlaceName"),
    ]
    crfdm.write(corpus, ours)
    assert list(training.readTrainingData([ours], usaddress.GROUP_LABEL)) == [("12 Old Mill, Åby", words)]
