"""Which kind of text a source is, and its view."""

import re

from crfdm.io.readable.markup import markup_parts
from crfdm.io.readable.view import BACKSLASH, COLOUR, PARAGRAPH, PERCENT, Part, Role, View, decoded

TEXT_FORMATS = {
    "text": (),
    "html": (".html", ".htm", ".xhtml", ".xml", ".svg"),
    "json": (".json", ".jsonl", ".ndjson", ".ipynb"),
    "csv": (".csv",),
}
_SIGNS = {
    "json": re.compile(r'\A\ufeff?\s*+(?:\[\s*+)?(?:\{\s*+|\[\s*+)"'),
    "html": re.compile(
        r"\A\ufeff?\s*+<(?:!doctype html|html|\?xml)|</(?:p|div|span|a|b|i|em|strong|td|li|h\d)>|<br ?/?>",
        re.I,
    ),
}
_BREAKS = r"\t\n\r\f\v\x85\u2028\u2029\ufeff"
_LINES = re.compile(rf"(?:(?<! ) ++)?[{_BREAKS}][{_BREAKS} ]*")
_CELLS = re.compile(rf'(?:(?<! ) ++)?[{_BREAKS},;"][{_BREAKS},;" ]*')
_ENTITY = "&(?:#[0-9]{1,8}|#[Xx][0-9A-Fa-f]{1,8}|[A-Za-z0-9]{2,32});"
# Before a small letter, a backslash is likelier to be part of a path, as in C:\nancy.
_IN_TEXT = re.compile(rf"{PERCENT}|{_ENTITY}|{COLOUR}|\\u[0-9A-Fa-f]{{4}}|\\[nrt](?=[A-Z0-9\\])")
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


def view_of(source: str, format: str) -> View:
    if format == "html":
        return View(source, *markup_parts(source), _LINES)
    if format == "json":
        return View(source, *_json_parts(source), _LINES)
    return View(
        source, list(decoded(source, 0, len(source), _IN_TEXT)), [], _CELLS if format == "csv" else _LINES
    )


def _json_parts(source: str) -> tuple[list[Part], list[Part]]:
    """Strings are prose, and so is anything that is not JSON. Keys and numbers are code."""
    prose, code = list[Part](), list[Part]()
    for match in _JSON_VALUE.finditer(source):
        if match["number"]:
            code += [Part(match["number"], *match.span("number"), Role.NUMBER), PARAGRAPH]
        elif match.lastgroup:
            place = match.span("stray" if match["stray"] else "string")
            (code if match["key"] else prose).extend([*decoded(source, *place, _IN_STRINGS), PARAGRAPH])
    return prose, code
