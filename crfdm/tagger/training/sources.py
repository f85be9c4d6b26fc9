"""The first stage of training: open and check all that the options name, before any long work."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from crfdm.base.errors import CrfdmError, warn
from crfdm.base.pictures import check_picture
from crfdm.base.progress import log
from crfdm.data.corpus import Corpus
from crfdm.data.labels.type_map import TypeMap
from crfdm.data.rules import RowRule, as_rules, split_rules
from crfdm.data.tokenization.recutting import cut_by, is_from_text, rules_for
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.io.reading import check_shared_options
from crfdm.tagger.features.template import Template
from crfdm.tagger.features.template_files import template_for, with_term_lines
from crfdm.tagger.model.chain import Embedder, TemplateModel
from crfdm.tagger.model.conforming import as_model_reads
from crfdm.tagger.training.asking.teachers import Teacher
from crfdm.tagger.training.files import TextReader, opened_model, opened_teacher, paths_in
from crfdm.tagger.training.label_sources.base import LabelSource, Setup
from crfdm.tagger.training.options import TrainOptions

if TYPE_CHECKING:
    from crfdm.data.forcing import Forced

_EMBEDDER_OPTIONS = ("vectors", "encoder", "max_words", "layer")


@dataclass(frozen=True)
class Sources(Setup):
    """All that a model learns from. `labels` has each source with its own text, or None for the pool.

    `record_rules` are None if they are to be learnt.
    """

    labels: Mapping[str, tuple[LabelSource, Corpus | None]]
    pool: Corpus | None
    dev: Corpus | None
    template: Template
    embedder: Embedder | None
    forced: "Forced | None"
    record_rules: list[RowRule] | None


def open_sources(corpus: Any, options: TrainOptions, reading: Mapping[str, Any]) -> Sources:
    """Open everything, and read any paths with these keywords of `read`."""
    if options.plot is not None and options.method != "none":
        check_picture(options.plot)
    loading = {"encoding": reading.get("encoding"), "device": options.device}
    earlier = None if options.init is None else opened_model(options.init, **loading)
    teacher = None if options.teacher is None else opened_teacher(options.teacher, **loading)
    if options.llm is not None:
        from crfdm.tagger.training.asking.llm.teacher import LanguageModel  # Other runs need not wait for it.

        teacher = LanguageModel.of(options, reading.get("encoding"))
    given = ({} if corpus is None else {"corpus": corpus}) | options.given_sources("text")
    type_map = TypeMap.of(options.map_types)
    own, dev, pool = _read_texts(given, options, TextReader(reading, earlier, type_map), teacher)
    if type_map and teacher is None:  # A teacher's types are met later.
        type_map.check()
        if type_map.has_dropped_all and earlier is None:
            raise CrfdmError("`map_types` drops every type, so there is nothing to learn; keep one")

    labelled = [*own.values(), pool] if pool and options.labels_the_pool else [*own.values()]
    if not labelled:
        raise CrfdmError("there is nothing to learn from; give labelled text, or `terms` and `unlabeled`")
    if options.incomplete and corpus is None:
        raise CrfdmError("`incomplete` is about labelled text, and there is none; leave it out")
    shares, record_rules = split_rules(as_rules(options.constraints))
    if (
        shares
        and options.adapt != "none"
        and not (pool or options.incomplete or options.given_sources("text"))
    ):
        raise CrfdmError("a share in `constraints` needs unlabelled text; give `unlabeled`")
    setup = Setup(options, earlier, teacher, shares, labelled[0].layout.encoding, type_map)
    template = _template(labelled[0], setup)
    sources = _label_sources(given | options.given_sources("pool"), setup)
    forced = earlier.forced if earlier else None
    if options.force is not None:
        from crfdm.data.forcing import read_forced

        forced = read_forced(options.force, forced, setup.encoding)

    # Weak labels are plentiful, so the longest text is then the best guide to the vectors' spread.
    has_weak_labels = any(source.weight < 1 for source in sources.values())
    guide = max(labelled, key=len) if has_weak_labels else labelled[0]
    if options.asks and guide is pool:  # Its sentences are learnt apart from their documents.
        guide = replace(guide, documents=None)
    embedder = None
    if earlier or any(getattr(options, name) is not None for name in _EMBEDDER_OPTIONS):
        from crfdm.tagger.training.embedder import training_embedder

        embedder = training_embedder(guide, options, earlier)
    if earlier is not None and earlier.embedder is not None:  # Its own may have moved, and keeps no vectors.
        from crfdm.tagger.model.embedders import with_vector_cache

        setup = replace(setup, earlier=with_vector_cache(replace(earlier, embedder=embedder)))
    labels = {name: (source, own.get(name)) for name, source in sources.items()}
    return Sources(
        **vars(setup),
        labels=labels,
        pool=pool,
        dev=dev,
        template=template,
        embedder=embedder,
        forced=forced,
        record_rules=None if options.constraints is None else record_rules,
    )


def _read_texts(
    given: Mapping[str, Any], options: TrainOptions, reader: TextReader, teacher: Teacher | None
) -> tuple[dict[str, Corpus], Corpus | None, Corpus | None]:
    """Read the sources' own texts, and then the dev text and the pool like the first of them."""
    paths = [path for text in (*given.values(), options.dev) for path in paths_in(text)]
    check_shared_options(paths, **reader.reading)
    corpus = given.get("corpus")
    like = corpus if isinstance(corpus, Corpus) else None
    own = {name: reader.labelled(text, like) for name, text in given.items()}
    earlier, first = reader.earlier, next(iter(own.values()), None)
    rules = None if first is None else _tokenizer_rules(first, options, earlier)
    own = {name: as_model_reads(text, earlier, rules) for name, text in own.items() if rules}
    first = next(iter(own.values()), None)
    dev = None if options.dev is None else as_model_reads(reader.dev(options.dev, first), earlier)
    pool = reader.unlabelled(options.unlabeled, options.unlabeled_text, first, teacher)
    return own, dev, pool and cut_by(pool, rules or _pool_rules(pool, options, earlier))


