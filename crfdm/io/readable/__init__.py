"""The text that a reader sees in plain text, a table, JSON or HTML, and the way back to the source."""

TEXT_FORMATS = {
    "text": (),
    "html": (".html", ".htm", ".xhtml", ".xml", ".svg"),
    "json": (".json", ".jsonl", ".ndjson", ".ipynb"),
    "csv": (".csv", ".tsv"),
}
