import logging
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest

import crfdm
from crfdm.data.corpus import Column
from crfdm.data.tokenization.recutting import cut_by
from crfdm.tagger.tagger import chain_of
from tests.tagger.training.semi.weak.stories import TERMS, TEST, f1, listed, stories

PEOPLE = stories(900, marks=lambda _, kind: kind == "PER")
PLACES = stories(150, seed=4, marks=lambda _, kind: kind == "LOC")


@pytest.fixture(scope="module")
def earlier():
    return crfdm.train(PEOPLE)


@pytest.mark.parametrize("algorithm", ["sgd", "lbfgs", "ap"])
def test_a_new_type_is_learnt_and_the_old_one_stays(earlier, algorithm, caplog):
    caplog.set_level(logging.INFO, "crfdm")
    updated = crfdm.train(PLACES, init=earlier, algorithm=algorithm)
    assert min(f1(updated, "PER"), f1(updated, "LOC")) > 0.95
    assert "is marked as PER, so that is taken to be unknown" in caplog.text


def test_the_flag_takes_the_new_text_at_its_word(earlier):
    assert f1(crfdm.train(PLACES, init=earlier, marks_all_types=True), "PER") < 0.5


@pytest.mark.parametrize("algorithm", ["sgd", "lbfgs"])
def test_what_the_new_text_does_not_have_keeps_its_weights(earlier, algorithm):
    unrelated = crfdm.Corpus.from_sentences([["ask", "Xu"]], [["O", "B-PER"]])
    models = chain_of(earlier), chain_of(crfdm.train(unrelated, init=earlier, algorithm=algorithm))
    before, after = (
        dict(zip(model.featurizer.unary.fingerprints(), model.weights.tables().unary, strict=True))
        for model in models
    )
    assert np.mean([np.array_equal(row, after.get(key)) for key, row in before.items()]) > 0.98


def test_a_correction_is_learnt(earlier):
    words = [["we", "met", "Santa", "on", "the", "way"]]
    assert earlier.tag(words)[0][2] == "B-PER"
    updated = crfdm.train(crfdm.Corpus.from_sentences(words * 3, [["O"] * 6] * 3), init=earlier)
    assert updated.tag(words) == [["O"] * 6]


@pytest.mark.parametrize("others", [{}, {"weak": PEOPLE[:100]}])
def test_a_correction_is_learnt_though_the_text_marks_only_another_type(others):
    first = crfdm.train(crfdm.read(files("crfdm") / "demo_corpus/train.conll"))
    words, labels = ["Ada", "flew", "to", "London", "fashion", "."], ["B-PER", *"OOOOO"]
    assert first.tag([words])[0][3] == "B-LOC"
    updated = crfdm.train(crfdm.Corpus.from_sentences([words] * 20, [labels] * 20), init=first, **others)
    assert updated.tag([words]) == [labels]
    assert updated.tag([["We", "live", "in", "Paris", "."]])[0][3] == "B-LOC"


def test_text_that_is_marked_for_only_one_known_type_is_warned_of():
    whole = crfdm.train(stories(900))
    with pytest.warns(crfdm.CrfdmWarning, match="never marks PER, so .*`incomplete`"):
        crfdm.train(PLACES, init=whole)
    assert f1(crfdm.train(PLACES, init=whole, incomplete=True)) > 0.95


def test_a_model_counts_all_the_text_behind_it(earlier):
    twice = crfdm.train(stories(150, seed=4), init=crfdm.train(PLACES, init=earlier))
    assert twice.record["earlier_tokens"] == PEOPLE.token_count + PLACES.token_count


def test_an_update_may_be_half_marked_or_come_from_terms():
    whole = crfdm.train(stories(900))
    half = stories(300, seed=5, marks=listed)
    assert f1(crfdm.train(half, init=whole, incomplete=True)) > 0.97
    assert f1(crfdm.train(init=whole, terms=TERMS, unlabeled=TEST.tokens)) > 0.97


@pytest.mark.corpus
def test_fifty_more_real_sentences_cost_nothing(shared):
    train, dev = (crfdm.read(shared(f"corpora/ncbi_disease/{part}.tsv.gz")) for part in ("train", "devel"))
    first = crfdm.train(train[:2000])
    before, after = (
        crfdm.score(dev, one.tag(dev)).f1 for one in (first, crfdm.train(train[5000:5050], init=first))
    )
    assert after > before - 0.005


def test_weak_text_with_no_marks_erases_nothing(earlier):
    blank = stories(100, seed=6, marks=lambda *_: False)
    assert f1(crfdm.train(init=earlier, weak=blank), "PER") > 0.95


def test_terms_update_a_model_in_its_own_scheme_and_columns():
    def wide(text, labels=None):
        return crfdm.Corpus.from_sentences(
            [[(word, word[0]) for word in words] for words in text.tokens], labels
        )

    first = crfdm.train(wide(PEOPLE, [[label.removeprefix("B-") for label in own] for own in PEOPLE.labels]))
    updated = crfdm.train(init=first, terms=TERMS, unlabeled=wide(PLACES))
    assert {label for labels in updated.tag(wide(TEST)) for label in labels} == {"O", "PER", "LOC"}


def test_another_inner_scheme_is_said_to_have_no_effect():
    corpus = crfdm.Corpus.from_sentences([["Ada", "ran"]], [["B-PER", "O"]])
    with pytest.warns(crfdm.CrfdmWarning, match="keeps the model's inner scheme, bioes"):
        crfdm.train(corpus, init=crfdm.train(corpus), inner="bio")


@pytest.mark.parametrize(
    ("changed", "tokens", "labels"),
    [
        ("nothing", ["Ask", "Oslo-based", "Ann"], ["O", "O", "B-PER"]),
        ("by a tagger", ["Ask", "Oslo-based", "Ann"], ["O", "O", "B-CAT"]),
        ("O B-LOC I-LOC I-LOC B-PER", ["Ask", "Oslo-based", "Ann"], ["O", "B-LOC", "B-PER"]),
        ("? O O O B-PER|B-CAT", ["Ask", "Oslo-based", "Ann"], ["?", "O", "B-PER|B-CAT"]),
    ],
)
def test_labels_that_a_program_changed_survive_the_earlier_models_tokens(changed, tokens, labels, tmp_path):
    def trained(words, tags):
        return crfdm.train(crfdm.Corpus.from_sentences([words] * 5, [tags] * 5))

    (tmp_path / "a.jsonl").write_text('{"text": "Ask Oslo-based Ann", "entities": [[15, 18, "PER"]]}\n')
    corpus = crfdm.read(tmp_path / "a.jsonl")
    assert corpus.tokens == [["Ask", "Oslo", "-", "based", "Ann"]]
    if changed == "by a tagger":
        corpus = trained(corpus.tokens[0], ["O", "O", "O", "O", "B-CAT"]).annotate(corpus)
    elif changed != "nothing":
        corpus = replace(corpus, label_column=Column.of(changed.split()))
    conformed = cut_by(
        corpus, chain_of(trained(["Ask", "Oslo-based", "Bo"], ["O", "O", "B-PER"])).tokenizer_rules
    )
    assert (conformed.tokens, conformed.labels) == ([tokens], [labels])
