"""What a student gains from a teacher that is asked about only a part of the pool.

The first run of `encoder` has roberta-base read about 250,000 tokens, which takes a CPU 20 minutes. Later
runs read the answers on disk and the vector cache.
"""

import argparse
import gzip
import json
import os
import re
import tempfile
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import crfdm
from benchmarks.common import FEW, FEW_NAME, NAMES, corpus, data_path, dutch
from benchmarks.figures import f1, mean_and_spread, ratio, seconds
from benchmarks.pages import MEASUREMENTS, RESULTS, Benchmark, Rows
from benchmarks.pretrained import ENCODER, VECTORS, caching
from crfdm.data.corpus import Column, Corpus
from crfdm.data.labels.layers import by_run, iob2_tags, parted, spans_by_layer
from crfdm.data.labels.schemes import IOB2
from crfdm.data.spans import Span
from crfdm.tagger.training.asking.teachers import Answer, Teacher

MUSIC_WORDS = re.compile(r"\b(album|band|singer|song|musician)s?\b")
MUSIC_BUDGET = 80_000
OMITTED, INVENTED, FAILED = 0.1, 0.03, 0.05
SAMPLES, PATHS = 3, 20

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--seeds", type=int, default=3)


class TrueLabels(Teacher):
    """It answers from a corpus's labels. If it `errs`, it omits entities, invents others, and fails."""

    scheme = IOB2

    def __init__(self, text: Corpus, seed: int = 0, *, errs: bool = False) -> None:
        spans = spans_by_layer(text)[0]
        self.types = frozenset(span.label for span in spans)
        self._spans = dict(zip(map(tuple, text.tokens), by_run(spans, text.offsets), strict=True))
        self._entities_a_token, self._errs = len(spans) / text.token_count, errs
        self._generator, self._name = np.random.default_rng(seed), repr((text, seed, errs))

    def identity(self) -> str:
        return self._name

    def answers(self, questions: Corpus) -> Generator[Answer, None, None]:
        for number, words in enumerate(questions.tokens):
            spans = self._spans[tuple(words)]
            outside = Column(["O"], np.zeros(len(words), np.int32))
            labels = iob2_tags(self._spoilt(spans, len(words)) if self._errs else spans, outside).strings()
            yield Answer(number, None if self._errs and self._generator.random() < FAILED else labels)

    def _spoilt(self, spans: list[Span], tokens: int) -> list[Span]:
        generator = self._generator
        places = np.flatnonzero(generator.random(tokens) < INVENTED * self._entities_a_token).tolist()
        invented = [Span(place, place + 1, str(generator.choice(sorted(self.types)))) for place in places]
        return parted([*(span for span in spans if generator.random() >= OMITTED), *invented])[0]


@contextmanager
def no_earlier_answers() -> Iterator[None]:
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, CRFDM_CACHE=folder),
        warnings.catch_warnings(action="ignore", category=crfdm.CrfdmWarning),
    ):
        yield


def _labelled_pools() -> Iterator[tuple[str, Corpus, Corpus]]:
    yield "Dutch CoNLL-2002", dutch("train"), dutch("dev")
    yield NAMES["ncbi"], corpus("ncbi"), corpus("ncbi", "dev")


def from_a_fifth(pool: Corpus, seed: int, *, errs: bool = False, **options: Any) -> crfdm.Tagger:
    teacher: Any = TrueLabels(pool, seed, errs=errs)
    unlabelled, budget = pool.with_layers([]), pool.token_count // 5
    return crfdm.train(teacher=teacher, unlabeled=unlabelled, ask=budget, seed=seed, **options)


def from_a_random_fifth(pool: Corpus, seed: int) -> crfdm.Tagger:
    order = np.random.default_rng(seed).permutation(len(pool))
    chosen = order[: np.diff(pool.offsets)[order].cumsum().searchsorted(pool.token_count // 5)]
    return crfdm.train(replace(pool[chosen], documents=None), seed=seed)


@benchmark.table(
    RESULTS,
    "A fifth of the pool",
    ["Pool", "Random sentences", "`--ask`", "`--ask`, with a teacher that errs", "The whole pool"],
)
def fifth(flags: argparse.Namespace) -> Rows:
    """The pool is a training set, and its true labels stand in for a teacher, which labels a fifth of the
    tokens. The teacher that errs omits a tenth of the entities, invents 3 for every 100, and fails on 5% of
    the sentences. Each figure is F1 on the development set, as the mean of three seeds. The settings of
    `--ask` were chosen on those two sets.
    """
    for name, pool, dev in _labelled_pools():
        students = (from_a_random_fifth, from_a_fifth, partial(from_a_fifth, errs=True), _from_all)
        with no_earlier_answers():
            scores = [[f1(train(pool, seed), dev) for seed in range(flags.seeds)] for train in students]
        yield [name, *map(mean_and_spread, scores)]


def _from_all(pool: Corpus, seed: int) -> crfdm.Tagger:
    return crfdm.train(pool, seed=seed)


class Task(NamedTuple):
    """A few labelled sentences, the model with an encoder that learnt them, and a pool for it to label."""

    name: str
    few: Corpus
    teacher: crfdm.Tagger
    pool: Corpus
    budget: int
    dev: Corpus
    test: Corpus

    def student(self, **options: Any) -> crfdm.Tagger:
        given = {"teacher": self.teacher, "unlabeled": self.pool, "ask": self.budget, "vectors": VECTORS}
        return crfdm.train(self.few, **given | options)


def _music_pool(like: Corpus) -> Corpus:
    with gzip.open(data_path("corpora/wikipedia/leads.jsonl.gz"), "rt", encoding="utf-8") as lines:
        chosen = [line for line in lines if MUSIC_WORDS.search(json.loads(line)["text"])]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "music.jsonl")).write_text("".join(chosen), encoding="utf-8")
        return crfdm.read(path, like=like.layout, labeled=False)


