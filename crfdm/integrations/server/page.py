"""The page on which a person tries the model. It is a form, so it needs no script."""

import crfdm
from crfdm.base.html_page import PAGE_END, escape, page_start

_STYLE = """\
label { display: block; margin-top: 1rem }
textarea, input, button { font: inherit } textarea { width: 100%; box-sizing: border-box }
button { margin: 1rem 0; padding: .2rem 1.5rem }
table { margin-top: 1rem } td:nth-child(2) { text-align: left }
"""


def form_page(text: str, token: str | None, outcome: str = "") -> bytes:
    """`token` is what the user typed, or None if the server needs none. `outcome` is HTML."""
    asked = (
        ""
        if token is None
        else f'<label>Token <input type="password" name="token" value="{escape(token)}" required></label>\n'
    )
    # A browser drops the first line break of a text area, which must not be the user's own.
    form = (
        '<form method="post">\n'
        '<label for="text">Paste some text, and the model marks what it finds.</label>\n'
        f'<textarea id="text" name="text" rows="8" dir="auto" required>\n{escape(text)}</textarea>\n'
        f"{asked}<button>Tag</button>\n</form>\n"
    )
    return (page_start("crfdm", _STYLE) + form + outcome + PAGE_END).encode()


def notice(message: str) -> str:
    return f'<p role="status">{escape(message)}</p>\n'


def entities_shown(tagged: crfdm.TaggedText) -> str:
    if not tagged.entities:
        return notice("The model found no entities.")
    rows = "".join(
        f"<tr><td>{escape(entity.text)}</td><td>{escape(entity.label)}</td><td>{entity.confidence:.2f}</td></tr>\n"
        for entity in tagged.entities
    )
    heading = "<tr><th>Entity</th><th>Label</th><th>Confidence</th></tr>"
    return f"{tagged.to_html(fragment=True)}<table>\n{heading}\n{rows}</table>\n"
