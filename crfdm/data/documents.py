"""Documents and their spans: what people annotate, and what a reader yields."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.checks import as_list
from crfdm.base.errors import CrfdmError
from crfdm.base.wording import counted
from crfdm.data.spans import Entity, Span


class TokenSentence(NamedTuple):
    """`columns` has a list for each column, the tokens first, and `lines` each token's line in its file.

    Its labels are either `labels`, with a list for each label column, or `spans` of its tokens.
    """

    columns: Sequence[Sequence[str]]
    lines: Sequence[int]
    labels: Sequence[Sequence[str]] = ()
    spans: Sequence[Span] = ()


class Document(NamedTuple):
    """A text with spans in characters, which may overlap, or else the `sentences` of a file of tokens.

    Unless it `is_complete`, what lies outside the spans is unknown. `fields` are a JSON record's others,
    which tagging writes back. `path` and `line` are for messages. One that `is_loose` only holds sentences
    that their file puts in no document. `span_fields` has the other keys of a span, for each time that it
    was given with any. Where several records are its sentences, `records` has the fields of each.
    A reader that chose among a file's columns gives their `Layout`. In a corpus, which holds the tokens and
    the layout itself, a document has neither.
    """

    text: str | None = None
    spans: Sequence[Span] = ()
    name: str | None = None
    is_complete: bool = True
    fields: Mapping[str, Any] | None = None
    path: str | None = None
    line: int | None = None
    is_loose: bool = False
    span_fields: Mapping[Span, Sequence[Mapping[str, Any]]] | None = None
    records: Sequence[Mapping[str, Any]] = ()
    sentences: Sequence[TokenSentence] = ()
    layout: Any = None

    @property
    def token_count(self) -> int:
        return sum(len(sentence.lines) for sentence in self.sentences)

    def with_entities(self, entities: Sequence[Entity]) -> "Document":
        """Return the document with these for all its spans."""
        return self._replace(
            spans=[Span(one.start, one.end, one.label) for one in entities], is_complete=True
        )


@dataclass(frozen=True, eq=False, repr=False)
class Documents:
    """A corpus's documents. Document d has the tokens bounds[d] to bounds[d + 1].

    Where they have text, token t is characters starts[t] to ends[t] of its own document's.
    """

    items: Sequence[Document]
    bounds: Indices
    starts: Indices | None = None
    ends: Indices | None = None

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Document]:
        return iter(self.items)

    def __getitem__(self, index: int) -> Document:
        return self.items[index]

    @property
    def has_text(self) -> bool:
        return self.starts is not None

    def places(self) -> tuple[Indices, Indices]:
        """`starts` and `ends`, of documents that are known to have text."""
        assert self.starts is not None and self.ends is not None
        return self.starts, self.ends

    def homes(self, tokens: Indices) -> Indices:
        """The document of each of these tokens."""
        return self.bounds.searchsorted(tokens, "right") - 1

    def surface(self) -> list[str]:
        """The tokens as the text spells them."""
        text, starts, ends = self.end_to_end()
        return list(map(text.__getitem__, map(slice, starts.tolist(), ends.tolist())))

    def end_to_end(self) -> tuple[str, Indices, Indices]:
        """All the texts as one, and where each token starts and ends in it."""
        texts = [document.text or "" for document in self.items]
        shifts = offsets_of(list(map(len, texts)))[:-1].repeat(self.bounds[1:] - self.bounds[:-1])
        starts, ends = self.places()
        return "".join(texts), starts + shifts, ends + shifts

    @classmethod
    def named(cls, names: Iterable[object], bounds: Indices, unit: str) -> "Documents":
        """From a name for each run of tokens, such as a sentence. Neighbours of one name are a document."""
        given = [str(name) for name in as_list("`documents` is", names, "names")]
        if len(given) != len(bounds) - 1:
            raise CrfdmError(
                f"{counted(len(bounds) - 1, unit)}, but `documents` has {counted(len(given), 'name')}"
            )
        filled = np.flatnonzero(np.diff(bounds)).tolist()
        firsts = [next(run) for _, run in groupby(filled, given.__getitem__)]
        return cls([Document(name=given[first]) for first in firsts], bounds[[*firsts, -1]])

    @classmethod
    def join(cls, runs: Sequence["Documents"]) -> "Documents":
        """The text survives if all have it."""
        items = [document for run in runs for document in run]
        bounds = offsets_of(np.concatenate([np.diff(run.bounds) for run in runs]))
        if not all(run.has_text for run in runs):
            return cls([document._replace(text=None, spans=()) for document in items], bounds)
        return cls(items, bounds, *map(np.concatenate, zip(*(run.places() for run in runs), strict=True)))

    def take(self, tokens: Indices) -> "Documents":
        """Each run of one document's tokens becomes a document, with its own part of the text."""
        homes = self.homes(tokens)
        firsts = np.flatnonzero((np.diff(homes, prepend=-1) != 0) | (np.diff(tokens, prepend=-2) != 1))
        bounds = np.append(firsts, len(tokens))
        items = [self.items[home] for home in homes[firsts].tolist()]
        if not self.has_text:
            return Documents(items, bounds)
        starts, ends = (side[tokens] for side in self.places())
        is_excerpt = np.diff(bounds) < np.diff(self.bounds)[homes[firsts]]
        for index, (first, after) in enumerate(pairwise(bounds.tolist())):
            if is_excerpt[index]:
                low = int(starts[first])
                items[index] = _excerpt(items[index], low, int(ends[after - 1]))
                starts[first:after] -= low
                ends[first:after] -= low
        return Documents(items, bounds, starts, ends)


def _excerpt(document: Document, low: int, high: int) -> Document:
    touching = (span for span in document.spans if span.start < high and low < span.end)
    spans = [Span(max(start, low) - low, min(end, high) - low, label) for start, end, label in touching]
    return document._replace(text=(document.text or "")[low:high], spans=spans, span_fields=None)
