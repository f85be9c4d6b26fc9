"""The table of formats. Detection, reading, writing and the choices of the flags follow from it.

A format is a module in this folder and a line in `FORMATS`. The module is imported when it is first needed,
and `--help` lists the formats, so this imports no numerical library.
"""

import importlib
import re
from types import ModuleType
from typing import BinaryIO, NamedTuple

from crfdm.base.errors import CrfdmError
from crfdm.data.labels.grammar import tag_pattern

# A signature must show within this much of a file.
HEAD_BYTES = 2**16


class Format(NamedTuple):
    """A format that is read, written or both.

    Attributes:
        reader: The module whose `read(path, options)` yields documents. If several files must be read
            alike, it also has `shared_options(paths, options)`.
        writer: The module with its `Writer`.
        tag_writer: The module whose `Writer` tagging uses instead.
        suffixes: The endings of its files. Of the formats that list one, the first with a reader reads such
            a file, and the first with a writer writes it. A folder's outputs take the first ending.
        signature: A pattern for the start of a file.
        is_sniffed: Its suffix proves nothing, and its reader's `recognises(path, lines, like)` decides.
        pair: The endings of the two files that it is kept in.
        takes: The options of `ReadOptions` that it obeys, of those that only some formats do.
        has_spans: Its labels are spans of a text.
        is_one_document: A file holds only one, so that many files may share a block.
        is_binary: It is no text, and `base.binary_files` has its signature.
        written_by: The commands that write it, if it has a writer.
    """

    name: str
    reader: str | None = None
    writer: str | None = None
    suffixes: tuple[str, ...] = ()
    signature: str | None = None
    is_sniffed: bool = False
    pair: tuple[str, ...] = ()
    takes: tuple[str, ...] = ()
    has_spans: bool = False
    is_one_document: bool = False
    is_binary: bool = False
    written_by: tuple[str, ...] = ("tag", "convert")
    tag_writer: str | None = None


# These files are not read as documents, but by the compiled reader in `io.columns`.
_COMPILED = "columns"
_COLUMNS = ("columns", "label_column")
_JSON = Format("json", "json_records", takes=(*_COLUMNS, "tag_names", "offsets"), has_spans=True)
_BINARY = _JSON._replace(is_binary=True)
# An object, a list of objects, or a list of spaCy's pairs.
_JSON_START = r'(?:\[\s*){,2}(?:"(?:[^"\\]|\\.)*+",\s*)?\{\s*"[^"\r\n]+":(?!\t)'
# A cell of Label Studio's CSV that lists spans.
_REGIONS_CELL = r'(?:[^\[]*+\[)+?(?<="\[)\{ ?""(?:start|end|text)""[^{}]{0,2000}?""labels""'
# Two tokens in a row, since a token on each line is a column file with bars between its columns.
_IOB_TOKEN = r"(?>\S+\|" + tag_pattern(r"[^\s|]+") + r"(?!\S))"
_IOB_START = rf"(?:{_IOB_TOKEN}\s+)*?{_IOB_TOKEN} +{_IOB_TOKEN}"
# A declaration, or a first field. A column file may start with tokens such as `<s>`.
_XML_START = r"<\?xml\s|<!(?i:DOCTYPE)\s|<[\w.:-]+ xmlns|(?:<[\w.-]+>\s*){1,2}<([\w.-]+)>[^<\t\n]+</\1>"

FORMATS = {
    format.name: format
    for format in (
        Format("columns", _COMPILED, takes=_COLUMNS),
        Format("conll", writer="conll", suffixes=(".conll", ".tsv", ".txt")),
        Format("conllu", _COMPILED, "conllu", (".conllu",), takes=_COLUMNS, written_by=("convert",)),
        Format("crfpp", _COMPILED, takes=_COLUMNS),
        Format("csv", "table", "table", (".csv",), is_sniffed=True, takes=_COLUMNS, tag_writer="field_table"),
        _JSON._replace(suffixes=(".json",), signature=_JSON_START),
        _JSON._replace(name="jsonl", writer="jsonl", suffixes=(".jsonl", ".ndjson", ".json")),
        Format("fields", writer="fields", suffixes=(".jsonl",), written_by=("tag",)),
        Format("excel", writer="excel", suffixes=(".csv",), written_by=("tag",)),
        Format("html", writer="html", suffixes=(".html", ".htm"), written_by=("tag",)),
        Format("text", writer="brackets", suffixes=(".txt",), written_by=("tag",)),
        _JSON._replace(
            name="label-studio", writer="label_studio_tasks", suffixes=(".json",), signature=_REGIONS_CELL
        ),
        _JSON._replace(name="doccano", writer="doccano", suffixes=(".jsonl",)),
        _JSON._replace(name="prodigy"),
        _JSON._replace(name="spacy"),
        _BINARY._replace(name="parquet", reader="arrow", writer="parquet", suffixes=(".parquet", ".pq")),
        _BINARY._replace(name="arrow", reader="arrow", suffixes=(".arrow", ".feather")),
        _BINARY._replace(name="docbin", reader="docbin", writer="docbin", suffixes=(".spacy",)),
        Format(
            "brat", "brat", suffixes=(".ann",), pair=(".txt", ".ann"), has_spans=True, is_one_document=True
        ),
        Format("pubtator", "pubtator", signature=r"[^\s|]+\|t\|", has_spans=True),
        Format("xml", "inline_xml", "inline_xml", (".xml",), _XML_START, has_spans=True),
        Format("anystyle", writer="anystyle", suffixes=(".xml",)),
        Format("webanno", "webanno", signature="#FORMAT=WebAnno TSV", takes=("label_column",)),
        Format("seq", "seq", pair=("seq.in", "seq.out")),
        Format("iob", "spacy_iob", signature=_IOB_START, takes=_COLUMNS),
    )
}
INPUT_FORMATS = tuple(name for name, format in FORMATS.items() if format.reader)
COLUMN_FORMATS = tuple(name for name, format in FORMATS.items() if format.reader == _COMPILED)
BINARY_FORMATS = tuple(name for name, format in FORMATS.items() if format.is_binary)
# The records of the binary formats are read as those of JSON are.
JSON_FORMATS = (*(name for name, one in FORMATS.items() if one.reader == _JSON.reader), *BINARY_FORMATS)
SPAN_FORMATS = tuple(name for name, format in FORMATS.items() if format.has_spans)
# The annotation tools whose exports are read, and for which tasks are written.
TOOL_FORMATS = tuple(
    name for name in JSON_FORMATS if FORMATS[name].writer and name not in ("jsonl", *BINARY_FORMATS)
)


def output_formats(command: str) -> list[str]:
    return [name for name, format in FORMATS.items() if format.writer and command in format.written_by]


def check_written_by(command: str, format: str) -> None:
    if format not in (choices := output_formats(command)):
        raise CrfdmError(f"format must be one of {', '.join(choices)}, not {format!r:.40}")


def check_showable(format: str, out: BinaryIO) -> None:
    if FORMATS[format].is_binary and getattr(out, "isatty", bool)():
        raise CrfdmError(f"a terminal cannot show the format {format}; name a file with `output`")


def reader_of(format: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{FORMATS[format].reader}")


def signed_format(head: str) -> str | None:
    """Return the format whose signature this text starts with."""
    start = head.lstrip("\ufeff").lstrip()
    return next(
        (one.name for one in FORMATS.values() if one.signature and re.match(one.signature, start)), None
    )
