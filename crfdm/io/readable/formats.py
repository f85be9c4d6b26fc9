"""Which kind of text a source is, and its view."""

import re

from crfdm.io.readable import TEXT_FORMATS
from crfdm.io.readable.headings import PHONE_FIELD, is_for_phones, phone_cells
from crfdm.io.readable.markup import markup_parts
from crfdm.io.readable.view import (
    BACKSLASH,
    COLOUR,
    PARAGRAPH,
    PERCENT,
    SURE_BACKSLASH,
    Marks,
    Part,
    Role,
    View,
    decoded,
)

_SIGNS = {
    "json": re.compile(r'\A\ufeff?\s*+(?:\[\s*+)?(?:\{\s*+|\[\s*+)"'),
    "html": re.compile(
        r"\A\ufeff?\s*+<(?:!doctype\s|html|\?xml|([\w:.-]++)[^<>]*+>(?s:.*)</\1>)"
        r"|</(?:p|div|span|a|b|i|em|strong|td|li|h\d)>|<br ?/?>",
        re.I,
    ),
    # A line of headings with no space after its commas, and then a row.
    "csv": re.compile(r'\A\ufeff?(?:"?[^\W\d][\w .-]{0,40}+"?([,;]))++"?[^\W\d][\w .-]{0,40}+"?\r?\n.*?\1'),
}
_BREAKS = r"\t\n\r\f\v\x85\u2028\u2029\ufeff"
_LINES = re.compile(rf"(?:(?<! ) ++)?[{_BREAKS}][{_BREAKS} ]*+(?:>[> ]*+)?")
_CELLS = re.compile(rf'(?:(?<! ) ++)?[{_BREAKS},;"][{_BREAKS},;" ]*')


def _dividers(marks: str = "", then: str = "") -> re.Pattern[str]:
    """Markdown's tables, emphasis, links and headings, and these marks. A first class makes `re` quick."""
    return re.compile(
        rf"[|\t*_`~\[\]#{marks}](?:(?<=\|)(?:[-: ]*+\|)*+|(?<=[*_`~])(?:(?<!\w.)[*_`~]*+|[*_`~]*+(?!\w))"
        rf"|(?<=\])\(?|(?<=#)(?<![^\n]#)#*+(?= )|(?<=[\t\[{marks}]){then}) *+"
    )


_MARKS = {
    "text": Marks(_LINES, _dividers()),
    "csv": Marks(_CELLS, _dividers(r',;"\r\n')),
    "json": Marks(_LINES, _dividers(r'\\"{}', r'[\\"{}\[\]:,]*+')),  # A string may hold JSON in its turn.
}
_ENTITY = "&(?:#[0-9]{1,8}|#[Xx][0-9A-Fa-f]{1,8}|[A-Za-z0-9]{2,32});"
_IN_TEXT = re.compile(rf"{PERCENT}|{_ENTITY}|{COLOUR}|{SURE_BACKSLASH}|\\x(?:2[0-9A-Fa-f]|40)|\\[_@.+-]")
_IN_STRINGS = re.compile(f"{PERCENT}|{_ENTITY}|{BACKSLASH}")
_JSON_VALUE = re.compile(
    r'"(?P<string>(?:[^"\\\n]|\\.)*+)"?(?P<key>\s*+:)?|(?P<number>-?\d[\d.]*+(?:[eE][-+]?\d++)?)(?=\s*+(?:[,\]}]|\Z))'
    r'|\b(?:true|false|null)\b|(?P<stray>[^\s"{}\[\],:\ufeff][^"{}\[\],\n]*+)'
)


def text_format(suffix: str, head: str) -> str:
    """Tell a text's format by its file's extension, or else by its start."""
    named = (name for name, suffixes in TEXT_FORMATS.items() if suffix in suffixes)
    shown = (name for name, sign in _SIGNS.items() if sign.search(head))
    return next(named, None) or next(shown, "text")


def view_of(source: str, format: str, start: str | None = None) -> View:
    """If the source is a part of a file, `start` is the file's start, which has a table's headings."""
    if format == "html":
        return View(source, *markup_parts(source), _MARKS["text"])
    if format == "json":
        return View(source, *_json_parts(source), _MARKS[format])
    code = list[Part]()
    for cell in phone_cells(source, start or source) if format == "csv" else ():
        code += [PHONE_FIELD, *decoded(source, *cell, _IN_TEXT), PARAGRAPH]
    return View(source, list(decoded(source, 0, len(source), _IN_TEXT)), code, _MARKS[format])


def _json_parts(source: str) -> tuple[list[Part], list[Part]]:
    """Strings are prose, and so is anything that is not JSON. Keys and numbers are code."""
    prose, code, is_phone = list[Part](), list[Part](), False
    for match in _JSON_VALUE.finditer(source):
        if match["number"]:
            parts = [Part(match["number"], *match.span("number"), Role.NUMBER), PARAGRAPH]
        elif match.lastgroup:
            place = match.span("stray" if match["stray"] else "string")
            parts = [*decoded(source, *place, _IN_STRINGS), PARAGRAPH]
        else:
            continue
        (code if match["key"] or match["number"] else prose).extend(parts)
        if match["key"]:
            is_phone = is_for_phones(match["string"])
        elif is_phone:
            code += [PHONE_FIELD, *parts]
    return prose, code
