"""Writing parsed records as JSON lines."""

from crfdm.data.documents import Document
from crfdm.io.formats.writer import FormatWriter
from crfdm.io.json_lines import json_line, own_fields, with_results
from crfdm.io.parsed_records import ParsedRecord


class Writer(FormatWriter):
    shows = "fields"

    def parsed(self, document: Document, record: ParsedRecord) -> str:
        return json_line(with_results(own_fields(document), record.to_dict()))
