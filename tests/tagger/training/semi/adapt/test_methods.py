from dataclasses import replace

import numpy as np
import pytest

import crfdm
from crfdm.optim.mmd import KERNELS
from crfdm.tagger.tagger import chain_of
from tests.tagger.training.semi.adapt.texts import share, text

TRAIN = text(120, 0)
SHIFTED = text(250, 1, names=1, capitals=0.5)


def f1(tagger, corpus=SHIFTED):
    return crfdm.score(corpus, tagger.tag(corpus)).f1


def record(tagger):
    return chain_of(tagger).record["adaptation"]


def same_weights(first, second):
    first, second = chain_of(first), chain_of(second)
    return np.array_equal(first.bias, second.bias) and all(
        map(np.array_equal, by_fingerprint(first), by_fingerprint(second))
    )


def by_fingerprint(model):
    tables = model.featurizer.unary, model.featurizer.pair
    return model.weights.taken(*(table.fingerprints().argsort() for table in tables)).tables()


@pytest.fixture(scope="module")
def supervised():
    return crfdm.train(TRAIN)


@pytest.fixture(scope="module")
def adapted():
    return crfdm.train(TRAIN, unlabeled=SHIFTED)


@pytest.mark.parametrize("method", ["mmd", "constraints", "auto"])
def test_on_shifted_text_f1_rises_and_mmd_falls(method, supervised):
    tagger = crfdm.train(TRAIN, unlabeled=SHIFTED, adapt=method)
    assert f1(tagger) > f1(supervised) + 0.03
    assert record(tagger)["mmd_after"] < record(tagger)["mmd_before"]


@pytest.mark.parametrize(
    "options",
    [
        {"adapt": "none", "mmd_weight": 3},
        {"adapt": "mmd", "mmd_weight": 0},
        {"adapt": "mmd", "mmd_weight": 0, "mmd_form": "paper"},
    ],
)
def test_no_matching_gives_the_supervised_model(options, supervised):
    assert same_weights(crfdm.train(TRAIN, unlabeled=SHIFTED, **options), supervised)


@pytest.mark.parametrize("rate", [0.6, 0.1, 0])
@pytest.mark.parametrize("method", ["mmd", "auto"])
def test_familiar_text_gains_no_entities_however_few_it_has(method, rate, supervised):
    familiar = text(250, 2, rate=rate)
    tagger = crfdm.train(TRAIN, unlabeled=familiar, adapt=method)
    assert share(tagger.tag(familiar)) <= max(share(supervised.tag(familiar)), share(familiar.labels)) + 0.002
    assert f1(tagger, familiar) >= f1(supervised, familiar) - 0.005


def test_the_unlabelled_texts_labels_are_never_read(adapted):
    assert same_weights(crfdm.train(TRAIN, unlabeled=SHIFTED.tokens), adapted)


def test_words_of_the_unlabelled_text_get_weights_that_are_saved(adapted, supervised, tmp_path):
    adapted.save(tmp_path / "model.crf")
    loaded = crfdm.load(tmp_path / "model.crf")
    assert chain_of(loaded).featurizer.unary.size > chain_of(supervised).featurizer.unary.size
    assert loaded.tag(SHIFTED) == adapted.tag(SHIFTED)


def test_what_was_learnt_carries_over_to_more_of_the_new_domain(adapted, supervised):
    more = text(250, 3, names=1, capitals=0.5)
    assert f1(adapted, more) > f1(supervised, more) + 0.03


@pytest.mark.parametrize("kernel", KERNELS)
def test_each_kernel_moves_the_weights_towards_entities(kernel, supervised):
    tagger = crfdm.train(TRAIN, unlabeled=SHIFTED, adapt="mmd", mmd_kernel=kernel, mmd_weight=0.3)
    unbiased = crfdm.Tagger(replace(chain_of(tagger), bias=None))
    assert share(unbiased.tag(SHIFTED)) > share(supervised.tag(SHIFTED))


@pytest.mark.parametrize("method", ["constraints", "auto"])
def test_the_users_shares_hold_in_the_trained_model(method):
    rules = [crfdm.Share("PER", min=0.06, max=0.07), crfdm.Share("LOC", max=0.02)]
    labels = crfdm.train(TRAIN, unlabeled=SHIFTED, adapt=method, constraints=rules).tag(SHIFTED)
    assert 0.06 <= share(labels, "PER") <= 0.07 and share(labels, "LOC") <= 0.02


