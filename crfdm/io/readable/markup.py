"""HTML and XML as text. Everything but the names of elements and of attributes with values is in it.

`html.parser` does not say where an attribute's value or an entity stands, so the tags are matched here. What
does not match as a tag is text, and so no malformed markup can keep anything out of sight.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, groupby

from crfdm.data.builtin_rules import builtin_matches
from crfdm.io.readable.view import BACKSLASH, ENTITY, PARAGRAPH, PERCENT, Part, decoded, gap

_ATTRIBUTE = r"""([^\s/<>="']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s<>]*+)))?"""
_MARKUP = re.compile(
    r"<!--(?P<comment>.*?)(?:-->|\Z)|<!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)"
    r"""|<[!?](?P<declared>DOCTYPE[^<>\[]*+\[(?:<!--.*?-->|"[^"]*+"|'[^']*+'|[^\[\]"'])*+\]\s*+|[^<>]*+)>"""
    rf"|<(?P<closes>/)?(?P<name>[^\W\d][\w:.-]*+)(?P<attributes>(?:[\s/](?:[\s/]*+{_ATTRIBUTE})*+[\s/]*+)?)>",
    re.DOTALL,
)
_WORDS_IN_DOCTYPE = re.compile(
    r"""<!--(.*?)-->|<!ENTITY\s++([^\s%]++)\s++(?:"([^"]*+)"|'([^']*+)')""", re.DOTALL
)
_XML, _PAGE = re.compile(r"\ufeff?\s*+<\?xml"), re.compile(r"<(?:html|svg)\b")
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

# Emphasis may start inside a word. The other inline elements are often set apart by a style sheet.
_EMPHASIS, _BOX = gap(""), gap("")
_EMPHASISING = "b big del em font i ins mark s strike strong tt u wbr"
_BOXING = "a abbr bdi bdo cite code data dfn kbd nobr q samp small span sub sup time tspan var"
_INLINE = dict.fromkeys(_EMPHASISING.split(), _EMPHASIS) | dict.fromkeys(_BOXING.split(), _BOX)
# These attributes say how a page looks and loads, and are code.
_MACHINERY = re.compile(
    r"class|style|type|rel|method|target|role|lang|dir|charset|media|width|height|v?align|(?:bg)?color|face"
    r"|size|border|cell\w+|(?:col|row)span|http-equiv|property|xml.*|d|viewbox"
)
_SEAM = re.compile(r"\0(?<=[\w.+-]\0)\0*+(?=\w)")


def markup_parts(source: str) -> tuple[list[Part], list[Part]]:
    """Return the prose and the code of a page. Comments, attributes and scripts' strings follow its flow."""
    flow, asides, code = list[Part](), list[Part](), list[Part]()
    place, escapes, closed = 0, _IN_FLOW, set(_CLOSED.findall(source))
    is_xml, markup, has_closed = bool(_XML.match(source)) and not _PAGE.search(source), _MARKUP, False

    def add(parts: list[Part], start: int, end: int) -> None:
        parts += [PARAGRAPH, *decoded(source, start, end, _IN_CODE)]

    def add_code(start: int, end: int) -> None:
        add(code, start, end)
        for words in _WORDS_IN_CODE.finditer(source, start, end):
            add(asides, *words.span(words.lastindex or 0))

    while match := markup.search(source, place):
        # XML may have HTML's names for fields of its own. Only a tag with text beside it is inline there.
        is_field = is_xml and has_closed and not match["closes"] and not source[place : match.start()].strip()
        has_closed = bool(match["closes"])
        flow += decoded(source, place, match.start(), escapes)
        place = match.end()
        if match["name"] is None:
            if kind := match.lastgroup:
                add(code if kind == "declared" else asides, *match.span(kind))
            else:
                flow.append(gap(" "))
            declared = list(_WORDS_IN_DOCTYPE.finditer(source, *match.span("declared")))
            for words in declared:
                add(asides, *words.span(words.lastindex or 0))
            if entities := "|".join(re.escape(words[2]) for words in declared if words[2]):
                markup = re.compile(f"{_MARKUP.pattern}|&(?:{entities});", re.DOTALL)
            continue
        if match["name"].istitle() and match["name"] not in closed and _ONLY_WORDS.fullmatch(match[0]):
            flow += decoded(source, *match.span(), escapes)  # A name in angle brackets, and no tag.
            continue
        name = match["name"].lower()
        flow.append(PARAGRAPH if is_field else gap("\n") if name == "br" else _INLINE.get(name, PARAGRAPH))
        for attribute in _ATTRIBUTES.finditer(source, *match.span("attributes")):
            key, value = attribute[1].lower(), attribute.span(attribute.lastindex or 0)
            if key.startswith("on"):
                add_code(*value)
            elif not _PICTURE_OR_FONT.fullmatch(source, *value):
                add(code if attribute.lastindex == 1 or _MACHINERY.fullmatch(key) else asides, *value)
        if name in ("pre", "textarea"):
            escapes = _IN_FLOW if match["closes"] else _IN_LINES
        elif name in ("script", "style") and not (is_xml or match["closes"] or match[0].endswith("/>")):
            closing = re.compile(rf"</{name}\b|\Z", re.IGNORECASE).search(source, place)
            assert closing is not None
            add_code(place, place := closing.start())
    flow += decoded(source, place, len(source), escapes)
    return [*_paragraphs(flow), *asides], code


def _paragraphs(flow: list[Part]) -> Iterator[Part]:
    """Read inline tags as nothing. Where that joins two words, read the paragraph again with them as spaces.

    The first reading is right for `<b>A</b>nna`, and the second for `<a>home</a><a>anna</a>`.
    """
    for _, run in groupby(flow, lambda part: part is PARAGRAPH):
        parts = list(run)
        text = "".join(part.text or "\0" for part in parts)
        if not text.replace("\0", "").strip():
            continue
        seams = [seam.span() for seam in _SEAM.finditer(text)]
        at = dict(zip(accumulate((len(part.text) or 1 for part in parts), initial=0), parts, strict=False))
        spaces = set(_between_words(text, seams, at)) if seams else set()
        joined = (gap(" ") if place in spaces else part for place, part in at.items())
        yield from (*(part for part in joined if part.text), PARAGRAPH)
        if len(spaces) < len(seams):
            yield from (*(part if part.text else gap(" ") for part in parts), PARAGRAPH)


def _between_words(text: str, seams: list[tuple[int, int]], at: dict[int, Part]) -> Iterator[int]:
    """Yield the starts of the runs of tags that surely part two words, lest a match take in its neighbour.

    It takes two of these signs: the run is more than one tag of emphasis, a capital or a number starts after
    it, a rule's match stops at it, and that match fills its element.
    """
    edges = dict[int, int]()
    spaced = re.sub("\0+", lambda tags: " ".ljust(len(tags[0]), "\0"), text)
    places = [place for place, character in enumerate(spaced) if character != "\0"]
    for first, after, _ in builtin_matches(spaced.replace("\0", "")):
        start, end = places[first], places[after - 1] + 1
        edges[start] = edges[end] = 1 + (text[start - 1 : start] == text[end : end + 1] == "\0")
    for start, end in seams:
        left, right = text[start - 1], text[end]
        is_box = end - start > 1 or at.get(start) is _BOX
        changes = (right.isupper() and not left.isupper()) or (right.isdigit() and left.isalpha())
        if is_box + changes + max(edges.get(start, 0), edges.get(end, 0)) > 1:
            yield start
