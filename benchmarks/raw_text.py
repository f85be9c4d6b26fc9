"""Tagging plain lines against tokenised files, and how well confidence is calibrated."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import crfdm
from benchmarks.atoms import Record, records_of, span_f1
from benchmarks.common import CORPORA, FEW, FEW_NAME, NAMES, corpus, data_path
from benchmarks.figures import change, f1
from benchmarks.pages import MEASUREMENTS, Benchmark, Rows
from crfdm.base.source import decoded_lines
from crfdm.data.labels.schemes import detect_scheme, read_chunks
from crfdm.data.tokenization.recutting import rules_for
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.tokenizer import Tokenizer
from crfdm.tagger.decoding.prediction import PredictOptions, predict
from crfdm.tagger.tagger import chain_of

BINS = 10
NO_SPACE_BEFORE = {*".,;:!?)]%-/", "'s", "n't"}
NO_SPACE_AFTER = {*"([-/$"}

Span = tuple[int, int, str]

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--split", choices=("test", "dev"), default="test", help="the text that is scored")


def gold_spans(text: crfdm.Corpus) -> set[Span]:
    """First token, end token and type. Each token is a span of its plain class."""
    labels = text.required_labels()
    scheme = detect_scheme(labels, text.offsets)
    if scheme is None:
        return {(token, token + 1, label) for token, label in enumerate(labels.strings())}
    chunks = read_chunks(labels, text.offsets, scheme)
    return {(first, end, chunks.types[kind]) for first, end, kind in chunks.spans()}


def as_prose(tokens: Sequence[str], *, spaced: bool) -> tuple[str, list[int]]:
    """A line and where its tokens start. Unless `spaced`, punctuation is closed up as people type it."""
    line, starts = "", []
    for index, token in enumerate(tokens):
        closed_up = index and (token in NO_SPACE_BEFORE or tokens[index - 1] in NO_SPACE_AFTER)
        line += " " if index and (spaced or not closed_up) else ""
        starts.append(len(line))
        line += token
    return line, starts


def text_f1(tagger: crfdm.Tagger, text: crfdm.Corpus, *, spaced: bool, sentences_a_line: int = 1) -> float:
    """F1 over character spans."""
    sentences, prose, places = text.tokens, [], []
    for first in range(0, len(sentences), sentences_a_line):
        tokens = [token for sentence in sentences[first : first + sentences_a_line] for token in sentence]
        line, starts = as_prose(tokens, spaced=spaced)
        places += [(len(prose), s, s + len(token)) for s, token in zip(starts, tokens, strict=True)]
        prose.append(line)
    gold = {(*places[first][:2], places[end - 1][2], label) for first, end, label in gold_spans(text)}
    found = set()
    for number, tagged in enumerate(tagger.tag_text(prose)):
        for entity in tagged.entities:
            if prose[number][entity.start : entity.end] != entity.text:
                raise SystemExit(f"the offsets of {entity} do not cut out its text")
            found.add((number, entity.start, entity.end, entity.label))
    return 200 * len(gold & found) / (len(gold) + len(found))


def calibration_error(tagger: crfdm.Tagger, text: crfdm.Corpus) -> float:
    """Over equal bins of confidence, the mean gap between confidence and precision, weighted by size."""
    best, gold = predict(chain_of(tagger), text, PredictOptions(entities=True)).best, gold_spans(text)
    spans = best.chunks.spans()
    right = [(first, end, best.chunks.types[kind]) in gold for first, end, kind in spans]
    confidence = best.confidence[spans.starts]
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def token_f1(rules: TokenizerRules, texts: Sequence[str], sentences: Sequence[Sequence[str]]) -> float:
    """How many of some sentences' words come out of their own raw text."""
    tokenizer, shared, total = Tokenizer(rules), 0, 0
    for text, words in zip(texts, sentences, strict=True):
        found = tokenizer.split([text]).required_documents().surface()
        shared += (Counter(found) & Counter(words)).total()
        total += len(found) + len(words)
    return 200 * shared / total


def as_treebank(records: Sequence[Record], path: Path) -> Path:
    """Write records whose spans are all their words as CoNLL-U."""
    with path.open("w", encoding="utf-8") as treebank:
        for text, spans in records:
            for number, (start, end, tag) in enumerate(sorted(spans), 1):
                misc = "_" if text[end : end + 1].isspace() else "SpaceAfter=No"
                print(number, text[start:end], "_", tag, *"_" * 5, misc, sep="\t", file=treebank)
            print(file=treebank)
    return path


