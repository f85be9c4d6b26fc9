"""`train`: from a labelled corpus, and perhaps unlabelled text or a pretrained model, to a tagger."""

from dataclasses import replace
from os import PathLike
from typing import Any

from crfdm.base.checks import whole_number
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.progress import log
from crfdm.base.wording import counted
from crfdm.data.breaking import with_sentence_breaks
from crfdm.data.corpus import Corpus
from crfdm.tagger.calibration import calibrated
from crfdm.tagger.features.template import Template
from crfdm.tagger.features.template_files import load_template
from crfdm.tagger.learning.problem import Settings
from crfdm.tagger.model import ChainModel, Sentences, as_corpus
from crfdm.tagger.run import TrainingRun, require_chunks
from crfdm.tagger.storage import load_model
from crfdm.tagger.tagger import Tagger, model_of
from crfdm.tagger.trainers import trainer


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C during `train`. `tagger` is the model after the last finished epoch."""

    def __init__(self, tagger: Tagger) -> None:
        super().__init__()
        self.tagger = tagger


def train(
    corpus: Corpus,
    *,
    template: StrPath | None = None,
    dev: Corpus | None = None,
    init: Tagger | StrPath | None = None,
    algorithm: str = "sgd",
    epochs: int | None = None,
    c: float | None = None,
    l1: float | None = None,
    min_count: int = 1,
    dropout: float | None = None,
    margin: float | None = None,
    recall_margin: float | None = None,
    inner: str = "bioes",
    seed: int = 0,
    threads: int | None = None,
    scheduler: Any = None,
    unlabeled: Sentences | None = None,
    vectors: StrPath | None = None,
    max_words: int | None = None,
    encoder: StrPath | None = None,
    layer: int | None = None,
    device: str | None = None,
    teacher: Tagger | StrPath | None = None,
    **adaptation: Any,
) -> Tagger:
    """Train a tagger on a corpus from `read` or `Corpus.from_sentences`.

    Args:
        template: `ner` (the default), `chunking`, `pos`, `cjk`, or a template file.
        dev: Labelled text that is scored after each epoch. The best epoch is kept.
        init: A model to go on from. Its template stays, and it gains new words and labels.
        algorithm, epochs: The trainer, and its passes over the corpus.
        c, l1: The penalty on the weights is |w|² / 2c + l1 · |w|₁.
        min_count: Leave out attributes that occur fewer times.
        dropout, margin: For `sgd`: the share of attributes hidden at each step, and the score by which
            the right label has to win. By default they follow the corpus's size.
        recall_margin: For `sgd`: more finds more chunks, at a cost in precision. By default 1 where
            chunks are rare, as entities are, and otherwise 0.
        inner: The scheme in which chunks are learnt: `bioes`, `bio`, or `none` for the corpus's own.
        threads: By default, the cores that the process may use. It never changes the result.
        scheduler: A Dask scheduler's address or a `Client`, for the batch algorithms.
        unlabeled: Text to adapt to, or for the teacher to label. Its own labels are never read.
        vectors, max_words: Pretrained subword or word vectors, and how many words of a file to read.
        encoder, layer, device: A pretrained encoder, whose hidden states to use, and where it runs.
        teacher: A model that labels `unlabeled` for this one to learn from.
        adaptation: How to use `unlabeled`: `adapt`, `constraints`, `mmd_weight`, `mmd_width`,
            `mmd_kernel`, `mmd_form`, `oversample` and `plot`.
    """
    if (
        not isinstance(corpus, Corpus)
        or not isinstance(dev, Corpus | None)
        or isinstance(unlabeled, str | PathLike)
    ):
        raise CrfdmError("train takes corpora; make them with crfdm.read or crfdm.Corpus.from_sentences")
    settings = Settings(
        algorithm, epochs, c, l1, dropout, margin, seed, threads, scheduler, recall=recall_margin
    )
    trainer(algorithm)
    min_count = whole_number("min_count", min_count, 1)
    if init is not None and template is not None:
        raise CrfdmError("a model that --init goes on from keeps its own template; leave out -t")
    if teacher is not None and unlabeled is None:
        raise CrfdmError("a teacher needs text to label; give --unlabeled or --unlabeled-text")
    if device is not None and encoder is None and init is None and teacher is None:
        raise CrfdmError("--device says where an encoder runs; give --encoder too")
    earlier = None if init is None else model_of(init)
    lines = earlier.featurizer.template if earlier else template_for(corpus, template)
    pool = None if unlabeled is None else as_corpus(unlabeled)
    teacher_model = None if teacher is None else _teacher_model(teacher, device)
    options: Any = None
    if adaptation or pool is not None:
        from crfdm.tagger.adapt import adaptation_options

        options = adaptation_options(pool, has_teacher=teacher is not None, **adaptation)
    embedder = None
    if any(value is not None for value in (vectors, max_words, encoder, layer, earlier and earlier.embedder)):
        from crfdm.tagger.embedders import training_embedder

        embedder = training_embedder(
            corpus, earlier, vectors=vectors, max_words=max_words, encoder=encoder, layer=layer, device=device
        )
    if teacher_model is not None and pool is not None:
        from crfdm.tagger.adapt.teaching import taught_corpus

        corpus = taught_corpus(corpus, teacher_model, pool, options.constraints)
        pool = replace(pool, columns=pool.columns[: len(corpus.columns)])
    if embedder is not None:
        from crfdm.tagger.embedders import pretrained_settings

        settings = pretrained_settings(settings, corpus)
    corpus, pool = with_sentence_breaks(corpus), pool and with_sentence_breaks(pool)
    run = TrainingRun(
        corpus, lines, settings, dev=dev, inner=inner, min_count=min_count, init=earlier, embedder=embedder
    )
    require_chunks(run.model.codec, corpus)
    log.info(
        "training on %s, %s: %s, %s",
        counted(len(corpus), "sentence"),
        counted(corpus.token_count, "token"),
        counted(run.problem.labels, "state"),
        counted(run.model.featurizer.unary.size, "attribute"),
    )
    try:
        return Tagger(calibrated(_learn(run, pool, options), run))
    except KeyboardInterrupt:
        if run.latest is None:
            raise
        raise TrainingInterrupted(Tagger(calibrated(run.finished(run.latest), run))) from None


def template_for(corpus: Corpus, template: StrPath | Template | None) -> Template:
    """Templates and lexicons are in the corpus's encoding, unless that would garble plain ASCII."""
    encoding = corpus.layout.encoding
    return load_template(template or "ner", encoding if "U".encode(encoding) == b"U" else "utf-8")


def _teacher_model(teacher: Tagger | StrPath, device: str | None) -> ChainModel:
    return (
        model_of(teacher) if isinstance(teacher, Tagger | ChainModel) else load_model(teacher, device=device)
    )


def _learn(run: TrainingRun, pool: Corpus | None, options: Any) -> ChainModel:
    if pool is None:
        return run.finished(run.fit())
    from crfdm.tagger.adapt import adapt

    return adapt(run, pool, options)
