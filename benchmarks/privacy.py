"""What it costs a model to keep no rare string of its training text."""

import argparse
import pickle
import re
import statistics
import warnings
from collections import Counter
from collections.abc import Sequence

import crfdm
from benchmarks.atoms import TASKS, Record, records_of, span_f1, task_path
from benchmarks.pages import MEASUREMENTS, Benchmark, Rows

HEADER = [
    "Task",
    "F1 with all names",
    "Change by default",
    "Size by default",
    "Rare strings",
    "Found with all names",
    "Found by default",
]
# A shorter string could turn up in a file's bytes by chance.
_STRING = re.compile(r"[^\W\d_]{8,}|\d{6,}")

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--only", nargs="+", choices=TASKS, default=TASKS, metavar="TASK")


def f1(tagger: crfdm.Tagger, records: Sequence[Record]) -> float:
    texts = tagger.tag_text([record.text for record in records])
    return span_f1(records, [{(one.start, one.end, one.label) for one in text.entities} for text in texts])


def strings_in(text: str) -> set[str]:
    return set(_STRING.findall(text.lower()))


def rare_strings(records: Sequence[Record], besides: set[str]) -> set[str]:
    counts = Counter(string for record in records for string in strings_in(record.text))
    return {string for string, count in counts.items() if count == 1} - besides


@benchmark.table(MEASUREMENTS, "What a model's secrecy costs", HEADER)
def names(flags: argparse.Namespace) -> Rows:
    """Each task is trained once with `--names all`, and that model is cleaned with its training text, which
    gives the default model. The rare strings are the words of eight letters or more, and the numbers of six
    digits or more, that only one training text has. The last columns count those that the model's pickle has.
    """
    # Every file has some words of its own, such as its keys and labels.
    unrelated = crfdm.Corpus.from_sentences([["a", "b"]] * 9, [["B-X", "O"]] * 9)
    changes, any_model = [], pickle.dumps(crfdm.train(unrelated)).decode(errors="replace")
    for task in flags.only:
        with warnings.catch_warnings(action="ignore", category=crfdm.CrfdmWarning):
            whole = crfdm.train(corpus := crfdm.read(task_path(task, "train")), names="all")
        taggers = whole, whole.cleaned(corpus)
        before, after = (f1(tagger, records_of(task, "test")) for tagger in taggers)
        files = [pickle.dumps(tagger) for tagger in taggers]
        own_words = whole.labels, [type(rule).__name__ for rule in whole.constraints]
        rare = rare_strings(records_of(task, "train"), strings_in(f"{any_model} {own_words}"))
        found = (len(rare & strings_in(file.decode(errors="replace"))) for file in files)
        changes.append(after - before)
        size = f"{len(files[1]) / len(files[0]):.0%}"
        yield [
            task,
            f"{before:.2f}",
            f"{after - before:+.2f}",
            size,
            *(f"{n:,}" for n in (len(rare), *found)),
        ]
    yield ["Mean", "", f"{statistics.fmean(changes):+.2f}", "", "", "", ""]


if __name__ == "__main__":
    benchmark.main()
