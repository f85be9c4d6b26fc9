"""`train`: from labels of any kind, and perhaps unlabelled text or a pretrained model, to a tagger."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import Any

from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.options import with_keywords_of
from crfdm.base.progress import log
from crfdm.base.threads import meanwhile
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus
from crfdm.data.tokenization.long_sentences import with_sentence_breaks
from crfdm.jit.ahead import expect
from crfdm.tagger.features.featurizer import TemplateFeaturizer
from crfdm.tagger.model.chain import Nesting, TemplateModel
from crfdm.tagger.model.concealing import Concealment
from crfdm.tagger.tagger import Tagger, chain_of
from crfdm.tagger.training.calibration import calibrated
from crfdm.tagger.training.gathering import gathered, labelled_texts
from crfdm.tagger.training.monitor import Monitor, held_out_f1
from crfdm.tagger.training.options import TrainOptions
from crfdm.tagger.training.records import records_of, with_better_rules, with_records
from crfdm.tagger.training.run import Fitted, HeldOut, TrainingRun, require_chunks, with_profile
from crfdm.tagger.training.second_pass import (
    with_better_pass,
    with_inherited_pass,
    with_pass_learnt_on,
    with_second_pass,
)
from crfdm.tagger.training.self_check import warn_if_poor_fit
from crfdm.tagger.training.sources import Sources, open_sources
from crfdm.tagger.training.training_data import TrainingData

# Some found labels are wrong, and a model that cannot rely on any one feature learns fewer of those.
_DROPOUT_WITH_FOUND_LABELS = 0.3


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C during `train`. `tagger` is the model after the last finished epoch."""

    def __init__(self, tagger: Tagger) -> None:
        super().__init__()
        self.tagger = tagger


@with_keywords_of(TrainOptions)
def train(corpus: Corpus | StrPath | Sequence[StrPath] | None, options: TrainOptions) -> Tagger:
    """Train a tagger on a corpus from `read` or `Corpus.from_sentences`, or on the files at some paths.

    With `terms`, `teacher`, `llm` or `weak`, the corpus may be left out. Any text or model may be a path.
    An option that is left out follows the algorithm and the size of the corpus.
    """
    return train_on(corpus, options, {})


def train_on(corpus: Any, options: TrainOptions, reading: Mapping[str, Any]) -> Tagger:
    """Train as `train` does, but read any paths with these keywords of `read`."""
    expect("train", "tag", "nbest")
    sources = open_sources(corpus, options, reading)
    is_layered = any(text and text.further_layers for _, text in sources.labels.values())
    if is_layered or (sources.earlier and sources.earlier.nesting):
        return Tagger(_nested_model(sources))
    return Tagger(_chain(sources))


def _chain(sources: Sources) -> TemplateModel:
    corpora = _texts_learnt(sources)
    sources = _in_sequences(sources)
    texts, pool, options = labelled_texts(sources), sources.pool, sources.options
    record, in_documents = dict[str, Any](), None
    if options.asks:
        from crfdm.tagger.training.asking.loop import asked  # Other runs need not wait for it.

        texts, in_documents, pool, record = asked(texts, sources)
    training_data = gathered(texts, sources)
    if pool is not None and options.labels_the_pool:
        pool = replace(pool, columns=pool.columns[: len(training_data.corpus.columns)])
    model = _learnt(
        training_data,
        replace(sources, pool=None if options.method == "none" else pool),
        in_documents,
        corpora,
    )
    if "corpus" in sources.labels:
        warn_if_poor_fit(model, training_data.texts[0].corpus, options)
    return replace(model, record=model.record | record)


def _texts_learnt(sources: Sources) -> list[Corpus]:
    uses_pool = sources.options.labels_the_pool or sources.options.method != "none"
    texts = [*(text for _, text in sources.labels.values()), sources.pool if uses_pool else None]
    return [text for text in texts if text is not None]


