"""Parquet and Arrow files. A row is read as a record of JSON is, with the names of Hugging Face's classes."""

import base64
import json
import math
from collections.abc import Callable, Collection, Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from crfdm.base import limits
from crfdm.base.binary_files import check_unpacked_size, naming_damage
from crfdm.base.errors import CrfdmError, StrPath, import_extra
from crfdm.base.source import open_bytes, required_binary_format, source_name
from crfdm.data.documents import Document
from crfdm.data.labels.schemes import UNKNOWN
from crfdm.io.columns.headings import LABEL, TEXT, TOKEN, matching
from crfdm.io.formats import json_records
from crfdm.io.formats.json_keys import (
    SPAN_KEYS,
    TAG_KEYS,
    TEXT_KEYS,
    TOKEN_KEYS,
    chosen_columns,
    chosen_labels,
)
from crfdm.io.formats.json_parsing import Record
from crfdm.io.formats.parquet_metadata import with_index, with_partitions
from crfdm.io.json_numbers import parse_float
from crfdm.io.options import ReadOptions

pa = import_extra("pyarrow", "parquet")

FEATURES_KEY = b"huggingface"
_BATCH_ROWS = 256
_KINDS = {"parquet": "Parquet file", "arrow": "Arrow file"}


def read(path: StrPath, options: ReadOptions) -> Iterator[Document]:
    return json_records.documents_from(_records(path, options), options)


def rows(path: StrPath) -> Iterator[tuple[int, list[Any]]]:
    """Yield the columns' names, and then each row's number and cells."""
    yield 0, (names := schema_of(path).names)
    texts = [names[column] for heading in (TEXT, TOKEN, LABEL) for column in matching(heading, names)]
    yield from enumerate(map(list, _plain_rows(path, texts, in_lists=True, alone=holds_tokens(path))), 1)


def holds_tokens(path: StrPath) -> bool:
    """Whether a row is one token, as in a table of CSV."""
    schema = schema_of(path)
    is_flat = not any(pa.types.is_nested(kind) for kind in schema.types)
    return is_flat and bool(matching(TOKEN, schema.names)) and not matching(TEXT, schema.names)


def schema_of(path: StrPath) -> Any:
    return next(_contents(path))


def batches(path: StrPath) -> Iterator[Any]:
    contents = _contents(path)
    next(contents)
    return contents


def _contents(path: StrPath) -> Iterator[Any]:
    """Yield the schema, and then the rows a few at a time."""
    format = required_binary_format(path, _KINDS)
    with open_bytes(path, unpack=False) as stream, naming_damage(_KINDS[format], path):
        schema, found = (_parquet if format == "parquet" else _arrow)(stream, path)
        if len(schema) > limits.COLUMNS:
            raise CrfdmError(f"more columns than the limit of {limits.COLUMNS:,}; drop some", path)
        if len(set(schema.names)) < len(schema):
            raise CrfdmError("two columns have the same name; rename one", path)
        yield schema
        for batch in found:
            batch.validate(full=True)  # Arrow trusts a file's offsets.
            yield from (batch.slice(start, _BATCH_ROWS) for start in range(0, len(batch), _BATCH_ROWS))


def _parquet(stream: Any, path: StrPath) -> tuple[Any, Iterator[Any]]:
    file = import_extra("pyarrow.parquet", "parquet").ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
    groups = range(file.num_row_groups)
    check_unpacked_size(sum(file.metadata.row_group(group).total_byte_size for group in groups), path)
    each = (file.iter_batches(_BATCH_ROWS, [group], use_threads=False) for group in groups)
    found = (batch for own in each for batch in own)
    return with_partitions(*with_index(file.schema_arrow, found, file.metadata.num_rows), path)


def _arrow(stream: Any, path: StrPath) -> tuple[Any, Iterator[Any]]:
    """`datasets` saves Arrow's layout for streams, and Feather is its layout for files."""
    if stream.peek(1).startswith(b"A"):
        file = pa.ipc.open_file(stream)
        return file.schema, _within_limit(map(file.get_batch, range(file.num_record_batches)), path)
    reader = pa.ipc.open_stream(stream)
    return reader.schema, _within_limit(reader, path)


def _within_limit(found: Iterator[Any], path: StrPath) -> Iterator[Any]:
    """Arrow states no sizes in advance. A dictionary is stored once, however many batches share it."""
    size = 0
    for batch in found:
        shared = sum(
            one.dictionary.get_total_buffer_size()
            for one in batch.columns
            if pa.types.is_dictionary(one.type)
        )
        size += batch.get_total_buffer_size() - shared
        check_unpacked_size(size + shared, path)
        yield batch


