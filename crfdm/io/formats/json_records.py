"""JSON as documents: text with spans, from annotation tools and from us, or lists of tokens and tags."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat

from crfdm.base.errors import StrPath
from crfdm.base.wording import counted
from crfdm.data.assembling import TokenDocument
from crfdm.data.documents import Document, Span
from crfdm.io.formats import label_studio
from crfdm.io.formats.json_parsing import SPAN_KEYS, Record, file_records, line_records
from crfdm.io.formats.json_spans import spans_of
from crfdm.io.formats.json_tokens import token_documents, token_key
from crfdm.io.request import Request

_YES_OR_NO_VIEWS = ("ner", "spans")


def read(path: StrPath, request: Request) -> Iterator[Document | TokenDocument]:
    return _documents(file_records(path, request), request)


def documents_of(
    lines: Iterable[tuple[int, str]], name: str, request: Request
) -> Iterator[Document | TokenDocument]:
    """A document for each numbered line of JSON. Tagging calls this on one block of a file at a time."""
    return _documents(line_records(lines, name), request)


def _documents(stream: Iterator[Record], request: Request) -> Iterator[Document | TokenDocument]:
    """Labels are judged by all the records together. Without them, the first record tells the form."""
    held = list(stream) if request.labeled else list(islice(stream, 1))
    if held and (request.format == "label-studio" or any(map(label_studio.is_task, held))):
        held = label_studio.plain_records([*held, *stream], labeled=request.labeled)
    elif request.labeled:
        held = _accepted(held)
    if not held:
        return
    has_tokens = token_key(held[0]) is not None
    records = (_in_form(record, has_tokens) for record in chain(held, stream))
    if has_tokens:
        yield from token_documents(records, request)
    elif request.labeled:
        yield from map(_document, held, _all_spans(list(records), request))
    else:
        yield from map(_document, records, repeat([]))


def _accepted(records: list[Record]) -> list[Record]:
    """Prodigy keeps the examples that were turned down, and their spans are not to be learnt."""
    refused = [record for record in records if record.fields.get("answer") in ("reject", "ignore")]
    if refused:
        refused[0].warn(
            f'left out {counted(len(refused), "record")} whose "answer" is reject or ignore, the first here'
        )
    return [record for record in records if record.fields.get("answer") not in ("reject", "ignore")]


def _in_form(record: Record, has_tokens: bool) -> Record:
    if (token_key(record) is not None) != has_tokens:
        raise record.error('some records have "tokens" and some only "text"; use one form in a file')
    return record


def _all_spans(records: list[Record], request: Request) -> list[list[Span]]:
    if all(record.fields.keys().isdisjoint(SPAN_KEYS) for record in records):
        records[0].text()
        raise records[0].error('no record has labels; give each an "entities", "spans" or "label" list')
    return spans_of(records, request)


def _document(record: Record, spans: list[Span]) -> Document:
    is_complete = not _is_yes_or_no(record)
    fields = record.unlabeled_fields()
    return Document(record.text(), spans, record.name(), is_complete, fields, record.path, record.line)


def _is_yes_or_no(record: Record) -> bool:
    """Whether Prodigy asked only about the spans shown. Tagging keeps its fields, but adds all "entities"."""
    fields = record.fields
    return "entities" not in fields and bool(
        fields.get("_is_binary", fields.get("_view_id") in _YES_OR_NO_VIEWS)
    )