def _learnt(
    given: TrainingData, sources: Sources, in_documents: TrainingData | None, texts: Sequence[Corpus]
) -> TemplateModel:
    earlier, training_data = sources.earlier, given
    if given.sought or sources.options.incomplete:
        from crfdm.tagger.training.semi.weak.completion import completed

        training_data = completed(given, sources)
    defaults = {} if training_data is given else {"dropout": _DROPOUT_WITH_FOUND_LABELS}
    run = _featurised(training_data, sources, **defaults)
    monitor = Monitor(run, earlier, training_data.never_marked(run.model.codec))
    with _concealing(run.model.featurizer, texts, sources) as concealment:
        try:
            fitted = monitor.fit(run.trainer, run.problem)
            if in_documents is not None and not given.sought:
                run = with_pass_learnt_on(run, in_documents)
            else:
                run = with_inherited_pass(run, earlier) if earlier else with_second_pass(run)
            is_gold = (
                training_data is given and list(sources.labels) == ["corpus"] and not sources.options.asks
            )
            records = records_of(run, sources.record_rules, earlier, is_gold=is_gold)
            # A student gains more from a second pass than from self-training, and loses by having both.
            is_enough = sources.options.adapts_if_useful and run.model.context is not None
            if sources.pool is not None and not is_enough:
                from crfdm.tagger.training.semi.adapt.methods import adapted

                run, fitted = adapted(run, fitted, sources.pool, sources.rules, monitor)
            return _finished(with_records(run, records), fitted, concealment)
        except KeyboardInterrupt:
            if monitor.latest is None:
                raise
            latest = Fitted(run.kept(monitor.latest.result), {})
            raise TrainingInterrupted(Tagger(_finished(run, latest, concealment))) from None


@contextmanager
def _concealing(
    first: TemplateFeaturizer, texts: Sequence[Corpus], sources: Sources
) -> Iterator[Callable[[TemplateFeaturizer], Concealment]]:
    """Find what the model may keep while it trains, unless adapting will give it more attributes."""
    of = partial(Concealment.of, texts=texts, names=sources.options.names, earlier=sources.earlier)
    with meanwhile(partial(of, first), sources.options.threads if sources.pool is None else 1) as ahead:
        yield lambda last: ahead() if last is first else of(last)


def _nested_model(sources: Sources) -> TemplateModel:
    """Train a chain for each flat view of the entities. Each goes on from its own in an earlier model."""
    options = sources.options
    for name in (*options.given_sources(), "constraints", "incomplete", "force"):
        if getattr(options, name):
            raise CrfdmError(f"nested entities cannot be learnt with `{name}`; train on one layer")
    if options.has_teacher:
        raise CrfdmError("nested entities cannot be learnt from a teacher; train on one layer")
    source, corpus = sources.labels["corpus"]
    assert corpus is not None
    known = sources.earlier.nesting if sources.earlier else None
    earlier = [sources.earlier and replace(sources.earlier, nesting=None), *(known.chains if known else ())]
    from crfdm.tagger.training.nesting import arrangement_of, flat_views

    views = flat_views(corpus)
    views = views if len(views) >= len(earlier) else flat_views(corpus, len(earlier))
    devs = [None] * len(views) if sources.dev is None else flat_views(sources.dev, len(views))
    is_narrower = known is not None and len(corpus.layers) < len(known.arrangement.types)
    arrangement = known.arrangement if known and is_narrower else arrangement_of(corpus)
    chains: list[TemplateModel] = []

    def nested(first: TemplateModel, *others: TemplateModel) -> TemplateModel:
        return replace(first, nesting=Nesting(others, arrangement))

    for view, dev, start in zip_longest(views, devs, earlier):
        # An embedder keeps the scores of one chain's weights, so each chain has its own.
        embedder = copy(chains[0].embedder) if chains else sources.embedder
        own = replace(sources, labels={"corpus": (source, view)}, dev=dev, earlier=start, embedder=embedder)
        try:
            chains.append(_chain(own))
        except KeyboardInterrupt as stop:
            chains += [chain_of(stop.tagger)] if isinstance(stop, TrainingInterrupted) else []
            raise (TrainingInterrupted(Tagger(nested(*chains))) if chains else stop) from None
    return nested(*chains)


