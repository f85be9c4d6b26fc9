"""One sentence a call, from Python, beside python-crfsuite. Use an idle machine."""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pycrfsuite

import crfdm
from benchmarks.common import corpus
from benchmarks.crfsuite_entities import as_dicts, as_strings
from benchmarks.figures import ratio, rough, seconds
from benchmarks.pages import RESULTS, Benchmark, Rows

ROUNDS = 5
Call = Callable[[list[str]], object]

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--sentences", type=int, help="train on only this many")


def trained_peer(text: crfdm.Corpus, features: Callable[[list[str]], Any], path: Path) -> Call:
    trainer, tagger = pycrfsuite.Trainer("pa", {"max_iterations": 5}, verbose=False), pycrfsuite.Tagger()
    for words, labels in zip(text.tokens, text.labels, strict=True):
        trainer.append(features(words), labels)
    trainer.train(str(path))
    tagger.open(str(path))
    return lambda words: tagger.tag(features(words))


def median_times(calls: Sequence[Call], sentences: list[list[str]]) -> list[float]:
    """The calls take turns on runs of sentences, so that the machine's moods fall on all alike."""
    times: list[list[float]] = [[] for _ in calls]
    for run in range(ROUNDS):
        for call, own in zip(calls, times, strict=True):
            own += [seconds(call, words) for words in sentences[run::ROUNDS]]
    return list(map(statistics.median, times))


@benchmark.table(
    RESULTS,
    "One sentence from Python",
    ["Call", "Microseconds", "Times as fast as dicts", "Times as fast as strings"],
)
def latency(flags: argparse.Namespace) -> Rows:
    """Both taggers learn WNUT-17, crfdm with its `ner` template and python-crfsuite with nearly the same
    features, built in plain Python: as the usual dicts, and as the lists of strings that it reads fastest.
    Each call gets one of the dev and test sentences that have 15 to 25 tokens, and sees it once. The table
    gives the median. `tag_text` also cuts the text, and finds the confidence of each entity.
    """
    text = corpus("wnut")[: flags.sentences]
    unseen = [words for part in ("dev", "test") for words in corpus("wnut", part).tokens]
    with tempfile.TemporaryDirectory() as folder:
        crfdm.train(text, template="ner").save(Path(folder, "ours"))
        # Two taggers, so that neither call finds words that the other has just met.
        first, second = crfdm.load(Path(folder, "ours")), crfdm.load(Path(folder, "ours"))
        calls: dict[str, Call] = {
            "python-crfsuite, with feature dicts": trained_peer(text, as_dicts, Path(folder, "dicts")),
            "python-crfsuite, with lists of strings": trained_peer(text, as_strings, Path(folder, "strings")),
            "`Tagger.tag`": lambda words: first.tag([words]),
            "`Tagger.tag_text`": lambda words: second.tag_text(" ".join(words)),
        }
        times = median_times(list(calls.values()), [words for words in unseen if 15 <= len(words) <= 25])
    for title, time in zip(calls, times, strict=True):
        yield [title, rough(1e6 * time), *(ratio(theirs / time) for theirs in times[:2])]


if __name__ == "__main__":
    benchmark.main()
