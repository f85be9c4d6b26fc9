"""JSON lines or a JSON array, as records that know where they stand."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from crfdm.base import limits
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.source import BLOCK_BYTES, is_live, open_bytes, source_name, whole_text
from crfdm.io.json_lines import json_text
from crfdm.io.json_numbers import parse_float

_TOO_DEEP = f"this JSON nests deeper than the limit of {limits.JSON_DEPTH} levels; remove the deep field"
_UNWRITABLE = re.compile("[\x00\n\r\ud800-\udfff]")
# An object on a line, before another or alone. One that opens with "classes" holds a whole file's records.
_LINES = re.compile(r'\s*\{(?!\s*"classes")[^\r\n]*\}(?:[ \t]*[\r\n]\s*\{|\s*\Z)')
_SPACE = re.compile(r"\s*")
_SEPARATOR = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder(parse_float=parse_float)


class Record(NamedTuple):
    """One object and its place. A list may be all on one line, so its members also have a `number`.

    `unit` is what its offsets count, if its form tells.
    """

    fields: dict[str, Any]
    path: str
    line: int
    number: int | None = None
    unit: str | None = None

    def error(self, message: str) -> CrfdmError:
        return CrfdmError(self._numbered(message), self.path, self.line)

    def warn(self, message: str) -> None:
        warn(self._numbered(message), self.path, self.line)

    def _numbered(self, message: str) -> str:
        return message if self.number is None else f"record {self.number}: {message}"

    def name(self, key: str = "id") -> str | None:
        value = self.fields.get(key)
        if isinstance(value, float) and value.is_integer():  # as pandas writes ids where a column has gaps
            value = int(value)
        return str(value) if type(value) in (str, int) else None

    def text(self, keys: Iterable[str]) -> str:
        key = next((key for key in keys if key in self.fields), None)
        if key is None and "paragraphs" in self.fields:
            raise self.error("this is the training format of spaCy 2; run spacy convert, and read its output")
        if key is None:
            raise self.error(
                'a record needs a "text" string or a "tokens" list, or else name that key with `columns`; '
                f"this has {list(self.fields)!r:.200}"
            )
        if not isinstance(text := self.fields[key], str):
            raise self.error(
                f'"{key:.60}" is {json_text(text):.60}, not a string; mend or delete the record, '
                "or name another key with `columns`"
            )
        return text

    def strings(self, key: str, values: Any) -> list[str]:
        """Tokens or labels, each of which can stand in a row of a file."""
        if not is_list_of(str, values):
            raise self.error(f'"{key}" must be a list of strings, not {json_text(values):.60}')
        if not all(values) or _UNWRITABLE.search("".join(values)):
            raise self.error(f'a string in "{key}" is empty, or holds a line end or a broken character')
        return list(values)


def is_list_of(kind: type, values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)


def holds_lines(path: StrPath, encoding: str) -> bool:
    """Whether a file of JSON starts as JSON lines do. A stream cannot be looked at first."""
    if path == "-" or is_live(path):
        return False
    with open_bytes(path) as stream:
        head = stream.read(BLOCK_BYTES).decode(encoding, "replace") + "..." * len(stream.read(1))
    return bool(_LINES.match(head.removeprefix("\ufeff")))


def line_records(lines: Iterable[tuple[int, str]], name: str) -> Iterator[Record]:
    """Yield the record on each numbered line that is not blank."""
    remedy = "put one whole {...} on each line, or read a list with `input_format='json'`"
    for number, line in lines:
        if not line.strip():
            continue
        try:
            value = _DECODER.decode(line)
        except RecursionError as error:
            raise CrfdmError(_TOO_DEEP, name, number) from error
        except ValueError as error:
            raise CrfdmError(f"not JSON ({_reason(error)}); {remedy}", name, number, line) from error
        if not (isinstance(value, dict) or _is_pair(value)):
            raise CrfdmError(f"not a JSON object; {remedy}", name, number, line)
        if line.count("[") + line.count("{") > limits.JSON_DEPTH:
            _check_depth(value, name, number)
        yield from _records(value, Record({}, name, number))


def json_file(path: StrPath) -> Any:
    """The value in a small file of settings."""
    return value_at(whole_text(path).strip(), 0, source_name(path), 1)[0]


def text_records(text: str, name: str) -> Iterator[Record]:
    """The records of each value in turn, so that files which were joined end to end read as one."""
    line, counted_to, start = 1, 0, _after(_SPACE, text, 0)

    def line_at(position: int) -> int:
        nonlocal line, counted_to
        line, counted_to = line + text.count("\n", counted_to, position), position
        return line

    while start < len(text):
        value, end = value_at(text, start, name, line_at(start))
        if isinstance(value, list) and not _is_pair(value):
            position = start + 1
            for number, member in enumerate(value, 1):
                position = _after(_SEPARATOR, text, position)
                yield from _records(member, Record({}, name, line_at(position), number))
                # The parser tells no places, so each member is parsed again to find its end.
                position = _DECODER.raw_decode(text, position)[1]
        else:
            yield from _records(value, Record({}, name, line))
        start = _after(_SPACE, text, end)


def _after(filler: re.Pattern[str], text: str, position: int) -> int:
    match = filler.match(text, position)
    return match.end() if match else position


def value_at(text: str, start: int, name: str, line: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError as error:
        raise CrfdmError(_TOO_DEEP, name, line) from error
    except ValueError as error:
        column = f" at column {error.colno}" if isinstance(error, json.JSONDecodeError) else ""
        message = f"not JSON ({_reason(error).removesuffix(' at')}{column}); mend it, or export it again"
        raise CrfdmError(message, name, getattr(error, "lineno", line)) from error
    _check_depth(value, name, line)
    return value, end


def _reason(error: ValueError) -> str:
    return getattr(error, "msg", "a number is too long")


def _check_depth(value: Any, name: str, line: int) -> None:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(limits.JSON_DEPTH):
        members = (one.values() if isinstance(one, dict) else one for one in level)
        if not (level := [member for own in members for member in own if type(member) in (list, dict)]):
            return
    raise CrfdmError(_TOO_DEEP, name, line)


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and list(map(type, value)) == [str, dict]


def _records(value: Any, place: Record) -> Iterator[Record]:
    """An object, one of spaCy's pairs, or the pairs under "annotations" beside a list of "classes"."""
    if _is_pair(value):
        yield place._replace(fields={"text": value[0]} | value[1], unit="characters")
    elif not isinstance(value, dict):
        raise place.error(
            f'{json_text(value):.60} is not a record; write an object, or ["text", {{"entities": [...]}}]'
        )
    elif "classes" in value and isinstance(value.get("annotations"), list) and "text" not in value:
        # A null is a text that was passed over. The tool runs in a browser, so it may count UTF-16 units.
        for number, pair in enumerate(value["annotations"], 1):
            if pair is not None:
                own = _records(pair, place._replace(number=number))
                yield from (one._replace(unit=None) for one in own)
    else:
        yield place._replace(fields=value)