@benchmark.table(
    MEASUREMENTS,
    "Tagging plain lines",
    ["Corpus", "Spaces between all tokens", "Punctuation closed up", "Ten sentences a line"],
)
def lines(flags: argparse.Namespace) -> Rows:
    """The test sentences are turned back into lines of text, and the entities found in them are scored as
    spans of characters. Each figure is the change in F1 from tagging the tokenised file. In the last column
    the punctuation is closed up too.
    """
    for name in ("ncbi", "wnut"):
        tagger, text = crfdm.train(corpus(name)), corpus(name, flags.split)
        scores = [
            text_f1(tagger, text, spaced=True),
            text_f1(tagger, text, spaced=False),
            text_f1(tagger, text, spaced=False, sentences_a_line=10),
        ]
        yield [NAMES[name], *map(change, np.subtract(scores, f1(tagger, text)))]


@benchmark.table(
    MEASUREMENTS,
    "Cutting text into tokens",
    ["Treebank", "Tokens, by the usual conventions", "Tokens, as learnt", "Words with their tags"],
)
def tokens(flags: argparse.Namespace) -> Rows:
    """A model learns from a treebank in CoNLL-U, and cuts the original text of its test sentences. The
    figures are F1 against the treebank's own tokens. In the last column a word's characters and its tag must
    both be right. The Thai and Chinese treebanks are made from two of the ten tasks.
    """
    path = data_path(CORPORA["ewt"].test)
    texts = [
        line.removeprefix("# text = ") for _, line in decoded_lines(path) if line.startswith("# text = ")
    ]
    each = TokenizerRules(), rules_for(corpus("ewt"))
    yield ["EWT", *(f"{token_f1(rules, texts, crfdm.read(path).tokens):.1f}" for rules in each), ""]
    for task in ("thai", "chinese"):
        records = records_of(task, "test")
        with tempfile.TemporaryDirectory() as folder:
            tagger = crfdm.train(as_treebank(records_of(task, "train"), Path(folder, "train.conllu")))
        texts = [record.text for record in records]
        words = [[text[start:end] for start, end, _ in spans] for text, spans in records]
        found = [{(one.start, one.end, one.label) for one in own.entities} for own in tagger.tag_text(texts)]
        scores = [token_f1(rules, texts, words) for rules in (each[0], chain_of(tagger).tokenizer_rules)]
        yield [task.capitalize(), *(f"{score:.1f}" for score in (*scores, span_f1(records, found)))]


@benchmark.table(
    MEASUREMENTS,
    "Calibration",
    ["Corpus", "Error", "Error with `--dev`", "Temperature", "Temperature with `--dev`"],
)
def calibration(flags: argparse.Namespace) -> Rows:
    """The error is the expected calibration error on test text: the mean gap between the entities' confidence
    and their precision, over ten bins. Scores are divided by the temperature to give probabilities.
    CoNLL-2000 and EWT use the end of their training file as the development set.
    """
    chunks, ewt = corpus("conll2000"), corpus("ewt")
    for title, name, template, training, dev in (
        (NAMES["ncbi"], "ncbi", "ner", corpus("ncbi"), corpus("ncbi", "dev")),
        (FEW_NAME, "ncbi", "ner", corpus("ncbi")[:FEW], corpus("ncbi", "dev")),
        (NAMES["wnut"], "wnut", "ner", corpus("wnut"), corpus("wnut", "dev")),
        ("CoNLL-2000, first 3,000 sentences", "conll2000", "chunking", chunks[:3000], chunks[-800:]),
        ("EWT part of speech", "ewt", "pos", ewt[:1500], ewt[1500:]),
    ):
        scored = corpus(name, "test") if flags.split == "test" else dev
        taggers = [crfdm.train(training, template=template, dev=text) for text in (None, dev)]
        yield [
            title,
            *(f"{calibration_error(tagger, scored):.3f}" for tagger in taggers),
            *(f"{chain_of(tagger).temperature:.1f}" for tagger in taggers),
        ]


if __name__ == "__main__":
    benchmark.main()
