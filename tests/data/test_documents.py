"""What makes a document, and that folds and shards keep each whole."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crfdm
from crfdm.base.executor import Executor
from crfdm.data.labels.layers import spans_by_layer
from crfdm.data.splits import at_documents
from crfdm.data.tokenization.recutting import as_scored
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.evaluation.scores import f1
from crfdm.tagger.decoding.prediction import predict
from crfdm.tagger.tagger import chain_of
from crfdm.tagger.tools.tuning import CrossValidation
from crfdm.tagger.training.options import TrainOptions


def conllu(*words):
    return "".join(f"{n}\t{word}\t_\tX\t_\t_\t0\troot\t_\t_\n" for n, word in enumerate(words, 1)) + "\n"


def record(text, *spans, **fields):
    entities = [{"start": start, "end": end, "label": label} for start, end, label in spans]
    return json.dumps({"text": text, "entities": entities, **fields}) + "\n"


def saved(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def of_sizes(folder, sizes):
    """Documents of these numbers of sentences. Each has a word of its own."""
    text = "".join("-DOCSTART- O\n\n" + f"w{n} B-X\n. O\n\n" * size for n, size in enumerate(sizes))
    return crfdm.read(saved(folder, {"a.conll": text}) / "a.conll")


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"a.conll": "-DOCSTART- O\n\nGo O\n. O\n\nRun O\n\n-DOCSTART- O\n\nOslo B-LOC\n"}, [None, None]),
        ({"a.conll": "Go O\n. O\n\nRun O\n-DOCSTART- O\nOslo B-LOC\n"}, [None, None]),
        (
            {"a.conllu": f"# newdoc id = a\n{conllu('Go', '.')}{conllu('Run')}# newdoc\n{conllu('Oslo')}"},
            ["a", None],
        ),
        ({"a.jsonl": record("Go. Run", id="a") + record("Oslo", (0, 4, "LOC"), id="b")}, ["a", "b"]),
        ({"a.txt": "Go. Run", "a.ann": "", "b.txt": "Oslo", "b.ann": "T1\tLOC 0 4\tOslo\n"}, ["a", "b"]),
    ],
)
def test_each_format_marks_its_documents(tmp_path, files, names):
    corpus = crfdm.read(saved(tmp_path, files))
    assert corpus.tokens == [["Go", "."], ["Run"], ["Oslo"]]
    assert corpus.documents.bounds.tolist() == [0, 3, 4]
    assert [document.name for document in corpus.documents] == names


def test_a_slice_keeps_its_own_part_of_the_text_and_the_spans(tmp_path):
    files = {"a.jsonl": record("We left. Oslo is cold.", (9, 13, "LOC")) + record("Rome", (0, 4, "LOC"))}
    documents = crfdm.read(saved(tmp_path, files))[1:].documents
    assert [(one.text, one.spans) for one in documents] == [
        ("Oslo is cold.", [(0, 4, "LOC")]),
        ("Rome", [(0, 4, "LOC")]),
    ]
    assert documents.surface() == ["Oslo", "is", "cold", ".", "Rome"]


@given(sizes=st.lists(st.integers(1, 30), min_size=5, max_size=9), runs=st.integers(2, 5))
def test_runs_start_at_documents_and_none_is_empty(tmp_path_factory, sizes, runs):
    corpus = of_sizes(tmp_path_factory.mktemp("sizes"), sizes)
    bounds = at_documents(corpus, np.arange(runs + 1) * len(corpus) // runs).tolist()
    assert (bounds[0], bounds[-1], len(set(bounds))) == (0, len(corpus), runs + 1)
    assert set(bounds) <= {0, *np.cumsum(sizes).tolist()}


def test_with_too_few_documents_runs_are_of_sentences(tmp_path):
    assert at_documents(of_sizes(tmp_path, [5, 1]), np.array([0, 2, 4, 6])).tolist() == [0, 2, 4, 6]


def test_no_document_is_on_both_sides_of_a_fold(tmp_path):
    splits = CrossValidation(of_sizes(tmp_path, [7, 2, 3, 1, 4]), TrainOptions(), folds=3).splits
    words = [[{sentence[0] for sentence in side.tokens} for side in split] for split in splits]
    assert [seen & unseen for seen, unseen in words] == [set()] * 3
    assert sum(len(unseen) for _, unseen in splits) == 17


def test_shards_hold_whole_documents():
    shards = []

    class Recording(Executor):
        def map(self, work, items):
            shards.extend(items)
            return map(work, shards)

    names = [f"w{number}" for number in range(4000) for _ in range(1 + number % 7)]
    text = crfdm.Corpus.from_sentences([[name] * 10 for name in names], documents=names)
    tagger = crfdm.train(crfdm.Corpus.from_sentences([["w0"]], [["B-X"]]))
    predict(chain_of(tagger), text, executor=Recording(threads=2))
    words = [word for shard in shards for word in {sentence[0] for sentence in shard.tokens}]
    assert len(shards) > 1
    assert sorted(words) == sorted(set(names))


@pytest.mark.filterwarnings("ignore:.*an end inside a word")
def test_text_cut_afresh_keeps_every_gold_entity_but_puts_some_out_of_reach(tmp_path):
    text = "Oslo likes Phys. Rev. Lett and Romeward roads"
    spans = (0, 4, "LOC"), (11, 26, "ORG"), (31, 35, "LOC")
    gold = crfdm.read(saved(tmp_path, {"a.jsonl": record("") + record(text, *spans)}))
    fresh = as_scored(gold, TokenizerRules())
    assert fresh.tokens == [
        ["Oslo", "likes", "Phys", "."],
        ["Rev", "."],
        ["Lett", "and", "Romeward", "roads"],
    ]
    assert len(spans_by_layer(fresh)[0]) == 3
    found = [["B-LOC", "O", "B-ORG", "O"], ["O", "O"], ["O", "O", "B-LOC", "O"]]
    predicted = crfdm.Corpus.from_sentences(fresh.tokens, found).label_column
    assert f1(fresh.label_column, predicted, fresh.offsets) == pytest.approx(1 / 3)
