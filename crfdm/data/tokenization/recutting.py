"""A corpus in a model's own tokens, with its labels carried over.

Reading ends a token wherever a gold span does, and a column file has tokens of its own. A model must learn
from neither, but from tokens such as it will be given when it tags.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.errors import warn
from crfdm.base.progress import log
from crfdm.data.assembling import tokenize_documents
from crfdm.data.corpus import AFTER_SPACE, Column, Corpus, Spacing
from crfdm.data.documents import Documents
from crfdm.data.labels.conversion import convert_labels
from crfdm.data.labels.layers import iob2_tags, parted, scheme_of, spans_by_layer
from crfdm.data.labels.schemes import IOB2, UNKNOWN, Scheme, known_tokens
from crfdm.data.spans import Span
from crfdm.data.tokenization.characters import JOINER, TAIL, kinds_of
from crfdm.data.tokenization.from_spans import rules_for_spans, span_places, token_places
from crfdm.data.tokenization.from_tokens import rules_for_tokens
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.spacing import gaps_of, spelt_out
from crfdm.data.tokenization.tokenizer import Tokenizer

# No model has this type, so a span that is given it counts as missed.
_OUT_OF_REACH = "\ufffd"
_TELLING_SHARE = 0.005


def rules_for(corpus: Corpus, name: str | None = None, *, no_split: bool = False) -> TokenizerRules:
    """Return how a model of this corpus should cut text. `name` is the option `tokenizer`."""
    learn = rules_for_spans if _has_spans_of_text(corpus) else rules_for_tokens
    rules = learn(corpus, name)
    return rules.unsplit() if no_split else rules


def cut_by(corpus: Corpus, rules: TokenizerRules) -> Corpus:
    """Return a corpus to learn from. An entity that ends inside one of the new tokens takes all of it."""
    if not corpus.layers and is_cut_by(corpus, rules):
        return corpus
    if not is_from_text(corpus):
        if not rules.sees_gaps:
            unknown = Spacing(np.full(corpus.token_count, AFTER_SPACE, np.uint8))
            return replace(corpus, spacing=(corpus.spacing or unknown)._replace(rules=rules))
        fine, firsts = refined(corpus, rules)
        return _with_labels_of(corpus, fine, np.repeat(np.arange(corpus.token_count), np.diff(firsts)))
    fresh = _unsteered(corpus, rules)
    if not corpus.layers:
        return fresh
    firsts = _text_starts(corpus)
    (old_starts, old_ends), (starts, ends) = token_places(corpus, firsts), token_places(fresh, firsts)
    _say_what_is_out_of_reach(corpus, firsts, starts, ends)
    first = old_ends.searchsorted(starts, "right").clip(max=corpus.token_count - 1)
    return _with_labels_of(corpus, fresh, first, np.maximum(old_starts.searchsorted(ends) - 1, first))


def ends_inside_words(corpus: Corpus) -> bool:
    """Whether the corpus has a text, and reading had to cut its words for more than a few of its spans."""
    if corpus.spacing is None or not _has_spans_of_text(corpus):
        return False
    cuts = corpus.token_count - _unsteered(corpus, corpus.spacing.rules or TokenizerRules()).token_count
    return cuts > _TELLING_SHARE * sum(map(len, spans_by_layer(corpus)))


def is_cut_by(corpus: Corpus, rules: TokenizerRules) -> bool:
    return corpus.spacing is not None and bool(corpus.spacing.rules == rules)


def is_from_text(corpus: Corpus) -> bool:
    """Whether a tokeniser made the corpus, which still has its text and nothing but tokens."""
    has_text = corpus.documents is not None and corpus.documents.has_text
    return has_text and corpus.spacing is not None and len(corpus.columns) == 1


def refined(corpus: Corpus, rules: TokenizerRules) -> tuple[Corpus, Indices]:
    """Cut given tokens further. Return the sentences with no labels, and where each token's parts start."""
    text, starts = spelt_out(_all_visible(corpus.columns[0]), gaps_of(corpus, rules.apart))
    text.cut_at(starts)
    tokens = Tokenizer(replace(rules, expression="")).tokens_of(text)
    firsts = np.append(tokens.starts.searchsorted(starts), len(tokens.starts))
    origins, documents = np.repeat(np.arange(corpus.token_count), np.diff(firsts)), corpus.documents
    if documents is not None:
        bare = [document._replace(text=None, spans=()) for document in documents]
        documents = Documents(bare, firsts[documents.bounds])
    fine = Corpus(
        (tokens.words, *(column.take(origins) for column in corpus.columns[1:])),
        firsts[corpus.offsets],
        layout=corpus.layout,
        lines=None if corpus.lines is None else corpus.lines[origins],
        sources=tuple((int(firsts[first]), name) for first, name in corpus.sources),
        documents=documents,
        spacing=Spacing(tokens.gaps, rules),
    )
    return fine, firsts


