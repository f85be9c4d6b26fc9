"""Where the benchmarks find their data, and how they print."""

import os
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

DATA = Path(os.environ.get("CRFDM_DATA", Path(__file__).parents[2] / "shared"))


class Splits(NamedTuple):
    train: str
    dev: str | None
    test: str


CORPORA = {
    "conll2000": Splits("corpora/conll2000/train.txt.gz", None, "corpora/conll2000/test.txt.gz"),
    "ncbi": Splits(*(f"corpora/ncbi_disease/{split}.tsv.gz" for split in ("train", "devel", "test"))),
    "wnut": Splits(
        "corpora/wnut17/wnut17train.conll.gz",
        "corpora/wnut17/emerging.dev.conll",
        "corpora/wnut17/emerging.test.annotated",
    ),
    "ewt": Splits(
        "corpora/ud_english_ewt/en_ewt-ud-dev.conllu.gz",
        None,
        "corpora/ud_english_ewt/en_ewt-ud-test.conllu.gz",
    ),
}


def data_path(relative: str) -> Path:
    path = DATA / relative
    if not path.exists():
        raise SystemExit(f"{path} is missing; fetch it with corpora_scripts and set CRFDM_DATA to its folder")
    return path


def mean_and_spread(values: Sequence[float], digits: int = 1) -> str:
    spread = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):.{digits}f}{spread}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it is measured."""
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
