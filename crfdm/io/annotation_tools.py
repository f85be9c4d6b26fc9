"""The JSON that annotation tools import, so that predictions can go back to be corrected."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from crfdm.data.documents import Document
from crfdm.io.json_lines import json_line, own_fields
from crfdm.io.utf16 import Utf16

# These belong to the tokens and spans that the record came with.
_STALE_FIELDS = ("tokens", "words", "columns", "tags", "relations", "Comments", "_view_id", "_is_binary")
_DIGITS = 6


def tool_records(format: str, document: Document, confidences: Sequence[float] | None) -> bytes:
    """One document. With a confidence for each span they are predictions, and otherwise annotations.

    A blank text, which nobody could annotate, is left out.
    """
    if not (document.text or "").strip():
        return b""
    if format == "doccano":
        return json_line(_doccano_example(document)).encode()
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


def _data(document: Document) -> dict[str, Any]:
    fields = {key: value for key, value in own_fields(document).items() if key not in _STALE_FIELDS}
    if fields.get("answer") in ("accept", "reject", "ignore"):  # Prodigy's verdict on the old spans
        del fields["answer"]
    return fields | {"text": document.text}


def _doccano_example(document: Document) -> dict[str, Any]:
    """doccano hands its offsets unchanged to JavaScript, so they count UTF-16 units."""
    units = Utf16(document.text or "")
    spans = [[units.to_units(start), units.to_units(end), label] for start, end, label in document.spans]
    return _data(document) | {"label": spans}


def _label_studio_task(document: Document, confidences: Sequence[float] | None) -> dict[str, Any]:
    """Label Studio counts characters. `label` and `text` are the names in its template for named entities."""
    text = document.text or ""
    result: list[dict[str, Any]] = [
        {
            "id": f"span{number}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {"start": start, "end": end, "text": text[start:end], "labels": [label]},
        }
        for number, (start, end, label) in enumerate(document.spans, 1)
    ]
    # An annotation would mark the task as done, though some of its tokens are unknown.
    if confidences is None and document.is_complete:
        return {"data": _data(document), "annotations": [{"result": result}]}
    scores = [round(confidence, _DIGITS) for confidence in confidences or ()]
    for region, score in zip(result, scores, strict=False):
        region["score"] = score
    lowest = {"score": min(scores)} if scores else {}
    return {"data": _data(document), "predictions": [{"model_version": "crfdm", **lowest, "result": result}]}
