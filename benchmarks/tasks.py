"""Ten kinds of work, with no flags, beside what a competent user of sklearn-crfsuite would write."""

import argparse
import statistics
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import crfdm
from benchmarks.atoms import TASKS, Atoms, atoms_of, records_of, span_f1, spans_of, task_path, write_columns
from benchmarks.figures import mean_and_spread
from benchmarks.pages import RESULTS, Benchmark, Rows
from crfdm.data.tokenization.recutting import rules_for
from crfdm.data.tokenization.tokenizer import Tokenizer

SEEDS = range(3)
HEADER = ["Task", "Types", "Spans within reach, %", "crfdm, raw text", "crfdm, atoms", "CRFsuite, atoms"]

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--only", nargs="+", choices=TASKS, default=TASKS, metavar="TASK")


def shape(token: str) -> str:
    kinds = ["A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in token]
    return "".join(kind for kind, before in zip(kinds, ["", *kinds], strict=False) if kind != before)


def peer_features(atoms: Atoms) -> list[dict[str, Any]]:
    words = ["<s>", "<s>", *map(str.lower, atoms.tokens), "</s>", "</s>"]
    shapes = ["<s>", "<s>", *map(shape, atoms.tokens), "</s>", "</s>"]
    gaps = [*atoms.gaps, "line"]
    return [
        {"bias": 1.0, "gap before": gaps[t], "gap after": gaps[t + 1]}
        | {f"word{k - 2}": words[t + k] for k in range(5)}
        | {f"shape{k - 2}": shapes[t + k] for k in range(5)}
        | {f"pair{k - 2}": f"{words[t + k]} {words[t + k + 1]}" for k in (1, 2)}
        | {f"prefix{k}": words[t + 2][:k] for k in (2, 3)}
        | {f"suffix{k}": words[t + 2][-k:] for k in (2, 3)}
        for t in range(len(atoms.tokens))
    ]


def f1_of_labels(task: str, labels: Sequence[Sequence[str]]) -> float:
    records = records_of(task, "test")
    return span_f1(records, spans_of(atoms_of(records), labels, len(records)))


def peer_labels(task: str) -> list[list[str]]:
    import sklearn_crfsuite

    train, test = (atoms_of(records_of(task, part)) for part in ("train", "test"))
    peer = sklearn_crfsuite.CRF(c1=0.1, c2=0.1, max_iterations=100)
    peer.fit(list(map(peer_features, train)), [atoms.labels for atoms in train])
    return list(map(list, peer.predict(list(map(peer_features, test)))))


def atom_files(task: str, folder: Path) -> list[Path]:
    return [write_columns(folder / part, atoms_of(records_of(task, part))) for part in ("train", "test")]


def on_atoms(task: str) -> list[float]:
    """Each seed's F1."""
    with tempfile.TemporaryDirectory() as folder:
        train, test = map(crfdm.read, atom_files(task, Path(folder)))
    return [f1_of_labels(task, crfdm.train(train, seed=seed).tag(test)) for seed in SEEDS]


def within_reach(task: str) -> float:
    """The percentage of the test spans that are whole tokens of one sentence, as a model cuts the text."""
    with warnings.catch_warnings(action="ignore", category=crfdm.CrfdmWarning):
        rules = rules_for(crfdm.read(task_path(task, "train")))
    reached = []
    for text, spans in records_of(task, "test"):
        corpus = Tokenizer(rules).split([text])
        sentences = np.repeat(np.arange(len(corpus)), np.diff(corpus.offsets)).tolist()
        starts, ends = (
            dict(zip(side, sentences, strict=True)) for side in corpus.required_documents().places()
        )
        reached += [starts.get(start, -1) == ends.get(end) for start, end, _ in spans]
    return 100 * statistics.fmean(reached)


def on_raw_text(task: str) -> list[float]:
    """Each seed's F1."""
    records, scores = records_of(task, "test"), []
    with warnings.catch_warnings(action="ignore", category=crfdm.CrfdmWarning):
        corpus = crfdm.read(task_path(task, "train"))
        for seed in SEEDS:
            texts = crfdm.train(corpus, seed=seed).tag_text([record.text for record in records])
            found = [{(one.start, one.end, one.label) for one in text.entities} for text in texts]
            scores.append(span_f1(records, found))
    return scores


@benchmark.table(RESULTS, "Ten kinds of work", HEADER)
def accuracy(flags: argparse.Namespace) -> Rows:
    """Each [task](corpora.md) is raw text with spans, and the figures are F1 on the spans of characters in
    its test part. crfdm has no flags, and its figures are the mean and the standard deviation of three
    seeds. *Atoms* are tokens that both tools are given: runs of letters, runs of digits, and otherwise
    single characters, as all those of Chinese, Japanese, Korean and Thai are. A second column says whether
    a space, a line break or nothing comes before each. A record is one sequence, or each of its lines is if
    it has over 1,000 characters. sklearn-crfsuite has that column, affixes, pairs of words, and words and
    shapes in a window of two. It has `c1=c2=0.1` and 100 iterations. A span is within reach if
    crfdm cuts the raw text at both of its ends, and ends no sentence inside it.
    """
    means = []
    for task in flags.only:
        raw, ours, theirs = on_raw_text(task), on_atoms(task), f1_of_labels(task, peer_labels(task))
        types = {kind for record in records_of(task, "train") for *_, kind in record.spans}
        means.append([statistics.fmean(raw), statistics.fmean(ours), theirs])
        scores = [mean_and_spread(raw), mean_and_spread(ours), f"{theirs:.1f}"]
        yield [task, len(types), f"{within_reach(task):.1f}", *scores]
    yield ["Mean", "", "", *(f"{statistics.fmean(column):.1f}" for column in zip(*means, strict=True))]


if __name__ == "__main__":
    benchmark.main()
