"""A list of terms labels raw text, and says what it matched, so that a bad entry is easy to find."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crfdm.base.errors import CrfdmError, warn
from crfdm.base.progress import log
from crfdm.base.wording import counted
from crfdm.data.assembling import tokenize_documents
from crfdm.data.corpus import Column, Corpus
from crfdm.data.labels.layers import iob2_tags, longest_first, parted, spans_in
from crfdm.data.labels.schemes import IOB2
from crfdm.data.matches import in_tokens
from crfdm.data.spans import Span
from crfdm.data.terms import Terms, TermSources, read_terms
from crfdm.data.tokenization.from_tokens import rules_for_tokens
from crfdm.data.tokenization.tokenizer import Tokenizer
from crfdm.tagger.training.label_sources.base import WEAK_WEIGHT, LabelSource, Setup
from crfdm.tagger.training.label_sources.teacher import taught
from crfdm.tagger.training.options import TrainOptions
from crfdm.tagger.training.semi.weak.repeats import Repeats
from crfdm.tagger.training.training_data import LabelledText

_SHOWN = 10


class Source(LabelSource):
    """The terms' matches in the pool. Names in real labels count as terms, and all win over a teacher."""

    weight = WEAK_WEIGHT

    def __init__(self, given: TermSources, setup: Setup) -> None:
        self._terms = read_terms(given, setup.encoding)

    @classmethod
    def is_used(cls, options: TrainOptions) -> bool:
        return options.has_pool  # Otherwise they are features.

    def labelled(self, text: Corpus, before: Sequence[LabelledText], setup: Setup) -> LabelledText:
        text = self._cut(text) if setup.options.unlabeled_text else text
        has_teacher = setup.teacher is not None and not setup.options.asks
        entities = _entities(taught(text, before, setup, ())) if has_teacher else []
        found = matches(self._terms, text)
        sought = frozenset(kind for span in found for kind in span.label.split("|"))
        for real in before:
            if real.weight == 1 and real.scheme is not None:
                names = Terms(
                    entry for entry in Repeats.of(real.corpus, real.scheme).names() if entry[1] in sought
                )
                found = longest_first([*names.spans(text), *found])
        outside = Column(["O"], np.zeros(text.token_count, np.int32))
        text = text.with_layers([iob2_tags(parted([*found, *entities])[0], outside)])
        return LabelledText("the text that the terms label", text, IOB2, self.weight, sought, is_matched=True)

    def _cut(self, pool: Corpus) -> Corpus:
        """Tokenise plain text again, so that every match is whole tokens of one sentence."""
        documents = pool.required_documents()
        if not documents.has_text:
            return pool
        found = self._terms.find([document.text or "" for document in documents])
        if len(in_tokens(pool, found, exactly=True)) == sum(map(len, found)):
            return pool
        tokenizer = Tokenizer(rules_for_tokens(pool))
        return replace(tokenize_documents(documents.items, tokenizer, found), layout=pool.layout)


def _entities(text: LabelledText) -> list[Span]:
    if text.scheme is None:
        raise CrfdmError("terms are entities, but the teacher gives plain classes; leave out one of them")
    return spans_in(text.corpus, text.scheme)[0]


def matches(terms: Terms, pool: Corpus) -> list[Span]:
    """A term with two types is a choice between them, which its context settles."""
    spans, words = terms.spans(pool), pool.columns[0].strings()
    if not spans:
        raise CrfdmError(
            f"none of the {counted(len(terms.entries), 'term')} occurs in the text, so there is "
            "nothing to learn; give more text or more terms",
            pool.place(0)[0],
        )
    counts = Counter((" ".join(words[start:end]).lower(), label) for start, end, label in spans)
    log.info(
        "%s of %s, in %s; the most frequent are %s",
        counted(len(spans), "match", "matches"),
        counted(len(terms.entries), "term"),
        counted(len(pool), "sentence"),
        _listed(counts),
    )
    if twofold := Counter({entry: count for entry, count in counts.items() if "|" in entry[1]}):
        log.info("matched with more than one type, so the context decides: %s", _listed(twofold))
    if unmatched := set(terms.types) - {kind for _, label in counts for kind in label.split("|")}:
        warn(f"no term of type {', '.join(sorted(unmatched)[:_SHOWN])} occurs in the text, so none is learnt")
    return spans


def _listed(counts: Counter[tuple[str, str]]) -> str:
    shown = (f"{term!r:.40} ({kind}, {count:,})" for (term, kind), count in counts.most_common(_SHOWN))
    return ", ".join(shown) + (", …" if len(counts) > _SHOWN else "")
