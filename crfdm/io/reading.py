"""Read sentences from column files, CoNLL-U and JSON lines: all at once, or a block at a time."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from crfdm.base.arrays import offsets_of
from crfdm.base.checks import as_paths
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import CHUNK_BYTES, codec_name, content_suffix, source_name
from crfdm.base.wording import counted
from crfdm.data.corpus import Column, Corpus, Layout
from crfdm.data.habits import Habits
from crfdm.io.columns.blocks import RawBlock
from crfdm.io.columns.choice import Request
from crfdm.io.columns.cutting import empty_block, raw_blocks
from crfdm.io.columns.plausibility import check_labelled, check_narrower, check_text_to_tag, has_chunk_tags

FORMATS = ("columns", "conllu", "jsonl", "crfpp")


def read(
    paths: StrPath | Iterable[StrPath],
    *,
    encoding: str | None = None,
    columns: Sequence[int | str] | None = None,
    label_column: int | str | None = None,
    labeled: bool = True,
    format: str | None = None,
    like: Layout | None = None,
    text_flag: str | None = "--text",
    habits: Habits | None = None,
) -> Corpus:
    """Read one file or several, plain or compressed, as one corpus. The path `-` is standard input.

    Args:
        encoding: The text encoding. By default that of `like`, or UTF-8.
        columns: The columns that a model sees, from 0, the token first. By default those before the
            label, or after it if it comes first. CoNLL-U's fields also go by name; the default is FORM.
        label_column: By default the last. In CoNLL-U it is UPOS, or a field's name, or `misc:KEY`.
        labeled: If false, no label is read, and the file need not have any.
        format: `columns`, `conllu`, `jsonl` or `crfpp`. By default the file's name and rows decide.
        like: The `layout` of a model or of its training corpus, to read the same columns.
        text_flag: What to suggest when an unlabelled file turns out to be prose. `None` accepts it.
        habits: How a model's training corpus was tokenised, to cut the text in JSON lines alike.
    """
    request = _request(encoding, columns, label_column, labeled, format, like, text_flag)
    files = as_paths(paths)
    parts: list[Corpus] = []
    for path in files:
        part = _read_jsonl(path, request, habits) if is_jsonl(path, format) else _read_blocks(path, request)
        if len(part):
            _check_alike(part, parts[0] if parts else part)
            if like is not None and columns is None:
                check_narrower(part, like)
            if like is not None and not labeled:
                check_text_to_tag(part)
            parts.append(_vetted(part) if labeled else part)
    return Corpus.join(parts) if parts else empty_block(files[0], request).parse().corpus


def stream(
    path: StrPath,
    like: Layout | None = None,
    *,
    encoding: str | None = None,
    columns: Sequence[int | str] | None = None,
    label_column: int | str | None = None,
    labeled: bool = False,
    format: str | None = None,
    text_flag: str | None = "`text=True`",
    block_bytes: int = CHUNK_BYTES,
    model_labels: Collection[str] = (),
) -> Iterator[RawBlock]:
    """Yield a column or CoNLL-U file in blocks of whole sentences. The options are those of `read`.

    From a pipe or a terminal, sentences come as soon as they are finished. A block may hold none.
    `model_labels` help to tell when the column that `like` takes for tokens holds labels.
    """
    if is_jsonl(path, format):
        raise CrfdmError("JSON lines cannot be given new columns; use crfdm convert first", source_name(path))
    request = _request(encoding, columns, label_column, labeled, format, like, text_flag)
    blocks = raw_blocks(path, request, block_bytes)
    return blocks if like is None else _with_start_checked(blocks, request, like, model_labels)


def _with_start_checked(
    blocks: Iterator[RawBlock], request: Request, like: Layout, model_labels: Collection[str]
) -> Iterator[RawBlock]:
    for block in blocks:
        sample = block.sample() if block.dialect.layout.format == "columns" else None
        if sample:
            if request.columns is None:
                check_narrower(sample, like, model_labels)
            check_text_to_tag(sample, model_labels)
        yield block
        if sample is None or len(sample):
            break
    yield from blocks


def is_jsonl(path: StrPath, format: str | None = None) -> bool:
    return format == "jsonl" or (format is None and content_suffix(path) in (".jsonl", ".ndjson", ".json"))


def _request(
    encoding: str | None,
    columns: Sequence[int | str] | None,
    label_column: int | str | None,
    labeled: bool,
    format: str | None,
    like: Layout | None,
    text_flag: str | None,
) -> Request:
    if format is not None and format not in FORMATS:
        raise CrfdmError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if format is None and like is not None and like.format == "crfpp":
        format = "crfpp"
    if text_flag == "--text":  # the default, which suits no caller in Python
        text_flag = "crfdm.read_text"
    if isinstance(columns, str):
        columns = [column.strip() for column in columns.split(",")]
    codec = codec_name(encoding or (like.encoding if like else "utf-8"))
    chosen = None if columns is None else tuple(columns)
    return Request(codec, chosen, label_column, bool(labeled), format, like, text_flag)


def _read_jsonl(path: StrPath, request: Request, habits: Habits | None) -> Corpus:
    from crfdm.io.jsonl import read_jsonl

    corpus = read_jsonl(path, encoding=request.encoding, labeled=request.labeled, habits=habits)
    count, needed = len(corpus.columns), len(request.like.columns or ()) if request.like else 0
    if len(corpus) and needed > count:
        raise CrfdmError(
            f"these JSON lines give {counted(count, 'column')}, but the model reads {needed}; add the others",
            source_name(path),
        )
    return replace(corpus, layout=Layout("jsonl", request.encoding, tuple(range(count)), count, count + 1))


class _GrowingColumn:
    """Joins blocks' columns as they come, so that only one block's words are ever held twice."""

    def __init__(self) -> None:
        self._index: dict[str, int] = {}
        self._ids: list[NDArray[np.int32]] = []

    def extend(self, part: Column) -> None:
        index = self._index
        renumbered = np.array([index.setdefault(value, len(index)) for value in part.values], np.int32)
        self._ids.append(renumbered[part.ids])

    def finish(self) -> Column:
        ids, self._ids = np.concatenate(self._ids), []
        return Column(list(self._index), ids)


def _read_blocks(path: StrPath, request: Request) -> Corpus:
    growing: list[_GrowingColumn] = []
    lengths, lines = [], []
    for block in raw_blocks(path, request):
        part = block.parse().corpus
        if not len(part):
            continue
        columns = [*part.columns, *([part.required_labels()] if request.labeled else [])]
        growing = growing or [_GrowingColumn() for _ in columns]
        for whole, column in zip(growing, columns, strict=True):
            whole.extend(column)
        lengths.append(np.diff(part.offsets))
        lines.append(np.asarray(part.lines))
        last = part
    if not growing:
        return empty_block(path, request).parse().corpus
    columns = [whole.finish() for whole in growing]
    labels = columns.pop() if request.labeled else None
    return replace(
        last,
        columns=tuple(columns),
        offsets=offsets_of(np.concatenate(lengths)),
        label_column=labels,
        lines=np.concatenate(lines),
    )


def _vetted(corpus: Corpus) -> Corpus:
    """Check one file's labels. Among chunk tags, a CoNLL-U word without the label's key is outside."""
    labels = corpus.required_labels()
    if isinstance(corpus.layout.label, str) and "_" in labels.values:
        filled = Column.of("O" if value == "_" else value for value in labels.values)
        filled = Column(filled.values, filled.ids[labels.ids])
        if has_chunk_tags(filled):
            corpus = replace(corpus, label_column=filled)
    check_labelled(corpus)
    return corpus


def _check_alike(part: Corpus, first: Corpus) -> None:
    """Files that are read together must agree in their columns."""
    here, before = len(part.columns), len(first.columns)
    if part.label_column is not None and part.layout.format == first.layout.format:
        here, before = part.layout.width or here, first.layout.width or before
    if here != before:
        raise CrfdmError(
            f"{counted(here, 'column')}, but {first.place(0)[0]} has {before}; "
            "give all files the same columns",
            *part.place(0),
        )


def require_sentences(corpus: Corpus, path: StrPath) -> Corpus:
    if not len(corpus):
        raise CrfdmError("this file has no sentences", source_name(path))
    return corpus
