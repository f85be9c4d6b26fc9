"""What labelling effort buys: sentences chosen by `select`, and corpora with half their labels unknown."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

import crfdm
from benchmarks.common import CORPORA, data_path, mean_and_spread, print_table
from crfdm.data.corpus import Column, Corpus
from crfdm.tagger.tools.selection import select

ROUND = 50
SENTENCES = 500


def f1(train: Corpus, test: Corpus, seed: int) -> float:
    return 100 * crfdm.score(test, crfdm.train(train, seed=seed).tag(test)).f1


def selected_and_random(pool: Corpus, test: Corpus, seed: int) -> tuple[float, ...]:
    """Both start from the same random round. Random sentences are drawn until they have as many tokens."""
    order = np.random.default_rng(seed).permutation(len(pool))
    unlabelled, chosen = replace(pool, label_column=None), order[:ROUND].tolist()
    while len(chosen) < SENTENCES:
        chosen += select(crfdm.train(pool[chosen], seed=seed), unlabelled, ROUND, exclude=pool[chosen])
    tokens = pool[chosen].token_count
    as_many = order[: 1 + np.searchsorted(np.cumsum(np.diff(pool.offsets)[order]), tokens)]
    ours, random = f1(pool[chosen], test, seed), f1(pool[as_many], test, seed)
    return tokens, ours, random, ours - random


def whole_and_half(train: Corpus, test: Corpus, seed: int) -> tuple[float, ...]:
    """Each token's label is replaced by `?` with probability one half."""
    labels = train.required_labels()
    hidden = np.random.default_rng(seed).random(train.token_count) < 0.5
    partial = Column([*labels.values, "?"], np.where(hidden, np.int32(len(labels.values)), labels.ids))
    whole, half = f1(train, test, seed), f1(replace(train, label_column=partial), test, seed)
    return whole, half, half - whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", choices=("ncbi", "wnut"), default=["ncbi", "wnut"])
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()

    def rows(measure: Callable[[Corpus, Corpus, int], tuple[float, ...]]) -> Iterator[list[str]]:
        for name in arguments.corpora:
            train, test = (
                crfdm.read(data_path(getattr(CORPORA[name], s))) for s in ("train", arguments.split)
            )
            runs = [measure(train, test, seed) for seed in range(arguments.seeds)]
            yield [
                name,
                *(mean_and_spread(values, 0 if values[0] > 100 else 1) for values in zip(*runs, strict=True)),
            ]

    header = ["Corpus", "Tokens", f"{SENTENCES} selected sentences", "Random, as many tokens", "Gain"]
    print_table(header, rows(selected_and_random))
    print_table(["Corpus", "All labels", "Half of them `?`", "Change"], rows(whole_and_half))


if __name__ == "__main__":
    main()
