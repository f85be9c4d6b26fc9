"""Text with its entities, and the ways to show it: JSON lines, HTML and a terminal."""

import io
import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TextIO

from crfdm.base.html_page import PAGE_END, TEXT_STYLE, page_start
from crfdm.base.terminal import printable
from crfdm.data.corpus import Corpus
from crfdm.data.spans import Entity
from crfdm.io.columns.writing import on_one_line, write_columns
from crfdm.io.json_lines import JsonResult
from crfdm.io.marked_text import Highlighter, Mark, interleaved

TITLE = "Tagged text"

# The text is in no language that we know of.
PARAGRAPH_START, PARAGRAPH_END = '<p class="text" lang="">', "</p>\n"

# The classes keep a notebook from setting what lies between two dollar signs as maths.
_FRAGMENT = f'class="tex2jax_ignore mathjax_ignore" lang="" style="{TEXT_STYLE}"'
_COLOURS = (31, 32, 33, 34, 35, 36)


@dataclass(frozen=True)
class TaggedText(JsonResult):
    """What `Tagger.tag_text` returns for one string.

    Attributes:
        text: The string.
        entities: Each `Entity` that was found in it.
        tokens, labels: Its tokens and their labels, with a list for each sentence.
    """

    text: str
    entities: list[Entity]
    tokens: list[list[str]]
    labels: list[list[str]]

    def to_dict(self) -> dict[str, Any]:
        """What a line of `crfdm tag --format jsonl` holds, as plain data."""
        return {"text": self.text, "entities": entity_objects(self.entities)}

    def to_html(self, *, fragment: bool = False) -> str:
        """A self-contained page with the entities highlighted.

        Args:
            fragment: Give one element to put in a page of your own. This is what a notebook draws.
        """
        if fragment:
            return html_fragments([self])[0]
        highlighter = Highlighter(entity.label for entity in self.entities)
        return page_start(TITLE) + html_paragraph(self.text, self.entities, highlighter) + PAGE_END

    def _repr_html_(self) -> str:
        return self.to_html(fragment=True)

    def to_conll(self) -> str:
        """A token and its label on each row, and a blank line after each sentence."""
        written = io.BytesIO()
        write_columns(
            Corpus.from_sentences([list(map(on_one_line, own)) for own in self.tokens], self.labels), written
        )
        return written.getvalue().decode()


def entity_objects(entities: list[Entity]) -> list[dict[str, Any]]:
    return [{**entity._asdict(), "confidence": round(entity.confidence, 6)} for entity in entities]


def html_paragraph(text: str, entities: list[Entity], highlighter: Highlighter) -> str:
    return PARAGRAPH_START + highlighter.html(text, _marks(entities)) + PARAGRAPH_END


def html_fragments(texts: list[TaggedText]) -> list[str]:
    """Draw each text for someone else's page, with the same colours in all."""
    highlighter = Highlighter((entity.label for one in texts for entity in one.entities), standalone=True)
    return [f"<div {_FRAGMENT}>{highlighter.html(one.text, _marks(one.entities))}</div>\n" for one in texts]


def _marks(entities: Iterable[Entity]) -> list[Mark]:
    return [Mark(one.start, one.end, one.label, f"{one.confidence:.2f}") for one in entities]


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")


def terminal_line(text: str, entities: list[Entity], *, colour: bool, confidence: bool = True) -> str:
    """The text with each entity in brackets, as in `[Oslo LOC 0.98]`."""

    def marked(entity: Mark, name: str) -> str:
        note = printable(entity.label)
        if confidence:
            note = f"{note} {entity.note}".lstrip()
        if not colour:
            return f"[{name} {note}]"
        code = _COLOURS[zlib.crc32(entity.label.encode(errors="replace")) % len(_COLOURS)]
        return f"\x1b[{code}m[\x1b[1m{name}\x1b[22m {note}]\x1b[0m"

    def plain(part: str) -> str:
        return printable(part.replace("\r\n", "\n"))

    return interleaved(text, _marks(entities), plain, marked) + "\n"
