"""Where the benchmarks find their data."""

import gzip
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import crfdm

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
NAMES = {"ncbi": "NCBI disease", "wnut": "WNUT-17", "conll2000": "CoNLL-2000"}
CRFPP_TEMPLATE = "corpora/crfpp/chunking/template"
FEW = 270  # NCBI's first sentences stand for a corpus with few labels
FEW_NAME = f"NCBI disease, first {FEW} sentences"


def data_path(relative: str) -> Path:
    path = DATA / relative
    if not path.exists():
        raise SystemExit(f"{path} is missing; fetch it with corpora_scripts and set CRFDM_DATA to its folder")
    return path


@cache
def corpus(name: str, split: str = "train") -> crfdm.Corpus:
    return crfdm.read(data_path(getattr(CORPORA[name], split)))


@cache
def dutch(part: str) -> crfdm.Corpus:
    return crfdm.read(data_path(f"corpora/conll2002_dutch/{part}.conll.gz"))


def column_text(split: str, sentences: int | None = None) -> bytes:
    """CoNLL-2000's file, or its first sentences, uncompressed so that every tool can read it."""
    text = gzip.decompress(data_path(getattr(CORPORA["conll2000"], split)).read_bytes())
    return b"\n\n".join(text.strip().split(b"\n\n")[:sentences]) + b"\n\n"
