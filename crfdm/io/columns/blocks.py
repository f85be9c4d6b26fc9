"""A run of whole sentences from a file: parsed into a corpus, and written back with new columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crfdm.base import limits
from crfdm.base.arrays import offsets_of
from crfdm.base.errors import CrfdmError
from crfdm.base.patterns import lazy_pattern
from crfdm.base.wording import counted
from crfdm.data.corpus import Column, Corpus, Layout, Spacing
from crfdm.data.documents import Document, Documents
from crfdm.io.columns import treebank
from crfdm.io.columns.choice import conllu_label, label_columns_of
from crfdm.io.columns.declaration import field_names
from crfdm.io.columns.scanning import (
    Misfit,
    Positions,
    RowSpans,
    Syntax,
    Text,
    intern_spans,
    splice,
    split_rows,
)
from crfdm.io.columns.sniffing import TABBED_COMMENT, spaced_label
from crfdm.io.fields import check_fields

_REST_OF_LINE = lazy_pattern(rb"[^\r\n]*")
_BLANKS = lazy_pattern(rb"[ \t]+")
DOCUMENT_MARK = lazy_pattern(
    rb"(?<![^\r\n])(?:\xef\xbb\xbf)?[ \t]*(?:-DOCSTART-(?!\S)|# ?newdoc(?!\S)(?:[ \t]+id[ \t]*=([^\r\n]*))?)"
)
_TABBED_COMMENT = lazy_pattern(rb"(?<![^\r\n])(?:\xef\xbb\xbf)?" + TABBED_COMMENT)
_SAMPLE_BYTES = 4096
_LAST_LINE = np.iinfo(np.int32).max

_Place = tuple[int, str | None]  # a field of CoNLL-U, and a key there if the field holds pairs


@dataclass(frozen=True)
class Dialect:
    """All that was settled about a file from its first rows."""

    name: str
    layout: Layout
    syntax: Syntax
    separator: str  # what goes before an appended field
    labeled: bool
    first_row: int  # the line of the first row of the usual width
    tabbed_comments: bool = False  # whether a comment may be as wide as a row


@dataclass(frozen=True)
class RawBlock:
    """Whole sentences as UTF-8, from line `line` on. No row lies before `start`. It can be pickled.

    A file's last block may hold only the `fault` that stopped its reading. Raising it on parsing keeps
    errors in the file's order, however far ahead of the parsing blocks are drawn. `in_document` is for
    `in_whole_passages` to set.
    """

    dialect: Dialect
    line: int
    data: bytes
    start: int = 0
    skipped_lines: int = 0
    fault: CrfdmError | None = None
    in_document: bool = False

    @property
    def may_open_documents(self) -> bool:
        return self.dialect.syntax.markup and (b"-DOCSTART-" in self.data or b"newdoc" in self.data)

    def parse(self, further_fields: Iterable[int] = ()) -> "ParsedBlock":
        """Labels may then be moved to the `further_fields` of CoNLL-U."""
        if self.fault is not None:
            raise self.fault
        return ParsedBlock(self, further_fields)

    def sample(self) -> Corpus | None:
        """The first rows, at little cost. A fault among them gives None, and is left for `parse`."""
        rest = _REST_OF_LINE.match(self.data, self.start + _SAMPLE_BYTES)
        try:
            return replace(self, data=self.data[: rest.end() if rest else None]).parse().corpus
        except CrfdmError:
            return None


def marked_documents(names: Mapping[int, str | None], tokens: int, path: str | None) -> Documents:
    """From the name, if any, of the document that starts at each of some tokens."""
    starts = [token for token in sorted({0, *names}) if token < tokens]
    items = [Document(name=names.get(token), path=path, is_loose=token not in names) for token in starts]
    return Documents(items, np.array([*starts, tokens]))


def long_sentence(name: str, line: int) -> CrfdmError:
    return CrfdmError(
        f"the sentence that starts here passes the limit of {limits.SENTENCE_TOKENS:,} tokens or "
        f"{limits.SENTENCE_BYTES:,} bytes; put a blank line after each sentence",
        name,
        line,
    )


class ParsedBlock:
    """A block's sentences, as `corpus`, and the means to write it back."""

    def __init__(self, raw: RawBlock, further_fields: Iterable[int] = ()) -> None:
        self._raw, layout = raw, raw.dialect.layout
        self._text = Text(raw.data if raw.data.endswith((b"\n", b"\r")) else raw.data + b"\n")
        self._is_conllu = layout.format == "conllu"
        self._names = names = field_names(layout) if self._is_conllu else ()
        # Each label's column, and its key there if the column holds pairs.
        self._label_fields = [
            conllu_label(label, names) if names else (int(label), None) for label in label_columns_of(layout)
        ]
        own = {name: names.index(name) for name in ("id", "form", "misc") if name in names}
        needed = {*(layout.columns or ()), *further_fields, *own.values()}
        if self._is_conllu or raw.dialect.labeled:
            needed |= {field for field, _ in self._label_fields}
        self._slots = {column: slot for slot, column in enumerate(needed)}
        self._rows, misfit = split_rows(self._scanned(), raw.start, raw.dialect.syntax, list(self._slots))
        spacing = None
        if self._is_conllu:
            if raw.dialect.labeled:
                spacing = Spacing(treebank.word_gaps(*map(self._column, own.values())))
            self._rows = self._words_only()
        too_long = np.flatnonzero(np.diff(self._rows.offsets) > limits.SENTENCE_TOKENS)
        if len(too_long):
            raise long_sentence(raw.dialect.name, self._line_of(self._rows.offsets[too_long[0]]))
        if misfit is not None:
            raise self._misfit_error(misfit)
        first = min(raw.line + raw.skipped_lines, _LAST_LINE)
        lines = np.minimum(self._rows.lines, _LAST_LINE - first) + np.int32(first)
        columns = tuple(map(self._column, layout.columns or ()))
        corpus = Corpus(
            columns, self._rows.offsets, None, layout, lines, ((0, raw.dialect.name),), spacing=spacing
        )
        self.corpus = corpus.with_layers(self._labels() if raw.dialect.labeled else [])

    def _scanned(self) -> Text:
        """The text with spaces for the tabs in its comments, which then are no rows. No position moves."""
        if not self._raw.dialect.tabbed_comments:
            return self._text
        data = self._text.padded[: self._text.size]
        return Text(_TABBED_COMMENT.sub(lambda comment: comment[0].replace(b"\t", b" "), data))

    def render(self, columns: Sequence[Column], *, names: Sequence[str] = ()) -> bytes:
        """The block as it was read, in its encoding, with one more field in each row for each column.

        In CoNLL-U the first columns fill the label's fields, and the others go to MISC under `names`, where
        a bar is written `\\p`.
        """
        self._check_columns(columns)
        if not columns:
            return self._recoded(self._raw.data)
        if self._is_conllu:
            own = len(self._label_fields)
            details = (one.respelt(lambda value: value.replace("|", r"\p")) for one in columns[own:])
            keys = treebank.extra_keys(names, max(len(columns) - own, 0))
            if keys and "misc" not in self._names:
                message = "probabilities go to MISC, which this file lacks; give `format='jsonl'`"
                raise CrfdmError(message, self._raw.dialect.name)
            places = [*self._label_fields, *((self._names.index("misc"), key) for key in keys)]
            edits = self._conllu_edits(zip(places, [*columns[:own], *details], strict=False))
            return self._recoded(self._spliced(edits, ""))
        stops = self._rows.stops
        return self._recoded(self._spliced([(stops, stops, c) for c in columns], self._raw.dialect.separator))

    def relabel(self, labels: Sequence[Column], places: Sequence[int | str] = ()) -> bytes:
        """A labelled block as UTF-8, with these columns in place of its label's.

        In CoNLL-U they may move to other `places`, which must be empty.
        """
        self._check_columns(labels)
        if self._is_conllu:
            moves = (
                self._moves(labels, [conllu_label(one, self._names) for one in places]) if places else None
            )
            return self._spliced(
                self._conllu_edits(moves or zip(self._label_fields, labels, strict=True)), ""
            )
        fields = dict(zip((field for field, _ in self._label_fields), labels, strict=True))
        return self._spliced([(*self._spans(field), fields[field]) for field in sorted(fields)], "")

    def document_starts(self) -> list[tuple[int, str | None]]:
        """The first token of each document that starts in this block, and any name that it has."""
        raw, starts = self._raw, list[tuple[int, str | None]]()
        if not raw.may_open_documents:
            return starts
        for mark in DOCUMENT_MARK.finditer(raw.data):
            name = mark[1] and mark[1].decode(errors="surrogateescape").strip()
            starts.append((int(self._rows.stops.searchsorted(mark.end())), name or None))
        sentence_starts = set(self._rows.offsets.tolist())
        return [(token, name) for token, name in starts if token in sentence_starts]

    def in_documents(self) -> Corpus:
        """The corpus, with the documents that the block marks or goes on with."""
        names = dict([(0, None)] * self._raw.in_document + self.document_starts())
        if not (names and len(self.corpus)):
            return self.corpus
        documents = marked_documents(names, self.corpus.token_count, self._raw.dialect.name)
        return replace(self.corpus, documents=documents)

    def joined_rows(self) -> list[bytes]:
        """Each token's whole row with one tab between its fields, as `crf_test` echoes it."""
        lines = self._raw.data[self._raw.start :].splitlines()
        return [_BLANKS.sub(b"\t", lines[line].strip(b" \t")) for line in self._rows.lines.tolist()]

    def _check_columns(self, columns: Sequence[Column]) -> None:
        syntax = self._raw.dialect.syntax
        separator = "\t" if syntax.tabs_only or syntax.width == 1 else " "
        for values, ids in columns:
            inside = not len(ids) or 0 <= ids.min() <= ids.max() < len(values)
            if len(ids) != self.corpus.token_count or not inside:
                raise ValueError(f"a column needs a value for each of {self.corpus.token_count} tokens")
            check_fields(self.corpus, Column(values, ids), separator)

    def _spans(self, column: int) -> tuple[Positions, Positions]:
        return self._rows.starts[self._slots[column]], self._rows.ends[self._slots[column]]

    def _column(self, column: int) -> Column:
        return intern_spans(self._text, *self._spans(column))

    def _labels(self) -> list[Column]:
        fields = ((self._column(field), key) for field, key in self._label_fields)
        return [field if key is None else treebank.keyed_values(field, key) for field, key in fields]

    def _line_of(self, row: int) -> int:
        return self._raw.line + self._raw.skipped_lines + int(self._rows.lines[row])

    def _text_from(self, start: int) -> str:
        match = _REST_OF_LINE.match(self._raw.data, start)
        return match[0].decode(errors="surrogateescape") if match else ""

    def _words_only(self) -> RowSpans:
        ids = self._names.index("id")
        rows, flags = self._rows, treebank.word_flags(self._column(ids))
        if (flags < 0).any():
            row = int(np.argmin(flags))
            raise CrfdmError(
                "a CoNLL-U row starts with an id such as 2, 2-3 or 5.1; correct this one",
                self._raw.dialect.name,
                self._line_of(row),
                self._text_from(self._spans(ids)[0][row]),
            )
        words = np.flatnonzero(flags)
        offsets = np.unique(offsets_of(flags)[rows.offsets])
        return RowSpans(
            rows.starts[:, words], rows.ends[:, words], rows.stops[words], rows.lines[words], offsets
        )

    def _misfit_error(self, misfit: Misfit) -> CrfdmError:
        dialect, text = self._raw.dialect, self._text_from(misfit.start)
        line, width = self._raw.line + self._raw.skipped_lines + misfit.line, dialect.syntax.width
        if self._is_conllu:
            others = "the other rows have" if dialect.layout.keys else "CoNLL-U has"
            remedy = "put one tab between fields, and _ in an empty one"
        elif dialect.syntax.extra_fields:
            others, remedy = "the model reads", "add what is missing"
        elif not dialect.syntax.tabs_only and (label := spaced_label(text, width)):
            others = "the other rows have"
            remedy = (
                f"if the label is {label!r:.40}, write _ for its spaces, or separate the columns with tabs"
            )
        elif text.startswith("# ") and line > dialect.first_row:
            others = "the rows before it have"
            remedy = "if it is a comment, put a blank line above it, or delete a header above it"
        elif line < dialect.first_row:
            others, remedy = "the rows after it have", "correct it, or delete it if it is a title or a header"
        elif misfit.width > width:
            others, remedy = "the rows before it have", "remove the extra field"
            remedy += "" if dialect.syntax.tabs_only else ", or separate with tabs if a token holds a space"
        else:
            others, remedy = "the rows before it have", "add what is missing"
            remedy += " (only tabs separate in this file)" if dialect.syntax.tabs_only and " " in text else ""
        message = f"{counted(misfit.width, 'column')}, but {others} {width}; {remedy}"
        return CrfdmError(message, dialect.name, line, text)

    def _moves(self, labels: Sequence[Column], places: Sequence[_Place]) -> list[tuple[_Place, Column]]:
        if len(places) != len(labels):
            raise CrfdmError(f"name {counted(len(labels), 'field')} with `output_label`, one for each label")
        for field, key in set(places) - set(self._label_fields):
            held = self._column(field) if key is None else treebank.keyed_values(self._column(field), key)
            filled = np.flatnonzero(held.where(lambda value: value != "_"))
            if len(filled):
                token = filled[0]
                raise CrfdmError(
                    f"the labels would replace {held.values[held.ids[token]]!r:.40} "
                    f"in {key or self._names[field].upper()}; "
                    "give `output_label` an empty field, or a new key such as misc:NER",
                    *self.corpus.place(int(token)),
                )
        nothing = Column(["_"], np.zeros(self.corpus.token_count, np.int32))
        return [*((place, nothing) for place in self._label_fields), *zip(places, labels, strict=True)]

    def _conllu_edits(
        self, changes: Iterable[tuple[_Place, Column]]
    ) -> list[tuple[Positions, Positions, Column]]:
        fields = dict[int, Column]()
        for (field, key), values in changes:
            if key is not None:
                values = treebank.with_key(
                    fields.get(field) or self._column(field), key, values, sort=self._names[field] == "feats"
                )
            fields[field] = values
        return [(*self._spans(field), fields[field]) for field in sorted(fields)]

    def _spliced(self, edits: Sequence[tuple[Positions, Positions, Column]], prefix: str) -> bytes:
        """Each edit has a span and a value for every token; a row's spans come in the edits' order."""
        pieces: list[bytes] = []
        ids = []
        for _, _, column in edits:
            ids.append(column.ids + len(pieces))
            pieces += [(prefix + value).encode(errors="surrogateescape") for value in column.values]
        starts, ends, _ = zip(*edits, strict=True)
        return splice(self._text, _interleaved(starts), _interleaved(ends), pieces, _interleaved(ids))

    def _recoded(self, data: bytes) -> bytes:
        layout = self._raw.dialect.layout
        if layout.format == "crfpp":
            return data
        return recoded(data, layout.encoding, self._raw.dialect.name, opens_file=self._raw.line == 1)


def recoded(data: bytes, encoding: str, name: str, *, opens_file: bool) -> bytes:
    """A block of UTF-8 in its file's encoding. Only the first may open with a byte order mark."""
    if encoding == "utf-8":
        return data
    try:
        data = data.decode().encode(encoding)
    except UnicodeError as error:
        message = f"a label cannot be written in {encoding} ({error}); save the file as UTF-8"
        raise CrfdmError(message, name) from error
    return data if opens_file else data.removeprefix("".encode(encoding))


def _interleaved(arrays: Sequence[Positions]) -> Positions:
    return arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=1).ravel()
