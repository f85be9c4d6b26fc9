"""Documents of sentences of tokens, in memory: what every reader makes and every model takes."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, pairwise
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, gather_runs, offsets_of
from crfdm.base.checks import as_list, is_text, label_texts, without_surrogates
from crfdm.base.errors import CrfdmError
from crfdm.base.wording import counted
from crfdm.data.documents import Document, Documents
from crfdm.data.spans import Span

Token = str | Sequence[str]

# What stands before a token. The first of a text counts as coming after a line break.
GAPS = ("none", "space", "line")
AFTER_NOTHING, AFTER_SPACE, AFTER_LINE = range(len(GAPS))


class Column(NamedTuple):
    """One string a token, interned: token t holds values[ids[t]]. A value may be unused."""

    values: list[str]
    ids: NDArray[np.int32]

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Column":
        index = defaultdict[str, int](count().__next__)
        ids = np.fromiter(map(index.__getitem__, strings), np.int32)
        return cls(list(index), ids)

    @classmethod
    def join(cls, parts: Sequence["Column"]) -> "Column":
        merged = cls.of(value for part in parts for value in part.values)
        bounds = offsets_of([len(part.values) for part in parts])
        ids = [merged.ids[start:][part.ids] for part, start in zip(parts, bounds, strict=False)]
        return cls(merged.values, np.concatenate(ids))

    def take(self, tokens: Indices) -> "Column":
        """The given tokens, with only the values that they use."""
        ids, is_used = self.ids[tokens], np.zeros(len(self.values), bool)
        is_used[ids] = True
        values = list(map(self.values.__getitem__, np.flatnonzero(is_used).tolist()))
        return Column(values, (is_used.cumsum(dtype=np.int32) - 1)[ids])

    def compact(self) -> "Column":
        """The same strings, with only the values that they use, in the order in which those first appear."""
        used, firsts, ids = np.unique(self.ids, return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        return Column(
            [self.values[value] for value in used[order].tolist()], np.argsort(order).astype(np.int32)[ids]
        )

    def respelt(self, spelling: Callable[[str], str]) -> "Column":
        spelt = Column.of(map(spelling, self.values))
        return Column(spelt.values, spelt.ids[self.ids])

    def overlaid(self, where: NDArray[np.bool_], other: "Column") -> "Column":
        """These strings, but the other column's at some tokens."""
        ids = np.where(where, other.ids + np.int32(len(self.values)), self.ids)
        return Column([*self.values, *other.values], ids).respelt(str)

    def where(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        """Flag the tokens whose string passes a test, which runs once for each value."""
        return np.array([bool(test(value)) for value in self.values], bool)[self.ids]

    def differs(self, other: "Column") -> NDArray[np.bool_]:
        own, theirs = Column.join([self, other]).ids.reshape(2, -1)
        return np.asarray(own != theirs)

    def with_label(self, where: NDArray[np.bool_], label: str) -> "Column":
        return self.overlaid(where, Column([label], np.zeros_like(self.ids)))

    def strings(self) -> list[str]:
        return list(map(self.values.__getitem__, self.ids.tolist()))

    def split(self, offsets: Indices) -> list[list[str]]:
        """The strings, a list a sentence."""
        strings = self.strings()
        return [strings[start:end] for start, end in pairwise(offsets.tolist())]


class Spacing(NamedTuple):
    """Each token's entry of `GAPS`, and the `TokenizerRules` that cut text into such tokens, if known."""

    gaps: NDArray[np.uint8]
    rules: Any = None

    def take(self, tokens: Indices) -> "Spacing":
        return Spacing(self.gaps[tokens], self.rules)

    @classmethod
    def join(cls, parts: Sequence["Spacing | None"]) -> "Spacing | None":
        """It is known only if it is for all the parts, and so are the rules."""
        known = [part for part in parts if part is not None]
        if not known or len(known) < len(parts):
            return None
        is_alike = all(part.rules == known[0].rules for part in known)
        return cls(np.concatenate([part.gaps for part in known]), known[0].rules if is_alike else None)


@dataclass(frozen=True)
class Layout:
    """How a file was read. A model remembers its training file's, and reads later files alike.

    Empty fields mean that the reader chooses. `columns` are the file's columns that templates see,
    token first; `label` is a column, or a CoNLL-U field such as `misc:name`; `width` counts all of
    the file's columns, the label's too. Where `separator` is a tab, a token may hold spaces.
    `label_columns` lists the label's columns where there are several, and `nested` keeps spans that overlap.
    In JSON, `keys` are those that were chosen for the columns, and the label is a key if one was chosen.
    In CoNLL-U Plus they name all the fields.
    With `line_tokens`, most of a model's training tokens held spaces, so a line with no tab is one token.
    """

    format: str | None = None
    encoding: str = "utf-8"
    columns: tuple[int, ...] | None = None
    label: int | str | None = None
    width: int | None = None
    separator: str | None = None
    label_columns: tuple[int | str, ...] = ()
    nested: bool = False
    keys: tuple[str, ...] = ()
    line_tokens: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "keys", tuple(map(str, self.keys)))  # A model file has a list.

    @property
    def template_encoding(self) -> str:
        """Templates and lexicons are in the corpus's encoding, unless that would garble plain ASCII."""
        return self.encoding if "U".encode(self.encoding) == b"U" else "utf-8"


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Sentences of tokens, each with some observed columns and perhaps a label.

    A corpus comes from `read`, `read_text` or `Corpus.from_sentences`. `len` counts its sentences, and
    indexing it with a slice or a list of numbers gives a smaller corpus.

    Attributes:
        columns: The columns that a model sees. Column 0 is the token itself.
        offsets: Sentence s has the tokens from `offsets[s]` up to `offsets[s + 1]`.
        label_column: The labels as a column, or None if there are none.
        layout: How the file was read. `read(path, like=corpus.layout)` reads another alike.

    `documents` is None if the files mark none. Each document has a `name`, and perhaps a `text` with its
    `spans` in characters. Entities that lie inside others have their tags in `further_layers`.
    """

    columns: tuple[Column, ...]
    offsets: Indices
    label_column: Column | None = None
    layout: Layout = field(default_factory=Layout)
    lines: NDArray[np.int32] | None = None  # each token's line in its file, for messages
    sources: tuple[tuple[int, str], ...] = ()  # each file's first token and name
    documents: Documents | None = None
    further_layers: tuple[Column, ...] = ()
    matches: Mapping[int, Sequence[Span]] | None = None  # in tokens, for each set of rules that cut the text
    spacing: Spacing | None = None

    @classmethod
    def from_sentences(
        cls,
        sentences: Iterable[Iterable[Token]],
        labels: Iterable[Iterable[str]] | None = None,
        *,
        documents: Iterable[object] | None = None,
    ) -> "Corpus":
        """Make a corpus of sentences whose tokens are strings, or tuples with a string a column.

        Args:
            labels: A list for each sentence.
            documents: The name or number of each sentence's document. Neighbours with the same are in one.
        """
        lists = [
            sentence if type(sentence) is list else as_list(f"sentence {index} is", sentence, "tokens")
            for index, sentence in enumerate(as_list("the sentences are", sentences, "sentences"))
        ]
        columns, lengths = _columns(list(chain.from_iterable(lists))), list(map(len, lists))
        if columns is None:
            _blame(lists)
        corpus = cls(columns, offsets_of(lengths), None if labels is None else _label_column(labels, lengths))
        if documents is None:
            return corpus
        return replace(corpus, documents=Documents.named(documents, corpus.offsets, "sentence"))

    @classmethod
    def join(cls, parts: Sequence["Corpus"]) -> "Corpus":
        """Corpora with the same columns, one after another. Labels survive if all have them."""
        if len(parts) == 1:
            return parts[0]
        depth = max(len(part.layers) for part in parts) if all(part.layers for part in parts) else 0
        padded = [padded_layers(part, depth) for part in parts]
        layers = [Column.join(same) for same in zip(*padded, strict=True)]
        has_documents = any(part.documents is not None for part in parts)
        lines = [part.lines for part in parts if part.lines is not None]
        starts = offsets_of([part.token_count for part in parts]).tolist()
        return cls(
            tuple(Column.join(same) for same in zip(*(part.columns for part in parts), strict=True)),
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            layers[0] if layers else None,
            parts[0].layout,
            np.concatenate(lines) if len(lines) == len(parts) else None,
            tuple(
                (start + first, name)
                for part, start in zip(parts, starts, strict=False)
                for first, name in part.sources
            ),
            Documents.join([part.required_documents() for part in parts]) if has_documents else None,
            tuple(layers[1:]),
            spacing=Spacing.join([part.spacing for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return f"<Corpus of {counted(len(self), 'sentence')}, {counted(self.token_count, 'token')}>"

    def __getitem__(self, sentences: slice | Sequence[int] | NDArray[np.integer]) -> "Corpus":
        """The corpus of the sentences chosen by a slice, by their numbers or by a mask."""
        chosen = np.arange(len(self))[list(sentences) if isinstance(sentences, tuple | range) else sentences]
        if chosen.ndim != 1:
            raise TypeError("index a corpus by a slice or a list; its words are in .tokens")
        tokens, offsets = gather_runs(self.offsets, chosen)
        files = np.searchsorted([first for first, _ in self.sources], tokens, side="right") - 1
        changes = np.flatnonzero(np.diff(files, prepend=-1)).tolist()
        return replace(
            self,
            columns=tuple(column.take(tokens) for column in self.columns),
            offsets=offsets,
            label_column=None if self.label_column is None else self.label_column.take(tokens),
            lines=None if self.lines is None else self.lines[tokens],
            sources=tuple((token, self.sources[files[token]][1]) for token in changes),
            documents=None if self.documents is None else self.documents.take(tokens),
            further_layers=tuple(layer.take(tokens) for layer in self.further_layers),
            matches=None,
            spacing=self.spacing and self.spacing.take(tokens),
        )

    @property
    def token_count(self) -> int:
        """The number of tokens in all the sentences."""
        return int(self.offsets[-1])

    @property
    def tokens(self) -> list[list[str]]:
        """The words, a list a sentence."""
        return self.columns[0].split(self.offsets)

    @property
    def labels(self) -> list[list[str]]:
        """The labels, a list a sentence."""
        return self.required_labels().split(self.offsets)

    @property
    def layers(self) -> tuple[Column, ...]:
        """Every column of labels: none, the one, or a column for each layer of nested entities."""
        return () if self.label_column is None else (self.label_column, *self.further_layers)

    def with_layers(self, layers: Sequence[Column]) -> "Corpus":
        """The same text with these columns of labels, or with none."""
        return replace(self, label_column=layers[0] if layers else None, further_layers=tuple(layers[1:]))

    def required_documents(self) -> Documents:
        """`documents`, or else the whole corpus as one."""
        if self.documents is not None:
            return self.documents
        return Documents([Document(path=self.place(0)[0], is_loose=True)], np.array([0, self.token_count]))

    def required_labels(self) -> Column:
        """`label_column`, or a `CrfdmError` if the corpus has no labels."""
        if self.label_column is None:
            raise CrfdmError("this text has no labels", self.place(0)[0])
        return self.label_column

    def place(self, token: int) -> tuple[str | None, int | None]:
        """The file and line of a token, as far as they are known."""
        file = bisect_right(self.sources, token, key=lambda source: source[0]) - 1
        line = int(self.lines[token]) if self.lines is not None and token < len(self.lines) else None
        return (self.sources[file][1] if file >= 0 else None), line


Sentences = Corpus | Iterable[Iterable[Token]]


def padded_layers(corpus: Corpus, depth: int) -> list[Column]:
    """Pad or trim to this many layers. Past its last, a text has no entities."""
    missing = range(len(corpus.layers), depth)
    return [*corpus.layers[:depth], *(Column(["O"], np.zeros(corpus.token_count, np.int32)) for _ in missing)]


def require_tokens(corpus: Corpus, purpose: str) -> Corpus:
    if corpus.token_count == 0:
        raise CrfdmError(f"there are no sentences to {purpose} on", corpus.place(0)[0])
    return corpus


def as_corpus(sentences: Sentences) -> Corpus:
    return sentences if isinstance(sentences, Corpus) else Corpus.from_sentences(sentences)


def _columns(tokens: list[Any]) -> tuple[Column, ...] | None:
    """None unless the tokens are all text, with the same number of columns."""
    cells: list[Sequence[Any]] = [tokens]
    if not set(map(type, tokens)) <= {str}:
        rows = [(token,) if isinstance(token, str) else token for token in tokens]
        if not all(issubclass(kind, tuple | list) for kind in set(map(type, rows))):
            return None
        cells = list(zip(*rows, strict=True)) if len(set(map(len, rows))) == 1 else []
    try:
        columns = map(Column.of, cells)
        return (
            tuple(one if is_text("".join(one.values)) else one.respelt(without_surrogates) for one in columns)
            or None
        )
    except TypeError:
        return None


def _blame(sentences: list[list[Any]]) -> NoReturn:
    """Say where the fault lies that `_columns` met."""
    widths = []
    for index, sentence in enumerate(sentences):
        rows = [(token,) if isinstance(token, str) else token for token in sentence]
        for t, row in enumerate(rows):
            if not (isinstance(row, tuple | list) and row and all(isinstance(cell, str) for cell in row)):
                fault = f"a token is a string or a tuple of strings, but token {t} is {row!r:.40}"
                raise CrfdmError(f"sentence {index}: {fault}")
        widths += [(index, len(row)) for row in rows]
    index = next(index for index, width in widths if width != widths[0][1])
    raise CrfdmError(
        f"sentence {index}: every token needs {counted(widths[0][1], 'column')}, as the first has"
    )


def _label_column(labels: Iterable[Iterable[str]], lengths: list[int]) -> Column:
    sentences = [
        label_texts(f"sentence {index}", as_list(f"sentence {index}: its labels are", sentence, "labels"))
        for index, sentence in enumerate(as_list("the labels are", labels, "sentences' labels"))
    ]
    if len(sentences) != len(lengths):
        lists = counted(len(sentences), "list")
        raise CrfdmError(f"{counted(len(lengths), 'sentence')}, but {lists} of labels")
    for index, (sentence, length) in enumerate(zip(sentences, lengths, strict=True)):
        if len(sentence) != length:
            sizes = f"{counted(length, 'token')}, but {counted(len(sentence), 'label')}"
            raise CrfdmError(f"sentence {index}: {sizes}")
    return Column.of(label for sentence in sentences for label in sentence)


def place_of(corpus: Corpus, token: int) -> str:
    return ":".join(str(part) for part in corpus.place(token) if part is not None)
