"""Each `--algorithm` with its default settings: test F1 and the size of the model."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import crfdm
from benchmarks.common import CORPORA, data_path, print_table
from crfdm.tagger.trainers import ALGORITHMS

TASKS = {"NCBI disease": ("ncbi", "ner"), "WNUT-17": ("wnut", "ner")}


def rows(model: Path) -> Iterator[list[str]]:
    corpora = [
        (crfdm.read(data_path(CORPORA[name].train)), crfdm.read(data_path(CORPORA[name].test)), template)
        for name, template in TASKS.values()
    ]
    for algorithm in ALGORITHMS:
        row = [f"`{algorithm}`"]
        for train, test, template in corpora:
            tagger = crfdm.train(train, template=template, algorithm=algorithm)
            tagger.save(model)
            row.append(
                f"{100 * crfdm.score(test, tagger.tag(test)).f1:.1f}, {model.stat().st_size / 1e6:.1f} MB"
            )
        yield row


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Algorithm", *TASKS], rows(Path(folder) / "model"))
