"""The spans of JSON records, in the forms that annotation tools write them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from crfdm.data.labels.schemes import UNTYPED
from crfdm.data.spans import Span
from crfdm.io.formats.json_keys import END_KEYS, START_KEYS, members, span_keys, text_of
from crfdm.io.formats.json_offsets import Mark, in_characters
from crfdm.io.formats.json_parsing import Record
from crfdm.io.json_lines import json_text
from crfdm.io.options import ReadOptions

_LABEL_KEYS = ("label", "entity_type", "type")
_QUOTE_KEYS = ("text", "entity_value")
_READ_KEYS = (*START_KEYS, *END_KEYS, "span", *_QUOTE_KEYS)
# These may hold an id or an entry of a glossary instead, so they quote only if the text always has them.
_LOOSE_QUOTE_KEYS = ("entity", "word", "mention")


class RecordSpans(NamedTuple):
    """A record's spans in characters, the other keys of each, and the spans that Prodigy's user refused."""

    spans: list[Span]
    span_fields: dict[Span, list[dict[str, Any]]]
    refused: list[Any]


def is_refused(fields: Any) -> bool:
    return isinstance(fields, dict) and fields.get("answer") in ("reject", "ignore")


def record_spans(records: Sequence[Record], options: ReadOptions) -> list[RecordSpans]:
    """Each record's. One record may show what the offsets of all count."""
    texts = [text_of(record, options) for record in records]
    listed = [list(_listed(record, options)) for record in records]
    quote_keys = (*_QUOTE_KEYS, *(key for key in _LOOSE_QUOTE_KEYS if _always_quotes(key, listed, texts)))
    accepted = [[value for value in own if not is_refused(value)] for own in listed]
    marks = [
        [_mark(record, value, quote_keys) for value in own]
        for record, own in zip(records, accepted, strict=True)
    ]
    found = []
    for spans, values, own in zip(
        in_characters(records, texts, marks, options), accepted, listed, strict=True
    ):
        span_fields: dict[Span, list[dict[str, Any]]] = {}
        for span, others in zip(spans, map(_other_keys, values), strict=True):
            if others and others not in span_fields.setdefault(span, []):
                span_fields[span].append(others)
        found.append(RecordSpans(spans, span_fields, list(filter(is_refused, own))))
    return found


def _listed(record: Record, options: ReadOptions) -> Iterator[Any]:
    for key in span_keys(record, options):
        yield from members(key, record.fields[key])


def _always_quotes(key: str, listed: list[list[Any]], texts: list[str]) -> bool:
    return all(
        isinstance(value[key], str) and value[key] in text
        for own, text in zip(listed, texts, strict=True)
        for value in own
        if isinstance(value, dict) and key in value
    )


def _mark(record: Record, value: Any, quote_keys: Sequence[str]) -> Mark:
    triple, quoted, unit = value, None, record.unit
    if isinstance(value, dict):
        triple, quoted = _triple(value, quote_keys)
        # These keys are written by Python programs. Triples and "start_offset" are doccano's too.
        unit = "characters" if value.keys() & {"start", "start_position"} else unit
    if isinstance(triple, list):  # pandas writes whole numbers as 4.0 where a column has gaps
        triple = [int(one) if isinstance(one, float) and one.is_integer() else one for one in triple]
    if not isinstance(triple, list) or list(map(type, triple)) != [int, int, str]:
        raise not_a_span(record, value)
    return Mark(Span(triple[0], triple[1], *record.strings("label", [triple[2].strip()])), quoted, unit)


def not_a_span(record: Record, value: Any) -> Exception:
    return record.error(
        f'{json_text(value):.80} is not a span; write [0, 4, "PER"] or '
        '{"start": 0, "end": 4, "label": "PER"}'
    )


def _triple(value: dict[str, Any], quote_keys: Sequence[str]) -> tuple[list[Any], str | None]:
    """An object's start, end and label, and the text that it quotes."""
    ends = [value.get(_first_key(value, keys)) for keys in (START_KEYS, END_KEYS)]
    if ends == [None, None] and isinstance(value.get("span"), list):
        ends, quote_keys = value["span"], (*quote_keys, "name")
    label = value.get(_first_key(value, _LABEL_KEYS))
    if label == "" and "confidence" in value:  # as earlier releases tagged a chunk of bare B and I tags
        label = UNTYPED
    return [*ends, label], next((value[key] for key in quote_keys if isinstance(value.get(key), str)), None)


def _first_key(value: dict[str, Any], keys: Sequence[str]) -> str:
    return next((key for key in keys if key in value), keys[0])


def _other_keys(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {}
    read = (*_READ_KEYS, _first_key(value, _LABEL_KEYS))
    return {key: own for key, own in value.items() if key not in read}
