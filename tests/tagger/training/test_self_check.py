"""`train` tags a sample of its own text, and says why if that goes badly."""

import random
import warnings

import pytest

import crfdm
from crfdm import Corpus, CrfdmWarning


def complaints(corpus, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CrfdmWarning)
        crfdm.train(corpus, **options)
    return [str(one.message) for one in caught if "its own training text" in str(one.message)]


def test_a_model_that_fits_is_not_remarked_on(demo_folder):
    assert complaints(crfdm.read(demo_folder / "train.conll")) == []


@pytest.mark.parametrize("labels", [["B-PER", "B-LOC", "B-ORG"], ["noun", "verb", "other"]])
def test_labels_that_disagree_are_blamed(labels):
    generator = random.Random(0)
    corpus = Corpus.from_sentences([["Jordan"]] * 200, [[generator.choice(labels)] for _ in range(200)])
    [message] = complaints(corpus)
    assert "labelled in different ways" in message


def test_unknown_labels_are_no_misses():
    assert complaints(Corpus.from_sentences([["a", "b"]] * 200, [["noun", "?"], ["?", "verb"]] * 100)) == []


def test_a_setting_that_holds_the_model_back_is_named(demo_folder):
    [message] = complaints(crfdm.read(demo_folder / "train.conll"), algorithm="owlqn", l1=100)
    assert "lower `l1`" in message


def test_a_blind_template_is_named(demo_folder, tmp_path):
    (tmp_path / "template").write_text("Ubias\nB\n")
    [message] = complaints(crfdm.read(demo_folder / "train.conll"), template=tmp_path / "template")
    assert "the template" in message