def _pool_rules(pool: Corpus, options: TrainOptions, earlier: TemplateModel | None) -> TokenizerRules:
    """A language model marks spans of the text, so its student cuts as finely as any model of spans."""
    if options.llm is None or earlier is not None or not is_from_text(pool):
        return _tokenizer_rules(pool, options, earlier)
    name = options.tokenizer
    rules = replace(TokenizerRules.atoms() if name is None else TokenizerRules.named(name), sees_gaps=True)
    return rules.unsplit() if options.no_split else rules


def _tokenizer_rules(text: Corpus, options: TrainOptions, earlier: TemplateModel | None) -> TokenizerRules:
    if earlier is None:
        return rules_for(text, options.tokenizer, no_split=options.no_split)
    if options.tokenizer is not None:
        raise CrfdmError("`init` keeps the model's own way of cutting text; leave out `tokenizer`")
    return earlier.tokenizer_rules.unsplit() if options.no_split else earlier.tokenizer_rules


def _label_sources(given: Mapping[str, Any], setup: Setup) -> dict[str, LabelSource]:
    kinds = {name: import_module(f"crfdm.tagger.training.label_sources.{name}").Source for name in given}
    return {name: kind(given[name], setup) for name, kind in kinds.items() if kind.is_used(setup.options)}


def _template(text: Corpus, setup: Setup) -> Template:
    """Return the earlier model's template, or else that of the options, with any terms as features."""
    options, earlier = setup.options, setup.earlier
    if earlier is not None:
        if earlier.codec.scheme and options.inner not in (TrainOptions.inner, earlier.codec.inner):
            warn(f"`init` keeps the model's inner scheme, {earlier.codec.inner}, so `inner` has no effect")
        return earlier.featurizer.template
    template = template_for(text, options.template)
    if options.terms is None or options.has_pool:
        return template
    from crfdm.data.terms import read_terms

    terms = read_terms(options.terms, setup.encoding)
    log.info("with no unlabelled text, the terms become features")
    from crfdm.tagger.training.label_sources.terms import matches

    matches(terms, text)
    return with_term_lines(template, terms)
