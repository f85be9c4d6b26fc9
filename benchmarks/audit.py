"""How many labels that were spoilt on purpose `audit` brings to the top of its list."""

import argparse
import random
from collections.abc import Callable, Sequence

import numpy as np

import crfdm
from benchmarks.common import NAMES, corpus
from benchmarks.figures import mean_and_spread
from benchmarks.pages import MEASUREMENTS, Benchmark, Rows
from crfdm.data.corpus import Column, Corpus
from crfdm.data.labels.layers import iob2_tags, spans_by_layer
from crfdm.data.spans import Span

SENTENCES, SPOILT, READ, FOLDS = 2_000, 60, 100, 5

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--split", choices=("train", "dev"), default="train")
benchmark.flag("--seeds", type=int, default=5)

# What an entity may be turned into, given the corpus's types. None erases it.
Damage = Callable[[Span, Sequence[str]], Sequence[Span | None]]
DAMAGES: dict[str, Damage] = {
    "Erased": lambda span, types: [None],
    "A word cut off": lambda span, types: [
        short
        for short in (span._replace(start=span.start + 1), span._replace(end=span.end - 1))
        if short.start < short.end
    ],
    "Another type": lambda span, types: [span._replace(label=kind) for kind in types if kind != span.label],
}
CASES = [("ncbi", "Erased"), ("ncbi", "A word cut off"), ("wnut", "Erased"), ("wnut", "Another type")]


def spoilt_copy(text: Corpus, damage: Damage, seed: int) -> tuple[Corpus, list[Span]]:
    chance, [spans] = random.Random(seed), spans_by_layer(text)
    types = sorted({span.label for span in spans})
    victims = chance.sample([span for span in spans if damage(span, types)], SPOILT)
    left = [chance.choice(damage(span, types)) if span in victims else span for span in spans]
    outside = Column(["O"], np.zeros(text.token_count, np.int32))
    return text.with_layers([iob2_tags(filter(None, left), outside)]), victims


def by_audit(text: Corpus, seed: int) -> set[int]:
    """The tokens that the first findings point at. Each mention in a conflict takes a place."""
    findings = [one for first in crfdm.audit(text, seed=seed) for one in (first, *first.conflicts)]
    return {
        int(text.offsets[finding.sentence]) + token
        for finding in findings[:READ]
        for span in finding.given + finding.suggested
        for token in range(span.start, span.end)
    }


def by_cross_validation(text: Corpus, seed: int) -> set[int]:
    """The tokens whose own labels are least probable. Neighbours count as one finding."""
    labels, chances = text.labels, []
    for held in np.array_split(np.arange(len(text)), FOLDS):
        tagger = crfdm.train(text[np.delete(np.arange(len(text)), held)], seed=seed)
        for sentence, rows in zip(held, tagger.marginals(text[held]), strict=True):
            chances += [row.get(label, 0) for row, label in zip(rows, labels[sentence], strict=True)]
    tokens, findings = set[int](), 0
    for token in np.argsort(chances).tolist():
        findings += tokens.isdisjoint((token - 1, token + 1))
        if findings > READ:
            break
        tokens.add(token)
    return tokens


@benchmark.table(
    MEASUREMENTS,
    "Spoilt labels that are found",
    ["Corpus", "Damage", "`audit`", "Worst seed", "Cross-validation"],
)
def spoilt(flags: argparse.Namespace) -> Rows:
    """In the first 2,000 training sentences, 60 entities are spoilt at random. The table counts those that
    the first 100 findings touch, as the mean of five seeds. The rival ranks tokens by the probability of
    their own labels, in five folds of consecutive sentences. A corpus's own errors compete for the same 100
    places.
    """
    for name, damage in CASES:
        ours, rival = [], []
        for seed in range(flags.seeds):
            text, victims = spoilt_copy(corpus(name, flags.split)[:SENTENCES], DAMAGES[damage], seed)
            for counts, tokens in ((ours, by_audit(text, seed)), (rival, by_cross_validation(text, seed))):
                counts.append(sum(not tokens.isdisjoint(range(start, end)) for start, end, _ in victims))
        yield [NAMES[name], damage, mean_and_spread(ours), min(ours), mean_and_spread(rival)]


if __name__ == "__main__":
    benchmark.main()
