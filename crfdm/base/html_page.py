"""The shell of a self-contained HTML page. Callers pass users' text through `escape`."""

from collections.abc import Iterable, Sequence

from crfdm.base.checks import without_surrogates

# The page loads nothing and runs nothing, even if some text were to slip through unescaped.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"

# Pages have these in their style sheet. A drawing for someone else's page has them in each element.
# With `plaintext`, each line takes the direction of its own first letter.
TEXT_STYLE = (
    "white-space:pre-wrap;overflow-wrap:anywhere;line-height:2;text-align:start;unicode-bidi:plaintext"
)
MARK_STYLE = "color:inherit;border-radius:4px;padding:1px 3px;unicode-bidi:isolate"
# A copy of the text leaves the labels behind.
CAPTION_STYLE = "font-size:.75em;-webkit-user-select:none;user-select:none"

_STYLE = f"""\
:root {{ color-scheme: light dark; --rule: #8884; --muted: #595959 }}
@media (prefers-color-scheme: dark) {{ :root {{ --muted: #b4b4b4 }} }}
body {{ font: 16px/1.6 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }}
body {{ overflow-wrap: break-word }}
h1 {{ font-size: 1.5rem; line-height: 1.3 }} h2 {{ font-size: 1.15rem; margin-top: 2rem }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ padding: .2rem .7rem; text-align: right; border-bottom: 1px solid var(--rule) }}
th:first-child, td:first-child {{ text-align: left }}
@media (max-width: 40rem) {{ table {{ font-size: .8rem }} th, td {{ padding: .2rem .25rem }} }}
.wide {{ overflow-x: auto }}
.muted {{ color: var(--muted) }}
.text {{ {TEXT_STYLE} }}
mark {{ {MARK_STYLE} }}
mark small {{ {CAPTION_STYLE} }}
mark.faint {{ background: none; padding: 0; margin: 0 2px; border-radius: 0; border-bottom: 1px dotted }}
mark.faint > small {{ color: var(--muted) }} mark.faint > small b {{ font-weight: normal }}
mark:not(.faint) mark.faint > small {{ color: inherit }}
"""

PAGE_END = "</body>\n</html>\n"


def escape(text: str) -> str:
    """Return text that a browser reads back unchanged, in an element or in a quoted attribute.

    A bare carriage return would become a line feed. HTML cannot hold NUL or half a surrogate pair.
    """
    import html

    return html.escape(without_surrogates(text)).replace("\r", "&#13;").replace("\0", "\ufffd")


def isolated(text: str) -> str:
    """Escape a name, and keep its direction from moving what stands beside it."""
    return f"<bdi>{escape(text)}</bdi>"


def row(cells: Iterable[str], tag: str = "td") -> str:
    """Return a table's row of cells that are HTML."""
    return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>"


def table(name: str, headings: Sequence[str], rows: Iterable[str], style: str = "") -> str:
    """Return a table that scrolls by itself, also from the keyboard, where the screen is too narrow."""
    start = (
        f'<div class="wide" role="region" aria-label="{escape(name)}" tabindex="0"><table class="{style}">'
    )
    return "\n".join([start, row(map(escape, headings), "th"), *rows, "</table></div>"])


def page_start(title: str, style: str = "") -> str:
    """Everything up to and including the heading. `style` is CSS of the caller's own."""
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>\n{_STYLE}{style}</style>\n</head>\n"
        f"<body>\n<h1>{escape(title)}</h1>\n"
    )
