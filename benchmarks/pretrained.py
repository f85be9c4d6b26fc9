"""What pretrained vectors, an encoder and a teacher add to templates, with default settings and no dev set.

The first run encodes 290,000 tokens with roberta-base, which takes a CPU some minutes. Later runs read
the vector cache.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import crfdm
from benchmarks.common import FEW, FEW_NAME, corpus, dutch
from benchmarks.figures import f1, ratio, rough, seconds
from benchmarks.pages import MEASUREMENTS, RESULTS, Benchmark, Rows
from crfdm.tagger.decoding.prediction import predict
from crfdm.tagger.features.pretrained.encoder import Encoder
from crfdm.tagger.features.pretrained.hub import Origin
from crfdm.tagger.model.embedders import with_vector_cache
from crfdm.tagger.tagger import chain_of

MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
VECTORS = "sentence-transformers/all-MiniLM-L6-v2"
ENCODER = "FacebookAI/roberta-base"
ENCODER_DEPTH = 12

benchmark = Benchmark(__file__, __doc__)
benchmark.flag("--only", default="", metavar="TEXT", help="just the rows of accuracy whose names hold this")
benchmark.flag("--seed", type=int, default=0)
benchmark.flag("--labelled", type=int, default=FEW, help="sentences of NCBI on which training is timed")
benchmark.flag("--sentences", type=int, help="time only this many, with the student's pool")


def caching(tagger: crfdm.Tagger) -> crfdm.Tagger:
    """The same tagger, which keeps the encoder's vectors of what it tags for the next run."""
    return crfdm.Tagger(with_vector_cache(chain_of(tagger)))


@benchmark.table(
    RESULTS,
    "What each gives",
    ["Training text", "Templates", "`--vectors`", "`--encoder`", "Student", "Student with `--vectors`"],
)
def accuracy(flags: argparse.Namespace) -> Rows:
    """Each figure is the test F1 of one run, with seed 0, default settings and no development set. The
    vectors are all-MiniLM-L6-v2's. The encoder is roberta-base, which is never fine-tuned. A student learns
    from the encoder model's labels for a pool, which is the rest of the training set. An empty cell was not
    measured.
    """
    for title, name, labelled, options in (
        (FEW_NAME, "ncbi", FEW, {}),
        ("NCBI disease", "ncbi", None, {}),
        ("WNUT-17, first 1,000 sentences", "wnut", 1000, {}),
        ("WNUT-17", "wnut", None, {}),
        ("WNUT-17, adapted to the test text", "wnut", None, {"unlabeled": corpus("wnut", "test").tokens}),
        ("CoNLL-2000, `-t chunking`", "conll2000", None, {"template": "chunking"}),
        ("EWT part of speech, `-t pos`", "ewt", None, {"template": "pos"}),
    ):
        if flags.only not in title:
            continue
        train = partial(crfdm.train, corpus(name)[:labelled], seed=flags.seed, **options)
        taggers = [train(), train(vectors=VECTORS)]
        if name in ("ncbi", "wnut"):
            taggers.append(train(encoder=ENCODER))
        if labelled:
            taught = partial(train, teacher=taggers[-1], unlabeled=corpus(name)[labelled:].tokens)
            taggers += [taught(), taught(vectors=VECTORS)]
        scores = [f"{f1(caching(tagger), corpus(name, 'test')):.1f}" for tagger in taggers]
        yield [title, *scores, *[""] * (5 - len(scores))]


@benchmark.table(RESULTS, "Which vectors", ["Vectors of", "WNUT-17", "NCBI disease", "Dutch CoNLL-2002"])
def tables(flags: argparse.Namespace) -> Rows:
    """Each figure is the F1 of one run on a development set. The models learn all of WNUT-17, the first 1,500
    sentences of NCBI disease, and the first 5,000 of the Dutch corpus.
    """
    texts = [
        (corpus("wnut"), corpus("wnut", "dev")),
        (corpus("ncbi")[:1500], corpus("ncbi", "dev")),
        (dutch("train")[:5000], dutch("dev")),
    ]
    others = ("google-bert/bert-base-cased", ENCODER, MULTILINGUAL, "FacebookAI/xlm-roberta-base")
    for name in (None, VECTORS, *others):
        scores = (f1(crfdm.train(train, vectors=name, seed=flags.seed), dev) for train, dev in texts)
        yield [f"`{name}`" if name else "None", *(f"{score:.1f}" for score in scores)]


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _train_with_no_cache(text: crfdm.Corpus) -> crfdm.Tagger:
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, CRFDM_CACHE=folder):
        return crfdm.train(text, encoder=ENCODER)


def _warm_up(text: crfdm.Corpus) -> None:
    """Keep imports, downloads and compiling out of the times."""
    for option in ({"vectors": VECTORS}, {"encoder": ENCODER}):
        crfdm.train(text[:2], **option).tag(text[:2])


@benchmark.table(
    RESULTS, "What each costs", ["Model", "Training, seconds", "Tokens tagged a second", "Model file, MB"]
)
def costs(flags: argparse.Namespace) -> Rows:
    """Each model is trained on NCBI's first 270 sentences, and then tags NCBI's text on the CPU."""
    whole = corpus("ncbi")[: flags.sentences]
    few, pool = whole[: flags.labelled], whole[flags.labelled :]
    _warm_up(few)
    teacher, encoder_seconds = _timed(lambda: _train_with_no_cache(few))
    caching(teacher).tag(pool)
    much = crfdm.Corpus.join([corpus("ncbi", "test"), corpus("ncbi", "dev"), whole])[: flags.sentences]
    for name, (tagger, training), text in (
        ("Templates", _timed(lambda: crfdm.train(few)), much),
        ("`--vectors`", _timed(lambda: crfdm.train(few, vectors=VECTORS)), much),
        ("`--encoder`", (teacher, encoder_seconds), much[:60]),
        ("Student", _timed(lambda: crfdm.train(few, teacher=teacher, unlabeled=pool)), much),
    ):
        with tempfile.TemporaryDirectory() as folder:
            tagger.save(path := Path(folder, "model.crf"))
            # Loaded anew each time, so that nothing is remembered of the text's words.
            loaded = [tagger] if tagger is teacher else [crfdm.load(path) for _ in range(3)]
            speed = text.token_count / min(seconds(predict, chain_of(one), text) for one in loaded)
            yield [name, rough(training), rough(speed), f"{path.stat().st_size / 1e6:.1f}"]


@benchmark.table(
    MEASUREMENTS,
    "Training against one pass of the encoder",
    ["Sentences", "Training time, as a multiple of the pass"],
)
def encoding(flags: argparse.Namespace) -> Rows:
    """Training an encoder model on NCBI's first sentences, with an empty cache, is set against passing them
    once through all of the encoder's layers. Training runs only the layers that it needs.
    """
    text = corpus("ncbi")[: flags.labelled]
    _warm_up(text)
    training = seconds(_train_with_no_cache, text)
    one_pass = seconds(
        lambda: sum(
            1 for _ in Encoder(Origin(ENCODER), ENCODER_DEPTH, None).encode(text.columns[0], text.offsets)
        )
    )
    yield [f"{len(text):,}", ratio(training / one_pass)]


if __name__ == "__main__":
    benchmark.main()
