"""Inline XML, as parserator and AnyStyle keep it: a list of records, whose fields are elements.

Both tools give every word a label, and take neighbours with one label as one field. parserator takes each
element as one token. AnyStyle cuts an element at its spaces, and looks only in `dataset/sequence`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from html import escape
from itertools import chain, pairwise
from typing import ClassVar, NamedTuple, NoReturn
from xml.etree import ElementTree
from xml.parsers import expat

from crfdm.base import limits
from crfdm.base.errors import CrfdmError, StrPath, warn
from crfdm.base.source import source_name, text_pieces
from crfdm.data.documents import Document
from crfdm.data.spans import Span
from crfdm.io.formats.annotation_tools import is_finished
from crfdm.io.formats.writer import FormatWriter
from crfdm.io.options import ReadOptions

_ROOT, _RECORD, _OUTSIDE = "dataset", "sequence", "O"
# Both tools pass over attributes, so these can say what their layouts cannot.
_SPACE, _APART = "xml:space", "apart"
_LAYOUT = "inline XML is a list of records, as in <list><record><city>Oslo</city></record></list>"
# Small files of these can pass for records, whose fields would then be learnt as types.
_OTHER_ROOTS = {"html": "HTML", "tei": "TEI", "xmi:xmi": "UIMA's XMI", "gatedocument": "GATE's XML"}

_PIECE_BYTES = 2**16
_BLANKS = re.compile(r"[ \t\n]+")
_NOT_XML = re.compile("[\0-\b\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_IN_ROOT, _IN_RECORD, _IN_FIELD = 1, 2, 3


class _Run(NamedTuple):
    """The text of a field's element, or with no label the text between two."""

    label: str | None
    pieces: list[str]
    is_apart: bool = False


def read(path: StrPath, options: ReadOptions) -> Iterator[Document]:
    records, unfinished, is_blank = _Records(source_name(path), options.labeled), 0, True
    for piece in text_pieces(path, options.encoding, _PIECE_BYTES):
        documents, is_blank = records.feed(piece), is_blank and piece.isspace()
        unfinished = 0 if documents else unfinished + len(piece.encode())
        if unfinished > limits.LINE_BYTES:
            records.refuse(f"this record passes the limit of {limits.LINE_BYTES >> 20} MiB; split it")
        yield from documents
    yield from records.feed("", is_last=not is_blank)
    records.check_found()


class _Records:
    """Turns expat's events into documents, and refuses XML of any other shape."""

    def __init__(self, path: str, labeled: bool) -> None:
        self._path, self._labeled = path, labeled
        self._parser = expat.ParserCreate()
        self._parser.StartDoctypeDeclHandler = self._doctype
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._parser.CharacterDataHandler = self._text
        self._open: list[tuple[str, dict[str, str], int]] = []  # each element's tag, attributes and line
        self._runs: list[_Run] = []
        self._done: list[Document] = []
        self._has_text = self._has_fields = self._has_warned = False

    def feed(self, piece: str, *, is_last: bool = False) -> list[Document]:
        """Return the records that this piece of the file finishes."""
        try:
            self._parser.Parse(piece, is_last)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            remedy = "mend it"
            if cause in (expat.errors.XML_ERROR_INVALID_TOKEN, expat.errors.XML_ERROR_UNDEFINED_ENTITY):
                remedy = "in text, write & as &amp; and < as &lt;"
            elif cause == expat.errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT:
                remedy = "put all the records inside one element"
            elif self._open:
                remedy = f"close <{self._open[-1][0]:.40}>, which line {self._open[-1][2]} opens"
            message = f"this is not valid XML at column {error.offset + 1}: {cause}; {remedy}"
            raise CrfdmError(message, self._path, error.lineno) from None
        done, self._done = self._done, []
        return done

    def check_found(self) -> None:
        if self._labeled and self._has_text and not self._has_fields:
            raise CrfdmError(f"no record of this XML has a field; {_LAYOUT}", self._path)

    def refuse(self, message: str) -> NoReturn:
        raise CrfdmError(message, self._path, self._parser.CurrentLineNumber)

    def _doctype(self, _: str, system: str | None, public: str | None, has_declarations: int) -> None:
        """Entities can be declared nowhere else, so none is ever expanded or fetched."""
        if has_declarations:
            self.refuse("this XML declares entities or other markup, which is refused; remove its DOCTYPE")
        if system or public:
            self.refuse("this XML refers to another file, which is refused; remove its DOCTYPE")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._open and (kind := _OTHER_ROOTS.get(tag.lower())):
            self.refuse(f"this is {kind}, which is not read; {_LAYOUT}")
        if len(self._open) == _IN_FIELD:
            self.refuse(f"<{tag:.40}> is inside the field <{self._open[-1][0]:.40}> of this XML; {_LAYOUT}")
        self._open.append((tag, attributes, self._parser.CurrentLineNumber))
        if len(self._open) == _IN_RECORD:
            self._runs = [_Run(None, [])]
        elif len(self._open) == _IN_FIELD:
            self._runs.append(_Run(tag, [], attributes.get(_APART) == "true"))
            self._has_fields = True

    def _text(self, text: str) -> None:
        if len(self._open) > _IN_ROOT:
            self._runs[-1].pieces.append(text)
        elif text.strip():
            self.refuse(f"the text {text.strip()!r:.40} is in no record of this XML; {_LAYOUT}")

    def _end(self, tag: str) -> None:
        depth, (_, attributes, line) = len(self._open), self._open[-1]
        unread = min(attributes.keys() - {_SPACE, _APART}, default=None)
        if depth == _IN_FIELD:
            is_empty = not self._runs[-1].pieces
            self._runs.append(_Run(None, []))
        elif depth == _IN_RECORD:
            self._done.append(self._document(line))
            is_empty = not self._done[-1].text
            self._has_text |= not is_empty
        if unread and depth > _IN_ROOT and is_empty:  # such as offsets into a text, or XInclude
            self.refuse(f"<{tag:.40}> has the XML attribute {unread:.40} in place of text; {_LAYOUT}")
        if unread and depth == _IN_FIELD and self._labeled and not self._has_warned:
            self._has_warned = True
            message = f"a field's type is its tag, {tag:.40}; attributes such as {unread:.40} are passed over"
            warn(message, self._path, line)
        self._open.pop()

    def _document(self, line: int) -> Document:
        (root, outer, _), (record, own, _) = self._open
        texts = ["".join(run.pieces) for run in self._runs]
        if (outer | own).get(_SPACE) != "preserve":
            texts = _without_layout(texts, are_spaced=(root, record) == (_ROOT, _RECORD))
        spans = _fields(self._runs, texts) if self._labeled else []
        return Document("".join(texts), spans, path=self._path, line=line)


