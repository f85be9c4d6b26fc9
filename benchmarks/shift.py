"""Text that has shifted: noticing it, and repairing the model."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import crfdm
from benchmarks.common import FEW, corpus, data_path
from benchmarks.figures import f1, mean_and_spread
from benchmarks.pages import RESULTS, Benchmark, Rows

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--seeds", type=int, default=3)


@cache
def dutch(part: str) -> crfdm.Corpus:
    return crfdm.read(data_path(f"corpora/conll2002_dutch/{part}.conll.gz"))


@cache
def diseases() -> crfdm.Corpus:
    """BC5CDR's dev part, without its chemicals."""
    text = crfdm.read(data_path("corpora/bc5cdr/dev.conll.gz"))
    labels = text.required_labels().respelt(lambda label: label if label.endswith("Disease") else "O")
    return text.with_layers([labels])


def respelt(text: crfdm.Corpus, spell: Callable[[str], str]) -> crfdm.Corpus:
    return replace(text, columns=(text.columns[0].respelt(spell), *text.columns[1:]))


@benchmark.table(
    RESULTS,
    "Shifted text",
    ["Training text", "Unlabelled text", "Supervised", "`auto`", "Original, supervised", "Original, `auto`"],
)
def repair(flags: argparse.Namespace) -> Rows:
    """Each figure is the mean F1 of three seeds. The first two are on the unlabelled text. The last two are
    on the original kind of text, which is the Dutch dev part as it is, or NCBI's test part. Settings were
    chosen on the Dutch test part, on NCBI's and WNUT's dev parts, and on the first half of BC5CDR's.
    """
    news, dev, ncbi = dutch("train")[:5000], dutch("dev"), corpus("ncbi")
    for name, train, shift, text, original in (
        ("Dutch, 5,000 sentences", news, "Its dev part in lower case", respelt(dev, str.lower), dev),
        ("Dutch, 5,000 sentences", news, "Its dev part in capitals", respelt(dev, str.upper), dev),
        ("NCBI disease", ncbi, "BC5CDR's diseases", diseases(), corpus("ncbi", "test")),
        (f"NCBI, {FEW} sentences", ncbi[:FEW], "Tweets", corpus("wnut", "test"), corpus("ncbi", "test")),
    ):
        plain, adapted = (
            [crfdm.train(train, seed=seed, unlabeled=pool) for seed in range(flags.seeds)]
            for pool in (None, text.with_layers([]))
        )
        scores = [
            "" if shift == "Tweets" and gold is text else mean_and_spread([f1(one, gold) for one in taggers])
            for gold in (text, original)
            for taggers in (plain, adapted)
        ]
        yield [name, shift, *scores]


if __name__ == "__main__":
    benchmark.main()
