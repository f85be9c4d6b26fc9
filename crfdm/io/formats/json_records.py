"""JSON as documents: text with spans, from annotation tools and from us, or lists of tokens and tags."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from crfdm.base.errors import StrPath
from crfdm.base.source import decoded_lines, source_name, whole_text
from crfdm.base.wording import counted
from crfdm.data.documents import Document
from crfdm.io.formats import label_studio
from crfdm.io.formats.json_keys import (
    SPAN_KEYS,
    as_keys,
    label_keys,
    missing_key,
    other_fields,
    span_keys,
    text_of,
    token_keys,
)
from crfdm.io.formats.json_parsing import Record, holds_lines, line_records, text_records
from crfdm.io.formats.json_spans import RecordSpans, is_refused, not_a_span, record_spans
from crfdm.io.formats.json_tokens import token_documents
from crfdm.io.options import ReadOptions

_YES_OR_NO_VIEWS = ("ner", "spans")
_UNMARKED = RecordSpans([], {}, [])


def read(path: StrPath, options: ReadOptions) -> Iterator[Document]:
    return documents_from(_file_records(path, options), options)


def _file_records(path: StrPath, options: ReadOptions) -> Iterator[Record]:
    """JSON lines are streamed, whatever their file is called. Any other file is read whole."""
    if options.input_format == "jsonl" or holds_lines(path, options.encoding):
        return line_records(decoded_lines(path, options.encoding), source_name(path))
    text = whole_text(path, options.encoding)
    if options.input_format == "label-studio" and not text.lstrip().startswith(("[", "{")):
        from crfdm.io.formats.label_studio_csv import row_records

        return row_records(text, source_name(path))
    return text_records(text, source_name(path))


def documents_of(lines: Iterable[tuple[int, str]], name: str, options: ReadOptions) -> Iterator[Document]:
    """Yield a document for each numbered line of JSON. Tagging calls this on a block at a time."""
    return documents_from(line_records(lines, name), options)


def documents_from(stream: Iterator[Record], options: ReadOptions) -> Iterator[Document]:
    """Labels are judged by all the records together. Without them, the first record tells the form."""
    every = options.every_record or not options.labeled
    held = list(stream) if options.labeled else list(islice(stream, 1))
    if held and (options.input_format == "label-studio" or any(map(label_studio.is_task, held))):
        held = label_studio.plain_records([*held, *stream], options, every=every)
        options = replace(options, columns=("text",), label_column=("entities",))
    elif not every:
        held = _accepted(held)
    if not held:
        return
    has_tokens = bool(token_keys(held[0], options))
    records = (_in_form(record, has_tokens, options) for record in chain(held, stream))
    if has_tokens:
        yield from token_documents(records, options)
    elif options.labeled:
        held = list(records) if every else _annotated(list(records), options)
        _warn_of_several_keys(held, options)
        yield from (_document(*one, options) for one in zip(held, record_spans(held, options), strict=True))
    else:
        yield from (_document(record, _UNMARKED, options) for record in records)


def _accepted(records: list[Record]) -> list[Record]:
    """Prodigy keeps the examples that were turned down, and their spans are not to be learnt."""
    if refused := [record for record in records if is_refused(record.fields)]:
        refused[0].warn(
            f'left out {counted(len(refused), "record")} whose "answer" is reject or ignore, the first here'
        )
    return [record for record in records if not is_refused(record.fields)]


def _in_form(record: Record, has_tokens: bool, options: ReadOptions) -> Record:
    if bool(token_keys(record, options)) != has_tokens:
        raise record.error(
            'some records have "tokens" and some only "text", or tokens that do not spell it; '
            "use one form in a file, or name the key to read with `columns`"
        )
    return record


def _annotated(records: list[Record], options: ReadOptions) -> list[Record]:
    """An empty list says that a text has no entities, but no list says nothing.

    Prodigy leaves the list out of an accepted text that has none.
    """
    asked = as_keys(options.label_column)
    for key in asked:
        if not any(key in record.fields for record in records):
            raise missing_key(records[0], key, "`label_column`")
    kept, left = list[Record](), list[Record]()
    for record in records:
        is_annotated = span_keys(record, options) or record.fields.get("answer") == "accept"
        (kept if is_annotated else left).append(record)
    for record in left:
        text_of(record, options)
        for values in [] if asked else map(record.fields.get, SPAN_KEYS):
            if isinstance(values, list) and values:
                raise not_a_span(record, values[0])
            if isinstance(values, dict) and values and not kept:
                raise not_a_span(record, values)
    if not kept:
        raise left[0].error(
            'no record has labels; give each an "entities", "spans" or "label" list, '
            "or name the key of its spans with `label_column`, or that of its tokens with `columns`"
        )
    if left:
        left[0].warn(
            f"left out {counted(len(left), 'record')} with no list of spans, the first here, whose keys are "
            f"{list(left[0].fields)!r:.200}; give an empty list to a text that has no entities"
        )
    return kept


def _warn_of_several_keys(records: list[Record], options: ReadOptions) -> None:
    """One list may be a model's predictions, and the other their corrections."""
    unchosen = (record for record in records if not label_keys(record, options))
    filled = (
        (record, [key for key in span_keys(record, options) if record.fields[key]]) for record in unchosen
    )
    if several := [(record, keys) for record, keys in filled if keys[1:]]:
        record, keys = several[0]
        record.warn(
            f"the spans under {keys} are all read, in {counted(len(several), 'record')}, the first here; "
            f"to read one list, name its key, as in `label_column='{keys[-1]}'`"
        )


def _document(record: Record, given: RecordSpans, options: ReadOptions) -> Document:
    fields = other_fields(record, label_keys(record, options))
    fields |= {"rejected_spans": given.refused} if given.refused else {}
    return Document(
        text_of(record, options),
        given.spans,
        record.name(),
        not _is_yes_or_no(record),
        fields,
        record.path,
        record.line,
        span_fields=given.span_fields or None,
    )


def _is_yes_or_no(record: Record) -> bool:
    """Whether Prodigy asked only about the spans shown. Tagging keeps its fields, but adds all "entities"."""
    fields = record.fields
    return "entities" not in fields and bool(
        fields.get("_is_binary", fields.get("_view_id") in _YES_OR_NO_VIEWS)
    )
