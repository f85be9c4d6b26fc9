"""Which labels of a corpus are most likely wrong.

A correction comes from a model that did not see the sentence, or from other mentions of the same words.

    doubt = log(p(suggested) / p(given)) + AGREEMENT · log((n(suggested) + PRIOR) / (n(given) + PRIOR)) + lean

p is that model's probability, and n counts the other mentions that are labelled in this way. The lean is
against removing entities, since a model overlooks a new name far more often than an annotator invents one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import log
from typing import NamedTuple

import numpy as np

from crfdm.base.errors import CrfdmError, StrPath
from crfdm.data.corpus import Column, Corpus
from crfdm.data.labels.layers import by_run, spans_by_layer
from crfdm.data.labels.schemes import UNKNOWN, with_neighbours
from crfdm.data.spans import Span
from crfdm.data.splits import Folds
from crfdm.data.tokenization.long_sentences import with_sentence_breaks
from crfdm.data.tokenization.recutting import cut_by, ends_inside_words, rules_for
from crfdm.evaluation.alignment import align
from crfdm.evaluation.findings import TWO_WAYS, Finding
from crfdm.evaluation.mentions import Marking, Mentions, Phrase, shifted
from crfdm.evaluation.mistakes import (
    MISSED,
    SPURIOUS,
    WRONG_BOUNDARY,
    WRONG_TYPE,
    Mistake,
    find_mistakes,
    mistake_of,
)
from crfdm.evaluation.words import Words
from crfdm.tagger.tagger import Tagger
from crfdm.tagger.training.nesting import flat_views
from crfdm.tagger.training.stages import train

# Chosen on labels that were spoilt at random.
_AGREEMENT = 3
_PRIOR = 0.2
_LEAN = {MISSED: 0, WRONG_TYPE: -1, WRONG_BOUNDARY: -3, SPURIOUS: -5}
_FOLDS = 5
_LEAST_PROBABILITY = 1e-4
_TOKENS_AT_ONCE = 5_000


class _Correction(NamedTuple):
    """The corpus is on trial, so in `change` the suggestion is gold and the corpus's labels are predicted.

    `swap` has the words with their given and suggested markings, unless context decides between those.
    """

    doubt: float
    kind: str
    change: Mistake
    as_given: int
    as_suggested: int
    swap: tuple[Phrase, Marking, Marking] | None


def audit(
    corpus: Corpus,
    *,
    template: StrPath | None = None,
    vectors: StrPath | None = None,
    seed: int = 0,
) -> list[Finding]:
    """The labels of a corpus that are most likely wrong, each as a `Finding`, the most doubtful first.

    The sentences are dealt into five folds, and each is judged by a model trained on the other four.

    Args:
        template, vectors, seed: As for `train`.
    """
    if not isinstance(corpus, Corpus):
        raise CrfdmError("audit takes a corpus; make it with crfdm.read or crfdm.Corpus.from_sentences")
    corpus.required_labels()
    if ends_inside_words(corpus):  # The tokens that were read would give the labels away.
        corpus = cut_by(corpus, rules_for(corpus))
    learn = partial(train, template=template, vectors=vectors, seed=seed)
    bare = replace(corpus, documents=None)
    corrections = [
        correction
        for view in (flat_views(bare) if corpus.further_layers else [bare])
        for correction in _View(with_sentence_breaks(view)).corrections(learn)
    ]
    marked = {span for layer in spans_by_layer(corpus) for span in layer}
    if corpus.further_layers:  # What one chain suggests may already stand in another layer.
        corrections = [one for one in corrections if marked.isdisjoint(one.change.gold)]
    spans = by_run(marked, corpus.offsets)
    finding = partial(_finding, corpus=corpus, words=Words.of(corpus), tokens=corpus.tokens, spans=spans)
    return [
        replace(finding(first), kind=TWO_WAYS, conflicts=list(map(finding, rest))) if rest else finding(first)
        for first, *rest in _by_conflict(list(_strongest(corrections)))
    ]


class _View:
    """One layer of labels, encoded in IOBES, so that the tags of some tokens settle their chunks."""

    def __init__(self, corpus: Corpus) -> None:
        labels, offsets = corpus.required_labels(), corpus.offsets
        own = align(labels, labels, offsets)
        self._has_chunks = own.scheme is not None
        unknown = ~own.scored
        if self._has_chunks:
            unknown = with_neighbours(unknown, offsets)
        self._chunks = [Span(start, end, own.types[kind]) for start, end, kind in own.gold]
        self._folds = _folds(corpus, self._chunks)
        # A chunk that touches an unknown label is not judged, so none of its tokens is known.
        for start, end, _ in set(spans_by_layer(corpus)[0]).difference(self._chunks):
            unknown[start:end] = True
        self._known = (~unknown).tolist()
        tags = self._tags(self._chunks, 0, corpus.token_count)
        encoded = Column.of(tag if known else UNKNOWN for tag, known in zip(tags, self._known, strict=True))
        self._corpus = corpus.with_layers([encoded])
        self._words = corpus.columns[0].strings()

    def corrections(self, learn: Callable[[Corpus], Tagger]) -> Iterator[_Correction]:
        offsets = self._corpus.offsets
        predicted, marginals = _held_out(self._corpus, self._folds, learn)
        differences = find_mistakes(align(self._corpus.required_labels(), predicted, offsets))
        mistakes = [mistake_of(one.predicted, one.gold, offsets) for one in differences]
        places = [*(span[:2] for span in self._chunks), *((one.start, one.after) for one in mistakes)]
        phrases = (tuple(self._words[start:end]) for start, end in places)
        mentions = Mentions(phrases, self._words, offsets.tolist(), self._chunks, self._known)

        def chance(spans: Sequence[Span], start: int, end: int) -> float:
            """Estimate the probability of these spans by that of their least probable tag."""
            tags = enumerate(self._tags(spans, start, end), start)
            return _LEAST_PROBABILITY + min(marginals[token].get(tag, 0) for token, tag in tags)

        def weighed(kind: str, change: Mistake, start: int, end: int) -> _Correction:
            phrase = tuple(self._words[start:end])
            given, suggested = shifted(change.predicted, -start), shifted(change.gold, -start)
            same, other = max(mentions.markings[phrase][given] - 1, 0), mentions.markings[phrase][suggested]
            odds = log(chance(change.gold, start, end) / chance(change.predicted, start, end))
            doubt = odds + _AGREEMENT * log((other + _PRIOR) / (same + _PRIOR)) + _LEAN[change.kind]
            # A word rightly has several plain classes, as "that" has several parts of speech.
            swap = (phrase, given, suggested) if self._has_chunks or kind == TWO_WAYS else None
            return _Correction(doubt, kind, change, same, other, swap)

        yield from (weighed(mistake.kind, mistake, mistake.start, mistake.after) for mistake in mistakes)
        for (start, end), marking in mentions.places.items():
            counts = mentions.markings[tuple(self._words[start:end])]
            rival = next((other for other, _ in counts.most_common(2) if other != marking), None)
            if rival is not None and counts[rival] >= counts[marking]:
                change = mistake_of(list(shifted(rival, start)), list(shifted(marking, start)), offsets)
                yield weighed(TWO_WAYS, change, start, end)

    def _tags(self, spans: Iterable[Span], start: int, end: int) -> list[str]:
        tags = ["O"] * (end - start)
        for first, after, label in shifted(spans, -start):
            roles = "S" if after - first == 1 else f"B{'I' * (after - first - 2)}E"
            tags[first:after] = [f"{role}-{label}" for role in roles] if self._has_chunks else [label]
        return tags


def _folds(corpus: Corpus, chunks: Sequence[Span]) -> Folds:
    """Deal the sentences so that each fold has some with entities.

    Unlike the folds of `tune`, these cut through documents: how the rest of one is labelled is good evidence.
    """
    marked = np.unique(corpus.offsets.searchsorted([span.start for span in chunks], "right") - 1)
    if len(marked) < _FOLDS:
        raise CrfdmError(
            f"an audit needs entities in {_FOLDS} sentences, but they are in {len(marked)}; "
            "label more, or check that `label_column` names the labels",
            corpus.place(0)[0],
        )
    order = np.concatenate([marked, np.setdiff1d(np.flatnonzero(np.diff(corpus.offsets)), marked)])
    return Folds.dealt(corpus, order, _FOLDS)


def _held_out(
    corpus: Corpus, folds: Folds, learn: Callable[[Corpus], Tagger]
) -> tuple[Column, list[dict[str, float]]]:
    """Each token's best label and its likely labels' probabilities, from a model that did not see it."""
    labels = [""] * corpus.token_count
    marginals = [dict[str, float]()] * corpus.token_count
    # With hundreds of labels, all the marginals of a fold would fill the memory.
    blocks = 1 + corpus.token_count // _FOLDS // _TOKENS_AT_ONCE
    for _, train_on, held in folds:
        tagger = learn(corpus[train_on])
        for block in np.array_split(held, min(blocks, len(held))):
            text = corpus[block]
            rows = zip(corpus.offsets[block].tolist(), tagger.tag(text), tagger.marginals(text), strict=True)
            for start, best, chances in rows:
                labels[start : start + len(best)] = best
                marginals[start : start + len(best)] = map(_likely, chances)
    return Column.of(labels), marginals


def _likely(chances: dict[str, float]) -> dict[str, float]:
    return {label: chance for label, chance in chances.items() if chance > _LEAST_PROBABILITY / 10}


def _strongest(corrections: Iterable[_Correction]) -> Iterator[_Correction]:
    """Yield the corrections that the evidence favours, in order. Of any that overlap, keep the first."""
    taken = set[int]()
    for correction in sorted(corrections, key=lambda one: -one.doubt):
        tokens = range(correction.change.start, correction.change.after)
        if correction.doubt > 0 and taken.isdisjoint(tokens):
            taken.update(tokens)
            yield correction


def _by_conflict(corrections: Sequence[_Correction]) -> Iterable[list[_Correction]]:
    """Keep the order, but gather the corrections of one phrase where one removes what another suggests."""
    swaps = [one.swap for one in corrections if one.swap]
    contested = {(phrase, given) for phrase, given, _ in swaps} & {(phrase, new) for phrase, _, new in swaps}
    groups: dict[Phrase | int, list[_Correction]] = {}
    for number, one in enumerate(corrections):
        phrase, *markings = one.swap or ((),)
        is_contested = any((phrase, marking) in contested for marking in markings)
        groups.setdefault(phrase if is_contested else number, []).append(one)
    return groups.values()


def _finding(
    correction: _Correction, corpus: Corpus, words: Words, tokens: list[list[str]], spans: list[list[Span]]
) -> Finding:
    doubt, kind, change = correction[:3]
    sentence = int(corpus.offsets.searchsorted(change.start, "right")) - 1
    low, high = corpus.offsets[sentence : sentence + 2].tolist()
    suggested, given = (list(shifted(side, -low)) for side in change[1:3])
    characters = None
    if corpus.documents is not None and corpus.documents.has_text:
        starts, ends = corpus.documents.places()
        characters = int(starts[change.start]), int(ends[change.after - 1])
    path, line = corpus.place(change.start)
    return Finding(
        kind=kind,
        doubt=round(doubt, 3),
        path=path,
        line=line,
        sentence=sentence,
        tokens=tokens[sentence],
        given=given,
        suggested=suggested,
        as_given=correction.as_given,
        as_suggested=correction.as_suggested,
        characters=characters,
        others=[span for span in spans[sentence] if span not in given],
        _words=words.cut(low, high),
    )
