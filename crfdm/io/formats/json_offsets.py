"""What the offsets in JSON count: characters, UTF-16 units or grapheme clusters."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crfdm.base.wording import counted
from crfdm.data.spans import Span
from crfdm.data.tokenization.characters import is_inside_word
from crfdm.io.formats.json_keys import UNIT_KEY
from crfdm.io.formats.json_parsing import Record
from crfdm.io.offset_units import Utf16, grapheme_bounds
from crfdm.io.options import OFFSET_UNITS, ReadOptions

_UNIT_OF_FORMAT = {"doccano": "utf16", "prodigy": "characters", "spacy": "characters"}
_DOCCANO_KEYS = ("Comments", "relations", "annotation_approver", "data")  # of its several versions
# Label Studio quotes a line end as a backslash and an n.
_BLANKS = re.compile(r"\s|\\n")


class Mark(NamedTuple):
    """A span as it is written, the text that it quotes, and the unit that its form usually counts."""

    written: Span
    quoted: str | None
    usual_unit: str | None


class _FittedMark(NamedTuple):
    """`readings` has the span in characters for each unit in which it fits the text."""

    record: Record
    text: str
    mark: Mark
    readings: dict[str, Span]

    def is_in_doubt(self) -> bool:
        return self.mark.quoted is None and self.readings.get("characters") != self.readings.get("utf16")

    def is_whole_words(self, unit: str) -> bool:
        return unit in self.readings and not any(
            is_inside_word(self.text, end) for end in self.readings[unit][:2]
        )

    def shown(self, unit: str) -> str:
        span = self.readings.get(unit)
        return "no part of the text" if span is None else f"{self.text[span.start : span.end]!r:.60}"

    def error(self, fault: str) -> Exception:
        return self.record.error(f"the span {self.mark.written.start}-{self.mark.written.end} {fault}")


def in_characters(
    records: Sequence[Record], texts: Sequence[str], marks: Sequence[Sequence[Mark]], options: ReadOptions
) -> list[list[Span]]:
    """Each record's spans. Where the file does not settle their unit, the error names the option."""
    entries = [list(_entries(*one, options.offsets)) for one in zip(records, texts, marks, strict=True)]
    unsettled = [entry for own in entries for entry in own if _declared(entry.record) is None]
    named = _UNIT_OF_FORMAT.get(options.input_format or "")
    likely = options.offsets or named or _unit_shown(unsettled)
    if options.offsets is None and named != "characters" and likely != "graphemes":
        _check_not_graphemes(unsettled, likely, is_named=named is not None)
    return [[_span(entry, options.offsets, likely) for entry in own] for own in entries]


def without_blanks(text: str) -> str:
    """What a quotation must share with its text. Tools trim and respell the rest."""
    return _BLANKS.sub("", text)


def _declared(record: Record) -> str | None:
    return "utf16" if record.fields.get(UNIT_KEY) == "utf16" else None


def _entries(record: Record, text: str, marks: Sequence[Mark], demanded: str | None) -> Iterator[_FittedMark]:
    units, bounds = Utf16(text), None
    is_plain = text.isascii() and "\r\n" not in text  # All units then count alike.
    for mark in marks:
        ends = mark.written[:2]
        if is_plain:
            fitting = OFFSET_UNITS if _fits(mark, text, *ends) else ()
            yield _FittedMark(record, text, mark, dict.fromkeys(fitting, mark.written))
            continue
        readings = _readings(mark, text, characters=ends, utf16=tuple(map(units.to_characters, ends)))
        if demanded == "graphemes" or (mark.usual_unit is None if mark.quoted is None else not readings):
            bounds = bounds or grapheme_bounds(text)
            if 0 <= min(ends) <= max(ends) < len(bounds):
                readings |= _readings(mark, text, graphemes=tuple(bounds[end] for end in ends))
        yield _FittedMark(record, text, mark, readings)


def _readings(mark: Mark, text: str, **places: Sequence[int | None]) -> dict[str, Span]:
    return {
        unit: Span(start, end, mark.written.label)
        for unit, (start, end) in places.items()
        if start is not None and end is not None and _fits(mark, text, start, end)
    }


def _fits(mark: Mark, text: str, start: int, end: int) -> bool:
    quoted = mark.quoted
    return 0 <= start < end <= len(text) and (
        quoted is None or without_blanks(quoted) == without_blanks(text[start:end])
    )


def _unit_shown(entries: list[_FittedMark]) -> str | None:
    """Return the one unit that the quotations allow, if there is one."""
    proven = {unit for one in entries if one.mark.quoted and len(one.readings) == 1 for unit in one.readings}
    return proven.pop() if len(proven) == 1 else None


def _check_not_graphemes(entries: list[_FittedMark], likely: str | None, *, is_named: bool) -> None:
    """doccano's export does not say whether its project counts graphemes, so stop where they fit better.

    They need only fit as well, if the records are doccano's and nobody has named the format.
    """
    free = [entry for entry in entries if entry.mark.quoted is entry.mark.usual_unit is None]
    if not all("graphemes" in entry.readings for entry in free):
        return
    # With no likely unit, a span that only characters would move is left to the error that shows those.
    unit, usual = likely or "utf16", [likely] if likely else ["utf16", "characters"]
    moved = [one for one in free if one.readings["graphemes"] not in map(one.readings.get, usual)]
    gains = [entry.is_whole_words("graphemes") - entry.is_whole_words(unit) for entry in moved]
    is_doccano = any(not entry.record.fields.keys().isdisjoint(_DOCCANO_KEYS) for entry in moved)
    if sum(gains) > 0 or (sum(gains) == 0 and is_doccano and not is_named):
        entry, other = moved[gains.index(max(gains))], "utf16" if is_doccano else unit
        raise entry.error(
            f"is {entry.shown(unit)}, but {entry.shown('graphemes')} if doccano counted grapheme clusters; "
            f"give `offsets='graphemes'` if it did, and otherwise `offsets='{other}'`"
        )


def _span(entry: _FittedMark, demanded: str | None, likely: str | None) -> Span:
    """A quotation overrules the unit that is only `likely`."""
    unit = demanded or _declared(entry.record) or likely or entry.mark.usual_unit
    if unit in entry.readings:
        return entry.readings[unit]
    if demanded is None and entry.readings and not entry.is_in_doubt():
        return next(iter(entry.readings.values()))
    raise entry.error(_fault(entry, unit))


def _fault(entry: _FittedMark, unit: str | None) -> str:
    if entry.readings:
        if unit is None:
            return (
                f"is {entry.shown('characters')} in characters, but {entry.shown('utf16')} in UTF-16 units, "
                "where an emoji counts twice; for doccano's export give `input_format='doccano'`, "
                "or else `offsets='characters'` or `offsets='utf16'`"
            )
        other = next(iter(entry.readings))
        return f"does not fit its text as {unit}, but is {entry.shown(other)} with `offsets='{other}'`"
    (start, end, _), quoted = entry.mark.written, entry.mark.quoted
    remedy = "offsets count characters or UTF-16 units from 0, not bytes or tokens, and the end is exclusive"
    if 0 <= start < end <= len(entry.text):
        return f"holds {entry.text[start:end]!r:.60}, not {quoted!r:.60}; {remedy}"
    return f"is not a part of the text's {counted(len(entry.text), 'character')}; {remedy}"