def _records(path: StrPath, options: ReadOptions) -> Iterator[Record]:
    """Every row has every column, so a null stands where JSON would leave a list or a span's key out."""
    schema, name = schema_of(path), source_name(path)
    is_list = {field.name: pa.types.is_nested(field.type) for field in schema}
    wanted = (*chosen_columns(options)[:1], *TEXT_KEYS, *TOKEN_KEYS)
    own = next((key for key in wanted if key in is_list), None)
    texts = {own, *chosen_columns(options), *chosen_labels(options), *SPAN_KEYS, *TAG_KEYS}
    for number, cells in enumerate(_plain_rows(path, texts, in_lists=options.tag_names is None), 1):
        fields = {
            key: _as_spans(cell) if key in SPAN_KEYS or key in options.label_column else cell
            for key, cell in zip(is_list, cells, strict=True)
            if cell is not None or not is_list[key]
        }
        if own and fields.get(own) is None and (options.every_record or not options.labeled):
            fields[own] = [] if is_list[own] else ""
        yield Record(fields, name, number)


def _as_spans(value: Any) -> Any:
    """Hugging Face's `Sequence` turns a list of objects into an object of lists."""
    if isinstance(value, dict) and value and all(isinstance(one, list) for one in value.values()):
        if len(set(map(len, value.values()))) > 1 or not any("start" in key for key in value):
            return value
        value = [dict(zip(value, span, strict=True)) for span in zip(*value.values(), strict=True)]
    if isinstance(value, list) and all(isinstance(span, dict) for span in value):
        return [{key: one for key, one in span.items() if one is not None} for span in value]
    return value


def _plain_rows(
    path: StrPath, texts: Collection[str | None], *, in_lists: bool, alone: bool = False
) -> Iterator[tuple[Any, ...]]:
    """Yield rows of JSON's values. The flags say which numbered classes get their names.

    Hive and Impala store strings as bytes, so those of the columns `texts` are UTF-8. Others become Base64.
    """
    schema, first = schema_of(path), 1
    with naming_damage("description of the columns", path):
        described = json.loads((schema.metadata or {}).get(FEATURES_KEY, "{}"))
        features = dict(described.get("info", {}).get("features") or {})
    named = [
        features.get(field.name) if (in_lists if pa.types.is_nested(field.type) else alone) else None
        for field in schema
    ]
    spellings = [partial(_decoded, name, path) if name in texts else _base64 for name in schema.names]
    for batch in batches(path):
        _check_cells(batch, path, first)
        with naming_damage("table", path):
            columns = list(map(_plain_column, batch.columns, named, spellings))
        yield from zip(*columns, strict=True)
        first += len(batch)


def _check_cells(batch: Any, path: StrPath, first: int) -> None:
    for row in range(len(batch) if batch.nbytes > limits.LINE_BYTES else 0):
        for name, cell in zip(batch.schema.names, batch.slice(row, 1).columns, strict=True):
            if (
                cell.dictionary_decode() if pa.types.is_dictionary(cell.type) else cell
            ).nbytes > limits.LINE_BYTES:
                message = f"the cell under {name!r:.40} passes the limit of {limits.LINE_BYTES >> 20} MiB"
                raise CrfdmError(f"{message}; split its text, or drop the column", path, first + row)


def _decoded(column: str, path: StrPath, cell: bytes) -> str:
    try:
        return cell.decode()
    except UnicodeDecodeError:
        message = f"the column {column!r:.40} holds bytes that are not utf-8 text; save it as strings"
        raise CrfdmError(message, path) from None


def _base64(cell: bytes) -> str:
    return base64.b64encode(cell).decode()


def _plain_column(column: Any, feature: Any, spell: Callable[[bytes], str]) -> list[Any]:
    kind = column.type
    if pa.types.is_timestamp(kind):  # Python's own have no nanoseconds.
        times = column.cast(pa.timestamp(kind.unit)).cast(pa.string()).to_pylist()
        return [time and time.replace(" ", "T") + "Z" * bool(kind.tz) for time in times]
    if _is_plain(kind) and "ClassLabel" not in str(feature):
        return list(column.to_pylist())
    return [_plain(value, feature, spell) for value in column.to_pylist()]


def _is_plain(kind: Any) -> bool:
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return _is_plain(kind.value_type)
    return bool(pa.types.is_integer(kind) or kind in (pa.string(), pa.large_string()))


def _plain(value: Any, feature: Any, spell: Callable[[bytes], str]) -> Any:
    """Return a value as JSON can hold it. `feature` is how Hugging Face describes it, if it does."""
    while feature and (isinstance(feature, list) or {"_type", "feature"} <= feature.keys()):
        feature = feature[0] if isinstance(feature, list) else feature["feature"]
    if isinstance(value, list | tuple):
        return [_plain(one, feature, spell) for one in value]
    if isinstance(value, dict):
        return {key: _plain(one, feature and feature.get(key), spell) for key, one in value.items()}
    if type(value) is int and feature and value < len(names := feature.get("names") or ()) and names:
        return UNKNOWN if value < 0 else names[value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Decimal):
        return parse_float(str(value))
    if isinstance(value, bytes):
        return spell(value)
    return value if value is None or isinstance(value, str | int) else str(value)
