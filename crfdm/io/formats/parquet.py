"""Writing Parquet: a row for each record of JSON lines, or the input's own rows with the results added."""

import io
import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import IO, Any, BinaryIO, cast

from crfdm.base.binary_files import naming_damage
from crfdm.base.errors import CrfdmError, StrPath, import_extra
from crfdm.base.source import BLOCK_BYTES
from crfdm.data.corpus_blocks import CorpusBlocks
from crfdm.io.formats import arrow, jsonl
from crfdm.io.formats.arrow import pa
from crfdm.io.formats.json_keys import SPAN_KEYS
from crfdm.io.formats.parquet_metadata import noted_anew, partitions_of

_GROUP_BYTES = 2**24
# A column of empty lists has no type of its own.
_ENTITIES = pa.list_(
    pa.struct({"start": pa.int64(), "end": pa.int64(), "text": pa.string(), "label": pa.string()})
)
# What tagging repeats of a row whose other cells it was not given.
_REPEATED = ("id", "document", "text", "original_text")


class Writer(jsonl.Writer):
    """Any record may add a column or widen its type, so the records wait on disk for the schema."""

    def write(self, text: CorpusBlocks, out: BinaryIO) -> None:
        with tempfile.TemporaryFile() as lines:
            super().write(text, cast(BinaryIO, lines))
            out.writelines(_file_of_records(lines))

    def whole_file(self, records: Iterable[bytes]) -> Iterator[bytes]:
        with tempfile.TemporaryFile() as lines:
            lines.writelines(records)
            yield from _file_of_records(lines)


def shared_schema(paths: Sequence[StrPath]) -> Any | None:
    """Return a schema for all these files, if they have the same columns and names for their classes.

    A column's type may be narrower in a shard where it has only nulls, or no gaps among its numbers.
    """
    schemas = list(map(arrow.schema_of, paths))
    first, *others = ((one.names, (one.metadata or {}).get(arrow.FEATURES_KEY)) for one in schemas)
    if any(other != first for other in others):
        return None
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException:
        return None
    widened = [field.name for field, own in zip(schema, schemas[0], strict=True) if field.type != own.type]
    with naming_damage("description of the columns", paths[0]):
        return noted_anew(schema, {}, retyped=widened)


def with_own_rows(
    paths: Sequence[StrPath], shared: Any, results: Iterable[bytes], *, in_folder: bool
) -> Iterator[bytes]:
    """Yield a file of the inputs' rows, read again so that every cell keeps its type, and their results.

    A folder of outputs repeats the folders of a partitioned table, which must alone state those columns.
    """
    stated = partitions_of(paths[0]) if in_folder else {}
    kept = pa.schema([field for field in shared if field.name not in stated], shared.metadata)
    with tempfile.TemporaryFile() as lines:
        lines.writelines(results)
        added = pa.schema([field for field in _schema(lines) if field.name not in _REPEATED])
        own = _set_aside(kept, added.names)
        schema = pa.schema([*own, *added], own.metadata)

        def tables() -> Iterator[Any]:
            for batch in (batch for path in paths for batch in arrow.batches(path)):
                if len(records := list(map(json.loads, islice(lines, len(batch))))) < len(batch):
                    raise _unmatched(paths[0])
                with _holding():  # The cells are cast to the shared types.
                    cells = batch.select(kept.names).columns
                    table = pa.table([*cells, *_table(records, added).columns], schema=schema)
                yield table
            if lines.read(1):
                raise _unmatched(paths[0])

        lines.seek(0)
        yield from _file(schema, tables())


def _unmatched(path: StrPath) -> CrfdmError:
    return CrfdmError("the rows changed while they were tagged, or some were joined; write JSON lines", path)


def _set_aside(schema: Any, added: Sequence[str]) -> Any:
    """A column in a result's way gets `original_`. So do spans, which would be read with the results."""
    names = {name: name for name in schema.names}
    for field in schema:
        if field.name in added or (field.name in SPAN_KEYS and "start" in str(field.type)):
            while names[field.name] in schema.names or list(names.values()).count(names[field.name]) > 1:
                names[field.name] = f"original_{names[field.name]}"
    metadata = dict(schema.metadata or {})
    if (
        features := (described := json.loads(metadata.get(arrow.FEATURES_KEY, "{}")))
        .get("info", {})
        .get("features")
    ):
        described["info"]["features"] = {names.get(name, name): one for name, one in features.items()}
        metadata[arrow.FEATURES_KEY] = json.dumps({"info": described["info"]})
    return noted_anew(pa.schema([field.with_name(names[field.name]) for field in schema], metadata), names)


def _file_of_records(lines: IO[bytes]) -> Iterator[bytes]:
    schema = _schema(lines)
    return _file(schema, (_table(records, schema) for records in _blocks(lines)))


def _blocks(lines: IO[bytes]) -> Iterator[list[dict[str, Any]]]:
    lines.seek(0)
    return (list(map(json.loads, block)) for block in iter(partial(lines.readlines, BLOCK_BYTES), []))


def _schema(lines: IO[bytes]) -> Any:
    """Return the narrowest schema that holds every record."""
    kinds: dict[str, Any] = {}
    for records in _blocks(lines):
        for key in dict.fromkeys(key for record in records for key in record):
            with _holding(key):
                kind = pa.array([record.get(key) for record in records]).type
                both = [pa.schema({key: one}) for one in (kinds.get(key, kind), kind)]
                kinds[key] = pa.unify_schemas(both, promote_options="permissive").types[0]
    if kinds.get("entities") == pa.list_(pa.null()) or not kinds:
        kinds["entities"] = _ENTITIES
    return pa.schema(kinds)


def _table(records: list[dict[str, Any]], schema: Any) -> Any:
    columns = []
    for field in schema:
        with _holding(field.name):
            columns.append(pa.array([record.get(field.name) for record in records], field.type))
    return pa.table(columns, schema=schema)


@contextmanager
def _holding(key: str | None = None) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        what = "these records" if key is None else f"the values of {key!r:.40} in one column"
        raise CrfdmError(f"Parquet cannot hold {what} ({error!s:.120}); write JSON lines") from error


def _file(schema: Any, tables: Iterator[Any]) -> Iterator[bytes]:
    """Yield the file a row group at a time. The writer counts its own place, so the buffer may be emptied."""
    with _holding():
        writer = import_extra("pyarrow.parquet", "parquet").ParquetWriter(buffer := io.BytesIO(), schema)
    with writer:
        held, size = [], 0
        for table in tables:
            held.append(table)
            if (size := size + table.nbytes) >= _GROUP_BYTES:
                writer.write_table(pa.concat_tables(held))
                held, size = [], 0
                yield buffer.getvalue()
                buffer.truncate(buffer.seek(0))
        if held:
            writer.write_table(pa.concat_tables(held))
    yield buffer.getvalue()
