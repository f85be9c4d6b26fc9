"""The shell of a self-contained HTML page. Callers pass users' text through `escape`."""

import zlib

from crfdm.base.terminal import printable

# The page loads nothing and runs nothing, even if some text were to slip through unescaped.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"

_STYLE = """\
:root { color-scheme: light dark; --faint: #8883; --muted: #777 }
body { font: 16px/1.6 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem } h2 { font-size: 1.15rem; margin-top: 2rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; text-align: right; border-bottom: 1px solid var(--faint) }
th:first-child, td:first-child { text-align: left }
mark { background: hsl(var(--hue, 50) 80% 55% / .35); color: inherit; border-radius: 4px; padding: 1px 3px }
mark[data-label]::after { content: attr(data-label); font-size: .7em; font-weight: 600; margin-left: .4em }
.muted { color: var(--muted) }
"""

PAGE_END = "</body>\n</html>\n"


def escape(text: str) -> str:
    """Text that stays text, in an element or in a quoted attribute."""
    import html

    return html.escape(printable(text))


def mark(content: str, label: str, tooltip: str = "") -> str:
    """Highlight escaped text, which may hold further marks. A label has the same colour on every page."""
    title = f' title="{escape(tooltip)}"' if tooltip else ""
    return f'<mark style="--hue:{_hue(label)}" data-label="{escape(label)}"{title}>{content}</mark>'


def standalone_mark(content: str, label: str, note: str) -> str:
    """As `mark`, for a page whose style is not ours. The label and a note follow as text."""
    style = f"background:hsla({_hue(label)},80%,55%,.35);color:inherit;border-radius:4px;padding:1px 3px"
    caption = f'<small style="font-size:.7em"> <b>{escape(label)}</b> {escape(note)}</small>'
    return f'<mark style="{style}">{content}{caption}</mark>'


def _hue(label: str) -> int:
    return zlib.crc32(label.encode(errors="replace")) % 360


def page_start(title: str, style: str = "") -> str:
    """Everything up to and including the heading. `style` is CSS of the caller's own."""
    return (
        '<!DOCTYPE html>\n<html>\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>\n{_STYLE}{style}</style>\n</head>\n"
        f"<body>\n<h1>{escape(title)}</h1>\n"
    )
