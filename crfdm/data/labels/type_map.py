"""Renaming, merging and dropping types: the one meaning of `map_types`, for each form that labels take."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices
from crfdm.base.errors import CrfdmError, warn
from crfdm.base.patterns import lazy_pattern
from crfdm.base.wording import counted, some_listed
from crfdm.data.corpus import Column, Corpus
from crfdm.data.documents import Document
from crfdm.data.labels.layers import scheme_of
from crfdm.data.labels.schemes import UNKNOWN, UNTYPED, Scheme, read_chunks, write_chunks
from crfdm.data.spans import Span, SpanMask

# What a user gives: the flag's text, or a dict in which None drops a type.
TypeNames = str | Mapping[str, str | None]

_OTHERS = "*"
# A comma may be a class of its own, and a class such as `Case=Nom` may hold an equals sign.
_PAIR = lazy_pattern(r"\s*(,|[^,]+?)\s*=\s*([^,=]*?)\s*(?:,|$)")


@dataclass
class TypeMap:
    """Each type is looked up once, so two may swap their names. The new name "" drops a type.

    The map remembers which types it was asked about, so that it can tell of a name that never occurred.
    """

    names: Mapping[str, str]
    _met: set[str] = field(default_factory=set, repr=False, compare=False)
    _fused: int = field(default=0, repr=False, compare=False)

    @classmethod
    def of(cls, given: TypeNames | None) -> "TypeMap | None":
        if given is None:
            return None
        is_dict = isinstance(given, Mapping) and all(
            isinstance(old, str) and isinstance(new, str | None) for old, new in given.items()
        )
        if not (is_dict or (isinstance(given, str) and given and not _PAIR.sub("", given))):
            raise CrfdmError(
                f"`map_types` takes pairs such as GPE=LOC,FAC=LOC, and MISC= drops a type; not {given!r:.60}"
            )
        names: dict[str, str] = {}
        for old, new in _PAIR.findall(given) if isinstance(given, str) else given.items():
            if new and (new == UNKNOWN or re.search(r"[\s|]", new)):
                raise CrfdmError(f"`map_types` cannot call a type {new!r:.40}; use no space, bar or lone ?")
            if names.setdefault(old, new or "") != (new or ""):
                raise CrfdmError(f"`map_types` gives {old!r:.40} two new names; keep one")
        return cls(names) if names else None

    def _name(self, old: str) -> str:
        self._met.add(old)
        # A name that the map gives is wanted, so `*` leaves it alone.
        return self.names.get(old, old if old in self.names.values() else self.names.get(_OTHERS, old))

    @property
    def has_dropped_all(self) -> bool:
        return bool(self._met) and not any(map(self.kind, [*self._met]))

    def kind(self, old: str) -> str | None:
        """The new type of a chunk, or None if it is dropped. Bare `B I O` has the type "", called `chunk`."""
        new = self._name(old or UNTYPED)
        return None if new in ("", "O") else old if new == (old or UNTYPED) else new

    def plain_class(self, label: str) -> str:
        """A dropped class becomes unknown. Each side of a choice, or part of a joint label, is mapped."""
        if label == UNKNOWN:
            return label
        parts, options = label.split(" "), label.split("|")
        if label not in self.names and len(parts) > 1 and not self.names.keys().isdisjoint(parts):
            parts = list(map(self.plain_class, parts))
            return UNKNOWN if UNKNOWN in parts else " ".join(parts)
        if label not in self.names and len(options) > 1 and all(options) and "=" not in label:
            mapped = list(map(self.plain_class, options))
            return label if mapped == options else _choice(mapped)
        return self._name(label) or UNKNOWN

    def _tag(self, scheme: Scheme, label: str) -> str:
        tags = []
        for tag in scheme.alternatives(label):
            role, old = scheme.parse(tag)
            new = old if role == "O" else self.kind(old)
            tags.append(tag if new == old else scheme.label("O" if new is None else role, new or ""))
        return _choice(tags) or label

    def span_label(self, label: str) -> str | None:
        """A choice between a type that stays and one that is dropped becomes unknown."""
        kinds = [kind if kind == UNKNOWN else self.kind(kind) for kind in label.split("|")]
        return _choice(kind or UNKNOWN for kind in kinds) if any(kinds) else None

    def numbering(
        self, types: list[str], *, are_classes: bool = False
    ) -> tuple[list[str], NDArray[np.int32]]:
        """The new types, and each old type's index among them. That is -1 if it is dropped, and for -1."""
        mapped = [self.plain_class(kind) if are_classes else self.kind(kind) for kind in types]
        kept = sorted({kind for kind in mapped if kind is not None and kind != UNKNOWN})
        number: dict[str | None, int] = {kind: index for index, kind in enumerate(kept)}
        return kept, np.array([number.get(kind, -1) for kind in (*mapped, None)], np.int32)

    def chunks(self, chunks: SpanMask, *, are_classes: bool = False) -> SpanMask:
        """Every chunk keeps its ends, so neighbours whose types are merged stay apart."""
        types, numbers = self.numbering(chunks.types, are_classes=are_classes)
        kind = numbers[chunks.kind]
        return SpanMask(types, kind, chunks.begins & (kind >= 0), chunks.ends & (kind >= 0))

    def labels(self, labels: Column, offsets: Indices, scheme: Scheme | None) -> Column:
        """Tags keep their roles, flawed or not, except where two chunks would otherwise run together."""
        if scheme is None:
            return labels.respelt(self.plain_class)
        mapped = labels.respelt(partial(self._tag, scheme))
        old, new = (read_chunks(side, offsets, scheme) for side in (labels, mapped))
        begins = old.begins & np.roll(old.ends, 1) & (new.kind >= 0) & ~new.begins
        ends = np.roll(begins, -1)
        parted = new._replace(begins=new.begins | begins, ends=new.ends | ends)
        return mapped.overlaid(begins | ends, write_chunks(parted, offsets, scheme)).compact()

    def corpus(self, corpus: Corpus) -> Corpus:
        """Map every layer of labels, and the spans that the documents hold."""
        return self.block(corpus, scheme_of(corpus.layers, corpus.offsets))

    def block(self, corpus: Corpus, scheme: Scheme | None) -> Corpus:
        """As `corpus`, where the scheme has been found from a longer text."""
        layers = [self.labels(layer, corpus.offsets, scheme) for layer in corpus.layers]
        if scheme is not None and scheme.name == "IO":
            for old, new in zip(corpus.layers, layers, strict=True):
                before, after = (read_chunks(side, corpus.offsets, scheme) for side in (old, new))
                self._fused += int((before.begins & (after.kind >= 0) & ~after.begins).sum())
        if (documents := corpus.documents) is not None:
            corpus = replace(corpus, documents=replace(documents, items=[*map(self._document, documents)]))
        return corpus.with_layers(layers)

    def _document(self, document: Document) -> Document:
        labels = {span: self.span_label(span.label) for span in document.spans}
        new = {span: Span(span.start, span.end, label) for span, label in labels.items() if label}
        fields = {new[span]: own for span, own in (document.span_fields or {}).items() if span in new}
        return document._replace(spans=[*dict.fromkeys(new.values())], span_fields=fields or None)

    def without_dropped(self, document: Document) -> Document:
        """For a reader that keeps the longer of two spans, lest a dropped span displace one that stays."""

        def kept(spans: Iterable[Span]) -> list[Span]:
            return [span for span in spans if self.span_label(span.label)]

        sentences = [sentence._replace(spans=kept(sentence.spans)) for sentence in document.sentences]
        return document._replace(spans=kept(document.spans), sentences=sentences)

    def check(self, *, refuses: bool = False) -> None:
        """Once all labels have been mapped, tell of what the user cannot have meant."""
        if absent := [name for name in self.names if name != _OTHERS and name not in self._met]:
            known = f"the types are {some_listed(sorted(self._met))}" if self._met else "there is no type"
            message = f"`map_types` names {some_listed(absent)}, but {known}"
            if refuses:
                raise CrfdmError(f"{message}; mend that, or give the output another name")
            warn(message)
        if self._fused:
            warn(
                f"IO cannot part touching chunks of one type, so `map_types` joined "
                f"{counted(self._fused, 'chunk')} to the one before; convert the labels to IOB2 first"
            )


def _choice(options: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(options))
    return UNKNOWN if UNKNOWN in distinct else "|".join(distinct)
