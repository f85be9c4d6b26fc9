"""The spans of JSON records, with offsets in characters whatever the file counts."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from crfdm.base.wording import counted
from crfdm.data.documents import Span
from crfdm.data.habits import SHAPES
from crfdm.data.schemes import UNTYPED
from crfdm.io.formats.json_parsing import SPAN_KEYS, Record
from crfdm.io.request import OFFSET_UNITS, Request
from crfdm.io.utf16 import Utf16

_UNIT_OF_FORMAT = {"doccano": "utf16", "prodigy": "characters", "spacy": "characters"}
# Label Studio quotes a line end as a backslash and an n.
_BLANKS = re.compile(r"\s|\\n")


class _Entry(NamedTuple):
    """A span as it is written. `readings` has it in characters for each unit in which it fits the text."""

    record: Record
    text: str
    written: Span
    quoted: str | None
    usual_unit: str | None
    readings: dict[str, Span]

    def is_in_doubt(self) -> bool:
        return self.quoted is None and self.readings.get("characters") != self.readings.get("utf16")

    def is_whole_words(self, unit: str) -> bool:
        return unit in self.readings and not any(
            self.text[end - 1 : end + 1].translate(SHAPES).lower() == "aa" for end in self.readings[unit][:2]
        )

    def shown(self, unit: str) -> str:
        span = self.readings.get(unit)
        return "no part of the text" if span is None else f"{self.text[span.start : span.end]!r:.60}"


def spans_of(records: Sequence[Record], request: Request) -> list[list[Span]]:
    """Each record's spans. One record may show what the offsets of all count."""
    entries = [list(_entries(record)) for record in records]
    asked = request.offsets or _UNIT_OF_FORMAT.get(request.format or "")
    together = [entry for own in entries for entry in own]
    likely = asked or _unit_shown(together) or _unit_presumed(together)
    return [[_span(entry, request.offsets, likely) for entry in own] for own in entries]


def without_blanks(text: str) -> str:
    """What a quotation must share with its text. Tools trim and respell the rest."""
    return _BLANKS.sub("", text)


def _entries(record: Record) -> Iterator[_Entry]:
    text = record.text()
    units = Utf16(text)
    listed: Any = next((record.fields[key] for key in SPAN_KEYS if record.fields.get(key)), [])
    for value in listed if isinstance(listed, list) else [listed]:
        parts, quoted, unit = value, None, record.unit
        if isinstance(value, dict):
            if value.get("answer") in ("reject", "ignore"):
                continue
            parts, quoted = _parts(value)
            # These keys are ours, Prodigy's and Label Studio's. Triples and "start_offset" are doccano's too.
            unit = "characters" if "start" in value else unit
            record = record._replace(is_from_browser=True) if "start_offset" in value else record
        if isinstance(parts, list):  # pandas writes whole numbers as 4.0 where a column has gaps
            parts = [int(part) if isinstance(part, float) and part.is_integer() else part for part in parts]
        if not isinstance(parts, list) or list(map(type, parts)) != [int, int, str]:
            raise record.error(
                f'{json.dumps(value):.80} is not a span; write [0, 4, "PER"] or '
                '{"start": 0, "end": 4, "label": "PER"}'
            )
        span = Span(parts[0], parts[1], *record.strings("label", [parts[2].strip()]))
        yield _Entry(record, text, span, quoted, unit, _readings(span, quoted, text, units))


def _parts(value: dict[str, Any]) -> tuple[list[Any], str | None]:
    """An object's start, end and label, and the text that it quotes."""
    ends, quoted = [value.get(key, value.get(f"{key}_offset")) for key in ("start", "end")], value.get("text")
    if ends == [None, None] and isinstance(value.get("span"), list):
        ends, quoted = value["span"], value.get("text", value.get("name"))
    label = value.get("label", value.get("type"))
    if label == "" and "confidence" in value:  # as tagging writes a chunk of bare B and I tags
        label = UNTYPED
    return [*ends, label], quoted if isinstance(quoted, str) else None


def _readings(span: Span, quoted: str | None, text: str, units: Utf16) -> dict[str, Span]:
    readings = {}
    for unit, (start, end) in (("characters", span[:2]), ("utf16", map(units.to_characters, span[:2]))):
        if start is None or end is None or not 0 <= start < end <= len(text):
            continue
        if quoted is None or without_blanks(quoted) == without_blanks(text[start:end]):
            readings[unit] = Span(start, end, span.label)
    return readings


def _unit_shown(entries: list[_Entry]) -> str | None:
    """The one unit that the quotations allow, or else characters where UTF-16 would break most spans.

    Broken words are too weak a sign to move any offset by, so they never choose UTF-16.
    """
    proven = {unit for one in entries if one.quoted and len(one.readings) == 1 for unit in one.readings}
    if proven:
        return proven.pop() if len(proven) == 1 else None
    doubtful = [entry for entry in entries if entry.is_in_doubt()]
    votes = sum(
        entry.is_whole_words("characters") and not entry.is_whole_words("utf16") for entry in doubtful
    )
    return "characters" if 2 * votes > len(doubtful) else None


def _unit_presumed(entries: list[_Entry]) -> str | None:
    """Characters, with a warning, where no record bears the marks of a tool that may count otherwise."""
    doubtful = [entry for entry in entries if entry.is_in_doubt() and entry.usual_unit is None]
    if not doubtful or any(
        one.record.is_from_browser or "characters" not in one.readings for one in doubtful
    ):
        return None
    first = doubtful[0]
    first.record.warn(f"offsets are read as characters: {_named(first)} {_fault(first, None)}")
    return "characters"


def _named(entry: _Entry) -> str:
    return f"the span {entry.written.start}-{entry.written.end}"


def _span(entry: _Entry, demanded: str | None, likely: str | None) -> Span:
    """A quotation overrules the unit that is only `likely`."""
    unit = likely or entry.usual_unit
    if unit in entry.readings:
        return entry.readings[unit]
    if demanded is None and entry.readings and not entry.is_in_doubt():
        return next(iter(entry.readings.values()))
    raise entry.record.error(f"{_named(entry)} {_fault(entry, unit)}")


def _fault(entry: _Entry, unit: str | None) -> str:
    if entry.readings:
        characters, utf16 = map(entry.shown, OFFSET_UNITS)
        if unit is None:
            return (
                f"is {characters} in characters, but {utf16} in UTF-16 units, where an emoji counts twice; "
                "for doccano's export give `input_format='doccano'`, "
                "or else `offsets='characters'` or `offsets='utf16'`"
            )
        [other] = entry.readings
        return f"does not fit its text as {unit}, but is {entry.shown(other)} with `offsets='{other}'`"
    start, end, _ = entry.written
    remedy = "offsets count characters or UTF-16 units from 0, not bytes or tokens, and the end is exclusive"
    if 0 <= start < end <= len(entry.text):
        return f"holds {entry.text[start:end]!r:.60}, not {entry.quoted!r:.60}; {remedy}"
    return f"is not a part of the text's {counted(len(entry.text), 'character')}; {remedy}"
