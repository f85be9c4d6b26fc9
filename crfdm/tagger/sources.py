"""The first stage of training: open and check all that the options name, before any long work."""

from os import PathLike
from typing import NamedTuple

from crfdm.base.errors import CrfdmError
from crfdm.base.pictures import check_picture
from crfdm.data.corpus import Corpus, as_corpus
from crfdm.data.rules import Rule, as_rules
from crfdm.tagger.embedders import training_embedder
from crfdm.tagger.features.template import Template
from crfdm.tagger.features.template_files import template_for
from crfdm.tagger.model import Embedder, TemplateModel
from crfdm.tagger.options import TrainOptions
from crfdm.tagger.run import require_tokens
from crfdm.tagger.tagger import chain_of


class Sources(NamedTuple):
    """What a model learns from, besides its labelled corpus. `pool` is the unlabelled text."""

    template: Template
    earlier: TemplateModel | None
    embedder: Embedder | None
    teacher: TemplateModel | None
    pool: Corpus | None
    rules: list[Rule]


def open_sources(corpus: Corpus, options: TrainOptions) -> Sources:
    are_corpora = isinstance(corpus, Corpus) and isinstance(options.dev, Corpus | None)
    if not are_corpora or isinstance(options.unlabeled, str | PathLike):
        raise CrfdmError("train takes corpora; make them with crfdm.read or crfdm.Corpus.from_sentences")
    earlier = None if options.init is None else chain_of(options.init)
    template = earlier.featurizer.template if earlier else template_for(corpus, options.template)
    teacher = None if options.teacher is None else chain_of(options.teacher, device=options.device)
    pool, rules = (
        None if options.unlabeled is None else as_corpus(options.unlabeled),
        as_rules(options.constraints),
    )
    if pool is not None and pool.token_count == 0:
        raise CrfdmError("the unlabelled text is empty", pool.place(0)[0])
    if options.plot is not None and options.method != "none":
        check_picture(options.plot)
    embedder = training_embedder(require_tokens(corpus, "train"), options, earlier)
    return Sources(template, earlier, embedder, teacher, pool, rules)
