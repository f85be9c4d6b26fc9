"""JSON records that are lists of tokens, with tags that are names or, as from Hugging Face, numbers."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from crfdm.base import limits
from crfdm.base.checks import without_surrogates
from crfdm.base.errors import CrfdmError, StrPath
from crfdm.base.source import content_suffix, whole_text
from crfdm.base.wording import counted
from crfdm.data.documents import Document, TokenSentence
from crfdm.data.labels.schemes import UNKNOWN
from crfdm.data.spans import Span
from crfdm.io.formats.json_keys import (
    TAG_KEYS,
    column_keys,
    has_token_spans,
    label_keys,
    missing_key,
    other_fields,
    tag_keys,
    token_keys,
)
from crfdm.io.formats.json_parsing import Record, is_list_of, json_file
from crfdm.io.json_lines import json_text
from crfdm.io.json_numbers import NUMBER_TYPES
from crfdm.io.options import ReadOptions

_IGNORED_BY_THE_LOSS = -100
_NUMERAL = re.compile(r"(-?[0-9]{1,9})(?:\.0)?")
_NUMBERED_NAME = re.compile(r"\d+[\s,:=].*|.*[\s,:=]\d+")


def token_documents(records: Iterable[Record], options: ReadOptions) -> Iterator[Document]:
    """A record is a sentence. Neighbours of one name become one document, which only "document" asks for."""
    tags, first, previous = _Tags(options.tag_names), None, None
    for record in records:
        sentence = _sentence(record, tags, options)
        first = first or sentence
        if bool(sentence.labels) != bool(first.labels):
            raise record.error('some records have tags, and some spans under "ner"; use one form in a file')
        for key, here, before in (
            ("columns", sentence.columns, first.columns),
            ("layers", sentence.labels, first.labels),
        ):
            if len(here) != len(before):
                raise record.error(
                    f'{len(here) - 1} "{key}", but the records before it have {len(before) - 1}; '
                    "give all the same number"
                )
        name = record.name("document") or (None if record.name() == previous else record.name())
        previous = name or previous
        has_spans = has_token_spans(record, options)
        labels = ("ner",) if has_spans else tag_keys(record, sentence.columns[0], options)
        has_layers = is_list_of(list, record.fields.get("layers"))
        fields = other_fields(record, (*labels, "layers") if has_layers else labels)
        yield Document(name=name, sentences=[sentence], fields=fields, path=record.path)


class _Tags:
    """Gives numbered tags their names, which are looked for only once a number needs them."""

    def __init__(self, given: Sequence[str] | StrPath | None) -> None:
        self._given = given

    @cached_property
    def _names(self) -> dict[int, str]:
        return {_IGNORED_BY_THE_LOSS: UNKNOWN} | dict(enumerate(_tag_names(self._given)))

    def named(self, record: Record, key: str, tags: Any) -> Any:
        if not isinstance(tags, list):
            return tags
        has_numbers = any(type(tag) in NUMBER_TYPES for tag in tags)
        if self._given is not None and (has_numbers or all(_NUMERAL.fullmatch(str(tag)) for tag in tags)):
            return [self._name(record, key, tag) for tag in tags]
        if has_numbers:
            raise record.error(
                f'"{key}" holds numbers; give their names in order from 0, '
                "as in `tag_names='O,B-PER,I-PER'`, or a file with a name on each line"
            )
        return tags

    def _name(self, record: Record, key: str, tag: Any) -> str:
        numeral = _NUMERAL.fullmatch(str(tag))
        if numeral is None or int(numeral[1]) not in self._names:
            raise record.error(
                f'"{key}" holds {json_text(tag):.40}, '
                f"but `tag_names` names only 0 to {len(self._names) - 2}; "
                f"give every name, or write {_IGNORED_BY_THE_LOSS} for a tag that is unknown"
            )
        return self._names[int(numeral[1])]


def _tag_names(given: Any) -> list[str]:
    path = None
    if isinstance(given, str) and "," in given and not os.path.isfile(given):  # noqa: PTH113
        names = given.split(",")
    elif isinstance(given, str | os.PathLike):
        names, path = _names_in_file(given), given
    else:
        names = list(given) if isinstance(given, list | tuple) else []
    are_lines = is_list_of(str, names) and all(len(one.strip().splitlines()) == 1 for one in names)
    if not (names and are_lines):
        raise CrfdmError("`tag_names` needs a name for each number from 0, in order, with none empty", path)
    return [name.strip() for name in names]


def _names_in_file(path: StrPath) -> Any:
    """A name on each line, or in JSON a list, names with their numbers, or a model's "id2label"."""
    if not Path(path).exists():
        raise CrfdmError("no such file; give `tag_names` a file, or names with commas between", path)
    if content_suffix(path) != ".json":
        lines = whole_text(path).rstrip().splitlines()
        if len(lines) == 1 and "," in lines[0]:
            return lines[0].split(",")
        if lines and all(_NUMBERED_NAME.fullmatch(line.strip()) for line in lines):
            raise CrfdmError("these names stand beside numbers; leave only the names, in order from 0", path)
        return lines
    value = json_file(path)
    if isinstance(value, dict) and isinstance(value := value.get("id2label", value), dict):
        by_number = {str(one): key for key, one in value.items() if type(one) is int} or value
        return [by_number.get(str(number)) for number in range(len(value))]
    return value


