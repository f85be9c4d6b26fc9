"""Records into fields: what the rules add, how well confidence is calibrated, and the speed of `parse`."""

import argparse
import json
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np

import crfdm
from benchmarks.atoms import Record, Span, atoms_of, records_of, span_f1, spans_of, task_path
from benchmarks.figures import mean_and_spread, ratio, rough, seconds
from benchmarks.pages import MEASUREMENTS, RESULTS, Benchmark, Rows
from benchmarks.tasks import peer_labels
from crfdm.inference.chain.records import decode_records
from crfdm.tagger.model.records import RecordModel
from crfdm.tagger.tagger import chain_of

TASKS, SEEDS, FOLDS, ROUNDS, BINS = ("citations", "addresses"), range(3), 4, 5, 10

benchmark = Benchmark(__file__, __doc__)


@cache
def trained(task: str, seed: int) -> crfdm.Tagger:
    with warnings.catch_warnings(action="ignore", category=crfdm.CrfdmWarning):
        return crfdm.train(task_path(task, "train"), seed=seed)


def without_rules(tagger: crfdm.Tagger) -> crfdm.Tagger:
    return crfdm.Tagger(replace(chain_of(tagger), records=RecordModel()))


def found_by(tagger: crfdm.Tagger, records: Sequence[Record]) -> list[set[Span]]:
    texts = tagger.tag_text([record.text for record in records])
    return [{(one.start, one.end, one.label) for one in text.entities} for text in texts]


def verdicts(records: Sequence[Record], found: Sequence[set[Span]]) -> list[bool]:
    return [record.spans == own for record, own in zip(records, found, strict=True)]


@benchmark.table(RESULTS, "Whole records", ["Task", "Parser", "Whole records right, %", "F1"])
def accuracy(_: argparse.Namespace) -> Rows:
    """A record is right if every one of its fields is. crfdm has no flags, and its figures are the mean and
    the standard deviation of three seeds. The same models then tag the test part without the rules that
    they learnt. CRFsuite is set up as for the [ten kinds of work](#ten-kinds-of-work).
    """
    for task in TASKS:
        records, taggers = records_of(task, "test"), [trained(task, seed) for seed in SEEDS]
        for parser, runs in {
            "CRFsuite": [spans_of(atoms_of(records), peer_labels(task), len(records))],
            "crfdm, without its rules": [found_by(without_rules(tagger), records) for tagger in taggers],
            "crfdm": [found_by(tagger, records) for tagger in taggers],
        }.items():
            whole = [100 * statistics.fmean(verdicts(records, found)) for found in runs]
            yield [
                task,
                parser,
                mean_and_spread(whole),
                mean_and_spread([span_f1(records, one) for one in runs]),
            ]


def on_folds(task: str) -> Iterator[tuple[crfdm.Tagger, list[Record]]]:
    """Yield every fourth training record, with a model of all the others."""
    records = records_of(task, "train")
    with tempfile.TemporaryDirectory() as folder:
        for fold in range(FOLDS):
            others = (record for number, record in enumerate(records) if number % FOLDS != fold)
            path = Path(folder, "train.jsonl")
            path.write_text(
                "".join(json.dumps({"text": text, "label": sorted(spans)}) + "\n" for text, spans in others)
            )
            yield crfdm.train(path), records[fold::FOLDS]


@benchmark.table(
    MEASUREMENTS,
    "A record's confidence",
    ["Task", "Records", "Mean confidence", "Share right", "Calibration error"],
)
def calibration(_: argparse.Namespace) -> Rows:
    """Records are sorted into ten equal ranges of confidence. The error is the gap between a range's mean
    confidence and its share of right records, averaged over the records. It pools four folds of the training
    part, or three seeds on the test part.
    """
    for task in TASKS:
        on_test = ((trained(task, seed), records_of(task, "test")) for seed in SEEDS)
        for part, runs in (("Held out of training", on_folds(task)), ("Test", on_test)):
            confidences, are_right = [], []
            for tagger, records in runs:
                confidences += [one.confidence for one in tagger.parse([record.text for record in records])]
                are_right += verdicts(records, found_by(tagger, records))
            sure, right = np.array(confidences), np.array(are_right)
            gaps = np.bincount(np.minimum(sure * BINS, BINS - 1).astype(int), sure - right)
            figures = sure.mean(), right.mean(), np.abs(gaps).sum() / len(sure)
            yield [task, part, *(f"{figure:.3f}" for figure in figures)]


@benchmark.table(
    MEASUREMENTS,
    "Decoding under rules",
    ["Task", "Rules", "Records", "Records that break a rule", "Of those, proved", "Their mean passes"],
)
def decoder(_: argparse.Namespace) -> Rows:
    """A test record is searched only if its best path breaks a learnt rule. The answer is proved when the
    dual bound shows that no labelling is better. A pass is one run of Viterbi.
    """
    for task in TASKS:
        model, records = chain_of(trained(task, 0)), records_of(task, "test")
        assert model.record_rules is not None
        blocks = model.scores_in_blocks(model.tokenizer().split([record.text for record in records]))
        found = [decode_records(scores, model.record_rules) for scores in blocks]
        calls, is_proved = map(
            np.concatenate, zip(*((one.calls, one.is_proved) for one in found), strict=True)
        )
        searched = calls > 1
        counts = len(model.records.rules), len(records), searched.sum(), is_proved[searched].sum()
        yield [task, *(f"{count:,}" for count in counts), f"{calls[searched].mean():.1f}"]


@benchmark.table(MEASUREMENTS, "The cost of learning rules", ["Task", "Seconds without", "Seconds with"])
def training(_: argparse.Namespace) -> Rows:
    """Each figure is the median time of three calls of `train` on a corpus that has been read. Without the
    stage, the model has neither rules nor a calibrated confidence for records.
    """
    for task in TASKS:
        corpus, times = crfdm.read(task_path(task, "train")), []
        for _round in range(3):
            with patch("crfdm.tagger.training.stages.records_of", return_value=RecordModel()):
                plain = seconds(crfdm.train, corpus)
            times.append([plain, seconds(crfdm.train, corpus)])
        yield [task, *map(rough, np.median(times, axis=0))]


def microseconds_each(call: Callable[[str], object], texts: Sequence[str]) -> float:
    started = time.perf_counter()
    for text in texts:
        call(text)
    return 1e6 * (time.perf_counter() - started) / len(texts)


@benchmark.table(RESULTS, "One address from Python", ["Call", "Microseconds", "Times as fast"])
def speed(_: argparse.Namespace) -> Rows:
    """Each call gets one of the test addresses, and sees it once. The table gives the mean. usaddress, which
    must be installed for this, has the model that it ships. Only `parse` also gives a confidence.
    """
    import usaddress

    def theirs(text: str) -> None:
        with suppress(usaddress.RepeatedLabelError):
            usaddress.tag(text)

    calls: dict[str, Callable[[str], object]] = {
        "`usaddress.tag`": theirs,
        "`Tagger.parse`": trained("addresses", 0).parse,
    }
    texts = [record.text for record in records_of("addresses", "test")]
    runs = [
        [record.text for record in records_of("addresses", "train")],
        *(texts[run::ROUNDS] for run in range(ROUNDS)),
    ]
    # The first run loads the kernels. The calls take turns, so that the machine's moods fall on both alike.
    times = np.mean([[microseconds_each(call, run) for call in calls.values()] for run in runs][1:], axis=0)
    for title, own in zip(calls, times, strict=True):
        yield [title, rough(own), ratio(times[0] / own)]


if __name__ == "__main__":
    benchmark.main()