@cache
def _tasks() -> list[Task]:
    few, pool = corpus("ncbi")[:FEW], corpus("ncbi")[FEW:].with_layers([])
    scored = corpus("ncbi", "dev"), corpus("ncbi", "test")
    ncbi = Task(FEW_NAME, few, crfdm.train(few, encoder=ENCODER), pool, pool.token_count // 4, *scored)
    parts = (data_path(f"corpora/crossner/music-{part}.conll.gz") for part in ("train", "dev", "test"))
    few, dev, test = map(crfdm.read, parts)
    teacher = crfdm.train(few, encoder=ENCODER)
    return [
        ncbi,
        Task("CrossNER music, 100 sentences", few, teacher, _music_pool(few), MUSIC_BUDGET, dev, test),
    ]


@benchmark.table(
    RESULTS,
    "An encoder model as the teacher",
    ["Labelled text", "Tokens in the pool", "Tokens asked", "No teacher", "Student", "Teacher"],
)
def encoder(flags: argparse.Namespace) -> Rows:
    """The teacher has roberta-base as its encoder, and learns from the labelled text. The student learns
    from that text and from the teacher's answers. It has all-MiniLM-L6-v2's vectors, as has the model with
    no teacher. NCBI's pool is the rest of its training set. The pool for music is the openings of those
    Wikipedia articles that speak of albums, bands, singers, songs or musicians. Each figure is the test F1 of
    one run, with seed 0.
    """
    for task in _tasks():
        taggers = crfdm.train(task.few, vectors=VECTORS), task.student(), caching(task.teacher)
        sizes = f"{task.pool.token_count:,}", f"{task.budget:,}"
        yield [task.name, *sizes, *(f"{f1(tagger, task.test):.1f}" for tagger in taggers)]


@benchmark.table(
    MEASUREMENTS,
    "What the rest of the pool adds",
    ["Pool", "Answers alone", "Second pass", "Matching", "Self-training", "`--adapt auto`"],
)
def rest(flags: argparse.Namespace) -> Rows:
    """The true labels of [a fifth of the pool](results.md#a-fifth-of-the-pool) are asked for, and all the
    students learn from the same answers. The first has `--no-context --adapt none`. The others have a second
    pass if the pool has documents. The last three add `--adapt mmd`, `--adapt constraints` or `--adapt auto`.
    Each figure is the F1 of one run on the development set.
    """

    def scores(student: Callable[..., crfdm.Tagger], dev: Corpus) -> Iterator[str]:
        yield f"{f1(student(context=False, adapt='none'), dev):.1f}"
        yield from (f"{f1(student(adapt=name), dev):.1f}" for name in ("none", "mmd", "constraints", "auto"))

    for name, pool, dev in _labelled_pools():
        with no_earlier_answers():
            row = [name, *scores(partial(from_a_fifth, pool, 0), dev)]
        yield row


@benchmark.table(MEASUREMENTS, "Soft labels", ["Labelled text", "Best labels", "Labels drawn by probability"])
def soft(flags: argparse.Namespace) -> Rows:
    """A student with vectors learns three copies of each sentence that the encoder model was asked about, and
    of each labelled one. The copies either all have the teacher's best labels, or each have labels that
    are drawn from its 20 best by their probabilities. That estimates the loss against its distribution.
    Each figure is the F1 of one run on the development set.
    """
    generator = np.random.default_rng(0)

    def drawn(paths: list[tuple[list[str], float]]) -> list[str]:
        shares = np.array([share for _, share in paths])
        return paths[generator.choice(len(paths), p=shares / shares.sum())][0]

    for task in _tasks():
        with tempfile.TemporaryDirectory() as folder:
            task.student(answers=Path(folder, "answers.conll"), adapt="none", context=False, epochs=1)
            asked = crfdm.read(Path(folder, "answers.conll")).tokens
        ranked = caching(task.teacher).nbest(asked, PATHS) * SAMPLES
        scores = []
        for labels in ([paths[0][0] for paths in ranked], map(drawn, ranked)):
            text = Corpus.join([*[task.few] * SAMPLES, Corpus.from_sentences(asked * SAMPLES, labels)])
            scores.append(f"{f1(crfdm.train(text, vectors=VECTORS), task.dev):.1f}")
        yield [task.name, *scores]


@benchmark.table(MEASUREMENTS, "The time that asking takes", ["Pool", "Time, in plain trainings on the pool"])
def time(flags: argparse.Namespace) -> Rows:
    """The whole of `train --ask`, with true labels as the teacher and a fifth of the tokens, is set against
    one training on all the pool's labels.
    """
    for name, pool, _ in _labelled_pools():
        with no_earlier_answers():
            from_a_fifth(pool[:1000], 0)
            yield [name, ratio(seconds(from_a_fifth, pool, 0) / seconds(_from_all, pool, 0))]


if __name__ == "__main__":
    benchmark.main()