def _without_layout(texts: list[str], *, are_spaced: bool) -> list[str]:
    """Make each run of blanks one space, and drop those at the record's ends.

    The texts lie between fields and in them, in turn. AnyStyle's fields are spaced even where they touch.
    """
    kept, is_after_space = [], True
    for number, given in enumerate(texts):
        text = _BLANKS.sub(" ", given) or " " * (are_spaced and number % 2 == 0)
        kept.append(text.removeprefix(" ") if is_after_space else text)
        is_after_space = text.endswith(" ") if text else is_after_space
    while kept and not kept[-1].strip(" "):
        kept.pop()
    return [*kept[:-1], *(text.rstrip(" ") for text in kept[-1:])]


def _fields(runs: Sequence[_Run], texts: Sequence[str]) -> list[Span]:
    """Neighbours with one tag, and only blanks between them, are one field."""
    spans, place, before = list[Span](), 0, None
    for run, text in zip(runs, texts, strict=False):
        if words := text.strip():
            start = place + text.index(words)
            if run.label not in (None, _OUTSIDE):
                goes_on = run.label == before and not run.is_apart
                spans.append(Span(spans.pop().start if goes_on else start, start + len(words), run.label))
            before = run.label
        place += len(text)
    return spans


class Writer(FormatWriter):
    """An element for each word, in `dataset/sequence`, is the one layout that both tools read rightly.

    They would drop text that is in no element, so that goes in `<O>`.
    """

    element: ClassVar[re.Pattern[str]] = re.compile(r"\S+")
    # What stands before the first element, between two and after the last, unless the spaces must be kept.
    spacing: ClassVar[tuple[str, str, str]] = ("", " ", "")

    def record(self, document: Document, confidences: Sequence[float] | None) -> str:
        text = _in_xml_characters(document)
        places, elements = list[int](), list[str]()
        for start, end, label, is_apart in _partition(document):
            for number, found in enumerate(self.element.finditer(text, start, end)):
                attribute = f' {_APART}="true"' * (is_apart and not number)
                elements.append(f"<{label}{attribute}>{_escaped(found[0])}</{label}>")
                places += found.span()
        if not elements:  # Neither tool survives an empty record.
            return ""
        gaps = [text[start:end] for start, end in list(pairwise([0, *places, len(text)]))[::2]]
        if text == " ".join(text.split()) and all(gaps[1:-1]):
            before, between, after = self.spacing
            return f"  <{_RECORD}>{before}{between.join(elements)}{after}</{_RECORD}>\n"
        body = "".join(_escaped(gap) + element for gap, element in zip(gaps, [*elements, ""], strict=True))
        return f'  <{_RECORD} {_SPACE}="preserve">{body}</{_RECORD}>\n'

    def whole_file(self, records: Iterable[bytes]) -> Iterator[bytes]:
        opening = f'<?xml version="1.0" encoding="UTF-8"?>\n<{_ROOT}>\n'
        return chain([opening.encode()], records, [f"</{_ROOT}>\n".encode()])


def _partition(document: Document) -> Iterator[tuple[int, int, str, bool]]:
    """Yield the start, end and label of each span and gap, and whether it must be kept from the last."""

    def refuse(cause: str) -> NoReturn:
        raise CrfdmError(f"{cause}; write .jsonl instead", document.path, document.line)

    if not is_finished(document):
        refuse("inline XML cannot say that a label is unknown")
    text, place, before = document.text or "", 0, None
    for start, end, label in sorted(document.spans):
        if start < place:
            refuse(f"inline XML has no spans that overlap, as {text[start:end]!r:.40} does")
        if not _is_tag(label):
            refuse(f"the label {label!r:.40} cannot be the name of an XML element")
        yield place, start, _OUTSIDE, False
        yield start, end, label, label == before and not text[place:start].strip()
        place, before = end, label
    yield place, len(text), _OUTSIDE, False


@cache
def _is_tag(label: str) -> bool:
    try:
        return "<" not in label and ElementTree.fromstring(f"<{label}/>").tag == label
    except (ElementTree.ParseError, UnicodeError):
        return False


def _in_xml_characters(document: Document) -> str:
    """Return the text at its own length, so that the spans still fit."""
    text, count = _NOT_XML.subn(lambda found: " " if found[0].isspace() else "\ufffd", document.text or "")
    if count:
        warn(
            "XML cannot hold this text's control characters, so they are replaced",
            document.path,
            document.line,
        )
    return text


def _escaped(text: str) -> str:
    """A parser would read a bare CR as a line feed."""
    return escape(text, quote=False).replace("\r", "&#13;")
