"""What a Parquet table holds outside its cells: pandas's notes on its columns, and its folders' names."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from crfdm.base.errors import StrPath, import_extra

pa = import_extra("pyarrow", "parquet")

_PANDAS = b"pandas"
_PARTITION = re.compile(r"[^=]+=[^=]*")
_NULL = "__HIVE_DEFAULT_PARTITION__"
# pandas converts a column with this note by the column's own type.
_UNTYPED = {"pandas_type": "object", "numpy_type": "object", "metadata": None}


def with_index(schema: Any, batches: Iterator[Any], rows: int) -> tuple[Any, Iterator[Any]]:
    """Add a named index of evenly spaced numbers as a column. pandas saves only its ends and its step."""
    notes = schema.pandas_metadata or {}
    index = next(iter(notes.get("index_columns", ())), None)
    if not isinstance(index, dict) or not isinstance(name := index.get("name"), str):
        return schema, batches
    numbers = range(index["start"], index["stop"], index["step"])
    if len(numbers) != rows or name in schema.names:  # The note outlives a filter or a split of the rows.
        return schema, batches
    notes["index_columns"] = [name]
    notes["columns"].append({"name": name, "field_name": name} | _UNTYPED)
    schema = _with_notes(schema.append(pa.field(name, pa.int64())), notes)

    def indexed(rest: range) -> Iterator[Any]:
        for batch in batches:
            own, rest = pa.array(rest[: len(batch)], pa.int64()), rest[len(batch) :]
            yield pa.record_batch([*batch.columns, own], schema=schema)

    return schema, indexed(numbers)


def partitions_of(path: StrPath) -> dict[str, str | None]:
    """Return the cells that the folders around a file state for all its rows, as `year=1921` does."""
    folders = list(takewhile(_PARTITION.fullmatch, reversed(Path(path).parent.parts)))
    pairs = (map(unquote, folder.split("=")) for folder in reversed(folders))
    return {key: None if value == _NULL else value for key, value in pairs}


def with_partitions(schema: Any, batches: Iterator[Any], path: StrPath) -> tuple[Any, Iterator[Any]]:
    cells = {key: value for key, value in partitions_of(path).items() if key not in schema.names}
    if not cells:
        return schema, batches
    added = [pa.field(key, pa.string()) for key in cells]
    schema = noted_anew(pa.schema([*schema, *added], schema.metadata), {}, retyped=cells)

    def filled(batch: Any) -> Any:
        own = [pa.array([value] * len(batch), pa.string()) for value in cells.values()]
        return pa.record_batch([*batch.columns, *own], schema=schema)

    return schema, map(filled, batches)


def noted_anew(schema: Any, names: Mapping[str, str], retyped: Collection[str] = ()) -> Any:
    """Follow new names and types in the notes, since pandas cannot open a file whose notes are wrong."""
    if not (notes := schema.pandas_metadata):
        return schema
    for column in notes.get("columns", ()):
        if (field := column.get("field_name")) in retyped:
            column |= _UNTYPED
        if names.get(field, field) != field:
            column |= {"name": names[field], "field_name": names[field]}
    indexes = notes.get("index_columns", ())
    notes["index_columns"] = [names.get(one, one) if isinstance(one, str) else one for one in indexes]
    return _with_notes(schema, notes)


def _with_notes(schema: Any, notes: dict[str, Any]) -> Any:
    return schema.with_metadata(schema.metadata | {_PANDAS: json.dumps(notes)})
