"""Gold and predicted labels side by side, as the chunks that count."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, offsets_of
from crfdm.data.corpus import Column, padded_layers
from crfdm.data.corpus_blocks import CorpusBlocks
from crfdm.data.labels.partial import plain_classes
from crfdm.data.labels.schemes import (
    ROLES,
    UNKNOWN,
    UNTYPED,
    Flags,
    LabelStatistics,
    Scheme,
    ill_formed,
    parse_labels,
    read_chunks,
    with_neighbours,
    write_chunks,
)
from crfdm.data.labels.type_map import TypeMap
from crfdm.data.spans import SpanArray, SpanMask


class Tags(NamedTuple):
    """One side's labels as the user gave them, and the chunks among them that do not count."""

    labels: Column
    scheme: Scheme
    ignored: SpanArray


@dataclass(frozen=True, eq=False)
class Alignment:
    """Both sides' chunks, in order, over one list of types. With plain classes, each token is a chunk.

    `scored` are the tokens whose gold label is known, and `agrees` those of them predicted right.
    `tags` has each side's, if the chunks are one layer of the user's own tags.
    """

    scheme: Scheme | None
    strict: bool
    types: list[str]
    gold: SpanArray
    predicted: SpanArray
    offsets: Indices
    scored: Flags
    agrees: Flags
    tags: Sequence[Tags] | None = None

    @cached_property
    def matched(self) -> SpanArray:
        return self.gold[self.gold.among(self.predicted)]

    @cached_property
    def missed(self) -> SpanArray:
        return self.gold[~self.gold.among(self.predicted)]

    @cached_property
    def spurious(self) -> SpanArray:
        return self.predicted[~self.predicted.among(self.gold)]

    def sentence_counts(self) -> Indices:
        """Count each sentence's correct, predicted and gold chunks, as a row."""
        sides = self.matched, self.predicted, self.gold
        return np.column_stack([np.diff(side.starts.searchsorted(self.offsets)) for side in sides])


class Conventions(NamedTuple):
    """What is settled from all of both sides' labels: their schemes, or else the plain classes to score."""

    schemes: tuple[Scheme, Scheme] | None
    classes: frozenset[str] = frozenset()

    @classmethod
    def of(cls, gold: LabelStatistics, predicted: LabelStatistics) -> "Conventions":
        if schemes := _schemes(gold, predicted):
            return cls(schemes)
        guesses = list(predicted.counts)
        return cls(None, frozenset(plain_classes(gold.counts, guesses)) | ({*guesses} - {UNKNOWN}))


def align_blocks(
    gold: CorpusBlocks,
    predicted: CorpusBlocks,
    *,
    strict: bool = False,
    by_characters: bool = False,
    type_map: TypeMap | None = None,
) -> Iterator[Alignment]:
    """Align each block, in which the two sides have the same sentences.

    `by_characters` says that the labels only stand for spans of characters, and are not the user's tags.
    """
    depth = max(gold.depth, predicted.depth)
    conventions = Conventions.of(gold.statistics(depth), predicted.statistics(depth))
    for one, other in zip(gold, predicted, strict=True):
        # Several layers are read as one long text, and then folded back onto each other.
        left, right = (Column.join(padded_layers(side, depth)) for side in (one, other))
        offsets = offsets_of(np.tile(np.diff(one.offsets), depth))
        alignment = align(left, right, offsets, strict=strict, conventions=conventions, type_map=type_map)
        if depth > 1:
            alignment = _folded(alignment, one.offsets, depth)
        yield replace(alignment, tags=None) if by_characters else alignment


def align(
    gold: Column,
    predicted: Column,
    offsets: Indices,
    *,
    strict: bool = False,
    conventions: Conventions | None = None,
    type_map: TypeMap | None = None,
) -> Alignment:
    """Match predicted chunks with gold ones.

    A chunk on or beside an unknown gold label cannot be judged, so it counts on neither side. Nor does
    an ill-formed one, if `strict`. Types are mapped once the chunks have been read, so that none are joined.
    """
    schemes, classes = conventions or Conventions.of(
        LabelStatistics(lambda: [(gold, offsets)]), LabelStatistics(lambda: [(predicted, offsets)])
    )
    if schemes is None:
        if type_map:
            gold, predicted = (type_map.labels(side, offsets, None) for side in (gold, predicted))
            classes = frozenset(map(type_map.plain_class, classes)) - {UNKNOWN}
        return _align_classes(gold, predicted, offsets, classes)
    gold_scheme, predicted_scheme = schemes
    unknown = gold.where(
        lambda label: UNKNOWN in label.split("|") or len(gold_scheme.alternatives(label)) > 1
    )
    unjudged = with_neighbours(unknown, offsets)
    sides = [(gold, gold_scheme), (predicted, predicted_scheme)]
    masks = [read_chunks(labels, offsets, scheme) for labels, scheme in sides]
    if predicted_scheme != gold_scheme:
        predicted = write_chunks(masks[1], offsets, gold_scheme)
    if type_map:
        masks = list(map(type_map.chunks, masks))
        gold, predicted = (type_map.labels(side, offsets, gold_scheme) for side in (gold, predicted))
    types = sorted({kind or UNTYPED for mask in masks for kind in mask.types})
    counted, tags = [], []
    for mask, (labels, scheme) in zip(masks, sides, strict=True):
        spans = _spans_over(types, mask)
        is_ignored = spans.touch(unjudged | ill_formed(labels, offsets, scheme) if strict else unjudged)
        counted.append(spans[~is_ignored])
        tags.append(Tags(labels, scheme, spans[is_ignored]))
    agrees, own = ~gold.differs(predicted) & ~unknown, None if type_map else tags
    return Alignment(gold_scheme, strict, types, counted[0], counted[1], offsets, ~unknown, agrees, own)


