"""Taggers from terms, half-marked text and a transformer's labels, and updates with `--init`."""

import argparse
import random
import time
import warnings
from collections.abc import Callable, Collection
from functools import partial

import crfdm
from benchmarks.common import corpus, data_path, dutch
from benchmarks.figures import change, f1, mean_and_spread, ratio
from benchmarks.pages import MEASUREMENTS, RESULTS, Benchmark, Rows
from benchmarks.pretrained import MULTILINGUAL, VECTORS
from crfdm.data.corpus import Column
from crfdm.data.labels.layers import iob2_tags, spans_by_layer
from crfdm.data.terms import TermSources, read_terms

TEACHER = "dslim/bert-base-NER"
SEEDS = range(3)
NAMES, SENTENCES = 300, 50

benchmark = Benchmark(__file__, __doc__)


def bc5cdr() -> tuple[dict[str, object], crfdm.Corpus]:
    """The options that train from its terms, and the text to score."""
    terms, raw, dev = (
        data_path(f"corpora/bc5cdr/{name}") for name in ("terms.tsv", "raw.conll.gz", "dev.conll.gz")
    )
    return {"terms": terms, "unlabeled": crfdm.read(raw, labeled=False)}, crfdm.read(dev)


def matched(terms: TermSources, text: crfdm.Corpus) -> crfdm.Corpus:
    outside = Column.of(["O"] * text.token_count)
    return text.with_layers([iob2_tags(read_terms(terms).spans(text), outside)])


def only(text: crfdm.Corpus, types: Collection[str]) -> crfdm.Corpus:
    return text.with_layers(
        [text.required_labels().respelt(lambda label: label if label[2:] in types else "O")]
    )


def scored(train: Callable[..., crfdm.Tagger], test: crfdm.Corpus) -> tuple[list[float], float]:
    """Each seed's F1, and the least processor time."""
    scores, times = [], []
    for seed in SEEDS:
        started = time.process_time()
        with warnings.catch_warnings(action="ignore"):  # of the marks that are known to be missing
            tagger = train(seed=seed, threads=1)
        times.append(time.process_time() - started)
        scores.append(f1(tagger, test))
    return scores, min(times)


@benchmark.table(RESULTS, "Completing labels", ["Labels", "Taken as complete", "Completed", "Times as long"])
def completion(flags: argparse.Namespace) -> Rows:
    """No dev text or share is given. BC5CDR is scored on its dev part, whose sentences are among the raw
    text, and Dutch CoNLL-2002 on its test part. Each F1 is the mean of three seeds. The last column compares
    the processor time of the two trainings.
    """
    options, dev = bc5cdr()
    cases = [
        ("BC5CDR: 2,482 terms and raw text", matched(options["terms"], options["unlabeled"]), options, dev)
    ]
    for title, part in (
        ("1,000 of 13,275 entities", "train-1000-entities"),
        ("half the names, and 10% noise", "train-half-the-names"),
        ("every entity", "train"),
    ):
        cases.append(
            (f"Dutch: {title}", dutch(part), {"corpus": dutch(part), "incomplete": True}, dutch("test"))
        )
    for title, labelled, given, test in cases:
        plain, usual = scored(partial(crfdm.train, labelled), test)
        completed, longer = scored(partial(crfdm.train, **given), test)
        yield [title, mean_and_spread(plain), mean_and_spread(completed), ratio(longer / usual)]


@benchmark.table(MEASUREMENTS, "Weak labels with pretrained models", ["Labels", "Pretrained model", "F1"])
def pretrained(flags: argparse.Namespace) -> Rows:
    """The first rows are as in [the results](results.md#completing-labels), with one seed. In the last, a
    transformer that was trained on news labels WNUT-17's training tweets, and the student is scored on the
    test part's people and places.
    """
    options, dev = bc5cdr()
    for option in ("vectors", "encoder"):
        tagger = crfdm.train(**options, **{option: VECTORS})
        yield ["BC5CDR: terms", f"`--{option}`, all-MiniLM-L6-v2", f"{f1(tagger, dev):.1f}"]
    tagger = crfdm.train(dutch("train-1000-entities"), incomplete=True, vectors=MULTILINGUAL)
    yield ["Dutch: 1,000 entities", "`--vectors`, multilingual BERT", f"{f1(tagger, dutch('test')):.1f}"]
    names = {"person": "PER", "location": "LOC"}
    test = only(corpus("wnut", "test"), names)
    gold = test.required_labels().respelt(lambda label: label[:2] + names.get(label[2:], ""))
    found = only(crfdm.train(teacher=TEACHER, unlabeled=corpus("wnut")).annotate(test), names.values())
    score = 100 * crfdm.score(test.with_layers([gold]), found).f1
    yield ["WNUT-17: none", "`--teacher`, bert-base-NER", f"{score:.1f}"]


@benchmark.table(RESULTS, "Terms with a few labelled sentences", ["Trained on", "F1"])
def together(flags: argparse.Namespace) -> Rows:
    """300 names are drawn from NCBI disease's training part, which is also the raw text. `select` then picks
    50 of its sentences, which get their real labels. Each figure is the mean test F1 of five draws.
    """
    text, test, rows = corpus("ncbi"), corpus("ncbi", "test"), []
    words = text.columns[0].strings()
    known = sorted({(" ".join(words[start:end]), kind) for start, end, kind in spans_by_layer(text)[0]})
    for seed in range(5):
        terms = random.Random(seed).sample(known, NAMES)
        first = crfdm.train(terms=terms, unlabeled=text)
        real = text[crfdm.select(first, text, SENTENCES)]
        taggers = first, crfdm.train(real), crfdm.train(real, terms=terms, unlabeled=text)
        rows.append([100 * crfdm.score(test, matched(terms, test)).f1, *(f1(one, test) for one in taggers)])
    titles = (
        "Nothing: the names are matched in the test text",
        "Names and raw text",
        "The 50 sentences",
        "All three",
    )
    for title, scores in zip(titles, zip(*rows, strict=True), strict=True):
        yield [title, mean_and_spread(scores)]


@benchmark.table(
    MEASUREMENTS, "Updating a model", ["Update with `--init`", "F1 before", "Mean change", "Worst"]
)
def updates(flags: argparse.Namespace) -> Rows:
    """A model learns from the first 5,000 sentences of NCBI disease or 12,000 of Dutch CoNLL-2002. It is then
    updated with each of three further runs of sentences, and scored on the test part. In the last row the
    first model lacks ORG, the update marks nothing else, and the old types are scored.
    """
    old = ("PER", "LOC", "MISC")
    for title, before, after, test, size, types in (
        (
            "NCBI, 50 sentences",
            corpus("ncbi")[:5000],
            corpus("ncbi")[5000:],
            corpus("ncbi", "test"),
            50,
            ["Disease"],
        ),
        (
            "Dutch, 50 sentences",
            dutch("train")[:12000],
            dutch("train")[12000:],
            dutch("test"),
            50,
            [*old, "ORG"],
        ),
        (
            "Dutch, 300 with a new type",
            dutch("train")[:12000],
            only(dutch("train")[12000:], ["ORG"]),
            dutch("test"),
            300,
            old,
        ),
    ):
        first = crfdm.train(only(before, types))
        updated = (crfdm.train(after[run * size : (run + 1) * size], init=first) for run in range(3))
        usual, *scores = (
            100 * crfdm.score(only(test, types), only(one.annotate(test), types)).f1
            for one in (first, *updated)
        )
        yield [title, f"{usual:.1f}", change(sum(scores) / len(scores) - usual), change(min(scores) - usual)]


if __name__ == "__main__":
    benchmark.main()
