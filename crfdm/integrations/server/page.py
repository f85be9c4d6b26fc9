"""The page on which a person tries the model. It is a form, so it needs no script."""

import crfdm
from crfdm.base.html_page import PAGE_END, escape, isolated, page_start, row, table

_STYLE = """\
label { display: block; margin-top: 1rem }
textarea, input, button { font: inherit } textarea { width: 100%; box-sizing: border-box }
button { margin: 1rem 0; padding: .2rem 1.5rem }
table { margin-top: 1rem } :is(td, th):nth-child(2) { text-align: left }
td:first-child { overflow-wrap: anywhere }
"""

_TOKEN_FIELD = (
    '<label>Token <input type="password" name="token" autocomplete="current-password" required></label>\n'
)


def form_page(text: str, outcome: str = "", *, needs_token: bool) -> bytes:
    """`outcome` is HTML. The token is never written back, since a page may be saved and passed on."""
    # A browser drops the first line break of a text area, which must not be the user's own.
    form = (
        '<form method="post">\n'
        '<label for="text">Paste some text, and the model marks what it finds.</label>\n'
        f'<textarea id="text" name="text" rows="8" dir="auto" required>\n{escape(text)}</textarea>\n'
        f"{_TOKEN_FIELD * needs_token}<button>Tag</button>\n</form>\n"
    )
    return (page_start("crfdm", _STYLE) + form + outcome + PAGE_END).encode()


def notice(message: str) -> str:
    return f'<p role="status">{escape(message)}</p>\n'


def entities_shown(tagged: crfdm.TaggedText) -> str:
    if not tagged.entities:
        return notice("The model found no entities.")
    rows = (row([isolated(one.text), escape(one.label), f"{one.confidence:.2f}"]) for one in tagged.entities)
    return tagged.to_html(fragment=True) + table("Entities", ["Entity", "Label", "Confidence"], rows)
