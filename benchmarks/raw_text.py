"""Tagging plain lines against tokenised files, and how well confidence is calibrated.

python -m benchmarks.raw_text [--split dev]
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

import crfdm
from benchmarks.common import CORPORA, data_path, print_table
from crfdm.base.source import decoded_lines
from crfdm.data.habits import Habits
from crfdm.data.schemes import detect_scheme, read_chunks
from crfdm.data.tokenizer import Tokenizer
from crfdm.tagger.prediction import Wanted, decode
from crfdm.tagger.tagger import model_of

BINS = 10
NO_SPACE_BEFORE = {*".,;:!?)]%-/", "'s", "n't"}
NO_SPACE_AFTER = {*"([-/$"}

Span = tuple[int, int, str]


def read(relative: str | None) -> crfdm.Corpus:
    assert relative is not None
    return crfdm.read(data_path(relative))


def gold_spans(corpus: crfdm.Corpus) -> set[Span]:
    """First token, end token and type. Each token is a span of its plain class."""
    labels = corpus.required_labels()
    scheme = detect_scheme(labels, corpus.offsets)
    if scheme is None:
        return {(token, token + 1, label) for token, label in enumerate(labels.strings())}
    chunks = read_chunks(labels, corpus.offsets, scheme)
    return {(first, end, chunks.types[kind]) for first, end, kind in zip(*chunks.spans(), strict=True)}


def as_prose(tokens: Sequence[str], *, spaced: bool) -> tuple[str, list[int]]:
    """A line and where its tokens start. Unless `spaced`, punctuation is closed up as people type it."""
    line, starts = "", []
    for index, token in enumerate(tokens):
        closed_up = index and (token in NO_SPACE_BEFORE or tokens[index - 1] in NO_SPACE_AFTER)
        line += " " if index and (spaced or not closed_up) else ""
        starts.append(len(line))
        line += token
    return line, starts


def text_f1(tagger: crfdm.Tagger, corpus: crfdm.Corpus, *, spaced: bool, sentences_a_line: int = 1) -> float:
    """F1 over character spans."""
    sentences, lines, places = corpus.tokens, [], []
    for first in range(0, len(sentences), sentences_a_line):
        tokens = [token for sentence in sentences[first : first + sentences_a_line] for token in sentence]
        line, starts = as_prose(tokens, spaced=spaced)
        places += [(len(lines), s, s + len(token)) for s, token in zip(starts, tokens, strict=True)]
        lines.append(line)
    gold = {(*places[first][:2], places[end - 1][2], label) for first, end, label in gold_spans(corpus)}
    found = set()
    for number, tagged in enumerate(tagger.tag_text(lines)):
        for entity in tagged.entities:
            if lines[number][entity.start : entity.end] != entity.text:
                raise SystemExit(f"the offsets of {entity} do not cut out its text")
            found.add((number, entity.start, entity.end, entity.label))
    return 200 * len(gold & found) / (len(gold) + len(found))


def calibration_error(tagger: crfdm.Tagger, corpus: crfdm.Corpus) -> float:
    """Over equal bins of confidence, the mean gap between confidence and precision, weighted by size."""
    best, gold = decode(model_of(tagger), corpus, Wanted(entities=True)).best, gold_spans(corpus)
    spans = firsts, _, _ = best.chunks.spans()
    right = [(first, end, best.chunks.types[kind]) in gold for first, end, kind in zip(*spans, strict=True)]
    confidence = best.confidence[firsts]
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def plain_line_rows(taggers: dict[str, crfdm.Tagger], scored: dict[str, crfdm.Corpus]) -> Iterator[list[str]]:
    for name in ("NCBI", "WNUT-17"):
        tagger, corpus = taggers[name], scored[name]
        figures = [
            100 * crfdm.score(corpus, tagger.tag(corpus)).f1,
            text_f1(tagger, corpus, spaced=True),
            text_f1(tagger, corpus, spaced=False),
            text_f1(tagger, corpus, spaced=False, sentences_a_line=10),
        ]
        yield [name, *(f"{figure:.1f}" for figure in figures)]


def token_f1(habits: Habits) -> float:
    """How many of the words of EWT's test sentences come out of their own raw text."""
    path = data_path(CORPORA["ewt"].test)
    lines = [
        line.removeprefix("# text = ") for _, line in decoded_lines(path) if line.startswith("# text = ")
    ]
    tokenizer, shared, total = Tokenizer(habits), 0, 0
    for line, words in zip(lines, crfdm.read(path).tokens, strict=True):
        found = tokenizer.split([line]).surface()
        shared += (Counter(found) & Counter(words)).total()
        total += len(found) + len(words)
    return 200 * shared / total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("test", "dev"), default="test")
    split = parser.parse_args().split
    ncbi, wnut, chunks, ewt = (read(CORPORA[name].train) for name in ("ncbi", "wnut", "conll2000", "ewt"))
    ncbi_dev, ncbi_test = read(CORPORA["ncbi"].dev), read(CORPORA["ncbi"].test)
    # Name, template, and the training, dev and test text. Where a corpus has no dev text, its end serves.
    runs = [
        ("NCBI", "ner", ncbi, ncbi_dev, ncbi_test),
        ("NCBI, first 270", "ner", ncbi[:270], ncbi_dev, ncbi_test),
        ("WNUT-17", "ner", wnut, read(CORPORA["wnut"].dev), read(CORPORA["wnut"].test)),
        (
            "CoNLL-2000, first 3,000",
            "chunking",
            chunks[:3000],
            chunks[-800:],
            read(CORPORA["conll2000"].test),
        ),
        ("EWT part of speech", "pos", ewt[:1500], ewt[1500:], read(CORPORA["ewt"].test)),
    ]
    taggers, scored, rows = {}, {}, []
    for name, template, training, dev, test in runs:
        scored[name] = test if split == "test" else dev
        taggers[name], with_dev = (crfdm.train(training, template=template, dev=text) for text in (None, dev))
        rows.append([name])
        for tagger in (taggers[name], with_dev):
            rows[-1] += [
                f"{calibration_error(tagger, scored[name]):.3f}",
                f"{model_of(tagger).temperature:.2f}",
            ]
    print_table(["Expected calibration error", "No --dev", "Temperature", "With --dev", "Temperature"], rows)
    print_table(
        ["F1", "Tokenised file", "Lines, spaced", "Lines, punctuation closed up", "Ten sentences a line"],
        plain_line_rows(taggers, scored),
    )
    print_table(
        ["EWT's raw text", "Default habits", "Habits of the training file"],
        [["Token F1", f"{token_f1(Habits()):.1f}", f"{token_f1(Habits.learn(ewt)):.1f}"]],
    )


if __name__ == "__main__":
    main()
