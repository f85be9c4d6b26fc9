"""JSON lines: text with character spans (doccano's, Prodigy's and ours), or lists of tokens and tags."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from crfdm.base import limits
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.source import decoded_lines, source_name
from crfdm.base.wording import counted
from crfdm.data.assembling import TokenDocument, TokenSentence
from crfdm.data.documents import Document, Span
from crfdm.io.request import Request

_TEXT_KEYS = ("text", "data")
_SPAN_KEYS = ("entities", "spans", "label", "labels", "annotations")
_TAG_KEYS = ("tags", "ner_tags", "labels", "label")
_LAYERS_KEY = ("layers",)
_UNWRITABLE = re.compile("[\x00\n\r\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Record(NamedTuple):
    """One line's object, and where it stands."""

    fields: dict[str, Any]
    path: str
    line: int

    def error(self, message: str) -> CrfdmError:
        return CrfdmError(message, self.path, self.line)

    def has_tokens(self) -> bool:
        """Prodigy's tokens are objects beside its spans; a list of strings is a sentence."""
        keys = self.fields.keys()
        if "tokens" not in keys:
            return False
        if keys & {"tags", "ner_tags"} or keys.isdisjoint(_TEXT_KEYS):
            return True
        return _is_strings(self.fields["tokens"]) and keys.isdisjoint({"entities", "spans"})

    def text(self) -> str:
        text = next((self.fields[key] for key in _TEXT_KEYS if key in self.fields), None)
        if not isinstance(text, str):
            raise self.error(f'a line needs a "text" string or a "tokens" list; this has {list(self.fields)}')
        if _SURROGATE.search(text):
            raise self.error("the text holds half of a surrogate pair; restore or remove that character")
        return text

    def strings(self, key: str, values: Any, length: int | None = None) -> list[str]:
        if not _is_strings(values):
            raise self.error(f'"{key}" must be a list of strings; write names in place of any numbers')
        if length not in (None, len(values)):
            raise self.error(f'{counted(length, "token")}, but {len(values)} in "{key}"; give one a token')
        if len(values) > limits.SENTENCE_TOKENS:
            raise self.error(f"more than the limit of {limits.SENTENCE_TOKENS:,} tokens; split the sentence")
        if not all(values) or _UNWRITABLE.search("".join(values)):
            raise self.error(f'a string in "{key}" is empty, or holds a line end or a broken character')
        return list(values)


def parse_records(lines: Iterable[tuple[int, str]], name: str) -> Iterator[Record]:
    """Yield the object on each numbered line that is not blank."""
    for number, line in lines:
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "it is too deep or too long")
            message = f"not JSON ({reason}); JSON lines have one whole object on each line"
            raise CrfdmError(message, name, number, line) from error
        if not isinstance(fields, dict):
            raise CrfdmError("not a JSON object; put one {...} on each line, in no list", name, number, line)
        yield Record(fields, name, number)


def read(path: StrPath, request: Request) -> Iterator[Document | TokenDocument]:
    return documents_of(decoded_lines(path, request.encoding), source_name(path), request)


def documents_of(
    lines: Iterable[tuple[int, str]], name: str, request: Request
) -> Iterator[Document | TokenDocument]:
    """A document for each numbered line of JSON. Tagging calls this on one block of a file at a time."""
    records = list(parse_records(lines, name))
    if request.labeled:
        records = _accepted(records)
        keys = {key for record in records for key in record.fields}
        if records and not records[0].has_tokens() and keys.isdisjoint(_SPAN_KEYS):
            records[0].text()
            raise records[0].error('no line has labels; give each an "entities", "spans" or "label" list')
    listed = bool(records) and records[0].has_tokens()
    for record in records:
        if record.has_tokens() != listed:
            raise record.error('some lines have "tokens" and some only "text"; use one form in a file')
        fields = {
            key: value
            for key, value in record.fields.items()
            if key not in _SPAN_KEYS + _TAG_KEYS + _LAYERS_KEY
        }
        if listed:
            yield TokenDocument([_sentence(record, request.labeled)], name, fields=fields | {"tags": []})
        else:
            text = record.text()
            yield Document(
                text,
                _spans(record, text) if request.labeled else (),
                fields=fields,
                path=name,
                line=record.line,
            )


def _is_strings(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _accepted(records: list[Record]) -> list[Record]:
    """Prodigy keeps the examples that were turned down, and their spans are not to be learnt."""
    refused = [record for record in records if record.fields.get("answer") in ("reject", "ignore")]
    if refused:
        message = f'left out {len(refused)} line(s) whose "answer" is reject or ignore, the first here'
        warn(message, refused[0].path, refused[0].line)
    return [record for record in records if record.fields.get("answer") not in ("reject", "ignore")]


def _sentence(record: Record, labeled: bool) -> TokenSentence:
    tokens = record.strings("tokens", record.fields["tokens"])
    others = record.fields.get("columns", [])
    if not isinstance(others, list) or len(others) >= limits.COLUMNS:
        raise record.error(f'"columns" must be a list of fewer than {limits.COLUMNS:,} lists')
    columns = [tokens, *(record.strings("columns", other, len(tokens)) for other in others)]
    key = next((key for key in _TAG_KEYS if key in record.fields), None)
    if labeled and key is None:
        raise record.error('"tokens" without labels; add a "tags" list with a label for each token')
    labels = [record.strings(key, record.fields[key], len(tokens))] if labeled and key else []
    further = record.fields.get("layers", []) if labeled else []
    labels += [record.strings("layers", layer, len(tokens)) for layer in further]
    return TokenSentence(columns, [record.line] * len(tokens), labels)


def _spans(record: Record, text: str) -> list[Span]:
    listed: Any = next((record.fields[key] for key in _SPAN_KEYS if record.fields.get(key)), [])
    spans = []
    for entry in listed if isinstance(listed, list) else [listed]:
        parts, quoted = entry, None
        if isinstance(entry, dict):
            parts = [entry.get(key, entry.get(f"{key}_offset")) for key in ("start", "end")]
            parts, quoted = [*parts, entry.get("label", entry.get("type"))], entry.get("text")
        if not isinstance(parts, list) or list(map(type, parts)) != [int, int, str]:
            raise record.error(
                f'{json.dumps(entry):.80} is not a span; write [0, 4, "PER"] or '
                '{"start": 0, "end": 4, "label": "PER"}'
            )
        span = Span(parts[0], parts[1], *record.strings("label", [parts[2].strip()]))
        place = f"the span {span.start}-{span.end}"
        remedy = "offsets count characters from 0, not bytes or UTF-16 units, and the end is exclusive"
        if not 0 <= span.start < span.end <= len(text):
            raise record.error(f"{place} is not a part of the text's {len(text)} characters; {remedy}")
        if isinstance(quoted, str) and quoted != text[span.start : span.end]:
            raise record.error(
                f"{place} holds {text[span.start : span.end]!r:.60}, not {quoted!r:.60}; {remedy}"
            )
        spans.append(span)
    return spans