def _sentence(record: Record, tags: _Tags, options: ReadOptions) -> TokenSentence:
    own_key, *others = token_keys(record, options)
    tokens = record.strings(own_key, _mended(record.fields[own_key]))
    if len(tokens) > limits.SENTENCE_TOKENS:
        raise record.error(f"more than the limit of {limits.SENTENCE_TOKENS:,} tokens; split the sentence")

    def column(key: str, values: Any) -> list[str]:
        if len(cells := record.strings(key, values)) != len(tokens):
            raise record.error(
                f'{counted(len(tokens), "token")}, but {len(cells)} in "{key}"; give one a token'
            )
        return cells

    if column_keys(record, options):
        columns = [column(key, _as_strings(record.fields[key])) for key in others]
    else:
        columns = [column("columns", one) for one in _lists(record, "columns", limits.COLUMNS)]
    lines = [record.line] * len(tokens)
    if options.labeled and has_token_spans(record, options):
        spans = [_token_span(record, value, len(tokens)) for value in record.fields["ner"]]
        return TokenSentence([tokens, *columns], lines, spans=spans)
    layers = _layers(record, tokens, options) if options.labeled else []
    labels = [column(key, tags.named(record, key, layer)) for key, layer in layers]
    return TokenSentence([tokens, *columns], lines, labels)


def _token_span(record: Record, value: list[Any], count: int) -> Span:
    if list(map(type, value)) != [int, int, str] or not 0 <= value[0] <= value[1] < count:
        raise record.error(
            f"{json_text(value):.80} is not a span of this record's {counted(count, 'token')}; "
            'give its first and its last token, from 0, and its label, as in [0, 1, "PER"]'
        )
    return Span(value[0], value[1] + 1, *record.strings("ner", [value[2].strip()]))


def _mended(tokens: Any) -> Any:
    """Half of a surrogate pair is an unknown character, as it is in a text."""
    return list(map(without_surrogates, tokens)) if is_list_of(str, tokens) else tokens


def _as_strings(values: Any) -> Any:
    """A number is as good a feature as its name."""
    return [str(one) if type(one) is int else one for one in values] if isinstance(values, list) else values


def _layers(record: Record, tokens: Sequence[str], options: ReadOptions) -> list[tuple[str, Any]]:
    """Each list of labels, with its key."""
    keys = tag_keys(record, tokens, options) or [key for key in TAG_KEYS if key in record.fields][:1]
    if not keys:
        raise record.error(
            'tokens without labels; add a "tags" list with a label for each, or name it with `label_column`'
        )
    for key in keys:
        if key not in record.fields:
            raise missing_key(record, key, "`label_column`")
        if key in column_keys(record, options):
            raise record.error(f'"{key:.60}" is the label, so it cannot be in `columns`; change one of them')
    further = [] if label_keys(record, options) else _lists(record, "layers", limits.LAYERS)
    return [*((key, record.fields[key]) for key in keys), *(("layers", one) for one in further)]


def _lists(record: Record, key: str, limit: int) -> list[Any]:
    lists = record.fields.get(key, [])
    if not isinstance(lists, list) or len(lists) >= limit:
        raise record.error(f'"{key}" must be a list of fewer than {limit:,} lists')
    return lists
