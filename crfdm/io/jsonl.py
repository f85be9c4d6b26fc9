"""JSON lines: text with character spans (doccano's, Prodigy's and ours), or lists of tokens and tags."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crfdm.base import limits
from crfdm.base.arrays import offsets_of
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.source import decoded_lines, source_name
from crfdm.base.wording import counted
from crfdm.data.corpus import Column, Corpus, Layout
from crfdm.data.habits import SHAPES, Habits
from crfdm.data.tokenizer import Tokenized, Tokenizer

_TEXT_KEYS = ("text", "data")
_SPAN_KEYS = ("entities", "spans", "label", "labels", "annotations")
_TAG_KEYS = ("tags", "ner_tags", "labels", "label")
_UNWRITABLE = re.compile("[\x00\n\r\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# JSON allows these bare, but a terminal obeys them or a reader takes them for line ends.
_ESCAPED = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class _Span(NamedTuple):
    start: int
    end: int
    label: str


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


def read_jsonl(
    path: StrPath, *, encoding: str = "utf-8", labeled: bool = True, habits: Habits | None = None
) -> Corpus:
    """Read sentences. Text is tokenised by `habits` and at the ends of its spans, which become IOB2."""
    records = list(parse_records(decoded_lines(path, encoding), source_name(path)))
    if labeled:
        records = _accepted(records)
        keys = {key for record in records for key in record.fields}
        if records and not records[0].has_tokens() and keys.isdisjoint(_SPAN_KEYS):
            records[0].text()
            raise records[0].error('no line has labels; give each an "entities", "spans" or "label" list')
    corpus = tokenized_records(records, Tokenizer(habits or Habits()), labeled=labeled).corpus
    return replace(corpus, layout=Layout("jsonl", encoding), sources=((0, source_name(path)),))


def tokenized_records(
    records: list[Record], tokenizer: Tokenizer, *, labeled: bool, outside: str = "O"
) -> Tokenized:
    """The records as lines of text. Tokens in no span get the label `outside`."""
    listed = bool(records) and records[0].has_tokens()
    for record in records:
        if record.has_tokens() != listed:
            raise record.error('some lines have "tokens" and some only "text"; use one form in a file')
    return _from_tokens(records, labeled) if listed else _from_spans(records, tokenizer, labeled, outside)


def unlabeled_fields(record: Record) -> dict[str, Any]:
    """A record without its labels, so that none is taken for a prediction. Tokens get empty `tags`."""
    fields = {key: value for key, value in record.fields.items() if key not in _SPAN_KEYS + _TAG_KEYS}
    return fields | {"tags": []} if record.has_tokens() else fields


def json_line(fields: dict[str, Any]) -> str:
    """One line of a file, with other scripts left readable."""
    return (
        _ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(fields, ensure_ascii=False)) + "\n"
    )


def jsonl_lines(
    corpus: Corpus, chunks: Sequence[Sequence[tuple[int, int, str]]] | None = None
) -> Iterator[str]:
    """A line a sentence, with `tokens`, any further `columns` and any `tags`.

    Given each sentence's chunks as (first token, end token, type), a line also has the tokens joined
    by spaces as `text`, and `entities` with character offsets.
    """
    others = [column.split(corpus.offsets) for column in corpus.columns[1:]]
    tags = None if corpus.label_column is None else corpus.labels
    for index, tokens in enumerate(corpus.tokens):
        fields: dict[str, Any] = {"tokens": tokens}
        if others:
            fields["columns"] = [column[index] for column in others]
        if tags is not None:
            fields["tags"] = tags[index]
        if chunks is not None:
            text, starts = " ".join(tokens), offsets_of([len(token) + 1 for token in tokens]).tolist()
            spans = [_Span(starts[first], starts[end] - 1, label) for first, end, label in chunks[index]]
            entities = [{**span._asdict(), "text": text[span.start : span.end]} for span in spans]
            fields |= {"text": text, "entities": entities}
        yield json_line(fields)


def _is_strings(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _accepted(records: list[Record]) -> list[Record]:
    """Prodigy keeps the examples that were turned down, and their spans are not to be learnt."""
    refused = [record for record in records if record.fields.get("answer") in ("reject", "ignore")]
    if refused:
        message = f'left out {len(refused)} line(s) whose "answer" is reject or ignore, the first here'
        warn(message, refused[0].path, refused[0].line)
    return [record for record in records if record.fields.get("answer") not in ("reject", "ignore")]


def _from_tokens(records: list[Record], labeled: bool) -> Tokenized:
    columns: list[list[str]] = []
    tags: list[str] = []
    lengths = []
    for record in records:
        tokens = record.strings("tokens", record.fields["tokens"])
        others = record.fields.get("columns", [])
        if not isinstance(others, list) or len(others) >= limits.COLUMNS:
            raise record.error(f'"columns" must be a list of fewer than {limits.COLUMNS:,} lists')
        row = [tokens, *(record.strings("columns", other, len(tokens)) for other in others)]
        columns = columns or [[] for _ in row]
        if len(row) != len(columns):
            raise record.error(f'{len(others)} "columns", but the lines before it have {len(columns) - 1}')
        for column, values in zip(columns, row, strict=True):
            column += values
        if labeled:
            key = next((key for key in _TAG_KEYS if key in record.fields), None)
            if key is None:
                raise record.error('"tokens" without labels; add a "tags" list with a label for each token')
            tags += record.strings(key, record.fields[key], len(tokens))
        lengths.append(len(tokens))
    corpus = Corpus(
        tuple(map(Column.of, columns)),
        offsets_of([length for length in lengths if length]),
        Column.of(tags) if labeled else None,
        lines=np.repeat(np.array([record.line for record in records], np.int32), lengths),
    )
    lines = [" ".join(record.fields["tokens"]) for record in records]
    return Tokenized.of(corpus)._replace(lines=lines, firsts=offsets_of(np.sign(lengths)))


def _from_spans(records: list[Record], tokenizer: Tokenizer, labeled: bool, outside: str) -> Tokenized:
    texts = [record.text() for record in records]
    spans = [_spans(record, text) if labeled else [] for record, text in zip(records, texts, strict=True)]
    spans = _without_overlaps(records, spans)
    text = tokenizer.split(texts, [[end for span in line for end in span[:2]] for line in spans])
    bounds = text.corpus.offsets[text.firsts]
    tags = [outside] * text.corpus.token_count
    inside = np.zeros(len(tags) + 1, bool)
    for record, line, low, high in zip(records, spans, bounds.tolist(), bounds[1:].tolist(), strict=False):
        for span in line:
            first, end = (low + np.searchsorted(text.starts[low:high], span[:2])).tolist()
            if first == end:
                raise record.error(f"the span {span.start}-{span.end} holds only spaces; check its offsets")
            tags[first:end] = [_tag("B", span.label)] + [_tag("I", span.label)] * (end - first - 1)
            inside[first + 1 : end] = True
    corpus = Corpus(
        text.corpus.columns,
        text.corpus.offsets[~inside[text.corpus.offsets]],  # no sentence ends inside an entity
        Column.of(tags) if labeled else None,
        lines=np.repeat(np.array([record.line for record in records], np.int32), np.diff(bounds)),
    )
    return text._replace(corpus=corpus, firsts=corpus.offsets.searchsorted(bounds))


def _tag(prefix: str, label: str) -> str:
    return label if label == "?" else "|".join(f"{prefix}-{choice}" for choice in label.split("|"))


def _spans(record: Record, text: str) -> list[_Span]:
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
        span = _Span(parts[0], parts[1], *record.strings("label", [parts[2].strip()]))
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


def _without_overlaps(records: list[Record], spans: list[list[_Span]]) -> list[list[_Span]]:
    """A token has one label, so the longer of two overlapping spans wins. Name what looks amiss."""
    kept: list[list[_Span]] = []
    overlaps, splits = [], []
    for record, line in zip(records, spans, strict=True):
        text = record.text()
        taken = bytearray(len(text))
        kept.append([])
        for span in sorted(dict.fromkeys(line), key=lambda span: span.start - span.end):
            if taken[span.start] or taken[span.end - 1]:  # a longer span cannot lie strictly inside
                overlaps.append((record, span))
                continue
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept[-1].append(span)
            if any(text[end - 1 : end + 1].translate(SHAPES).lower() == "aa" for end in span[:2]):
                splits.append((record, span))
    for found, message in (
        (overlaps, "left out {} span(s) that overlap a longer or earlier one"),
        (splits, "{} span(s) start or end inside a word, which is cut there; check their offsets"),
    ):
        if found:
            record, span = found[0]
            first = f"{span.start}-{span.end} {span.label}, {record.text()[span.start : span.end]!r:.60}"
            warn(f"{message.format(len(found))}. The first is {first}", record.path, record.line)
    return kept
