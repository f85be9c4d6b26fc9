"""The JSON that annotation tools import, so that predictions can go back to be corrected."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from crfdm.data.documents import Document
from crfdm.io.json_lines import json_line


def tool_records(format: str, document: Document, confidences: Sequence[float] | None) -> bytes:
    """One document. With a confidence for each span they are predictions, and otherwise annotations."""
    if format == "doccano":
        return json_line({"text": document.text, "label": [list(span) for span in document.spans]}).encode()
    return b"," + json_line(_label_studio_task(document, confidences)).encode()


def whole_file(format: str, records: Iterable[bytes]) -> Iterator[bytes]:
    """Runs of `tool_records`, with what goes around them."""
    if format == "doccano":
        yield from records
        return
    is_open = False
    for data in filter(None, records):
        yield data if is_open else b"[" + data[1:]
        is_open = True
    yield b"]\n" if is_open else b"[]\n"


def _label_studio_task(document: Document, confidences: Sequence[float] | None) -> dict[str, Any]:
    text = document.text or ""
    result = [
        {
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {"start": start, "end": end, "text": text[start:end], "labels": [label]},
        }
        for start, end, label in document.spans
    ]
    return {
        "data": {"text": text},
        "annotations" if confidences is None else "predictions": [{"result": result}],
    }
