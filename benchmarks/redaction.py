"""How much redaction hides, what else it hides, and how fast it is."""

import argparse
import io
import json
import statistics
import tempfile
import timeit
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import crfdm
from benchmarks.atoms import Record, records_of, task_path
from benchmarks.pages import MEASUREMENTS, RESULTS, Benchmark, Rows
from crfdm.data.spans import Span
from crfdm.tagger.redaction.redactor import THRESHOLD
from crfdm.tagger.tagger import chain_of
from crfdm.tagger.tools.redaction_scores import THRESHOLDS, MarkedText, RedactionScores, redaction_scores

TASKS, SEEDS, FOLDS = ("meddocan", "pii"), range(3), 4

benchmark = Benchmark(__file__, __doc__)


def trained(path: Path, seed: int = 0) -> crfdm.Tagger:
    with warnings.catch_warnings(action="ignore", category=crfdm.CrfdmWarning):
        return crfdm.train(path, seed=seed, threads=1)


def scored(
    tagger: crfdm.Tagger | None, records: Sequence[Record], thresholds: Sequence[float]
) -> RedactionScores:
    texts = [MarkedText(record.text, [Span(*span) for span in record.spans]) for record in records]
    return redaction_scores(tagger and chain_of(tagger), [texts], thresholds)


def cells(runs: Sequence[RedactionScores], threshold: float) -> list[str]:
    entities, others = map(sum, zip(*(run.hidden[threshold] for run in runs), strict=True))
    return [
        f"{entities / sum(run.entities for run in runs):.1%}",
        f"{others / sum(run.others for run in runs):.2%}",
    ]


@benchmark.table(
    RESULTS, "What redaction hides", ["Task", "Found by", "Entities wholly hidden", "Other characters hidden"]
)
def hidden(flags: argparse.Namespace) -> Rows:
    """A model is trained on each [task](corpora.md) with no flags, and redacts each test record as a
    document, at the default threshold. The figures are means of three seeds. Spaces are not counted.
    """
    for task in TASKS:
        test, path = records_of(task, "test"), task_path(task, "train")
        runs = [scored(trained(path, seed), test, [THRESHOLD]) for seed in SEEDS]
        yield [task, "A model and the built-in rules", *cells(runs, THRESHOLD)]
        yield [task, "The built-in rules alone", *cells([scored(None, test, [THRESHOLD])], THRESHOLD)]


def frame_of(record: Record) -> str:
    """The text around the entities, which records from one template share."""
    bounds = [0, *(place for span in sorted(record.spans) for place in span[:2]), len(record.text)]
    return "|".join(record.text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))


def fold_scores(task: str, folder: Path) -> Iterator[RedactionScores]:
    records, frames = records_of(task, "train"), dict[str, int]()
    folds = [frames.setdefault(frame_of(record), len(frames) % FOLDS) for record in records]
    for fold in range(FOLDS):
        train, dev = (
            [one for one, own in zip(records, folds, strict=True) if (own == fold) == side]
            for side in (False, True)
        )
        lines = (json.dumps({"text": record.text, "label": sorted(record.spans)}) for record in train)
        (folder / "train.jsonl").write_text("\n".join(lines))
        yield scored(trained(folder / "train.jsonl"), dev, THRESHOLDS)


@benchmark.table(
    MEASUREMENTS,
    "The threshold of redaction",
    ["Threshold", *(f"{task}, {figure}" for task in TASKS for figure in ("entities", "other characters"))],
)
def thresholds(flags: argparse.Namespace) -> Rows:
    """The shares of entities wholly hidden, and of other characters hidden, on four folds of the training
    text. Records that differ only in their entities are in one fold.
    """
    with tempfile.TemporaryDirectory() as folder:
        runs = [list(fold_scores(task, Path(folder))) for task in TASKS]
    for threshold in THRESHOLDS:
        yield [threshold, *(cell for own in runs for cell in cells(own, threshold))]


@benchmark.table(MEASUREMENTS, "The speed of redaction", ["Work", "MB a second"])
def speed(flags: argparse.Namespace) -> Rows:
    """One thread works on meddocan's test text, four times over in one file. Each figure is the median of
    three runs.
    """
    tagger = trained(task_path("meddocan", "train"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "text.txt")
        size = path.write_bytes("\n\n".join(one.text for one in records_of("meddocan", "test") * 4).encode())
        works: dict[str, Callable[[], None]] = {
            "`tag --documents`": lambda: tagger.tag_file(path, io.BytesIO(), documents=True, threads=1),
            "`redact`": lambda: crfdm.redact_file(path, io.BytesIO(), tagger=tagger, threads=1),
            "`redact` with no model": lambda: crfdm.redact_file(path, io.BytesIO(), threads=1),
        }
        for name, work in works.items():
            yield [name, f"{size / 1e6 / statistics.median(timeit.repeat(work, number=1, repeat=3)):.1f}"]


if __name__ == "__main__":
    benchmark.main()
