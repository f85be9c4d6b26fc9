"""What pretrained vectors, an encoder and a teacher add to templates, with default settings and no dev set.

The first run encodes 290,000 tokens with roberta-base, which takes a CPU some minutes. Later runs read
the vector cache.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest import mock

import crfdm
from benchmarks.common import CORPORA, data_path, print_table
from crfdm.tagger.embedders import with_vector_cache
from crfdm.tagger.features.pretrained.encoder import Encoder
from crfdm.tagger.features.pretrained.hub import Origin
from crfdm.tagger.tagger import model_of

VECTORS = "sentence-transformers/all-MiniLM-L6-v2"
ENCODER = "FacebookAI/roberta-base"
ENCODER_DEPTH = 12
FEW = 270


@cache
def _read(corpus: str, split: str) -> crfdm.Corpus:
    return crfdm.read(data_path(getattr(CORPORA[corpus], split)))


def _f1(tagger: crfdm.Tagger, test: crfdm.Corpus) -> str:
    predicted = with_vector_cache(model_of(tagger)).predict(test).split(test.offsets)
    return f"{100 * crfdm.score(test.labels, predicted).f1:.1f}"


def _accuracy_rows(only: str, seed: int) -> Iterator[list[str]]:
    for name, corpus, labelled, options in (
        ("NCBI disease, first 270 sentences", "ncbi", FEW, {}),
        ("NCBI disease", "ncbi", None, {}),
        ("WNUT-17, first 1,000 sentences", "wnut", 1000, {}),
        ("WNUT-17", "wnut", None, {}),
        ("WNUT-17, adapted to the test text", "wnut", None, {"unlabeled": _read("wnut", "test").tokens}),
        ("CoNLL-2000, `-t chunking`", "conll2000", None, {"template": "chunking"}),
        ("EWT part of speech, `-t pos` (accuracy)", "ewt", None, {"template": "pos"}),
    ):
        if only not in name:
            continue
        text, test = _read(corpus, "train"), _read(corpus, "test")
        train = partial(crfdm.train, text[:labelled], seed=seed, **options)
        taggers = [train(), train(vectors=VECTORS)]
        if corpus in ("ncbi", "wnut"):
            taggers.append(train(encoder=ENCODER))
        if labelled:
            taught = partial(train, teacher=taggers[-1], unlabeled=text[labelled:].tokens)
            taggers += [taught(), taught(vectors=VECTORS)]
        yield [name, *(_f1(tagger, test) for tagger in taggers), *[""] * (5 - len(taggers))]


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _train_with_no_cache(corpus: crfdm.Corpus) -> crfdm.Tagger:
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, CRFDM_CACHE=folder):
        return crfdm.train(corpus, encoder=ENCODER)


def _warm_up(corpus: crfdm.Corpus) -> None:
    """Keep imports, downloads and compiling out of the times."""
    for option in ({"vectors": VECTORS}, {"encoder": ENCODER}):
        crfdm.train(corpus[:2], **option).tag(corpus[:2])


def _cost_rows(folder: Path) -> Iterator[list[str]]:
    """The student's time leaves out the teacher's pass over the pool, whose speed is the encoder's."""
    whole = _read("ncbi", "train")
    few, pool = whole[:FEW], whole[FEW:]
    _warm_up(few)
    teacher, encoder_seconds = _timed(lambda: _train_with_no_cache(few))
    with_vector_cache(model_of(teacher)).predict(pool)
    much = crfdm.Corpus.join([_read("ncbi", "test"), _read("ncbi", "dev"), whole])
    plain_speed = None
    for name, (tagger, seconds), text in (
        ("Templates", _timed(lambda: crfdm.train(few)), much),
        ("`--vectors`", _timed(lambda: crfdm.train(few, vectors=VECTORS)), much),
        ("`--encoder`", (teacher, encoder_seconds), much[:60]),
        ("Its student", _timed(lambda: crfdm.train(few, teacher=teacher, unlabeled=pool)), much),
    ):
        tagger.save(folder / "model.crf")
        # Loaded anew each time, so that nothing is remembered of the text's words.
        loaded = [tagger] if tagger is teacher else [crfdm.load(folder / "model.crf") for _ in range(3)]
        speed = text.token_count / min(_timed(partial(model_of(one).predict, text))[1] for one in loaded)
        plain_speed = plain_speed or speed
        megabytes = (folder / "model.crf").stat().st_size / 1e6
        shown = f"{float(f'{speed:.2g}'):,.0f}"
        yield [name, f"{seconds:.1f} s", shown, f"{speed / plain_speed:.2g}", f"{megabytes:.1f} MB"]


def _pass_row(sentences: int) -> list[str]:
    corpus = _read("ncbi", "train")[:sentences]
    _warm_up(corpus)
    _, training = _timed(lambda: _train_with_no_cache(corpus))
    _, one_pass = _timed(lambda: sum(1 for _ in Encoder(Origin(ENCODER), ENCODER_DEPTH, None).encode(corpus)))
    return [f"{len(corpus):,}", f"{training:.1f} s", f"{one_pass:.1f} s", f"{training / one_pass:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="just the rows whose names hold this")
    parser.add_argument("--seed", type=int, default=0)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--costs", action="store_true", help="time and size, on NCBI's first 270 sentences")
    mode.add_argument(
        "--against-pass",
        type=int,
        metavar="SENTENCES",
        help="training time on this much of NCBI, against one pass through all of the encoder's layers",
    )
    arguments = parser.parse_args()
    if arguments.costs:
        with tempfile.TemporaryDirectory() as folder:
            header = ["Model", "Training", "Tokens a second", "Against templates", "Model file"]
            print_table(header, _cost_rows(Path(folder)))
    elif arguments.against_pass:
        print_table(["Sentences", "Training", "One full pass", "Ratio"], [_pass_row(arguments.against_pass)])
    else:
        header = ["Test F1", "Templates", "`--vectors`", "`--encoder`", "Student", "Student, `--vectors`"]
        print_table(header, _accuracy_rows(arguments.only, arguments.seed))


if __name__ == "__main__":
    main()
