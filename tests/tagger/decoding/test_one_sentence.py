"""A lone sentence skips most of `predict`, and must get exactly what `predict` gives it."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import crfdm
from crfdm.inference.chain.one_sentence import SHORT
from crfdm.tagger import tagger as tagger_module

TEXT = st.lists(
    st.sampled_from(
        [*" " * 12, *'.,"。\n', "\n\n", "Mr.", "Anna", "Paris", "in", "the", "n't", "é", "e\u0301", "\udce9"]
    ),
    max_size=30,
).map("".join)


@pytest.fixture(scope="module")
def demo(demo_folder):
    return crfdm.read(demo_folder / "train.conll"), crfdm.read(demo_folder / "test.conll").tokens


@pytest.fixture(scope="module", params=["bioes", "bio", "none", "classes"])
def tagger(request, demo):
    text, _ = demo
    if request.param == "classes":
        classes = [[label[2:].lower() or "other" for label in labels] for labels in text.labels]
        return crfdm.train(crfdm.Corpus.from_sentences(text.tokens, classes), epochs=2)
    return crfdm.train(text, epochs=2, inner=request.param)


def by_predict(tagger, tokens):
    return tagger.tag(crfdm.Corpus.from_sentences([tokens]))


def test_sentences_of_any_length_in_any_order_get_the_same_labels(tagger, demo):
    words = [word for sentence in demo[1] for word in sentence]
    odd = [
        [],
        [""],
        ["a\nb", "Paris"],
        ["Andre\u0301", "\udce9"],
        ["Anna" * 10_000],
        words[:SHORT],
        words[: SHORT + 1],
    ]
    for tokens in [*demo[1], *odd, *demo[1][::-1]]:
        assert tagger.tag([tokens]) == by_predict(tagger, tokens)


def test_texts_get_the_same_entities_and_confidences(tagger, demo):
    texts = [" ".join(sentence) for sentence in demo[1]]
    alone = [tagger.tag_text(text) for text in texts]
    assert alone == [tagger.tag_text([text, ""])[0] for text in texts]
    assert sum(len(tagged.entities) for tagged in alone) > len(texts) / 2


@given(text=TEXT, pretokenized=st.booleans())
def test_any_text_is_cut_alike(tagger, text, pretokenized):
    among_others, _ = tagger.tag_text([text, ""], pretokenized=pretokenized)
    assert tagger.tag_text(text, pretokenized=pretokenized) == among_others


def test_a_plain_sentence_needs_no_corpus(tagger, monkeypatch):
    monkeypatch.delattr(tagger_module, "predict")
    assert len(tagger.tag([["Anna", "left"]])[0]) == 2
    assert tagger.tag_text("Anna left.").tokens == [["Anna", "left", "."]]


def test_tokens_with_further_columns(demo):
    text, unseen = demo
    rows = [[(word, word[-1:]) for word in sentence] for sentence in [*text.tokens, *unseen]]
    tagger = crfdm.train(crfdm.Corpus.from_sentences(rows[: len(text)], text.labels), epochs=2)
    for tokens in rows[len(text) :]:
        assert tagger.tag([tokens]) == by_predict(tagger, tokens)
    for tokens, fault in [
        (["Anna"], "lacks column 1"),
        ([("Anna", "a"), ("left",)], "every token needs 2 columns"),
        ([("Anna", 1)], "a token is a string"),
    ]:
        with pytest.raises(crfdm.CrfdmError, match=fault):
            tagger.tag([tokens])


@pytest.mark.filterwarnings("ignore:.*the model finds only")
def test_gaps_regular_expressions_and_long_words(demo, tmp_path):
    template = tmp_path / "template"
    template.write_text('U0:%gap[1,0]\nU1:%lower[0,0]%gap[0,0]\nU2:%regex[0,0,"[A-Z]."]\nU3:%class[0,0]\nB\n')
    tagger = crfdm.train(demo[0], template=template, epochs=2)
    texts = [" ".join(sentence).replace(" ,", ",") for sentence in demo[1]]
    for text in [*texts, "ΟΔΟΣ İzmir Anna Anna", "𐐀" * 4000 + " in Paris", "Anna " * SHORT]:
        assert tagger.tag_text(text) == tagger.tag_text([text, ""])[0]
        assert tagger.parse(text) == tagger.parse([text, ""])[0]


def test_threads_do_not_share_working_memory(tagger, demo):
    sentences = demo[1] * 20
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda tokens: tagger.tag([tokens]), sentences))
    assert together == [tagger.tag([tokens]) for tokens in sentences]


def test_a_tagger_that_has_worked_can_be_pickled(tagger, demo):
    labels = tagger.tag(demo[1][:1])
    assert pickle.loads(pickle.dumps(tagger)).tag(demo[1][:1]) == labels


@pytest.mark.parametrize("scheme", [None, "IOB2"])
def test_predict_single_agrees_with_predict(demo, scheme):
    text, unseen = demo
    unseen = [*unseen, [], [word for sentence in unseen for word in sentence]]
    known, new = (
        [[{"word": w, "size": len(w) / 5} for w in s] for s in part] for part in (text.tokens, unseen)
    )
    crf = crfdm.CRF("ap", max_iterations=2, scheme=scheme).fit(known, text.labels)
    assert list(map(crf.predict_single, new)) == crf.predict(new).tolist()
    assert copy.deepcopy(crf.tagger_).tag(new[0]) == crf.tagger_.tag(new[0])
