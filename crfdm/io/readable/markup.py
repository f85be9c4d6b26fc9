"""HTML and XML as text. Everything but the names of elements and of attributes with values is in it.

`html.parser` does not say where an attribute's value or an entity stands, so the tags are matched here. What
does not match as a tag is text, and so no malformed markup can keep anything out of sight.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from crfdm.io.readable.view import BACKSLASH, ENTITY, PARAGRAPH, PERCENT, Part, decoded, gap

_ATTRIBUTE = r"""([^\s/<>="']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s<>]*+)))?"""
_MARKUP = re.compile(
    r"<!--(?P<comment>.*?)(?:-->|\Z)|<!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)|<[!?](?P<declared>[^<>]*+)>"
    rf"|<(?P<closes>/)?(?P<name>[^\W\d][\w:.-]*+)(?P<attributes>(?:[\s/](?:[\s/]*+{_ATTRIBUTE})*+[\s/]*+)?)>",
    re.DOTALL,
)
_CLOSED = re.compile(r"</([\w:.-]+)")
_ONLY_WORDS = re.compile(r"<(?!(?:Br|Hr|P|Li|T[dhr])>)[^=/]+>")
_ATTRIBUTES = re.compile(_ATTRIBUTE)
_WORDS_IN_CODE = re.compile(
    r""""((?:[^"\\\n]|\\.)*+)"?|'((?:[^'\\\n]|\\.)*+)'?|`([^`]*+)`|//([^\n]*+)|/\*((?s:.*?))(?:\*/|\Z)"""
)
_IN_LINES = re.compile(f"{ENTITY}|{PERCENT}")
_IN_FLOW = re.compile(rf"{ENTITY}|{PERCENT}|[ \t\r\n]{{2,}}|[\t\r\n]")
_IN_CODE = re.compile(f"{ENTITY}|{PERCENT}|{BACKSLASH}")
_PICTURE_OR_FONT = re.compile(r"data:(?:image|font)/[\w.+-]+;base64,[A-Za-z0-9+/=\s]*+")

_INLINE = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|ins|kbd|mark|nobr|q|s|samp|small|span|strike"
    "|strong|sub|sup|time|tspan|tt|u|var|wbr"
)
# These attributes say how a page looks and loads, and are code.
_MACHINERY = re.compile(
    r"class|style|type|rel|method|target|role|lang|dir|charset|media|width|height|v?align|(?:bg)?color|face"
    r"|size|border|cell\w+|(?:col|row)span|http-equiv|property|xml.*|d|viewbox"
)
_JOINT = gap("")  # an inline tag


def markup_parts(source: str) -> tuple[list[Part], list[Part]]:
    """Return the prose and the code of a page. Comments, attributes and scripts' strings follow its flow."""
    flow, asides, code = list[Part](), list[Part](), list[Part]()
    place, escapes, closed = 0, _IN_FLOW, set(_CLOSED.findall(source))

    def add(parts: list[Part], start: int, end: int) -> None:
        parts += [PARAGRAPH, *decoded(source, start, end, _IN_CODE)]

    def add_code(start: int, end: int) -> None:
        add(code, start, end)
        for words in _WORDS_IN_CODE.finditer(source, start, end):
            add(asides, *words.span(words.lastindex or 0))

    while match := _MARKUP.search(source, place):
        flow += decoded(source, place, match.start(), escapes)
        place = match.end()
        if match["name"] is None:
            kind = match.lastgroup or ""
            add(code if kind == "declared" else asides, *match.span(kind))
            continue
        if match["name"].istitle() and match["name"] not in closed and _ONLY_WORDS.fullmatch(match[0]):
            flow += decoded(source, *match.span(), escapes)  # A name in angle brackets, and no tag.
            continue
        name = match["name"].lower()
        flow.append(_JOINT if _INLINE.fullmatch(name) else gap("\n") if name == "br" else PARAGRAPH)
        for attribute in _ATTRIBUTES.finditer(source, *match.span("attributes")):
            key, value = attribute[1].lower(), attribute.span(attribute.lastindex or 0)
            if key.startswith("on"):
                add_code(*value)
            elif not _PICTURE_OR_FONT.fullmatch(source, *value):
                add(code if attribute.lastindex == 1 or _MACHINERY.fullmatch(key) else asides, *value)
        if name in ("pre", "textarea"):
            escapes = _IN_FLOW if match["closes"] else _IN_LINES
        elif name in ("script", "style") and not (match["closes"] or match[0].endswith("/>")):
            closing = re.compile(rf"</{name}\b|\Z", re.IGNORECASE).search(source, place)
            assert closing is not None
            add_code(place, place := closing.start())
    flow += decoded(source, place, len(source), escapes)
    return [*_paragraphs(flow), *asides], code


def _paragraphs(flow: list[Part]) -> Iterator[Part]:
    """Read inline tags as nothing. Where that joins two words, read the paragraph again with them as spaces.

    The first reading is right for `<b>A</b>nna`, and the second for `<a>Home</a><a>Anna</a>`.
    """
    for _, run in groupby(flow, lambda part: part is PARAGRAPH):
        parts = list(run)
        text = "".join(part.text or "\0" for part in parts)
        if text.replace("\0", "").strip():
            yield from (*(part for part in parts if part is not _JOINT), PARAGRAPH)
            if re.search(r"\w\0+\w", text):
                yield from (*(gap(" ") if part is _JOINT else part for part in parts), PARAGRAPH)
