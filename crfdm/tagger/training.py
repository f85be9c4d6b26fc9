"""`train`: from a labelled corpus, and perhaps unlabelled text or a pretrained model, to a tagger."""

from dataclasses import replace

from crfdm.base.options import with_keywords_of
from crfdm.base.progress import log
from crfdm.base.wording import counted
from crfdm.data.breaking import with_sentence_breaks
from crfdm.data.corpus import Corpus
from crfdm.tagger import adapt
from crfdm.tagger.calibration import calibrated
from crfdm.tagger.monitor import Monitor
from crfdm.tagger.options import TrainOptions
from crfdm.tagger.run import Fitted, TrainingRun, pruned, require_chunks
from crfdm.tagger.sources import Sources, open_sources
from crfdm.tagger.tagger import Tagger


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C during `train`. `tagger` is the model after the last finished epoch."""

    def __init__(self, tagger: Tagger) -> None:
        super().__init__()
        self.tagger = tagger


@with_keywords_of(TrainOptions)
def train(corpus: Corpus, options: TrainOptions) -> Tagger:
    """Train a tagger on a corpus from `read` or `Corpus.from_sentences`.

    An option that is left out follows the algorithm and the size of the corpus.
    """
    sources = open_sources(corpus, options)
    corpus, pool = _texts(corpus, sources, options)
    run = _featurised(corpus, pool, sources, options)
    monitor = Monitor(run)
    try:
        fitted = monitor.fit(run.trainer, run.problem)
        if pool is not None:
            fitted = adapt.adapted(run, fitted, pool, sources.rules, monitor)
        return _finished(run, fitted)
    except KeyboardInterrupt:
        if monitor.latest is None:
            raise
        raise TrainingInterrupted(_finished(run, Fitted(monitor.latest.weights, {}))) from None


def _texts(corpus: Corpus, sources: Sources, options: TrainOptions) -> tuple[Corpus, Corpus | None]:
    """The labelled text, with all that a teacher has labelled, and any text to adapt to."""
    pool = sources.pool
    if sources.teacher is not None and pool is not None:
        corpus = adapt.taught_corpus(corpus, sources.teacher, pool, sources.rules)
        pool = replace(pool, columns=pool.columns[: len(corpus.columns)])
    is_adapting = options.method != "none"
    return with_sentence_breaks(corpus), with_sentence_breaks(pool) if pool and is_adapting else None


def _featurised(corpus: Corpus, pool: Corpus | None, sources: Sources, options: TrainOptions) -> TrainingRun:
    run = TrainingRun.of(corpus, sources.template, options, sources.earlier, sources.embedder)
    require_chunks(run.model.codec, corpus)
    log.info(
        "training on %s, %s: %s, %s",
        counted(len(corpus), "sentence"),
        counted(corpus.token_count, "token"),
        counted(run.problem.labels, "state"),
        counted(run.model.featurizer.unary.size, "attribute"),
    )
    return run if pool is None else adapt.ready_to_adapt(run, pool, sources.rules)


def _finished(run: TrainingRun, fitted: Fitted) -> Tagger:
    return Tagger(pruned(calibrated(run.trained(fitted), run)))
