"""Which keys of a JSON record hold its text and its labels. All the others pass through unchanged."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from crfdm.io.formats import JSON_FORMATS
from crfdm.io.formats.json_parsing import Record, is_list_of
from crfdm.io.json_numbers import NUMBER_TYPES
from crfdm.io.options import ColumnName, ReadOptions, column_names

TEXT_KEYS = ("text", "data", "full_text")
TOKEN_KEYS = ("tokens", "words", "tokenized_text")
SPAN_KEYS = ("entities", "spans", "label", "labels", "annotations", "ents")
START_KEYS, END_KEYS = ((end, f"{end}_offset", f"{end}_position") for end in ("start", "end"))
TAG_KEYS = ("tags", "ner_tags", "labels", "label")
UNIT_KEY = "offsets"  # says what a record's offsets count

# Under the other keys, an empty list is as likely to be one of categories or notes.
_ONLY_FOR_SPANS = ("entities", "spans", "label", "ents")
# Tokenisers respell quotes and drop blanks.
_MARKS = re.compile(r"\W+")


def as_keys(names: Iterable[ColumnName] | None) -> tuple[str, ...]:
    """Return the names as keys. Numbers, and CoNLL-U's `misc:KEY`, are meant for files of other formats."""
    keys = tuple(map(str, names or ()))
    are_columns = any(key.lstrip("-").isdecimal() or key.startswith(("misc:", "feats:")) for key in keys)
    return () if are_columns else keys


def chosen_columns(options: ReadOptions) -> tuple[str, ...]:
    """The keys of the text, or of the tokens and further columns, by the user's word or else a model's."""
    like = options.like
    trained = like.keys[: len(like.columns or ())] if like and like.format != "conllu" else ()
    return as_keys(options.columns) or trained


def chosen_labels(options: ReadOptions) -> tuple[str, ...]:
    """The keys of the labels, by the user's word or else a model's."""
    like = options.like
    if options.label_column or like is None or not isinstance(like.label, str):
        return as_keys(options.label_column)
    return as_keys(like.label_columns or column_names(like.label)) if like.format in JSON_FORMATS else ()


def column_keys(record: Record, options: ReadOptions) -> tuple[str, ...]:
    """A model's keys hold only for a record that has them."""
    keys = chosen_columns(options)
    for key in keys:
        if key not in record.fields:
            if as_keys(options.columns):
                raise missing_key(record, key, "`columns`")
            return ()
    return keys


def label_keys(record: Record, options: ReadOptions) -> tuple[str, ...]:
    keys = chosen_labels(options)
    is_absent = keys and not as_keys(options.label_column) and not record.fields.keys() >= set(keys)
    return () if is_absent else keys


def missing_key(record: Record, key: str, flag: str) -> Exception:
    return record.error(
        f'{flag} names "{key:.60}", but this record has the keys {list(record.fields)!r:.200}'
    )


def text_of(record: Record, options: ReadOptions) -> str:
    keys = column_keys(record, options)
    if keys[1:]:
        raise record.error(
            f'"{keys[0]:.60}" is no list of tokens, so give `columns` one key, that of the text'
        )
    return record.text(keys or TEXT_KEYS)


def span_keys(record: Record, options: ReadOptions) -> list[str]:
    """The keys under which a record lists its spans, or lists nothing."""
    if chosen := label_keys(record, options):
        return [key for key in chosen if record.fields.get(key) is not None]
    given = {key: members(key, record.fields[key]) for key in SPAN_KEYS if key in record.fields}
    return [key for key, values in given.items() if not values or any(map(_is_span, values))]


def members(key: str, value: Any) -> list[Any]:
    """What a key lists, or its one value. spaCy has its "spans" in named groups."""
    if key == "spans" and isinstance(value, dict) and value and is_list_of(list, list(value.values())):
        grouped = [span for group in value.values() for span in group]
        # Those of coreference have no labels.
        if all(isinstance(span, dict) and span.get("label") for span in grouped):
            return grouped
    return value if isinstance(value, list) else [value]


def _is_span(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) > 2 and all(type(end) in NUMBER_TYPES for end in value[:2])
    return isinstance(value, dict) and not value.keys().isdisjoint({*START_KEYS, "span"})


def token_keys(record: Record, options: ReadOptions) -> tuple[str, ...]:
    """The keys of a record's columns, if it is a list of tokens. Prodigy's are objects beside its spans."""
    fields, keys = record.fields, record.fields.keys()
    if chosen := column_keys(record, options):
        return chosen if isinstance(fields[chosen[0]], list) else ()
    own = next((key for key in TOKEN_KEYS if key in keys), "")
    # Presidio's text has spans beside it. Elsewhere "full_text" only accompanies the tokens.
    if keys.isdisjoint({"text", "data"}) and not keys >= {"full_text", "spans"}:
        return (own,) if own == "tokens" or isinstance(fields.get(own), list) else ()
    if own == "tokenized_text" and has_token_spans(record, options):
        return (own,)
    if not is_list_of(str, tokens := fields.get(own)) or not _spell_the_text(tokens, fields):
        return ()
    if labels := [fields[key] for key in label_keys(record, options) if key in keys]:
        return (own,) if _has_one_each(labels[0], tokens) else ()
    if own == "tokens" and (keys & {"tags", "ner_tags"} or keys.isdisjoint({"entities", "spans", "ents"})):
        return (own,)
    return (own,) if any(_has_one_each(fields.get(key), tokens) for key in TAG_KEYS) else ()


def has_token_spans(record: Record, options: ReadOptions) -> bool:
    """Whether "ner" lists spans of tokens as GLiNER does. Under other keys, the last token may not count."""
    is_gliners = "tokenized_text" in record.fields and is_list_of(list, record.fields.get("ner"))
    return is_gliners and label_keys(record, options) in ((), ("ner",))


def _spell_the_text(tokens: Any, fields: dict[str, Any]) -> bool:
    """Case and punctuation apart. Any other list of words is only a field, such as a text's keywords."""
    text = next(fields[key] for key in TEXT_KEYS if key in fields)
    if not isinstance(text, str):
        return True
    return _MARKS.sub("", text.casefold()) == _MARKS.sub("", "".join(tokens).casefold())


def tag_keys(record: Record, tokens: Sequence[str], options: ReadOptions) -> tuple[str, ...]:
    """The keys that give each token a label."""
    fitting = (key for key in TAG_KEYS if _has_one_each(record.fields.get(key), tokens))
    return label_keys(record, options) or tuple(fitting)[:1]


def _has_one_each(tags: Any, tokens: Any) -> bool:
    return isinstance(tags, list) and len(tags) == len(tokens) and not any(map(_is_span, tags[:1]))


def other_fields(record: Record, labels: Sequence[str]) -> dict[str, Any]:
    """What is written back. Neither `labels` nor any spans are among them, to be taken for predictions."""
    return {
        key: value for key, value in record.fields.items() if key not in labels and not _is_read(key, value)
    }


def _is_read(key: str, value: Any) -> bool:
    if key in SPAN_KEYS:
        values = members(key, value)
        return any(map(_is_span, values)) if values else key in _ONLY_FOR_SPANS
    return key == UNIT_KEY and value == "utf16"
