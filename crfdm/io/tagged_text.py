"""Text with its entities, and the ways to show it: JSON lines, HTML and a terminal."""

import io
import os
import zlib
from bisect import insort
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TextIO

from crfdm.base.html_page import PAGE_END, escape, mark, page_start, standalone_mark
from crfdm.base.terminal import printable
from crfdm.data.corpus import Corpus
from crfdm.data.spans import Entity
from crfdm.io.columns.writing import on_one_line, write_columns
from crfdm.io.json_lines import JsonResult

PAGE_START = page_start(
    "Tagged text", "p { white-space: pre-wrap; overflow-wrap: anywhere; line-height: 2 }\n"
)

PARAGRAPH_START, PARAGRAPH_END = '<p dir="auto">', "</p>\n"

# The classes keep a notebook from setting what lies between two dollar signs as maths.
_FRAGMENT = (
    'dir="auto" class="tex2jax_ignore mathjax_ignore" '
    'style="white-space:pre-wrap;overflow-wrap:anywhere;line-height:2;text-align:start"'
)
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
        if not fragment:
            return PAGE_START + html_paragraph(self.text, self.entities) + PAGE_END

        def marked(entity: Entity, inside: str) -> str:
            return standalone_mark(inside, entity.label, f"{entity.confidence:.2f}")

        return f"<div {_FRAGMENT}>{_interleaved(self.text, self.entities, escape, marked)}</div>\n"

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


def html_paragraph(text: str, entities: list[Entity]) -> str:
    def marked(entity: Entity, inside: str) -> str:
        return mark(inside, entity.label, f"confidence {entity.confidence:.2f}")

    return PARAGRAPH_START + _interleaved(text, entities, escape, marked) + PARAGRAPH_END


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")


def terminal_line(text: str, entities: list[Entity], *, colour: bool, confidence: bool = True) -> str:
    """The text with each entity in brackets, as in `[Oslo LOC 0.98]`."""

    def marked(entity: Entity, name: str) -> str:
        note = printable(entity.label)
        if confidence:
            note = f"{note} {entity.confidence:.2f}".lstrip()
        if not colour:
            return f"[{name} {note}]"
        code = _COLOURS[zlib.crc32(entity.label.encode(errors="replace")) % len(_COLOURS)]
        return f"\x1b[{code}m[\x1b[1m{name}\x1b[22m {note}]\x1b[0m"

    def plain(part: str) -> str:
        return printable(part.replace("\r\n", "\n"))

    return _interleaved(text, entities, plain, marked) + "\n"


def _interleaved(
    text: str, entities: list[Entity], plain: Callable[[str], str], marked: Callable[[Entity, str], str]
) -> str:
    """Entities come in order, an outer one first. One that crosses another's end is shown in two parts."""
    queue = deque(entities)

    def rendered(position: int, end: int) -> str:
        pieces = []
        while queue and queue[0].start < end:
            entity = queue.popleft()
            if entity.end > end:
                rest = entity._replace(start=entity.end - len(text[end : entity.end].lstrip()))
                insort(queue, rest, key=lambda one: (one.start, -one.end))
            pieces.append(plain(text[position : entity.start]))
            position = min(entity.end, end)
            pieces.append(marked(entity, rendered(entity.start, position)))
        return "".join([*pieces, plain(text[position:end])])

    return rendered(0, len(text))