def test_one_unlabelled_sentence_is_enough():
    sentence = SHIFTED.tokens[:1]
    tagger = crfdm.train(TRAIN, unlabeled=sentence, constraints=[crfdm.Share("LOC", min=0.1)])
    assert share(tagger.tag(sentence), "LOC") >= 0.1


def test_auto_works_with_a_batch_trainer():
    options = {"algorithm": "lbfgs", "epochs": 20}
    assert f1(crfdm.train(TRAIN, unlabeled=SHIFTED, **options)) > f1(crfdm.train(TRAIN, **options)) + 0.03


def test_a_dev_set_is_the_held_out_text(supervised, caplog):
    dev = text(100, 4, names=1, capitals=0.5)
    with caplog.at_level("INFO", "crfdm"):
        tagger = crfdm.train(TRAIN, unlabeled=SHIFTED, dev=dev, adapt="mmd")
    assert chain_of(tagger).record["dev_f1"] == pytest.approx(f1(tagger, dev))
    assert "the dev set: F1" in caplog.text and f1(tagger) > f1(supervised)


@pytest.mark.parametrize(("method", "repeats"), [("mmd", 1), ("constraints", 1), ("auto", 1), ("auto", 500)])
@pytest.mark.parametrize(
    ("sentences", "labels"),
    [
        ([["Ana", "runs"]], [["B-PER", "O"]]),
        ([["a", "b"], ["c"], []], [["O", "O"], ["B-X"], []]),
        ([["Ana", "runs"], ["Bo", "sits"]] * 2, [["NOUN", "VERB"]] * 4),
        ([["Ana"], ["Bo", "Li"]] * 2, [["B-PER"], ["B-PER", "I-PER"]] * 2),
    ],
)
def test_degenerate_corpora_are_still_learnt(sentences, labels, method, repeats):
    corpus = crfdm.Corpus.from_sentences(sentences, labels)
    assert crfdm.train(corpus, unlabeled=[["Zed"], []] * repeats, adapt=method).tag(corpus) == labels


def test_partial_labels_and_edge_templates_work(tmp_path):
    (tmp_path / "edges").write_text("Uw:%lower[0,0]\nUp:%x[-1,0]\nUh:%shape[0,0]\nB\nBh:%shape[0,0]\n")
    corpus = crfdm.Corpus.from_sentences(TRAIN.tokens, [[*labels[:-1], "?"] for labels in TRAIN.labels])
    plain = crfdm.train(corpus, template=tmp_path / "edges")
    assert f1(crfdm.train(corpus, template=tmp_path / "edges", unlabeled=SHIFTED)) > f1(plain)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unlabeled": []}, "empty"),
        ({"unlabeled": None, "adapt": "mmd"}, "needs unlabelled text"),
        ({"adapt": "more"}, "adapt must be one of"),
        ({"mmd_weight": float("nan")}, "mmd_weight"),
        ({"mmd_width": 0}, "mmd_width"),
        ({"oversample": 0}, "oversample"),
        ({"adapt": "constraints", "mmd_weight": 1}, "no use for `mmd_weight`"),
        ({"adapt": "mmd", "algorithm": "lbfgs"}, "needs `algorithm='sgd'`"),
        ({"constraints": [crfdm.Share("PERS", min=0.1)]}, "did you mean 'PER'"),
        ({"plot": "picture.txt"}, "must end in"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(crfdm.CrfdmError, match=message):
        crfdm.train(TRAIN, **{"unlabeled": SHIFTED} | options)


@pytest.mark.corpus
@pytest.mark.parametrize(
    ("train", "sentences", "dev", "gain"),
    [
        ("wnut17/wnut17train.conll.gz", None, "wnut17/emerging.dev.conll", 10),
        ("ncbi_disease/train.tsv.gz", 270, "ncbi_disease/devel.tsv.gz", 4),
    ],
)
def test_unlabelled_text_keeps_its_gain_on_real_corpora(shared, train, sentences, dev, gain):
    train, dev = crfdm.read(shared(f"corpora/{train}"))[:sentences], crfdm.read(shared(f"corpora/{dev}"))
    plain, adapted = (crfdm.train(train, unlabeled=text).tag(dev) for text in (None, dev.tokens))
    assert 100 * (crfdm.score(dev, adapted).f1 - crfdm.score(dev, plain).f1) >= gain
