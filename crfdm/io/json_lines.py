"""JSON as crfdm writes it, and results added to the fields of a record."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

from crfdm.base.patterns import lazy_pattern
from crfdm.base.sink import open_output
from crfdm.data.documents import Document
from crfdm.io.json_numbers import WrittenNumber, may_hold_written_numbers

# JSON allows these bare, but a terminal obeys them or a reader takes them for line ends.
ESCAPED_RANGES = ((0x7F, 0x9F), (0x2028, 0x202E), (0x2066, 0x2069), (0xD800, 0xDFFF))
_ESCAPED = lazy_pattern("[" + "".join(f"{chr(low)}-{chr(high)}" for low, high in ESCAPED_RANGES) + "]")
_ENCODER = json.JSONEncoder(ensure_ascii=False)


class JsonResult(ABC):
    """A result that users can have as plain data, and so as JSON."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    def to_json(self) -> str:
        """The same as `to_dict`, as a line of JSON."""
        return json_line(self.to_dict())


class WrittenJson(NamedTuple):
    """A value that is JSON already."""

    text: str


def json_line(fields: dict[str, Any]) -> str:
    return json_text(fields) + "\n"


def json_text(value: Any) -> str:
    """JSON on one line, with other scripts left readable."""
    return _escaped(_encoded(value))


def print_json(value: Any) -> None:
    """Print a report as indented JSON, which is UTF-8 whatever the locale."""
    with open_output("-") as output:
        output.write(f"{_escaped(json.dumps(value, ensure_ascii=False, indent=2))}\n".encode())
        output.flush()


def _escaped(text: str) -> str:
    return _ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _encoded(value: Any) -> str:
    """The standard encoder cannot be told how to write a number, so it gets only the parts that have none."""
    if isinstance(value, WrittenNumber | WrittenJson):
        return value.text
    if isinstance(value, dict) and may_hold_written_numbers(value):
        return "{" + ", ".join(f"{_encoded(key)}: {_encoded(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list) and may_hold_written_numbers(value):
        return "[" + ", ".join(map(_encoded, value)) + "]"
    return _ENCODER.encode(value)


def with_results(own: Mapping[str, Any], results: Mapping[str, Any]) -> dict[str, Any]:
    """A record's own fields, and then the results. One that is in a result's way becomes `original_KEY`."""
    fields = dict(own)
    for key, value in results.items():
        if key in fields and fields[key] not in (None, [], _plain(value)):
            aside = f"original_{key}"
            while aside in fields:
                aside = f"original_{aside}"
            fields[aside] = fields.pop(key)
        fields[key] = value
    return fields


def _plain(value: Any) -> Any:
    return json.loads(value.text) if isinstance(value, WrittenJson) else value


def own_fields(document: Document) -> dict[str, Any]:
    """The fields of the document's record, or if it came from none, its name as `id`."""
    return dict(document.fields or ({} if document.name is None else {"id": document.name}))
