"""One thread's tokens a second in the kernels alone, beside what arithmetic and memory would allow."""

import statistics
import timeit
from collections.abc import Callable, Iterator

import numpy as np
from threadpoolctl import threadpool_limits

import crfdm
from benchmarks.common import CORPORA, data_path, print_table
from crfdm.base.arrays import padded
from crfdm.inference import chain
from crfdm.tagger.features.template_files import load_template
from crfdm.tagger.learning.problem import Settings
from crfdm.tagger.potentials import scores_in_parts
from crfdm.tagger.run import TrainingRun
from crfdm.tagger.trainers.sgd import AveragedSgd


def seconds(work: Callable[[], object], runs: int = 3) -> float:
    work()
    return min(timeit.repeat(work, number=1, repeat=runs))


def machine_limits() -> tuple[float, float]:
    """Multiply-adds a second in a float32 matrix product, and bytes a second read from main memory."""
    matrix, memory = np.ones((1024, 1024), np.float32), np.ones(2**26, np.float32)
    with threadpool_limits(1):
        return 1024**3 / seconds(lambda: matrix @ matrix), memory.nbytes / seconds(lambda: memory @ memory)


def relabelled(corpus: crfdm.Corpus, labels: int) -> crfdm.Corpus:
    """Learnable classes, as in morphology: the most frequent pairs of part of speech and last two letters."""
    pairs = [
        f"{tag} {word[-2:]}"
        for word, tag in zip(*(column.strings() for column in corpus.columns), strict=True)
    ]
    _, kinds, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(-counts, kind="stable"))[kinds] % labels
    classes = [[f"c{k}" for k in sentence] for sentence in np.split(rank, corpus.offsets[1:-1])]
    return crfdm.Corpus.from_sentences(corpus.tokens, classes)


def kernel_row(corpus: crfdm.Corpus, labels: int, arithmetic: float, bandwidth: float) -> list[object]:
    run = TrainingRun(relabelled(corpus, labels), load_template("pos"), Settings())
    sgd, batch, grammar = AveragedSgd(run.problem, Settings()), run.problem.batch, run.problem.grammar
    epoch = seconds(sgd.epoch)
    parts = list(scores_in_parts(batch, sgd.averaged, grammar))
    timings = [
        seconds(lambda: all(scores_in_parts(batch, sgd.averaged, grammar))),
        seconds(lambda: [chain.argmax(part) for part in parts]),
        seconds(lambda: [chain.marginals(part) for part in parts], runs=1),
        epoch,
    ]
    rows_a_token, products = len(batch.unary.ids) / corpus.token_count, labels * padded(labels)
    # Viterbi adds and compares each pair of labels; forward, backward and counts each multiply-add it.
    limits = [
        bandwidth / (rows_a_token * 4 * padded(labels)),
        arithmetic / (2 * products),
        arithmetic / (3 * products),
    ]
    rates = [f"{corpus.token_count / timing / 1e6:.3g}" for timing in timings]
    return [
        labels,
        *(f"{rate} ({limit / 1e6:,.3g})" for rate, limit in zip(rates, limits, strict=False)),
        rates[3],
    ]


def latency_rows(corpus: crfdm.Corpus) -> Iterator[list[str]]:
    sentences = [
        list(zip(*pair, strict=True))
        for pair in zip(*(c.split(corpus.offsets) for c in corpus[:500].columns), strict=False)
    ]
    for name, template in (
        ("CRF++'s", data_path("corpora/crfpp/chunking/template")),
        ("`chunking`", "chunking"),
    ):
        tagger = crfdm.train(corpus, template=template)
        times = [seconds(lambda: tagger.tag([sentence]), runs=1) for sentence in sentences]  # noqa: B023
        yield [name, f"{1e6 * statistics.median(times):.0f} µs"]


if __name__ == "__main__":
    text = crfdm.read(data_path(CORPORA["conll2000"].train))
    limit = machine_limits()
    print(f"One core, a second: {limit[0] / 1e9:.0f} billion multiply-adds, {limit[1] / 1e9:.0f} GB read.\n")
    header = ["Labels", "Summing weights", "Viterbi", "Marginals", "SGD"]
    print_table(header, (kernel_row(text[:3000], labels, *limit) for labels in (3, 8, 22, 45, 100, 400)))
    print_table(["Template", "One sentence from Python, median"], latency_rows(text))