def as_scored(corpus: Corpus, rules: TokenizerRules) -> Corpus:
    """Return a corpus to be scored. An entity that the new tokens or sentences cut is never right."""
    scheme = scheme_of(corpus.layers, corpus.offsets) if len(corpus.layers) == 1 else None
    if scheme is None or not is_from_text(corpus):
        return cut_by(corpus, rules) if rules.sees_gaps else corpus
    fresh, firsts = _unsteered(corpus, rules), _text_starts(corpus)
    (old_starts, old_ends), (starts, ends) = token_places(corpus, firsts), token_places(fresh, firsts)
    spans = []
    for first, after, label in spans_by_layer(corpus)[0]:
        start, end = old_starts[first], old_ends[after - 1]
        low, high = int(ends.searchsorted(start, "right")), int(starts.searchsorted(end))
        if low < high:
            sentence_end = int(fresh.offsets[fresh.offsets.searchsorted(low, "right")])
            fits = high <= sentence_end and (starts[low], ends[high - 1]) == (start, end)
            spans.append(Span(low, high, label) if fits else Span(low, low + 1, _OUT_OF_REACH))
    known = known_tokens(corpus.required_labels(), scheme)[old_starts.searchsorted(starts, "right") - 1]
    return fresh.with_layers([iob2_tags(parted(spans)[0], Column([UNKNOWN, "O"], known.astype(np.int32)))])


def _has_spans_of_text(corpus: Corpus) -> bool:
    return (
        is_from_text(corpus) and bool(corpus.layers) and scheme_of(corpus.layers, corpus.offsets) is not None
    )


def _unsteered(corpus: Corpus, rules: TokenizerRules) -> Corpus:
    fresh = tokenize_documents(corpus.required_documents().items, Tokenizer(rules))
    return replace(fresh, layout=corpus.layout, sources=fresh.sources or corpus.sources[:1])


def _text_starts(corpus: Corpus) -> Indices:
    return offsets_of([len(document.text or "") + 1 for document in corpus.required_documents()])


def _all_visible(words: Column) -> Column:
    """Give a stand-in for each word that would make no token."""
    lengths = np.fromiter(map(len, words.values), np.int64, len(words.values))
    homes = np.repeat(np.arange(len(lengths)), lengths)
    kinds = kinds_of("".join(words.values))
    is_visible = np.bincount(homes, (kinds > TAIL) & (kinds != JOINER), len(lengths)) > 0
    return words if is_visible.all() else words.with_label(~is_visible[words.ids], "\ufffd")


def _say_what_is_out_of_reach(corpus: Corpus, firsts: Indices, starts: Indices, ends: Indices) -> None:
    span_starts, span_ends = span_places(corpus, firsts)
    (missed,) = np.nonzero(~(np.isin(span_starts, starts) & np.isin(span_ends, ends)))
    if not len(missed):
        return
    start, end, documents = span_starts[missed[0]], span_ends[missed[0]], corpus.required_documents()
    home = int(firsts.searchsorted(start, "right")) - 1
    document = documents[home]
    message = (
        f"{len(missed):,} of the {len(span_starts):,} spans cannot be found exactly, since no token ends "
        f"where they do, as in {(document.text or '')[start - firsts[home] : end - firsts[home]]!r:.60}"
    )
    if len(missed) > _TELLING_SHARE * len(span_starts):
        remedy = "if their offsets are right, a new model can find them with `tokenizer='characters'`"
        warn(f"{message}; {remedy}", document.path, document.line)
    else:
        log.info("%s", message)


def _with_labels_of(old: Corpus, new: Corpus, first: Indices, last: Indices | None = None) -> Corpus:
    """Label each new token as the first old one that it overlaps, or as the last if the first is outside."""
    scheme = scheme_of(old.layers, old.offsets) if old.layers else None
    if scheme is None:
        return new.with_layers([layer.take(first) for layer in old.layers])
    usual = scheme if scheme.name == IOB2.name else IOB2
    layers, is_inside = [], np.zeros(new.token_count + 1, bool)
    for layer in old.layers:
        tags = layer if usual is scheme else convert_labels(layer, old.offsets, scheme, usual)
        begun, continued = (tags.respelt(partial(_in_role, role=role, scheme=usual)) for role in "BI")
        origins = first if last is None else np.where(begun.differs(continued)[first], first, last)
        entities = np.cumsum(~tags.differs(begun) & tags.differs(continued))[origins]
        goes_on = (entities == np.roll(entities, 1)) & (np.arange(len(origins)) > 0)
        layers.append(begun.take(origins).overlaid(goes_on, continued.take(origins)).compact())
        is_inside[:-1] |= goes_on & begun.differs(continued)[origins]
    offsets = new.offsets[~is_inside[new.offsets]] if last is not None else new.offsets
    layers = layers if usual is scheme else [convert_labels(one, offsets, usual, scheme) for one in layers]
    return replace(new, offsets=offsets).with_layers(layers)


def _in_role(tag: str, role: str, scheme: Scheme) -> str:
    parsed = [(one, *scheme.parse(one)) for one in scheme.alternatives(tag)]
    options = (one if own == "O" else scheme.label(role, kind) for one, own, kind in parsed)
    return "|".join(dict.fromkeys(options)) or tag