def _in_sequences(sources: Sources) -> Sources:
    """Cut the long sentences of every text that is learnt from, unless the model is to split none."""
    earlier = sources.earlier
    if sources.options.no_split or (earlier and not earlier.tokenizer_rules.splits_sentences):
        return sources
    labels = {
        name: (source, text and with_sentence_breaks(text)) for name, (source, text) in sources.labels.items()
    }
    return replace(sources, labels=labels, pool=sources.pool and with_sentence_breaks(sources.pool))


def _featurised(training_data: TrainingData, sources: Sources, **defaults: float) -> TrainingRun:
    corpus = training_data.corpus
    run = TrainingRun.of(
        corpus, sources.template, sources.options, sources.earlier, sources.embedder, sources.dev, **defaults
    )
    require_chunks(run.model.codec, corpus)
    log.info(
        "training on %s, %s: %s, %s",
        counted(len(corpus), "sentence"),
        counted(corpus.token_count, "token"),
        counted(run.problem.labels, "state"),
        counted(run.model.featurizer.unary.size, "attribute"),
    )
    record: dict[str, Any] = {"sources": _kinds_of_source(sources)}
    if sources.earlier:
        from crfdm.tagger.training.warm_start import tokens_behind

        record["earlier_tokens"] = tokens_behind(sources.earlier)
    records = run.model.records.with_rules(sources.record_rules or (), run.model.codec)
    model = replace(run.model, forced=sources.forced, record=record, records=records)
    run = replace(run, problem=training_data.posed(run.problem, model.codec), model=model)
    if sources.pool is None:
        return run
    from crfdm.tagger.training.semi.adapt.methods import ready_to_adapt

    return ready_to_adapt(run, sources.pool, sources.rules)


def _kinds_of_source(sources: Sources) -> list[str]:
    """Name what a model learns from, by the keywords of `train`. An earlier model hands on its own."""
    options, earlier = sources.options, sources.earlier
    kinds = {*sources.labels, *options.given_sources(), *(["llm"] if options.llm else [])}
    kinds |= {"unlabeled"} if sources.pool is not None or options.labels_the_pool else set()
    return sorted(kinds | ({"init", *earlier.record.get("sources", ())} if earlier else set()))


def _finished(
    run: TrainingRun, fitted: Fitted, concealment: Callable[[TemplateFeaturizer], Concealment]
) -> TemplateModel:
    model = run.trained(fitted)
    if run.dev is not None and model.records.rules:
        model = with_better_rules(model, run.dev, may_drop=run.options.constraints is None)
    if run.dev is not None and model.bias is not None:
        score = held_out_f1(replace(model, context=None), run.dev)
        model = replace(model, record=model.record | {"dev_f1": score})
        log.info("with the bias for the unlabelled text: dev F1 %.2f", 100 * score)
    if run.dev is not None and model.context is not None:
        model = with_better_pass(model, run.dev)
    model = calibrated(model, run)
    with meanwhile(partial(concealment(model.featurizer).applied, model), run.options.threads) as concealed:
        profiles = with_profile(model, run).profiles
        model = replace(concealed(), profiles=profiles)
    if run.dev is None or "dev_f1" not in model.record:
        return model
    # Rare numbers have been dropped, and the record is of the model as it now is.
    text, features = run.dev
    batch = model.featurizer.encode(text)._replace(dense=features.batch.dense)
    score = held_out_f1(model, HeldOut(text, features._replace(batch=batch)))
    return replace(model, record=model.record | {"dev_f1": score})
