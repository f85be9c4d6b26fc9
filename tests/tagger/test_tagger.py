"""What the command line can do with a tagger, Python can."""

import gzip
import io
import json

import pytest

import crfdm


@pytest.fixture(scope="module")
def tagger(demo_folder):
    return crfdm.train(crfdm.read(demo_folder / "train.conll"), epochs=3)


@pytest.mark.parametrize(
    "labels", [["B-PER", "I-PER", "O"], ["U-PER", "B-PER", "I-PER", "L-PER", "O"], ["NN", ":", "VB"]]
)
def test_labels_are_spelt_as_in_the_corpus(labels):
    assert sorted(crfdm.train(crfdm.Corpus.from_sentences([labels], [labels])).labels) == sorted(labels)


def test_a_file_is_tagged_into_a_stream(tagger, demo_folder):
    output, test = io.BytesIO(), crfdm.read(demo_folder / "test.conll")
    tagger.tag_file(demo_folder / "test.conll", output)
    rows = [row.split() for row in output.getvalue().decode().splitlines() if row]
    assert [row[-1] for row in rows] == [label for labels in tagger.tag(test) for label in labels]


def test_the_output_s_name_gives_its_format(tagger, demo_folder, tmp_path):
    tagger.tag_file([demo_folder / "text.txt"], tmp_path / "out.jsonl.gz", text=True, min_confidence=0.5)
    expected = tagger.tag_text((demo_folder / "text.txt").read_text("utf-8").splitlines(), min_confidence=0.5)
    with gzip.open(tmp_path / "out.jsonl.gz") as lines:
        assert list(map(json.loads, lines)) == [json.loads(tagged.to_json()) for tagged in expected]


def test_the_output_cannot_be_an_input(tagger, tmp_path):
    (tmp_path / "words").write_text("Ada\n")
    with pytest.raises(crfdm.CrfdmError, match="would replace this input"):
        tagger.tag_file(tmp_path / "words", tmp_path / "words")
    assert (tmp_path / "words").read_text() == "Ada\n"


def test_a_stream_of_text_is_no_output(tagger, demo_folder):
    with pytest.raises(crfdm.CrfdmError, match="a file's path or a binary stream"):
        tagger.tag_file(demo_folder / "test.conll", io.StringIO())


def test_prose_in_place_of_columns_gets_advice_for_python(tagger, demo_folder):
    with pytest.raises(crfdm.CrfdmError, match="use `text=True`"):
        tagger.tag_file(demo_folder / "text.txt", io.BytesIO())
    with pytest.raises(crfdm.CrfdmError, match=r"use crfdm\.read_text"):
        crfdm.read(demo_folder / "text.txt", like=tagger.layout, labeled=False)


def test_prose_is_cut_as_a_corpus_or_its_tagger_was(tmp_path):
    (tmp_path / "prose").write_text("Bo didn't go.\n")
    for words in (["Ada", "did", "n't", "go", "."], ["Ada", "didn't", "go", "."]):
        corpus = crfdm.Corpus.from_sentences([words] * 5, [["B-PER", *"O" * (len(words) - 1)]] * 5)
        for like in (corpus, crfdm.train(corpus, epochs=1)):
            assert crfdm.read_text(tmp_path / "prose", like=like).tokens == [["Bo", *words[1:]]]


@pytest.mark.parametrize("options", [{"min_confidence": 0.9}, {"keep_labels": True}])
def test_threads_change_no_kind_of_prediction(tagger, demo_folder, options):
    corpus = crfdm.read(demo_folder / "dev.conll")
    large = crfdm.Corpus.join([corpus] * 300)
    assert tagger.tag(large, threads=2, **options) == tagger.tag(corpus, **options) * 300