def _folded(layers: Alignment, offsets: Indices, depth: int) -> Alignment:
    """Match the set of all predicted chunks with that of all gold ones, whichever layer each is in.

    A token agrees if no wrong or missed chunk holds it.
    """
    tokens = int(offsets[-1])
    scored = np.asarray(layers.scored.reshape(depth, tokens).all(axis=0))
    unjudged = with_neighbours(~scored, offsets)

    def fold(spans: SpanArray) -> SpanArray:
        starts = spans.starts % max(tokens, 1)
        rows = np.unique([starts, starts + spans.ends - spans.starts, spans.kinds], axis=1)
        distinct = SpanArray(rows[0], rows[1], rows[2].astype(np.int32), tokens)
        return distinct[~distinct.touch(unjudged)]

    folded = replace(layers, gold=fold(layers.gold), predicted=fold(layers.predicted), offsets=offsets)
    agrees = scored & ~folded.missed.covered & ~folded.spurious.covered
    return replace(folded, scored=scored, agrees=agrees, tags=None)


def _schemes(gold: LabelStatistics, predicted: LabelStatistics) -> tuple[Scheme, Scheme] | None:
    """Find each side's scheme. Predictions are held to the gold one, unless they are plainly in another."""
    scheme = gold.scheme
    if scheme is None or not parse_labels(list(gold.counts), scheme)[0]:
        scheme = LabelStatistics(lambda: chain(gold.runs(), predicted.runs())).scheme
    if scheme is None:
        return None
    own = predicted.scheme
    if own is not None:
        types, roles, _ = parse_labels(list(predicted.counts), own)
        if types and not {ROLES[role] for role in roles.tolist()} <= {*scheme.roles, "O"}:
            return scheme, own
        if types and (own.name == scheme.name or {own.name, scheme.name} <= {"IOBES", "BILOU", "BMES"}):
            return scheme, replace(own, outside=scheme.outside) if own.outside is None else own
        if types and own.writes_types_alone != scheme.writes_types_alone:
            return scheme, own
        if types and own.suffix != scheme.suffix:
            return scheme, replace(own, name=scheme.name)
    return scheme, scheme


def _spans_over(types: list[str], mask: SpanMask) -> SpanArray:
    """Return the mask's spans, with kinds that index these types."""
    number = {kind: index for index, kind in enumerate(types)}
    renumbered = np.array([number[kind or UNTYPED] for kind in mask.types], np.int32)
    spans = mask.spans()
    return replace(spans, kinds=renumbered[spans.kinds])


def _align_classes(gold: Column, predicted: Column, offsets: Indices, classes: frozenset[str]) -> Alignment:
    types = sorted({*classes, UNKNOWN})
    number = {label: index for index, label in enumerate(types)}
    scored = gold.where(lambda label: label in classes)
    gold_kinds, predicted_kinds = (
        np.array([number.get(label, -1) for label in side.values], np.int32)[side.ids]
        for side in (gold, predicted)
    )
    agrees = scored & (gold_kinds == predicted_kinds)
    tokens = np.flatnonzero(scored)
    gold_spans, predicted_spans = (
        SpanArray(tokens, tokens + 1, kinds[tokens], len(scored)) for kinds in (gold_kinds, predicted_kinds)
    )
    return Alignment(None, False, types, gold_spans, predicted_spans, offsets, scored, agrees)


def rates(counts: NDArray) -> NDArray[np.float64]:
    """Compute precision, recall and F1 from correct, predicted and gold counts, along the last axis."""
    correct, predicted, gold = np.moveaxis(counts, -1, 0)
    return np.stack(
        [correct / np.maximum(total, 0.5) for total in (predicted, gold, (predicted + gold) / 2)], -1
    )
