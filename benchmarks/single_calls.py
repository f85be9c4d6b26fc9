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
from benchmarks.figures import ratio, rough, seconds
from benchmarks.pages import RESULTS, Benchmark, Rows

ROUNDS = 5

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--sentences", type=int, help="train on only this many")


def shape(word: str) -> str:
    return "Xx" if word.istitle() else "X" if word.isupper() else "d" if word.isdigit() else "x"


def features(words: list[str]) -> list[list[str]]:
    """Nearly the features of the `ner` template, as lists of strings, which is the peer's quickest input."""
    low, form = (["<", "<", *map(spell, words), ">", ">"] for spell in (str.lower, shape))
    windows = zip(words, low, low[1:], low[2:], low[3:], low[4:], form[1:], form[2:], form[3:], strict=False)
    return [
        [
            "bias", f"w{word}", f"a{a}", f"b{b}", f"c{c}", f"d{d}", f"e{e}", f"f{b} {c}", f"g{c} {d}",
            f"1{word[:1]}", f"2{c[:2]}", f"3{c[:3]}", f"4{c[:4]}", f"5{c[:5]}",
            f"6{c[-1:]}", f"7{c[-2:]}", f"8{c[-3:]}", f"9{c[-4:]}", f"0{c[-5:]}",
            f"h{f}", f"i{g}", f"j{h}", f"k{f} {g}", f"l{g} {h}", f"m{b} {g}", f"n{g} {d}",
        ]
        for word, a, b, c, d, e, f, g, h in windows
    ]  # fmt: skip


def trained_peer(text: crfdm.Corpus, path: Path) -> Any:
    trainer, tagger = pycrfsuite.Trainer("pa", {"max_iterations": 5}, verbose=False), pycrfsuite.Tagger()
    for words, labels in zip(text.tokens, text.labels, strict=True):
        trainer.append(features(words), labels)
    trainer.train(str(path))
    tagger.open(str(path))
    return tagger


def median_times(calls: Sequence[Callable[[list[str]], object]], sentences: list[list[str]]) -> list[float]:
    """The calls take turns on runs of sentences, so that the machine's moods fall on all alike."""
    times: list[list[float]] = [[] for _ in calls]
    for run in range(ROUNDS):
        for call, own in zip(calls, times, strict=True):
            own += [seconds(call, words) for words in sentences[run::ROUNDS]]
    return list(map(statistics.median, times))


@benchmark.table(RESULTS, "One sentence from Python", ["Call", "Microseconds", "Times as fast as the peer"])
def latency(flags: argparse.Namespace) -> Rows:
    """Both taggers learn WNUT-17, crfdm with its `ner` template and python-crfsuite with nearly the same
    features, built in plain Python. Each call gets one of the dev and test sentences that have 15 to 25
    tokens, and sees it once. The table gives the median. `tag_text` also cuts the text, and finds the
    confidence of each entity.
    """
    text = corpus("wnut")[: flags.sentences]
    unseen = [words for part in ("dev", "test") for words in corpus("wnut", part).tokens]
    with tempfile.TemporaryDirectory() as folder:
        crfdm.train(text, template="ner").save(Path(folder, "ours"))
        # Two taggers, so that neither call finds words that the other has just met.
        first, second = crfdm.load(Path(folder, "ours")), crfdm.load(Path(folder, "ours"))
        peer = trained_peer(text, Path(folder, "theirs"))
        calls: dict[str, Callable[[list[str]], object]] = {
            "python-crfsuite's `tag`, with its features": lambda words: peer.tag(features(words)),
            "`Tagger.tag`": lambda words: first.tag([words]),
            "`Tagger.tag_text`": lambda words: second.tag_text(" ".join(words)),
        }
        times = median_times(list(calls.values()), [words for words in unseen if 15 <= len(words) <= 25])
    for title, time in zip(calls, times, strict=True):
        yield [title, rough(1e6 * time), ratio(times[0] / time)]


if __name__ == "__main__":
    benchmark.main()
