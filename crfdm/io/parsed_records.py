"""Records, such as addresses, as dicts of their fields and as tables."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from crfdm.base.checks import without_surrogates
from crfdm.base.errors import import_extra
from crfdm.io.json_lines import JsonResult
from crfdm.io.result_lists import ResultList

if TYPE_CHECKING:
    import pandas

# A field's start, its end and its type.
Field = tuple[int, int, str]


class ParsedRecord(dict[str, Any], JsonResult):
    """What `Tagger.parse` returns for one string: a dict from each type that was found to its text.

    A type that was found several times has a list of texts.

    Attributes:
        text: The string.
        confidence: The probability that the whole record is right. It is 0 for an empty string.
    """

    text: str
    confidence: float

    def to_dict(self) -> dict[str, Any]:
        """What a line of `crfdm tag --format fields` holds, as plain data."""
        return {"text": self.text, "fields": dict(self), "confidence": round(self.confidence, 6)}


def parsed_record(text: str, fields: Iterable[Field], confidence: float) -> ParsedRecord:
    record = ParsedRecord()
    record.text, record.confidence = text, confidence
    for start, end, kind in fields:
        if kind not in record:
            record[kind] = text[start:end]
        elif isinstance(record[kind], list):
            record[kind].append(text[start:end])
        else:
            record[kind] = [record[kind], text[start:end]]
    return record


def joined_runs(text: str, tokens: Iterable[Field]) -> list[Field]:
    """Make one field of the tokens of one plain class that have at most blanks between them."""
    fields: list[Field] = []
    for start, end, kind in tokens:
        if fields and fields[-1][2] == kind and not text[fields[-1][1] : start].strip():
            start = fields.pop()[0]
        fields.append((start, end, kind))
    return fields


def headings_of(types: Sequence[str]) -> list[str]:
    """Name a table's columns. A type that has the name of the first or the last gets `field_` before it."""

    def heading(kind: str) -> str:
        name = kind
        while name in ("text", "confidence") or (name != kind and name in types):
            name = f"field_{name}"
        return name

    return ["text", *map(heading, types), "confidence"]


class ParsedRecords(ResultList[ParsedRecord]):
    """What `Tagger.parse` returns for several strings: a list with a `ParsedRecord` for each."""

    def __init__(
        self, records: Iterable[ParsedRecord] = (), types: Sequence[str] = (), rows: Any = None
    ) -> None:
        super().__init__(records, rows)
        self._types = types

    def to_frame(self) -> "pandas.DataFrame":
        """A pandas table with a row for each record: `text`, a column for each type, and `confidence`.

        If the strings were a column of a table, it has that table's index. A missing field is NaN.
        """

        def cell(value: Any) -> Any:
            """Arrow's strings cannot hold half of a surrogate pair."""
            if value is None:
                return math.nan
            return list(map(cell, value)) if isinstance(value, list) else without_surrogates(value)

        rows = [
            [*map(cell, (record.text, *map(record.get, self._types))), record.confidence]
            for record in self._results
        ]
        pandas = import_extra("pandas", "pandas")
        table = pandas.DataFrame(rows, self._index(pandas), headings_of(self._types))
        never_found = dict.fromkeys(table.select_dtypes("float64").columns, "object")
        return table.astype(never_found | {"confidence": "float64"})
